"""Choose the number of components by cross-validation. Both fronts call these."""

from collections.abc import Callable

from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import factorable_side
from shrinkage.results import Path
from shrinkage.solvers.components import Components, partial_least_squares, principal_components
from shrinkage.tuning.cross_validation import Curve, cross_validate

_FIRST_TRY = 20


def tune_pls(folds: Splits, gram: Gram, max_components: int | None = None) -> Curve:
    """Step k of the curve has k components. `gram` holds all the training rows.

    Without `max_components`, the search doubles while its best lies in the last quarter.
    """
    return _tune(folds, gram, partial_least_squares, max_components, _FIRST_TRY)


def tune_pcr(folds: Splits, gram: Gram, max_components: int | None = None) -> Curve:
    """As `tune_pls`. A late component may matter most, so all are tried where that is feasible."""

    def components(fold: Gram, count: int) -> Components:
        # Among standardised columns, only an aliased direction is too small for G to resolve.
        return principal_components(fold, count, from_rows=not gram.scaling.standardize)

    first = _FIRST_TRY if factorable_side(gram) is None else gram.max_rank
    return _tune(folds, gram, components, max_components, first)


def _tune(
    folds: Splits,
    gram: Gram,
    method: Callable[[Gram, int], Components],
    limit: int | None,
    first: int,
) -> Curve:
    count = min(first if limit is None else limit, gram.max_rank)

    def fit(fold: Gram) -> Path:
        path = method(fold, count).path(fold)
        # Empty components are cut off, so that rounding cannot prefer one.
        return path.take(slice(int(path.df[-1]) + 1))

    curve = cross_validate(folds, fit)
    if limit is None and count < gram.max_rank and curve.choose() > 0.75 * count:
        return _tune(folds, gram, method, None, 2 * count)
    return curve
