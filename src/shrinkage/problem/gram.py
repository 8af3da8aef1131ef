"""The least-squares problem as methods see it.

With weights w that sum to one, Z = √w·(X − means)/scales and ỹ = √w·(y − its mean), the loss is

    RSS / Σw  =  |ỹ − Zb|²  =  yy − 2·xy'b + b'Gb,      G = Z'Z,  xy = Z'ỹ,  yy = ỹ'ỹ.

Every column of Z has unit length, whether or not the user standardises, so tolerances never depend
on units; standardising only changes `penalty_scales`. A constant column is zero. Without an
intercept the means are zero. This file is the only place that knows about scaling and weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints, Mask
from shrinkage.errors import InputError, MissingRowsError
from shrinkage.results import Path, Solver
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, Source
from shrinkage.sources.moments import Moments
from shrinkage.threads import product


@dataclass(frozen=True, eq=False)
class Scaling:
    """What is done to the columns of each training set."""

    center: bool = True
    standardize: bool = False
    floor: Floats | float = 0.0  # the least standard deviation that standardising divides by


class Gram(ABC):
    """Cross-products of the training rows: those of `source` that lie in `cells`.

    With several targets `xy`, `yy` and `y_mean` gain a last axis.
    """

    #: Whether ill-conditioning justifies another pass over the rows.
    may_reread = True
    #: Whether G is reached through columns of X that are mostly zeros.
    is_sparse = False

    def __init__(
        self,
        source: Source,
        cells: CellNumbers,
        scaling: Scaling,
        n_rows: int,
        weight: float,
        means: Floats,
        variances: Floats,
        covariances: Floats,
    ) -> None:
        """`means` and `variances` cover the columns and then the targets."""
        _require_squarable(source, means, variances, covariances)
        p = self.n_columns = source.n_columns
        self.source, self.cells, self.scaling = source, cells, scaling
        self.n_rows, self.weight = n_rows, weight
        self.targets = np.arange(source.n_targets)
        # Values that differ only in their last bits are one value.
        resolution = np.full(len(means), 4 * EPSILON)
        resolution[:p] = max(4 * EPSILON, 0.6 * source.precision)
        deviations = np.sqrt(np.maximum(variances, 0.0))
        deviations[deviations <= resolution * np.abs(means)] = 0.0
        if scaling.center:
            lengths = deviations
        else:
            lengths = np.hypot(deviations, means)
            covariances = covariances + np.outer(means[:p], means[p:])
            means = np.zeros(len(means))
        self.means, self.varies = means[:p], lengths[:p] > 0
        self.scales = np.where(self.varies, lengths[:p], 1.0)
        self.factors = self.varies / self.scales
        #: What a coefficient of Z is multiplied by before it is penalised.
        self.penalty_scales = 1 / self.scales
        if scaling.standardize:
            floored = np.maximum(deviations[:p], scaling.floor)
            self.penalty_scales *= np.where(floored > 0, floored, 1.0)
        xy = covariances * self.factors[:, None] * (lengths[p:] > 0)
        self._set_targets(xy, lengths[p:] ** 2, means[p:])

    def _set_targets(self, xy: Floats, yy: Floats, y_mean: Floats) -> None:
        index: Any = 0 if len(yy) == 1 else slice(None)
        self.xy: Floats = np.ascontiguousarray(xy[:, index])
        self.yy: Any = yy[index]
        self.y_mean: Any = y_mean[index]
        #: Small results that cost a factorisation, and that the next method may need too.
        self.memo: dict[object, Any] = {}

    @property
    def max_rank(self) -> int:
        """The most columns that can be independent."""
        return min(self.n_rows - self.scaling.center, int(self.varies.sum()))

    def for_target(self, target: int) -> Self:
        """The same columns with one of the targets."""
        if len(self.targets) == 1:
            return self
        single, index = copy(self), [target]
        single.targets = self.targets[index]
        single._set_targets(self.xy[:, index], self.yy[index], self.y_mean[index])
        return single

    def with_target(self, column: int) -> Self:
        """The same columns, with one of them, at unit length, as the target."""
        own = copy(self)
        own.may_reread, own.targets = False, np.zeros(1, dtype=int)  # The rows hold another y.
        xy = self.multiply(np.ones((1, 1)), np.array([column])).T
        own._set_targets(xy, np.ones(1), np.zeros(1))
        return own

    def by_target(self) -> list[Self]:
        """The same columns with each of the targets in turn."""
        return [self.for_target(target) for target in range(len(self.targets))]

    @abstractmethod
    def block(self, columns: Ints) -> Floats:
        """G[columns][:, columns], as a new array."""

    @abstractmethod
    def multiply(self, coefs: Floats, columns: Ints | None = None) -> Floats:
        """`coefs @ G[columns]`, for (k, len(columns)) coefficients. At most two passes."""

    def multiplier(self) -> Callable[[Floats], Floats]:
        """The quickest way to multiply one row after another by G."""
        return self.multiply

    @abstractmethod
    def full(self) -> "FullGram":
        """The same problem with all of G at hand."""

    def scaled(self, block: Block, columns: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The rows of Z and ỹ (rows, targets), for a block that holds the given columns."""
        root_weights = np.sqrt(block.weights / self.weight)[:, None]
        z = block.dense() - self.means[columns]
        z *= self.factors[columns]
        z *= root_weights
        return z, (block.y[:, self.targets] - self.y_mean) * root_weights * (self.yy > 0)

    def path(
        self,
        columns: Ints,
        coefs: Floats,
        losses: Floats,
        *,
        alphas: Floats | None = None,
        gaps: Floats | None = None,
        iterations: Ints | None = None,
        df: Floats | None = None,
        solver: Solver | None = None,
        solved_by: Any = "Cholesky",
    ) -> Path:
        """Report coefficients of Z, (steps, len(columns)[, targets]), in the data's own units.

        `losses` are |ỹ − Zb|², and `gaps` are on the scale of half of that. Without `df` or a
        solver, each non-zero coefficient counts as one degree of freedom. `solved_by` names the
        algorithm, for all the steps or for each.
        """
        steps = len(coefs)
        coefs = coefs.reshape(steps, len(columns), len(self.targets))
        used = np.flatnonzero(np.asarray(coefs.any(axis=0)).any(axis=1))
        used = used[columns[used].argsort()]
        columns, values = columns[used], coefs.take(used, axis=1)
        values /= self.scales[columns, None]
        if df is None and solver is None:
            df = values.any(axis=2).sum(axis=1, dtype=float)
        shape = (steps, *self.yy.shape)
        null_objective = self.yy.sum() / 2 or 1.0
        names = np.empty(steps, dtype=object)
        names[:] = solved_by
        return Path(
            alphas=np.zeros(steps) if alphas is None else alphas,
            columns=columns,
            values=values if len(shape) == 2 else values[:, :, 0],
            intercepts=self.y_mean
            - (values.transpose(2, 0, 1) @ self.means[columns]).T.reshape(shape),
            rss=np.maximum(losses, 0.0).reshape(shape) * self.weight,
            gaps=np.zeros(steps) if gaps is None else gaps / null_objective,
            iterations=np.ones(steps, dtype=int) if iterations is None else iterations,
            n_columns=self.n_columns,
            n_rows=self.n_rows,
            null_rss=self.yy * self.weight,
            scales=(self.scales * self.penalty_scales)[columns],
            weight=self.weight,
            solved_by=names,
            known_df=df,
            solver=solver,
            names=self.source.names,
        )

    def require_unchanged(self) -> None:
        """Refuse to go on if the caller has changed the rows since, which takes one pass."""
        source = self.source
        if not (isinstance(source, ColumnSource) and source.is_borrowed):
            return
        now, rows = copy(self), source.rows_in(self.cells)
        with suppress(InputError), np.errstate(all="ignore"):
            Gram.__init__(now, source, self.cells, self.scaling, *column_summary(source, rows))
            now = now.for_target(int(self.targets[0])) if len(self.targets) == 1 else now
            pairs = zip(now._fingerprint(self), self._fingerprint(self), strict=True)
            if all(np.allclose(new, old, rtol=1e-13, atol=1e-9) for new, old in pairs):
                return
        raise MissingRowsError(
            "X, y or sample_weight has been changed since the fit, and this request needs them as "
            "they were. Call fit(X, y) again."
        )

    def _fingerprint(self, units: "Gram") -> list[Any]:
        """The moments of each column and target, on a scale of about one."""
        spread = np.sqrt(units.yy + (units.yy == 0))
        of_x = [self.means / units.scales, self.scales / units.scales]
        of_y = [self.y_mean / spread, np.sqrt(self.yy) / spread, self.xy / spread]
        return [self.weight / units.weight, *of_x, *of_y]


