"""scikit-learn's logistic regression, tuned by cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from scipy import sparse
from sklearn.metrics import get_scorer

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, flag, shares
from shrinkage.estimators.inputs import checked_weights
from shrinkage.estimators.logistic import (
    PENALTIES,
    LogisticModel,
    LogisticRegression,
    checked_c,
    with_every_class,
)
from shrinkage.estimators.scorers import UserScorer
from shrinkage.estimators.splits import splits_from
from shrinkage.placement import brought_here
from shrinkage.problem.folds import Fold, Splits
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap, warn_if_missed
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.wrapping import as_source
from shrinkage.stacking import stack_paths
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Fit

# Before 1.10, scikit-learn's attributes repeated themselves for each class.
_IS_LEGACY = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)


class LogisticRegressionCV(LogisticModel):
    """`LogisticRegression` with C, and optionally the L1 share, chosen by cross-validation.

    Choose it to replace scikit-learn's. `GeneralizedLinearModelCV` fits its grid to the data, and
    can follow the one-standard-error rule.

    Args:
        Cs: The values of C to try, or how many to spread from 1e-4 to 1e4.
        l1_ratios: The L1 shares to try; None for ridge alone.
        scoring: A scikit-learn scorer to choose by, which `score` also uses; None for accuracy.
            "neg_log_loss" gives better probabilities.
        refit: Fit all the rows at the choice. False averages each fold's best fit instead.
        use_legacy_attributes: Repeat the choice for each class, and hold `scores_` and
            `coefs_paths_` in dicts by class. None does as the installed scikit-learn does.

    Attributes:
        C_: The C that was chosen.
        l1_ratio_
        alpha_: The same penalty on the scale of `GeneralizedLinearModel`: 1/(C·Σ weights).
        alpha_1se_: The largest such alpha whose score is within one standard error of the best.
        Cs_, l1_ratios_: The values that were tried.
        scores_: (folds, l1_ratios, Cs): each held-out score.
        coefs_paths_: (folds, l1_ratios, Cs, rows of `coef_`, columns), with any intercept last.
        n_iter_: (folds, l1_ratios, Cs): the solver's rounds.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> model = LogisticRegressionCV([1e-4, 1], scoring="neg_log_loss", use_legacy_attributes=False)
    >>> model.fit(X, X[:, 0] + rng.normal(size=200) > 0).C_
    1.0
    """

    __metadata_request__fit: ClassVar = {"groups": True}  # Ask routing for groups by default.

    def __init__(
        self,
        Cs: Any = 10,
        *,
        l1_ratios: Any = None,
        cv: Any = None,
        scoring: Any = None,
        refit: bool = True,
        penalty: str = "deprecated",
        class_weight: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        use_legacy_attributes: bool | None = None,
        n_jobs: int | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        solver: str = "lbfgs",
        verbose: Any = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then refit on all the rows. No group is split across folds."""
        source = self._source(X, y, sample_weight)
        self.Cs_, l1_ratios = self._grid()
        methods = [self._method(source, share) for share in l1_ratios]
        splits = list(splits_from(source, self.cv, groups))
        folds = Splits.from_rows(source, self._scaling(), splits)
        weights = checked_weights(brought_here(sample_weight), source.n_rows)
        labels = self.classes_[source.y[:, 0].astype(int)]
        scorer = UserScorer(self.scoring or "accuracy", X, labels, weights, self.classes_)

        def solve(fold: Fold) -> Path:
            data = _training_set(fold, source)
            alphas = 1 / self.Cs_ / data.gram.weight
            return stack_paths([method.path(data, alphas).detached() for method in methods])

        paths = self._run(source, lambda: folds.map(solve))
        warn_if_missed(max(missed_gap(path, None) for path in paths))
        remaining, held_out = iter(paths), [test for _, test in splits]
        curve = scorer.on_folds(folds, held_out, lambda _: self._steps(next(remaining)))
        shape = len(paths), len(l1_ratios), len(self.Cs_)
        self.scores_ = -np.asarray(curve.by_fold).T.reshape(shape)
        self.n_iter_ = np.reshape([np.maximum(path.iterations, 1) for path in paths], shape)
        self.coefs_paths_ = np.reshape([*map(self._coefs, paths)], (*shape, -1, self._width))

        # Of tied settings, scikit-learn takes the first C and then the first share.
        refit, by_c = flag("refit", self.refit), self.scores_.swapaxes(1, 2).reshape(len(paths), -1)
        scored = np.flatnonzero(~np.isnan(by_c[:, 0]))
        best = (by_c[scored].sum(axis=0)[None] if refit else by_c[scored]).argmax(axis=1)
        c, share = np.divmod(best, len(l1_ratios))
        self.C_, self.l1_ratio_ = float(self.Cs_[c].mean()), float(l1_ratios[share].mean())
        self.l1_ratios_, method = l1_ratios, self._method(source, self.l1_ratio_)
        self.alpha_ = alpha = 1 / self.C_ / source.weights.sum()
        best_share = by_c[scored].sum(axis=0).argmax() % len(l1_ratios)
        self.alpha_1se_ = 1 / self._smallest_good_c(curve, best_share) / source.weights.sum()
        if refit:
            self._adopt(self._fit_at(method, alpha, folds.problem), source)
        else:
            steps = zip(scored, share * len(self.Cs_) + c, strict=True)
            mean = _averaged([paths[fold].take(step) for fold, step in steps], folds.problem)
            self._adopt(Fit(method, mean, alpha), source)
        legacy = choice("use_legacy_attributes", self.use_legacy_attributes, (None, True, False))
        if _IS_LEGACY if legacy is None else legacy:
            self._repeat_by_class()
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:  # type: ignore[override]
        """The score that `scoring` names; by default the accuracy."""
        options = {} if sample_weight is None else {"sample_weight": brought_here(sample_weight)}
        return get_scorer(self.scoring or "accuracy")(self, X, brought_here(y), **options)

    @property
    def _width(self) -> int:
        return self.n_features_in_ + bool(self.fit_intercept)

    def _grid(self) -> tuple[Floats, Floats]:
        """The values of C, and the L1 shares."""
        name = choice("penalty", self.penalty, list(PENALTIES))
        l1_ratios = self.l1_ratios if PENALTIES[name] is None else PENALTIES[name]
        if l1_ratios is None and name != "elasticnet":
            l1_ratios = 0.0
        if isinstance(self.Cs, Integral):
            values = np.logspace(-4, 4, count("Cs", self.Cs))
        elif not np.size(self.Cs):
            raise InputError("Cs is empty; pass one or more positive numbers, or how many to try.")
        else:
            values = np.array([checked_c("Cs", value) for value in np.ravel(self.Cs).tolist()])
        return values, np.array(shares("l1_ratios", l1_ratios))

    def _smallest_good_c(self, curve: Curve, share: np.intp) -> float:
        """Apply the one-standard-error rule along the Cs of the L1 share at this position."""
        rising = np.argsort(self.Cs_)
        along = curve.mapped(lambda errors: errors[share * len(rising) + rising])
        return float(self.Cs_[rising[along.choose("1se")]])

    def _steps(self, path: Path) -> Iterator[LogisticRegression]:
        """Each step as a fitted estimator, for a scorer to look at."""
        for step in range(len(path)):
            model = LogisticRegression(C=self.Cs_[step % len(self.Cs_)])
            model._store({k: v for k, v in vars(self).items() if k.endswith(("_in_", "classes_"))})
            model.coef_ = np.atleast_2d(path.coefs[step].T)
            model.intercept_ = np.atleast_1d(path.intercepts[step])
            yield model

    def _coefs(self, path: Path) -> Floats:
        """(steps, rows of `coef_`, columns), with any intercept as a last column."""
        joined = np.concatenate([path.coefs, path.intercepts[:, None]], axis=1)[:, : self._width]
        return joined.reshape(len(path), self._width, -1).swapaxes(1, 2)

    def _repeat_by_class(self) -> None:
        """Reshape the attributes as older scikit-learn has them: (folds, Cs[, L1 shares])."""
        classes = self.classes_[-len(self.coef_) :]

        def legacy(values: Any) -> Any:
            return values[:, 0] if self.l1_ratios is None else values.swapaxes(1, 2)

        by_class = zip(classes, np.moveaxis(self.coefs_paths_, 3, 0), strict=True)
        self._store(
            {
                "C_": np.full(len(classes), self.C_),
                "l1_ratio_": np.full(len(classes), self.l1_ratio_),
                "n_iter_": legacy(self.n_iter_)[None],
                "scores_": dict.fromkeys(classes, legacy(self.scores_)),
                "coefs_paths_": {label: legacy(own) for label, own in by_class},
            }
        )


