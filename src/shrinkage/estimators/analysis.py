"""How far to trust an estimator: the stability of its selection, and valid inference after it."""

from typing import Any

import numpy as np

from shrinkage.analysis.double_selection import with_forced
from shrinkage.analysis.finite import finite_columns
from shrinkage.analysis.many_splits import ManySplitInference, aggregate
from shrinkage.analysis.splitting import SplitInference, infer_on_fresh_rows
from shrinkage.analysis.stability import Stability, halves, stability_of, used_columns
from shrinkage.arrays import Ints, Mask
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import count, number, penalty_from
from shrinkage.estimators.resampler import Resampler
from shrinkage.estimators.selected import terms_from
from shrinkage.problem.problem import work_of
from shrinkage.sources.base import Source
from shrinkage.threads import run_job


def selection_stability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    offset: Any = None,
    subsamples: int = 50,
    seed: int = 0,
) -> Stability:
    """How often each column is kept in random halves of the rows, and what can stand in for it.

    Use it before reading meaning into which columns a model keeps. An estimator that tunes itself
    does so again in each half. No group is cut.

    >>> from shrinkage import Lasso
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = 2 * X[:, 0] + rng.normal(size=200)
    >>> selection_stability(Lasso(alpha=0.5), X, y).frequencies
    array([1., 0., 0.])
    """
    resampler = Resampler(estimator, X, y, sample_weight, groups, offset)
    masks = halves(resampler.n_units, count("subsamples", subsamples, 2), count("seed", seed, 0))
    used = [used_columns(resampler.fit(resampler.rows_of(mask)).solution_) for mask in masks]
    solution, p = resampler.fit().solution_, resampler.source.n_columns
    names = resampler.source.names or [f"x{j}" for j in range(p)]
    return stability_of(resampler.training_set().gram, solution, used, np.arange(p), names)


def split_inference(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    offset: Any = None,
    level: float = 0.95,
    test_size: float = 0.5,
    splits: int = 1,
    seed: int = 0,
) -> SplitInference | ManySplitInference:
    """Confidence intervals and p-values that stay valid after any selection.

    The estimator is tuned and fitted on a random part of the rows. The columns that it keeps are
    then fitted, without a penalty, to the other `test_size` of them. With `groups`, whole groups go
    to each side and the errors are clustered by group. Fix `seed` beforehand: trying several and
    keeping the best brings back the selection that splitting removes.

    With more `splits`, such as 50, their p-values are pooled into ones that hardly depend on the
    seed, and that control the family-wise error or the false discovery rate. There are then no
    intervals.

    >>> from shrinkage import StepwiseRegression
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=200)
    >>> result = split_inference(StepwiseRegression(criterion="bic"), X, y)
    >>> result.names[1], bool(result.p_values[1] < 0.001)
    ('x0', True)
    """
    resampler = Resampler(estimator, X, y, sample_weight, groups, offset)
    n_units, level = resampler.n_units, number("level", level, 0, 1)
    n_tested = round(number("test_size", test_size, 0, 1) * n_units)
    if not 2 <= n_tested < n_units:
        raise InputError(
            f"test_size is {test_size!r}, which tests on {n_tested} of {n_units} rows or groups. "
            "Leave at least two to test on and one to choose with."
        )
    rng, splits = np.random.default_rng(count("seed", seed, 0)), count("splits", splits)
    if splits == 1:
        places = rng.permutation(n_units)
        return _test(
            resampler, places, n_tested, resampler.fit(resampler.rows_of(places >= n_tested)), level
        )
    results, refusal = [], None
    for places in (rng.permutation(n_units) for _ in range(splits)):
        chooser = resampler.fit(resampler.rows_of(places >= n_tested))
        try:
            results.append(_test(resampler, places, n_tested, chooser, level, is_pooled=True))
        except InputError as error:  # The other rows cannot test its choice, so it finds nothing.
            refusal = error
    if refusal is not None and not results:
        raise refusal
    return aggregate(results, splits)


def _test(
    resampler: Resampler,
    places: Ints,
    n_tested: int,
    chooser: Any,
    level: float,
    is_pooled: bool = False,
) -> SplitInference:
    """Test the chooser's columns on the units whose place is among the first `n_tested`."""
    source, choosing = resampler.source, resampler.rows_of(places >= n_tested)
    clusters = (lambda block: places[resampler.units[block.rows]]) if resampler.is_grouped else None

    def job() -> SplitInference:
        data = resampler.training_set(resampler.rows_of(places < n_tested))
        # A column that is zero in the choosing rows, such as the dummy of a testing group, got no
        # coefficient there. It is tested if it is forced, or if the estimator drops nothing.
        chosen, forced = used_columns(chooser.solution_), _forced(chooser, source)
        n_offered = np.count_nonzero(resampler.training_set(choosing).gram.varies)
        always = forced | (len(chosen) >= n_offered > 0)
        columns = np.union1d(chosen, np.flatnonzero(always & data.gram.varies))
        columns = finite_columns(data, columns, warns=not is_pooled)
        errors = clusters, "group", resampler.classes
        found = infer_on_fresh_rows(data, columns, len(choosing), level, *errors, not is_pooled)
        everything = np.arange(source.n_columns)
        return with_forced(found, resampler.training_set(), everything[forced], everything, *errors)

    return run_job(job, work_of(source))


def _forced(estimator: Any, source: Source) -> Mask:
    """The columns that the estimator keeps whatever the target."""
    p, force = source.n_columns, getattr(estimator, "force", None)
    if hasattr(estimator, "penalty_factor"):
        penalty = penalty_from(source, 1.0, estimator.penalty_factor, None, False, force)
        return np.broadcast_to(penalty.factors, p) == 0
    terms = terms_from(getattr(estimator, "column_groups", None), force, p, source.names)
    return np.isin(np.arange(p), terms.columns_of(np.flatnonzero(terms.forced)))
