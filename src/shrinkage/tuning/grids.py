"""The values that tuning tries. A grid grows for as long as the optimum may lie beyond its end."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.solvers.penalty import Penalty
from shrinkage.tuning.curve import Curve

# A grid of alphas ends where another decade would gain less than this share of the error.
_NEGLIGIBLE = 1e-4
_MAX_DECADES = 32


class Grid(Protocol):
    #: Whether a step's model depends on how far the grid goes, so that growth scores it again.
    rescores: ClassVar[bool]

    @property
    def values(self) -> Floats: ...

    def grown(self, curve: Curve) -> Self | None:
        """A longer grid that starts with this one, or None if this one is enough."""


def score_grid(grid: Grid, score: Callable[[Floats], Curve]) -> tuple[Floats, Curve]:
    """The values of the grid once it has stopped growing, and their curve."""
    curve = score(grid.values)
    while (longer := grid.grown(curve)) is not None:
        grid = longer
        curve = score(grid.values) if grid.rescores else continued(curve, grid.values, score)
    return grid.values[: len(curve.mean)], curve


def continued(curve: Curve, values: Floats, score: Callable[[Floats], Curve]) -> Curve:
    """The curve of all the values, given that of the first ones."""
    more = values[len(curve.mean) :]
    return Curve.joined([curve, score(more)]) if len(more) else curve


def lengthened(alphas: Floats, length: int) -> Floats:
    """Continue log-spaced alphas to the given length."""
    if length == len(alphas):
        return alphas
    steps = np.arange(1, length - len(alphas) + 1)
    return np.concatenate([alphas, alphas[-1] * (alphas[1] / alphas[0]) ** steps])


@dataclass(frozen=True, eq=False)
class AlphaGrid:
    """Falling alphas. If they may grow, they must be log-spaced.

    Attributes:
        reach: Given the least error so far, an alpha that the grid must get down to even if the
            curve looks flat, because some column has not yet had a chance to enter.
        added: The decades by which it has grown.
        perfect: An error below this share of the first is as good as none.
    """

    rescores: ClassVar[bool] = False
    values: Floats
    grows: bool = True
    reach: Callable[[float], float] | None = None
    added: float = 0.0
    perfect: float = 1e-20

    def grown(self, curve: Curve) -> Self | None:
        alphas, errors = self.values, curve.mean
        spacing = np.log10(alphas[0] / alphas[1]) if self.grows and len(errors) > 1 else 0.0
        if not spacing or self.added >= _MAX_DECADES:
            return None
        least = errors.min(axis=0)
        inexact = least > self.perfect * np.abs(errors[0])
        gain = (errors[-2] - errors[-1]) / spacing
        falling = np.any(inexact & (errors[-1] == least) & (gain > _NEGLIGIBLE * least))
        short = 0.0
        if self.reach is not None and inexact.all():
            short = np.log10(alphas[-1] / self.reach(float(np.min(least))))
        if not falling and short <= 0:
            return None
        decades = min(max(2.0 if self.added else 1.0, short), _MAX_DECADES)
        longer = lengthened(alphas, len(alphas) + max(round(decades / spacing), 1))
        return replace(self, values=longer, added=self.added + decades)


@dataclass(frozen=True, eq=False)
class SizeGrid:
    """0 to `most` terms or components. It doubles, up to `limit`, while the best lies near its end.

    Attributes:
        far: The share of `most` beyond which the best size counts as near the end.
    """

    rescores: ClassVar[bool] = True
    most: int
    limit: int
    far: float

    @property
    def values(self) -> Floats:
        return np.arange(min(self.most, self.limit) + 1.0)

    def grown(self, curve: Curve) -> Self | None:
        has_more = self.most < self.limit and len(curve.mean) > self.most
        is_near_end = curve.choose() > self.far * self.most
        return replace(self, most=2 * self.most) if has_more and is_near_end else None


@dataclass(frozen=True, eq=False)
class AlphaRange:
    """Which alphas the caller asks for.

    Attributes:
        alphas: Falling alphas, or how many to spread from the largest useful one downwards.
        eps: The share of that one at which they end: with more rows than columns, and otherwise.
        grows: Whether such a spread may be extended.
        dfmax: The alphas end before a model of all the training rows has more columns than this.
    """

    alphas: Floats | int = 100
    eps: tuple[float, float] = (1e-3, 1e-2)
    grows: bool = True
    dfmax: int | None = None

    def grid(
        self, gram: Gram, largest: Callable[[], float], reach: Callable[[float], float]
    ) -> AlphaGrid:
        if not isinstance(self.alphas, int):
            return AlphaGrid(self.alphas, grows=False)
        eps, count = self.eps[gram.n_rows <= gram.n_columns], self.alphas
        shares = eps ** (np.arange(count) / max(count - 1, 1))
        return AlphaGrid(largest() * shares, self.grows, reach)


def alpha_that_admits_all(gram: Gram, penalty: Penalty, error: float) -> float:
    """An alpha at which the penalty hides no column that could matter beside this error.

    A grid scaled to the strongest column can end long before a small-scale column may enter, and
    the curve gives no sign of it.
    """
    own, detectable = penalty.per_column(gram), detectable_effect(gram, error)
    with np.errstate(divide="ignore"):
        return float(min(detectable / own.l1.max(), 1 / own.l2.max(), 1e300))


def detectable_effect(gram: Gram, error: float) -> float:
    """The least coefficient of Z that stands out from this error, and gains a thousandth of it."""
    return np.sqrt(error) * max(gram.weight**-0.5, 0.03)
