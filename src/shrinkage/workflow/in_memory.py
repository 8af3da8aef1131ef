"""What stands behind a model that was fitted in this process, and is lost when it is saved."""

from dataclasses import dataclass

from shrinkage.arrays import Floats
from shrinkage.problem.training_set import TrainingSet
from shrinkage.tuning.method import Fit
from shrinkage.workflow.data.design import Design


@dataclass(frozen=True, eq=False)
class Training:
    """The rows and the fit behind a model, for plots and further analysis.

    Attributes:
        data: All the training rows.
        actual, predicted, weights: A bounded sample of held-out rows, in the target's own units.
            Classes are numbered from 0, and their predictions are probabilities.
    """

    design: Design
    data: TrainingSet
    fit: Fit
    actual: Floats
    predicted: Floats
    weights: Floats
