"""What a selection chooses among, and the criteria that judge its choices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.families import GAUSSIAN
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.sources.base import as_slice
from shrinkage.stacking import on_shared_columns


@dataclass(frozen=True, eq=False)
class Terms:
    """Sets of columns that enter and leave whole. Term t is `columns[starts[t]:starts[t + 1]]`."""

    columns: Ints
    starts: Ints
    forced: Mask

    @staticmethod
    def of(terms: Sequence[Sequence[int] | Ints], forced: Iterable[int] = ()) -> "Terms":
        """From each term's columns (one at least), and the indices of those that are forced."""
        is_forced = np.zeros(len(terms), dtype=bool)
        is_forced[list(forced)] = True
        columns = np.concatenate([[], *terms]).astype(np.int64)
        return Terms(columns, np.cumsum([0, *map(len, terms)], dtype=np.int64), is_forced)

    def __len__(self) -> int:
        return len(self.forced)

    @property
    def has_groups(self) -> bool:
        return len(self) < len(self.columns)

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def n_free(self) -> int:
        return int(np.count_nonzero(~self.forced))

    @cached_property
    def owners(self) -> Ints:
        """The term of each of `columns`."""
        return np.repeat(np.arange(len(self)), self.widths)

    @cached_property
    def index(self) -> Ints | slice:
        """`columns`, as a slice if they are a run."""
        return as_slice(self.columns)

    @cached_property
    def pairs(self) -> Ints:
        """(2, pairs): each position in `columns`, with the earlier ones of the same term."""
        positions = np.arange(len(self.columns))
        counts = positions - self.starts[self.owners]
        later = np.repeat(positions, counts)
        earlier = later - counts.cumsum()[later] + np.arange(len(later))
        return np.array([later, earlier], dtype=np.uint32)

    def positions(self, terms: Sequence[int] | Ints) -> Ints:
        """Where the terms' columns are in `columns`."""
        terms = np.asarray(terms, dtype=int)
        if not self.has_groups:
            return terms
        widths = self.widths[terms]
        return np.repeat(self.starts[terms + 1] - widths.cumsum(), widths) + np.arange(widths.sum())

    def columns_of(self, terms: Sequence[int] | Ints) -> Ints:
        return self.columns[self.positions(terms)]

    def take(self, terms: Ints) -> "Terms":
        starts = np.append(0, self.widths[terms].cumsum())
        return Terms(self.columns_of(terms), starts, self.forced[terms])

    def saturate(self, gram: Gram) -> bool:
        """Whether the full model has too many columns to be sure of a residual."""
        return bool(gram.varies[self.columns].sum() >= gram.n_rows - gram.scaling.center)

    def criterion(self, gram: Gram, name: str) -> Criterion:
        """The named criterion for models made of these terms."""
        center, variance = gram.scaling.center, None
        if name == "cp" and not self.saturate(gram):
            if (self, "variance") not in gram.memo:
                full = qr_factor(gram, self.columns, from_rows=False)
                left = gram.n_rows - center - len(full.kept)
                gram.memo[self, "variance"] = float(full.loss) * gram.weight / left
            variance = gram.memo[self, "variance"]
        n_forced = int(self.widths[self.forced].sum())
        n_free, null_rss = len(self.columns) - n_forced, float(gram.yy * gram.weight)
        if (family := gram.source.family) != GAUSSIAN:
            each = family.shape[0] - 1 if family.shape else 1  # Each column has so many effects.
            return Criterion(
                name, gram.n_rows, each * n_free, 0.0, center, None, each * n_forced, family
            )
        return Criterion(name, gram.n_rows, n_free, null_rss, center, variance, n_forced)


@dataclass(frozen=True, eq=False)
class SubsetFit:
    """Least squares on some terms, forced ones included. `columns` leaves out aliased ones."""

    terms: tuple[int, ...]
    columns: Ints
    coefs: Floats
    loss: float

    @property
    def df(self) -> int:
        return len(self.columns)


def path_of(gram: Gram, fits: Sequence[SubsetFit], solver: str) -> Path:
    columns, coefs = on_shared_columns([(fit.columns, fit.coefs[None]) for fit in fits])
    losses, df = np.array([(fit.loss, fit.df) for fit in fits], dtype=float).T
    return gram.path(columns, coefs, losses, df=df, solved_by=solver)
