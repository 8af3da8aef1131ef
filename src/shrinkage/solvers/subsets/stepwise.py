"""Stepwise selection: add or remove one term at a time, for as long as a rule finds a move.

    by a criterion   the best of all allowed moves, while it lowers the criterion
    by p-values      the removal with the largest p above `p_remove`; failing that, the addition
                     with the smallest p below `p_enter`
    through all sizes, for cross-validation to choose from: the best move onwards, except that a
                     move back comes first if it beats every model of that size seen so far

A term that adds nothing to the others' rank never enters, and is the first to leave.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, betaln, gammaincc, gammaln

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.errors import InputError
from shrinkage.frames import frame
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.subsets.backward import Elimination
from shrinkage.solvers.subsets.tableau import Candidates, Tableau
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.solvers.subsets.wide_terms import tableau_for

DIRECTIONS = ("forward", "backward", "both")
# Scores closer than this differ by rounding: the earlier term wins, and no move is worth it.
_TIE = 1e-10


class Step(NamedTuple):
    """One move, and the model after it.

    Attributes:
        action: "add" or "remove".
        term: The index of the term that moved.
        df: The degrees of freedom that it brought or took.
        statistic: What decided the move: the criterion after it, or its test's p-value.
        f: The move's F statistic.
        name: The term's name, where the front knows one.
    """

    action: str
    term: int
    df: int
    rss: float
    statistic: float
    f: float
    name: str = ""


class Steps(tuple[Step, ...]):
    """The moves of a selection, in order."""

    def to_frame(self) -> Any:
        """A pandas frame with a row for each move."""
        return frame({name: [getattr(step, name) for step in self] for name in Step._fields})


@dataclass(frozen=True, eq=False)
class Walk:
    """Row i of `path` is the model after i steps, and `subsets[i]` its terms, forced ones too."""

    steps: tuple[Step, ...]
    path: Path
    subsets: tuple[tuple[int, ...], ...]
    criterion: Criterion

    def until(self, row: int) -> "Walk":
        path = self.path.take(slice(row + 1))
        return replace(self, steps=self.steps[:row], path=path, subsets=self.subsets[: row + 1])

    def best_by_size(self) -> list[int]:
        """The row of the best model of each size, from the smallest size up."""
        scores = self.criterion.score(self.path.rss, self.path.df)
        rows = {len(self.subsets[row]): int(row) for row in np.argsort(-scores, kind="stable")}
        return [rows[size] for size in sorted(rows)]


_Model = Tableau | Elimination
Move = tuple[int, float]  # the term, and the statistic that chose it


@dataclass(frozen=True)
class Stepwise:
    """The rules of a walk. It ends with at most `max_size` terms beyond the forced ones."""

    direction: str = "both"
    start: str = "null"
    max_size: float = np.inf
    tableau: Callable[[Gram, Terms], Any] = tableau_for  # or its like for another family

    @property
    def from_full(self) -> bool:
        return self.direction == "backward" or (self.direction, self.start) == ("both", "full")

    def by_criterion(self, gram: Gram, terms: Terms, criterion: Criterion) -> Walk:
        return self._walk(gram, terms, criterion, lambda model: self.descent(model, criterion))

    def by_p_values(self, gram: Gram, terms: Terms, p_enter: float, p_remove: float) -> Walk:
        criterion = terms.criterion(gram, "aic")

        def tests(model: _Model, losses: Floats, dfs: Ints) -> Floats:
            own = model.loss * gram.weight, model.df
            small, large, between, left = _nested(criterion, *own, losses * gram.weight, dfs)
            if criterion.family.has_dispersion:
                return log_p_values(small, large, between, left)
            return _log_chi_squared_tails(small - large, between)

        def choose(model: _Model) -> Move | None:
            terms, losses, dfs = self._removals(model)
            if (redundant := _redundant_term(model, terms, dfs)) is not None:
                return redundant, 1.0
            logs = tests(model, losses, dfs)
            if len(terms) and (np.exp(logs.max()) > p_remove or model.size > self.max_size):
                return int(terms[logs.argmax()]), float(np.exp(logs.max()))
            terms, losses, dfs = self._additions(model)
            logs = tests(model, losses, dfs)
            if len(terms) and np.exp(logs.min()) < p_enter:
                return int(terms[_first_least(logs)]), float(np.exp(logs.min()))
            return None

        def moves(model: _Model) -> Iterator[Move]:
            members = frozenset(model.inside.nonzero()[0].tolist())
            seen = {members}
            while (move := choose(model)) is not None:
                members ^= {move[0]}
                if members in seen:
                    return
                seen.add(members)
                yield move

        return self._walk(gram, terms, criterion, moves)

    def through_all_sizes(self, gram: Gram, terms: Terms) -> Walk:
        """Moves are ranked by AIC, which for single columns is the order of their RSS."""
        criterion = terms.criterion(gram, "aic")
        onward, back = self._additions, self._removals
        if self.from_full:
            onward, back = back, onward

        def moves(model: _Model) -> Iterator[Move]:
            records: dict[int, float] = {}
            score = _score(criterion, model)
            while True:
                records[model.size] = min(score, records.get(model.size, np.inf))
                move = _best(criterion, model, back(model))
                record = records.get(model.size + (1 if self.from_full else -1), -np.inf)
                if move is None or not _beats(move[1], record):
                    perfect = model.loss * gram.weight <= criterion.least_rss and not self.from_full
                    move = None if perfect else _best(criterion, model, onward(model))
                if move is None:
                    return
                score = move[1]
                yield move

        return self._walk(gram, terms, criterion, moves)

    def descent(self, model: _Model, criterion: Criterion) -> Iterator[Move]:
        """The moves that lower the criterion. The caller makes each before asking for the next."""
        current = _score(criterion, model)
        while True:
            both = zip(self._removals(model), self._additions(model), strict=True)
            candidates: Any = tuple(map(np.concatenate, both))
            move = _best(criterion, model, candidates)
            # A term must leave if it is redundant, or if the model is too large.
            compelled = model.df in candidates[2] or model.size > self.max_size
            if move is None or not (_beats(move[1], current) or compelled):
                return
            current = move[1]
            yield move

    def _additions(self, model: _Model) -> Candidates:
        barred = self.direction == "backward" or model.size >= self.max_size
        return _NO_MOVES if barred or isinstance(model, Elimination) else model.additions()

    def _removals(self, model: _Model) -> Candidates:
        return _NO_MOVES if self.direction == "forward" else model.removals()

    def _walk(
        self,
        gram: Gram,
        terms: Terms,
        criterion: Criterion,
        moves: Callable[[_Model], Iterator[Move]],
    ) -> Walk:
        if self.from_full and terms.saturate(gram):
            raise InputError(
                f"Selection cannot start from the full model: its {len(terms.columns)} columns "
                f"fit the rows (n_samples={gram.n_rows}) exactly, which leaves nothing to judge a "
                "removal by. Use direction='forward', or 'both' with start='null'."
            )
        model = self._first_model(gram, terms)
        fits, made = [model.fit()], []
        for move in moves(model):
            model.move(move[0])
            made.append(move)
            fits.append(model.fit())
        path, subsets = model.path_of(fits), tuple(fit.terms for fit in fits)
        return Walk(_steps(criterion, made, path, subsets), path, subsets, criterion)

    def _first_model(self, gram: Gram, terms: Terms) -> _Model:
        model = self.tableau(gram, terms)
        is_long = self.direction == "backward" and len(terms.columns) >= strategy().elimination_from
        if is_long and type(model) is Tableau and (elimination := Elimination.of(gram, terms)):
            return elimination
        if self.from_full:
            model.move_to(np.ones(len(terms), dtype=bool))
        return model


_NO_MOVES: Candidates = np.empty(0, dtype=np.int64), np.empty(0), np.empty(0, dtype=np.int64)


def log_p_values(small: Floats, large: Floats, df: Ints, left: Ints) -> Floats:
    """Of the F tests between nested models with these RSS, far beyond where p underflows."""
    a, b, ratio = np.maximum(left, 1) / 2, df / 2, large / small
    p = betainc(a, b, ratio)
    logs, far = np.log(np.maximum(p, 1e-300)), p < 1e-290
    # In the far tail the incomplete beta function's series is all but geometric.
    a, b, x = a[far], b[far], ratio[far]
    series = -np.log1p(-x * (a + b) / (a + 1))
    logs[far] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - betaln(a, b) + series
    return np.where(left > 0, logs, 0.0)


def _log_chi_squared_tails(statistics: Floats, df: Ints) -> Floats:
    """Of likelihood-ratio tests. Where p underflows, the tail's leading term stands in."""
    a, x = np.maximum(df, 1) / 2, statistics / 2
    p = gammaincc(a, x)
    far = (a - 1) * np.log(np.maximum(x, 1.0)) - x - gammaln(a)
    return np.where(p > 1e-290, np.log(np.maximum(p, 1e-300)), far)


