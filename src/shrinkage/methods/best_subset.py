"""Best subset: the least RSS of each size, or the best criterion of all."""

from dataclasses import dataclass, replace
from typing import Self

from shrinkage.arrays import Floats
from shrinkage.methods.selection import SelectionMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.criteria import LABELS
from shrinkage.solvers.subsets.best_subset import BUDGET, search_subsets
from shrinkage.solvers.subsets.selection import Selection, SubsetPath
from shrinkage.tuning.method import Fit, Roles, Validation

# A table's search runs in every scoring fold, beside the other methods.
_BUDGET_ON_TABLES = 2e8


@dataclass(frozen=True, eq=False)
class BestSubsetMethod(SelectionMethod):
    """`budget` is the work that the search may do. The `n_folds` folds share as much again."""

    name = "best-subset"
    needs_squared_loss = True
    objective = "Least squares on the subset of terms with the best criterion"
    usual_criterion = "bic"

    budget: float = BUDGET
    n_folds: int = 1

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.terms, budget=_BUDGET_ON_TABLES)

    def prepared(self, data: TrainingSet, validation: Validation) -> Self:
        return replace(self, n_folds=validation.n_folds)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        budget = self.budget / self.n_folds
        return search_subsets(data.gram, self.terms, int(values[-1]), None, budget).path

    def select(self, data: TrainingSet, chosen_by: str, size: int | None) -> Selection:
        terms, most, gram = self.terms, self.max_size, data.gram
        if size is None:
            found = search_subsets(gram, terms, most, terms.criterion(gram, chosen_by), self.budget)
            chosen = found.best
        else:
            found = search_subsets(gram, terms, size if most is None else most, size, self.budget)
            chosen = found.subsets[: size + 1][-1]
        path = SubsetPath.of(found.path, gram, terms, found.all_proved)
        return Selection.of(terms, chosen, chosen_by, path, found.subsets, None, found.proved)

    def remarks(self, fit: Fit, roles: Roles) -> list[str]:
        unproved = "The best found within the search's budget, not proved optimal,"
        how = "Proved optimal" if fit.details.proved else unproved
        return [f"{how} by {LABELS[fit.details.chosen_by]}.", *super().remarks(fit, roles)]
