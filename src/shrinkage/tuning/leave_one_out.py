"""Ridge's leave-one-out error and its generalised form, for every alpha from one spectrum.

Leaving row i out turns its residual r into r/(1 − h), where h is its leverage. Both r and 1 − h are
formed from what the penalty removes, so neither cancels when the fit nearly interpolates.
"""

import operator

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.solvers.linalg.spectrum import Scores, Spectrum
from shrinkage.tuning.curve import Curve

# A row whose unpenalised leverage is this close to one is fitted exactly.
_INTERPOLATED = 1e-12


def leave_one_out(spectrum: Spectrum, alphas: Floats, per_target: bool = False) -> Curve:
    """The weighted mean squared error, with its standard error over rows."""
    damping = spectrum.damping(alphas / spectrum.gram.weight)
    unit = np.max(spectrum.gram.yy) or 1.0  # Fourth powers in y's own units could overflow.

    def sums(scores: Scores) -> Floats:
        errors = np.square(_residuals(spectrum, scores, damping))  # each times its row's share
        errors = (errors if per_target else errors.mean(axis=2)) / unit
        return np.stack([errors.sum(axis=0), np.tensordot(1 / scores.shares, errors**2, 1)])

    mean, second = spectrum.reduce(sums, operator.add)
    variance = np.maximum(second - mean**2, 0.0) / (spectrum.gram.n_rows - 1)
    return Curve(unit * mean, unit * np.sqrt(variance))


def leave_one_out_residuals(spectrum: Spectrum, alphas: Floats) -> Floats:
    """(rows, alphas, targets), in the units of y; zero for a row without weight."""
    gram = spectrum.gram
    damping = spectrum.damping(alphas / gram.weight)
    residuals = np.zeros((gram.source.n_rows, len(alphas), len(gram.targets)))
    for rows, part in spectrum.reduce(
        lambda s: [(s.rows, _residuals(spectrum, s, damping) / np.sqrt(s.shares)[:, None, None])],
        operator.add,
    ):
        residuals[rows] = part
    return residuals


def generalised(spectrum: Spectrum, alphas: Floats, per_target: bool = False) -> Curve:
    """GCV, which gives every row the average leverage: n·RSS / (n − 1 − df)²."""
    gram, n = spectrum.gram, spectrum.gram.n_rows
    damping = spectrum.damping(alphas / gram.weight)
    spare = n - gram.scaling.center - len(spectrum.eigenvalues) + damping.sum(axis=1)
    mean = spectrum.losses(damping) * (n / np.maximum(spare, 1e-150)[:, None]) ** 2
    mean = mean if per_target else mean.mean(axis=1)
    return Curve(mean, mean * np.sqrt(2 / n))  # as for a mean of squared normal errors


def _residuals(spectrum: Spectrum, scores: Scores, damping: Floats) -> Floats:
    """Leave-one-out residuals of ỹ, (rows, alphas, targets)."""
    u, projections = scores.u, spectrum.projections
    squares = np.square(u)
    spare = 1 - spectrum.gram.scaling.center * scores.shares - squares.sum(axis=1)
    inexact = (spare > _INTERPOLATED)[:, None]
    spare = squares @ damping.T + spare[:, None] * inexact
    removed = (damping.T[:, :, None] * projections[:, None, :]).reshape(
        len(projections), len(damping) * projections.shape[1]
    )
    residuals = (u @ removed).reshape(len(u), len(damping), -1)
    residuals += ((scores.y - u @ projections) * inexact)[:, None, :]
    residuals /= np.maximum(spare, 1e-150)[:, :, None]
    return residuals