def _training_set(fold: Fold, source: ColumnSource) -> TrainingSet:
    """The fold's training rows. Any class that they lack is added, with a trace of weight."""
    own: Any = fold.problem.source
    rows, codes = own.rows_in(fold.train), source.y[:, 0].astype(int)
    absent = np.flatnonzero(~np.isin(codes, own.y[rows, 0]))
    if not len(absent):
        return fold.training_set()
    x = [own.read(rows, None), source.read(absent, None)]
    y = np.append(own.y[rows, 0], codes[absent])
    weights = with_every_class(np.append(own.weights[rows], np.zeros(len(absent))), y.astype(int))
    copy = as_source(sparse.vstack(x) if sparse.issparse(x[0]) else np.vstack(x), y, weights)
    return TrainingSet(Problem(copy.with_family(source.family), fold.problem.scaling), None, False)


def _averaged(fits: Sequence[Path], problem: Problem) -> Path:
    """One model with the mean of their coefficients, and its deviance on all the rows."""
    stacked = stack_paths(fits)
    values, intercepts = stacked.values.mean(axis=0), stacked.intercepts.mean(axis=0)
    mean = replace(stacked.take(0), values=values[None], intercepts=intercepts[None])
    n_rows, weight = problem.totals()
    return replace(mean, rss=problem.deviance(mean, None), n_rows=n_rows, weight=weight)
