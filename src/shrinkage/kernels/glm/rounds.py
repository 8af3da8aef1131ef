"""Whole rounds of Newton's method, for an elastic net on dense rows with one linear predictor.

On small data a round takes some microseconds, so calling its parts from Python would take as long
as they do, and would keep the folds of a cross-validation from running side by side.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.glm.passes import dense_pass
from shrinkage.kernels.glm.progress import (
    Best,
    assess,
    is_outdated,
    keep_improvements,
    next_trials,
    unfinished,
)
from shrinkage.kernels.glm.steps import Model, newton_steps

DenseLoss = tuple[Floats, Ints, Ints, Floats, float, Floats, Floats, float]
"""The rows as `dense_pass` takes them; its power, means and factors; and the loss's divisor."""


@kernel()
def newton_rounds(
    loss: DenseLoss,
    model: Model,
    prices: Floats,
    age: int,
    best: Best,
    past: Floats,
    status: Floats,
    tol: float,
    max_iter: int,
    stop: Mask,
) -> None:
    """Go on until the fits are finished or the model is outdated."""
    x, rows, columns, by_row, power, means, factors, total = loss
    (coefs, _, gradients, _, _), (_, alphas, penalties, radius, _, _, _) = best, model
    width, targets, fits = coefs.shape[1], np.empty(coefs.shape), unfinished(status, tol, max_iter)
    while True:
        newton_steps(fits, model, coefs, gradients, targets, stop)
        trials, count = next_trials(fits, coefs, targets, penalties, past, status), len(fits)
        sums, no_residuals = np.zeros((count, 2 + width)), np.empty((0, 1))
        dense_pass(x, rows, columns, by_row, (power, trials, means, factors, sums, no_residuals))
        found, assessed = (
            (np.empty(count), np.empty((count, width)), np.empty(count)),
            np.empty((3, count)),
        )
        for i in range(count):
            found[0][i], found[2][i] = sums[i, 0] / total, sums[i, 1] / total
            for j in range(width):
                found[1][i, j] = sums[i, 2 + j] / total
        assess(fits, trials, found, alphas, penalties, radius, assessed)
        keep_improvements(fits, trials, found, assessed, radius, best, status)
        fits, age = unfinished(status, tol, max_iter), age + 1
        if stop[0] or not len(fits) or is_outdated(fits, status, tol, prices[len(fits)], age):
            return
