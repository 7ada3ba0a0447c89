"""From a sample sheet, and perhaps a formula, to the contrasts that a study tests."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from chromaloop.differential.contrast import Contrast
from chromaloop.errors import ChromaloopError, listing
from chromaloop.study.sample_sheet import Sample, are_numbers, file_stem, role_of

NamedContrasts = str | Sequence[str] | Mapping[str, str]
TREND, ANY_CHANGE = "trend", "any_change"
_FACTOR = re.compile(r"([^:\[]+)(?:\[(?:T\.)?(.*?)\])?(?::|$)")
"""A variable and its level, in the name that formulaic gives a column."""
_ADVICE = "write it like '~ batch + genotype * treatment', with backticks around a name that has a space"
_FUNCTION = re.compile(r"(?:C|log|log2|log10)\((?:([A-Za-z]\w*)|`([\w -]+)`)\)")
"""All that a formula may do to a column. formulaic would run any other expression as Python."""


def variables_of(formula: str | None) -> list[str]:
    """The columns that a formula names, in its order."""
    if formula is None:
        return []
    from formulaic import Formula, SimpleFormula

    with _explained(f"`design` {formula!r}", _ADVICE):
        parsed = Formula(formula)
    if not isinstance(parsed, SimpleFormula):
        raise ChromaloopError(f"`design` is one right-hand side; {_ADVICE}")
    columns = set()
    for factor in (factor for term in parsed for factor in term.factors):
        if factor.eval_method is factor.EvalMethod.LOOKUP:
            columns.add(factor.expr)
        elif call := _FUNCTION.fullmatch(factor.expr):
            columns.add(call[1] or call[2])
        elif factor.eval_method is not factor.EvalMethod.LITERAL:
            raise ChromaloopError(
                f"`design` takes columns, also in C(), log(), log2() or log10(), but not {factor.expr!r}; "
                "put those values in a column of the sheet"
            )
    return sorted(columns, key=formula.find)


def contrasts_of(
    samples: Sequence[Sample], formula: str | None, named: NamedContrasts | None, listed: Sequence[Sample] = ()
) -> list[Contrast]:
    """Each condition against the first, or else the terms of the `formula` or the `named` contrasts of them.

    Three or more conditions add a test for any change, and a numeric `time` adds the trend. Levels are in the order
    of the `listed` samples, so that a reference stays one when its first sample has failed.
    """
    if named and formula is None:
        raise ChromaloopError("`contrasts` combine the terms of a formula; give `design` too")
    table, whole = (
        pd.DataFrame([{"condition": each.condition, "batch": each.batch, **dict(each.factors)} for each in some])
        for some in (samples, listed or samples)
    )
    for column, values in whole.items():
        if role_of(str(column)) not in ("condition", "batch") and are_numbers(values):
            table[column] = pd.to_numeric(table[column])
        else:
            table[column] = pd.Categorical(table[column], values.unique()).remove_unused_categories()
    batches = pd.get_dummies(table.batch, drop_first=True).to_numpy(float)
    plain = np.column_stack([np.ones(len(table)), batches])
    if formula is None:
        design, contrasts = _against_first(table.condition, plain)
        terms = np.arange(design.shape[1]) >= plain.shape[1]
    else:
        design, terms, contrasts = _of_formula(table, formula, _by_name(named or {}))
        plain = design
        terms &= pd.DataFrame(design).groupby(table.condition, observed=True).nunique().max().to_numpy() == 1
    if table.condition.nunique() > 2 and terms.sum() > 1:
        contrasts.append(Contrast(ANY_CHANGE, "Any change", design, np.eye(len(terms))[terms]))
    if wants_trend(samples[0], formula) and table.time.dtype.kind in "if":
        timed = np.column_stack([plain, table.time - table.time.mean()])
        if _full_rank(timed):
            contrasts.append(Contrast(TREND, "Trend per unit of time", timed, np.eye(timed.shape[1])[-1:]))
    stems = pd.Series([each.name for each in contrasts], dtype=str)
    if (again := stems.str.casefold().duplicated()).any():
        raise ChromaloopError(f"two comparisons would both be called {stems[again].iloc[0]}; rename one")
    return contrasts


def wants_trend(sample: Sample, formula: str | None) -> bool:
    """Whether the sheet has a `time` that the formula does not already model."""
    return "time" in dict(sample.factors) and "time" not in map(role_of, variables_of(formula))


def _against_first(conditions: pd.Series, plain: np.ndarray) -> tuple[np.ndarray, list[Contrast]]:
    first, *others = conditions.cat.categories
    design = np.column_stack([plain, pd.get_dummies(conditions, drop_first=True).to_numpy(float)])
    if not _full_rank(design):
        raise ChromaloopError(
            "the batches do not link all conditions, so a change cannot be told from a batch effect; "
            "remove the batch column to compare them anyway"
        )
    rows = np.eye(design.shape[1])[plain.shape[1] :, None]
    return design, [
        Contrast(f"{file_stem(other)}_vs_{file_stem(first)}", f"{other} against {first}", design, row, (first, other))
        for other, row in zip(others, rows, strict=True)
    ]


def _of_formula(
    table: pd.DataFrame, formula: str, named: Mapping[str, str]
) -> tuple[np.ndarray, np.ndarray, list[Contrast]]:
    """The design, (terms,) bool for the terms that are neither the intercept nor a batch's, and the contrasts."""
    from formulaic import model_matrix
    from formulaic.utils.constraints import LinearConstraints

    with _explained(f"`design` {formula!r}", _ADVICE):
        matrix = model_matrix(formula, table, context={}, na_action="raise")
        design, spec = matrix.to_numpy(float), matrix.model_spec
    if "Intercept" not in matrix or not np.isfinite(design).all():
        raise ChromaloopError("`design` needs its intercept and finite values; leave out any '0 +' or '- 1'")
    if not _full_rank(design):
        raise ChromaloopError(
            f"the samples cannot tell the terms of `design` apart ({listing(matrix.columns[1:])}); "
            "leave out a term that follows from others, or an interaction that lacks a combination"
        )
    terms, tested = np.zeros(design.shape[1], bool), {column for column in table if role_of(str(column)) != "batch"}
    for term, columns in spec.term_indices.items():
        terms[columns] = bool(set(spec.term_variables[term]) & tested)
    names, titles = zip(*(_words(column, table) for column in matrix.columns), strict=True)
    rows = np.eye(len(names))[:, None]
    contrasts = [
        Contrast(TREND if role_of(name) == "time" else file_stem(name), title, design, row)
        for name, title, row, wanted in zip(names, titles, rows, terms, strict=True)
        if wanted and (not named or role_of(name) == "time")
    ]
    advice = f"add or subtract these: {listing(names[1:], 30)}"
    for name, text in named.items():
        with _explained(f"the contrast {text!r}", advice):
            parsed = LinearConstraints.from_spec(text, variable_names=names)
        row = np.asarray(parsed.constraint_matrix, float)
        if len(row) != 1 or row[0, 0] or not row.any() or parsed.constraint_values.any():
            raise ChromaloopError(f"the contrast {text!r} is not one sum of terms; {advice}")
        contrasts.append(Contrast(file_stem(name), f"{name}: {text}", design, row))
    return design, terms, contrasts


def _words(column: str, table: pd.DataFrame) -> tuple[str, str]:
    """A name and a title for a column of the design: `genotype[T.ko]` is `genotype_ko_vs_wt`."""
    factors = [(re.sub(r"^C\((\w+)\)$", r"\1", name), level) for name, level in _FACTOR.findall(column)]
    parts = [f"{name} {level}".strip() for name, level in factors]
    title, (variable, level) = " × ".join(parts), factors[0]
    if len(factors) == 1 and level and variable in table:
        title += f" vs {table[variable].sort_values().iloc[0]}"
    return re.sub(r"\W+", "_", title.replace("×", "x")).strip("_"), title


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
def _explained(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # formulaic lets the errors of pandas and Python through.
        cause = re.split(r"\n|\. ", str(error).strip())[0].rstrip(".").replace("`", "'")
        cause = f"there is no term {cause}" if isinstance(error, KeyError) else cause
        raise ChromaloopError(f"{what} cannot be used ({cause}); {advice}") from None
