"""How far to trust an estimator: the stability of its selection, and valid inference after it."""

from typing import Any

import numpy as np

from shrinkage.analysis.splitting import SplitInference, infer_on_fresh_rows
from shrinkage.analysis.stability import Stability, halves, stability_of, used_columns
from shrinkage.arrays import Mask
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import count, number
from shrinkage.estimators.refitting import Resampler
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
    sample = Resampler(estimator, X, y, sample_weight, groups, offset)
    masks = halves(sample.n_units, count("subsamples", subsamples, 2), count("seed", seed, 0))
    used = [used_columns(sample.fit(sample.rows_of(mask)).solution_) for mask in masks]
    solution, p = sample.fit().solution_, sample.source.n_columns
    names = sample.source.names or [f"x{j}" for j in range(p)]
    return stability_of(sample.training_set().gram, solution, used, np.arange(p), names)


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
    seed: int = 0,
) -> SplitInference:
    """Confidence intervals and p-values that stay valid after any selection.

    The estimator is tuned and fitted on a random part of the rows. The columns that it keeps are
    then fitted, without a penalty, to the other `test_size` of them. With `groups`, whole groups go
    to each side and the errors are clustered by group. Fix `seed` beforehand: trying several and
    keeping the best brings back the selection that splitting removes.

    >>> from shrinkage import StepwiseRegression
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=200)
    >>> result = split_inference(StepwiseRegression(criterion="bic"), X, y)
    >>> result.names[1], bool(result.p_values[1] < 0.001)
    ('x0', True)
    """
    sample = Resampler(estimator, X, y, sample_weight, groups, offset)
    n_units, level = sample.n_units, number("level", level, 0, 1)
    n_tested = round(number("test_size", test_size, 0, 1) * n_units)
    if not 2 <= n_tested < n_units:
        raise InputError(
            f"test_size is {test_size!r}, which tests on {n_tested} of {n_units} rows or groups. "
            "Leave at least two to test on and one to choose with."
        )
    places = np.random.default_rng(count("seed", seed, 0)).permutation(n_units)
    choosing = sample.rows_of(places >= n_tested)
    chooser = sample.fit(choosing)
    clusters = None if groups is None else lambda block: places[sample.units[block.rows]]

    def test() -> SplitInference:
        data = sample.training_set(sample.rows_of(places < n_tested))
        # A column that is zero in the choosing rows, such as the dummy of a testing group, got no
        # coefficient there. It is tested if it is forced, or if the estimator drops nothing.
        chosen = used_columns(chooser.solution_)
        drops_nothing = (
            len(chosen) >= np.count_nonzero(sample.training_set(choosing).gram.varies) > 0
        )
        always = _forced(chooser, sample.source) | drops_nothing
        columns = np.union1d(chosen, np.flatnonzero(always & data.gram.varies))
        return infer_on_fresh_rows(
            data, columns, len(choosing), level, clusters, classes=sample.classes
        )

    return run_job(test, work_of(sample.source))


def _forced(estimator: Any, source: Source) -> Mask:
    """The columns that the estimator keeps whatever the target."""
    p = source.n_columns
    if hasattr(estimator, "penalty_factor"):
        return np.broadcast_to(estimator._penalty(source, 1.0).factors, p) == 0
    groups, force = getattr(estimator, "column_groups", None), getattr(estimator, "force", None)
    terms = terms_from(groups, force, p, source.names)
    return np.isin(np.arange(p), terms.columns_of(np.flatnonzero(terms.forced)))
