"""Bridge regression at one alpha."""

from dataclasses import field
from numbers import Real
from typing import Any, Self

from shrinkage.errors import InputError
from shrinkage.estimators.arguments import number
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.shared_arguments import ScalingArguments
from shrinkage.methods.bridge import BridgeMethod
from shrinkage.problem.problem import Problem


@estimator
class BridgeRegression(ScalingArguments, LinearModel):
    """Minimise RSS/(2n) + alpha·Σ|b_j|^q / q, or RSS/(2n) + alpha·max|b_j| for `q=np.inf`.

    q = 1 is `Lasso(alpha)`, and the only q that drops columns. q = 2 is `Ridge(n·alpha)`. Choose a
    q between them when a few effects are large and none is zero, and a larger q when effects are
    alike in size.

    Args:
        q: The power, from 1 to `np.inf`.

    >>> X, y = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]), np.array([4, -4, 3, -3])
    >>> BridgeRegression(q=np.inf, alpha=1.5).fit(X, y).coef_.round(6)
    array([2., 2.])
    """

    q: float = field(default=1.5, kw_only=False)
    alpha: float = field(default=1.0, kw_only=False)

    _several_targets = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit at `alpha`. `solution_.at(alphas)` then gives a whole path."""
        source = self._source(X, y, sample_weight)
        if not (isinstance(self.q, Real) and float(self.q) >= 1):
            raise InputError(
                f"q is {self.q!r}; pass a number from 1 to np.inf. Below 1 the penalty is not "
                "convex: use BestSubsetRegression."
            )
        alpha, problem = number("alpha", self.alpha), Problem(source, self._scaling())
        return self._adopt(self._fit_at(BridgeMethod(float(self.q)), alpha, problem), source)
