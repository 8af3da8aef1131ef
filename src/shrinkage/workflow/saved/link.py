"""From a model's linear predictor to a prediction in the target's own units."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families import GAUSSIAN, Family


@dataclass(frozen=True)
class Link:
    """η is the bounded linear predictor plus the row's offset, and the prediction follows from η.

    Attributes:
        log_target: Squared loss was fitted to the target's logarithm.
        smearing: What exp(η) is then multiplied by, to estimate a mean rather than a median.
        bounds: The limits of a linear predictor that is exponentiated. Without them one mistyped
            cell could give a prediction of any size.
    """

    family: Family = GAUSSIAN
    log_target: bool = False
    smearing: float = 1.0
    bounds: tuple[float, float] | None = None

    @property
    def exponentiates(self) -> bool:
        return self.log_target or self.family.link_name == "log"

    def eta(self, linear: Floats, offsets: Floats | None = None) -> Floats:
        bounded = linear if self.bounds is None else np.clip(linear, *self.bounds)
        return bounded if offsets is None else bounded + offsets

    def n_bounded(self, linear: Floats) -> int:
        """How many of these rows the bounds change."""
        return 0 if self.bounds is None else int(np.count_nonzero(self.eta(linear) != linear))

    def mean(self, eta: Floats) -> Floats:
        """The expected target, or each class's probability."""
        return np.exp(eta) * self.smearing if self.log_target else self.family.mean(eta)
