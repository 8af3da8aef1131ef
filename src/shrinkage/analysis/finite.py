"""The columns whose unpenalised effects are finite, and so can be tested."""

import warnings

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.errors import SeparationError, ShrinkageWarning
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.glm.solver import maximum_likelihood
from shrinkage.text import series

_RARE_SHARE = 0.05


def finite_columns(data: TrainingSet, columns: Ints, warns: bool = True) -> Ints:
    """Without the rare levels that happen to separate the classes in the testing rows."""
    if data.is_squared_loss:
        return columns
    try:
        maximum_likelihood(data, columns)
    except SeparationError as error:
        found = error.columns
        named = [data.problem.source.name_of(int(j)) for j in found[:5]]
        names = series(named + [f"{len(found) - 5} more"] * (len(found) > 5))
        # Only an indicator has this variance.
        means, scales = data.gram.means[found], data.gram.scales[found]
        if not np.all(np.isclose(scales**2, means * (1 - means)) & (means < _RARE_SHARE)):
            error.args = (
                f"Inference refits without a penalty, and in the testing rows {names} can predict "
                "some outcomes perfectly, which makes effects infinite. Drop those columns, merge "
                "their levels, or look at the selection's stability instead.",
            )
            raise
        if warns:
            notice = f"Not tested, since their few testing rows lack one of the outcomes: {names}."
            warnings.warn(notice, ShrinkageWarning, stacklevel=2)
        return finite_columns(data, np.setdiff1d(columns, found), warns)
    return columns
