"""Principal components: each has the most variance that is left. They are A'A's eigenvectors."""

from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.choose import strategy
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import by_rows
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import factorable_side
from shrinkage.solvers.components.base import Components, signs_of
from shrinkage.solvers.linalg.lanczos import leading, proved_leading
from shrinkage.solvers.linalg.qr import ALIASED_SHARE, TRUSTED_CONDITION
from shrinkage.solvers.linalg.spectrum import decompose

Eigenpairs = tuple[Floats, Floats, Floats]
"""Eigenvalues and eigenvectors of A'A, and each score's covariance with the targets."""


def principal_components(gram: Gram, count: int, from_rows: bool = True) -> Components:
    """The first `count` components.

    Args:
        from_rows: False forbids a pass over the rows for the sake of components too small for G to
            resolve. They are left out instead.
    """
    found, rank = Components.zeros(count, gram), min(count, gram.max_rank)
    if not rank:
        return found
    rules, side = strategy(), min(gram.n_rows, gram.n_columns)
    name = "Lanczos" if side >= rules.side_a_component * (rank + 10) else "spectrum"
    if factorable_side(gram) is None and 2 * rank < gram.max_rank:
        name = "sparse Lanczos"
    name = rules.pick(name, "spectrum", "Lanczos", "sparse Lanczos")
    pairs = None
    if name != "spectrum":
        pairs = (_by_lanczos if name == "Lanczos" else _by_products)(gram, rank)
    variances, vectors, covariances = pairs or _by_spectrum(gram, rank, from_rows)
    rank = len(variances)
    signs = signs_of(vectors)
    found.vectors[:, :rank] = vectors * signs
    found.y_loadings[:rank] = covariances * signs / variances[:, None]
    found.variances[:rank] = variances
    return replace(found, solver=name if pairs else "spectrum")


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
    """The same without the later components; None if they cannot be proved to be the first."""
    stretch, side = gram.varies / gram.penalty_scales, min(gram.n_rows, gram.n_columns)
    require_memory(3.0 * side**2, f"Decomposing a {side:,} × {side:,} matrix", "Use PLS.")
    if wide := by_rows(gram):
        found = proved_leading(wide.row_products(stretch), count)
        if found is not None:
            found = found[0], wide.correlate(found[1] / np.sqrt(found[0])[:, None]) * stretch
    else:
        found = proved_leading(gram.full().matrix * stretch * stretch[:, None], count)
    return None if found is None else _with_covariances(gram, *found)


def _by_products(gram: Gram, count: int) -> Eigenpairs:
    """The same for sparse data, where neither A'A nor AA' is worth forming."""
    stretch, multiply = gram.varies / gram.penalty_scales, gram.multiplier()
    values, vectors = leading(lambda row: multiply(row * stretch) * stretch, len(stretch), count)
    real = values > ALIASED_SHARE * values[0]
    return _with_covariances(gram, values[real], vectors[real])


def _with_covariances(gram: Gram, values: Floats, vectors: Floats) -> Eigenpairs:
    vectors = vectors * gram.varies
    return values, vectors, (vectors / gram.penalty_scales) @ gram.xy.reshape(gram.n_columns, -1)
