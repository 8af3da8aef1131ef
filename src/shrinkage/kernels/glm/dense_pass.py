"""The loss and gradient of several fits on dense rows, with one fit in each lane.

A tile of rows is multiplied by the coefficients, turned into residuals, and multiplied again while
it is still in the cache. With so few fits, BLAS would spend longer repacking X than multiplying.
The losses are those of `families`, which the tests compare them with.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.families import Binomial, family_named
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import (
    LANES,
    Lanes,
    aligned,
    larger,
    load,
    smaller,
    store,
    where_positive,
    zero_like,
)

#: In place of the power of a Tweedie family, this stands for the binomial.
LOGIT = 0.5
_TILE = 64
_LARGEST_EXPONENT = 300.0


def _by_numpy(
    x: Floats, rows: Ints, columns: Ints, by_row: Floats, power: float, *rest: Floats
) -> None:
    coefs, means, factors, sums = rest
    z = np.column_stack([np.ones(len(rows)), (x[np.add.outer(rows, columns)] - means) * factors])
    family = Binomial() if power == LOGIT else family_named("tweedie", power)
    y, weights, offset = by_row.T
    loss, residual, decrement = family.expansion(y, coefs @ z.T + offset)
    sums += np.column_stack([loss @ weights, decrement @ weights, residual * weights @ z])


@kernel(python=_by_numpy)
def add_gradient_sums(
    x: Floats,
    rows: Ints,
    columns: Ints,
    by_row: Floats,
    power: float,
    coefs: Floats,
    means: Floats,
    factors: Floats,
    sums: Floats,
) -> None:
    """Add the loss, the decrement and the gradient of each row of `coefs` to its row of `sums`.

    Entry (i, j) of X is `x[rows[i] + columns[j]]`, and `by_row` is (rows, 3): y, weight and offset.
    The coefficients are an intercept's, and then those of the columns (X − means)·factors.
    """
    count, width = len(coefs), len(columns)
    n_groups, height = (count + LANES - 1) // LANES, width + 16
    slopes, totals = aligned(n_groups * height), aligned(n_groups * height)
    for fit in range(count):
        top, lane, intercept = fit // LANES * height, fit % LANES, coefs[fit, 0]
        for j in range(width):
            slope = slopes[top + j, lane] = coefs[fit, 1 + j] * factors[j]
            intercept -= slope * means[j]
        slopes[top + width, lane] = intercept
    eta, scratch, pending = aligned(_TILE), aligned(2 * _TILE), aligned(n_groups * 3)
    for start in range(0, len(rows), _TILE):
        tile = rows[start : start + _TILE]
        for group in range(n_groups):
            own = slopes[group * height :]
            for i in range(len(tile)):
                store(eta, i, load(own, width) + by_row[start + i, 2])
            _add_products(x, tile, columns, own, eta)
            if power == LOGIT:
                _binomial(by_row[start : start + _TILE], eta, scratch, pending[3 * group :])
            else:
                _tweedie(by_row[start : start + _TILE], power, eta, scratch, pending[3 * group :])
            _add_products(x, columns, tile, eta, totals[group * height :])
    for fit in range(count):
        group, lane = fit // LANES, fit % LANES
        for k in range(3):
            sums[fit, k] += pending[3 * group + k, lane]
        for j in range(width):
            centred = totals[group * height + j, lane] - pending[3 * group + 2, lane] * means[j]
            sums[fit, 3 + j] += centred * factors[j]


@kernel(inner=True, allocates=False)
def _add_products(x: Floats, outer: Ints, inner: Ints, vectors: Floats, out: Floats) -> None:
    """`out[i] += Σ x[outer[i] + inner[k]]·vectors[k]`. It also writes up to seven rows beyond."""
    last = len(outer) - 1
    for i in range(0, len(outer), 8):
        i0, i1, i2 = outer[i], outer[min(i + 1, last)], outer[min(i + 2, last)]
        i3, i4, i5 = outer[min(i + 3, last)], outer[min(i + 4, last)], outer[min(i + 5, last)]
        i6, i7 = outer[min(i + 6, last)], outer[min(i + 7, last)]
        a = b = c = d = e = f = g = h = zero_like(out)
        for k in range(len(inner)):
            at, vector = inner[k], load(vectors, k)
            a, b = a + x[i0 + at] * vector, b + x[i1 + at] * vector
            c, d = c + x[i2 + at] * vector, d + x[i3 + at] * vector
            e, f = e + x[i4 + at] * vector, f + x[i5 + at] * vector
            g, h = g + x[i6 + at] * vector, h + x[i7 + at] * vector
        for place, total in enumerate((a, b, c, d, e, f, g, h), i):
            store(out, place, load(out, place) + total)


@kernel(inner=True, allocates=False)
def _binomial(by_row: Floats, eta: Floats, scratch: Floats, sums: Floats) -> None:
    """Replace η by the weighted residuals. Add the loss, the decrement and those to `sums`."""
    loss = decrement = total = zero_like(eta)
    _exp_of_sizes(eta, 1.0, len(by_row), scratch)
    for i in range(len(by_row)):
        y, weight, own, odds = by_row[i, 0], by_row[i, 1], load(eta, i), load(scratch, i)
        rarer = 1.0 / (1.0 + odds)  # the chance of the less likely class
        residual = where_positive(own, rarer + (y - 1.0), y - rarer)
        least = y * np.log(y) + (1 - y) * np.log(1 - y) if 0 < y < 1 else 0.0
        loss += weight * (larger(own, 0.0) - y * own + least)
        decrement += weight * residual * residual * (odds + 3.0)  # at least 1/curvature
        total += weight * residual
        store(eta, i, weight * residual)
        store(scratch, i, 1.0 / (1.0 + 2.0 * odds))
    for i in range(len(by_row)):
        loss += by_row[i, 1] * _log_of_ratio(load(scratch, i))  # log(1 + 1/odds)
    _add_three(sums, loss, decrement, total)


@kernel(inner=True, allocates=False)
def _tweedie(by_row: Floats, power: float, eta: Floats, scratch: Floats, sums: Floats) -> None:
    """As `_binomial`, for a power from 1 (Poisson) to 2 (Gamma)."""
    loss = decrement = total = zero = zero_like(eta)
    _exp_of_sizes(eta, power - 1, len(by_row) * (power > 1), scratch)
    _exp_of_sizes(eta, 2 - power, len(by_row) * (power < 2), scratch[_TILE:])
    for i in range(len(by_row)):
        y, weight, own = by_row[i, 0], by_row[i, 1], load(eta, i)
        first, second = load(scratch, i), load(scratch, _TILE + i)
        observed = y * (where_positive(own, 1.0 / first, first) if power > 1 else zero + 1.0)
        expected = where_positive(own, second, 1.0 / second) if power < 2 else zero + 1.0
        residual = observed - expected
        if power == 1:
            loss += weight * (y * ((np.log(y) if y > 0 else 0.0) - own) - residual)
        elif power == 2:
            loss += weight * (residual + own - np.log(y))
        else:
            least = y ** (2 - power) / ((power - 1) * (2 - power))
            loss += weight * (observed * (1 / (power - 1)) + expected * (1 / (2 - power)) - least)
        curvature = (power - 1) * observed + (2 - power) * expected
        decrement += weight * residual * residual / curvature
        total += weight * residual
        store(eta, i, weight * residual)
    _add_three(sums, loss, decrement, total)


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
