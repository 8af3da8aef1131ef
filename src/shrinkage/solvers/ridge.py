"""Ridge regression:

    minimise  RSS + alpha·Σ factor_j·b_j²

A few alphas take a Cholesky factor each; many share one `spectrum`, which for a large problem is
that of a Krylov space if a small one will do. Sparse data too large to factor take conjugate
gradients. Bounds make it an elastic net, and are handled there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.linalg.cholesky import extend
from shrinkage.kernels.optimality import GRADIENT_NOISE
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram, by_rows
from shrinkage.problem.problem import factorable_side
from shrinkage.results import Path
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.linalg.exact_gradient import exact_gradient
from shrinkage.solvers.linalg.lanczos import RESIDUAL
from shrinkage.solvers.linalg.qr import TRUSTED_CONDITION, condition_of
from shrinkage.solvers.linalg.spectrum import Spectrum, decompose, krylov_spectrum
from shrinkage.solvers.penalty import Penalty
from shrinkage.stacking import stack_paths
from shrinkage.threads import check_stop, threaded_blas

_FEW_TARGETS = 4  # Refinement takes a pass for each.
# One step of refinement doubles the correct digits, and this condition leaves at least four.
_REFINABLE_CONDITION = 1e12


def ridge_weights(gram: Gram, penalty: Penalty) -> Floats:
    """The penalty's weight on each squared coefficient of Z; infinite for a column that is out."""
    return np.where(gram.varies, penalty.factors * gram.penalty_scales**2, np.inf)


def ridge_grid(gram: Gram, penalty: Penalty, count: int | None = None) -> Floats:
    """Falling alphas from nearly total shrinkage to nearly none.

    By default they are round numbers, five to a decade. A `count` of them follows the data's
    scales exactly, and goes on down to the least alpha that needs no second pass over the rows.
    """
    weights = ridge_weights(gram, penalty)
    spreads = gram.weight / weights[(weights > 0) & (weights < np.inf)]
    if not len(spreads):
        return np.ones(1)
    top = 100 * spreads.sum()
    if count is not None:
        return np.geomspace(top, 1e-8 * max(spreads.sum(), 100 * spreads.max()), count)
    first, last = np.ceil(np.log10(top)), np.floor(np.log10(1e-4 * spreads.min()))
    return 10.0 ** (np.arange(5 * first, 5 * last - 1, -1) / 5)


