"""Tune inside all the scoring folds of a large problem at once.

Tuning without scoring fold i holds out each other fold j, and tuning without j holds out i. Both
train on the same rows, so one fit serves both if they try the same values. They take those of the
final fit, as the folds of any cross-validation do, up to where its error has clearly risen.
"""

from collections.abc import Callable, Sequence

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.problem.folds import Fold, Split
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.tuning.cross_validation import FoldErrors, held_out, pooled, thinned
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Fit, Search
from shrinkage.tuning.tune import choose_and_fit

_Cells = tuple[int, ...]


class SharedTuning:
    """The held-out errors of the final fits' searches, on every inner split.

    Args:
        tick: Called with the share of the work that each training set stands for.
    """

    def __init__(
        self,
        problem: Problem,
        fits: Sequence[Fit],
        splits: Sequence[Split],
        tick: Callable[[float], None],
    ) -> None:
        self._searches: dict[Fit, list[Search]] = {}
        for fit in fits:
            if fit.searches and fit.method.shares_folds and not fit.method.needs_nesting:
                searches = _contenders(fit.searches)
                steps = max(_useful_steps(search.curve) for search in searches)
                self._searches[fit] = [s._replace(values=s.values[:steps]) for s in searches]
        tests: dict[_Cells, set[_Cells]] = {}
        for train, test in splits:
            tests.setdefault(tuple(train), set()).add(tuple(test))
        self._errors: dict[tuple[Fit, int, _Cells, _Cells], FoldErrors] = {}

        def score(train: _Cells) -> None:
            data = TrainingSet(problem, train, is_final=False)
            for fit, searches in self._searches.items():
                for index, (method, values, _) in enumerate(searches):
                    spread: Callable[[Floats], Floats] = np.asarray
                    if not data.is_squared_loss:
                        method, values, spread = thinned(method, values)
                    path = method.path(data, values)
                    for test in tests[train]:
                        errors, weight, gap = held_out(Fold(problem, train, test), path, method.tol)
                        self._errors[fit, index, train, test] = spread(errors), weight, gap
            tick(1 / len(tests))

        if self._searches:
            problem.map_fits(score, list(tests), np.inf)

    def tuned(self, fit: Fit, data: TrainingSet, splits: Sequence[Split]) -> Fit | None:
        """The final fit's method, tuned on the `splits` of `data`; None if it must search anew."""
        if fit not in self._searches:
            return None
        searches = []
        for index, search in enumerate(self._searches[fit]):
            folds = [self._errors[fit, index, tuple(train), tuple(test)] for train, test in splits]
            curve = pooled(folds)
            if curve.choose() == len(search.values) - 1 and _still_falls(curve):
                return None
            searches.append(search._replace(curve=curve))
        return choose_and_fit(fit.method, data, searches, fit.rule)


def _contenders(searches: Sequence[Search]) -> list[Search]:
    """Without those, such as an L1 share, that are clearly worse than the best at every step."""
    best = min((search.curve for search in searches), key=lambda curve: curve.mean.min())
    return [search for search in searches if not _clearly_worse(search.curve, best).all()]


def _useful_steps(curve: Curve) -> int:
    """All later steps are clearly worse than the best."""
    return int(np.flatnonzero(~_clearly_worse(curve, curve))[-1]) + 3


def _clearly_worse(curve: Curve, best: Curve) -> Mask:
    """The steps that lose to the best one by 1%, and by three standard errors over the folds."""
    assert curve.by_fold is not None
    assert best.by_fold is not None
    losses = curve.by_fold - best.by_fold[best.choose()]
    margin = 3 * np.nanstd(losses, axis=1) / np.sqrt(max(losses.shape[1] - 1, 1))
    return np.nanmean(losses, axis=1) > np.maximum(margin, 0.01 * best.mean.min())


def _still_falls(curve: Curve) -> bool:
    return len(curve.mean) < 2 or curve.mean[-1] < (1 - 1e-3) * curve.mean[-2]
