"""Ridge regression, tuned by leave-one-out or any other cross-validation."""

from collections.abc import Iterator
from dataclasses import field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, flag
from shrinkage.estimators.base import TunedModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.ridge import Ridge
from shrinkage.estimators.scorers import UserScorer
from shrinkage.estimators.shared_arguments import BoundArguments, PenaltyArguments
from shrinkage.estimators.splits import folds_from, group_codes, splits_from
from shrinkage.methods.ridge import TextbookRidgeMethod
from shrinkage.problem.folds import Fold, Splits
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import checked_alphas
from shrinkage.solvers.linalg.spectrum import Spectrum
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.base import ColumnSource
from shrinkage.tuning.cross_validation import cross_validate
from shrinkage.tuning.curve import RULES, Curve
from shrinkage.tuning.leave_one_out import generalised, leave_one_out, leave_one_out_residuals
from shrinkage.tuning.method import Fit, Method, Search, Validation
from shrinkage.tuning.tune import tune

# Bounds rule out the closed form, so leave-one-out then refits once for each row.
_MAX_REFITS = 1000


@estimator
class RidgeCV(BoundArguments, PenaltyArguments, TunedModel):
    """`Ridge` with alpha chosen by cross-validation.

    Args:
        alphas: The alphas to try. By default, five to a decade over all that the data can use.
        cv: None for exact leave-one-out (ten group folds if `groups` is given), "gcv" for its
            generalised form, or folds as a number, a splitter or its splits. The closed forms scale
            the columns once; every other choice rescales them in each fold.
        scoring: A scikit-learn scorer to choose by, in place of squared error.
        store_cv_results: Keep each row's leave-one-out squared error (its prediction, with
            `scoring`) in `cv_results_`.
        alpha_per_target: Give each target its own alpha.

    Attributes:
        best_score_: The choice's negated mean squared error; its mean R², if there are folds.
        cv_results_: With `store_cv_results`, (rows[, targets], alphas).

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 40))
    >>> RidgeCV([0.1, 1000]).fit(X, X[:, 0] + 12 * rng.normal(size=60)).alpha_
    1000.0
    """

    alphas: Any = field(default=None, kw_only=False)
    cv: Any = None
    rule: str = "min"
    scoring: Any = None
    device: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None

    __metadata_request__fit: ClassVar = {"groups": True}  # Ask routing for groups by default.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose alpha, then refit on all the rows. No group is split across folds."""
        source = self._source(X, y, sample_weight)
        given = None if self.alphas is None else checked_alphas(self.alphas)
        penalty, rule = self._penalty(source, 0.0), choice("rule", self.rule, RULES)
        per_target = flag("alpha_per_target", self.alpha_per_target) and source.n_targets > 1
        scorer, cv = None, self._cv(source, penalty, groups)
        if self.scoring is not None:
            scorer = UserScorer(
                self.scoring, X, y, None if sample_weight is None else source.weights
            )
        # A scorer needs each fold's rows, and a splitter sees X as the caller gave it.
        if cv is not None and (scorer or (hasattr(cv, "split") and hasattr(X, "columns"))):
            cv = list(splits_from(source, cv, groups, X))
        folds = None if cv is None else folds_from(source, self._scaling(), cv, groups)
        if scorer and folds and per_target:
            raise InputError("alpha_per_target with scoring needs leave-one-out. Leave out cv.")

        method = TextbookRidgeMethod(penalty, given)
        data = TrainingSet(Problem(source, self._scaling()) if folds is None else folds.problem)

        def curve(_: Method, alphas: Floats) -> Curve:
            if folds is None and scorer:
                residuals = leave_one_out_residuals(method.spectrum(data), alphas)
                return scorer.on_predictions(source, source.y[:, None] - residuals, per_target)
            if folds is None:
                closed_form = generalised if self.cv else leave_one_out
                return closed_form(method.spectrum(data), alphas, per_target)
            if scorer is None:
                return cross_validate(folds, method, alphas, per_target)
            held_out = [test for _, test in cv]
            return scorer.on_folds(folds, held_out, partial(self._fits, method, alphas, source))

        fit = self._run(source, lambda: tune(method, data, Validation(curve), rule))
        self._adopt(fit, source)
        search, step = fit.picks[rule]
        self.alphas_, self.best_score_ = search.values, -fit.picks[rule].error
        if scorer is None and folds and (self.cv is not None or groups is not None):
            self.best_score_ = _mean_r2(folds, search, step)
        elif scorer is None and self.cv is None:
            self.best_score_ *= fit.solution.weight / source.n_rows
        if self.alpha_per_target and source.y_has_axis:
            self.best_score_ = np.atleast_1d(self.best_score_)
        if self.store_cv_results:
            alphas = search.values if given is None else given
            self.cv_results_ = self._by_row(source, method.spectrum(data), alphas)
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

    def _fits(
        self, method: Method, alphas: Floats, source: ColumnSource, fold: Fold
    ) -> Iterator[Ridge]:
        """The fold's model at each alpha as a fitted estimator, for a scorer to look at."""
        path = method.path(fold.training_set(), alphas)
        shared = Ridge().get_params().keys() & self.get_params().keys()
        for step, alpha in enumerate(path.alphas):
            ridge = Ridge(alpha, **{name: getattr(self, name) for name in shared})
            ridge.__dict__.update({k: v for k, v in vars(self).items() if k.endswith("_in_")})
            yield ridge._adopt(Fit(method, path.take(step), alpha), source)

    def _by_row(self, source: ColumnSource, spectrum: Spectrum, alphas: Floats) -> Floats:
        residuals = leave_one_out_residuals(spectrum, alphas).transpose(0, 2, 1)
        if self.scoring is None:
            results = residuals**2 * source.weights[:, None, None]
        else:
            results = source.y[:, :, None] - residuals
        return results if source.y_has_axis else results[:, 0]


def _mean_r2(folds: Splits, search: Search, step: Any) -> Any:
    """R² at the chosen step, over the folds that hold out weight. Targets count equally."""
    by_fold, n_targets = search.curve.by_fold, folds.problem.source.n_targets
    assert by_fold is not None
    if np.ndim(step):
        errors = by_fold[step, :, np.arange(n_targets)].T
    elif n_targets == 1:
        errors = by_fold[step, :, None]
    else:  # The curve holds only the mean over the targets.
        by_target = cross_validate(folds, search.method, search.values[[step]], per_target=True)
        errors = np.asarray(by_target.by_fold)[0]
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
