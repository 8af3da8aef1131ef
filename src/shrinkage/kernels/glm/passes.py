"""The loss and gradient of several fits in one pass over X, with one fit in each lane.

With so few fits, BLAS would spend longer repacking X than multiplying. A `Query` holds what is
asked, and receives the answer. `by_row` is (rows, 4): y, weight, constant and offset.
"""

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.families import Binomial, Multinomial, family_named
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.glm.losses import LOGIT, TILE, expand, expand_classes
from shrinkage.kernels.lanes import LANES, aligned, load, prefetch, store, zero_like
from shrinkage.kernels.linalg.vectors import add
from shrinkage.kernels.linalg.vectors import dot as dot_dense
from shrinkage.kernels.sources.sparse import Compressed, dot, subtract

# A larger X is fetched a tile ahead. The sizes of a cache line and of one request are in bytes.
_CACHED_VALUES, _LINE, _BURST = 2**18, 64, 48 * 64

Query = tuple[float, Floats, Floats, Floats, Floats, Floats]
"""The family's power, or minus its number of classes; (fits, 1 + columns) coefficients of
[1, (X − means)·factors]; those means and factors; (fits, 3 + columns) zeros that receive the loss,
the decrement and the gradient; and (fits, rows) for the weighted residuals, or an array without
rows."""


