"""From a sample sheet, and perhaps a formula, to the contrasts that a study tests."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from chromaloop.differential.contrast import Contrast
from chromaloop.errors import ChromaloopError, listing
from chromaloop.study.sample_sheet import Sample, are_numbers, file_stem, may_be_numeric, role_of, short_digest

NamedContrasts = str | Sequence[str] | Mapping[str, str]
TREND, ANY_CHANGE = "trend", "any_change"

_FORMULA_ADVICE = "write it like '~ batch + genotype * treatment', with backticks around a name that has a space"
_ALLOWED_CALL = re.compile(r"(C|log|log2|log10)\((?:([A-Za-z]\w*)|`([\w -]+)`)\)")
"""The only functions that a formula may apply to a column. formulaic would run any other expression as Python."""
_FACTOR_AND_LEVEL = re.compile(r"(.+?)(?:\[(?:T\.)?(\d+)\])?(?::|$)")
"""One part of the name that formulaic gives a column of the design matrix, such as `genotype[T.1]:dose`."""


def variables_of(formula: str | None) -> dict[str, bool]:
    """Return the columns that a formula names, in its order, each with True if it appears only inside `C()`."""
    if formula is None:
        return {}
    from formulaic import Formula, SimpleFormula

    with _explain_errors(f"`design` {formula!r}", _FORMULA_ADVICE):
        parsed = Formula(formula)
    if not isinstance(parsed, SimpleFormula):
        raise ChromaloopError(f"`design` is one right-hand side; {_FORMULA_ADVICE}")
    categorical: dict[str, bool] = {}
    for factor in (factor for term in parsed for factor in term.factors):
        if factor.eval_method is factor.EvalMethod.LOOKUP:
            categorical[factor.expr] = False
        elif call := _ALLOWED_CALL.fullmatch(factor.expr):
            column = call[2] or call[3]
            categorical[column] = call[1] == "C" and categorical.get(column, True)
        elif factor.eval_method is not factor.EvalMethod.LITERAL:
            raise ChromaloopError(
                f"`design` takes columns, also in C(), log(), log2() or log10(), but not {factor.expr!r}; "
                "put those values in a column of the sheet"
            )
    return {column: categorical[column] for column in sorted(categorical, key=formula.find)}


def contrasts_of(
    samples: Sequence[Sample], formula: str | None, named: NamedContrasts | None, listed: Sequence[Sample] = ()
) -> list[Contrast]:
    """Return the contrasts to test.

    Without a formula, each condition is compared with the first. With one, each of its terms is tested, or else the
    `named` combinations of terms. Three or more conditions add a test for any change, and a numeric `time` adds the
    trend. If some samples have failed, `listed` is the whole sheet, which still sets each factor's reference and names.
    """
    if named and formula is None:
        raise ChromaloopError("`contrasts` combine the terms of a formula; give `design` too")
    table, levels = _covariates(samples, listed or samples)
    batches = pd.get_dummies(table.batch, drop_first=True).to_numpy(float)
    without_time = np.column_stack([np.ones(len(table)), batches])
    if formula is None:
        design, contrasts = _against_first(table.condition, without_time)
        tested = np.arange(design.shape[1]) >= without_time.shape[1]
    else:
        design, tested, contrasts = _from_formula(table, levels, formula, _by_name(named or {}))
        without_time = design
        # A term that varies among the replicates of a condition is a covariate, and no part of "any change".
        tested &= pd.DataFrame(design).groupby(table.condition, observed=True).nunique().max().to_numpy() == 1
    if table.condition.nunique() > 2 and tested.sum() > 1:
        contrasts.append(Contrast(ANY_CHANGE, "Any change", design, np.eye(len(tested))[tested]))
    if wants_trend(samples[0], formula):
        with_time = np.column_stack([without_time, table.time - table.time.mean()])
        if _full_rank(with_time):
            contrasts.append(Contrast(TREND, "Trend per unit of time", with_time, np.eye(with_time.shape[1])[-1:]))
    _check_unique([each.name for each in contrasts], "comparisons")
    return contrasts


def wants_trend(sample: Sample, formula: str | None) -> bool:
    """Tell whether the sheet has a numeric `time` that the formula does not already model."""
    return "time" in dict(sample.factors) and "time" not in map(role_of, variables_of(formula))


def _covariates(samples: Sequence[Sample], listed: Sequence[Sample]) -> tuple[pd.DataFrame, dict[str, pd.Index]]:
    """Return a numeric or categorical column for each variable, and its distinct values in the sheet's order."""
    table, sheet = (
        pd.DataFrame([{"condition": each.condition, "batch": each.batch, **dict(each.factors)} for each in rows])
        for rows in (samples, listed)
    )
    levels = {}
    for column in sheet.columns:
        if may_be_numeric(column) and are_numbers(sheet[column]):
            levels[column] = pd.Index(pd.to_numeric(sheet[column]).unique())
            table[column] = pd.to_numeric(table[column])
        else:
            levels[column] = pd.Index(sheet[column].unique())
            table[column] = pd.Categorical(table[column], levels[column]).remove_unused_categories()
    return table, levels


