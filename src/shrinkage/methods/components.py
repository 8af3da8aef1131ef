"""Regression on a few components: partial least squares, and principal components.

Let A be the centred columns, standardised or in their own units. Both methods build orthogonal
scores t = A·rotation one after another, and regress the targets on them. A principal component has
the most variance that is left; a PLS component has the most covariance with what is left of y.

PLS follows the improved kernel algorithm of Dayal and MacGregor, which needs one product with G for
each component. Directions are orthogonalised again as they are made, since short recurrences drift.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.deflation import deflate, propose
from shrinkage.methods.lanczos import leading, proved_leading
from shrinkage.methods.spectrum import decompose
from shrinkage.methods.triangle import ALIASED_SHARE, TRUSTED_CONDITION
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import factorable_side
from shrinkage.results import Path
from shrinkage.threads import check_stop

# A covariance below this share of the target's spread is rounding.
_EXPLAINED = 1e-13
_UNEVEN = 100.0  # a ratio of columns' spreads
_WORTH_A_COPY = 2**19
_SIDE_A_COMPONENT = 20

Eigenpairs = tuple[Floats, Floats, Floats]
"""Eigenvalues and eigenvectors of A'A, and each score's covariance with the targets."""


@dataclass(frozen=True, eq=False)
class Components:
    """One row for each component. Rows are zero once there is nothing left to find.

    Attributes:
        vectors: (3, components, columns). The weights are unit directions among the columns, with
            earlier components taken out of them. The rotations give the scores. The loadings are
            the regression of A on the scores.
        y_loadings: The regression of the targets on the scores, in the targets' own units.
        variances: Of the scores.
    """

    vectors: Floats
    y_loadings: Floats
    variances: Floats

    @staticmethod
    def zeros(count: int, gram: Gram) -> "Components":
        p, targets = gram.n_columns, len(gram.targets)
        require_memory((3.0 + 3 * targets) * count * p, f"{count:,} components", "Ask for fewer.")
        return Components(np.zeros((3, count, p)), np.zeros((count, targets)), np.zeros(count))

    def path(self, gram: Gram) -> Path:
        """Row k is the fit with k components."""
        steps, targets = len(self.variances) + 1, len(gram.targets)
        coefs, explained = np.zeros((steps, targets, gram.n_columns)), np.zeros((steps, targets))
        np.multiply(self.vectors[1, :, None], self.y_loadings[:, :, None], out=coefs[1:])
        coefs /= gram.penalty_scales
        for k in range(2, steps):  # Several times faster than a cumsum down the rows.
            coefs[k] += coefs[k - 1]
        explained[1:] = self.variances[:, None] * self.y_loadings**2
        return gram.path(
            np.arange(gram.n_columns),
            coefs.transpose(0, 2, 1),
            gram.yy - explained.cumsum(axis=0),
            df=np.minimum(np.arange(float(steps)), np.count_nonzero(self.variances)),
        )


def target_scales(gram: Gram) -> Floats:
    """What each target is divided by: standardising gives them all the same say."""
    spreads = np.sqrt(np.atleast_1d(gram.yy))
    return np.where((spreads > 0) & gram.scaling.standardize, spreads, 1.0)


def partial_least_squares(gram: Gram, count: int) -> Components:
    """The first `count` components, for one or several targets."""
    found, stretch = Components.zeros(count, gram), gram.varies / gram.penalty_scales
    covariances = np.multiply(gram.xy.reshape(gram.n_columns, -1).T, stretch, order="C")
    rounding = _EXPLAINED * np.sqrt(gram.yy).reshape(-1, 1) * stretch
    multiply, mixture = _multiplier(gram), np.ones(1)
    uneven = stretch.max() > _UNEVEN * stretch.min(initial=np.inf, where=gram.varies)
    k, wanted, retries = 0, min(count, gram.max_rank), count
    while k < wanted and retries:
        check_stop()
        if len(covariances) > 1:
            units = target_scales(gram)
            left = covariances / units[:, None]
            mixture = np.linalg.eigh(left @ left.T)[1][:, -1] / units
        product = multiply(propose(found.vectors, k, covariances, mixture, stretch))[0]
        found.variances[k] = deflate(
            found.vectors,
            k,
            product,
            stretch,
            ALIASED_SHARE,
            covariances,
            found.y_loadings,
            rounding,
        )
        if not found.variances[k]:
            # An aliased direction: its covariance is rounding, which may hide small columns'.
            aliased, retries = found.vectors[1, k].copy(), retries - 1
            found.vectors[:, k] = 0.0
            if not aliased.any():
                break
            covariances -= np.outer(covariances @ aliased, aliased / (aliased @ aliased))
            continue
        if uneven:  # The rounding left in a large column would outweigh all of a small one.
            unexplained = (np.abs(covariances) > rounding).any(axis=0)
            covariances[:, stretch > _UNEVEN * stretch.max(initial=0.0, where=unexplained)] = 0.0
        k += 1
    return found


def _multiplier(gram: Gram) -> Callable[[Floats], Floats]:
    """Products with G. Small data are copied, since each pass would cost more in overhead."""
    if not isinstance(gram, LazyGram) or gram.source.n_stored > _WORTH_A_COPY:
        return gram.multiply
    columns = gram.gather(np.arange(gram.n_columns))
    return lambda coefs: columns.correlate(columns.combine(coefs))


def principal_components(gram: Gram, count: int, from_rows: bool = True) -> Components:
    """The first `count` components.

    Args:
        from_rows: False forbids a pass over the rows for the sake of components too small for G to
            resolve. They are left out instead.
    """
    found, rank = Components.zeros(count, gram), min(count, gram.max_rank)
    if not rank:
        return found
    if factorable_side(gram) is None and 2 * rank < gram.max_rank:
        variances, vectors, covariances = _by_products(gram, rank)
    else:
        variances, vectors, covariances = _by_lanczos(gram, rank) or _by_spectrum(
            gram, rank, from_rows
        )
    rank = len(variances)
    signs = np.sign(vectors[np.arange(rank), np.abs(vectors).argmax(axis=1)])[:, None]
    found.vectors[:, :rank] = vectors * signs
    found.y_loadings[:rank] = covariances * signs / variances[:, None]
    found.variances[:rank] = variances
    return found


def _by_spectrum(gram: Gram, count: int, from_rows: bool) -> Eigenpairs:
    """The first components, from a decomposition of them all."""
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


def _by_lanczos(gram: Gram, count: int) -> Eigenpairs | None:
    """The same, if so few are wanted that finding only those is quicker."""
    stretch, side = gram.varies / gram.penalty_scales, min(gram.n_rows, gram.n_columns)
    if side < _SIDE_A_COMPONENT * (count + 10):
        return None
    require_memory(3.0 * side**2, f"Decomposing a {side:,} × {side:,} matrix", "Use PLS.")
    if isinstance(gram, LazyGram) and gram.n_rows < gram.n_columns:
        found = proved_leading(gram.row_products(stretch), count)
        if found is not None:
            found = found[0], gram.correlate(found[1] / np.sqrt(found[0])[:, None]) * stretch
    else:
        found = proved_leading(gram.full().matrix * stretch * stretch[:, None], count)
    return None if found is None else _with_covariances(gram, *found)


def _by_products(gram: Gram, count: int) -> Eigenpairs:
    """The same for sparse data, where neither A'A nor AA' is worth forming."""
    stretch = gram.varies / gram.penalty_scales
    values, vectors = leading(
        lambda row: gram.multiply(row * stretch) * stretch, len(stretch), count
    )
    real = values > ALIASED_SHARE * values[0]
    return _with_covariances(gram, values[real], vectors[real])


def _with_covariances(gram: Gram, values: Floats, vectors: Floats) -> Eigenpairs:
    vectors = vectors * gram.varies
    return values, vectors, (vectors / gram.penalty_scales) @ gram.xy.reshape(gram.n_columns, -1)
