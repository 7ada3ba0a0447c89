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


def call(contact_map: str, resolution: str | None = None, **settings: Any) -> Job:
    option = f"--resolution {resolution}" if resolution else ""
    return Job(
        f"call @{contact_map} {option} --threads THREADS -o out.bedpe",
        f"call_loops('@{contact_map}', resolution={resolution!r}, threads=THREADS)",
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
    """Deep simulated maps of 10 or 100 Mb, with 200 or 2,000 loops to look up."""
    a1, a2, b1, b2 = (f"@{name}-{size}.cool" for name in SAMPLES)
    hic, calls, planted = f"@a1-{size}.hic", f"@calls-{size}.bedpe", f"@planted-{size}.bedpe"
    region = f"chr1:0-{SIZES[size]}000000"
    pile_up = f"pileup {a1} {calls} --features-format bedpe --expected expected.tsv --flank 50000 -o out.npz"
    return {
        "info": Job(f"info {a1}", f"map_info('{a1}')"),
        "info-hic": Job(f"info {hic}", f"map_info('{hic}')"),
        "call": call(a1[1:], planted=planted[1:]),
        "call-hic": call(hic[1:], planted=planted[1:]),
        "score": Job(
            f"score {calls} {a1} --threads THREADS -o out.tsv",
            f"score_loops('{calls}', '{a1}', threads=THREADS)",
            (f"chromosight quantify --threads THREADS --no-plotting {calls} {a1} out",),
        ),
        "plot": Job(
            f"plot {a1} {region} --loops {planted} --threads THREADS -o out.png",
            f"plot('{a1}', '{region}', 'out.png', loops='{planted}', threads=THREADS)",
            (f"cooler show --balanced -o out.png {a1} {region}",),
        ),
        "plot-two": Job(
            f"plot {hic} {b1} {region} --ratio --threads THREADS -o out.png",
            f"plot(['{hic}', '{b1}'], '{region}', 'out.png', ratio=True, threads=THREADS)",
        ),
        "pileup": Job(
            f"pileup {calls} {a1} --threads THREADS -o out.png",
            f"pile_up_groups('{calls}', '{a1}', 'out.png', threads=THREADS)",
            cooltools(pile_up, a1[1:]),
        ),
        "evaluate": Job(
            f"evaluate {calls} --map {a1} --reference {planted} --threads THREADS -o out",
            f"evaluate('{calls}', '{a1}', 'out', references='{planted}', threads=THREADS)",
        ),
        "evaluate-held-out": Job(
            f"evaluate {a1} --held-out --threads THREADS -o out",
            f"evaluate('{a1}', output='out', held_out=True, threads=THREADS)",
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
    loops, genome, peaks = f"@calls-{size}.bedpe", f"@genome-{size}.fa", f"@peaks-{size}.bed"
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
    contact_map, loops, labelled = f"@a1-{size}.cool", f"@calls-{size}.bedpe", f"@labelled-{size}.tsv"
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


DEEP = call("deep.cool", peer=chromosight("deep.cool"), planted="deep.planted.bedpe")
USUAL = {
    "call-deep": replace(DEEP, scaled=True),
    "call-k562": call("k562.cool", peer=chromosight("k562.cool"), scaled=True),
    "call-gm12878": call("gm12878.cool", peer=chromosight("gm12878.cool")),
    "call-gm12878-hic": call("gm12878.hic"),
    "call-deep-hic": call("deep.hic", planted="deep.planted.bedpe"),
    "call-tenth": call("tenth.cool", planted="deep.planted.bedpe"),
    "call-5kb": call("fine.mcool", "5kb"),
    "call-1kb": call("fine.mcool", "1kb"),
    "call-shallow-small": call("shallow-100.cool"),
    "call-shallow-large": call("shallow-1000.cool"),
    "call-genome": replace(call("genome.mcool", "5kb", planted="genome.planted.bedpe"), python=""),
    "help": Job("--help"),
    "models": Job("models", "load_model('default')"),
    "demo": Job("demo -o out"),
    **{f"{name}-tiny": on_lists("tiny")[name] for name in ("merge", "export", "annotate")},
    **in_both_sizes(on_lists, on_maps, on_sequences),
}
SLOW = {
    **in_both_sizes(training),
    "cgloop-deep": Job(f"{DEEP.command} --model cgloop", planted=DEEP.planted),
    "beside-chromosight-3mb": replace(DEEP, peer=chromosight("deep.cool", "--max-dist 3000000")),
    "beside-cooltools": replace(
        DEEP, peer=cooltools("dots --max-loci-separation 3000000 -o out.tsv @deep.cool expected.tsv", "deep.cool")
    ),
    "beside-mustache": replace(DEEP, peer=("mustache -f @deep.cool -r 5kb -d 3000000 -p THREADS -o out.tsv",)),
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


def at_most(job: str, measure: str, bound: float) -> Target:
    unit = {"wall": "seconds", "cpu": "CPU seconds", "peak": "peak GB"}[measure]
    return Target(f"{job}: {unit}", lambda t: getattr(t[job].command, measure), bound)


TARGETS = [
    faster_than_peer("call-deep", 20),
    faster_than_peer("call-k562", 16),
    faster_than_peer("call-gm12878", 10),
    times_as_long("call-deep-hic", "call-deep", 1.3),
    times_as_long("call-tenth", "call-deep", 1),
    times_as_long("call-1kb", "call-5kb", 8),
    times_as_long("compare-large", "call-large", 1.2, count=4),
    times_as_long("study-large", "call-large", 1.2, count=4),
    at_most("hubs-small", "cpu", 2.8),
    at_most("hubs-large", "cpu", 21),
    Target("yy1-predict-large: pairs a CPU second", lambda t: 40_000 / t["yy1-predict-large"].command.cpu, 3_000, True),
    *(at_most(f"{name}-tiny", "wall", 0.7) for name in ("merge", "export", "annotate")),
    at_most("call-genome", "wall", 45),
    at_most("call-genome", "peak", 1.5),
    at_most("evaluate-genome", "wall", 60),
    at_most("evaluate-genome", "peak", 2),
]
