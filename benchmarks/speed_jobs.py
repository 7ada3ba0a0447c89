"""What the speed benchmark times, and the targets that it is held to.

In a command, `@name` is a file of `speed_inputs.py`, and THREADS is the number of threads.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from speed_inputs import SAMPLES, SIZES


@dataclass(frozen=True)
class Job:
    """A chromaloop command and the Python call that does the same, beside a peer's commands or else reading its input.

    `planted` are the loops that `out.bedpe` should hold. A `scaled` job is also run on other numbers of threads.
    """

    command: str
    python: str = ""
    peer: tuple[str, ...] = ()
    also_reads: str = ""
    planted: str = ""
    scaled: bool = False


def call(contact_map: str, options: dict[str, str] | None = None, **settings: Any) -> Job:
    flags = "".join(f" --{name} {value}" for name, value in (options or {}).items())
    keywords = "".join(f", {name}={value!r}" for name, value in (options or {}).items())
    return Job(
        f"call @{contact_map}{flags} --threads THREADS -o out.bedpe",
        f"call_loops('@{contact_map}'{keywords}, threads=THREADS)",
        **settings,
    )


def chromosight(contact_map: str, options: str = "") -> tuple[str]:
    return (f"chromosight detect --threads THREADS --no-plotting {options} @{contact_map} out",)


def cooltools(tool: str, contact_map: str) -> tuple[str, str]:
    return f"cooltools expected-cis -p THREADS -o expected.tsv @{contact_map}", f"cooltools {tool} -p THREADS"


def on_lists(size: str) -> dict[str, Job]:
    """Real ChIA-PET loops, peaks and motifs: a thousandth, a tenth or all of them."""
    loops, other, genes = f"@ctcf-{size}.bedpe", f"@rad21-{size}.bedpe", f"@genes-{size}.bed"
    peaks, motifs = f"@ctcf-{size}.narrowPeak", f"@motifs-{size}.bed"
    return {
        "merge": Job(f"merge {loops} {other} -o out.bedpe", f"merge_loops(['{loops}', '{other}'])"),
        "export": Job(f"export {loops} --to ucsc -o out.interact", f"export_loops('{loops}', 'out', to='ucsc')"),
        "annotate": Job(
            f"annotate {loops} --genes {genes} --peaks {peaks} --motifs {motifs} -o out.bedpe",
            f"annotate('{loops}', genes='{genes}', peaks='{peaks}', motifs='{motifs}')",
        ),
        "links": Job(
            f"links {loops} --genes {genes} --elements {peaks} -o out.tsv",
            f"find_links('{loops}', genes='{genes}', elements='{peaks}')",
        ),
        "hubs": Job(f"hubs {loops} -o out.tsv", f"find_hubs('{loops}')"),
    }


def on_maps(size: str) -> dict[str, Job]:
    """K562's chr22 tiled to 54 or 540 Mb, four thinned copies of it, and Mustache's calls and ChIA-PET's loops."""
    cool, hic, calls = f"@k562-{size}.cool", f"@k562-{size}.hic", f"@calls-{size}.bedpe"
    a1, a2, b1, b2 = (f"@{name}-{size}.cool" for name in SAMPLES)
    reference, region = f"@reference-{size}.bedpe", f"chr1:0-{SIZES[size]}000000"
    pile_up = f"pileup {cool} {calls} --features-format bedpe --expected expected.tsv --flank 50000 -o out.npz"
    return {
        "info": Job(f"info {cool}", f"map_info('{cool}')"),
        "info-hic": Job(f"info {hic}", f"map_info('{hic}')"),
        "call": call(cool[1:], scaled=size == "large"),
        "call-hic": call(hic[1:]),
        "score": Job(
            f"score {calls} {cool} --threads THREADS -o out.tsv",
            f"score_loops('{calls}', '{cool}', threads=THREADS)",
            (f"chromosight quantify --threads THREADS --no-plotting {calls} {cool} out",),
        ),
        "plot": Job(
            f"plot {cool} {region} --loops {reference} --threads THREADS -o out.png",
            f"plot('{cool}', '{region}', 'out.png', loops='{reference}', threads=THREADS)",
            (f"cooler show --balanced -o out.png {cool} {region}",),
        ),
        "plot-two": Job(
            f"plot {hic} {b1} {region} --ratio --threads THREADS -o out.png",
            f"plot(['{hic}', '{b1}'], '{region}', 'out.png', ratio=True, threads=THREADS)",
        ),
        "pileup": Job(
            f"pileup {calls} {cool} --threads THREADS -o out.png",
            f"pile_up_groups('{calls}', '{cool}', 'out.png', threads=THREADS)",
            cooltools(pile_up, cool[1:]),
        ),
        "evaluate": Job(
            f"evaluate {calls} --map {cool} --reference {reference} --threads THREADS -o out",
            f"evaluate('{calls}', '{cool}', 'out', references='{reference}', threads=THREADS)",
        ),
        "evaluate-held-out": Job(
            f"evaluate {cool} --held-out --threads THREADS -o out",
            f"evaluate('{cool}', output='out', held_out=True, threads=THREADS)",
        ),
        "evaluate-saturation": Job(
            f"evaluate {cool} --saturation --threads THREADS -o out",
            f"evaluate('{cool}', output='out', saturation=True, threads=THREADS)",
        ),
        "compare": Job(
            f"compare --a {a1} {a2} --b {b1} {b2} --threads THREADS -o out.tsv",
            f"compare_maps(['{a1}', '{a2}'], ['{b1}', '{b2}'], threads=THREADS)",
            scaled=size == "large",
        ),
        "study": Job(
            f"study @samples-{size}.csv --threads THREADS -o out",
            f"run_study('@samples-{size}.csv', 'out', threads=THREADS)",
            also_reads=f"{a1} {a2} {b1} {b2}",
        ),
    }


