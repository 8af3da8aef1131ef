"""The additive model's entry among the methods. It is fitted to raw columns, by `additive/`."""

from shrinkage.arrays import Floats
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.tuning.method import Method, Roles

MAX_PREDICTORS = 500


class AdditiveMethod(Method):
    name = "additive"
    objective = (
        "Minimise RSS plus a penalty for each curve, factor and pair, set by marginal likelihood"
    )
    selects = False

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        if len(roles.names) <= MAX_PREDICTORS:
            return None
        return (
            f"it takes at most {MAX_PREDICTORS} terms, and the table has {len(roles.names):,}. "
            "Choose some with --columns, such as those that the lasso keeps."
        )

    def path(self, data: TrainingSet, values: Floats) -> Path:
        raise TypeError("The additive model has no coefficients for the design's columns.")
