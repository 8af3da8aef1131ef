"""Columns that enter and leave a model together."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import by_label, column_index, count, shown


def column_groups_from(
    value: Any, n_columns: int, names: Sequence[str] | None = None, argument: str = "column_groups"
) -> list[Ints]:
    """Groups that hold each column exactly once.

    Args:
        value: None for single columns, a size for consecutive groups, one label for each column,
            or lists of indices or column names. A dict or Series of labels is matched by name, and
            a dict of lists names its groups. Labelled groups come in order of first appearance.
            Listed groups keep their order, and each unlisted column follows as a group of its own.
    """
    if value is None or isinstance(value, Integral):
        size = count(argument, 1 if value is None else value)
        if n_columns % size:
            raise InputError(
                f"{argument} is {size}, which does not divide the {n_columns} columns; pass a size "
                "that does, or one label for each column."
            )
        return list(np.arange(n_columns).reshape(-1, size))
    if isinstance(value, Mapping) and all(map(_is_list, value.values())):
        value = list(value.values())
    unlabelled = object()
    value = by_label(argument, value, names, n_columns, unlabelled)
    items = list(value) if _is_list(value) else None
    if items is not None and all(map(_is_list, items)):
        return _listed(items, n_columns, names, argument)
    if items is None or any(map(_is_list, items)):
        raise InputError(
            f"{argument} is {value!r}; pass a size, one label for each column, or lists of columns."
        )
    if len(items) != n_columns:
        raise InputError(
            f"{argument} has {len(items)} labels; pass one for each of {n_columns} columns, or "
            "lists of columns."
        )
    members: dict[Any, list[int]] = {}
    for column, label in enumerate(items):
        if label is None or label != label:
            raise InputError(f"{argument} is {label} for column {column}; give it a label.")
        members.setdefault((unlabelled, column) if label is unlabelled else label, []).append(
            column
        )
    return [np.array(columns) for columns in members.values()]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _listed(
    lists: list[Any], n_columns: int, names: Sequence[str] | None, argument: str
) -> list[Ints]:
    by_name = {} if names is None else {name: column for column, name in enumerate(names)}
    owners = np.full(n_columns, -1)
    groups = []
    for group, members in enumerate(lists):
        columns = []
        for member in members:
            column = column_index(argument, member, by_name, n_columns, f" in group {group}")
            if owners[column] >= 0:
                raise InputError(
                    f"{argument} overlap: column {shown(member)} is in group {owners[column]} and "
                    f"again in group {group}. List each column once."
                )
            owners[column] = group
            columns.append(column)
        if not columns:
            raise InputError(f"{argument} has no column in group {group}; leave that group out.")
        groups.append(np.array(columns, dtype=int))
    return groups + list(np.flatnonzero(owners < 0)[:, None])
