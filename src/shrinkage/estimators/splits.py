"""From scikit-learn's `cv` and `groups` to folds."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from shrinkage.arrays import Ints
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import count
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.choose import is_dask
from shrinkage.sources.gpu import on_host


def folds_from(source: ColumnSource, scaling: Scaling, cv: Any, groups: Any = None) -> Splits:
    """`cv` is a number of unshuffled folds (None for five), a splitter, or (train, test) pairs."""
    n = source.n_rows
    groups = np.asarray(groups) if is_dask(groups) else on_host(groups)
    codes = None if groups is None else group_codes(groups, n)
    if cv is None or isinstance(cv, Integral):
        k = count("cv", 5 if cv is None else cv, 2)
        units = f"n_samples={n}" if codes is None else f"{codes.max() + 1} groups"
        if k > (n if codes is None else codes.max() + 1):
            raise InputError(f"cv asks for {k} folds, but there are only {units}. Use fewer folds.")
        if codes is None and k <= 24:
            return Splits.by_cell(Problem(source.in_runs(k), scaling))
        cv = k if codes is None else GroupKFold(k)
    try:
        splitter = check_cv(cv)
    except (TypeError, ValueError):
        raise InputError(
            f"cv is {cv!r}; pass a number of folds, a splitter or its splits."
        ) from None
    # Splitters only count the rows of X, and some look at y.
    y = source.y[:, 0] if source.n_targets == 1 else source.y
    splits = splitter.split(np.empty((n, 1), dtype=bool), y, *([] if codes is None else [groups]))
    return Splits.from_rows(
        source, scaling, splits if codes is None else _kept_apart(splits, codes)
    )


def group_codes(groups: Any, n_rows: int) -> Ints:
    if np.shape(groups) != (n_rows,):
        raise InputError(
            f"groups has shape {np.shape(groups)}; pass one label for each of {n_rows} rows."
        )
    try:
        return np.unique(np.asarray(groups), return_inverse=True)[1]
    except TypeError:
        raise InputError("groups mixes types or has missing labels. Label every row.") from None


def _kept_apart(splits: Iterable[tuple[Ints, Ints]], codes: Ints) -> Iterator[tuple[Ints, Ints]]:
    for train, test in splits:
        if np.isin(codes[test], codes[train]).any():
            raise InputError(
                "cv puts rows of one group on both sides of a split. Pass a number of folds, or a "
                "splitter that uses groups, such as GroupKFold."
            )
        yield train, test
