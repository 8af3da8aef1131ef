"""Regression on a few components: partial least squares, and principal components.

Let A be the centred columns, standardised or in their own units. Both methods build orthogonal
scores t = A·rotation one after another, and regress the targets on them.
"""

from shrinkage.solvers.components.base import Components, target_scales
from shrinkage.solvers.components.partial import partial_least_squares
from shrinkage.solvers.components.principal import principal_components

__all__ = ["Components", "partial_least_squares", "principal_components", "target_scales"]