def _against_first(conditions: pd.Series, base: np.ndarray) -> tuple[np.ndarray, list[Contrast]]:
    """Add the conditions to the `base` design of intercept and batches, and compare each with the first."""
    first, *others = conditions.cat.categories
    design = np.column_stack([base, pd.get_dummies(conditions, drop_first=True).to_numpy(float)])
    if not _full_rank(design):
        raise ChromaloopError(
            "the batches do not link all conditions, so a change cannot be told from a batch effect; "
            "remove the batch column to compare them anyway"
        )
    rows = np.eye(design.shape[1])[base.shape[1] :, None]
    return design, [
        Contrast(f"{file_stem(other)}_vs_{file_stem(first)}", f"{other} against {first}", design, row, (first, other))
        for other, row in zip(others, rows, strict=True)
    ]


def _from_formula(
    table: pd.DataFrame, levels: Mapping[str, pd.Index], formula: str, named: Mapping[str, str]
) -> tuple[np.ndarray, np.ndarray, list[Contrast]]:
    """Return the design matrix, a mask of its columns other than the intercept and the batches, and the contrasts."""
    from formulaic import model_matrix

    # formulaic sees each level as its position in the sheet. That makes the first one the reference, also in C(), and
    # keeps the user's punctuation out of the column names that `_name_and_title` takes apart.
    codes = pd.DataFrame({name: each.get_indexer(pd.Index(table[name])) for name, each in levels.items()})
    codes = codes.astype("category")
    coded = table.assign(**{name: codes[name] for name in levels if table[name].dtype == "category"})
    with _explain_errors(f"`design` {formula!r}", _FORMULA_ADVICE):
        matrix = model_matrix(formula, coded, context={"C": lambda column: codes[column.name]}, na_action="raise")
        design, spec = matrix.to_numpy(float), matrix.model_spec
    if "Intercept" not in matrix or not np.isfinite(design).all():
        raise ChromaloopError("`design` needs its intercept and finite values; leave out any '0 +' or '- 1'")
    names, titles = zip(*(_name_and_title(column, codes, levels) for column in matrix.columns), strict=True)
    if not _full_rank(design):
        raise ChromaloopError(
            f"the samples cannot tell the terms of `design` apart ({listing(names[1:])}); "
            "leave out a term that follows from others, or an interaction that lacks a combination"
        )
    _check_unique(names, "terms of `design`")
    tested, not_batches = np.zeros(len(names), bool), {column for column in levels if role_of(column) != "batch"}
    for term, columns in spec.term_indices.items():
        tested[columns] = bool(set(spec.term_variables[term]) & not_batches)
    contrasts = [
        Contrast(TREND if role_of(name) == "time" else file_stem(name), title, design, row)
        for name, title, row, wanted in zip(names, titles, np.eye(len(names))[:, None], tested, strict=True)
        if wanted and (not named or role_of(name) == "time")
    ]
    contrasts += [
        Contrast(file_stem(name), f"{name}: {text}", design, _contrast_weights(text, names))
        for name, text in named.items()
    ]
    return design, tested, contrasts


