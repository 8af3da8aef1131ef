"""Ridge with far more columns than rows.

The solution lies in the span of the rows. With A the columns in the penalty's units and AA' = LL',
the same fit is ridge on the columns of L, of which there are no more than rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, solve_triangular

from shrinkage.arrays import Floats
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.problem.gram import Scaling
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.penalty import Penalty, unpenalised
from shrinkage.sources.dense import DenseSource


def solve_in_row_space(
    gram: LazyGram, penalties: ColumnPenalties, solve: Callable[[TrainingSet, Penalty], Path]
) -> Floats:
    """(alphas, classes, 1 + columns) coefficients. `solve` fits the smaller problem."""
    units = np.divide(
        1, np.sqrt(penalties.l2), out=np.zeros(gram.n_columns), where=penalties.l2 > 0
    )
    factor, order, rank, _ = lapack.dpstrf(gram.row_products(units), lower=True)
    factor, free = np.tril(factor[:, :rank]), np.flatnonzero(unpenalised(penalties))
    x = np.hstack([factor[np.argsort(order)], gram.gather(free).dense().T])
    whole, rows = gram.source, gram.rows
    source = DenseSource(x / gram.root_weights[:, None], whole.y[rows], whole.weights[rows])
    source = source.with_family(whole.family, None if whole.offset is None else whole.offset[rows])
    data = TrainingSet(Problem(source, Scaling(gram.scaling.center)), is_final=False)
    path = solve(data, Penalty(0.0, 1.0 * (np.arange(x.shape[1]) < rank)))

    small = np.moveaxis(path.coefs, 1, -1).reshape(path.intercepts.size, -1)
    duals = np.zeros((len(small), len(rows)))
    duals[:, order[:rank] - 1] = solve_triangular(factor[:rank], small[:, :rank].T, 1, True).T
    coefs = np.column_stack([path.intercepts.ravel(), gram.correlate(duals) * units**2])
    coefs[:, 1 + free] = small[:, rank:]
    return coefs.reshape(len(path), -1, gram.n_columns + 1)
