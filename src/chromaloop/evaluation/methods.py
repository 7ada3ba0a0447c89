"""The paragraphs of a report that can be pasted into a manuscript: how loops were called, and how they were judged."""

from collections.abc import Iterator, Mapping
from typing import Any

from chromaloop import __version__
from chromaloop.calling.evidence import DOT_FDR
from chromaloop.contacts.assay import PULL_DOWN
from chromaloop.evaluation.findings import Findings, anchor_padding
from chromaloop.genome import format_length, parse_lengths

NOT_INDEPENDENT = (
    "Convergence of motifs, binding at anchors and support by ChIA-PET or HiChIP of the same protein are therefore "
    "not independent checks of these loops."
)
_CALL_SETTINGS = {"model", "resolution", "min_score", "fdr", "anchors", "min_distance", "max_distance"}
_NETWORKS = {
    "default": "its default convolutional network",
    "cgloop": "its implementation of the CGLoop network (Wang et al., BMC Genomics 2025)",
}
_BALANCING = {
    "none": "not balanced",
    "fresh": "balanced by iterative correction (Imakaev et al., Nat Methods 2012)",
}


def methods_paragraphs(findings: Findings) -> list[str]:
    paragraphs = (_calling(findings), _judging(findings), _held_out(findings))
    return [text for sentences in paragraphs if (text := " ".join(sentences))]


def _calling(findings: Findings) -> Iterator[str]:
    used = findings.provenance
    if not used.keys() >= _CALL_SETTINGS:
        if details := "; ".join(f"{str(key).replace('_', ' ')}: {value}" for key, value in used.items()):
            yield f"The call set “{findings.first}” was made with chromaloop ({details})."
        return
    sizes = " and ".join(map(format_length, parse_lengths(used["resolution"])))
    network = network_in_words(used["model"])
    yield (
        f"Loops spanning {format_length(used['min_distance'])} to {format_length(used['max_distance'])} were called "
        f"with chromaloop {__version__} and {network} in {_map(findings, sizes)}."
    )
    if len(searches := used.get("searches", ())) > 1:
        yield f"The searches were for {' and for '.join(map(_search_in_words, searches))}."
    if used.get("regions"):
        yield f"The search was limited to {used['regions']}."
    yield dot_test_in_words(used)
    yield from assay_in_words(used)
    yield from tracks_in_words(used)
    yield f"Calls with {thresholds_in_words(used)} were kept."
    if used.get("excluded") is not None:
        yield f"Of those, {used['excluded']:,} had an anchor in the excluded intervals, and were removed."
    if findings.evidence and findings.lists.calls.iloc[0]:
        dots, stripes, inferred = findings.evidence
        yield (
            f"Of the resulting {findings.lists.calls.iloc[0]:,} loops, {dots:,} were dots (q < {DOT_FDR:g}), "
            f"{stripes:,} lay on a stripe that explained their excess of contacts, and {inferred:,} were inferred "
            "without either."
        )
    if findings.set_aside:
        yield f"Further calls were set aside as artefacts: {findings.set_aside}."


def _search_in_words(search: Mapping[str, Any]) -> str:
    kind = f"dots (q < {DOT_FDR:g})" if search["dots_only"] else "loops"
    shortest, longest, size = (format_length(search[key]) for key in ("shortest", "longest", "resolution"))
    return f"{kind} of {shortest} to {longest} in bins of {size}"


def dot_test_in_words(used: Mapping[str, Any]) -> str:
    family = "all pairs of the given sites" if used["anchors"] else "all pixels"
    return (
        "Each candidate was tested for a dot, in Gaussian windows of two widths, by one-sided binomial tests against "
        "six local backgrounds, allowing for the local decay with distance and for the noise measured in the map. The "
        f"best window and the least favourable background counted, and q-values were computed over {family} "
        "by the weighted Benjamini–Hochberg procedure (Genovese et al., Biometrika 2006)."
    )


def network_in_words(model: str) -> str:
    return _NETWORKS.get(model, f"the model “{model}”")


def assay_in_words(used: Mapping[str, Any]) -> Iterator[str]:
    """What is done differently for a pull-down, for the `settings` of a plan; nothing for Hi-C."""
    if used.get("assay") != PULL_DOWN:
        return
    yield (
        "To allow for the pull-down, expected contacts were corrected by a Poisson regression on the distance and on "
        "both bins' coverage relative to their surroundings, fitted to each chromosome without its strong loops."
    )
    if "model" in used:
        where = " where the given peaks did not agree with the map" if used.get("peaks") else ""
        yield (
            f"Coverage also served as prior evidence for anchors{where}, so binding of the pulled-down protein at the "
            "anchors is not an independent check of these loops."
        )


def tracks_in_words(used: Mapping[str, Any]) -> Iterator[str]:
    """How motifs and peaks took part, for the `settings` of a plan; nothing if none were given."""
    if tracks := " and ".join(f"{kind} ({used[kind]})" for kind in ("motifs", "peaks") if used.get(kind)):
        yield (
            f"The positions of {tracks} served as prior evidence for anchors, in the score and in the weights of the "
            f"tests, on each chromosome as far as its contacts agreed with them. {NOT_INDEPENDENT}"
        )


