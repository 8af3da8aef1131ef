"""The best subsets seen so far: one of each size, and one by a criterion."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.kernels.subsets.splices import Book, offer
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.subsets.tableau import Tableau

_BY_ROW = ("losses", "dfs", "members", "coefs", "fresh")
BEST = -1  # The criterion's row.


class Records:
    """`book` holds the arrays: a row for each size below `len(records)`, then the criterion's."""

    def __init__(self, model: Tableau, criterion: Criterion, max_size: int) -> None:
        self.gram, self.terms, self.criterion = model.gram, model.terms, criterion
        n_terms, p, weight = len(self.terms), len(self.terms.columns), self.gram.weight
        dfs = np.arange(min(p, self.gram.max_rank) + 1)
        slopes, offsets = criterion.equivalent_rss(dfs)
        allowed = criterion.allows(dfs) | (dfs == model.df)
        self.book = Book(
            np.full(2, np.inf),
            np.full(2, model.df),
            np.zeros((2, n_terms), dtype=bool),
            np.zeros((2, p)),
            np.zeros(2, dtype=bool),
            slopes,
            np.where(allowed, offsets / weight, np.inf),
            criterion.least_rss / weight,
            max_size,
        )
        self.offer(model)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.book.losses[:BEST] < np.inf))

    @property
    def best_size(self) -> int:
        return int(np.count_nonzero(self.book.members[BEST] & ~self.terms.forced))

    def offer(self, model: Tableau) -> None:
        offer(model.state, self.book)

    def resize(self, n_sizes: int) -> None:
        """Keep records of the sizes below this."""
        book, kept = self.book, min(len(self), n_sizes)
        parts: dict[str, Any] = {}
        for name in _BY_ROW:
            old = getattr(book, name)
            new = parts[name] = np.zeros((n_sizes + 1, *old.shape[1:]), dtype=old.dtype)
            new[:kept], new[BEST] = old[:kept], old[BEST]
        parts["losses"][kept:BEST] = np.inf
        self.book = book._replace(**parts)

    def subsets(self) -> list[tuple[int, ...]]:
        """The terms of each row."""
        return [tuple(members.nonzero()[0].tolist()) for members in self.book.members]

    def path(self) -> Path:
        book = self.book
        df = book.dfs[:BEST].astype(float)
        return self.gram.path(
            self.terms.columns,
            book.coefs[:BEST],
            book.losses[:BEST],
            df=df,
            solved_by="subset search",
        )

    @contextmanager
    def among(self, pool: Ints) -> Iterator[Book]:
        """The book over some terms only, which must include all those of the records."""
        book, columns = self.book, self.terms.positions(pool)
        part = book._replace(members=book.members.take(pool, 1), coefs=book.coefs.take(columns, 1))
        yield part
        book.members[:, pool], book.coefs[:, columns] = part.members, part.coefs
