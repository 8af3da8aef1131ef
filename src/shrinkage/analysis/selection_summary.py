"""The summary of a selected model. It has estimates, but no standard errors or tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shrinkage.arrays import Floats, Ints
from shrinkage.families import GAUSSIAN
from shrinkage.frames import frame
from shrinkage.solvers.criteria import LABELS
from shrinkage.solvers.subsets.selection import Selection
from shrinkage.text import Tabular
from shrinkage.tuning.method import Fit

_MOST_MOVES_SHOWN = 30
_CHOSEN_BY = LABELS | {"pvalue": "p-values", "cv": "cross-validation", "size": "size"}


@dataclass(frozen=True, eq=False, repr=False)
class SelectionSummary(Tabular):
    """`names` and `estimates` cover the intercept, if there is one, and the selected columns.

    With several classes, `estimates` has a column for each of `classes`.
    """

    fit: Fit
    method: str
    names: tuple[str, ...]
    estimates: Floats
    forced: tuple[str, ...]
    classes: tuple[str, ...] = ()

    @staticmethod
    def of(
        fit: Fit, method: str, names: Sequence[str], columns: Ints, forced: Ints, classes: Any = ()
    ) -> "SelectionSummary":
        """`names` covers all the columns; `columns` are the selected ones."""
        solution, lead = fit.solution, int(fit.details.path.criterion.intercept)
        estimates = solution.coefs[0, [0] * lead + columns.tolist()]
        estimates[:lead] = solution.intercepts[0]
        shown = ("intercept",) * lead + tuple(names[j] for j in columns)
        kept, labels = tuple(names[j] for j in forced), tuple(map(str, classes))
        return SelectionSummary(
            fit, method, shown, estimates, kept, labels if solution.family.shape else ()
        )

    @property
    def selection(self) -> Selection:
        return self.fit.details

    def to_frame(self) -> Any:
        """A pandas frame with a row for each name, or for each name and class, as "age [gold]"."""
        suffixes = [f" [{label}]" for label in self.classes] or [""]
        names = [name + suffix for name in self.names for suffix in suffixes]
        return frame({"name": names, "estimate": self.estimates.ravel()})

    def _title(self) -> str:
        solution, criterion = self.fit.solution, self.selection.path.criterion
        return (
            f"{self.method} by {_CHOSEN_BY[self.selection.chosen_by]}: "
            f"{len(self.names) - criterion.intercept:,} of {solution.n_columns:,} columns, "
            f"on {solution.n_rows:,} rows"
        )

    def _table(self) -> list[list[str]]:
        titles = self.classes or ["estimate"]
        rows = zip(self.names, self.estimates.reshape(-1, len(titles)), strict=True)
        return [["", *titles], *([name, *(f"{v:.5g}" for v in values)] for name, values in rows)]

    def _notes(self) -> list[str]:
        selection, solution = self.selection, self.fit.solution
        rss, name = solution.rss[0], selection.chosen_by
        loss, share = (
            ("RSS", "R-squared") if solution.family == GAUSSIAN else ("deviance", "D-squared")
        )
        fit = f"Training {loss} {rss:.6g}"
        if solution.null_rss > 0:
            fit += f", {share} {1 - rss / solution.null_rss:.4f}"
        if name in LABELS and (name != "cp" or selection.path.criterion.variance is not None):
            value = replace(selection.path.criterion, name=name).value(rss, solution.df[0])
            fit += f", {LABELS[name]} {value:.6g}"
        notes = [fit]
        if (search := self.fit.search) is not None:
            mean, error = search.curve.mean, search.curve.standard_error
            size = selection.size
            notes.append(f"Held-out error at this size {mean[size]:.5g} ± {error[size]:.2g}")
        if self.forced:
            notes.append(f"Forced in: {', '.join(self.forced)}")
        return [
            *notes,
            self._search(),
            "No p-values: the usual ones are invalid after selection. Use split_inference.",
            f"These rows chose the model, so the estimates and {share} tend to be too large.",
        ]

    def _search(self) -> str:
        steps = self.selection.steps
        if steps is None and self.selection.proved:
            rivals = "" if self.selection.chosen_by in LABELS else " of this size"
            return f"Proved optimal: no subset{rivals} is better."
        if steps is None:
            return "Not proved optimal: the best subset found within the budget."
        moves = [
            ("+" if step.action == "add" else "-") + (step.name or f"term {step.term}")
            for step in steps[:_MOST_MOVES_SHOWN]
        ]
        more = f" and {len(steps) - len(moves):,} more" if len(steps) > len(moves) else ""
        return f"Moves: {', '.join(moves) or 'none'}{more}"
