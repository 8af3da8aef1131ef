"""Selection stability: how often each term is kept when the method sees half of the data.

Halves come in complementary pairs, so every row counts equally. A kept term A contributes Z_A·b_A
to the prediction. Another term B can stand in for it when B's columns reproduce that contribution:
their multiple correlation is high. Selection then keeps whichever is luckier, cause or proxy.

If the halves keep q of p terms on average, then among the terms that a share π > 1/2 of them keep,
at most q²/((2π − 1)·p) are expected to be useless (Meinshausen and Bühlmann, 2010).
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.errors import InputError
from shrinkage.frames import ByName
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.text import aligned, printable, series
from shrinkage.threads import check_stop

CORRELATED = 0.7
# Two terms that are kept together this often each add something of their own.
_BOTH_NEEDED = 0.8
_STAND_INS_PER_TERM = 3
_PRINTED_TERMS, _PRINTED_SENTENCES = 30, 8


@dataclass(frozen=True)
class StandIn:
    """`other` carries much the same information as `name`, which the model keeps.

    Attributes:
        correlation: Of what `name` adds to the prediction with its best imitation by `other`.
        frequency, other_frequency, either: The share of subsamples that keep each, or any.
    """

    name: str
    other: str
    correlation: float
    other_is_kept: bool
    frequency: float
    other_frequency: float
    either: float

    @property
    def sentence(self) -> str:
        shares = (
            f"Of the subsamples, {self.frequency:.0%} keep {self.name}, {self.other_frequency:.0%} "
            f"keep {self.other}, and {self.either:.0%} keep at least one."
        )
        if self.other_is_kept:
            return (
                f"{self.name} and {self.other} stand in for each other (correlation "
                f"{self.correlation:.2f}), so read their effects together. {shares}"
            )
        return (
            f"The model keeps {self.name} and drops {self.other}, but they are correlated "
            f"({self.correlation:.2f}), so {self.name} may be only a proxy for it. {shares}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Stability(ByName):
    """Which terms the subsamples keep. Arrays have one entry for each of `names`.

    Attributes:
        kept: By the model of all the rows.
        selections: (subsamples, terms): by the model of each subsample.
        stand_ins: Those of the largest effects come first.
    """

    names: tuple[str, ...]
    kept: Mask
    selections: Mask
    stand_ins: tuple[StandIn, ...]

    @property
    def frequencies(self) -> Floats:
        """The share of subsamples that keep each term."""
        return self.selections.mean(axis=0)

    @property
    def threshold(self) -> float:
        """The least frequency, from 0.6 to 0.9, that bounds the false selections by one."""
        return float(np.clip((1 + self.false_selections(1.0)) / 2, 0.6, 0.9))

    def stable(self, threshold: float | None = None) -> list[str]:
        """The terms that at least this share of the subsamples keep; by default `threshold`."""
        is_stable = self.frequencies >= self._checked(threshold)
        return [self.names[j] for j in np.flatnonzero(is_stable)]

    def false_selections(self, threshold: float | None = None) -> float:
        """A bound on how many of the `stable` terms are expected to be useless.

        It assumes that useless terms are all equally likely to be kept.
        """
        size = float(self.frequencies.sum())
        return size**2 / ((2 * self._checked(threshold) - 1) * len(self.names))

    def _checked(self, threshold: float | None) -> float:
        if threshold is not None and not (isinstance(threshold, Real) and 0.5 < threshold <= 1):
            raise InputError(f"threshold is {threshold!r}; pass a share above 0.5, such as 0.8.")
        return self.threshold if threshold is None else threshold

    @property
    def n_subsamples(self) -> int:
        return len(self.selections)

    @property
    def sentences(self) -> list[str]:
        return [stand_in.sentence for stand_in in self.stand_ins]

    def __repr__(self) -> str:
        shares = self.frequencies
        is_firm = self.kept & (shares == 1)
        firm = [printable(self.names[j]) for j in np.flatnonzero(is_firm)]
        if len(firm) > _PRINTED_TERMS:
            firm[_PRINTED_TERMS:] = [f"{len(firm) - _PRINTED_TERMS:,} more"]
        order = np.argsort(-shares, kind="stable")
        order = order[(~is_firm & (self.kept | (shares > 0)))[order]]
        table = [["", "kept in", "in the model"]] + [
            [self.names[j], f"{shares[j]:.0%}", "yes" if self.kept[j] else "no"]
            for j in order[:_PRINTED_TERMS]
        ]
        lines = [f"Selection in {self.n_subsamples} subsamples of half the data", ""]
        lines.append(f"Always kept: {series(firm) or 'nothing'}.")
        if (bound := self.false_selections()) < len(stable := self.stable()):
            lines.append(
                f"Kept in {self.threshold:.0%} or more: {len(stable):,}, of which at most "
                f"{bound:.2g} would be expected by chance."
            )
        if len(order):
            lines += ["", *aligned(table)]
        if len(order) > _PRINTED_TERMS:
            lines.append(f"... and {len(order) - _PRINTED_TERMS:,} more, in .frequencies")
        if self.stand_ins:
            lines += ["", *map(printable, self.sentences[:_PRINTED_SENTENCES])]
        if len(self.stand_ins) > _PRINTED_SENTENCES:
            lines.append(
                f"... and {len(self.stand_ins) - _PRINTED_SENTENCES:,} more, in .sentences"
            )
        return "\n".join(lines)


def halves(n_units: int, count: int, seed: int) -> list[Mask]:
    """`count` halves of the units, rounded up to whole pairs; all of them if there are fewer."""
    rng, size, n_pairs = np.random.default_rng(seed), n_units // 2, (count + 1) // 2
    units = np.arange(n_units)
    if n_units <= 16:  # So few that random draws would repeat.
        subsets = list(itertools.combinations(range(n_units), size))
        # With an even count, the later subsets are the complements of those that hold unit 0.
        distinct = math.comb(n_units, size) // (2 - n_units % 2)
        firsts = [np.isin(units, subsets[k]) for k in rng.permutation(distinct)[:n_pairs]]
    else:
        firsts = [rng.permutation(n_units) < size for _ in range(n_pairs)]
    return [half for first in firsts for half in (first, ~first)]


def stability_of(
    gram: Gram, solution: Path, used: Sequence[Ints], term_of: Ints, names: Sequence[str]
) -> Stability:
    """From the fit to all the rows, the columns that each subsample `used`, and each one's term."""
    kept = np.zeros((1 + len(used), len(names)), dtype=bool)
    for row, columns in zip(kept, [used_columns(solution), *used], strict=True):
        row[term_of[columns]] = True
    stand_ins = _stand_ins(gram, solution, term_of, names, kept[0], kept[1:])
    return Stability(tuple(names), kept[0], kept[1:], tuple(stand_ins))