def ridge_path(
    gram: Gram, alphas: Floats, penalty: Penalty, spectrum: Spectrum | None = None
) -> Path:
    """The solutions in the order of `alphas`, for one or several targets."""
    side, weights = factorable_side(gram), ridge_weights(gram, penalty)
    solver, ridges = _RidgeSolver(gram, penalty), alphas / gram.weight
    columns = np.flatnonzero(weights < np.inf)
    if side == "columns" and not alphas.all():
        unpenalised = replace(least_squares(gram.full(), columns), solver=solver)
        if not alphas.any():
            return unpenalised.take([0] * len(alphas))
        both = stack_paths([unpenalised, ridge_path(gram, alphas[alphas > 0], penalty, spectrum)])
        return both.take(np.where(alphas > 0, np.cumsum(alphas > 0), 0))

    if side == "columns" and strategy().solver != "conjugate gradients":
        gram = gram.full()
    coefs = losses = df = iterations = None
    name, wide = "spectrum" if spectrum else _choice(gram, len(alphas)), by_rows(gram)
    if name == "Krylov":
        most = min(gram.n_columns // 4, strategy().krylov_size)
        spectrum = krylov_spectrum(gram, weights, float(ridges.min()), most)
        name = name if spectrum else "spectrum" if side else "conjugate gradients"
    if name == "conjugate gradients" and isinstance(gram, LazyGram):
        coefs, iterations = _iterate(gram, weights, ridges)
    elif name == "Cholesky":
        coefs = _by_rows(wide, weights, ridges) if wide else _by_columns(gram, weights, ridges)
    if coefs is None:
        if spectrum is None:
            name, spectrum = "spectrum", decompose(gram, weights, float(ridges.min()))
        kept = 1 / (1 + ridges[:, None] / spectrum.eigenvalues)
        coefs, df = spectrum.coefs(kept), None if name == "Krylov" else kept.sum(axis=1)
        losses = spectrum.losses(spectrum.damping(ridges))

    l2, gaps = np.where(weights < np.inf, weights, 0.0), np.zeros(len(alphas))
    from_gradients = np.empty((len(alphas), len(gram.targets)))
    for index in range(len(gram.targets)):
        target, own = gram.for_target(index), np.ascontiguousarray(coefs[:, :, index])
        gradients = target.xy - gram.multiply(own)
        from_gradients[:, index] = target.yy - np.einsum("sj,sj->s", own, target.xy + gradients)
        gaps += _gaps(own, gradients * (weights < np.inf), np.outer(ridges, l2), target.yy)
    return gram.path(
        np.arange(gram.n_columns),
        coefs,
        from_gradients if losses is None else losses,
        alphas=alphas,
        gaps=gaps,
        iterations=iterations,
        df=df,
        solver=solver,
        solved_by=name,
    )


def _choice(gram: Gram, n_alphas: int) -> str:
    rules, side = strategy(), min(gram.n_rows, gram.n_columns)
    name = "Cholesky" if n_alphas <= rules.few_alphas else "spectrum"
    if factorable_side(gram) is None:
        name = "conjugate gradients"
    # With dense wide data each product is a pass over X, and the spectrum is as quick.
    suits_krylov = len(gram.targets) == 1 and (gram.is_sparse or not by_rows(gram))
    if suits_krylov and n_alphas > rules.few_alphas and side >= rules.krylov_from:
        name = "Krylov"
    return rules.pick(name, "Cholesky", "spectrum", "conjugate gradients")


def _gaps(coefs: Floats, gradients: Floats, curvatures: Floats, yy: float) -> Floats:
    """The duality gap is Σ violation² / (2·curvature), beyond the rounding of the gradient.

    The dual point is projected off the unpenalised columns, whose own curvature is 1.
    """
    noise = GRADIENT_NOISE * (np.sqrt(yy) + np.abs(coefs).sum(axis=1, keepdims=True))
    violations = np.maximum(np.abs(gradients - curvatures * coefs) - noise, 0.0)
    return (violations**2 / np.where(curvatures > 0, curvatures, 1.0)).sum(axis=1) / 2


@dataclass(frozen=True, eq=False)
class _RidgeSolver:
    gram: Gram
    penalty: Penalty

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return ridge_path(self.gram, alphas, self.penalty)

    def degrees_of_freedom(self, path: Path) -> Floats:
        self.gram.require_unchanged()
        ridges = path.alphas / self.gram.weight
        spectrum = decompose(self.gram, ridge_weights(self.gram, self.penalty), float(ridges.min()))
        return (1 - spectrum.damping(ridges)).sum(axis=1)


def _factored(matrix: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """Overwrite a symmetric matrix; return its solver, and its condition at a unit diagonal."""
    scales = 1 / np.sqrt(np.maximum(matrix.diagonal(), 1e-300))[:, None]
    matrix *= scales
    matrix *= scales.T
    upper = _cholesky(matrix)
    condition = condition_of(upper) if np.isfinite(upper.diagonal()).all() else np.inf
    return (
        lambda right: cho_solve((upper, False), right * scales, check_finite=False) * scales,
        condition,
    )


def _cholesky(matrix: Floats) -> Floats:
    """The upper factor, in Fortran order. Its diagonal is not finite if there is none."""
    if len(matrix) < strategy().threaded_factor:
        extend(matrix, 0, len(matrix), 0.0)
        return matrix.T
    with threaded_blas(np.inf):
        try:
            return np.linalg.cholesky(matrix).T
        except np.linalg.LinAlgError:
            return np.full_like(matrix, np.inf)


def _by_columns(gram: Gram, weights: Floats, ridges: Floats) -> Floats | None:
    """Solve with G, and refine on the rows if a few digits are lost. None if too many are."""
    columns = np.flatnonzero(weights < np.inf)
    xy = gram.xy.reshape(gram.n_columns, -1)
    coefs = np.zeros((len(ridges), *xy.shape))
    refinable = gram.may_reread and len(gram.targets) <= _FEW_TARGETS
    for step, ridge in enumerate(ridges if len(columns) else ()):
        matrix, diagonal = gram.block(columns), ridge * weights[columns]
        matrix.flat[:: len(columns) + 1] += diagonal
        solve, condition = _factored(matrix)
        if condition > (_REFINABLE_CONDITION if refinable else TRUSTED_CONDITION):
            return None
        solution = solve(xy[columns])
        if condition > TRUSTED_CONDITION:
            solution += solve(_gradients(gram, columns, solution) - diagonal[:, None] * solution)
        coefs[step, columns] = solution
    return coefs


def _gradients(gram: Gram, columns: Ints, coefs: Floats) -> Floats:
    slopes = coefs.T / gram.scales[columns]
    models = zip(
        gram.targets.tolist(), gram.y_mean - slopes @ gram.means[columns], slopes, strict=True
    )
    return np.transpose([exact_gradient(gram, columns, k, b0, b.copy())[0] for k, b0, b in models])


def _by_rows(gram: LazyGram, weights: Floats, ridges: Floats) -> Floats | None:
    if not (weights.all() and gram.varies.any()):
        return None
    products = gram.row_products(1 / np.sqrt(weights))
    if gram.scaling.center:  # ỹ has no part in this null direction, so any eigenvalue will do.
        products += np.outer(gram.root_weights, gram.root_weights * products.diagonal().mean())
    coefs = np.zeros((len(ridges), gram.n_columns, len(gram.targets)))
    for step, ridge in enumerate(ridges):
        matrix = products.copy()
        matrix.flat[:: gram.n_rows + 1] += ridge
        solve, condition = _factored(matrix)
        if condition > TRUSTED_CONDITION:
            return None
        dual = solve(np.atleast_2d(gram.y).T)
        coefs[step] = (gram.correlate(dual.T) / weights).T
    return coefs


def _iterate(gram: LazyGram, weights: Floats, ridges: Floats) -> tuple[Floats, Ints]:
    usable = weights < np.inf
    weights = np.where(usable, weights, 0.0)
    z = gram.gather(np.arange(gram.n_columns), 1.0 * usable).compressed()
    xy = gram.xy.reshape(gram.n_columns, -1) * usable[:, None]
    coefs, latest = np.zeros((len(ridges), *xy.shape)), np.zeros(xy.shape)
    iterations = np.zeros(len(ridges), dtype=np.int64)
    for step in np.argsort(-ridges):
        diagonal = ridges[step] * weights

        def apply(vector: Floats, diagonal: Floats = diagonal, step: int = step) -> Floats:
            check_stop()
            iterations[step] += 1
            return z.multiply(vector) + diagonal * vector

        preconditioner = 1 / (1 + diagonal)
        if not ridges[step] and gram.n_columns >= gram.n_rows and weights[usable].all():
            # The iterates then have the least norm in the penalty's own units.
            preconditioner = usable / np.where(usable, weights, 1.0)
        operator = LinearOperator((gram.n_columns,) * 2, apply, dtype=float)
        for target in range(xy.shape[1]):
            latest[:, target], _ = cg(
                operator,
                xy[:, target],
                latest[:, target],
                rtol=RESIDUAL,
                maxiter=20_000,
                M=LinearOperator(operator.shape, preconditioner.__mul__, dtype=float),
            )
        coefs[step] = latest
    return coefs, iterations
