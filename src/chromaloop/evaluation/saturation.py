"""Did I sequence enough? Loops and dots against reads: called on part of the contacts, and forecast for more."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chromaloop.calling.call import MapCalls
from chromaloop.calling.plan import Plan
from chromaloop.calling.region import RegionCaller
from chromaloop.calling.table import Artefact, loop_table
from chromaloop.contacts.enrichment import background_ring
from chromaloop.contacts.load import Contacts
from chromaloop.contacts.scan import BandReader, Piece
from chromaloop.evaluation.forecast import CHANGE_FDR, COVERAGE, POWER, Ranked, forecast, smallest_changes
from chromaloop.evaluation.thinning import check_single_contacts, thin
from chromaloop.genome import Region, chromosome_key
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, run

FACTORS = (2, 4)
"""The forecast is for these multiples of the reads, and each needs the map to be called on the inverse share."""
FEWEST_TO_FORECAST = 10
ENOUGH_IN_HALF = 200
STRETCH_BINS = 25
SATURATED_BELOW = 0.15
"""A library is near saturation if twice the reads would add a smaller share of dots than this."""
KINDS = ("loops", "dots")


def saturation_table(
    maps: Sequence[ContactMap], found: MapCalls, seed: int, threads: int, progress: Progress
) -> pd.DataFrame:
    """A row for each `fraction` of the reads. `found` has the calls on all of them, and its plan serves every row."""
    plan, whole = found.plan, found.candidates
    today, chromosomes = _counts(whole, plan), _chromosomes_to_thin(whole, plan)
    called = {1.0: whole[whole.chrom1.isin(chromosomes)]} | _call_thinned(
        maps, plan, chromosomes, seed, threads, progress
    )
    is_part = len(called[1]) < len(whole)
    # With half of the chromosomes, each count is about doubled. The added 2 and 1 make that so even if there are none.
    scale = (today + 2) / (_counts(called[1], plan) + 1) if is_part else 1
    rows = {1.0: today.to_dict()}
    rows |= {1 / factor: (_counts(called[1 / factor], plan) * scale).round().to_dict() for factor in FACTORS}

    ranked, rng = {each: _ranked(table, plan, maps[0]) for each, table in called.items()}, np.random.default_rng(seed)
    for factor in FACTORS:
        rows[factor] = {}
        for kind in today.index[today >= FEWEST_TO_FORECAST]:
            counts = forecast(today[kind], ranked[1][kind], ranked[1 / factor][kind], rng)
            # Two noisy forecasts can cross, but more reads never give fewer loops.
            least = [rows[factor / 2].get(name, 0) for name in _with_interval(kind)]
            rows[factor] |= dict(zip(_with_interval(kind), np.maximum(counts, least).tolist(), strict=True))

    fractions, intervals = sorted(rows), [name for kind in KINDS for name in _with_interval(kind)[1:]]
    table = pd.DataFrame([rows[each] for each in fractions], columns=[*KINDS, *intervals]).astype("Int64")
    table.insert(0, "fraction", fractions)
    thinned = "scaled" if is_part else "called"
    table["basis"] = np.select([table.fraction < 1, table.fraction > 1], [thinned, "forecast"], "called")
    return table.join(_changes_in_median_dot(whole[whole.evidence == "dot"], today["loops"], table.fraction))


def verdict(table: pd.DataFrame) -> str:
    """One sentence on a `saturation_table`."""
    now, doubled = (table[table.fraction == fraction].iloc[0] for fraction in (1, 2))
    if pd.isna(doubled.dots):
        loops = f"its {now.loops:,} loops are too few as well"
        if pd.notna(doubled.loops):
            loops = f"twice the reads would give {_forecast_text(doubled, 'loops')} in place of {now.loops:,}"
        return f"No verdict on saturation: the map has too few dots for a forecast ({now.dots}), and {loops}."
    state = "Near saturation" if doubled.dots < (1 + SATURATED_BELOW) * now.dots else "Not saturated"
    loss = "but not its loss" if pd.isna(now.smallest_loss) else f"or a loss of {now.smallest_loss:.0%} of its contacts"
    return (
        f"{state}: twice the reads would give {_forecast_text(doubled, 'dots')} in place of {now.dots:,}, and two "
        f"libraries like this one would show a {now.smallest_gain:.1f}-fold gain in the median dot, {loss} "
        f"(q < {CHANGE_FDR:g}, {POWER:.0%} power, counting noise only, no other loop changing)."
    )


class _ThinnedReader(BandReader):
    """Keeps each contact with a chance of `fraction`, by a coin that depends only on the seed and the piece."""

    def __init__(self, maps: Sequence[ContactMap], plan: Plan, threads: int, fraction: float, seed: int) -> None:
        super().__init__(maps, plan.balance, threads, pull_down=plan.pull_down)
        self._fraction, self._seed = fraction, seed

    def _read(self, piece: Piece, sample: int) -> Contacts:
        contacts, chrom = super()._read(piece, sample), piece.region.chrom
        check_single_contacts(contacts.counts, contacts.raw, f"{self.maps[sample].path} on {chrom}", "saturation")
        place = [zlib.crc32(chromosome_key(chrom).encode()), contacts.first, piece.resolution, sample]
        rng = np.random.default_rng([self._seed, round(1 / self._fraction), *place])
        return contacts._replace(counts=thin(contacts.counts, self._fraction, rng))


def _counts(candidates: pd.DataFrame, plan: Plan) -> pd.Series:
    return pd.Series({"loops": plan.selects(candidates).sum(), "dots": (candidates.evidence == "dot").sum()})


def _chromosomes_to_thin(candidates: pd.DataFrame, plan: Plan) -> list[str]:
    """Every second chromosome, which halves the work, unless those have too few loops or dots to speak for all."""
    every = candidates.chrom1.unique().tolist()
    in_half, in_all = _counts(candidates[candidates.chrom1.isin(every[1::2])], plan), _counts(candidates, plan)
    enough = (in_half >= ENOUGH_IN_HALF) | (in_all < FEWEST_TO_FORECAST)
    return every[1::2] if enough.all() and in_half["loops"] >= ENOUGH_IN_HALF else every


def _call_thinned(
    maps: Sequence[ContactMap], plan: Plan, chromosomes: list[str], seed: int, threads: int, progress: Progress
) -> dict[float, pd.DataFrame]:
    """The candidates on these chromosomes, without artefacts, for each fraction of the reads."""
    plan, maps = replace(plan, at_any_depth=True), plan.scaffolds.joined(maps)
    sizes = maps[0].chromsizes

    def work(region: Region, threads: int) -> list[np.ndarray]:
        readers = (_ThinnedReader(maps, plan, threads, 1 / factor, seed) for factor in FACTORS)
        found = (RegionCaller(reader, plan, region).call().calls for reader in readers)
        return [calls[calls["artefact"] == Artefact.NONE] for calls in found]

    regions = [Region(chrom, 0, sizes[chrom]) for chrom in chromosomes]
    jobs = plan.scaffolds.covering(regions)
    results = list(run(work, jobs, [plan.cells(maps, job) for job in jobs], threads, progress))
    return {
        1 / factor: plan.scaffolds.restored(
            loop_table(((job.chrom, calls[number]) for job, calls in results), sizes), regions
        )
        for number, factor in enumerate(FACTORS)
    }


def _ranked(candidates: pd.DataFrame, plan: Plan, contact_map: ContactMap) -> dict[str, Ranked]:
    """The candidates as possible loops, ranked by score, and as possible dots, ranked by p-value."""
    sizes = pd.Series(contact_map.chromsizes)
    along_genome = candidates.chrom1.map(sizes.cumsum() - sizes).to_numpy(np.int64) + candidates.start1.to_numpy()
    stretch, is_loop = along_genome // (STRETCH_BINS * plan.resolution), plan.selects(candidates)

    def by(weakness: np.ndarray, passes: np.ndarray) -> Ranked:
        order = np.argsort(weakness, kind="stable")
        return Ranked(weakness[order], passes[order], stretch[order])

    return {
        "loops": by(-candidates.score.to_numpy() - is_loop, is_loop),
        "dots": by(candidates.pvalue.to_numpy(), (candidates.evidence == "dot").to_numpy()),
    }


def _changes_in_median_dot(dots: pd.DataFrame, loops: int, fractions: pd.Series) -> pd.DataFrame:
    """For each fraction, the contacts that today's median dot would have, and `smallest_changes` for it."""
    columns = ["median_dot_contacts", "smallest_gain", "smallest_loss"]
    if dots.empty:
        return pd.DataFrame(np.nan, fractions.index, columns)
    ring_pixels = dots.resolution.map({size: background_ring(size).sum() for size in dots.resolution.unique()})
    in_ring = dots.window_observed / dots.enrichment / 9 * ring_pixels
    contacts, background = dots.window_observed.median(), in_ring.median()
    rows = [
        (each * contacts, *smallest_changes(each * contacts, each * background, max(loops, 1))) for each in fractions
    ]
    table = pd.DataFrame(rows, fractions.index, columns).round(2)
    # A dot that vanishes keeps its background's contacts, so no loss can be larger than its excess.
    excess = 1 - 1 / dots.enrichment.median()
    return table.assign(smallest_loss=table.smallest_loss.where(table.smallest_loss <= excess))


def _with_interval(kind: str) -> list[str]:
    return [kind, f"{kind}_low", f"{kind}_high"]


def _forecast_text(row: pd.Series, kind: str) -> str:
    best, low, high = row[_with_interval(kind)]
    return f"about {best:,} {kind} ({COVERAGE:.0%} interval {low:,} to {high:,})"
