"""The methods of a comparison or a study, as paragraphs that can be pasted into a manuscript."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from chromaloop import __version__
from chromaloop.calling.evidence import DOT_FDR
from chromaloop.contacts.enrichment import background_ring, peak_radius
from chromaloop.differential.changes import STABLE_WITHIN, Comparison
from chromaloop.differential.contrast import SYSTEMATIC_ERROR
from chromaloop.differential.counts import stripe_bins
from chromaloop.differential.experiment import Experiment
from chromaloop.evaluation.methods import (
    assay_in_words,
    dot_test_in_words,
    network_in_words,
    thresholds_in_words,
    tracks_in_words,
)
from chromaloop.genome import format_length
from chromaloop.loops.evidence import ARTEFACTS, artefacts_in_words

Settings = Mapping[str, Any]


def methods_paragraphs(settings: Settings, experiment: Experiment, results: Sequence[Comparison]) -> list[str]:
    """`settings` has a `model` only if the loops were called here, and not given by the user."""
    paragraphs = [_maps_and_loops(settings, experiment)]
    if results:
        paragraphs += [_loop_test(settings, experiment, results), _anchor_test(experiment)]
    return [" ".join(sentences) for sentences in paragraphs]


def replicates_in_words(samples: pd.DataFrame) -> list[str]:
    """Each condition with its number of maps, such as "wt (1 sample)" or "ko (2 replicates)"."""
    sizes = samples.groupby("condition", sort=False).size()
    return [f"{name} ({size} {'sample' if size == 1 else 'replicates'})" for name, size in sizes.items()]


def joined(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _maps_and_loops(settings: Settings, experiment: Experiment) -> Iterator[str]:
    *finer, coarsest = settings["searches"]
    yield (
        f"Contact maps of {joined(replicates_in_words(experiment.samples))} were analysed with chromaloop "
        f"{__version__} in bins of {joined([format_length(each['resolution']) for each in [coarsest, *finer]])}."
    )
    yield (
        "Each map was balanced afresh by iterative correction (Imakaev et al., Nat Methods 2012), and its expected "
        "contacts were taken from its own decay with distance. Maps were pooled by summing their counts and balancing "
        "the sum."
    )
    yield from assay_in_words(settings)
    if "model" in settings:
        where = "the pooled maps"
        if len(experiment.conditions) > 1:
            where = "the pooled maps of each condition and in the sum of all maps"
        main, *others = sorted([coarsest, *finer], key=lambda each: each["dots_only"])
        yield (
            f"Loops spanning {_spans(main)} were called at {format_length(main['resolution'])} with chromaloop "
            f"and {network_in_words(settings['model'])}, in {where}."
        )
        for each in others:
            kind = f"Dots (q < {DOT_FDR:g})" if each.get("dots_only") else "Loops"
            yield f"{kind} spanning {_spans(each)} were also sought at {format_length(each['resolution'])}."
        yield from tracks_in_words(settings)
        yield dot_test_in_words(settings)
        alone = f" that at least {count} of the samples called alone" if (count := settings.get("min_samples")) else ""
        yield (
            f"Calls with {thresholds_in_words({**settings, 'fdr': None})} were kept, and those within "
            f"{format_length(experiment.tolerance)} of each other were merged, giving {len(experiment.loops):,} "
            f"loops{alone}."
        )
    else:
        yield f"A given list of {len(experiment.loops):,} loops was measured."
    labels = experiment.evidence(experiment.conditions)
    if "model" in settings and (words := artefacts_in_words({each: (labels == each).sum() for each in ARTEFACTS})):
        yield f"Of these, artefacts were set aside and not tested: {words}."
    yield (
        "A loop's enrichment was the contacts in its 3 × 3 pixels over those predicted by a surrounding ring "
        f"({_ring(experiment.resolution)}), corrected for distance and bin biases. The enrichment of a pile-up was its "
        "mean observed over expected in the central 3 × 3 pixels."
    )


def _loop_test(settings: Settings, experiment: Experiment, results: Sequence[Comparison]) -> Iterator[str]:
    design = " with a term for each batch" if settings.get("batches", 1) > 1 else ""
    design = f" with the design {settings['design']}" if settings.get("design") else design
    yield (
        "To test a loop for a change, the contacts in the square window around it that stood out most in the sum of "
        "all maps were set against those in the ring, by a likelihood ratio test in a binomial generalised linear "
        f"model{design}. The test allowed for changes of the enclosing domain and for a systematic error of "
        f"{SYSTEMATIC_ERROR:.0%}."
    )
    if len(results) > 1 or results[0].contrast.pair is None:
        yield f"The tests were: {'; '.join(each.contrast.title for each in results)}."
    if any(each.contrast.name == "trend" for each in results):
        yield "The trend was a straight line of log enrichment over time."
    if any(each.replicated for each in results):
        yield (
            "The variance of the samples about the fit was modelled by moderated quasi-likelihood (Lund et al., Stat "
            "Appl Genet Mol Biol 2012)."
        )
    sizes = experiment.members.sum(1)
    if sizes.max() > 1 and (
        single := [name for name, size in zip(experiment.conditions, sizes, strict=True) if size == 1]
    ):
        yield f"As {joined(single)} had no replicate, the variance there was taken to be that of the other samples."
    if experiment.counts.loop_noise.max(initial=1) > 1:
        yield "Counts were given less weight where a map was noisier than Poisson, or one pixel alone set it apart."
    if not all(each.replicated for each in results):
        yield "Tests between conditions without replicates cover counting noise only."
    if "model" in settings:
        yield (
            "For a loop that was called in a condition but not in the sum of all maps, the caller was run on weakened "
            "copies to find how much of its excess of contacts the call needed, and the p-value was divided by the "
            "chance that an unchanged loop would reach that excess."
        )
    yield (
        f"Loops were considered changed relative to their surroundings at a false discovery rate of "
        f"{settings['fdr']:g} (Benjamini and Hochberg, J R Stat Soc B 1995), otherwise stable if their 95% interval "
        f"excluded a {STABLE_WITHIN:g}-fold change, and otherwise inconclusive."
    )
    if any(each.contrast.pair for each in results):
        yield (
            "A stable or inconclusive loop was said to have moved with its domain if its contacts, corrected for depth "
            "alone, changed by the same test at the same rate, and its surroundings accounted for more than half of "
            "that change on the log scale."
        )
    if any(each.changed_binding is not None for each in results):
        yield (
            "An anchor's coverage was its bias without the loops, relative to the median bin. A loop was said to have "
            f"changed in binding, and not moved with its domain, if that changed over {STABLE_WITHIN:g}-fold."
        )


def _anchor_test(experiment: Experiment) -> Iterator[str]:
    length = format_length(stripe_bins(experiment.resolution) * experiment.resolution)
    yield (
        f"Loop ends within {format_length(experiment.tolerance)} were grouped into anchors. The same model tested four "
        "features of each anchor: its loops together against their rings, its upstream and its downstream stripe "
        f"({length} long, without the loops) against their flanks, and the ratio of the two stripes. Stripes were "
        "tested at each bin that held an end of the anchor's loops. P-values were combined over those bins, and then "
        "over the features, by the method of Simes (Biometrika 1986), and anchors were considered changed at the same "
        "false discovery rate."
    )


def _spans(search: Settings) -> str:
    return f"{format_length(search['shortest'])} to {format_length(search['longest'])}"


def _ring(resolution: int) -> str:
    inner, outer = peak_radius(resolution) + 1, len(background_ring(resolution)) // 2
    return f"{inner} to {outer} bins away at {format_length(resolution)}"
