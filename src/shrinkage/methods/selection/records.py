"""The best subsets seen so far: one of each size, and one by a criterion."""

import numpy as np

from shrinkage.kernels.branch_and_bound import TIE
from shrinkage.methods.criteria import Criterion
from shrinkage.methods.selection.tableau import Tableau


class Records:
    """The criterion ranks models as `slopes[df] * loss + offsets[df]` does.

    Attributes:
        fresh: The sizes whose record has changed since a search last started from it.
    """

    def __init__(self, model: Tableau, criterion: Criterion, max_size: int) -> None:
        self.criterion, self.max_size = criterion, max_size
        dfs = np.arange(len(model.terms.columns) + len(model.terms) + 3)
        self.slopes, offsets = criterion.equivalent_rss(dfs)
        allowed = (criterion.score(1.0, dfs) < np.inf) | (dfs == model.df)
        self.offsets = np.where(allowed, offsets / model.gram.weight, np.inf)
        self.floor = criterion.least_rss / model.gram.weight
        self.best = model.fit()
        self.by_size = [self.best]
        self.fresh: set[int] = set()

    def offer(self, model: Tableau) -> None:
        size, loss = model.size, max(model.loss, self.floor)
        if size > self.max_size:
            return
        known = len(self.by_size)
        if size == known or (size < known and loss < self.by_size[size].loss * (1 - TIE)):
            self.by_size[size : size + 1] = [model.fit()]
            self.fresh.add(size)
        score, record = self._score(loss, model.df), self._score(self.best.loss, self.best.df)
        if score < record * (1 - TIE) or (score <= record * (1 + TIE) and self._leaner(model)):
            self.best = model.fit()

    def _score(self, loss: float, df: int) -> float:
        return float(self.slopes[df]) * max(loss, self.floor) + float(self.offsets[df])

    def _leaner(self, model: Tableau) -> bool:
        return len(model.members) < len(self.best.terms)