def _steps(
    criterion: Criterion, moves: list[Move], path: Path, subsets: tuple[tuple[int, ...], ...]
) -> tuple[Step, ...]:
    rss, df = path.rss, path.df.astype(int)
    small, large, between, left = _nested(criterion, rss[:-1], df[:-1], rss[1:], df[1:])
    f = (small / large - 1) * left / np.where(between, between, np.nan)
    return tuple(
        Step(
            "add" if len(subsets[i + 1]) > len(subsets[i]) else "remove",
            term,
            int(between[i]),
            float(rss[i + 1]),
            1 - statistic if criterion.name == "adjusted_r2" else statistic,
            float(f[i]),
        )
        for i, (term, statistic) in enumerate(moves)
    )


def _nested(
    criterion: Criterion, rss: Floats | float, df: Ints | int, other_rss: Floats, other_df: Ints
) -> tuple[Floats, Floats, Ints, Ints]:
    """The smaller and larger model's RSS, the df between them, and the larger one's residual df."""
    own, other = np.maximum(rss, criterion.least_rss), np.maximum(other_rss, criterion.least_rss)
    left = criterion.n_rows - criterion.intercept - np.maximum(df, other_df)
    return np.maximum(own, other), np.minimum(own, other), np.abs(df - other_df), left


def _score(criterion: Criterion, model: _Model) -> float:
    return float(criterion.score(model.loss * model.gram.weight, model.df))


def _best(criterion: Criterion, model: _Model, candidates: Candidates) -> Move | None:
    terms, losses, dfs = candidates
    if not len(terms):
        return None
    if (redundant := _redundant_term(model, terms, dfs)) is not None:
        return redundant, _score(criterion, model)
    scores = criterion.score(losses * model.gram.weight, dfs)
    index = _first_least(scores)
    return (int(terms[index]), float(scores[index])) if scores[index] < np.inf else None


def _redundant_term(model: _Model, terms: Ints, dfs: Ints) -> int | None:
    """The last of the terms whose removal would not lower the rank."""
    redundant = terms[dfs == model.df]
    return int(redundant[-1]) if len(redundant) else None


def _first_least(scores: Floats) -> int:
    least = scores.min()
    return int((scores <= least + 0.01 * _TIE * abs(least)).argmax())


def _beats(score: float, other: float) -> bool:
    return score + _TIE * abs(score) < other