def thresholds_in_words(used: Mapping[str, Any]) -> str:
    """What a call needed in order to be kept, for the `settings` of a plan."""
    if used.get("dots_at_any_score"):
        return f"a score of at least {used['min_score']:g} or a significant dot (q < {DOT_FDR:g})"
    limits = [f"a score of at least {used['min_score']:g}"] if used["min_score"] else []
    return " and ".join(limits + ([f"q < {used['fdr']:g}"] if used["fdr"] else [])) or "any score"


def _judging(findings: Findings) -> Iterator[str]:
    settings, tables = findings.settings, findings.tables
    if not findings.provenance.keys() >= _CALL_SETTINGS or len(findings.lists) > 1:
        yield (
            f"Loops of {format_length(settings.min_distance)} to {format_length(settings.max_distance)} from "
            f"{_files(findings, 'calls')} were evaluated with chromaloop {__version__} in "
            f"{_map(findings, format_length(settings.resolution))}."
        )
        if settings.min_score is not None:
            yield f"Of {findings.first}, calls with a score of at least {settings.min_score:g} were kept."
    for name, tracks in findings.called_with.items():
        if name != findings.first or not findings.provenance.keys() >= _CALL_SETTINGS:
            yield f"The call set “{name}” was made with {tracks} as evidence for anchors. {NOT_INDEPENDENT}"
    if findings.scope == "top":
        yield f"Each list was judged at its best {settings.top:,} calls and in full."
    if not findings.lists.calls.any():
        return
    if settings.assay == PULL_DOWN and "assay" not in findings.provenance:
        yield from assay_in_words({"assay": PULL_DOWN})
    yield (
        f"Windows of 11 × 11 pixels of {format_length(settings.resolution)} were averaged around the loops, with the "
        "diagonal masked. The enrichment of this "
        "pile-up was the mean observed over expected in its central 3 × 3 pixels. For aggregate peak analysis (APA; "
        f"Rao et al., Cell 2014) of the loops of at least {format_length(settings.pile_up_from)}, the centre was "
        "divided by the mean of the lower-left 3 × 3 pixels, in contacts and in observed over expected."
    )
    if {"support", "overlap"} & tables.keys():
        yield f"Two loops matched if both anchor midpoints were within {format_length(settings.tolerance)}."
    if "support" in tables:
        yield (
            f"Support was counted against {_files(findings, 'reference')}, one call for each reference loop, and "
            f"compared with the mean of {settings.control_draws} controls in which each call was moved "
            f"{' to '.join(map(format_length, settings.control_shifts))} along its chromosome. Recovery efficiency "
            "(Chowdhury et al., BMC Bioinformatics 2024) was the share of reference loops recovered per call."
        )
    widened = {name: bp for name, bp in anchor_padding(tables["call_sets"], settings.padding).items() if bp}
    if widened and {"motifs", "classes"} & tables.keys():
        amounts = ", ".join(f"{format_length(bp)} in {name}" for name, bp in widened.items())
        alike = ", which gave all lists one median width" * (findings.lists.anchor_width.nunique() > 1)
        yield f"For motifs and states, anchors were widened on each side by {amounts}{alike}."
    if "motifs" in tables:
        motifs = _files(findings, "motifs")
        yield f"Orientation was read from {motifs} for loops with motifs on one strand in each anchor."
    if "classes" in tables:
        yield f"Anchors were classed by their states in {_files(findings, 'states')}, promoters before enhancers."
    if "profiles" in tables:
        yield f"Profiles of {_files(findings, 'peaks')} were averaged around the midpoints of distinct anchors."


def _held_out(findings: Findings) -> Iterator[str]:
    if "held_out" not in findings.tables:
        return
    total = findings.tables["held_out"].iloc[-1]
    yield (
        f"As a check, the contacts were split at random into two halves (seed {findings.settings.seed}), and loops "
        f"were called on one with chromaloop's default model at {format_length(findings.settings.resolution)}. A call "
        "was confirmed if its 3 × 3 pixels in the other half exceeded each of six local backgrounds (one-sided "
        f"binomial tests, p < 0.05). Of {total.calls:,} calls, {total.confirmed:,} were confirmed, against "
        f"{total.chance:,.1f} for the same calls moved along the diagonal."
    )


def _map(findings: Findings, sizes: str) -> str:
    weights = findings.settings.weights.split(" or ")
    # Chromosomes can differ in whether their stored weights are usable.
    balanced = " or ".join(_BALANCING.get(each, f"balanced with its stored weights (“{each}”)") for each in weights)
    return f"the contact map {_files(findings, 'map')}, binned at {sizes} and {balanced}"


def _files(findings: Findings, kind: str) -> str:
    inputs = findings.tables["inputs"]
    rows = inputs[inputs.kind == kind]
    return ", ".join(f"{name} ({file})" if name else file for name, file in zip(rows.name, rows.file, strict=True))
