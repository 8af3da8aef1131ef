"""Find the pairs and the details that the residuals call for.

Each candidate is scored by its Bayes factor, as though its functions were orthogonal. For pairs,
one table of the residuals by every two features gives all the scores at once.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from shrinkage.additive.bases import TermBasis, pair_functions
from shrinkage.additive.detail import DetailBlock
from shrinkage.additive.equation import Equation
from shrinkage.additive.features import Feature, KnotGrid
from shrinkage.additive.hyperprior import RATIOS, log_bayes_factors
from shrinkage.additive.working import Working
from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.hats import cross_tabulate

Key = tuple[int, ...]

# Pairs are sought among this many features, those with the largest effects.
_PAIRED_FEATURES = 36
_NEW_PAIRS = 12
_PAIR_COLUMNS = 12
# Prior variances to try, as multiples of the variance of the mean of all the rows.
_PAIR_RATIOS, _ROUGH_RATIOS = RATIOS[:10], np.array([15.0, 100.0])
_MOST_CELLS = 20_000


def add_pairs(
    equation: Equation, features: Sequence[Feature], named: Sequence[Key] | None, working: Working
) -> list[Key]:
    """Add the smooth parts of the best pairs, or of those `named`.

    Returns the pairs that may deserve a detail: the new ones, and any whose residuals look rough.
    """
    grids = {
        number: feature.grid(64 if feature.is_levels else 17)
        for number, feature in enumerate(features)
        if len(feature) > 1 and (named is None or any(number in key for key in named))
    }
    effects = equation.main_effects(grids)
    ranked = sorted(grids, key=lambda j: -(effects[j] ** 2 @ grids[j].shares))
    numbers = sorted(ranked[: _PAIRED_FEATURES if named is None else None])
    if len(numbers) < 2:
        return []
    functions = {j: pair_functions(features[j], grids[j], effects[j]) for j in numbers}
    smooth, rough = _scores(features, {j: grids[j] for j in numbers}, functions, working)

    block, keys = equation.smooth, list(itertools.combinations(numbers, 2))
    known, room = {basis.key for basis in block.bases}, block.room
    least = 1.5 + 1.3 * np.log(len(numbers))  # The best of more candidates must be better.
    bases: dict[int, TermBasis] = {}
    ratios = np.maximum(_PAIR_RATIOS[smooth.argmax(axis=1)], 3.0)
    for k in _best_first(smooth.max(axis=1), least if named is None else -np.inf):
        if keys[k] in known or not (len(bases) < _NEW_PAIRS if named is None else keys[k] in named):
            continue
        own = tuple(grids[j] for j in keys[k])
        factors = _products(own, [functions[j] for j in keys[k]], ratios[k])
        if len(factors[0]) <= room:
            room -= len(factors[0])
            bases[k] = TermBasis("pair", keys[k], own, factors, named is not None)
    if bases and named is None and all(len(key) == 1 for key in known):
        # The pairs that were passed over show how rare a real one is.
        others = np.full((len(keys) - len(bases), len(RATIOS)), -np.inf)
        others[:, : len(_PAIR_RATIOS)] = np.delete(smooth, list(bases), axis=0)
        block.priors["pair"].remember(others)
    variances = ratios[list(bases)] / working.weights.sum()
    block.add(list(bases.values()), variances)
    roughest = _best_first(rough.max(axis=1), 0.5)[:_NEW_PAIRS] if named is None else []
    return [keys[k] for k in (*bases, *roughest)]


def add_details(
    equation: Equation, features: Sequence[Feature], keys: Sequence[Key], working: Working
) -> list[Key]:
    """Give each of these terms a detail at its best resolution, if the evidence is enough.

    Returns those that showed any promise, and so are worth trying again.
    """
    found = []
    for key in keys:
        known = [detail.grids for detail in equation.details if detail.key == key]
        options = [DetailBlock(key, own) for own in _resolutions([features[j] for j in key], known)]
        if options:
            found.append(max(((own.evidence(working), own) for own in options), key=lambda x: x[0]))
    for evidence, detail in sorted(found, key=lambda x: -x[0]):
        least = len(detail.key) * (0.5 + 0.7 * np.log(len(features)))
        # Those added before it may have explained the same thing.
        if evidence > least and detail.evidence(working) > least:
            detail.step(working)
            equation.details.append(detail)
    return [detail.key for evidence, detail in found if evidence > 0]


def _scores(
    features: Sequence[Feature],
    grids: dict[int, KnotGrid],
    functions: dict[int, Floats],
    working: Working,
) -> tuple[Floats, Floats]:
    """Each (pairs, ratios): the log Bayes factors of the products, and of a value for each cell."""
    starts = np.cumsum([0, *(grid.size for grid in grids.values())])
    bins = np.empty((len(grids), len(working.weights)), np.uint16)
    for row, (j, grid), start in zip(bins, grids.items(), starts, strict=False):
        (np.rint(grid.places) + start).astype(np.uint16).take(features[j].codes, out=row)
    sums = np.zeros((starts[-1], starts[-1], 2))
    cross_tabulate(bins, working.residuals, working.weights, sums)
    total = working.weights.sum()
    gradient = (sums[..., 0] / np.sqrt(working.dispersion * total)).astype(np.float32)
    information = (sums[..., 1] / total).astype(np.float32)
    basis = block_diag(*functions.values()).astype(np.float32)
    products = basis @ gradient @ basis.T, basis**2 @ information @ (basis**2).T
    return (
        _by_pair(*products, np.cumsum([0, *map(len, functions.values())]), _PAIR_RATIOS),
        _by_pair(gradient, information, starts, _ROUGH_RATIOS),
    )


def _resolutions(
    features: Sequence[Feature], known: Sequence[tuple[KnotGrid, ...]]
) -> list[tuple[KnotGrid, ...]]:
    """The grids that a term's next detail may have. Its saved table holds the finest of each."""
    n_rows, first = len(features[0].codes), features[0]
    if any(feature.variable.is_straight or len(feature) < 2 for feature in features):
        return []
    if len(features) == 1:
        if first.is_levels or len(first) <= 4:
            return []
        sizes = [size for size in (17, 65, 257) if 1.5 * size < len(first) and 4 * size < n_rows]
        if len(first) <= 8193 and (3 * len(first) < n_rows or first.part):
            sizes.append(len(first))
        return [own for size in sizes if (own := (first.grid(size),)) not in known]

    def sizes_of(feature: Feature) -> list[int]:
        if feature.is_levels:
            return [min(len(feature), 256)]
        coarse = [size for size in (5, 17, 65) if 1.5 * size < len(feature)]
        return coarse + [len(feature)] * (len(feature) <= 400)

    options = []
    for shape in itertools.product(*map(sizes_of, features)):
        grids = tuple(map(Feature.grid, features, shape))
        finest = [max(grid.size for grid in side) for side in zip(grids, *known, strict=True)]
        fits = math.prod(shape) <= max(n_rows, 64) and math.prod(finest) <= _MOST_CELLS
        if fits and grids not in known:
            options.append(grids)
    return options


def _by_pair(gradient: Floats, information: Floats, starts: Ints, ratios: Floats) -> Floats:
    each = [log_bayes_factors(gradient**2, information, ratio) for ratio in ratios.tolist()]
    sums = np.add.reduceat(np.add.reduceat(np.array(each), starts[:-1], 2), starts[:-1], 1)
    return sums[:, *np.triu_indices(len(starts) - 1, 1)].T


def _best_first(scores: Floats, least: float) -> list[int]:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)].tolist()


def _products(
    grids: Sequence[KnotGrid], functions: Sequence[Floats], ratio: float
) -> tuple[Floats, Floats]:
    """The two factors of the products that vary the most, and enough to be seen at this prior."""
    first, second = (own**2 @ grid.shares for own, grid in zip(functions, grids, strict=True))
    variances = np.outer(first, second).ravel()
    count = np.clip(np.count_nonzero(ratio * variances > 0.1), 1, _PAIR_COLUMNS)
    i, j = np.divmod(np.argsort(-variances, kind="stable")[:count], len(second))
    return functions[0][i], functions[1][j]
