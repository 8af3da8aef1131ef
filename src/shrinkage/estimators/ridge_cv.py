"""Ridge regression, tuned by leave-one-out or any other cross-validation."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, flag
from shrinkage.estimators.base import TunedModel
from shrinkage.estimators.ridge import Ridge
from shrinkage.estimators.scorers import Scorer
from shrinkage.estimators.splits import folds_from, group_codes, splits_from
from shrinkage.problem.folds import Splits
from shrinkage.problem.problem import Problem
from shrinkage.results import Path, checked_alphas
from shrinkage.solvers.any_ridge import any_ridge_path, ridge_by_target
from shrinkage.solvers.linalg.spectrum import Spectrum, decompose
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.ridge import ridge_grid, ridge_weights
from shrinkage.sources.base import ColumnSource
from shrinkage.tuning.cross_validation import RULES, Curve, cross_validate
from shrinkage.tuning.elastic_net import Search, tune_ridge
from shrinkage.tuning.leave_one_out import (
    generalised,
    leave_one_out,
    leave_one_out_residuals,
)

# Bounds rule out the closed form, so leave-one-out then refits once for each row.
_MAX_REFITS = 1000


class RidgeCV(TunedModel):
    """`Ridge` with alpha chosen by cross-validation.

    Args:
        alphas: The alphas to try. By default, five to a decade over all that the data can use.
        cv: None for exact leave-one-out (ten group folds if `groups` is given), "gcv" for its
            generalised form, or anything that `ElasticNetCV` takes. The closed forms scale the
            columns once; every other choice rescales them in each fold.
        rule: "min" takes the least error; "1se" the largest alpha within one standard error of it.
        scoring: A scikit-learn scorer to choose by, in place of squared error.
        store_cv_results: Keep each row's leave-one-out squared error (its prediction, with
            `scoring`) in `cv_results_`.
        alpha_per_target: Give each target its own alpha.

    The other arguments are those of `Ridge`. `gcv_mode` only picks scikit-learn's algorithm.

    Attributes:
        alpha_: The choice.
        best_score_: Its negated mean squared error; its mean R² over folds, if there are folds.
        alphas_, curve_: The falling grid, and its mean error and standard error.
        path_: The fits to all the rows along that grid.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 40))
    >>> RidgeCV([0.1, 1000]).fit(X, X[:, 0] + 12 * rng.normal(size=60)).alpha_
    1000.0
    """

    __metadata_request__fit: ClassVar = {"groups": True}  # Routed groups need no asking for.

    def __init__(
        self,
        alphas: Any = None,
        *,
        cv: Any = None,
        rule: str = "min",
        scoring: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        device: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        gcv_mode: str | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose alpha, then refit on all the rows. No group is split across folds."""
        source = self._source(X, y, sample_weight)
        given = None if self.alphas is None else checked_alphas(self.alphas)
        alphas = None if given is None else np.sort(given)[::-1]
        penalty, rule = self._penalty(source, 0.0), choice("rule", self.rule, RULES)
        per_target = flag("alpha_per_target", self.alpha_per_target) and source.n_targets > 1
        scorer, cv = None, self._cv(source, penalty, groups)
        if self.scoring is not None:
            scorer = Scorer(self.scoring, X, y, None if sample_weight is None else source.weights)
        # A scorer needs each fold's rows, and a splitter sees X as the caller gave it.
        if cv is not None and (scorer or (hasattr(cv, "split") and hasattr(X, "columns"))):
            cv = list(splits_from(source, cv, groups, X))
        folds = None if cv is None else folds_from(source, self._scaling(), cv, groups)
        if scorer and folds and per_target:
            raise InputError("alpha_per_target with scoring needs leave-one-out. Leave out cv.")

        def score(spectrum: Spectrum | None, grid: Floats) -> Curve:
            if spectrum and scorer:
                predictions = source.y[:, None] - leave_one_out_residuals(spectrum, grid)
                return scorer.on_predictions(source, predictions, per_target)
            if spectrum:
                return (generalised if self.cv else leave_one_out)(spectrum, grid, per_target)
            assert folds is not None
            fit = partial(any_ridge_path, alphas=grid, penalty=penalty)
            if scorer is None:
                return cross_validate(folds, fit, None, per_target)
            held_out = [test for _, test in cv]
            return scorer.on_folds(folds, held_out, lambda f: self._fits(fit(f.gram()), source))

        def tune() -> tuple[Search, Any, Path, Spectrum | None]:
            gram = (folds.problem if folds else Problem(source, self._scaling())).gram()
            spectrum = None
            if folds is None:
                smallest = (ridge_grid(gram, penalty) if alphas is None else alphas)[-1]
                spectrum = decompose(gram, ridge_weights(gram, penalty), smallest / gram.weight)
            search = tune_ridge(gram, penalty, partial(score, spectrum), alphas)
            step = search.curve.choose(rule)
            if given is not None and rule == "min":
                step = _first_given(search.curve, given)
            chosen = np.atleast_1d(search.alphas[step])
            return search, step, ridge_by_target(gram, chosen, penalty, spectrum), spectrum

        search, step, solution, spectrum = self._run(source, tune)
        self._adopt_search(search, solution, source, search.curve.missed_gap)
        self.alphas_ = search.alphas
        self.alpha_ = search.alphas[step] if per_target else float(search.alphas[step])
        self.best_score_ = -np.take_along_axis(search.curve.mean, step[None], 0)[0]
        if scorer is None and folds and (self.cv is not None or groups is not None):
            self.best_score_ = _mean_r2(folds, search, step)
        elif scorer is None and self.cv is None:
            self.best_score_ *= solution.weight / source.n_rows
        if self.alpha_per_target and source.y_has_axis:
            self.best_score_ = np.atleast_1d(self.best_score_)
        if self.store_cv_results and spectrum is not None:
            self.cv_results_ = self._by_row(
                source, spectrum, search.alphas if given is None else given
            )
        return self

    def _cv(self, source: ColumnSource, penalty: Penalty, groups: Any) -> Any:
        """What makes the folds; None where a closed form applies."""
        cv, n_rows = self.cv, len(source.rows_in(None))
        closed_form = cv is None or (isinstance(cv, str) and cv == "gcv")
        if n_rows < 2:
            raise InputError("Cross-validation needs two rows or more, but n_samples=1.")
        if closed_form and groups is None and not penalty.is_bounded:
            if cv == "gcv" and self.scoring is not None:
                raise InputError('cv="gcv" only estimates squared error. Leave out scoring or cv.')
            return None
        if flag("store_cv_results", self.store_cv_results):
            raise InputError("store_cv_results needs leave-one-out: no cv, groups or bounds.")
        if not closed_form:
            return cv
        if cv == "gcv" or (groups is None and n_rows > _MAX_REFITS):
            raise InputError("With groups or bounds there is no closed form. Pass cv=10, say.")
        if groups is None:
            return source.n_rows
        return int(np.clip(group_codes(groups, source.n_rows).max() + 1, 2, 10))

    def _fits(self, path: Path, source: ColumnSource) -> Iterator[Ridge]:
        """Each step of a path as a fitted estimator, for a scorer to look at."""
        shared = Ridge().get_params().keys() & self.get_params().keys()
        for step, alpha in enumerate(path.alphas):
            ridge = Ridge(alpha, **{name: getattr(self, name) for name in shared})
            ridge._store({k: v for k, v in vars(self).items() if k.endswith("_in_")})
            yield ridge._adopt(path.take(step), source)

    def _by_row(self, source: ColumnSource, spectrum: Spectrum, alphas: Floats) -> Floats:
        residuals = leave_one_out_residuals(spectrum, alphas).transpose(0, 2, 1)
        if self.scoring is None:
            results = residuals**2 * source.weights[:, None, None]
        else:
            results = source.y[:, :, None] - residuals
        return results if source.y_has_axis else results[:, 0]


