"""Solve steps of an elastic-net path again from the rows, where G lacks the digits.

G squares the condition number, which is too much for columns such as high powers of one variable.
A QR factor of the rows does not. On it, the active-set method goes on from G's solution, and finds
each minimum by orthogonal updates in place of a Cholesky factor.
"""

import numpy as np
from scipy.linalg import qr, qr_delete, qr_insert, solve_triangular

from shrinkage.arrays import EPSILON, Floats
from shrinkage.choose import strategy
from shrinkage.kernels.optimality import GRADIENT_NOISE, PROJECTED, ColumnPenalties
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE, misses
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.penalty import Penalty, gaps_of
from shrinkage.solvers.screening import largest
from shrinkage.solvers.verifier import ByColumn
from shrinkage.stacking import with_steps
from shrinkage.threads import check_stop

NAME = "QR active set"
_CANDIDATES = 100
# A column that depends on the others gets this pivot, so that the step runs on until one leaves.
_LEAST_PIVOT = 1e-14


def mended(gram: Gram, penalty: Penalty, path: Path, tol: float | None, max_iter: int) -> Path:
    """`path`, with the steps that miss their tolerance solved again if that is affordable."""
    rules, coefs = strategy(), path.values * gram.scales[path.columns]
    # Where the fit is a small difference of huge terms, the gap is itself only rounding.
    blind = np.square(coefs).sum(axis=1) * EPSILON > 1e-8 * gram.yy
    missed = blind | misses(path, tol and max(tol, EXACT_TOLERANCE))
    missed &= path.iterations < max_iter
    if rules.solver:
        missed[:] = rules.solver == NAME
    if not missed.any() or not gram.may_reread:
        return path
    steps, columns = np.flatnonzero(missed), path.columns
    if len(path) > 1 and len(steps) * len(columns) ** 2 * (len(columns) + 50) > rules.most_mending:
        return path

    alphas, penalties = path.alphas[steps], penalty.per_column(gram)
    coefs, rounds = path.coefs[steps] * gram.scales, np.zeros(len(steps), dtype=int)
    coefs = np.clip(coefs, penalties.lower, penalties.upper)
    while True:
        gradients = gram.xy - gram.multiply(coefs[:, columns], columns)
        noise = GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(coefs).sum(axis=1, keepdims=True))
        excess = ByColumn(penalties).excess(gradients, alphas[:, None]) / (noise + 1e-300)
        excess[:, columns] = -np.inf
        if rounds.any() and excess.max() <= 1:
            break
        # A column whose gradient is within rounding of its threshold may belong in the model too.
        columns = np.append(columns, largest(excess.max(axis=0), _CANDIDATES, -PROJECTED))
        factor, own = qr_factor(gram, columns, from_rows=True), penalties.take(columns)
        root = factor.root(gram.n_columns)[:, columns]
        residuals = np.empty((len(steps), len(root)))
        for step, alpha in enumerate(alphas):
            found = _solve(root, factor.projections, own, alpha, coefs[step, columns], max_iter)
            coefs[step, columns], residuals[step], rounds[step] = found
    losses = factor.loss + np.square(residuals).sum(axis=1)
    gaps = gaps_of(coefs[:, columns], residuals @ root, losses, alphas, own, gram.yy)
    again = gram.path(
        columns,
        coefs[:, columns],
        losses,
        alphas=alphas,
        gaps=gaps,
        iterations=rounds,
        solved_by=NAME,
    )
    return with_steps(path, steps, again, np.arange(len(steps)))


def _solve(
    root: Floats, y: Floats, penalties: ColumnPenalties, alpha: float, coefs: Floats, max_iter: int
) -> tuple[Floats, Floats, int]:
    """From `coefs`, the minimum of ½|y − root·b|² plus the penalty; its residual; and the rounds.

    The residual is formed from the orthogonal factor, since y − root·b would cancel.
    """
    slopes, lower, upper = alpha * penalties.l1, penalties.lower, penalties.upper
    ridge = np.sqrt(alpha * penalties.l2) + _LEAST_PIVOT
    a, y = np.vstack([root, np.diag(ridge)]), np.pad(y, (0, len(ridge)))
    members = np.flatnonzero((coefs != 0) & (lower < coefs) & (coefs < upper)).tolist()
    signs, least = np.sign(coefs), np.inf
    # A column gets one try until the objective falls, so that rounding cannot cause a cycle.
    tried = np.zeros(len(coefs), dtype=bool)
    q, r = qr(a[:, members]) if members else (np.eye(len(a)), a[:, :0])
    for rounds in range(1, max_iter + 1):  # noqa: B007
        check_stop()
        k, old, pinned = len(members), coefs[members], coefs.copy()
        pinned[members] = 0.0
        rotated = (y - a @ pinned) @ q
        held = solve_triangular(r[:k], (slopes * signs)[members], trans=1) if k else old
        change = solve_triangular(r[:k], rotated[:k] - held) - old if k else old
        # Each member may move as far as a bound, or as far as zero if it has an L1 term.
        ends = np.where(change > 0, upper[members], lower[members])
        crosses = ((slopes * signs)[members] * change < 0) & (ends * signs[members] < 0)
        ends[crosses] = 0.0
        shares = np.divide(ends - old, change, out=np.full(k, np.inf), where=change != 0)
        reach = shares.min(initial=1.0)
        coefs[members] = np.clip(old + reach * change, lower[members], upper[members])
        if reach < 1:
            place = int(shares.argmin())
            leaver = members.pop(place)
            coefs[leaver] = ends[place]
            q, r = qr_delete(q, r, place, which="col")
            continue
        loss = np.square(rotated[k:]).sum() + held @ held + 2 * slopes @ np.abs(coefs)
        if loss < least * (1 - 1e-14):
            least, tried[:] = loss, False
        residual = q @ np.append(held, rotated[k:])
        gradient = residual @ a
        signs = np.where(coefs != 0, np.sign(coefs), np.sign(gradient))
        gradient -= slopes * signs
        may_move = np.where(gradient > 0, coefs < upper, coefs > lower) & ~tried
        excess = np.where(coefs != 0, np.abs(gradient), gradient * signs) * may_move
        excess[members] = 0.0
        if excess.max(initial=0.0) <= 4 * EPSILON * np.linalg.norm(y):
            break
        members.append(int(excess.argmax()))
        tried[members[-1]] = True
        q, r = qr_insert(q, r, a[:, members[-1]], k, which="col")
    return coefs, (y - a @ coefs if rounds == max_iter else residual)[: len(root)], rounds
