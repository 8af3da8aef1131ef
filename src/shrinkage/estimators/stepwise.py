"""Stepwise selection."""

from dataclasses import field
from functools import partial
from typing import Any, Self

from shrinkage.estimators.arguments import choice, number
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.selected import SelectedModel
from shrinkage.estimators.shared_arguments import FamilyArguments
from shrinkage.methods.stepwise import BackwardMethod, ForwardMethod, StepwiseMethod
from shrinkage.solvers.criteria import CRITERIA
from shrinkage.solvers.subsets.stepwise import DIRECTIONS, Steps

_BY_DIRECTION = {kind.direction: kind for kind in (ForwardMethod, BackwardMethod, StepwiseMethod)}


@estimator
class StepwiseRegression(FamilyArguments, FamilyModel, SelectedModel):
    """Least squares on columns that are added or removed one at a time while that helps.

    Choose it for a small model and a log of how it was reached. It is greedy:
    `BestSubsetRegression` finds the true optimum, and the lasso often predicts better.

    Args:
        direction: "forward" from the mean-only model, "backward" from the full one, or "both".
        criterion: "aic", "bic", "ebic", "cp", "adjusted_r2", "pvalue" or "cv". "auto" is AIC while
            there are fewer than half as many columns as rows, and the extended BIC beyond.
        start: Where "both" starts: "null" or "full".
        p_enter, p_remove: For "pvalue", a term enters below the first and leaves above the second.
        size: Walk to this many terms, whatever the criterion.

    Attributes:
        steps_: Every move, with its action, name, df, RSS, F and deciding statistic. It has
            `to_frame`.
        path_: The model at the start and after each move, with its `criteria`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = X[:, 1] - 2 * X[:, 3] + rng.normal(size=100)
    >>> model = StepwiseRegression(criterion="bic").fit(X, y)
    >>> [(step.action, step.name) for step in model.steps_]
    [('add', 'x3'), ('add', 'x1')]
    """

    direction: str = field(default="both", kw_only=False)
    criterion: str = field(default="auto", kw_only=False)
    start: str = "null"
    p_enter: float = 0.05
    p_remove: float = 0.05
    size: int | str | None = None
    scoring: str = "deviance"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None
    ) -> Self:
        """Select, then fit. Weights are precisions. No group of rows is split across folds."""
        choice("criterion", self.criterion, ("auto", *CRITERIA, "pvalue", "cv"))
        kind = _BY_DIRECTION[choice("direction", self.direction, DIRECTIONS)]
        start = choice("start", self.start, ("null", "full"))
        p_values = number("p_enter", self.p_enter, 0, 1), number("p_remove", self.p_remove, 0, 1)
        make = partial(kind, start=start, p_values=p_values)
        source = self._source(X, y, sample_weight, offset)
        self._select(source, groups, f"{kind.name.title()} selection", make)
        self.steps_ = Steps(self.selection_.steps or ())
        return self
