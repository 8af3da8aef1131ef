"""The result that every method returns: a sequence of linear models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shrinkage.arrays import Floats, Ints, column_names
from shrinkage.errors import InputError, MissingRowsError
from shrinkage.families import GAUSSIAN, Family
from shrinkage.frames import frame
from shrinkage.placement import brought_here
from shrinkage.text import aligned
from shrinkage.threads import run_job

_PRINTED_STEPS, _FRAMED_COLUMNS = 100, 10_000
#: The fields of a `Path` that have one entry for each step.
BY_STEP = ("alphas", "values", "intercepts", "rss", "gaps", "iterations", "solved_by", "known_df")


class Solver(Protocol):
    """What a penalised path keeps of its problem, to answer questions that need a new solve."""

    def solve(self, alphas: Floats) -> "Path": ...

    def degrees_of_freedom(self, path: "Path") -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Models of one problem, one for each step, usually from the simplest to the most complex.

    Only the columns that some step uses are stored, so a path over a million columns is small
    until `coefs` is read. With several targets `values`, `coefs`, `intercepts` and `rss` gain a
    last axis. With several classes all of those but `rss` do.

    Attributes:
        alphas: The penalty at each step; zero for methods without one.
        columns: The columns that are stored, in increasing order.
        values: Their coefficients, (steps, len(columns)), in the columns' own units.
        intercepts: The intercept at each step.
        rss: The weighted residual sum of squares on the training rows, or their deviance.
        gaps: The duality gap, as a share of the null model's objective. For MCP and SCAD, the
            distance from a stationary point.
        iterations: The solver's rounds at each step.
        n_columns: The number of columns of the data.
        n_rows: The number of training rows of positive weight.
        null_rss: The RSS of the model without any column.
        scales: What each stored coefficient is multiplied by before it is penalised.
        weight: The total weight of the training rows.
        names: The columns' names, if the data had them.
        family: The loss that was minimised. Coefficients are on the scale of its link.
        solved_by: The name of the solver that produced each step.
    """

    alphas: Floats
    columns: Ints
    values: Floats
    intercepts: Floats
    rss: Floats
    gaps: Floats
    iterations: Ints
    n_columns: int
    n_rows: int
    null_rss: Any
    scales: Floats
    weight: float = field(kw_only=True)
    names: Sequence[str] | None = field(default=None, kw_only=True)
    family: Family = field(default=GAUSSIAN, kw_only=True)
    solved_by: NDArray[Any] | None = field(default=None, kw_only=True)
    known_df: Floats | None = field(default=None, kw_only=True)
    solver: Solver | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.alphas)

    def __repr__(self) -> str:
        """As glmnet prints one: each step's columns in use, explained deviance and penalty."""
        figures = zip(
            range(_PRINTED_STEPS), self.n_nonzero, self.explained, self.alphas, strict=False
        )
        table = [["", "Df", "%Dev", "alpha"]]
        table += [[str(k), str(n), f"{100 * share:.2f}", f"{a:.4g}"] for k, n, share, a in figures]
        lines = aligned(table if self.alphas.any() else [row[:-1] for row in table])
        more = [f"... and {len(self) - _PRINTED_STEPS:,} more steps"] * (len(self) > _PRINTED_STEPS)
        return "\n".join([self._heading(), *lines, *more])

    def _heading(self) -> str:
        return (
            f"{type(self).__name__}({len(self)} steps over {self.n_columns} columns, "
            f"largest gap {self.gaps.max(initial=0.0):.1e})"
        )

    def __getstate__(self) -> dict[str, Any]:
        # The solver refers to the training rows, which must not travel in a pickle.
        return {item.name: getattr(self, item.name) for item in fields(self)} | {"solver": None}

    def __deepcopy__(self, _: Any) -> Self:
        return self  # It is immutable, and a copy made as a pickle is would lose the solver.

    @cached_property
    def coefs(self) -> Floats:
        """All coefficients, (steps, n_columns), in the columns' own units."""
        coefs = np.zeros((len(self), self.n_columns, *self.values.shape[2:]))
        coefs[:, self.columns] = self.values
        return coefs

    @property
    def deviance(self) -> Floats:
        """The weighted sum over the training rows at each step. For squared loss it is the RSS."""
        return self.rss

    @property
    def null_deviance(self) -> Any:
        """The deviance of the model with only the intercept and the offset."""
        return self.null_rss

    @property
    def explained(self) -> Floats:
        """The share of the null deviance that each step explains. For squared loss it is R²."""
        null = np.sum(self.null_rss)
        return 1 - self._total_deviance() / null if null > 0 else np.zeros(len(self))

    @property
    def n_nonzero(self) -> Ints:
        """Complexity by selection: the number of columns that each step uses."""
        return np.count_nonzero(self._sizes(), axis=1)

    @property
    def l1_norms(self) -> Floats:
        """Complexity by shrinkage: the L1 norm, on the scale that the penalty sees."""
        return self._sizes().sum(axis=1)

    @property
    def l2_norms(self) -> Floats:
        """Complexity by shrinkage: the L2 norm, on the scale that the penalty sees."""
        return np.linalg.norm(self._sizes(), axis=1)

    @cached_property
    def df(self) -> Floats:
        """Effective degrees of freedom at each step, without the intercept; a mean over targets."""
        if self.known_df is not None:
            return self.known_df
        return self._solver("df").degrees_of_freedom(self)

    def at(self, alphas: ArrayLike) -> "Path":
        """Solve the same problem at other alphas, inside or outside this path's range."""
        solver, values = self._solver("at()"), checked_alphas(alphas)
        return run_job(lambda: solver.solve(values), 100.0 * self.n_rows * self.n_columns)

    def take(self, steps: int | slice | Ints | list[int]) -> Self:
        """The path made of the given steps."""
        index = np.atleast_1d(np.arange(len(self))[steps])
        present = (name for name in BY_STEP if getattr(self, name) is not None)
        return replace(self, **{name: getattr(self, name)[index] for name in present})

    def to_frame(self) -> Any:
        """A pandas frame with a row for each step: its figures, intercept and coefficients.

        Several targets or classes each have their own, named as "age [0]". Beyond 10,000 columns,
        those that no step uses are left out.
        """
        is_whole = self.n_columns <= _FRAMED_COLUMNS
        columns = range(self.n_columns) if is_whole else self.columns
        names = ["intercept", *(self.names[j] if self.names else f"x{j}" for j in columns)]
        if self.intercepts.ndim > 1:
            names = [f"{name} [{k}]" for name in names for k in range(self.intercepts.shape[1])]
        table = np.hstack([self.intercepts[:, None], self.coefs if is_whole else self.values])
        by_name = zip(names, table.reshape(len(self), len(names)).T, strict=True)
        return frame([*self._figures().items(), *by_name])

    def detached(self) -> Self:
        """The same models without their solver, so that the training rows can be freed."""
        return replace(self, solver=None)

    def predict(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Means or probabilities, (rows, steps[, classes]), for a matrix or a frame.

        `offset` is added to each row's linear predictor. Without one it is zero.
        """
        return self.family.mean(self.linear(X, offset))

    def linear(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """As `predict`, but on the scale of the link."""
        for name, expected in zip(column_names(X) or (), self.names or (), strict=False):
            if name != expected:
                raise InputError(
                    f"X has the column {name!r} where the fit had {expected!r}; pass the same "
                    "columns in the same order."
                )
        X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(brought_here(X))
        if X.ndim != 2 or X.shape[1] != self.n_columns:
            raise InputError(f"X has shape {X.shape}; pass a matrix with {self.n_columns} columns.")
        with np.errstate(invalid="ignore"):
            predictions = self.predict_stored(X[:, self.columns].astype(float, copy=False))
        if not np.isfinite(predictions).all():
            row = np.argwhere(~np.isfinite(predictions))[0, 0]
            raise InputError(f"X contains NaN or infinity in row {row}. Fill it in.")
        if offset is not None:
            predictions.T[...] += checked_offset(offset, len(predictions))
        return predictions

    def predict_stored(self, x: Any) -> Floats:
        """As `linear`, for a matrix that holds only `columns`."""
        by_column = np.moveaxis(self.values, 1, 0).reshape(len(self.columns), self.intercepts.size)
        return (x @ by_column).reshape(x.shape[0], *self.intercepts.shape) + self.intercepts

    def _figures(self) -> dict[str, Any]:
        return {
            "alpha": self.alphas,
            "n_nonzero": self.n_nonzero,
            "deviance": self._total_deviance(),
            "explained": self.explained,
            "gap": self.gaps,
        }

    def _total_deviance(self) -> Floats:
        return self.rss if self.rss.ndim == 1 else self.rss.sum(axis=1)

    def _sizes(self) -> Floats:
        by_column = (
            np.abs(self.values) if self.values.ndim == 2 else np.hypot.reduce(self.values, 2)
        )
        return by_column * self.scales

    def _solver(self, request: str) -> Solver:
        if self.solver is None:
            raise MissingRowsError(
                f"{request} needs the training data, which this path does not hold: it was "
                "unpickled, or its method has no alpha. Fit a penalised path again."
            )
        return self.solver


def checked_alphas(alphas: ArrayLike, name: str = "alphas") -> Floats:
    """`alphas` as a vector of penalties."""
    try:
        values = np.array(alphas, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not values.size or not np.all((values >= 0) & (values < np.inf)):
        raise InputError(f"{name} is {alphas!r}; pass one or more finite numbers of at least 0.")
    return values


def checked_offset(offset: ArrayLike, n_rows: int) -> Floats:
    """`offset` as one finite number for each row; a single number stands for all."""
    try:
        values = np.broadcast_to(np.asarray(offset, dtype=float), n_rows)
    except (TypeError, ValueError):
        raise InputError(f"offset must hold one number for each of the {n_rows} rows.") from None
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        raise InputError(
            f"offset is {values[row]} in row {row}; pass finite numbers. If it is the logarithm of "
            "an exposure, remove the rows whose exposure is zero."
        )
    return values
