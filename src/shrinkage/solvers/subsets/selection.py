"""What a selection among terms reports: its choice, and the models that it compared."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from shrinkage.arrays import Floats
from shrinkage.families import GAUSSIAN
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.subsets.stepwise import Step
from shrinkage.solvers.subsets.terms import Terms

# Up to this many columns the full model is fitted just to show Cp.
_CHEAP_FULL_MODEL = 1000


@dataclass(frozen=True, eq=False, repr=False)
class SubsetPath(Path):
    """Least-squares fits of subsets.

    Attributes:
        proved_optimal: Whether every row is proved to be the best of its size.
    """

    criterion: Criterion = field(kw_only=True)
    proved_optimal: bool = field(kw_only=True)

    @staticmethod
    def of(path: Path, gram: Gram, terms: Terms, proved: bool = False) -> "SubsetPath":
        has_cp = len(terms.columns) <= _CHEAP_FULL_MODEL and not terms.saturate(gram)
        has_cp &= path.family == GAUSSIAN
        criterion = terms.criterion(gram, "cp" if has_cp else "aic")
        parts = {item.name: getattr(path, item.name) for item in fields(Path)}
        return SubsetPath(**parts, criterion=criterion, proved_optimal=proved)

    @property
    def criteria(self) -> dict[str, Floats]:
        """Each criterion at each row. Cp is there only if the full model gave a variance."""
        has_cp = self.criterion.variance is not None
        names = [name for name in self.criterion.names if name != "cp" or has_cp]
        return {name: replace(self.criterion, name=name).value(self.rss, self.df) for name in names}

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {"alpha": None} | self.criteria

    def _heading(self) -> str:
        proof = "proved" if self.proved_optimal else "not proved"
        return f"SubsetPath({len(self)} models over {self.n_columns} columns, {proof} optimal)"


@dataclass(frozen=True, eq=False)
class Selection:
    """A chosen model, and what it was chosen from.

    Attributes:
        terms: The model's terms, forced ones included.
        size: How many of them were chosen rather than forced.
        chosen_by: A criterion's name, "pvalue", "cv" or "size".
        path: For stepwise, the model at the start and after each step. For best subset, the best
            of each size.
        subsets: The terms of each row of `path`.
        steps: The moves; None for best subset.
        proved: Whether no subset is better, by the criterion or at this size.
    """

    terms: tuple[int, ...]
    size: int
    chosen_by: str
    path: SubsetPath
    subsets: tuple[tuple[int, ...], ...]
    steps: tuple[Step, ...] | None = None
    proved: bool = False

    @staticmethod
    def of(terms: Terms, chosen: tuple[int, ...], *others: Any) -> "Selection":
        return Selection(chosen, len(chosen) - int(terms.forced.sum()), *others)

    def warn_near_saturation(self, df: float) -> None:
        if self.chosen_by in ("aic", "bic", "adjusted_r2"):
            criterion = replace(self.path.criterion, name=self.chosen_by)
            criterion.warn_near_saturation(df)