def on_sequences(size: str) -> dict[str, Job]:
    """Random DNA: 4,000 or 40,000 pairs to predict, 100 or 1,000 with labels, and a genome of 10 or 100 Mb."""
    pairs, labelled = f"@pairs-{size}.tsv", f"@labelled-{size}.tsv"
    loops, genome, peaks = f"@random-{size}.bedpe", f"@genome-{size}.fa", f"@peaks-{size}.bed"
    return {
        "yy1-predict": Job(
            f"yy1 predict {pairs} --threads THREADS -o out.tsv",
            f"predict_pairs('{pairs}', threads=THREADS)",
            scaled=size == "large",
        ),
        "yy1-annotate": Job(
            f"yy1 annotate {loops} --genome {genome} --peaks {peaks} --threads THREADS -o out.bedpe",
            f"annotate_yy1('{loops}', '{genome}', '{peaks}', threads=THREADS)",
        ),
        "yy1-dataset": Job(
            f"yy1 dataset {loops} --genome {genome} --peaks {peaks} -o out.tsv",
            f"make_dataset('{loops}', '{peaks}', '{genome}')",
        ),
        "yy1-explain": Job(f"yy1 explain {labelled} -o out", f"explain_yy1('{labelled}', 'out')"),
        "yy1-evaluate": Job(
            f"yy1 evaluate {labelled} --threads THREADS -o out", f"evaluate_yy1('{labelled}', 'out', threads=THREADS)"
        ),
    }


def training(size: str) -> dict[str, Job]:
    """One epoch."""
    contact_map, loops, labelled = f"@simulated-{size}.cool", f"@random-{size}.bedpe", f"@labelled-{size}.tsv"
    options, arguments = "--epochs 1 --threads THREADS -o out.model", "'out.model', epochs=1, threads=THREADS"
    return {
        "train": Job(
            f"train {contact_map} --loops {loops} {options}",
            f"train_model(chromaloop.LabelledMap('{contact_map}', '{loops}'), {arguments})",
        ),
        "yy1-train": Job(f"yy1 train {labelled} {options}", f"train_yy1('{labelled}', {arguments})"),
    }


def in_both_sizes(*groups: Callable[[str], dict[str, Job]]) -> dict[str, Job]:
    return {f"{name}-{size}": group(size)[name] for group in groups for name in group("small") for size in SIZES}


