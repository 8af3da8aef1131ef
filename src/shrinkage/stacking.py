"""Join paths: the steps of several into one, or the targets that were fitted apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.results import BY_STEP, Path


def stack_paths(paths: Sequence[Path]) -> Path:
    """One path with the steps of several paths of the same problem."""
    if len(paths) == 1:
        return paths[0]
    columns, values = on_shared_columns([(path.columns, path.values) for path in paths])
    scales = np.empty(len(columns))
    for path in paths:
        scales[np.searchsorted(columns, path.columns)] = path.scales
    by_step: dict[str, Any] = {
        name: None if any(part is None for part in parts) else np.concatenate(parts)
        for name in BY_STEP
        if name != "values"
        for parts in [[getattr(path, name) for path in paths]]
    }
    return replace(paths[0], columns=columns, values=values, scales=scales, **by_step)


def in_given_order(path: Path, order: Ints) -> Path:
    """A path that was solved at `alphas[order]`, with its steps back in the order of `alphas`."""
    return path if (order[1:] > order[:-1]).all() else path.take(np.argsort(order))


def with_steps(path: Path, steps: Ints, others: Path, chosen: Ints) -> Path:
    """`path` with the given steps replaced by the `chosen` steps of `others`."""
    order = np.arange(len(path))
    order[steps] = len(path) + chosen
    return stack_paths([path, others]).take(order)


def stack_targets(paths: Sequence[Path]) -> Path:
    """One path for several targets that were fitted apart at the same alphas."""
    if len(paths) == 1:
        return paths[0]
    stacked, steps = stack_paths(paths), len(paths[0])

    def by_target(values: Any) -> Any:
        return np.moveaxis(values.reshape(len(paths), steps, *values.shape[1:]), 0, -1)

    return replace(
        stacked,
        alphas=paths[0].alphas,
        values=by_target(stacked.values),
        intercepts=by_target(stacked.intercepts),
        rss=by_target(stacked.rss),
        gaps=by_target(stacked.gaps).max(axis=1),
        iterations=by_target(stacked.iterations).max(axis=1),
        solved_by=paths[0].solved_by,
        null_rss=np.array([path.null_rss for path in paths]),
        known_df=None,
        solver=_ByTarget(paths),
    )


@dataclass(frozen=True, eq=False)
class _ByTarget:
    paths: Sequence[Path]

    def solve(self, alphas: Floats) -> Path:
        return stack_targets([path.at(alphas) for path in self.paths])

    def degrees_of_freedom(self, path: Path) -> Floats:
        return np.mean([single.at(path.alphas).df for single in self.paths], axis=0)


def on_shared_columns(parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Stack (columns, coefficients) pairs, each (steps, len(columns), ...), over their union."""
    union = np.flatnonzero(np.bincount(np.concatenate([columns for columns, _ in parts])))
    stacked = np.zeros(
        (sum(len(values) for _, values in parts), len(union), *parts[0][1].shape[2:])
    )
    top = 0
    for columns, values in parts:
        stacked[top : top + len(values), np.searchsorted(union, columns)] = values
        top += len(values)
    return union, stacked
