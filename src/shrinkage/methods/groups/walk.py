"""Follow falling alphas over one design: block descent, and Newton's method where that stalls."""

import math

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.kernels.block_descent import Blocks, descend
from shrinkage.methods.groups.design import Design
from shrinkage.methods.groups.newton import polish
from shrinkage.problem.memory import require_memory
from shrinkage.threads import check_stop, stop_flag

REMEMBERED = 4
_MAX_POLISHES = 50
# Smaller groups are decomposed all at once faster than they could be looked up.
_WORTH_KEEPING = 6


class Walk:
    """Keeps the larger groups' eigenvectors from one working set to the next."""

    def __init__(self, max_iter: int) -> None:
        self._max_iter = max_iter
        self._spectra: dict[int, tuple[Floats, Floats]] = {}
        self._stalled = False

    def solve(
        self, design: Design, groups: Ints, alphas: Floats, tolerances: Floats, past: Floats
    ) -> tuple[Floats, Ints]:
        """Coefficients (alphas, targets, columns), and the sweeps that each took.

        Only the last `len(tolerances)` alphas are solved. `past` holds the solutions at those
        before, and perhaps a start for the first of them.
        """
        blocks, known = self._blocks(design, groups), len(alphas) - len(tolerances)
        path = np.empty((len(alphas), *past.shape[1:]))
        path[: len(past)] = past
        sweeps = np.zeros(len(path), dtype=np.int64)
        for step, tolerance in enumerate(tolerances, known):
            alpha, coefs = alphas[step], path[step]
            if step >= len(past):
                coefs[:] = _foreseen(design, alphas[: step + 1], path[:step])
            sweeps[step] = self._minimise(design, blocks, alpha, tolerance, coefs)
        return path[known:], sweeps[known:]

    def _minimise(
        self, design: Design, blocks: Blocks, alpha: float, tolerance: float, coefs: Floats
    ) -> int:
        """Descend until that has cost as much as a polish; less long, if it stalled last time."""
        problem = design.matrix, design.by_rows, design.target, blocks, alpha, coefs, design.y_norm
        haste, sweeps, polishes = 3 if self._stalled else 1, 0, 0
        while polishes < _MAX_POLISHES:
            allowed = 4 if polishes else _patience(design, coefs) // haste
            spent, done = descend(
                *problem, tolerance, min(allowed, self._max_iter - sweeps), stop_flag()
            )
            check_stop()
            sweeps += spent
            if done or sweeps >= self._max_iter:
                break
            if polishes or 1.5 * sweeps >= _patience(design, coefs) // haste:
                coefs[:] = polish(design, alpha, coefs, careful=polishes >= 4)
                polishes += 1
        self._stalled = polishes > 0
        return sweeps

    def _blocks(self, design: Design, groups: Ints) -> Blocks:
        sizes = design.sizes
        squares = sizes**2
        require_memory(
            4.0 * squares.sum(), f"Groups of up to {sizes.max(initial=0):,} columns", "Split them."
        )
        values, vectors = np.empty(sizes.sum()), np.empty(squares.sum())
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            columns = design.starts[alike, None] + np.arange(size)
            entries = (np.cumsum(squares) - squares)[alike, None] + np.arange(size * size)
            if size < _WORTH_KEEPING:
                values[columns], vectors[entries] = _spectra(design, columns)
                continue
            for group, own, places in zip(groups[alike], columns, entries, strict=True):
                if group not in self._spectra:
                    self._spectra[group] = _spectra(design, own[None])
                values[own], vectors[places] = self._spectra[group]
        starts = np.append(design.starts, len(values))
        return Blocks(starts, design.l1, design.l2, design.lengths, values, vectors)


def _spectra(design: Design, columns: Ints) -> tuple[Floats, Floats]:
    """Eigenvalues and flattened eigenvectors for (groups, size) columns."""
    values, vectors = np.linalg.eigh(design.blocks(columns))
    # Overstating a curvature only shortens the step; understating it could diverge.
    floor = 4 * EPSILON * np.square(design.lengths[columns]).sum(axis=1, keepdims=True)
    return np.maximum(values, floor), vectors.transpose(0, 2, 1).reshape(len(columns), -1)


def _foreseen(design: Design, alphas: Floats, path: Floats) -> Floats:
    """The polynomial through the last solutions, at the last alpha.

    Only solutions that use as many columns as the latest lie on one smooth piece, but two always
    give a line. A group that would pass through zero stops there.
    """
    if not len(path):
        return np.zeros(path.shape[1:])
    counts = [np.count_nonzero(coefs) for coefs in path[-REMEMBERED:]]
    order = min(max(counts.count(counts[-1]), 2), len(path))
    *nodes, alpha = alphas[-order - 1 :].tolist()
    if len(set(nodes)) < order or (order > 1 and nodes[-1] - alpha > 2 * (nodes[-2] - nodes[-1])):
        return path[-1]
    weights = [math.prod((alpha - b) / (a - b) for b in nodes if b != a) for a in nodes]
    guess = np.einsum("s,skj->kj", weights, path[-order:])
    return guess * design.spread(design.dots(guess, path[-1]) > 0)


def _patience(design: Design, coefs: Floats) -> int:
    """About as many sweeps as a polish would cost."""
    used, width = int(np.count_nonzero(coefs[0])) + 20, design.matrix.shape[1]
    side, groups = min(used, width), used * len(design.sizes) / (len(design.lengths) or 1)
    polish_work = 8e6 + 0.6 * side * side * used + 1.5 * groups**3 + 300 * groups**2
    return int(20 + polish_work / (used * (len(coefs) * width * (1 + design.by_rows) + 200)))
