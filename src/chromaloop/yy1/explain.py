"""In-silico mutagenesis: what every single-base change does to a pair's score."""

import numpy as np
import pandas as pd
from scipy.special import logit

from chromaloop.errors import ChromaloopError
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output_folder
from chromaloop.io.tables import source_of
from chromaloop.yy1.bases import LETTERS, encode
from chromaloop.yy1.motif import find_sites, motif_places, site_bits, window_at
from chromaloop.yy1.predictor import DEFAULT_MODEL, ModelSource, Predictor
from chromaloop.yy1.results import REPLACEMENTS, Explanation
from chromaloop.yy1.sequences import ANCHOR_BP, SIDES, PairSource, read_pairs

MUTANTS_AT_ONCE = 128


def explain_yy1(
    pairs: PairSource, output: StrPath | None = None, row: int = 1, model: ModelSource = DEFAULT_MODEL
) -> Explanation:
    """Score every single-base change in the 506 bp that the model reads of each anchor of one pair.

    Parameters
    ----------
    pairs : DataFrame, path, or tuple of two paths
        A table with the columns `seq1` and `seq2`, or two FASTA files whose records pair up in order.
    output : path, optional
        A folder for the report, with its tables and sequence logos.
    row : int
        Which pair, counted from 1.
    model : str, path or Model
        A bundled model's name, a model file, or a loaded model.

    Returns
    -------
    Explanation
        The pair's `score`, and the tables `mutations` (each change, scored as by `predict_pairs`), `importance` (each
        position) and `sites` (each anchor's YY1 site).

    Examples
    --------
    >>> import chromaloop, pandas as pd
    >>> anchor = "GC" * 123 + "GGCCGCCATCTTG" + "GC" * 124
    >>> len(chromaloop.explain_yy1(pd.DataFrame({"seq1": [anchor], "seq2": [anchor]})).mutations)
    3036
    """
    if output is not None:
        check_output_folder(output)
    result = _explain(Predictor(model), _pair(pairs, row), row)
    if output is not None:
        from chromaloop.yy1.explanation_report import write_explanation

        write_explanation(result, output, files_among(*as_list(pairs), model))
    return result


def _explain(predictor: Predictor, pair: list[np.ndarray], row: int) -> Explanation:
    original = predictor.predict([pair[0]], [pair[1]]).iloc[0]
    if pd.isna(original.score):
        raise ChromaloopError(f"row {row} has no score to explain: {original.reason}; choose another with `row`")
    predictor.warn_of_limits()
    sites, score_replaced = pd.DataFrame(), np.nan
    if predictor.finds_motif:
        sites, score_replaced = replace_sites(predictor, pair)
    parts, cores = [], {}
    for side, bases in enumerate(pair, 1):
        start = (len(bases) - ANCHOR_BP) // 2
        if predictor.finds_motif:
            site = find_sites([bases])
            start, cores[side] = int(site.start[0]), int(site.core[0])
        places, mutants = np.nonzero(bases[start : start + ANCHOR_BP, None] != np.arange(4))
        places = places + start
        found = _mutated(predictor, pair, side, places, mutants)
        moved = (found[f"site{side}"] != cores[side]).fillna(True).to_numpy(bool) if predictor.finds_motif else False
        letters = np.array(list(LETTERS))
        change = {"anchor": side, "position": places, "base": letters[bases[places]], "mutant": letters[mutants]}
        parts.append(pd.DataFrame(change | {"score": found.score, "change": found.score - original.score}))
        parts[-1]["site_moved"] = moved
        if predictor.finds_motif:
            parts[-1]["bits_lost"] = _bits_lost(bases, cores[side], site.minus[0], places, mutants)
    mutations = pd.concat(parts, ignore_index=True)
    falls = mutations.assign(importance=logit(original.score) - logit(mutations.score))
    measures = ["importance", "bits_lost"] if predictor.finds_motif else ["importance"]
    importance = falls.groupby(["anchor", "position", "base"], as_index=False)[measures].mean()
    return Explanation(
        predictor.card.name, row, original.score, mutations.round(6), importance.round(6), cores, sites, score_replaced
    )


def replace_sites(predictor: Predictor, pair: list[np.ndarray]) -> tuple[pd.DataFrame, float]:
    """Compute `sites` and `score_replaced`. New bases are drawn from the site's window, to keep its GC content."""
    rng, found = np.random.default_rng(0), find_sites(pair)
    rows, windows = [], []
    for at, bases in enumerate(pair):
        core, minus = found.core[at], found.minus[at]
        places = np.intersect1d(motif_places(core, minus), np.arange(len(bases)))
        copies = np.tile(bases, (REPLACEMENTS, 1))
        copies[:, places] = rng.choice(bases[found.start[at] :][:ANCHOR_BP], (REPLACEMENTS, len(places)))
        windows.append(np.stack([window_at(copy, core, minus)[1] for copy in copies]))
        rows.append((at + 1, core, "-" if minus else "+", found.bits[at], site_bits(copies, core, minus).mean()))
    sites = pd.DataFrame(rows, columns=["anchor", "site", "strand", "bits", "bits_replaced"])
    return sites.round(2), float(predictor.score_windows(*windows).mean())


def _bits_lost(bases: np.ndarray, core: int, minus: bool, places: np.ndarray, mutants: np.ndarray) -> np.ndarray:
    lost, inside = np.zeros(len(places)), np.isin(places, motif_places(core, minus))
    copies = _with_changes(bases, places[inside], mutants[inside])
    lost[inside] = site_bits(bases[None], core, minus) - site_bits(copies, core, minus)
    return lost


def _with_changes(bases: np.ndarray, places: np.ndarray, mutants: np.ndarray) -> np.ndarray:
    """A copy of `bases` for each change, shape (changes, length)."""
    copies = np.tile(bases, (len(places), 1))
    copies[np.arange(len(places)), places] = mutants
    return copies


def _pair(pairs: PairSource, row: int) -> list[np.ndarray]:
    if row < 1:
        raise ChromaloopError(f"there is no row {row}; rows count from 1")
    before = 0
    for chunk in read_pairs(pairs):
        if row <= before + len(chunk):
            return [encode(chunk[side].iloc[row - before - 1]) for side in SIDES]
        before += len(chunk)
    raise ChromaloopError(f"{source_of(chunk)} has no row {row:,}; give a `row` from 1 to {before:,}")


def _mutated(
    predictor: Predictor, pair: list[np.ndarray], side: int, places: np.ndarray, mutants: np.ndarray
) -> pd.DataFrame:
    parts = []
    for at in range(0, len(places), MUTANTS_AT_ONCE):
        batch = slice(at, at + MUTANTS_AT_ONCE)
        copies = [[bases] * len(places[batch]) for bases in pair]
        copies[side - 1] = list(_with_changes(pair[side - 1], places[batch], mutants[batch]))
        parts.append(predictor.predict(*copies))
    return pd.concat(parts, ignore_index=True)
