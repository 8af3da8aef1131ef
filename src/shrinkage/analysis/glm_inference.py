"""Inference for a maximum-likelihood fit, as least squares on the rows of its last Newton step.

With Z = QR and each row's information w, the coefficients of Q have the covariance
dispersion/Σweights · H⁻¹, where H = Q'·diag(w)·Q. Working in Q rather than Z keeps H well
conditioned however collinear the columns are. Weights are precisions, as in R's `glm`. With several
classes the coefficients are differences from the first class, and those of one term stand together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import linalg, special

from shrinkage.analysis.covariance import Covariance
from shrinkage.analysis.glm_summary import GlmSummary
from shrinkage.analysis.inference import Inference, inference_from
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.sources.base import Block


@dataclass(frozen=True, eq=False)
class GlmInference:
    """It holds no row, and can be pickled.

    Attributes:
        basis: Gives Q and the way back to the data's units. Its `solution` is this fit.
        whitening: The inverse of H's Cholesky factor, so that H⁻¹ = whitening @ whitening.T.
        classes: Their names, if there are several.
        log_constant: The part of the log-likelihood that no model changes.
    """

    basis: Inference
    whitening: Floats
    classes: Sequence[Any]
    pearson_chi2: float
    log_constant: float

    @property
    def columns(self) -> Ints:
        return self.basis.columns

    @property
    def width(self) -> int:
        """The number of coefficients of one term."""
        return max(len(self.classes) - 1, 1)

    @property
    def n_coefficients(self) -> int:
        return self.basis.n_coefficients * self.width

    @property
    def df_of_tests(self) -> float:
        """Infinite, for a z test, where the family fixes the dispersion."""
        return self.basis.df_residual if self.basis.solution.family.has_dispersion else np.inf

    def inverse(self) -> Floats:
        """Turns the products of `project`'s rows with a residual into a change of coefficients."""
        return np.kron(self.basis.inverse(), np.eye(self.width)) @ self.whitening

    def by_term(self, values: Floats) -> Floats:
        by_class = values.reshape(-1, self.width).T
        return np.column_stack([self.basis.by_term(own) for own in by_class]).ravel()

    def project(self, gram: Gram, block: Block) -> tuple[Floats, Floats]:
        """Orthonormal rows of the last step's least squares, and their residuals.

        With several classes, a row of the data gives one such row for each class.
        """
        family, (q, eta) = self.basis.solution.family, _rows(self.basis, gram, block)
        y, root_shares = block.y[:, 0], np.sqrt(block.weights / gram.weight)
        if not self.classes:
            roots = np.sqrt(family.information(eta))
            residuals = root_shares * family.expansion(y, eta).residual / roots
            return q * roots[:, None] @ self.whitening, residuals
        chances = np.maximum(family.mean(eta), 1e-300)
        roots = np.sqrt(chances)
        factors = roots[:, :, None] * (np.eye(len(self.classes)) - chances[:, None, :])[:, :, 1:]
        rows = np.einsum("it,ick->ictk", q, factors).reshape(roots.size, -1)
        residuals = root_shares[:, None] * (family.response(y) - chances) / roots
        return rows @ self.whitening, residuals.ravel()

    def summary(self, level: float = 0.95, robust: Covariance | None = None) -> GlmSummary:
        """The table of coefficients, with classical standard errors or those from `sandwich`."""
        basis, solution, width = self.basis, self.basis.solution, self.width
        family, n, deviance = solution.family, solution.n_rows, float(solution.deviance[0])
        size = self.n_coefficients
        df_residual, dispersion = n * width - size, 1.0
        if family.has_dispersion:
            dispersion = basis.variance * self.pearson_chi2 / deviance if deviance else 0.0
        estimates = np.concatenate([solution.intercepts, solution.coefs[0, basis.qr.kept]])
        estimates = estimates[:, 1:] - estimates[:, :1] if self.classes else estimates
        classical = Covariance.of(self.inverse(), dispersion / basis.weight, self.df_of_tests)
        names = basis.term_names
        if self.classes:
            first, *others = self.classes
            names = tuple(f"{name} [{own} vs {first}]" for name in names for own in others)
        weight = n if family.name == "gaussian" else basis.weight
        with np.errstate(divide="ignore", invalid="ignore"):
            likelihood = float(family.log_likelihood(solution.deviance, weight)[0])
        likelihood, parameters = likelihood + self.log_constant, size + family.has_dispersion
        return GlmSummary(
            family=family,
            names=names,
            aliased=basis.names_of(basis.qr.aliased),
            estimates=self.by_term(estimates),
            uncertainty=(robust or classical).spread(self.by_term),
            level=level,
            n_rows=n,
            df_model=len(basis.qr.kept) * width,
            df_residual=df_residual,
            deviance=deviance,
            null_deviance=float(solution.null_deviance),
            pearson_chi2=self.pearson_chi2,
            dispersion=dispersion,
            log_likelihood=likelihood,
            aic=2 * parameters - 2 * likelihood,
            bic=math.log(n) * parameters - 2 * likelihood,
        )


