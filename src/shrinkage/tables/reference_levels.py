"""The levels that the user chose to measure the others against."""

from collections.abc import Sequence
from dataclasses import replace

from shrinkage.errors import InputError
from shrinkage.tables.header import Header, listed
from shrinkage.tables.schema import Factor, Number
from shrinkage.tables.spelling import tidy


def with_references(
    predictors: Sequence[Number | Factor], wanted: Sequence[str], header: Header
) -> tuple[Number | Factor, ...]:
    """Each of `wanted` is written "column=level"."""
    by_name = {column.name: column for column in predictors}
    for text in wanted:
        # A name may hold an equals sign, and so may a level.
        whole = [name for name in by_name if text.startswith(f"{name}=")]
        name = max(whole, key=len) if whole else text.partition("=")[0]
        level = text[len(name) + 1 :]
        factor = by_name.get(header.find(name.strip(), "--reference column"))
        if not isinstance(factor, Factor):
            raise InputError(
                f"--reference has {text!r}, but {name!r} is not a category among the predictors. "
                "If it holds codes, name it in --categorical."
            )
        keys = dict(zip(map(tidy, factor.levels), factor.keys, strict=True))
        keys |= dict(zip(factor.levels, factor.keys, strict=True))
        if (key := keys.get(level, keys.get(tidy(level)))) is None:
            raise InputError(
                f"--reference has {text!r}; write {factor.name}=LEVEL with one of "
                f"{listed(factor.levels)}."
            )
        by_name[factor.name] = replace(factor, baseline=key)
    return tuple(by_name.values())
