"""The lasso and the elastic net, tuned by cross-validation."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any, Self, cast

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.estimators.arguments import count, grid_from, number, optional_count, shares
from shrinkage.estimators.base import TunedModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.path_functions import EnetPath
from shrinkage.estimators.shared_arguments import (
    BoundArguments,
    DescentArguments,
    FamilyArguments,
    FoldArguments,
    PenaltyArguments,
    StoppingArguments,
)
from shrinkage.estimators.splits import folds_from
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.sources.base import ColumnSource, Source
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Search


@estimator
class CrossValidatedModel(StoppingArguments, FoldArguments, PenaltyArguments, TunedModel):
    """A penalised model that is tuned on folds, along a falling grid of alphas.

    Attributes:
        l1_ratio_, mse_path_, n_iter_, dual_gap_
    """

    l1_ratio: Any = 1.0
    alphas: Any = None
    eps: float | None = None
    dfmax: int | None = None

    _several_targets = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then refit on all the rows. No group is split across folds."""
        return self._fit_source(self._source(X, y, sample_weight), groups)

    def _fit_source(self, source: ColumnSource, groups: Any) -> Self:
        alphas = grid_from(self.alphas)
        if self.alphas is None and getattr(self, "n_alphas", None) is not None:
            alphas = count("n_alphas", self.n_alphas)
        eps = 1e-3 if self.eps is None else number("eps", self.eps, 1e-300, 1)
        dfmax = optional_count("dfmax", self.dfmax, 0)
        method = self._method(source, AlphaRange(alphas, (eps, eps), self.eps is None, dfmax))
        folds = folds_from(source, self._scaling(), self.cv, groups)
        self._adopt(self._tune(method, folds), source)
        searches = self._searches()
        self.alphas_ = _side_by_side([search.values for search in searches])
        self.mse_path_ = _side_by_side([search.curve.by_fold for search in searches])
        if not isinstance(alphas, int):
            self.alphas_ = max((search.values for search in searches), key=len)
        self._note_accuracy()
        return self

    @property
    def l1_ratio_(self) -> float:
        return cast(PenalisedMethod, self.fit_.method).penalty.l1_ratio

    def _method(self, source: Source, alphas: AlphaRange) -> PenalisedMethod:
        """The method to tune, by default the elastic net. Making it checks the arguments."""
        l1_ratios = shares("l1_ratio", self.l1_ratio)
        return ElasticNetMethod(
            self._penalty(source, 1.0), alphas, l1_ratios=l1_ratios, **self._stopping
        )

    def _searches(self) -> Sequence[Search]:
        """The searches that `alphas_` and `mse_path_` show."""
        return self.fit_.searches


@estimator
class CrossValidatedFamilyModel(FamilyArguments, FamilyModel, CrossValidatedModel):
    scoring: str = "deviance"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None
    ) -> Self:
        """Choose the penalty, then refit on all the rows. No group is split across folds.

        `offset` is added to the linear predictor: the log of an exposure, say.
        """
        return self._fit_source(self._source(X, y, sample_weight, offset), groups)


@estimator
class ElasticNetCV(DescentArguments, BoundArguments, CrossValidatedModel):
    """`ElasticNet` with alpha, and optionally `l1_ratio`, chosen by cross-validation.

    With several `l1_ratio`, `alphas_` and `mse_path_` gain a first axis.

    Args:
        l1_ratio: The lasso's share of the penalty, or several shares to choose from.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> ElasticNetCV(l1_ratio=[0.1, 0.9], rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    l1_ratio: Any = 0.5
    n_alphas: int | None = None
    device: str | None = None
    precompute: Any = "auto"
    verbose: Any = False

    path = EnetPath()


@estimator
class LassoCV(ElasticNetCV):
    """`Lasso` with alpha chosen by cross-validation.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> LassoCV(cv=10, standardize=True, rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    l1_ratio: float = field(default=1.0, init=False)


def _side_by_side(parts: list[Any]) -> Floats:
    """Stack one array for each L1 share, with NaN past `dfmax`; or return the only one."""
    if len(parts) == 1:
        return parts[0].copy()
    stacked = np.full((len(parts), *max(parts, key=len).shape), np.nan)
    for row, part in zip(stacked, parts, strict=True):
        row[: len(part)] = part
    return stacked
