"""Block coordinate descent over one design. It starts from anywhere, but correlation slows it."""

from functools import cached_property

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.kernels.block_descent import descend
from shrinkage.methods.groups.design import Design
from shrinkage.problem.memory import require_memory
from shrinkage.threads import check_stop, stop_flag

Spectra = dict[int, tuple[Floats, Floats]]

# Smaller groups are decomposed all at once faster than they could be looked up.
_WORTH_KEEPING = 6


class Descent:
    """`kept` carries the larger groups' eigenvectors from one design to the next."""

    def __init__(self, design: Design, kept: Spectra) -> None:
        self.design, self._kept = design, kept

    def run(self, alpha: float, coefs: Floats, tolerance: float, limit: int) -> tuple[int, bool]:
        """Improve `coefs`; return the sweeps, and whether the gap is in tolerance."""
        design = self.design
        problem = design.matrix, design.by_rows, design.target, design.groups, *self._spectra
        outcome = descend(*problem, alpha, coefs, tolerance, limit, stop_flag())
        check_stop()
        return outcome

    def sweep_work(self, columns: int, groups: int) -> float:
        """In multiplications, with so many columns and groups in use."""
        design = self.design
        products = columns * design.target.size * (1 + design.by_rows)
        return 3e4 + products + 3000 * groups + 3 * columns**2 / max(groups, 1)

    @cached_property
    def _spectra(self) -> tuple[Floats, Floats]:
        design = self.design
        sizes, squares = design.sizes, design.sizes**2
        require_memory(
            4.0 * squares.sum(), f"Groups of up to {sizes.max(initial=0):,} columns", "Split them."
        )
        values, vectors = np.empty(sizes.sum()), np.empty(squares.sum())
        corners = np.cumsum(squares) - squares
        for size in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == size)
            columns = design.starts[alike, None] + np.arange(size)
            if size < _WORTH_KEEPING:
                entries = corners[alike, None] + np.arange(size * size)
                values[columns], vectors[entries] = self._decomposed(columns)
                continue
            labels = design.labels[alike].tolist()
            new = [i for i, label in enumerate(labels) if label not in self._kept]
            for i, *spectrum in zip(new, *self._decomposed(columns[new]), strict=True):
                self._kept[labels[i]] = tuple(spectrum)
            for label, own, corner in zip(labels, columns, corners[alike], strict=True):
                values[own], vectors[corner : corner + size * size] = self._kept[label]
        return values, vectors

    def _decomposed(self, columns: Ints) -> tuple[Floats, Floats]:
        """Eigenvalues and flattened eigenvectors for (groups, size) columns."""
        values, vectors = np.linalg.eigh(self.design.blocks(columns))
        # Overstating a curvature only shortens the step; understating it could diverge.
        floor = 4 * EPSILON * np.square(self.design.lengths[columns]).sum(axis=1, keepdims=True)
        flat = vectors.transpose(0, 2, 1).reshape(len(columns), columns.shape[1] ** 2)
        return np.maximum(values, floor), flat
