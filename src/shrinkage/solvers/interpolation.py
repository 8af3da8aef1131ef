"""Spend a loose tolerance on time: solve some of a path's alphas, and interpolate the rest.

Between two solutions the coefficients and the gradient are both nearly linear in alpha, so the
duality gap of a point on that line grows only as the cube of their distance. Each point's gap is
computed, and a point that misses the tolerance is solved after all.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.verifier import Thresholds
from shrinkage.stacking import with_steps

Solve = Callable[[Floats, float | None], Path]
"""Solves falling alphas to a tolerance."""
Gaps = Callable[[Ints, Floats, Floats, Floats, Floats], Floats]
"""From columns; their (steps, targets, columns) coefficients and gradients; losses; and alphas."""


def sparingly(
    gram: Gram,
    alphas: Floats,
    tol: float | None,
    solve: Solve,
    thresholds: Thresholds,
    gaps_of: Gaps,
    longest: float = np.inf,
) -> Path:
    """The path at falling `alphas`, with as few of them solved as `tol` allows.

    Args:
        longest: The most by which the logarithms of solved alphas may differ.
    """
    rules = strategy()
    if not tol or gram.n_columns <= rules.few_columns or not alphas[-1]:
        return solve(alphas, tol)
    # The gap between two solutions also falls about as the root of alpha, so strides lengthen.
    places = 6 * (alphas / alphas[0]) ** (1 / 6)
    strides = -np.diff(places) / (rules.stride_a_tolerance * tol ** (1 / 3))
    strides = np.maximum(strides, -np.diff(np.log(alphas)) / longest)
    bins = np.append(strides[::-1].cumsum()[::-1], 0.0) // 1
    is_anchor = np.append(bins[:-1] > bins[1:], True)
    is_anchor[0] = True
    if 2 * is_anchor.sum() > len(alphas):
        return solve(alphas, tol)

    anchors = solve(alphas[is_anchor], tol / 2)
    shape = len(anchors), len(gram.targets), -1
    coefs = anchors.coefs.reshape(len(anchors), gram.n_columns, -1).transpose(0, 2, 1) * gram.scales
    used = coefs[..., anchors.columns].reshape(len(anchors) * len(gram.targets), -1)
    xy = np.atleast_2d(gram.xy.T)
    gradients = xy - gram.multiply(used, anchors.columns).reshape(shape)
    # A column that stays at zero with a small gradient at both ends does so in between.
    involved = np.asarray(coefs.any(axis=(0, 1)))
    at_anchors = gradients.reshape(len(anchors), *gram.xy.T.shape)
    involved[thresholds.suspects(at_anchors, anchors.alphas, ~involved)[0]] = True
    columns = np.flatnonzero(thresholds.whole(involved))

    units = np.eye(len(anchors))[:, ::-1]
    shares = np.transpose([np.interp(alphas, anchors.alphas[::-1], unit) for unit in units])
    coefs, gradients = (np.tensordot(shares, part[..., columns], 1) for part in (coefs, gradients))
    losses = gram.yy - np.einsum("skj,skj->sk", coefs, xy[:, columns] + gradients)
    gaps = gaps_of(columns, coefs, gradients, losses, alphas)
    path = gram.path(columns, coefs.transpose(0, 2, 1), losses, alphas=alphas, gaps=gaps)
    names, rounds = np.full(len(alphas), "interpolation", object), np.ones(len(alphas), dtype=int)
    names[is_anchor], rounds[is_anchor] = anchors.solved_by, anchors.iterations
    path = replace(path, solved_by=names, iterations=rounds)
    missed = np.flatnonzero(~(path.gaps <= tol) & ~is_anchor)
    if not len(missed):
        return path
    return with_steps(path, missed, solve(alphas[missed], tol), np.arange(len(missed)))
