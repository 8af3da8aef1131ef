"""One view of the results of both fronts. Estimators are known by their attributes alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.results import Path
from shrinkage.tables import DesignColumn
from shrinkage.tables.profile import RARE_LEVEL_ROWS
from shrinkage.threads import run_job
from shrinkage.tuning.cross_validation import RULES, Curve
from shrinkage.tuning.selection import Selection
from shrinkage.workflow.comparison import Comparison
from shrinkage.workflow.model import Model

if TYPE_CHECKING:
    from shrinkage.workflow.training import Training


@dataclass(frozen=True, eq=False)
class Trace:
    """A path, the value of its `parameter` at each step, and the model's own value, if any."""

    path: Path
    parameter: str
    values: Floats
    chosen: float | None = None


@dataclass(frozen=True, eq=False)
class Validation:
    """A curve over `values` of a parameter, with the value that each rule picks."""

    curve: Curve
    parameter: str
    values: Floats
    picks: dict[str, float]


def single(result: Any) -> Any:
    """A comparison stands for its best model."""
    if hasattr(result, "fit") and not hasattr(result, "coef_"):
        raise InputError(
            f"result is {_kind(result)} without coefficients; fit a linear model first."
        )
    return result.best if isinstance(result, Comparison) else result


def training_of(model: Model) -> "Training":
    if model.training is None:
        raise InputError(
            "This plot needs the training rows, which a loaded or unpickled model does not hold. "
            "Call shrinkage.fit again."
        )
    return model.training


def lacking(result: Any, what: str, remedy: str) -> InputError:
    return InputError(f"result is {_kind(result)}, which has no {what}. Pass {remedy}.")


def namer(result: Any, names: Sequence[str] | None, n_columns: int) -> Callable[[int], str]:
    """The name of a column, from its index."""
    if names is None and isinstance(result, Model):
        return lambda j: flagged(result.layout.columns[j])
    names = getattr(result, "feature_names_in_", None) if names is None else names
    if names is None:
        return "x{}".format
    if len(listed := list(names)) != n_columns:
        raise InputError(
            f"names has {len(listed)} items; pass one for each of {n_columns} columns."
        )
    return lambda column: str(listed[column])


def flagged(column: DesignColumn) -> str:
    """A rare level's name says how few rows it rests on."""
    if column.rows is None or column.rows >= RARE_LEVEL_ROWS:
        return column.name
    return f"{column.name} ({column.rows} row{'s' * (column.rows > 1)})"


def selection_of(result: Any) -> Selection | None:
    if isinstance(result, Model):
        return training_of(result).fitted.selection
    return getattr(result, "selection_", None)


def trace_of(result: Any) -> Trace:
    if (selection := selection_of(result)) is not None:
        steps = np.arange(len(selection.path), dtype=float)
        parameter = "size" if selection.steps is None else "step"
        chosen = selection.size if selection.steps is None else steps[-1]
        return Trace(selection.path, parameter, steps, chosen)
    if isinstance(result, Model):
        training = training_of(result)
        if (grid := training.fitted.grid) is not None:
            gram = training.gram
            fits = run_job(lambda: grid.path(gram, grid.values), gram.source.n_stored * 100.0)
            return Trace(fits, grid.parameter, grid.values, result.record.settings[grid.parameter])
    path = result if isinstance(result, Path) else getattr(result, "path_", None)
    solution = getattr(result, "solution_", None)
    alpha = None if solution is None else float(solution.alphas[0])
    if path is None and solution is not None and alpha:
        path = _around(solution)
    if not isinstance(path, Path):
        raise lacking(result, "single path", "a Path, or a penalised, selected or component model")
    if path.alphas.any():
        return Trace(path, "alpha", path.alphas, alpha)
    components = getattr(result, "n_components_", None)
    parameter = "size" if components is None else "components"
    return Trace(path, parameter, np.arange(len(path), dtype=float), components)


def validation_of(result: Any) -> Validation:
    if isinstance(result, Model) and (grid := training_of(result).fitted.grid) is not None:
        picks = {rule: pick.value for rule, pick in grid.picks.items()}
        return Validation(grid.curve, grid.parameter, grid.values, picks)
    curve = getattr(result, "curve_", None)
    if curve is None or curve.mean.ndim > 1:
        raise lacking(result, "single error curve", "a model that was tuned by cross-validation")
    parameter = "components" if hasattr(result, "n_components_") else "size"
    values = np.arange(len(curve.mean), dtype=float)
    if hasattr(result, "search_"):
        parameter, values = "alpha", result.search_.alphas
    return Validation(curve, parameter, values, {r: values[curve.choose(r)] for r in RULES})


def _around(solution: Path) -> Path:
    """The path of a model with one alpha: from where little is left, to well past that alpha."""
    alpha = solution.alphas[0]
    probe = solution.at(alpha * 2.0 ** np.arange(40))
    top = probe.alphas[np.argmax(probe.l2_norms <= 0.01 * probe.l2_norms[0] + probe.l2_norms[-1])]
    return solution.at(np.geomspace(top, min(alpha / 10, top / 100), 100))


def _kind(result: Any) -> str:
    return f"the {result.method} model" if isinstance(result, Model) else type(result).__name__