class FullGram(Gram):
    """All of G, from one pass over the rows."""

    def __init__(
        self, source: Source, cells: CellNumbers, scaling: Scaling, moments: Moments
    ) -> None:
        p, scatter, weight = source.n_columns, moments.scatter, moments.weight
        means, variances = moments.mean, scatter.diagonal() / weight
        super().__init__(
            source,
            cells,
            scaling,
            moments.count,
            weight,
            means,
            variances,
            scatter[:p, p:] / weight,
        )
        self.matrix = scatter[:p, :p] * (self.factors / weight)
        self.matrix *= self.factors[:, None]
        if not scaling.center:
            self.matrix += np.outer(means[:p] * self.factors, means[:p] * self.factors)

    def block(self, columns: Ints) -> Floats:
        if len(columns) == self.n_columns and (columns[1:] > columns[:-1]).all():
            return self.matrix.copy()
        return self.matrix.take(columns, axis=0).take(columns, axis=1)

    def multiply(self, coefs: Floats, columns: Ints | None = None) -> Floats:
        return product(coefs, self.matrix if columns is None else self.matrix[columns])

    def full(self) -> Self:
        return self


def column_summary(source: ColumnSource, rows: Ints) -> tuple[int, float, Floats, Floats, Floats]:
    """What a Gram of these rows holds apart from G, as the last arguments of its constructor."""
    weight = float(source.weights[rows].sum())
    weights = np.zeros(source.n_rows)
    weights[rows] = source.weights[rows] / weight
    y_mean = weights @ source.y
    y_mean += weights @ (source.y - y_mean)
    centred = source.y - y_mean
    means, variances, covariances = source.column_moments(weights, centred)
    means, variances = np.append(means, y_mean), np.append(variances, weights @ centred**2)
    return len(rows), weight, means, variances, covariances


def _require_squarable(source: Source, means: Floats, variances: Floats, xy: Floats) -> None:
    """Refuse a column or target whose squares overflow, or underflow and make it look constant."""

    def first(columns: Mask) -> str:
        column = int(columns.argmax())
        return "y" if column >= source.n_columns else f"X's {source.name_of(column)}"

    if not (finite := np.isfinite(variances) & np.isfinite(means)).all():
        raise InputError(
            f"{first(~finite)} contains NaN, infinity or a value too large to square. Remove or "
            "fill in those values, or pass the table to shrinkage.fit, which handles missing cells."
        )
    if variances.min() < 1e-300:
        nonzero = np.append(xy.any(axis=1), xy.any(axis=0)) | (means != 0) | (variances > 0)
        if (tiny := nonzero & (variances < 1e-300) & (np.abs(means) < 1e-135)).any():
            raise InputError(
                f"{first(tiny)} has values too small to square, within about 1e-150 of each other. "
                "Multiply it by a power of ten."
            )
