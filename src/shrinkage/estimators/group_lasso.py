"""The group lasso, which keeps or drops whole groups of columns."""

from typing import Any

from shrinkage.errors import InputError
from shrinkage.estimators.arguments import shares
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.column_groups import column_groups_from
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.elastic_net_cv import CrossValidatedFamilyModel
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.one_alpha import OneAlphaModel
from shrinkage.methods.group_lasso import GroupLassoMethod
from shrinkage.sources.base import Source
from shrinkage.tuning.grids import AlphaRange


class _Grouped(FamilyModel, LinearModel):
    """A penalty on whole groups of columns.

    Args:
        groups: Another name for `column_groups`.
        l1_ratio: The group penalty's share; the rest is ridge.
        penalty_factor: One for each column. A column at 0 or `inf` leaves its group, to stay in or
            out. The root mean square of the others multiplies their group's penalty.

    Attributes:
        n_iter_, dual_gap_
    """

    _several_targets = False
    # This makes even a small fit limit BLAS to one thread, as BLAS's threads would slow it.
    _cost = 30.0

    def _method(self, source: Source, alphas: AlphaRange) -> GroupLassoMethod:
        """The method to fit. Making it checks the arguments, before any pass over the rows."""
        if self.groups is not None and self.column_groups is not None:
            raise InputError("groups is another name for column_groups; pass only one of them.")
        argument = "column_groups" if self.groups is None else "groups"
        p = source.n_columns
        groups = column_groups_from(getattr(self, argument), p, source.names, argument)
        l1_ratios = shares("l1_ratio", self.l1_ratio)
        penalty = self._penalty(source, l1_ratios[0])
        return GroupLassoMethod(
            penalty, alphas, l1_ratios=l1_ratios, groups=groups, **self._stopping
        )


@estimator
class GroupLasso(_Grouped, OneAlphaModel):
    """Minimise RSS/(2n) + alpha·Σ (l1_ratio·√p_g·|b_g| + (1 − l1_ratio)/2·|b_g|²).

    |b_g| is the L2 norm of the p_g coefficients of group g. Choose it when columns only make sense
    together, such as the dummies of a factor or the powers of one variable.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> GroupLasso(alpha=0.3, column_groups=2).fit(X, y).coef_.nonzero()
    (array([0, 1]),)
    """

    column_groups: Any = None
    groups: Any = None


@estimator
class GroupLassoCV(_Grouped, CrossValidatedFamilyModel):
    """`GroupLasso` with alpha chosen by cross-validation, as in `LassoCV`.

    Here `groups` means groups of columns, and in `fit` it means groups of rows.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> GroupLassoCV(column_groups=[[0, 5], [1, 2, 3, 4]], rule="1se").fit(X, y).coef_.nonzero()
    (array([0, 5]),)
    """

    column_groups: Any = None
    groups: Any = None
