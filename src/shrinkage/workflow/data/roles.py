"""What each column of a table's design may do in a fit."""

from collections.abc import Sequence

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.families import Family
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.tables import Layout
from shrinkage.tuning.method import Roles


def roles_of(layout: Layout, terms: Sequence[Ints], family: Family) -> Roles:
    """`terms` has each term's columns without its reference level. An empty one gets no role."""
    is_forced = np.array([term.forced for term in layout.terms])
    # Forced columns go unpenalised, so a forced factor needs its reference level out.
    factors = [
        (np.inf if column.reference else 0.0) if is_forced[column.term] else 1.0
        for column in layout.columns
    ]
    # A factor's levels form a group, and so does a number with its powers.
    groups: dict[tuple[object, ...], list[int]] = {}
    for j, column in enumerate(layout.columns):
        key = (column.kind == "missing", *layout.terms[column.term].sources)
        groups.setdefault(key, []).append(j)
    kept = [k for k, columns in enumerate(terms) if len(columns)]
    return Roles(
        Penalty(factors=np.array(factors)),
        Terms.of([terms[k] for k in kept], np.flatnonzero(is_forced[kept]).tolist()),
        [np.array(group) for group in groups.values()],
        [layout.terms[k].name for k in kept],
        family,
    )
