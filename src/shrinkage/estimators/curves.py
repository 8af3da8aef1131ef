"""Why regularisation works: bias against variance, and error against the amount of data."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from shrinkage.analysis.bias_variance import BiasVariance, of_refits, of_ridge
from shrinkage.analysis.learning import LearningCurve
from shrinkage.arrays import Floats, Ints, column_names
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import by_label, count, flag, number, per_item
from shrinkage.estimators.inputs import checked_matrix, finite_product, source_from
from shrinkage.estimators.linear_regression import LinearRegression
from shrinkage.estimators.resampler import Resampler
from shrinkage.estimators.ridge import Ridge
from shrinkage.problem.gram import Gram
from shrinkage.results import checked_alphas

_SIZES = ("size", "n_components", "n_nonzero_coefs")
_STEPS = 20


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    truth: Any = None,
    noise_sd: float | None = None,
    parameter: str | None = None,
    values: Any = None,
    X_test: Any = None,
    groups: Any = None,
    repeats: int = 100,
    simulate: bool = False,
    seed: int = 0,
) -> BiasVariance:
    """Split the expected squared error into bias², variance and noise, as a parameter varies.

    Pass `truth` and `noise_sd` to study a known model: exactly for `Ridge` and `LinearRegression`,
    and by simulation for the rest. Pass `y` instead for real data, where the bootstrap gives only
    the variance.

    Args:
        truth: The true coefficients, or a function from a matrix to its rows' true values.
        parameter, values: What to vary: by default `alpha`, or else the model's size. The size of
            `LinearRegression` is "columns": it uses the first so many.
        X_test: The rows to predict; by default those of X.
        groups: The bootstrap draws whole groups.
        repeats: The number of simulated or bootstrap samples.
        simulate: Even where there is a closed form.

    >>> X = np.random.default_rng(0).normal(size=(40, 9))
    >>> result = bias_variance(Ridge(), X, truth=np.full(9, 0.2), noise_sd=1, values=[0, 25])
    >>> result.variance.round(2), result.total.round(2)
    (array([0.25, 0.11]), array([1.25, 1.16]))
    """
    if (y is None) == (truth is None) or (truth is None) != (noise_sd is None):
        raise InputError("Pass either y, for real data, or both truth and noise_sd.")
    if groups is not None and y is None:
        raise InputError("groups is given, but simulated noise is independent. Leave it out.")
    resampler = Resampler(estimator, X, _true_values(truth, X) if y is None else y, groups=groups)
    resampler.require_squared_loss("bias_variance")
    new = resampler.X if X_test is None else _new_rows(X_test, resampler)
    expected = None if truth is None else _true_values(truth, X if X_test is None else X_test)
    deviation = 0.0 if noise_sd is None else number("noise_sd", noise_sd)
    repeats, rng = count("repeats", repeats, 2), np.random.default_rng(count("seed", seed, 0))
    gram = resampler.training_set().gram
    parameter = _parameter(estimator, parameter)
    grid = _values(estimator, gram, parameter, values, deviation)
    steps, noise = np.array(grid, dtype=float), deviation**2

    if expected is not None and not flag("simulate", simulate) and _is_linear(resampler, parameter):
        new = new.toarray() if hasattr(new, "toarray") else new
        cases = [(None, steps)] if parameter == "alpha" else [(k, np.zeros(1)) for k in grid]
        parts = [
            of_ridge(gram, resampler.X[:, :k], new[:, :k], expected, noise, a) for k, a in cases
        ]
        bias, variance = np.hstack(parts)
        return BiasVariance(parameter, steps, variance, bias, noise, "closed form")

    def draws() -> Iterator[Floats]:
        n = resampler.n_units
        for _ in range(repeats):
            if expected is None:
                rows, target = resampler.rows_of(rng.multinomial(n, np.full(n, 1 / n))), resampler.y
            else:
                rows, target = np.arange(n), resampler.y + deviation * rng.normal(size=n)
            yield _predictions(resampler, rows, target, parameter, grid, new)

    bias, variance = of_refits(draws(), expected)
    if expected is None:
        return BiasVariance(parameter, steps, variance, None, None, "bootstrap")
    return BiasVariance(parameter, steps, variance, bias, noise, "simulation")


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    shares: Any = (0.2, 0.3, 0.45, 0.7, 1.0),
    folds: int = 5,
    seed: int = 0,
) -> LearningCurve:
    """The training and held-out error as the training set grows: would more rows help?

    Each shuffled fold is predicted from growing `shares` of the others, in whole groups. An
    estimator that tunes itself does so again at each size.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 10))
    >>> curve = learning_curve(Ridge(), X, X[:, 0] + rng.normal(size=100), shares=[0.25, 1])
    >>> curve.sizes, bool(curve.held_out[1] < curve.held_out[0])
    (array([20., 80.]), True)
    """
    resampler = Resampler(estimator, X, y, sample_weight, groups)
    resampler.require_squared_loss("learning_curve")
    shares = sorted(number("shares", share, 1e-12, 1) for share in checked_alphas(shares, "shares"))
    if count("folds", folds, 2) > resampler.n_units:
        raise InputError(f"folds is {folds}, for {resampler.n_units} rows or groups. Use fewer.")
    rng = np.random.default_rng(count("seed", seed, 0))
    fold_of = rng.permutation(resampler.n_units) % folds

    def run(fold: int, units: Ints) -> list[float]:
        train = resampler.rows_of(np.bincount(units, minlength=resampler.n_units))
        solution = resampler.fit(train).solution_
        losses = (resampler.y - solution.predict(resampler.X)[:, 0]) ** 2
        parts, weights = (train, resampler.rows_of(fold_of == fold)), resampler.source.weights
        return [len(train), *(np.average(losses[rows], weights=weights[rows]) for rows in parts)]

    runs = []
    for fold in range(folds):
        others = rng.permutation(np.flatnonzero(fold_of != fold))
        runs.append([run(fold, others[: max(1, round(share * len(others)))]) for share in shares])
    return LearningCurve.of(np.array(runs))


def _true_values(truth: Any, X: Any) -> Floats:
    matrix = checked_matrix(X)
    if callable(truth):
        return np.array(per_item("truth(X)", truth(X), matrix.shape[0], "row"))
    truth = by_label("truth", truth, column_names(X), matrix.shape[1], 0.0)
    return np.asarray(matrix @ per_item("truth", truth, matrix.shape[1], "column"))


def _new_rows(X_test: Any, resampler: Resampler) -> Any:
    matrix = checked_matrix(X_test)
    source, own = source_from(matrix, np.zeros(matrix.shape[0]), None), resampler.source
    misnamed = own.names and column_names(X_test) not in (None, own.names)
    if source.n_columns != own.n_columns or misnamed:
        raise InputError(f"X_test must have the {own.n_columns} columns of X, in the same order.")
    finite_product(source, np.zeros((1, source.n_columns)))
    return matrix


def _parameter(estimator: Any, given: str | None) -> str:
    known = [*estimator.get_params(), *["columns"] * isinstance(estimator, LinearRegression)]
    if given is None:
        return next((name for name in ("alpha", *_SIZES, "columns") if name in known), "model")
    if given not in known:
        raise InputError(f"parameter is {given!r}; pass one of {', '.join(known)}.")
    return given


def _values(estimator: Any, gram: Gram, parameter: str, given: Any, noise_sd: float) -> list[Any]:
    if given is not None:
        if parameter == "model":
            raise InputError(
                f"values is given, but {type(estimator).__name__} tunes itself. Name a parameter, "
                "or pass the estimator with a fixed alpha, such as Lasso for LassoCV."
            )
        checked_alphas(given, "values")
        values = np.ravel(given).tolist()
        fits = all(isinstance(k, Integral) and 0 < int(k) <= gram.n_columns for k in values)
        if parameter == "columns" and not fits:
            raise InputError(f"values is {given!r}; pass whole numbers, 1 to {gram.n_columns}.")
        return values
    if parameter == "model":
        return [0]
    if parameter in (*_SIZES, "columns"):
        # A bootstrap sample has only about 63% of the rows.
        most = max(
            1, min(gram.max_rank, gram.n_rows // 2, np.inf if parameter == "columns" else 20)
        )
        return np.unique(np.linspace(1, most, _STEPS).round().astype(int)).tolist()
    if parameter != "alpha":
        raise InputError(f"parameter is {parameter!r}, which has no default range. Pass values.")
    spreads = gram.varies / gram.penalty_scales
    if isinstance(estimator, Ridge):
        top, span = 100 * gram.n_rows * np.mean(spreads**2), 1e-5
    else:  # Where even a noisy target leaves every coefficient at zero.
        gradient_sizes = (np.abs(gram.xy) + 3 * noise_sd / np.sqrt(gram.n_rows)) * spreads
        top, span = gradient_sizes.max() / max(getattr(estimator, "l1_ratio", 1.0), 0.01), 1e-3
    return ((top or 1.0) * np.geomspace(1, span, _STEPS)).tolist()


def _is_linear(resampler: Resampler, parameter: str) -> bool:
    """Whether predictions are linear in y, with a design that can be decomposed in memory."""
    settings = resampler.estimator.get_params()
    return (
        (type(resampler.estimator), parameter) in ((Ridge, "alpha"), (LinearRegression, "columns"))
        and isinstance(resampler.X, np.ndarray)
        and not settings.get("positive")
        and settings.get("bounds") is None
        and settings.get("penalty_factor") is None
    )


def _predictions(
    resampler: Resampler, rows: Ints, y: Floats, parameter: str, values: list[Any], new: Any
) -> Floats:
    """(new rows, values), from one training set."""

    def solution(value: Any) -> Any:
        keywords = {"model": {}, "columns": {"width": value}}.get(parameter, {parameter: value})
        return resampler.fit(rows, y, **keywords).solution_

    first = solution(values[0])
    if parameter == "alpha" and first.solver is not None and first.alphas[0] == values[0] > 0:
        return np.asarray(first.at(values).predict(new))
    new = new.tocsr() if hasattr(new, "tocsr") else new
    paths = [first, *map(solution, values[1:])]
    return np.hstack([path.predict_stored(new[:, path.columns]) for path in paths])
