"""What scoring and prediction ask of a model: the linear predictor of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from shrinkage.additive.terms import AdditiveFunction
from shrinkage.arrays import Floats, Ints
from shrinkage.tables import Layout


class Predictor(Protocol):
    """One method's model from one training set. It holds no rows, so it can travel to a worker."""

    @property
    def columns(self) -> Ints:
        """The design columns that it reads."""

    def linear(self, x: Floats) -> Floats:
        """(rows,) or (rows, classes), for rows that hold only `columns`. No offset is in it."""


@dataclass(frozen=True, eq=False)
class Line:
    """An intercept plus a coefficient times each column. Several classes add a last axis."""

    columns: Ints
    coefs: Floats
    intercept: Any

    def linear(self, x: Floats) -> Floats:
        return x @ self.coefs + self.intercept


class Lookups:
    """An additive model, over the layout's raw columns."""

    def __init__(self, function: AdditiveFunction, layout: Layout) -> None:
        self.function = function
        self.names = sorted(function.columns, key=layout.raw_positions.__getitem__)
        self.columns = np.array([layout.raw_positions[name] for name in self.names], np.intp)

    def linear(self, x: Floats) -> Floats:
        return self.function.linear(dict(zip(self.names, x.T, strict=True)), len(x))


class Stack:
    """Several predictors over the same rows. All the lines among them take one product."""

    def __init__(self, predictors: Sequence[Predictor], held: Ints) -> None:
        """`held` are the design columns that the rows will hold, in increasing order."""
        lines = {k: own for k, own in enumerate(predictors) if isinstance(own, Line)}
        self._shape = np.shape(next(iter(lines.values())).intercept)  # The mean is always a line.
        # Raw columns come last, and their missing cells must stay out of the product.
        last = max(line.columns.max(initial=-1) for line in lines.values())
        self._coefs = np.zeros((np.count_nonzero(held <= last), len(predictors), *self._shape))
        self._intercepts = np.zeros(self._coefs.shape[1:])
        for k, line in lines.items():
            self._coefs[np.searchsorted(held, line.columns), k] = line.coefs
            self._intercepts[k] = line.intercept
        self._others = {
            k: (own, np.searchsorted(held, own.columns))
            for k, own in enumerate(predictors)
            if k not in lines
        }

    def linear(self, x: Floats) -> Floats:
        """(predictors, rows[, classes])."""
        # Stored with the rows innermost, since NumPy is slow along a short axis.
        products = self._coefs.reshape(-1, self._intercepts.size).T @ x.T[: len(self._coefs)]
        products += self._intercepts.reshape(-1, 1)
        values = np.moveaxis(products.reshape(*self._intercepts.shape, len(x)), -1, 1)
        for k, (predictor, places) in self._others.items():
            values[k] = predictor.linear(x[:, places])
        return values
