"""Ridge regression, tuned by leave-one-out or any other cross-validation."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, flag
from shrinkage.estimators.base import TunedModel
from shrinkage.estimators.splits import folds_from
from shrinkage.problem.folds import Fold, Splits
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
        penalty, rule = self._penalty(0.0), choice("rule", self.rule, RULES)
        per_target = flag("alpha_per_target", self.alpha_per_target) and source.n_targets > 1
        folds = self._folds(source, penalty, groups)

        def tune() -> tuple[Search, Path, Spectrum | None]:
            gram = (folds.problem if folds else Problem(source, self._scaling())).gram()
            spectrum = None
            if folds is None:
                smallest = (ridge_grid(gram, penalty) if alphas is None else alphas)[-1]
                spectrum = decompose(gram, ridge_weights(gram, penalty), smallest / gram.weight)
            score = self._scorer(source, folds, spectrum, penalty, per_target)
            search = tune_ridge(gram, penalty, score, alphas)
            chosen = np.atleast_1d(search.alphas[search.curve.choose(rule)])
            return search, ridge_by_target(gram, chosen, penalty, spectrum), spectrum

        search, solution, spectrum = self._run(source, tune)
        self._adopt_search(search, solution, source, search.curve.missed_gap)
        self.alphas_, step = search.alphas, search.curve.choose(rule)
        self.alpha_ = search.alphas[step] if per_target else float(search.alphas[step])
        self.best_score_ = -np.take_along_axis(search.curve.mean, step[None], 0)[0]
        if self.scoring is None and self.cv is None:
            self.best_score_ *= solution.weight / source.n_rows
        elif self.scoring is None and folds is not None and not per_target:
            self.best_score_ = _mean_r2(folds, search.curve, int(step))
        if self.alpha_per_target and source.y_has_axis:
            self.best_score_ = np.atleast_1d(self.best_score_)
        if self.store_cv_results and spectrum is not None:
            self.cv_results_ = self._by_row(
                source, spectrum, search.alphas if given is None else given
            )
        return self

    def _folds(self, source: ColumnSource, penalty: Penalty, groups: Any) -> Splits | None:
        """None where a closed form applies."""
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
        if closed_form and (cv == "gcv" or (groups is None and n_rows > _MAX_REFITS)):
            raise InputError("With groups or bounds there is no closed form. Pass cv=10, say.")
        if closed_form:
            cv = source.n_rows if groups is None else max(2, min(10, len(set(np.ravel(groups)))))
        return folds_from(source, self._scaling(), cv, groups)

    def _scorer(
        self,
        source: ColumnSource,
        folds: Splits | None,
        spectrum: Spectrum | None,
        penalty: Penalty,
        per_target: bool,
    ) -> Callable[[Floats], Curve]:
        def custom(predictions: Floats, rows: Any) -> Floats:
            return _negated_scores(self.scoring, predictions, source, rows, per_target)

        def on_folds(alphas: Floats) -> Curve:
            assert folds is not None
            if self.scoring is None:
                return cross_validate(
                    folds, lambda gram: any_ridge_path(gram, alphas, penalty), None, per_target
                )

            def score(fold: Fold) -> Floats:
                assert isinstance(fold.problem.source, ColumnSource)
                rows = fold.problem.source.rows_in(fold.test)
                path = any_ridge_path(fold.gram(), alphas, penalty)
                return custom(path.predict_stored(source.read(rows, path.columns)), rows)

            by_fold = np.stack(folds.map(score), axis=1)
            return Curve.from_folds(by_fold, np.ones(by_fold.shape[1]))

        def in_closed_form(alphas: Floats) -> Curve:
            assert spectrum is not None
            if self.scoring is None:
                return (generalised if self.cv else leave_one_out)(spectrum, alphas, per_target)
            rows = source.rows_in(None)
            scores = custom(
                (source.y[:, None] - leave_one_out_residuals(spectrum, alphas))[rows], rows
            )
            return Curve(scores, np.zeros(scores.shape))

        return in_closed_form if folds is None else on_folds

    def _by_row(self, source: ColumnSource, spectrum: Spectrum, alphas: Floats) -> Floats:
        residuals = leave_one_out_residuals(spectrum, alphas).transpose(0, 2, 1)
        if self.scoring is None:
            results = residuals**2 * source.weights[:, None, None]
        else:
            results = source.y[:, :, None] - residuals
        return results if source.y_has_axis else results[:, 0]


class _Given(RegressorMixin, BaseEstimator):
    """Lets a scikit-learn scorer judge predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


def _negated_scores(
    scoring: Any, predictions: Floats, source: ColumnSource, rows: Any, per_target: bool
) -> Floats:
    scorer, y, weights = get_scorer(scoring), source.y[rows], source.weights[rows]
    options = {"sample_weight": weights} if np.ptp(weights) else {}
    predictions = predictions.reshape(len(rows), -1, source.n_targets)
    targets: Any = range(source.n_targets) if per_target or source.n_targets == 1 else [slice(None)]
    scores = -np.array(
        [
            [scorer(_Given(), predictions[:, step, k], y[:, k], **options) for k in targets]
            for step in range(predictions.shape[1])
        ]
    )
    if not np.isfinite(scores).all():
        raise InputError(f"scoring={scoring!r} is undefined on these rows. Use larger folds.")
    return scores if per_target else scores[:, 0]


def _mean_r2(folds: Splits, curve: Curve, step: int) -> float:
    def variance(fold: Fold) -> float:
        source = fold.problem.source
        assert isinstance(source, ColumnSource)
        rows = source.rows_in(fold.test)
        shares = source.weights[rows] / source.weights[rows].sum()
        return float(np.mean(shares @ (source.y[rows] - shares @ source.y[rows]) ** 2)) or np.nan

    assert curve.by_fold is not None
    scores = 1 - curve.by_fold[step] / np.array([variance(fold) for fold in folds])
    return float(np.mean(scores))
