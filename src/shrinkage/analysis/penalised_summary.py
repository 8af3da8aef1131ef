"""The summary of a shrunken model. It has estimates, but no standard errors or tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families import GAUSSIAN
from shrinkage.text import Tabular, figure
from shrinkage.tuning.method import Fit

_PRINTED_TERMS = 100


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedSummary(Tabular):
    """`names` and `estimates` cover the intercept, if there is one, and each column in use.

    With several targets or classes, each has its own entries, named as "age [gold]".
    """

    fit: Fit
    estimator: str
    names: tuple[str, ...]
    estimates: Floats

    @staticmethod
    def of(
        fit: Fit, estimator: str, names: Sequence[str] | None, classes: Any, has_intercept: bool
    ) -> "PenalisedSummary":
        solution = fit.solution
        labels = ["intercept", *(f"x{j}" if names is None else names[j] for j in solution.columns)]
        table = np.concatenate([solution.intercepts[:1], solution.values[0]])
        table = table.reshape(len(labels), -1)
        outputs = range(table.shape[1]) if classes is None else classes
        suffixes = [f" [{output}]" for output in outputs] if table.shape[1] > 1 else [""]
        is_shown = table != 0
        is_shown[0] = has_intercept
        shown = tuple(labels[j] + suffixes[k] for j, k in np.argwhere(is_shown))
        return PenalisedSummary(fit, estimator, shown, table[is_shown])

    def _title(self) -> str:
        solution = self.fit.solution
        family = "" if solution.family == GAUSSIAN else f" ({solution.family.name})"
        return (
            f"{self.estimator}{family}: {solution.n_nonzero[0]:,} of {solution.n_columns:,} "
            f"columns, on {solution.n_rows:,} rows"
        )

    def _table(self) -> list[list[str]]:
        rows = zip(self.names[:_PRINTED_TERMS], self.estimates, strict=False)
        return [["", "estimate"], *([name, f"{value:.5g}"] for name, value in rows)]

    def _notes(self) -> list[str]:
        fit, more = self.fit, len(self.names) - _PRINTED_TERMS
        notes = [f"... and {more:,} more, in to_frame()"] * (more > 0)
        explained = (
            "R-squared" if fit.solution.family == GAUSSIAN else "share of deviance explained"
        )
        notes.append(f"Training {explained} {fit.solution.explained[0]:.4f}")
        for rule, pick in fit.picks.items():
            notes.append(
                f"{'Least held-out error' if rule == 'min' else 'Within one standard error'}: "
                f"{fit.method.parameter} {_figures(pick.value)}, with an error of "
                f"{_figures(pick.error)}{' (chosen)' * (rule == fit.rule)}"
            )
        if not fit.picks and fit.value is not None:
            notes.append(f"At {fit.method.parameter} {_figures(fit.value)}")
        return [*notes, "No p-values: the usual ones are invalid here. Use split_inference."]


def _figures(values: Any) -> str:
    """Targets that were tuned apart have one each."""
    return ", ".join(map(figure, np.ravel(values)))
