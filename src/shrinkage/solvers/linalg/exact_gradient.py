"""The loss's gradient from the original rows, free of the rounding in G. It takes one pass."""

import math

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.linalg.compensated import add_gradient
from shrinkage.problem.gram import Gram
from shrinkage.sources.base import Block


def exact_gradient(
    gram: Gram, columns: Ints, target: int, intercept: float, slopes: Floats
) -> tuple[Floats, float, float]:
    """For a model in the data's own units: Z'r on the columns, the mean residual, and the RSS."""
    means = gram.means[columns]

    def on_block(block: Block) -> tuple[Floats, float]:
        sums = np.zeros((2, len(columns) + 1))
        x, y = np.array(block.dense(), order="C"), block.y[:, target].copy()
        return sums, add_gradient(x, y, block.weights.copy(), intercept, slopes, means, *sums)

    totals = gram.source.reduce(on_block, _merge, gram.cells, columns)
    assert totals is not None
    sums = totals[0].sum(axis=0) / gram.weight
    return sums[:-1] / gram.scales[columns], float(sums[-1]), totals[1]


def _merge(first: tuple[Floats, float], second: tuple[Floats, float]) -> tuple[Floats, float]:
    terms = np.vstack([first[0], second[0]]).T.tolist()
    high = [math.fsum(column) for column in terms]
    low = [math.fsum([*column, -total]) for column, total in zip(terms, high, strict=True)]
    return np.array([high, low]), first[1] + second[1]
