"""Standard errors that do not assume equal, independent noise. Each takes one pass over the rows.

A row's score is its row of Q times its residual. The coefficients' covariance is that of the summed
scores, taken back to the data's units, and each kind estimates it in its own way:

    HC3       rows are independent, and each residual is what leaving its row out would give
    cluster   the sums over clusters are independent
    HAC       the sums over periods are correlated up to some lag, with Bartlett's falling weights
"""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from shrinkage.analysis.covariance import Covariance
from shrinkage.analysis.influence import ROUNDING, AnyInference, project_rows
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.sources.base import Block

Labeller = Callable[[Block], Ints]
_Sums = tuple[Ints, Floats]  # some labels, and the summed scores of each


def hc3(gram: Gram, fit: AnyInference) -> Covariance:
    """A coefficient that rests on a row of leverage 1 gets NaN."""
    inverse = fit.inverse()

    def on_block(block: Block) -> Floats:
        q, residuals, leverage = project_rows(gram, fit, block)
        pinned = leverage == 1
        scores = q * (residuals / np.where(pinned, np.inf, 1 - leverage))[:, None]
        return np.array([scores.T @ scores, q[pinned].T @ q[pinned]])

    sums = gram.source.reduce(on_block, operator.add, gram.cells, fit.columns)
    assert sums is not None
    found = Covariance.of(inverse, sums[0], fit.df_of_tests, "hc3")
    from_pinned = Covariance.of(inverse, sums[1], np.inf).std_errors
    is_undefined = from_pinned > np.sqrt(ROUNDING) * np.linalg.norm(inverse, axis=1)
    return replace(found, std_errors=np.where(is_undefined, np.nan, found.std_errors))


def clustered(gram: Gram, fit: AnyInference, clusters: Labeller) -> Covariance:
    """With the small-sample factor of Stata, and of R's `vcovCL(type="HC1")`."""
    scores, inverse = _summed_scores(gram, fit, clusters), fit.inverse()
    count, n = len(scores), gram.n_rows
    if count < 2:
        raise InputError("All the rows are in one group, and clustered errors need two or more.")
    factor = count / (count - 1) * (n - 1) / max(n - fit.n_coefficients, 1)
    labels = "cluster", f"{count:,} groups"
    return Covariance.of(inverse, factor * (scores.T @ scores), count - 1, *labels)


def hac(gram: Gram, fit: AnyInference, periods: Labeller, lags: int | str | None) -> Covariance:
    """Newey and West's. Where a period has several rows, it is Driscoll and Kraay's.

    Args:
        lags: A number; None for the usual 4·(periods/100)^(2/9); or "auto" for at least that, and
            more the more persistent the scores are.
    """
    scores = _summed_scores(gram, fit, periods)
    count = len(scores)
    if not isinstance(lags, int):
        usual = 4 * (count / 100) ** (2 / 9)
        lags = int(max(usual, _lags_for_persistence(scores)) if lags == "auto" else usual)
    lags = min(lags, count - 1)
    # Bartlett's weights are the overlaps of all windows of lags + 1 periods.
    totals = np.pad(scores, ((lags + 1, lags), (0, 0))).cumsum(axis=0)
    windows = totals[lags + 1 :] - totals[: -lags - 1]
    # A long window leaves few independent stretches, and the t test must allow for that.
    df = min(1.5 * count / (lags + 1), count - 1, fit.df_of_tests)
    labels = "hac", f"{lags:,} lag{'s' * (lags != 1)}"
    return Covariance.of(fit.inverse(), windows.T @ windows / (lags + 1), max(df, 1), *labels)


def _lags_for_persistence(scores: Floats) -> float:
    """Andrews's (1991) rule for an AR(1) process, at the most persistent of the scores."""
    squares = np.einsum("tj,tj->j", scores, scores)
    products = np.einsum("tj,tj->j", scores[1:], scores[:-1])
    correlation = np.clip((products / np.where(squares > 0, squares, 1.0)).max(), 0.0, 0.99)
    return 1.1447 * (4 * correlation**2 / (1 - correlation**2) ** 2 * len(scores)) ** (1 / 3)


def _summed_scores(gram: Gram, fit: AnyInference, labeller: Labeller) -> Floats:
    """One row for each label that occurs, in the labels' order."""

    def on_block(block: Block) -> list[_Sums]:
        (q, residuals), labels = fit.project(gram, block), labeller(block)
        # With several classes, a row of the data has one row of Q for each.
        return [_by_label([(np.repeat(labels, len(q) // len(labels)), q * residuals[:, None])])]

    def merge(first: list[_Sums], second: list[_Sums]) -> list[_Sums]:
        """Summing only once the parts have doubled keeps the work in proportion to the rows."""
        parts = first + second
        size = sum(sums.size for _, sums in parts)
        require_memory(3.0 * size, "Robust errors over so many groups", "Use larger groups.")
        return [_by_label(parts)] if size > 2 * parts[0][1].size else parts

    return _by_label(gram.source.reduce(on_block, merge, gram.cells, fit.columns) or [])[1]


def _by_label(parts: list[_Sums]) -> _Sums:
    labels, scores = (np.concatenate(pieces) for pieces in zip(*parts, strict=True))
    distinct, places = np.unique(labels, return_inverse=True)
    members = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
    return distinct, members @ scores
