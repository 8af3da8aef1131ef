"""What the methods that choose among terms share.

Cross-validation chooses a size: the whole selection is run again on each training set, and each
size's model is scored on the rows held out from it.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.criteria import resolve
from shrinkage.solvers.glm.solver import maximum_likelihood
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.subsets.selection import Selection
from shrinkage.solvers.subsets.splicing import FEW_TERMS
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.tuning.grids import SizeGrid
from shrinkage.tuning.method import Fit, Method, Roles, Search, Validation

_FIRST_SIZES = 32


@dataclass(frozen=True, eq=False)
class SelectionMethod(Method):
    """Least squares on the terms that a criterion chooses, or on a given number of them."""

    parameter = "size"
    #: The criterion that "auto" means while the rows far outnumber the columns.
    usual_criterion: ClassVar[str]

    terms: Terms
    criterion: str = "auto"
    max_size: int | None = None

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.terms)

    @property
    def is_tuned(self) -> bool:
        return self.criterion == "cv"

    @abstractmethod
    def select(self, data: TrainingSet, chosen_by: str, size: int | None) -> Selection:
        """The best model of the size or, without one, by the criterion `chosen_by`."""

    @property
    def largest_size(self) -> int:
        return int(min(np.inf if self.max_size is None else self.max_size, self.terms.n_free))

    def grid(self, data: TrainingSet) -> SizeGrid:
        """Among many terms, the sizes tried double while the best lies in their upper half."""
        limit = self.largest_size
        return SizeGrid(limit if len(self.terms) <= FEW_TERMS else _FIRST_SIZES, limit, 0.5)

    def search(self, data: TrainingSet, validation: Validation) -> list[Search]:
        """The final selection goes as far as the folds' did."""
        [(_, sizes, curve)] = super().search(data, validation)
        return [Search(replace(self, max_size=int(sizes[-1])), sizes, curve)]

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """`value` is a size, or None for the criterion's choice. Its details are a `Selection`."""
        gram, size = data.gram, None if value is None else int(value)
        chosen_by = "cv" if self.is_tuned else "size"
        if size is None:
            width = len(self.terms.columns)
            chosen_by = resolve(self.criterion, gram.n_rows, width, self.usual_criterion)
        found = self.select(data, chosen_by, size)
        columns = self.terms.columns_of(found.terms)
        if not data.is_squared_loss:
            return Fit(self, maximum_likelihood(data, columns), value, found.path, found)
        if not data.is_final and found.terms in found.subsets:
            # The search's own fit serves to score a fold, unless aliased columns leave a choice.
            own = found.path.take(found.subsets.index(found.terms))
            if own.df[0] == gram.varies[columns].sum():
                return Fit(self, own, value, found.path, found)
        if (key := columns.tobytes()) not in data.memo:  # Several selections often agree.
            data.memo[key] = least_squares(gram, columns, data.from_rows)
        return Fit(self, data.memo[key], value, found.path, found)

    def remarks(self, fit: Fit, roles: Roles) -> list[str]:
        return ["The usual p-values are invalid after selection: use --inference."]
