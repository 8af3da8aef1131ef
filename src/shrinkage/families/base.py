"""What a family provides. Its loss is half the deviance, as a function of the linear predictor η.

Every method works row by row and without weights, and `y` is broadcast against `eta`. With several
classes `y` holds their numbers from 0, and `eta` has a last axis of classes that `y` lacks.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Mask
from shrinkage.errors import InputError


class Expansion(NamedTuple):
    """The loss of each row, and what its first two derivatives in η say."""

    loss: Floats
    residual: Floats  # minus the first derivative
    decrement: Floats  # residual² over the second derivative, which bounds a term of the gap


@dataclass(frozen=True)
class Family(ABC):
    """A frozen value. The link is the logarithm, unless a family says otherwise."""

    name: ClassVar[str]
    link_name: ClassVar[str] = "log"
    ratio_name: ClassVar[str | None] = "mean ratio"  # what exp(coefficient) is called
    requirement: ClassVar[str] = "finite numbers"  # of the target
    is_classifier: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = True  # It is estimated, rather than fixed at 1.

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's linear predictor."""
        return ()

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def response(self, y: Floats) -> Floats:
        """The target on the scale of the mean."""
        return y

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Of a target with this mean, at a dispersion of 1."""

    @abstractmethod
    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        """New arrays, which the caller may write to."""

    @abstractmethod
    def information(self, eta: Floats) -> Floats:
        """The expected second derivative of the loss, which standard errors come from."""

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        """The second derivative that Newton's method uses. It is never negative."""
        return self.information(eta)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        """Of each row. For squared loss it is the squared error."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            return 2 * np.maximum(self.expansion(y, eta).loss, 0.0)

    def working(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The response (with the offset still in it) and the weights of Fisher scoring."""
        weights = self.information(eta)
        weights = np.maximum(weights, EPSILON**2 * weights.max(initial=0.0))
        return eta + self.expansion(y, eta).residual / weights, weights

    def log_likelihood(self, deviance: Floats, weight: float) -> Floats:
        """Of rows with this total deviance and weight, less their sum of `log_constant`."""
        if not self.has_dispersion:
            return -deviance / 2
        return -weight / 2 * (np.log(2 * np.pi * deviance / weight) + 1)

    def log_constant(self, y: Floats) -> Floats:
        """Each row's term of the log-likelihood that no model changes; NaN if it is unknown."""
        return np.full(np.shape(y), np.nan)

    def allows(self, y: Floats) -> Mask:
        return np.isfinite(y)

    def check(self, y: Floats, name: str = "y") -> None:
        """Refuse a value that the family cannot have."""
        allowed = self.allows(y)
        if not allowed.all():
            raise InputError(
                f"{name} holds {y[~allowed][0]:g}, but the {self.name} family needs "
                f"{self.requirement}. Correct those rows, or choose another family."
            )

    def check_mean(self, mean: Floats, name: str = "y") -> None:
        """Refuse training rows whose mean `response` would need an infinite intercept."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.isfinite(self.link(mean)).all():
                return
        if self.is_classifier:
            raise InputError(
                f"{name} has only one class in the training rows, or lacks one of its classes. "
                "Give each class a row of positive weight; with a rare class, stratify the folds, "
                "use fewer, or merge it with another."
            )
        raise InputError(
            f"{name} has a mean of {mean:g} in the training rows, but the {self.name} family needs "
            "a positive one. Add rows whose target is positive, or choose another family."
        )


def log_or_zero(values: Floats) -> Floats:
    """The logarithm, for a product with `values` that is zero where they are."""
    return np.log(np.where(values > 0, values, 1.0))