def infer_glm(
    gram: Gram, columns: Ints, solution: Path, classes: Sequence[Any] | None = None
) -> GlmInference:
    """Inference for the maximum-likelihood `solution` on these columns, from one pass.

    Args:
        gram: Of the training rows with their own weights.
        classes: The names of the multinomial family's classes; by default their numbers.
    """
    family, qr = solution.family, qr_factor(gram, columns)
    named = [*(range(*family.shape) if classes is None else classes)] if family.shape else []
    width = max(len(named) - 1, 1)
    size = (len(qr.kept) + 1) * width
    require_memory(4.0 * size**2, f"Standard errors of {size:,} coefficients", "Use fewer columns.")
    basis = inference_from(gram, columns, qr, replace(solution, solver=None), 0.0)

    def on_block(block: Block) -> list[Any]:
        (q, eta), y, weights = _rows(basis, gram, block), block.y[:, 0], block.weights
        constant = weights @ family.log_constant(y)
        if family.shape:
            return [_class_information(q, family.mean(eta)[:, 1:]), np.nan, constant]
        if family.name == "gaussian":
            constant += np.log(weights).sum() / 2
        elif family.is_classifier:  # A share of `weights` trials can come about in many orders.
            constant -= np.sum(
                np.log1p(weights) + special.betaln(1 + weights * y, 1 + weights * (1 - y))
            )
        information = family.information(eta)
        q *= np.sqrt(information)[:, None]
        return [q.T @ q, weights @ (family.expansion(y, eta).residual ** 2 / information), constant]

    sums = gram.source.reduce(on_block, lambda a, b: [*map(np.add, a, b)], gram.cells, columns)
    assert sums is not None
    hessian, pearson_chi2, constant = sums
    if not basis.has_intercept:
        hessian[:width, :width] = np.eye(width)
    try:
        whitening = linalg.solve_triangular(linalg.cholesky(hessian), np.eye(size))
    except linalg.LinAlgError:
        raise InputError(
            "Some rows are fitted with certainty, so the standard errors are infinite. Drop the "
            "columns that single them out."
        ) from None
    return GlmInference(basis, whitening, named, float(pearson_chi2), float(constant))


def _rows(basis: Inference, gram: Gram, block: Block) -> tuple[Floats, Floats]:
    """The block's rows of [√share, Q], and its linear predictor."""
    solution = basis.solution
    stored = replace(block, x=block.x[:, np.searchsorted(basis.columns, solution.columns)])
    return basis.orthonormal_rows(gram, block)[0], stored.linear(solution)[:, 0]


def _class_information(q: Floats, chances: Floats) -> Floats:
    """Σ qq' ⊗ (diag(p) − pp') over the rows, for the chances p of all classes but the first."""
    size, width = q.shape[1], chances.shape[1]
    blocks = np.empty((size, width, size, width))
    for j, k in combinations_with_replacement(range(width), 2):
        blocks[:, j, :, k] = blocks[:, k, :, j] = (
            q.T * (chances[:, j] * ((j == k) - chances[:, k])) @ q
        )
    return blocks.reshape(size * width, -1)
