"""From rows to a fit: the features, the target's scale, and then the terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.additive.backfitting import Backfitting, Scratch
from shrinkage.additive.features import Feature, Variable, features_of
from shrinkage.additive.observations import Observations
from shrinkage.additive.search import Key
from shrinkage.additive.working import ScaledLoss
from shrinkage.families import GAUSSIAN, Family, Poisson


@dataclass(frozen=True)
class Specification:
    """What a model may contain.

    Attributes:
        pairs: Pairs of columns that it must have.
        finds_pairs: It may search for others.
        chooses_scale: Squared loss may give way to a model of the mean's logarithm.
    """

    variables: Sequence[Variable]
    family: Family = GAUSSIAN
    pairs: Sequence[tuple[str, str]] = ()
    finds_pairs: bool = True
    chooses_scale: bool = True


def backfit(rows: Observations, specification: Specification, scratch: Scratch) -> Backfitting:
    """Everything is decided from these rows alone, the knots too.

    The result holds memory from `scratch`, so it lasts until this thread's next fit.
    """
    features = [
        feature
        for variable in specification.variables
        for feature in features_of(variable, rows.columns[variable.column])
    ]
    family, mean = specification.family, float(np.average(rows.y, weights=rows.weights))
    if family.is_classifier:
        fit = Backfitting(features, rows, ScaledLoss(family), scratch)
    elif family != GAUSSIAN:
        fit = Backfitting(features, rows, ScaledLoss(family, unit=mean or 1.0), scratch)
    else:
        deviation = float(np.sqrt(np.average((rows.y - mean) ** 2, weights=rows.weights)))
        fit = Backfitting(features, rows, ScaledLoss(family, mean, deviation or 1.0), scratch)
        if specification.chooses_scale and rows.y.min() >= 0 and deviation:
            on_logs = Backfitting(
                features, rows, ScaledLoss(Poisson(), unit=mean, power=1.0), scratch
            )
            fit = on_logs if _logs_predict_better(on_logs, fit) else fit
    fit.complete(_keys(specification.pairs, features), specification.finds_pairs)
    return fit


def _logs_predict_better(on_logs: Backfitting, plain: Backfitting) -> bool:
    """By generalised cross-validation, each with its own variances. A tie goes to the plain one."""
    n_rows = len(plain.y)

    def criterion(fit: Backfitting) -> float:
        weights = fit.loss.derivatives(fit.y, fit.eta, 0)[1]
        errors = fit.y - fit.loss.family.mean(fit.eta[0])
        precisions = weights / fit.loss.family.variance(fit.y - errors) ** 2
        squares = np.mean(fit.weights * precisions * errors**2) * fit.loss.unit**2
        spare = max(1 - fit.equations[0].df / n_rows, 0.01)
        return np.log(squares / spare**2 + 1e-300) - np.log(precisions).mean()

    return bool(criterion(on_logs) < criterion(plain) - 4 / n_rows)


def _keys(pairs: Sequence[tuple[str, str]], features: Sequence[Feature]) -> list[Key]:
    """A date in a pair stands for each of its parts."""
    names, wanted = [feature.variable.column for feature in features], set(map(frozenset, pairs))
    return [
        (i, j) for j, b in enumerate(names) for i, a in enumerate(names[:j]) if {a, b} in wanted
    ]
