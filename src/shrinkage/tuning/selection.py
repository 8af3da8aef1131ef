"""Choose one model by stepwise selection or best subset. Both fronts call these.

Cross-validation chooses a size: the whole selection is run again on each training set, and each
size's model is scored on the rows held out from it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.criteria import CRITERIA, Criterion, resolve
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.subsets.best_subset import BUDGET, Subsets, search_subsets
from shrinkage.solvers.subsets.splicing import FEW_TERMS
from shrinkage.solvers.subsets.stepwise import Step, Stepwise
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.tuning.cross_validation import Curve, cross_validate

# Up to this many columns the full model is fitted just to show Cp.
_CHEAP_FULL_MODEL = 1000
_FIRST_SIZES = 32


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
        criterion = terms.criterion(gram, "cp" if has_cp else "aic")
        parts = {item.name: getattr(path, item.name) for item in fields(Path)}
        return SubsetPath(**parts, criterion=criterion, proved_optimal=proved)

    @property
    def criteria(self) -> dict[str, Floats]:
        """Each criterion at each row. Cp is there only if the full model gave a variance."""
        names = [name for name in CRITERIA if name != "cp" or self.criterion.variance is not None]
        return {name: replace(self.criterion, name=name).value(self.rss, self.df) for name in names}

    def __repr__(self) -> str:
        proof = "proved" if self.proved_optimal else "not proved"
        return f"SubsetPath({len(self)} models over {self.n_columns} columns, {proof} optimal)"


@dataclass(frozen=True, eq=False)
class Selection:
    """A chosen model, and what it was chosen from.

    Attributes:
        solution: The model, as a path of one step.
        terms: Its terms, forced ones included.
        size: How many of them were chosen rather than forced.
        chosen_by: A criterion's name, "pvalue", "cv" or "size".
        path: For stepwise, the model at the start and after each step. For best subset, the best
            of each size.
        subsets: The terms of each row of `path`.
        steps: The moves; None for best subset.
        curve: The held-out error of each size, if that was cross-validated.
        proved: Whether no subset is better, by the criterion or at this size.
    """

    solution: Path
    terms: tuple[int, ...]
    size: int
    chosen_by: str
    path: SubsetPath
    subsets: tuple[tuple[int, ...], ...]
    steps: tuple[Step, ...] | None = None
    curve: Curve | None = None
    proved: bool = False

    def warn_near_saturation(self) -> None:
        if self.chosen_by in ("aic", "bic", "adjusted_r2"):
            criterion = replace(self.path.criterion, name=self.chosen_by)
            criterion.warn_near_saturation(self.solution.df[0])


def select_stepwise(
    gram: Gram,
    terms: Terms,
    rules: Stepwise,
    criterion: str = "auto",
    *,
    size: int | None = None,
    p_values: tuple[float, float] = (0.05, 0.05),
    folds: Splits | None = None,
    rule: str = "min",
    from_rows: bool | None = False,
) -> Selection:
    """Walk by a criterion, by "pvalue", to a given `size`, or to the size that "cv" picks.

    Args:
        p_values: To enter, and to be removed.
        from_rows: None lets the final fit read the rows again if it is ill-conditioned.
    """
    name, curve = _named(criterion, size, gram, terms, "aic"), None
    if name == "cv":

        def by_size(training: Gram, most: int) -> Path:
            walk = replace(rules, max_size=most).through_all_sizes(training, terms)
            return walk.path.take(walk.best_by_size()[: most + 1])

        curve = _curve(folds, by_size, terms, rules.max_size, rules.from_full)
        size, rules = int(curve.choose(rule)), replace(rules, max_size=len(curve.mean) - 1)
    elif size is not None and rules.direction == "forward":
        rules = replace(rules, max_size=size)
    elif size is not None and not rules.from_full:
        rules = replace(rules, max_size=min(rules.max_size, 2 * size + 2))

    if size is not None:
        walk = rules.through_all_sizes(gram, terms)
        walk = walk.until(walk.best_by_size()[: size + 1][-1])
    elif name == "pvalue":
        walk = rules.by_p_values(gram, terms, *p_values)
    else:
        walk = rules.by_criterion(gram, terms, terms.criterion(gram, name))
    chosen, path = walk.subsets[-1], SubsetPath.of(walk.path, gram, terms)
    solution, size = _refitted(gram, terms, chosen, from_rows)
    return Selection(solution, chosen, size, name, path, walk.subsets, walk.steps, curve)


def select_best_subset(
    gram: Gram,
    terms: Terms,
    criterion: str = "auto",
    *,
    size: int | None = None,
    max_size: int | None = None,
    budget: float = BUDGET,
    folds: Splits | None = None,
    rule: str = "min",
    from_rows: bool | None = False,
) -> Selection:
    """The best subset by a criterion, of a given `size`, or of the size that "cv" picks.

    Args:
        budget: The work allowed to the search. The folds share as much again.
        from_rows: None lets the final fit read the rows again if it is ill-conditioned.
    """
    name, curve = _named(criterion, size, gram, terms, "bic"), None
    if name == "cv":

        def by_size(training: Gram, most: int) -> Path:
            assert folds is not None
            return search_subsets(training, terms, most, None, budget / len(folds)).path

        curve = _curve(folds, by_size, terms, np.inf if max_size is None else max_size)
        size, max_size = int(curve.choose(rule)), len(curve.mean) - 1
    if size is None:
        found = search_subsets(gram, terms, max_size, terms.criterion(gram, name), budget)
        chosen = found.best
    else:
        found = search_subsets(gram, terms, size if max_size is None else max_size, size, budget)
        chosen = found.subsets[: size + 1][-1]
    solution, size = _refitted(gram, terms, chosen, from_rows)
    path = path_by_size(found, gram, terms)
    return Selection(solution, chosen, size, name, path, found.subsets, None, curve, found.proved)


def path_by_size(found: Subsets, gram: Gram, terms: Terms) -> SubsetPath:
    return SubsetPath.of(found.path, gram, terms, found.all_proved)


def _named(criterion: str, size: int | None, gram: Gram, terms: Terms, usual: str) -> str:
    return resolve(criterion, gram.n_rows, len(terms.columns), usual) if size is None else "size"


def _curve(
    folds: Splits | None,
    by_size: Callable[[Gram, int], Path],
    terms: Terms,
    max_size: float,
    at_once: bool = False,
) -> Curve:
    """Among many terms, the sizes tried double while the least error lies in their upper half."""
    if folds is None:
        raise InputError("criterion is 'cv', but there are no folds. Pass folds.")
    limit = int(min(max_size, terms.n_free))
    most = limit if at_once or len(terms) <= FEW_TERMS else min(_FIRST_SIZES, limit)
    while True:
        curve = cross_validate(folds, lambda gram: by_size(gram, most))  # noqa: B023
        if most == limit or len(curve.mean) <= most or 2 * curve.choose() <= most:
            return curve
        most = min(2 * most, limit)


def _refitted(
    gram: Gram, terms: Terms, chosen: tuple[int, ...], from_rows: bool | None
) -> tuple[Path, int]:
    size = len(chosen) - int(terms.forced.sum())
    return least_squares(gram, terms.columns_of(chosen), from_rows), size
