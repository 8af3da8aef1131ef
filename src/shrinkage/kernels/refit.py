"""Least squares on each of a run of overlapping sets of columns, by updating one factor."""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import delete, extend, solve_backward, solve_forward


@kernel()
def refit_supports(
    gram: Floats,
    xy: Floats,
    supports: Mask,
    tolerance: float,
    factor: Floats,
    coefs: Floats,
    stop: Mask,
) -> None:
    """Fill each row of `coefs`, which is zero, with the fit on that row of `supports`.

    A column that depends on the others, to within `tolerance`, stays at zero. `factor` is scratch
    space for the largest support.
    """
    members, is_member = np.empty(len(factor), np.int64), np.zeros(len(xy), np.bool_)
    half, solution = np.empty(len(factor)), np.empty(len(factor))
    size: Any = np.int64(0)
    solved = size  # `half` is L⁻¹xy up to row `solved`
    for step in range(len(supports)):
        if stop[0]:
            return
        for admitting in (False, True):
            if admitting:
                start = size
                for j in range(len(xy)):
                    if supports[step, j] and not is_member[j]:
                        members[size], is_member[j] = j, True
                        for k in range(size + 1):
                            factor[size, k] = gram[j, members[k]]
                        size += 1
                extend(factor, start, size, tolerance)
            for i in range(size - 1, -1, -1):
                if factor[i, i] == np.inf or not supports[step, members[i]]:
                    delete(factor, i, size)
                    is_member[members[i]], size, solved = False, size - 1, min(solved, i)
                    for k in range(i, size):
                        members[k] = members[k + 1]
        for i in range(solved, size):
            half[i] = xy[members[i]]
        solve_forward(factor, half, solved, size)
        solved = size
        for i in range(size):
            solution[i] = half[i]
        solve_backward(factor, solution, size)
        for i in range(size):
            coefs[step, members[i]] = solution[i]
