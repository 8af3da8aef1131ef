"""The model with only an intercept and the offset. It sets the scale of every tolerance."""

import operator
from dataclasses import replace

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.newton import Iterates, minimise
from shrinkage.solvers.glm.penalties import LOWER, UPPER, FitPenalties
from shrinkage.sources.base import Block
from shrinkage.sources.sketch import Sketch

# The fits that a path starts from are solved this far, since they decide its largest alpha.
START_TOLERANCE = 1e-11


class NullModel:
    """Also checks the target.

    Attributes:
        unit: Its mean curvature, by which every `Loss` and alpha of the training set is divided.
        point: The fit, over all the variables.
        radius: √(2·its loss).
        table: Zero penalties, and bounds that free the intercepts if there are any.
    """

    def __init__(self, gram: Gram) -> None:
        self.gram, family = gram, gram.source.family
        intercepts, shift = _rough_intercepts(gram)
        self.unit = float(family.information(intercepts[None]).mean())
        self.shape = len(intercepts), gram.n_columns + 1
        self.intercepts = np.arange(len(intercepts)) * self.shape[1]
        self.size = self.shape[0] * self.shape[1]
        self.table = np.zeros((4, *self.shape))
        if gram.scaling.center:
            self.table[LOWER, :, 0], self.table[UPPER, :, 0] = -np.inf, np.inf
        intercepts = (intercepts - (shift or 0.0)) * gram.scaling.center
        # Without an offset the intercepts are exact, so one pass gives all the gradients too.
        is_enough = shift is None and not isinstance(gram, LazyGram)
        loss = Loss(gram, np.arange(self.size) if is_enough else self.intercepts, self.unit)
        self._whole = loss if is_enough else None
        coefs = np.zeros((1, len(loss.variables)))
        coefs[0, np.searchsorted(loss.variables, self.intercepts)] = intercepts
        point = Iterates.at(coefs, loss.evaluate(coefs))
        if shift is not None:
            penalties = FitPenalties(np.zeros(1), self.table[None, :, :, 0].copy(), _radius(point))
            minimise(loss, penalties, point, None, START_TOLERANCE, 200)
        self.radius = _radius(point)
        if shift is None and gram.scaling.center and not (is_enough or family.shape):
            # Every row has the same mean, so its residual is a multiple of the centred target.
            spread = np.sqrt(self.unit * family.variance(family.mean(intercepts)))
            self.point = self.padded(loss.variables, point)
            self.point.gradients[0, 1:] = gram.xy / spread
        else:
            self.point = self.completed(loss, point)

    def variables_of(self, columns: Ints) -> Ints:
        """The intercepts, and the columns' coefficients in every class."""
        return np.add.outer(self.intercepts, np.append(0, 1 + np.sort(columns))).ravel()

    def loss(self, variables: Ints) -> Loss:
        if len(variables) < self.size:
            return Loss(self.gram, variables, self.unit)
        return self._whole or Loss(self.gram, variables, self.unit)

    def completed(self, loss: Loss, fits: Iterates) -> Iterates:
        """The fits over all the variables. The gradients of the others take one pass."""
        if len(loss.variables) == self.size:
            return fits
        return replace(self.padded(loss.variables, fits), gradients=self.gradients(loss, fits))

    def gradients(self, loss: Loss, fits: Iterates, sketch: Sketch | None = None) -> Floats:
        """Of all the variables. Those from a `sketch` come quicker, and are a little too large."""
        gram, variables = self.gram, loss.variables
        if len(variables) == self.size:
            return fits.gradients
        if isinstance(gram, LazyGram):
            residuals = loss.residuals(fits.coefs).reshape(-1, gram.n_rows) / gram.root_weights
            by_class = np.empty((len(residuals), self.shape[1]))
            if sketch is None:
                by_class[:, 1:] = gram.correlate(residuals)
            else:
                by_class[:, 1:] = sketch.overestimate(gram.weighted(residuals), gram.factors)[0]
            gradients: Floats = by_class.reshape(-1, self.size)
        else:
            everything = self._whole or Loss(gram, np.arange(self.size), self.unit, holds=False)
            gradients = everything.evaluate(self.padded(variables, fits).coefs).gradients
        gradients[:, variables] = fits.gradients
        return gradients

    def padded(self, variables: Ints, fits: Iterates) -> Iterates:
        """As `completed`, where the other variables cannot move and so need no gradient."""
        if len(variables) == self.size:
            return fits
        coefs, gradients = np.zeros((2, len(fits.coefs), self.size))
        coefs[:, variables], gradients[:, variables] = fits.coefs, fits.gradients
        return replace(fits, coefs=coefs, gradients=gradients)


def null_model(data: TrainingSet) -> NullModel:
    """Every method of a training set shares it."""
    if NullModel not in data.memo:
        data.memo[NullModel] = NullModel(data.gram)
    return data.memo[NullModel]


def _radius(point: Iterates) -> float:
    """A constant target leaves only rounding, which no tolerance can be a share of."""
    return float(np.sqrt(max(2 * point.losses[0], 1e6 * EPSILON)))


def _rough_intercepts(gram: Gram) -> tuple[Floats, float | None]:
    """The link of the mean target, and about how much the offset adds to it, if there is one."""
    family = gram.source.family
    is_log = family.link_name == "log"

    def sums(block: Block) -> Floats:
        family.check(block.y[:, 0])
        total = block.weights @ family.response(block.y[:, 0])
        offset = np.nan if block.offset is None else block.offset
        with np.errstate(over="ignore"):
            shift = np.sum(block.weights * (np.exp(offset) if is_log else offset))
        return np.append(total, [shift, block.weights @ np.ones(len(block.y))])

    total = gram.source.reduce(sums, operator.add, gram.cells, np.empty(0, dtype=np.intp))
    assert total is not None
    mean, shift = total[:-2] / total[-1], total[-2] / total[-1]
    family.check_mean(mean.reshape(family.shape))
    with np.errstate(divide="ignore"):
        shift = np.log(shift) if is_log else shift
    if np.isinf(shift):
        raise InputError(
            "offset is too large in size for exp(offset) to be a number. Pass the logarithm of "
            "the exposure, and not the exposure itself."
        )
    return family.link(mean), None if np.isnan(shift) else float(shift)
