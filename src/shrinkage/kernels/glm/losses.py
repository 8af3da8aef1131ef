"""The losses of `families`, for a tile of linear predictors. Tests compare the two.

The lanes may hold several fits of one row, or several rows of one fit. `labels` is laid out in the
same way, and holds a tile each of y, of the weights and of the `constants`.
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families import Binomial
from shrinkage.families.base import log_or_zero
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import (
    LANES,
    Lanes,
    larger,
    load,
    smaller,
    store,
    where_positive,
    zero_like,
)

#: In place of the power of a Tweedie family, this stands for the binomial.
LOGIT = 0.5
#: The most rows of a tile. `scratch` has twice as many.
TILE = 64
_LARGEST_EXPONENT = 300.0


def constants(y: Floats, power: float) -> Floats:
    """What each row's loss needs of y alone, so that no pass has to take a logarithm of it."""
    if power == LOGIT:
        return Binomial().log_constant(y) if np.any(y * (1 - y)) else np.zeros(1)
    if 1 < power < 2:
        return y ** (2 - power) / ((power - 1) * (2 - power))
    return log_or_zero(y)


@kernel(inner=True, allocates=False)
def expand(labels: Floats, power: float, eta: Floats, scratch: Floats, sums: Floats) -> None:
    """Replace η by the weighted residuals. Add the loss, the decrement and those to `sums`."""
    if power == LOGIT:
        _binomial(labels, eta, scratch, sums)
    else:
        _tweedie(labels, power, eta, scratch, sums)


@kernel(inner=True, allocates=False)
def _binomial(labels: Floats, eta: Floats, scratch: Floats, sums: Floats) -> None:
    loss = decrement = total = zero_like(eta)
    _exp_of_sizes(eta, 1.0, len(eta), scratch)
    for i in range(len(eta)):
        y, weight = load(labels, i), load(labels, TILE + i)
        own, odds = load(eta, i), load(scratch, i)
        inverse = 1.0 / ((1.0 + odds) * (1.0 + 2.0 * odds))  # One division serves for both.
        rarer = inverse * (1.0 + 2.0 * odds)  # the chance of the less likely class
        residual = where_positive(own, rarer + (y - 1.0), y - rarer)
        loss += weight * (larger(own, 0.0) - y * own + load(labels, 2 * TILE + i))
        decrement += weight * residual * residual * (odds + 3.0)  # at least 1/curvature
        total += weight * residual
        store(eta, i, weight * residual)
        store(scratch, i, inverse * (1.0 + odds))
    for i in range(len(eta)):
        loss += load(labels, TILE + i) * _log_of_ratio(load(scratch, i))  # log(1 + 1/odds)
    _add_three(sums, loss, decrement, total)


@kernel(inner=True, allocates=False)
def _tweedie(labels: Floats, power: float, eta: Floats, scratch: Floats, sums: Floats) -> None:
    """For a power from 1 (Poisson) to 2 (Gamma)."""
    loss = decrement = total = zero = zero_like(eta)
    _exp_of_sizes(eta, power - 1, len(eta) * (power > 1), scratch)
    _exp_of_sizes(eta, 2 - power, len(eta) * (power < 2), scratch[TILE:])
    for i in range(len(eta)):
        y, weight, constant = load(labels, i), load(labels, TILE + i), load(labels, 2 * TILE + i)
        own, first, second = load(eta, i), load(scratch, i), load(scratch, TILE + i)
        observed = y * (where_positive(own, 1.0 / first, first) if power > 1 else zero + 1.0)
        expected = where_positive(own, second, 1.0 / second) if power < 2 else zero + 1.0
        residual = observed - expected
        if power == 1:
            loss += weight * (y * (constant - own) - residual)
        elif power == 2:
            loss += weight * (residual + own - constant)
        else:
            terms = observed * (1 / (power - 1)) + expected * (1 / (2 - power))
            loss += weight * (terms - constant)
        curvature = (power - 1) * observed + (2 - power) * expected
        decrement += weight * residual * residual / curvature
        total += weight * residual
        store(eta, i, weight * residual)
    _add_three(sums, loss, decrement, total)