MAPS = {"k562": "k562-large", "deep": "deep", "shallow": "shallow"}
AGAINST_CHROMOSIGHT = {
    # Chromosight reads no .hic, so its one run on the .cool stands beside both.
    f"main-{name}-{form}": call(f"{stem}.{form}", peer=chromosight(f"{stem}.cool"))
    for name, stem in MAPS.items()
    for form in ("cool", "hic")
}
K562 = AGAINST_CHROMOSIGHT["main-k562-cool"]
MAIN = {
    **AGAINST_CHROMOSIGHT,
    "main-tenth": call("k562-small.cool"),
    "main-motifs": call("k562-large.cool", {"motifs": "@k562-motifs.bed"}),
    "main-saturation": on_maps("large")["evaluate-saturation"],
    "main-hichip": call("hichip.cool"),
    "main-hichip-as-hi-c": call("hichip.cool", {"assay": "hi-c"}),
    "main-study": on_maps("large")["study"],
    "main-one-sample": call("a1-large.cool"),
    "main-scaffolds": call("scaffolds.cool"),
    "main-scaffolds-joined": call("scaffolds-joined.cool"),
}
"""Tiled real maps at the size of a genome."""
USUAL = {
    **MAIN,
    "call-k562-chr22": call("k562-chr22.cool", peer=chromosight("k562-chr22.cool")),
    "call-gm12878-chr22": call("gm12878-chr22.cool", peer=chromosight("gm12878-chr22.cool")),
    "call-5kb": call("fine.mcool", {"resolution": "5kb"}),
    "call-1kb": call("fine.mcool", {"resolution": "1kb"}),
    "call-genome": replace(call("genome.mcool", {"resolution": "5kb"}, planted="genome.planted.bedpe"), python=""),
    "help": Job("--help"),
    "models": Job("models", "load_model('default')"),
    "demo": Job("demo -o out"),
    **{f"{name}-tiny": on_lists("tiny")[name] for name in ("merge", "export", "annotate")},
    **in_both_sizes(on_lists, on_maps, on_sequences),
}
SLOW = {
    **in_both_sizes(training),
    "cgloop-tenth": call("k562-small.cool", {"model": "cgloop"}),
    "beside-chromosight-3mb": replace(K562, peer=chromosight("k562-large.cool", "--max-dist 3000000")),
    "beside-cooltools": replace(
        K562,
        peer=cooltools(
            "dots --max-loci-separation 3000000 -o out.tsv @k562-large.cool expected.tsv", "k562-large.cool"
        ),
    ),
    "beside-mustache": replace(K562, peer=("mustache -f @k562-large.cool -r 5kb -d 3000000 -p THREADS -o out.tsv",)),
    "evaluate-genome": Job(
        "evaluate @genome-calls.bedpe --map @genome.mcool --reference @genome-reference.bedpe --threads THREADS -o out"
    ),
}
"""Run only when named."""
JOBS = USUAL | SLOW


class Target(NamedTuple):
    """`figure` takes each job's timings by name. It should be `at_least` or at most `bound`."""

    words: str
    figure: Callable[[dict[str, Any]], float]
    bound: float
    at_least: bool = False


def faster_than_peer(job: str, bound: float) -> Target:
    return Target(
        f"{job}: times as fast as Chromosight", lambda t: t[job].beside.wall / t[job].command.wall, bound, True
    )


def times_as_long(job: str, other: str, bound: float, count: int = 1) -> Target:
    words = f"{job}: times as long as {other}" + (f" run {count} times" if count > 1 else "")
    return Target(words, lambda t: t[job].command.wall / t[other].command.wall / count, bound)


def function_over_command(job: str, bound: float) -> Target:
    words = f"{job}: its function, times as long as the command"
    return Target(words, lambda t: t[job].python.wall / t[job].command.wall, bound)


def at_most(job: str, measure: str, bound: float) -> Target:
    unit = {"wall": "seconds", "cpu": "CPU seconds", "peak": "peak GB"}[measure]
    return Target(f"{job}: {unit}", lambda t: getattr(t[job].command, measure), bound)


TARGETS = [
    *(faster_than_peer(job, 16) for job in AGAINST_CHROMOSIGHT),
    *(function_over_command(job, 1.1) for job in AGAINST_CHROMOSIGHT),
    times_as_long("main-k562-cool", "main-tenth", 11),
    times_as_long("main-study", "main-one-sample", 1.3, count=4),
    times_as_long("main-scaffolds", "main-scaffolds-joined", 2),
    times_as_long("main-hichip", "main-hichip-as-hi-c", 1.3),
    times_as_long("main-motifs", "main-k562-cool", 1.1),
    times_as_long("main-saturation", "main-k562-cool", 3),
    times_as_long("main-k562-hic", "main-k562-cool", 1.3),
    times_as_long("compare-large", "main-one-sample", 1.2, count=4),
    times_as_long("call-1kb", "call-5kb", 8),
    at_most("hubs-small", "cpu", 2.8),
    at_most("hubs-large", "cpu", 21),
    Target("yy1-predict-large: pairs a CPU second", lambda t: 40_000 / t["yy1-predict-large"].command.cpu, 3_000, True),
    *(at_most(f"{name}-tiny", "wall", 0.7) for name in ("merge", "export", "annotate")),
    at_most("call-genome", "wall", 45),
    at_most("call-genome", "peak", 1.5),
    at_most("evaluate-genome", "wall", 60),
    at_most("evaluate-genome", "peak", 2),
]
