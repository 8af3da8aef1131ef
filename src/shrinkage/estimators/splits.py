"""From scikit-learn's `cv` and `groups` to folds."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from shrinkage.arrays import Ints
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.estimators.arguments import count
from shrinkage.placement import brought_here
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.sources.base import ColumnSource

# Rows count as sorted by y from this rank correlation, which chance never gives so many rows.
_SORTED, _ENOUGH_ROWS = 0.9, 20


def folds_from(source: ColumnSource, scaling: Scaling, cv: Any, groups: Any = None) -> Splits:
    """`cv` is a number of unshuffled folds (None for five), a splitter, or (train, test) pairs.

    A number of folds is stratified if the target holds classes.
    """
    k = 5 if cv is None else cv
    in_runs = groups is None and not _has_labels(source)
    if in_runs and isinstance(k, Integral) and 2 <= int(k) <= min(24, source.n_rows):
        _warn_if_sorted(source, int(k))
        return Splits.by_cell(Problem(source.in_runs(int(k)), scaling))
    splits = splits_from(source, cv, groups)
    splits = _requiring_every_class(splits, source) if _has_labels(source) else splits
    return Splits.from_rows(source, scaling, splits)


def splits_from(
    source: ColumnSource, cv: Any, groups: Any = None, X: Any = None
) -> Iterable[tuple[Ints, Ints]]:
    """The (training rows, held-out rows) pairs. A splitter sees `X`, by default the source's."""
    n, groups = source.n_rows, brought_here(groups)
    codes = None if groups is None else group_codes(groups, n)
    if cv is None or isinstance(cv, Integral):
        k = count("cv", 5 if cv is None else cv, 2)
        units = f"n_samples={n}" if codes is None else f"{codes.max() + 1} groups"
        if k > (n if codes is None else codes.max() + 1):
            raise InputError(f"cv asks for {k} folds, but there are only {units}. Use fewer folds.")
        if _has_labels(source) and np.bincount(source.y[:, 0].astype(int)).max() >= k:
            cv = StratifiedKFold(k) if codes is None else StratifiedGroupKFold(k)
        else:
            cv = k if codes is None else GroupKFold(k)
    try:
        splitter = check_cv(cv)
    except (TypeError, ValueError):
        raise InputError(
            f"cv is {cv!r}; pass a number of folds, a splitter or its splits."
        ) from None
    if type(splitter) is KFold and not splitter.shuffle:
        _warn_if_sorted(source, splitter.n_splits)
    if type(splitter).__module__.startswith("sklearn."):
        X = np.zeros((n, 1), dtype=bool)  # These only count the rows, but would copy a sparse X.
    y = source.y if source.n_targets > 1 else source.y[:, 0]
    splits = splitter.split(source.X if X is None else X, y, *([] if codes is None else [groups]))
    return splits if codes is None else _kept_apart(splits, codes)


def ignores_groups(cv: Any) -> bool:
    """Whether `cv` is a splitter that tells scikit-learn it has no use for groups, or is splits."""
    if hasattr(cv, "get_metadata_routing"):
        return not cv.get_metadata_routing().consumes("split", ["groups"])
    return isinstance(cv, Iterable) and not isinstance(cv, str)


def group_codes(groups: Any, n_rows: int) -> Ints:
    groups = brought_here(groups)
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


def _has_labels(source: ColumnSource) -> bool:
    """Whether each row is of one class, rather than a number or a share of trials."""
    return source.family.is_classifier and not (source.y % 1).any()


def _requiring_every_class(
    splits: Iterable[tuple[Ints, Ints]], source: ColumnSource
) -> Iterator[tuple[Ints, Ints]]:
    labels = source.y[:, 0].astype(int)
    totals = np.bincount(labels, source.weights)
    for train, test in splits:
        with suppress(IndexError):  # `Splits` explains a split that does not index the rows.
            kept = np.bincount(labels[train], source.weights[train], len(totals))
            lost = (kept == 0) & (totals > 0)
            if lost.any():
                rows = np.flatnonzero(labels == lost.argmax())
                raise InputError(
                    f"A training fold has no row of the class that y has in row {rows[0]}, which "
                    f"has {len(rows)} in all. Merge that class with another or remove its rows, or "
                    "pass folds that spread it, such as StratifiedKFold."
                )
        yield train, test


def _warn_if_sorted(source: ColumnSource, n_folds: int) -> None:
    """Consecutive folds of sorted rows each hold a range of y that their training rows lack."""
    if not source.has_y_at_hand or source.n_rows < max(_ENOUGH_ROWS, 2 * n_folds):
        return
    for y in source.y[:: max(1, source.n_rows // 1000)].T:
        rises, falls = np.count_nonzero(y[1:] > y[:-1]), np.count_nonzero(y[1:] < y[:-1])
        # The ends are compared first, as that costs far less than ranking.
        fifth = len(y) // 5
        if not rises + falls or (rises and falls and 0.1 < np.mean(y[:fifth] < y[-fifth:]) < 0.9):
            continue
        if not (rises and falls) or abs(np.corrcoef(rankdata(y), range(len(y)))[0, 1]) > _SORTED:
            warnings.warn(
                "The rows are in order of y and the folds are not shuffled, so each fold is "
                "predicted from a different range of y, and the choice of model will be poor. Pass "
                "cv=KFold(5, shuffle=True), or cv=TimeSeriesSplit() if the rows are in time order.",
                ShrinkageWarning,
                stacklevel=4,
            )
            return