@kernel(inner=True, allocates=False)
def expand_classes(labels: Floats, n_classes: int, eta: Floats, odds: Floats, sums: Floats) -> None:
    """As `expand`, for one multinomial fit. Here the lanes hold rows, and a class fills a tile.

    `sums` has three rows for each class.
    """
    height, zero = TILE // LANES, zero_like(eta)
    for i in range(height):
        top = load(eta, i)
        for k in range(1, n_classes):
            top = larger(top, load(eta, k * height + i))
        for k in range(n_classes):
            store(eta, k * height + i, load(eta, k * height + i) - top)
    _exp_of_sizes(eta, 1.0, n_classes * height, odds)
    for i in range(height):
        y, weight = load(labels, i), load(labels, TILE + i)
        own = others = logit = zero
        for k in range(n_classes):
            differs, value = abs(y - 1.0 * k), 1.0 / load(odds, k * height + i)
            store(odds, k * height + i, value)
            others += where_positive(differs, value, zero)
            own += where_positive(differs, zero, value)
            logit += where_positive(differs, zero, load(eta, k * height + i))
        share = weight / (own + others)
        for k in range(n_classes):
            value = load(odds, k * height + i)
            residual = share * where_positive(abs(y - 1.0 * k), zero - value, others)
            store(eta, k * height + i, residual)
            store(sums, 3 * k + 2, load(sums, 3 * k + 2) + residual)
        # For the likeliest class `own` is 1, so a tiny loss keeps its digits.
        loss = _log1p(others + (own - 1.0), n_classes) - logit
        _add_three(sums, weight * loss, weight * others / own, zero)


@kernel(inner=True, allocates=False)
def _log1p(x: Lanes, limit: int) -> Lanes:
    """For 1 + x from 1 to `limit`. It is halved until the series applies."""
    logarithm = 0.0 * x
    while limit > 2:
        logarithm = where_positive(x - 1.0, logarithm + np.log(2.0), logarithm)
        x, limit = where_positive(x - 1.0, 0.5 * (x - 1.0), x), (limit + 1) // 2
    return logarithm + _log_of_ratio(x / (2.0 + x))


@kernel(inner=True, allocates=False)
def _add_three(sums: Floats, first: Lanes, second: Lanes, third: Lanes) -> None:
    for k, value in enumerate((first, second, third)):
        store(sums, k, load(sums, k) + value)


@kernel(inner=True, allocates=False)
def _exp_of_sizes(x: Floats, factor: float, count: int, out: Floats) -> None:
    """exp|factor·x|. A series gives u = exp(2⁻¹⁰ of that) − 1, and u² + 2u doubles the exponent.

    Each operation waits for the last, so they go in short loops whose rows can overlap.
    """
    for i in range(count):
        t = smaller(abs(load(x, i)) * factor, _LARGEST_EXPONENT) * 2.0**-10
        square = t * t
        u = (1 / 3628800 + t * (1 / 39916800)) + square * (1 / 479001600)
        u = (1 / 40320 + t * (1 / 362880)) + square * u
        u = (1 / 720 + t * (1 / 5040)) + square * u
        u = (1 / 24 + t * (1 / 120)) + square * u
        store(out, i, t + square * ((1 / 2 + t * (1 / 6)) + square * u))
    for last in range(2):
        for i in range(count):
            u = load(out, i)
            for _ in range(5):
                u = u * u + (u + u)
            store(out, i, u + 1.0 * last)


@kernel(inner=True, allocates=False)
def _log_of_ratio(s: Lanes) -> Lanes:
    """log((1 + s)/(1 − s)), for s from 0 to 1/3. It keeps its digits when s is tiny."""
    square = s * s
    fourth = square * square
    low = (1 + square * (1 / 3)) + fourth * (1 / 5 + square * (1 / 7))
    middle = (1 / 9 + square * (1 / 11)) + fourth * (1 / 13 + square * (1 / 15))
    high = (1 / 17 + square * (1 / 19)) + fourth * (1 / 21 + square * (1 / 23))
    top = (1 / 25 + square * (1 / 27)) + fourth * (1 / 29)
    eighth = fourth * fourth
    return (s + s) * (low + eighth * (middle + eighth * (high + eighth * top)))
