"""Two-stage lassos, which shrink the strong effects less than the lasso does."""

from dataclasses import field
from typing import Any, Self

from shrinkage.estimators.arguments import choice, number, shares
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.elastic_net_cv import CrossValidatedFamilyModel
from shrinkage.estimators.family_inputs import family_from
from shrinkage.families import Family
from shrinkage.methods.adaptive_lasso import FIRST_FITS, AdaptiveLassoMethod
from shrinkage.methods.relaxed_lasso import GAMMAS, RelaxedLassoMethod
from shrinkage.sources.base import Source
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Fit, Search


@estimator
class RelaxedLassoCV(CrossValidatedFamilyModel):
    """gamma·lasso + (1 − gamma)·least squares on the lasso's columns, tuned by cross-validation.

    Choose it when a few effects are strong: it usually predicts as well as the lasso, with fewer
    columns.

    Args:
        gammas: The blends to try, from 0 (the refit) to 1 (the lasso).
        l1_ratio: Below 1, the columns are selected by an elastic net.
        rule: "1se" takes the largest alpha, and then the largest gamma, within one standard error.

    Attributes:
        gamma_: The blend that was chosen. `mse_path_`, `curve_` and `path_` are at this one.
        curves_: The error curve of each of the `gammas`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> RelaxedLassoCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    gammas: Any = GAMMAS

    def _method(self, source: Source, alphas: AlphaRange) -> RelaxedLassoMethod:
        penalty = self._penalty(source, self.l1_ratio)
        return RelaxedLassoMethod(
            penalty, alphas, gammas=shares("gammas", self.gammas), **self._stopping
        )

    def _searches(self) -> list[Search]:
        return [self.search_]

    def _adopt(self, fit: Fit, source: Source) -> Self:
        self.gamma_ = fit.method.settings(fit)["gamma"]
        self.curves_ = [search.curve for search in fit.searches]
        return super()._adopt(fit, source)


@estimator
class AdaptiveLassoCV(CrossValidatedFamilyModel):
    """Minimise RSS/(2n) + alpha·Σ |b_j| / |first_j|^power, tuned by cross-validation.

    The coefficients of a first fit set each column's penalty, and are recomputed inside each fold.
    `penalty_factor` applies to both fits. Choose it to name the columns that matter, with few false
    ones.

    Args:
        first_fit: "lasso", whose dropped columns stay out; "ridge", which gives all of a set of
            correlated columns a chance; or "ols". The first two are tuned on the same folds.
        power: How much more gently the larger effects are treated. For a Tweedie power other than
            1.5, pass `family=shrinkage.families.Tweedie(power)`.

    Attributes:
        penalty_factor_: The factors from the first fit to all the rows.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> AdaptiveLassoCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    first_fit: str = "lasso"
    power: float = 1.0
    l1_ratio: float = field(default=1.0, init=False)

    def family_for(self, y: Any) -> Family:
        return family_from(self.family)

    def _method(self, source: Source, alphas: AlphaRange) -> AdaptiveLassoMethod:
        return AdaptiveLassoMethod(
            self._penalty(source, self.l1_ratio),
            alphas,
            first_fit=choice("first_fit", self.first_fit, FIRST_FITS),
            power=number("power", self.power, 0, 8),
            **self._stopping,
        )

    def _adopt(self, fit: Fit, source: Source) -> Self:
        self.penalty_factor_ = fit.details
        return super()._adopt(fit, source)
