"""scikit-learn's logistic regression, tuned by cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from scipy import sparse
from sklearn.metrics import get_scorer

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, flag, shares
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.inputs import checked_weights
from shrinkage.estimators.logistic import (
    PENALTIES,
    LogisticModel,
    LogisticRegression,
    checked_c,
    given_or,
    with_every_class,
)
from shrinkage.estimators.scorers import UserScorer, score_classes
from shrinkage.estimators.splits import splits_from
from shrinkage.placement import brought_here
from shrinkage.problem.folds import Fold, Splits
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path, checked_alphas
from shrinkage.solvers.convergence import missed_gap, warn_if_missed
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.wrapping import as_source
from shrinkage.stacking import stack_paths
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Fit

# Before 1.10, scikit-learn repeated attributes for each class, averaged C rather than alpha, and
# left the class weights out of the held-out scores.
_IS_LEGACY = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)


@estimator
class LogisticRegressionCV(LogisticModel):
    """`LogisticRegression` with alpha, and optionally the L1 share, chosen by cross-validation.

    Choose it to replace scikit-learn's. `GeneralizedLinearModelCV` fits its grid to the data, and
    can follow the one-standard-error rule.

    Args:
        alphas: The alphas to try, or how many to spread from 1e4 to 1e-4.
        Cs: The older way to give them: their reciprocals, or how many.
        l1_ratios: The L1 shares to try; None for ridge alone.
        scoring: A scikit-learn scorer to choose by, which `score` also uses; None for accuracy.
            "neg_log_loss" gives better probabilities.
        refit: Fit all the rows at the choice. False averages each fold's best fit instead.
        use_legacy_attributes: Repeat the choice for each class, and hold `scores_` and
            `coefs_paths_` in dicts by class. None does as the installed scikit-learn does.

    Attributes:
        alpha_, alpha_1se_, l1_ratio_
        C_: 1/alpha_.
        alphas_, Cs_, l1_ratios_: The values that were tried.
        scores_: (folds, l1_ratios, alphas): each held-out score.
        coefs_paths_: (folds, l1_ratios, alphas, rows of `coef_`, columns), with any intercept last.
        n_iter_: (folds, l1_ratios, alphas): the solver's rounds.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> model = LogisticRegressionCV(alphas=[1e4, 1], scoring="neg_log_loss")
    >>> model.fit(X, X[:, 0] + rng.normal(size=200) > 0).alpha_
    1.0
    """

    Cs: Any = field(default=10, kw_only=False)
    alphas: Any = 10
    l1_ratios: Any = None
    cv: Any = None
    scoring: Any = None
    refit: bool = True
    penalty: str = "deprecated"
    use_legacy_attributes: bool | None = None

    __metadata_request__fit: ClassVar = {"groups": True}  # Ask routing for groups by default.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then refit on all the rows. No group is split across folds."""
        source = self._source(X, y, sample_weight)
        self.alphas_, self.Cs_ = self._strengths()
        l1_ratios = self._l1_ratios()
        methods = [self._method(source, share) for share in l1_ratios]
        splits = list(splits_from(source, self.cv, groups))
        folds = Splits.from_rows(source, self._scaling(), splits)
        weights = checked_weights(brought_here(sample_weight), source.n_rows)
        if self.class_weight is not None and not _IS_LEGACY:
            weights = source.weights
        labels = self.classes_[source.y[:, 0].astype(int)]
        scorer = UserScorer(self._scoring, X, labels, weights, self.classes_)

        def solve(fold: Fold) -> Path:
            data = _training_set(fold, source)
            alphas = self.alphas_ / data.gram.weight
            return stack_paths([method.path(data, alphas).detached() for method in methods])

        paths = self._run(source, lambda: folds.map(solve))
        warn_if_missed(max(missed_gap(path, None) for path in paths))
        held_out = [test for _, test in splits]
        has_auc = self._scoring == "roc_auc" and not source.family.shape
        if has_auc or self._scoring in ("accuracy", "neg_log_loss"):
            curve = score_classes(self._scoring, source, weights, folds, held_out, paths)
        else:
            remaining = iter(paths)
            curve = scorer.on_folds(folds, held_out, lambda _: self._steps(next(remaining)))
        shape = len(paths), len(l1_ratios), len(self.Cs_)
        self.scores_ = -np.asarray(curve.by_fold).T.reshape(shape)
        self.n_iter_ = np.reshape([np.maximum(path.iterations, 1) for path in paths], shape)
        self.coefs_paths_ = np.reshape([*map(self._coefs, paths)], (*shape, -1, self._width))

        # Of tied settings, scikit-learn takes the first alpha and then the first share.
        refit, by_alpha = (
            flag("refit", self.refit),
            self.scores_.swapaxes(1, 2).reshape(len(paths), -1),
        )
        scored = np.flatnonzero(~np.isnan(by_alpha[:, 0]))
        best = (by_alpha[scored].sum(axis=0)[None] if refit else by_alpha[scored]).argmax(axis=1)
        step, share = np.divmod(best, len(l1_ratios))
        self.alpha_, self.C_ = self._mean_strength(step)
        self.l1_ratio_ = float(l1_ratios[share].mean())
        self.l1_ratios_, method = l1_ratios, self._method(source, self.l1_ratio_)
        alpha = self.alpha_ / source.weights.sum()
        best_share = by_alpha[scored].sum(axis=0).argmax() % len(l1_ratios)
        self.alpha_1se_ = self._largest_good_alpha(curve, best_share)
        if refit:
            self._adopt(self._fit_at(method, alpha, folds.problem), source)
        else:
            steps = zip(scored, share * len(self.alphas_) + step, strict=True)
            mean = _averaged([paths[fold].take(step) for fold, step in steps], folds.problem)
            self._adopt(Fit(method, mean, alpha), source)
        legacy = given_or(self.use_legacy_attributes, None)
        if _IS_LEGACY if legacy is None else flag("use_legacy_attributes", legacy):
            self._repeat_by_alphalass()
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:  # type: ignore[override]
        """The score that `scoring` names; by default the accuracy."""
        options = {} if sample_weight is None else {"sample_weight": brought_here(sample_weight)}
        return get_scorer(self._scoring)(self, X, brought_here(y), **options)

    @property
    def _scoring(self) -> Any:
        return given_or(self.scoring, None) or "accuracy"

    @property
    def _width(self) -> int:
        return self.n_features_in_ + bool(self.fit_intercept)

    def _l1_ratios(self) -> Floats:
        name = choice("penalty", self.penalty, list(PENALTIES))
        l1_ratios = given_or(self.l1_ratios, None) if PENALTIES[name] is None else PENALTIES[name]
        is_ridge = l1_ratios is None and name != "elasticnet"
        return np.array(shares("l1_ratios", 0.0 if is_ridge else l1_ratios))

    @np.errstate(divide="ignore")
    def _strengths(self) -> tuple[Floats, Floats]:
        """The alphas to try, and their reciprocals."""
        if _is_set(self.alphas) and _is_set(self.Cs):
            raise InputError(
                "You must set either 'alphas' or their reciprocals 'Cs', but not both."
            )
        name, given = ("Cs", self.Cs) if _is_set(self.Cs) else ("alphas", self.alphas)
        if isinstance(given, Integral):
            return np.logspace(4, -4, count(name, given)), np.logspace(-4, 4, int(given))
        if not np.size(given):
            raise InputError(f"{name} is empty; pass one or more numbers, or how many to try.")
        if name == "alphas":
            alphas = checked_alphas(given)
            return alphas, 1 / alphas
        cs = np.array([checked_c("Cs", value) for value in np.ravel(given).tolist()])
        return 1 / cs, cs

    @np.errstate(divide="ignore")
    def _mean_strength(self, steps: Ints) -> tuple[float, float]:
        """The alpha and the C of these steps, averaged on the scale that they were given in."""
        if _is_set(self.Cs) or (_IS_LEGACY and not _is_set(self.alphas)):
            c = self.Cs_[steps].mean()
            return float(1 / c), float(c)
        alpha = self.alphas_[steps].mean()
        return float(alpha), float(1 / alpha)

    def _largest_good_alpha(self, curve: Curve, share: np.intp) -> float:
        """Apply the one-standard-error rule along the alphas of the L1 share at this position."""
        falling = np.argsort(-self.alphas_)
        along = curve.mapped(lambda errors: errors[share * len(falling) + falling])
        return float(self.alphas_[falling[along.choose("1se")]])

    def _steps(self, path: Path) -> Iterator[LogisticRegression]:
        """Each step as a fitted estimator, for a scorer to look at."""
        for step in range(len(path)):
            model = LogisticRegression(alpha=self.alphas_[step % len(self.alphas_)])
            model.__dict__.update(
                {k: v for k, v in vars(self).items() if k.endswith(("_in_", "classes_"))}
            )
            model.coef_ = np.atleast_2d(path.coefs[step].T)
            model.intercept_ = np.atleast_1d(path.intercepts[step])
            yield model

    def _coefs(self, path: Path) -> Floats:
        """(steps, rows of `coef_`, columns), with any intercept as a last column."""
        joined = np.concatenate([path.coefs, path.intercepts[:, None]], axis=1)[:, : self._width]
        return joined.reshape(len(path), self._width, -1).swapaxes(1, 2)

    def _repeat_by_alphalass(self) -> None:
        """Reshape the attributes as older scikit-learn has them: (folds, Cs[, L1 shares])."""
        classes = self.classes_[-len(self.coef_) :]
        has_shares = not _IS_LEGACY or given_or(self.l1_ratios, None) is not None

        def legacy(values: Any) -> Any:
            return values.swapaxes(1, 2) if has_shares else values[:, 0]

        by_alphalass = zip(classes, np.moveaxis(self.coefs_paths_, 3, 0), strict=True)
        self.__dict__.update(
            {
                "C_": np.full(len(classes), self.C_),
                "l1_ratio_": np.full(len(classes), self.l1_ratio_),
                "n_iter_": legacy(self.n_iter_)[None],
                "scores_": dict.fromkeys(classes, legacy(self.scores_)),
                "coefs_paths_": {label: legacy(own) for label, own in by_alphalass},
            }
        )


def _is_set(grid: Any) -> bool:
    """Whether `alphas` or `Cs` differs from its default."""
    grid = given_or(grid, 10)
    return not (isinstance(grid, Integral) and grid == 10)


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
