"""Forward, backward and stepwise selection."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.least_squares import too_few_rows
from shrinkage.methods.selection import SelectionMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.criteria import LABELS
from shrinkage.solvers.glm.stepwise import GlmTableau
from shrinkage.solvers.subsets.selection import Selection, SubsetPath
from shrinkage.solvers.subsets.stepwise import Stepwise
from shrinkage.text import series
from shrinkage.tuning.grids import SizeGrid
from shrinkage.tuning.method import Fit, Roles

_OBJECTIVE = "Least squares on terms that are {} one at a time while the criterion improves"


@dataclass(frozen=True, eq=False)
class StepwiseMethod(SelectionMethod):
    """The criterion may also be "pvalue".

    Attributes:
        start: The model that a walk in both directions starts from: "null" or "full".
        p_values: To enter, and to be removed.
    """

    name = "stepwise"
    objective = _OBJECTIVE.format("added or removed")
    usual_criterion = "aic"
    direction: ClassVar[str] = "both"

    start: str = "null"
    p_values: tuple[float, float] = (0.05, 0.05)

    def rules(self, data: TrainingSet) -> Stepwise:
        most = np.inf if self.max_size is None else self.max_size
        rules = Stepwise(self.direction, self.start, most)
        if data.is_squared_loss:
            return rules
        return replace(rules, tableau=lambda _, terms: GlmTableau(data, terms))

    def grid(self, data: TrainingSet) -> SizeGrid:
        grid = super().grid(data)
        # A walk down from the full model passes every size anyway.
        return replace(grid, most=grid.limit) if self.rules(data).from_full else grid

    def path(self, data: TrainingSet, values: Floats) -> Path:
        most = int(values[-1])
        walk = replace(self.rules(data), max_size=most).through_all_sizes(data.gram, self.terms)
        return walk.path.take(walk.best_by_size()[: most + 1])

    def select(self, data: TrainingSet, chosen_by: str, size: int | None) -> Selection:
        rules, terms, gram = self.rules(data), self.terms, data.gram
        if size is not None:
            if chosen_by == "size" and not rules.from_full:
                # A walk that may also remove terms can come back down to a better model.
                most = size if self.direction == "forward" else min(rules.max_size, 2 * size + 2)
                rules = replace(rules, max_size=most)
            walk = rules.through_all_sizes(gram, terms)
            walk = walk.until(walk.best_by_size()[: size + 1][-1])
        elif chosen_by == "pvalue":
            walk = rules.by_p_values(gram, terms, *self.p_values)
        else:
            walk = rules.by_criterion(gram, terms, terms.criterion(gram, chosen_by))
        path = SubsetPath.of(walk.path, gram, terms)
        return Selection.of(terms, walk.subsets[-1], chosen_by, path, walk.subsets, walk.steps)

    def remarks(self, fit: Fit, roles: Roles) -> list[str]:
        found = fit.details
        moves = [("+" if s.action == "add" else "-") + roles.names[s.term] for s in found.steps]
        steps = f"Steps by {LABELS[found.chosen_by]}: {series(moves) or 'none'}."
        return [steps, *super().remarks(fit, roles)]


class ForwardMethod(StepwiseMethod):
    name = direction = "forward"
    objective = _OBJECTIVE.format("added")


class BackwardMethod(StepwiseMethod):
    name = direction = "backward"
    objective = _OBJECTIVE.format("removed")

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        return too_few_rows(roles, n_rows)
