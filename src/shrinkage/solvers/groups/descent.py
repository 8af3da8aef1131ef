"""Block coordinate descent. It starts from anywhere, but correlation slows it."""

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.kernels.groups.block_descent import descend
from shrinkage.problem.memory import require_memory
from shrinkage.solvers.groups.design import GroupDesign
from shrinkage.threads import check_stop, stop_flag

# Groups of this size keep their eigenvectors. Smaller ones are quicker to decompose again.
_WORTH_KEEPING = 6


class BlockDescent:
    """Keeps the larger groups' eigenvectors from one design to the next."""

    def __init__(self, n_groups: int) -> None:
        self._kept: dict[int, tuple[Floats, Floats]] = {}
        self._is_kept = np.zeros(n_groups, dtype=bool)
        self._design: GroupDesign | None = None

    def run(
        self, design: GroupDesign, alpha: float, coefs: Floats, tolerance: float, limit: int
    ) -> tuple[int, bool]:
        """Improve `coefs`; return the sweeps, and whether the gap is in tolerance."""
        if design is not self._design:
            self._design, self._spectra = design, self._decompose(design)
        problem = design.matrix, design.by_rows, design.target, design.groups, *self._spectra
        outcome = descend(*problem, alpha, coefs, tolerance, limit, stop_flag())
        check_stop()
        return outcome

    def setup_work(self, design: GroupDesign) -> float:
        """In multiplications, before the first sweep."""
        if design is self._design:
            return 0.0
        return float(10 * np.sum(design.sizes[~self._is_kept[design.labels]] ** 3.0))

    def _decompose(self, design: GroupDesign) -> tuple[Floats, Floats]:
        sizes, squares = design.sizes, design.sizes**2
        require_memory(
            4.0 * squares.sum(), f"Groups of up to {sizes.max(initial=0):,} columns", "Split them."
        )
        values, vectors = np.empty(sizes.sum()), np.empty(squares.sum())
        corners = np.cumsum(squares) - squares
        for size in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == size)
            columns, labels = design.starts[alike, None] + np.arange(size), design.labels[alike]
            if size < _WORTH_KEEPING:
                entries = corners[alike, None] + np.arange(size * size)
                values[columns], vectors[entries] = _spectra(design, columns)
                continue
            new = ~self._is_kept[labels]
            spectra = zip(*_spectra(design, columns[new]), strict=True)
            self._kept.update(zip(labels[new].tolist(), spectra, strict=True))
            self._is_kept[labels] = True
            for label, own, corner in zip(labels.tolist(), columns, corners[alike], strict=True):
                values[own], vectors[corner : corner + size * size] = self._kept[label]
        return values, vectors


def sweep_work(design: GroupDesign, columns: int, groups: int) -> float:
    """In multiplications, with so many columns and groups in use."""
    products = columns * design.target.size * (1 + design.by_rows)
    return 4e4 + 1.4 * products + 1000 * min(columns, 2 * groups) + 4 * columns**2 / max(groups, 1)


def _spectra(design: GroupDesign, columns: Ints) -> tuple[Floats, Floats]:
    """Eigenvalues and flattened eigenvectors for (groups, size) columns."""
    values, vectors = np.linalg.eigh(design.blocks(columns))
    # Overstating a curvature only shortens the step; understating it could diverge.
    floor = 4 * EPSILON * np.square(design.lengths[columns]).sum(axis=1, keepdims=True)
    flat = vectors.transpose(0, 2, 1).reshape(len(columns), columns.shape[1] ** 2)
    return np.maximum(values, floor), flat
