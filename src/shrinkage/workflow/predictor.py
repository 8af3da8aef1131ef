"""What scoring and prediction ask of a model: the linear predictor of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from shrinkage.arrays import Floats, Ints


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


class Stack:
    """Several predictors over the same rows. All the lines among them take one product."""

    def __init__(self, predictors: Sequence[Predictor], held: Ints) -> None:
        """`held` are the design columns that the rows will hold, in increasing order."""
        lines = {k: own for k, own in enumerate(predictors) if isinstance(own, Line)}
        self._shape = np.shape(next(iter(lines.values())).intercept)  # The mean is always a line.
        self._coefs = np.zeros((len(held), len(predictors), *self._shape))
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
        products = self._coefs.reshape(len(self._coefs), -1).T @ x.T
        products += self._intercepts.reshape(-1, 1)
        values = np.moveaxis(products.reshape(*self._intercepts.shape, len(x)), -1, 1)
        for k, (predictor, places) in self._others.items():
            values[k] = predictor.linear(x[:, places])
        return values