def _contrast_weights(text: str, terms: Sequence[str]) -> np.ndarray:
    """Return the (1, terms) weights of a sum such as `a + b - c`."""
    from formulaic.utils.constraints import LinearConstraints

    advice = f"add or subtract these: {listing(terms[1:], 30)}"
    with _explain_errors(f"the contrast {text!r}", advice):
        parsed = LinearConstraints.from_spec(text, variable_names=terms)
    weights = np.asarray(parsed.constraint_matrix, float)
    if len(weights) != 1 or weights[0, 0] or not weights.any() or parsed.constraint_values.any():
        raise ChromaloopError(f"the contrast {text!r} is not one sum of terms; {advice}")
    return weights


def _name_and_title(column: str, codes: pd.DataFrame, levels: Mapping[str, pd.Index]) -> tuple[str, str]:
    """Describe a column of the design matrix, for example as `genotype_ko_vs_wt` and "genotype ko vs wt"."""
    factors = _FACTOR_AND_LEVEL.findall(column)
    names, titles = [], []
    for factor, code in factors:
        variable = re.sub(r"^C\(`?(.+?)`?\)$", r"\1", factor)
        values = [str(value) for value in levels[variable]] if code else []
        words = _level_names(values)
        shown = [int(code)] if code else []
        if code and len(factors) == 1:
            shown.append(codes[variable].cat.categories[0])
        names.append(f"{variable} {' vs '.join(words[each] for each in shown)}")
        titles.append(f"{variable} {' vs '.join(values[each] for each in shown)}".strip())
    return _identifier(" x ".join(names)), " × ".join(titles)


def _level_names(levels: Sequence[str]) -> list[str]:
    """Give each level a distinct name that can be typed in a contrast.

    Punctuation is dropped where that leaves the levels distinct. Otherwise signs are spelled out, so that `Ctcf+/-`
    becomes `Ctcf_plus_minus`, and levels that are still alike get a digest.
    """
    names = [_identifier(level) for level in levels]
    for place in _ambiguous(names):
        names[place] = _identifier(re.sub("[-−–]", " minus ", levels[place].replace("+", " plus ")))
    for place in _ambiguous(names):
        names[place] = _identifier(f"{names[place]} {short_digest(levels[place])}")
    return names


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")


def _ambiguous(names: Iterable[str]) -> list[int]:
    """Return the positions of empty and repeated names. Case does not count, since some file systems ignore it."""
    folded = [name.casefold() for name in names]
    uses = Counter(folded)
    return [place for place, name in enumerate(folded) if not name or uses[name] > 1]


def _check_unique(names: Sequence[str], what: str) -> None:
    if places := _ambiguous(names):
        raise ChromaloopError(f"two {what} would both be called {names[places[0]]}; rename one")


def _by_name(named: NamedContrasts) -> dict[str, str]:
    if isinstance(named, Mapping):
        return dict(named)
    parts = [text.partition("=") for text in ([named] if isinstance(named, str) else named)]
    by_name = {name.strip(): text.strip() for name, _, text in parts if name.strip() and text.strip()}
    if len(by_name) < len(parts):
        raise ChromaloopError("write each of `contrasts` as NAME=TERMS, with a name of its own")
    return by_name


def _full_rank(design: np.ndarray) -> bool:
    return np.linalg.matrix_rank(design) == design.shape[1]


@contextmanager
def _explain_errors(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # formulaic passes on the errors of pandas and Python as well as its own.
        cause = re.split(r"\n|\. ", str(error).strip())[0].rstrip(".").replace("`", "'")
        cause = f"there is no term {cause}" if isinstance(error, KeyError) else cause
        raise ChromaloopError(f"{what} cannot be used ({cause}); {advice}") from None