def used_columns(solution: Path) -> Ints:
    values = solution.values[0]
    return solution.columns[values.any(axis=tuple(range(1, values.ndim)))]


def _stand_ins(
    gram: Gram, solution: Path, term_of: Ints, names: Sequence[str], kept: Mask, selections: Mask
) -> list[StandIn]:
    shares = selections.mean(axis=0)
    if kept[term_of[gram.varies]].all() and (shares[kept] >= (1 + _BOTH_NEEDED) / 2).all():
        return []  # As with ridge: every pair is kept together.
    found: dict[frozenset[int], tuple[float, StandIn]] = {}
    for term, size, correlations in _imitations(gram, solution, term_of, len(names)):
        # A term that no fit keeps is only a worse copy, so the kept one is no proxy for it.
        others = np.flatnonzero((correlations >= CORRELATED) & (kept | (shares > 0)))
        together = (selections[:, others] & selections[:, [term]]).mean(axis=0)
        others = others[(others != term) & ~(kept[others] & (together >= _BOTH_NEEDED))]
        for other in others[np.argsort(-correlations[others])[:_STAND_INS_PER_TERM]]:
            either = (selections[:, term] | selections[:, other]).mean()
            stand_in = StandIn(
                names[term],
                names[other],
                float(correlations[other]),
                bool(kept[other]),
                *map(float, (shares[term], shares[other], either)),
            )
            pair = frozenset((term, int(other)))
            if pair not in found or size > found[pair][0]:
                found[pair] = size, stand_in
    return [stand_in for _, stand_in in sorted(found.values(), key=lambda item: -item[0])]


def _imitations(
    gram: Gram, solution: Path, term_of: Ints, n_terms: int
) -> Iterator[tuple[int, float, Floats]]:
    """Each kept term, the variance of its contribution, and every term's correlation with that."""
    columns = used_columns(solution)
    coefs = (solution.coefs[0, columns].T * gram.scales[columns]).T
    if coefs.ndim > 1:  # Each term is judged by the class on which it has the most effect.
        squares = np.zeros((n_terms, coefs.shape[1]))
        np.add.at(squares, term_of[columns], coefs**2)
        coefs = coefs[np.arange(len(columns)), squares.argmax(axis=1)[term_of[columns]]]
    wide = [np.flatnonzero(term_of == t) for t in np.flatnonzero(np.bincount(term_of) > 1)]
    inverses = [np.linalg.pinv(gram.block(own), 1e-10, hermitian=True) for own in wide]
    terms, height = np.unique(term_of[columns]), max(1, 2**22 // gram.n_columns)
    for top in range(0, len(terms), height):
        check_stop()
        members = term_of[columns] == terms[top : top + height, None]
        inside = members.any(axis=0)
        parts = (members * coefs)[:, inside]
        covariances = gram.multiply(parts, columns[inside])
        sizes = (covariances[:, columns[inside]] * parts).sum(axis=1)
        covariances /= np.sqrt(np.where(sizes > 0, sizes, np.inf))[:, None]
        explained = np.zeros((len(parts), n_terms))
        explained[:, term_of] = covariances**2
        for own, inverse in zip(wide, inverses, strict=True):
            # Adjusted, or a factor with many levels would imitate anything.
            chance = min((len(own) - 1) / gram.n_rows, 0.99)
            share = (covariances[:, own] @ inverse * covariances[:, own]).sum(axis=1)
            explained[:, term_of[own[0]]] = (share - chance) / (1 - chance)
        correlations = np.sqrt(np.clip(explained, 0, 1))
        yield from zip(
            terms[top : top + height].tolist(), sizes.tolist(), correlations, strict=True
        )