def _first_given(curve: Curve, given: Floats) -> Any:
    """The step with the least error. Of tied alphas scikit-learn takes the first that was given."""
    steps = np.argsort(np.argsort(-given, kind="stable"))
    return steps[Curve(curve.mean[steps], curve.standard_error[steps]).choose()]


def _mean_r2(folds: Splits, search: Search, step: Any) -> Any:
    """R² at the chosen step, over the folds that hold out weight. Targets count equally."""
    by_fold, n_targets = search.curve.by_fold, folds.problem.source.n_targets
    assert by_fold is not None
    if np.ndim(step):
        errors = by_fold[step, :, np.arange(n_targets)].T
    elif n_targets == 1:
        errors = by_fold[step, :, None]
    else:  # The curve holds only the mean over the targets.
        fit = partial(any_ridge_path, alphas=search.alphas[[step]], penalty=search.penalty)
        errors = np.asarray(cross_validate(folds, fit, None, True).by_fold)[0]
    scores = []
    for fold, error in zip(folds, errors, strict=True):
        source: Any = fold.problem.source
        if len(rows := source.rows_in(fold.test)) > 1:
            y, shares = source.y[rows], source.weights[rows] / source.weights[rows].sum()
            variance = shares @ (y - shares @ y) ** 2 * (np.ptp(y, axis=0) > 0)
            # As in scikit-learn, a constant target scores 1 if it is met exactly, and otherwise 0.
            scores.append(1 - np.divide(error, variance, out=np.sign(error), where=variance > 0))
    if not scores:
        return np.full(np.shape(step), np.nan)[()]
    return np.mean(scores, axis=0 if np.ndim(step) else None)
