"""From the caller's target, family and offset to a source that carries all three."""

from typing import Any

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators.inputs import source_from
from shrinkage.families import GAUSSIAN, Family, Multinomial, family_named
from shrinkage.placement import brought_here
from shrinkage.results import checked_offset
from shrinkage.sources.base import ColumnSource


def family_from(family: Any, power: Any = None) -> Family:
    """From a name, or a `Family` as it is."""
    return family if isinstance(family, Family) and power is None else family_named(family, power)


def family_source(
    X: Any,
    y: Any,
    sample_weight: Any,
    family: Family,
    offset: Any = None,
    device: Any = None,
    several_targets: bool = True,
) -> tuple[ColumnSource, Any]:
    """The source, and the sorted labels that its classes' numbers stand for, or None."""
    labels = None
    if family.is_classifier and y is not None:
        y, labels = numbered(brought_here(y), bool(family.shape))
        family = Multinomial(len(labels)) if family.shape else family
    source = source_from(X, y, sample_weight, several_targets and family == GAUSSIAN, device)
    if offset is None:
        return source.with_family(family), labels
    if family.shape:
        raise InputError("offset would shift every class alike, and so change nothing. Omit it.")
    offset = checked_offset(brought_here(offset), source.n_rows)
    if family != GAUSSIAN:
        return source.with_family(family, offset), labels
    shifted = source.y - offset[:, None] if source.y_has_axis else source.y[:, 0] - offset
    return source_from(X, shifted, sample_weight, device=device), None


def numbered(y: Any, several: bool) -> tuple[Any, Any]:
    """Each row's class as a number from 0, and the sorted labels.

    A binomial target of numbers from 0 to 1 stays as it is, and has no labels.
    """
    values = np.asarray(y)
    is_numeric = values.dtype.kind in "iuf"
    if is_numeric and not several and ((values >= 0) & (values <= 1)).all():
        return y, None
    try:
        labels, numbers = np.unique(values, return_inverse=True)
        is_complete = all(label is not None and label == label for label in labels[-1:])
    except TypeError:
        is_complete = False
    if not is_complete or np.ma.is_masked(y):
        raise InputError("y has missing or mixed labels. Remove those rows, or use one type.")
    if values.dtype.kind == "f" and several and (labels != np.round(labels)).any():
        raise InputError("y holds fractions, but the multinomial family needs classes' labels.")
    if len(labels) > 2 and not several:
        raise InputError(
            f"y has {len(labels)} different values, but the binomial family needs two labels, or "
            "shares from 0 to 1. For more classes pass family='multinomial'."
        )
    if len(labels) < 2:
        raise InputError(f"y has only one class, {labels.tolist()}. Add rows of another.")
    return numbers.reshape(values.shape), labels
