"""MCP and SCAD, which select columns as the lasso does but leave the strong effects unshrunk."""

import warnings
from dataclasses import field, replace
from typing import ClassVar, Self

import numpy as np

from shrinkage.errors import ConvergenceWarning, InputError
from shrinkage.estimators.arguments import number, shares
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.elastic_net_cv import CrossValidatedFamilyModel
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.one_alpha import OneAlphaModel
from shrinkage.methods.concave import ENDS, MCPMethod, SCADMethod
from shrinkage.sources.base import Source
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Fit


class _Concave(FamilyModel, LinearModel):
    """A penalty that levels off.

    Args:
        gamma: A coefficient beyond gamma·alpha is not shrunk. A large gamma gives the lasso, and a
            small one comes near to best subset. The defaults suit standardised columns.
        l1_ratio: The concave penalty's share of alpha; the rest is ridge, which steadies the fit.
        penalty_factor: Multiplies each column's alpha: 0 keeps it in, and `inf` keeps it out.
        tol: The `stationarity_` to reach, 1e-9 by default. Squared loss is solved exactly.

    Attributes:
        n_iter_
        dual_gap_: NaN, since an objective that is not convex has no such bound.
        stationarity_: The objective's steepest descent along one standardised column, over the
            spread of the target. It is zero at a local minimum, and a path has it as `gaps`.
    """

    _kind: ClassVar[type[MCPMethod]] = MCPMethod
    _ends = ENDS

    def _method(self, source: Source, alphas: AlphaRange) -> MCPMethod:
        """The method to fit. Making it checks the arguments, before any pass over the rows."""
        gamma, least = number("gamma", self.gamma), self._kind.knee
        if gamma <= least:
            raise InputError(f"gamma is {self.gamma!r}; pass a number above {least:g}.")
        l1_ratios = shares("l1_ratio", self.l1_ratio)
        if not min(l1_ratios):
            raise InputError("l1_ratio is 0, which leaves only ridge. Raise it, or use Ridge.")
        if getattr(self, "eps", 0) is None:
            alphas = replace(alphas, eps=ENDS)
        return self._kind(
            self._penalty(source, l1_ratios[0]),
            alphas,
            l1_ratios=l1_ratios,
            gamma=min(gamma, 1e50),
            may_end=isinstance(alphas.alphas, int),
            **self._stopping,
        )

    def _note_accuracy(self) -> None:
        super()._note_accuracy()
        self.stationarity_, self.dual_gap_ = float(self.solution_.gaps[0]), np.nan

    def _adopt(self, fit: Fit, source: Source) -> Self:
        if fit.details:
            warnings.warn(fit.details, ConvergenceWarning, stacklevel=3)
        return super()._adopt(fit, source)


@estimator
class MCPRegression(_Concave, OneAlphaModel):
    """Minimise RSS/(2n) + Σ P(|b_j|), where P has the slope max(alpha − |b_j|/gamma, 0).

    Choose it when a few effects are strong and should not be shrunk. The objective is not convex:
    the fit is the best local minimum that a short search finds.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> MCPRegression(alpha=0.3).fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    gamma: float = field(default=3.0, kw_only=False)
    positive: bool = False


@estimator
class SCADRegression(_Concave, OneAlphaModel):
    """As `MCPRegression`, but P keeps the slope alpha until |b_j| reaches alpha.

    From there it falls in a straight line, to zero at gamma·alpha. So small effects are shrunk
    as by the lasso.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> SCADRegression(alpha=0.3).fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    gamma: float = field(default=3.7, kw_only=False)
    positive: bool = False

    _kind = SCADMethod


@estimator
class MCPRegressionCV(_Concave, CrossValidatedFamilyModel):
    """`MCPRegression` with alpha chosen by cross-validation, as in `LassoCV`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> MCPRegressionCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    gamma: float = 3.0
    positive: bool = False


@estimator
class SCADRegressionCV(_Concave, CrossValidatedFamilyModel):
    """`SCADRegression` with alpha chosen by cross-validation, as in `LassoCV`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> SCADRegressionCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    gamma: float = 3.7
    positive: bool = False

    _kind = SCADMethod
