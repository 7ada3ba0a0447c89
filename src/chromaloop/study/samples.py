"""Which samples of a study can be used, and at what bin size."""

from collections import Counter
from collections.abc import Callable, Sequence

from chromaloop.contacts.depth import require_depth
from chromaloop.contacts.resolution import choose_resolution, usable_resolutions
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length
from chromaloop.maps import ContactMap, as_map, as_maps, refuse_shared_cells
from chromaloop.study.sample_sheet import Sample


class Samples:
    """The samples that are still in the study, with their maps, and why the others are not.

    `maps` come to share one list of chromosomes; `files` has the maps as they were opened, by path.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._all = samples
        self.maps: dict[str, ContactMap] = {}
        self.failed: dict[str, str] = {}
        for sample in samples:
            try:
                self.maps[sample.name] = as_map(sample.map)
            except ChromaloopError as error:
                self.failed[sample.name] = str(error)
        self.files = {sample.map: self.maps[sample.name] for sample in self.used}
        self.require_some()
        refuse_shared_cells(self.maps.values())

    @property
    def used(self) -> list[Sample]:
        return [sample for sample in self._all if sample.name in self.maps]

    @property
    def conditions(self) -> list[list[ContactMap]]:
        """The maps of each condition."""
        names = dict.fromkeys(sample.condition for sample in self.used)
        return [[self.maps[each.name] for each in self.used if each.condition == name] for name in names]

    def drop(self, name: str, reason: str) -> None:
        self.maps.pop(name, None)
        self.failed.setdefault(name, reason)

    def require_some(self) -> None:
        if not self.maps:
            name, reason = next(iter(self.failed.items()))
            raise ChromaloopError(f"no sample can be used; {name}, for one: {reason}")

    def drop_failing(self, check: Callable[[ContactMap], object]) -> None:
        """Drop the samples for which `check` raises."""
        for name, contact_map in list(self.maps.items()):
            try:
                check(contact_map)
            except ChromaloopError as error:
                self.drop(name, str(error))
        self.require_some()

    def keep_one_assembly(self) -> ContactMap:
        """Drop samples whose assembly is not the most common one, and return a map of that assembly."""
        maps = list(self.maps.values())
        sizes, builds = Counter(str(each.chromsizes) for each in maps), Counter(each.assembly for each in maps)
        usual = max(maps, key=lambda each: (sizes[str(each.chromsizes)], bool(each.assembly) * builds[each.assembly]))
        self.drop_failing(lambda each: as_maps([each, usual]))
        self.maps = dict(zip(self.maps, as_maps(list(self.maps.values())), strict=True))
        return next(iter(self.maps.values()))

    def keep_readable(self, asked: Length | None, chromosomes: list[str]) -> None:
        """Drop the samples that cannot be read at the `asked` bin size or a common one, or that have no contacts."""
        if asked is None:
            self.drop_failing(lambda each: usable_resolutions([each]))
            # A map that shares no multiple with the commonest bins is the odd one out.
            bins = Counter(each.resolutions for each in self.maps.values())
            usual = max(self.maps.values(), key=lambda each: bins[each.resolutions])
            self.drop_failing(lambda each: usable_resolutions([each, usual]))

        def check(each: ContactMap) -> None:
            require_depth(
                each, choose_resolution([[each]], asked) if asked else usable_resolutions([each])[0], chromosomes
            )

        self.drop_failing(check)