def _by_numpy(x: Floats, by_row: Floats, query: Query) -> None:
    power, coefs, means, factors, sums, residuals = query
    family = Binomial() if power == LOGIT else family_named("tweedie", abs(power))
    family = Multinomial(int(-power)) if power < 0 else family
    (y, weights, _, offset), slopes = by_row.T, coefs[:, 1:] * factors
    eta = slopes @ x.T + (coefs[:, 0] - slopes @ means)[:, None] + offset
    by_fit = eta.reshape(-1, *family.shape, len(y)).swapaxes(1, -1)
    loss, residual, decrement = family.expansion(y, by_fit)
    residual = residual.swapaxes(1, -1).reshape(eta.shape) * weights
    sums[:: len(eta) // len(loss), :2] = np.transpose([loss @ weights, decrement @ weights])
    sums[:, 2] = residual.sum(axis=1)
    sums[:, 3:] = (residual @ x - sums[:, 2:3] * means) * factors
    if len(residuals):
        residuals[:] = residual


def _dense_by_numpy(x: Floats, rows: Ints, columns: Ints, by_row: Floats, query: Query) -> None:
    _by_numpy(x[np.add.outer(rows, columns)], by_row, query)


def _sparse_by_numpy(x: Compressed, by_row: Floats, query: Query) -> None:
    _by_numpy(sparse.csc_array(x[::-1], (len(by_row), len(x.starts) - 1)), by_row, query)


@kernel(python=_dense_by_numpy)
def dense_pass(x: Floats, rows: Ints, columns: Ints, by_row: Floats, query: Query) -> None:
    """Entry (i, j) of X is `x[rows[i] + columns[j]]`. Each tile is read twice from the cache."""
    count, width = len(query[1]), len(columns)
    n_groups, height = (count + LANES - 1) // LANES, width + 11
    slopes, totals = aligned(n_groups * height), aligned(n_groups * height)
    eta, scratch = aligned(TILE), aligned(6 * TILE)
    for group in range(n_groups):
        _lay_out(query, group, slopes[group * height :])
    # For its products, a single fit puts neighbouring columns in the lanes.
    is_single = count == 1 and width > 4 * LANES and columns[width - 1] == width - 1
    single = np.zeros((2, width))
    for j in range(width):
        single[0, j] = slopes[j, 0]
    ahead = np.empty(2, np.int64)
    for start in range(0, len(rows), TILE):
        _look_ahead(x, rows, start, ahead)
        tile, own = rows[start : start + TILE], by_row[start : start + TILE]
        for group in range(n_groups):
            top = group * height
            for i in range(len(tile)):
                store(eta, i, load(slopes, top + width) + own[i, 3])
            if is_single:
                for i in range(len(tile)):
                    eta[i, 0] += dot_dense(single[0], x[tile[i] :])
            else:
                _add_products(x, tile, columns, slopes[top:], eta, ahead)
            _expand_tile(own, query, eta, scratch, totals[top:])
            _keep_residuals(query, group, eta, start, len(tile))
            if is_single:
                for i in range(len(tile)):
                    add(single[1], eta[i, 0], x[tile[i] :])
            else:
                _add_products(x, columns, tile, eta, totals[top + 3 :], ahead)
    for j in range(width):
        totals[3 + j, 0] += single[1, j]
    for group in range(n_groups):
        _collect(query, group, totals[group * height :])


@kernel(python=_dense_by_numpy)
def multinomial_pass(x: Floats, rows: Ints, columns: Ints, by_row: Floats, query: Query) -> None:
    """As `dense_pass`, with a row of coefficients for each class of each fit."""
    count, width = len(query[1]), len(columns)
    n_groups, height = (count + LANES - 1) // LANES, width + 11
    slopes, totals = aligned(n_groups * height), aligned(n_groups * height)
    n_classes, per_tile = int(-query[0]), TILE // LANES
    by_lane, labels, sums = aligned(TILE), aligned(3 * TILE), aligned(3 * count)
    eta, odds = aligned(n_groups * TILE), aligned(n_classes * per_tile)
    by_model = eta.reshape(n_groups * LANES, TILE)
    for group in range(n_groups):
        _lay_out(query, group, slopes[group * height :])
    ahead = np.empty(2, np.int64)
    for start in range(0, len(rows), TILE):
        _look_ahead(x, rows, start, ahead)
        tile = rows[start : start + TILE]
        _rows_in_lanes(by_row[start : start + TILE], labels)
        for group in range(n_groups):
            for i in range(TILE):
                store(by_lane, i, load(slopes, group * height + width))
            _add_products(x, tile, columns, slopes[group * height :], by_lane, ahead)
            for lane in range(LANES):
                for i in range(TILE):
                    by_model[np.uint64(group * LANES + lane), i] = by_lane[i, lane]
        for model in range(0, count, n_classes):
            expand_classes(labels, n_classes, eta[model * per_tile :], odds, sums[3 * model :])
        for group in range(n_groups):
            for lane in range(LANES):
                for i in range(TILE):
                    by_lane[i, lane] = by_model[np.uint64(group * LANES + lane), i]
            _keep_residuals(query, group, by_lane, start, len(tile))
            _add_products(x, columns, tile, by_lane, totals[group * height + 3 :], ahead)
    for row in range(3 * count):
        model = row // 3
        for lane in range(LANES):
            totals[model // LANES * height + row % 3, model % LANES] += sums[row, lane]
    for group in range(n_groups):
        _collect(query, group, totals[group * height :])


@kernel(python=_sparse_by_numpy)
def sparse_pass(x: Compressed, by_row: Floats, query: Query) -> None:
    """If the residuals are asked for, the gradient is left out."""
    count, width, n_rows = len(query[1]), len(query[2]), len(by_row)
    eta, scratch = aligned(n_rows), aligned(6 * TILE)
    n_gradients = 0 if len(query[5]) else width
    if count == 1:  # Plain numbers keep an eighth as much in the cache.
        _, coefs, means, factors, sums, _ = query
        single, totals, intercept = np.zeros(n_rows), aligned(3), coefs[0, 0]
        for j in range(width):
            subtract(x, j, -coefs[0, 1 + j] * factors[j], single)
            intercept -= coefs[0, 1 + j] * factors[j] * means[j]
        for i in range(n_rows):
            eta[i, 0] = single[i] + intercept + by_row[i, 3]
        _expand_all(by_row, query, 0 * count, eta, scratch, totals)
        for i in range(n_rows):
            single[i] = eta[i, 0]
        sums[0, 0], sums[0, 1], sums[0, 2] = totals[0, 0], totals[1, 0], totals[2, 0]
        for j in range(n_gradients):
            sums[0, 3 + j] = (dot(x, j, single) - sums[0, 2] * means[j]) * factors[j]
        return
    slopes = aligned(width + 1)
    for group in range((count + LANES - 1) // LANES):
        totals = aligned(3 + width)
        _lay_out(query, group, slopes)
        for i in range(n_rows):
            store(eta, i, load(slopes, width) + by_row[i, 3])
        for j in range(width):
            subtract(x, j, 0.0 - load(slopes, j), eta)
        _expand_all(by_row, query, group, eta, scratch, totals)
        for j in range(n_gradients):
            store(totals, 3 + j, dot(x, j, eta))
        _collect(query, group, totals)


@kernel(inner=True, allocates=False)
def _expand_all(
    by_row: Floats, query: Query, group: int, eta: Floats, scratch: Floats, totals: Floats
) -> None:
    for start in range(0, len(by_row), TILE):
        _expand_tile(by_row[start : start + TILE], query, eta[start:], scratch, totals)
    _keep_residuals(query, group, eta, 0 * group, len(by_row))


@kernel(inner=True, allocates=False)
def _expand_tile(
    by_row: Floats, query: Query, eta: Floats, scratch: Floats, totals: Floats
) -> None:
    """One fit would leave the other lanes idle, so its rows are packed into them."""
    labels, packed, count = scratch[3 * TILE :], scratch[2 * TILE :], len(by_row)
    is_single, height = len(query[1]) == 1, (count + LANES - 1) // LANES
    if is_single:
        _rows_in_lanes(by_row, labels)
        for i in range(height * LANES):
            packed.flat[i] = eta[min(i, count - 1), 0]
    else:
        for i in range(count):
            for k in range(3):
                store(labels, k * TILE + i, zero_like(eta) + by_row[i, k])
    expand(labels, query[0], packed[:height] if is_single else eta[:count], scratch, totals)
    if is_single:
        for i in range(count):
            eta[i, 0] = packed.flat[i]
        for k in range(3):
            for lane in range(1, LANES):
                totals[k, 0], totals[k, lane] = totals[k, 0] + totals[k, lane], 0.0


@kernel(inner=True, allocates=False)
def _rows_in_lanes(by_row: Floats, labels: Floats) -> None:
    """The last row fills the rest of the tile, without weight."""
    for i in range(TILE):
        row = min(i, len(by_row) - 1)
        labels.flat[i], labels.flat[2 * TILE * LANES + i] = by_row[row, 0], by_row[row, 2]
        labels.flat[TILE * LANES + i] = by_row[row, 1] * (row == i)


@kernel(inner=True, allocates=False)
def _lay_out(query: Query, group: int, slopes: Floats) -> None:
    """The slopes of a group of fits for the columns as they are stored, and then the intercept."""
    _, coefs, means, factors, _, _ = query
    for lane in range(min(LANES, len(coefs) - group * LANES)):
        own = coefs[group * LANES + lane]
        intercept = own[0]
        for j in range(len(means)):
            slope = slopes[j, lane] = own[1 + j] * factors[j]
            intercept -= slope * means[j]
        slopes[len(means), lane] = intercept


@kernel(inner=True, allocates=False)
def _collect(query: Query, group: int, totals: Floats) -> None:
    _, _, means, factors, sums, _ = query
    for lane in range(min(LANES, len(sums) - group * LANES)):
        own = sums[group * LANES + lane]
        own[0], own[1], own[2] = totals[0, lane], totals[1, lane], totals[2, lane]
        for j in range(len(means)):
            own[3 + j] = (totals[3 + j, lane] - own[2] * means[j]) * factors[j]


@kernel(inner=True, allocates=False)
def _keep_residuals(query: Query, group: int, tile: Floats, start: int, count: int) -> None:
    residuals = query[5]
    for lane in range(min(LANES, len(residuals) - group * LANES)):
        for i in range(count):
            residuals[group * LANES + lane, start + i] = tile[i, lane]


@kernel(inner=True, allocates=False)
def _add_products(
    x: Floats, outer: Ints, inner: Ints, vectors: Floats, out: Floats, ahead: Ints
) -> None:
    """`out[i] += Σ x[outer[i] + inner[k]]·vectors[k]`. It also writes up to seven rows beyond.

    Meanwhile it fetches memory from between the addresses `ahead`, and moves the first along.
    """
    last = len(outer) - 1
    for i in range(0, len(outer), 8):
        i0, i1, i2 = outer[i], outer[min(i + 1, last)], outer[min(i + 2, last)]
        i3, i4, i5 = outer[min(i + 3, last)], outer[min(i + 4, last)], outer[min(i + 5, last)]
        i6, i7 = outer[min(i + 6, last)], outer[min(i + 7, last)]
        for address in range(ahead[0], min(ahead[0] + _BURST, ahead[1]), _LINE):
            prefetch(address)
        ahead[0] += _BURST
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
def _look_ahead(x: Floats, rows: Ints, start: int, ahead: Ints) -> None:
    """The addresses of the next tile's first row, and of the row after that tile."""
    ahead[0] = ahead[1] = 0
    if len(x) > _CACHED_VALUES and start + 2 * TILE < len(rows):
        for side in range(2):
            ahead[side] = np.int64(x.ctypes.data) + 8 * np.int64(rows[start + (side + 1) * TILE])
