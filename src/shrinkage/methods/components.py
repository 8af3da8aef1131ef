"""Regression on a few components: partial least squares, and principal components.

Let A be the centred columns, standardised or in their own units. Both methods build orthogonal
scores t = A·rotation one after another, and regress the targets on them. A principal component has
the most variance that is left; a PLS component has the most covariance with what is left of y.

PLS follows the improved kernel algorithm of Dayal and MacGregor, which needs one product with G for
each component. Directions are orthogonalised again as they are made, since short recurrences drift.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from shrinkage.arrays import Floats
from shrinkage.methods.spectrum import decompose
from shrinkage.methods.triangle import ALIASED_SHARE, TRUSTED_CONDITION
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import factorable_side
from shrinkage.results import Path
from shrinkage.threads import check_stop

# A covariance below this share of the target's spread is rounding.
_EXPLAINED = 1e-14


@dataclass(frozen=True, eq=False)
class Components:
    """One row for each component. Rows are zero once there is nothing left to find.

    Attributes:
        weights: The unit direction among the columns, with earlier components taken out of them.
        rotations: The scores are A·rotation.
        loadings: The regression of A on the scores.
        y_loadings: The regression of the targets on the scores, in the targets' own units.
        variances: Of the scores.
    """

    weights: Floats
    rotations: Floats
    loadings: Floats
    y_loadings: Floats
    variances: Floats

    @staticmethod
    def zeros(count: int, gram: Gram) -> "Components":
        p, targets = gram.n_columns, len(gram.targets)
        require_memory((3.0 + 3 * targets) * count * p, f"{count:,} components", "Ask for fewer.")
        weights, rotations, loadings = np.zeros((3, count, p))
        return Components(weights, rotations, loadings, np.zeros((count, targets)), np.zeros(count))

    def path(self, gram: Gram) -> Path:
        """Row k is the fit with k components."""
        coefs = np.zeros((len(self.variances) + 1, gram.n_columns, len(gram.targets)))
        directions = self.rotations / gram.penalty_scales
        np.cumsum(directions[:, :, None] * self.y_loadings[:, None], axis=0, out=coefs[1:])
        explained = np.zeros((len(coefs), len(gram.targets)))
        np.cumsum(self.variances[:, None] * self.y_loadings**2, axis=0, out=explained[1:])
        df = np.append(0.0, np.cumsum(self.variances > 0))
        return gram.path(np.arange(gram.n_columns), coefs, gram.yy - explained, df=df)


def target_scales(gram: Gram) -> Floats:
    """What each target is divided by: standardising gives them all the same say."""
    spreads = np.sqrt(np.atleast_1d(gram.yy))
    return np.where((spreads > 0) & gram.scaling.standardize, spreads, 1.0)


def partial_least_squares(gram: Gram, count: int) -> Components:
    """The first `count` components, for one or several targets."""
    found, stretch = Components.zeros(count, gram), gram.varies / gram.penalty_scales
    covariances = gram.xy.reshape(gram.n_columns, -1).T * stretch  # with the residuals
    rounding = _EXPLAINED * np.sqrt(np.reshape(gram.yy, (-1, 1))) * stretch
    units = target_scales(gram)[:, None]
    for k in range(min(count, gram.max_rank)):
        check_stop()
        left = covariances * (np.abs(covariances) > rounding) / units
        weight = left[0] if len(left) == 1 else np.linalg.eigh(left @ left.T)[1][:, -1] @ left
        weight = weight - found.weights[:k] @ weight @ found.weights[:k]
        if not weight.any():
            break
        weight /= weight[np.abs(weight).argmax()]
        rotation = weight = weight / np.sqrt(weight @ weight)
        for _ in range(2):
            rotation = rotation - found.loadings[:k] @ rotation @ found.rotations[:k]
        direction = rotation * stretch
        product = gram.multiply(direction[None])[0]
        variance = direction @ product
        if variance <= ALIASED_SHARE * (direction @ direction):
            break
        found.weights[k], found.rotations[k], found.variances[k] = weight, rotation, variance
        found.loadings[k] = product * stretch / variance
        shared = covariances @ rotation
        found.y_loadings[k] = shared / variance
        covariances -= shared[:, None] * found.loadings[k]
    return found


def principal_components(gram: Gram, count: int, from_rows: bool = True) -> Components:
    """The first `count` components.

    Args:
        from_rows: False forbids a pass over the rows for the sake of components too small for G to
            resolve. They are left out instead.
    """
    found, rank = Components.zeros(count, gram), min(count, gram.max_rank)
    if not rank:
        return found
    by_lanczos = factorable_side(gram) is None and 2 * rank < gram.max_rank
    variances, vectors, covariances = (
        _by_lanczos(gram, rank) if by_lanczos else _by_spectrum(gram, rank, from_rows)
    )
    rank = len(variances)
    signs = np.sign(vectors[np.arange(rank), np.abs(vectors).argmax(axis=1)])[:, None]
    found.weights[:rank] = found.rotations[:rank] = found.loadings[:rank] = vectors * signs
    found.y_loadings[:rank] = covariances * signs / variances[:, None]
    found.variances[:rank] = variances
    return found


def _by_spectrum(gram: Gram, count: int, from_rows: bool) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues and eigenvectors of A'A, and each score's covariance with the targets."""
    weights = gram.penalty_scales**2
    spectrum = decompose(gram, weights, np.inf)
    values = spectrum.eigenvalues[:count]
    if from_rows and values[0] > TRUSTED_CONDITION * values[-1]:
        spectrum = decompose(gram, weights, 0.0)
        values = spectrum.eigenvalues[:count]
    else:
        values = values[values > ALIASED_SHARE * values[0]]
    sizes = np.sqrt(values)[:, None]
    basis = spectrum.lift(np.eye(len(values), len(spectrum.eigenvalues)))
    return values, basis * gram.penalty_scales * sizes, spectrum.projections[: len(values)] * sizes


def _by_lanczos(gram: Gram, count: int) -> tuple[Floats, Floats, Floats]:
    """The same for sparse data, where neither A'A nor AA' is worth forming."""
    stretch, p = gram.varies / gram.penalty_scales, gram.n_columns

    def multiply(vector: Floats) -> Floats:
        check_stop()
        return gram.multiply(vector.reshape(1, p) * stretch)[0] * stretch

    start = np.random.default_rng(0).standard_normal(p)
    values, vectors = eigsh(LinearOperator((p, p), multiply, dtype=float), count, v0=start)
    real = np.flatnonzero(values > ALIASED_SHARE * values[-1])[::-1]
    vectors = vectors.T[real] * gram.varies
    return values[real], vectors, (vectors * stretch) @ gram.xy.reshape(p, -1)
