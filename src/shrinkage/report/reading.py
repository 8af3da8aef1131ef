"""Find the `Fit` behind whatever result a plot is given, and the path that it shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError, MissingRowsError
from shrinkage.placement import is_dask
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.components import Components
from shrinkage.solvers.subsets.selection import Selection
from shrinkage.sources.base import CellNumbers, ColumnSource, Source
from shrinkage.sources.wrapping import as_source
from shrinkage.threads import run_job
from shrinkage.tuning.method import Fit, Search
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.describe.words import with_rows
from shrinkage.workflow.model import TableModel

if TYPE_CHECKING:
    from shrinkage.workflow.in_memory import Training


@dataclass(frozen=True, eq=False)
class Trace:
    """A path, the value of its `parameter` at each step, and the model's own value, if any."""

    path: Path
    parameter: str
    values: Floats
    chosen: float | None = None


def single(result: Any) -> Any:
    """A comparison stands for its best model."""
    if hasattr(result, "fit") and not hasattr(result, "coef_"):
        raise InputError(
            f"result is {_kind(result)} without coefficients; fit a linear model first."
        )
    return result.best if isinstance(result, Ranking) else result


def training_of(model: TableModel) -> "Training":
    if model.training is None:
        raise InputError(
            "This plot needs the training rows, which a loaded or unpickled model does not hold. "
            "Call shrinkage.fit again."
        )
    return model.training


def gram_of(result: Any) -> Gram | None:
    """That of the training rows, if the result still holds them."""
    if isinstance(result, TableModel):
        return training_of(result).data.gram
    if hasattr(result, "training_rows_"):
        try:
            return result.training_rows_.gram("This plot")
        except MissingRowsError:
            return None
    fits = result if isinstance(result, Path) else getattr(result, "solution_", None)
    gram = getattr(getattr(fits, "solver", None), "gram", None)
    if gram is not None:
        gram.require_unchanged()
    return gram


def rows_of(result: Any, gram: Gram | None, X: Any, y: Any = None) -> tuple[Source, CellNumbers]:
    """The rows that were given to a plot of an estimator, or else those of `gram`."""
    if X is None:
        if gram is None:
            raise InputError("X is missing, and this estimator keeps no rows. Pass them.")
        return gram.source, gram.cells
    if isinstance(result, TableModel):
        raise InputError("This plot draws a Model on its training rows. Leave out X.")
    n_rows = len(result.predict(X))  # This checks X.
    y = np.zeros(n_rows) if y is None else np.ravel(y)
    if hasattr(result, "classes_"):
        y = np.where(np.isin(y, result.classes_), y == result.classes_[-1], np.nan)
    if len(y) != n_rows or not np.isfinite(y := y.astype(float)).all():
        raise InputError(f"y must hold one known value for each of the {n_rows:,} rows of X.")
    matrix = X if hasattr(X, "tocsr") or is_dask(X) else np.asarray(X, dtype=float)
    return as_source(matrix, y).with_family(result.solution_.family), None


def row_labels(result: Any, positions: Ints) -> list[str]:
    """A table's rows are counted from 1, as in its notices, and an array's from 0."""
    if isinstance(result, TableModel):
        design = training_of(result).design
        if isinstance(design.problem.source, ColumnSource):  # Its rows are sorted by fold.
            positions = design.scan(lambda rows: rows.rows, np.append)[positions]
        positions = positions + 1
    return [str(position) for position in positions]


def lacking(result: Any, what: str, remedy: str) -> InputError:
    return InputError(f"result is {_kind(result)}, which has no {what}. Pass {remedy}.")


def namer(result: Any, names: Sequence[str] | None, n_columns: int) -> Callable[[int], str]:
    """The name of a column, from its index."""
    if names is None and isinstance(result, TableModel):
        return lambda j: with_rows(result.layout.names[j], result.layout.columns[j].rows)
    if names is None:
        is_path = isinstance(result, Path)
        names = result.names if is_path else getattr(result, "feature_names_in_", None)
    if names is None:
        return "x{}".format
    if len(listed := list(names)) != n_columns:
        raise InputError(
            f"names has {len(listed)} items; pass one for each of {n_columns} columns."
        )
    return lambda column: str(listed[column])


def fit_of(result: Any) -> Fit | None:
    return (
        training_of(result).fit if isinstance(result, TableModel) else getattr(result, "fit_", None)
    )


def selection_of(result: Any) -> Selection | None:
    fit = fit_of(result)
    return fit.details if fit and isinstance(fit.details, Selection) else None


def search_of(result: Any) -> tuple[Fit, Search]:
    fit = fit_of(result)
    if fit is None or fit.search is None or fit.search.curve.mean.ndim > 1:
        raise lacking(result, "single error curve", "a model that was tuned by cross-validation")
    return fit, fit.search


def trace_of(result: Any) -> Trace:
    if (selection := selection_of(result)) is not None:
        steps = np.arange(len(selection.path), dtype=float)
        parameter = "size" if selection.steps is None else "step"
        chosen = selection.size if selection.steps is None else steps[-1]
        return Trace(selection.path, parameter, steps, chosen)
    fit = fit_of(result)
    path = result if fit is None else _path_of(result, fit)
    if not isinstance(path, Path):
        raise lacking(result, "single path", "a Path, or a penalised, selected or component model")
    chosen = None if fit is None else float(np.max(fit.value))
    if path.alphas.any():
        unit = 1.0 if fit is None else fit.method.unit(fit)
        return Trace(path, "alpha", path.alphas * unit, chosen and chosen * unit)
    parameter = "size" if fit is None else fit.method.parameter
    return Trace(path, parameter, np.arange(len(path), dtype=float), chosen)


def _path_of(result: Any, fit: Fit) -> Path | None:
    search = fit.search
    if search is not None and (data := _rows_for_path(result, fit)) is not None:
        if fit not in data.memo:  # Several plots draw the same path.
            work = data.problem.source.n_stored * 100.0
            data.memo[fit] = run_job(lambda: fit.method.path(data, search.values), work)
        return data.memo[fit]
    if fit.steps is not None:
        return fit.steps
    if search is not None:
        return fit.solution.at(search.values)
    return _around(fit.solution) if fit.solution.alphas[0] else None


def _rows_for_path(result: Any, fit: Fit) -> TrainingSet | None:
    """An estimator of components keeps only the chosen ones, so the others are found again."""
    if isinstance(result, TableModel):
        return training_of(result).data
    if isinstance(fit.details, Components) and (gram := gram_of(result)) is not None:
        return TrainingSet(Problem(gram.source, gram.scaling), gram.cells)
    return None


def _around(solution: Path) -> Path:
    """A path for a model of one alpha, from where its coefficients vanish to well past it."""
    alpha = solution.alphas[0]
    probe = solution.at(alpha * 2.0 ** np.arange(40))
    top = probe.alphas[np.argmax(probe.l2_norms <= 0.01 * probe.l2_norms[0] + probe.l2_norms[-1])]
    return solution.at(np.geomspace(top, min(alpha / 10, top / 100), 100))


def _kind(result: Any) -> str:
    return f"the {result.method} model" if isinstance(result, TableModel) else type(result).__name__
