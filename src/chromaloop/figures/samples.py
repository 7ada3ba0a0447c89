"""Named samples, as in `KO=ko1.mcool,ko2.mcool`. A sample is one map, or replicates that are pooled."""

from collections.abc import Mapping, Sequence

from chromaloop.contacts.load import weight_choices
from chromaloop.errors import ChromaloopError
from chromaloop.io.map_paths import split_source
from chromaloop.io.named import as_list
from chromaloop.maps import ContactMap, MapSource, as_maps, named_maps

SampleSources = MapSource | Sequence[MapSource] | Mapping[str, MapSource | Sequence[MapSource]]
"""One map, several as `[NAME=]MAP[,MAP]`, or a dict of names to a map or a list of replicates."""

Samples = dict[str, list[ContactMap]]


def as_samples(sources: SampleSources) -> Samples:
    """Open each sample's replicates, by its name. All the maps get the same `chromsizes`."""
    if isinstance(sources, Mapping):
        listed = {
            str(name): [each for part in as_list(maps) for each in _split(part)] for name, maps in sources.items()
        }
    else:
        groups = [_split(each) for each in as_list(sources)]
        firsts = named_maps([group[0] for group in groups])
        listed = {name: [first, *group[1:]] for (name, first), group in zip(firsts.items(), groups, strict=True)}
    opened = {name: as_maps(maps) for name, maps in listed.items()}
    aligned = iter(as_maps([each for maps in opened.values() for each in maps]))
    return {name: [next(aligned) for _ in maps] for name, maps in opened.items()}


def all_maps(samples: Samples) -> list[ContactMap]:
    return [each for maps in samples.values() for each in maps]


def common_balance(samples: Samples, resolution: int, balance: str) -> str:
    """Turn `auto` into `fresh` unless every sample has stored weights, so that all samples are balanced alike."""
    stored = [weight_choices(maps, resolution, balance) for maps in samples.values()]
    return "fresh" if balance.lower() == "auto" and not all(stored) else balance


def _split(source: MapSource) -> list[MapSource]:
    """Split `a.cool,b.cool` into its maps, unless a file has exactly that name."""
    if not isinstance(source, str) or any(split_source(text)[0].exists() for text in (source, source.split("=")[-1])):
        return [source]
    if not all(parts := source.split(",")):
        raise ChromaloopError(f"cannot read {source!r}; write replicates as NAME=MAP,MAP with no space after the comma")
    return list(parts)
