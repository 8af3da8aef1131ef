"""What a model file holds: plain values, and no training row."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from shrinkage.tables import Layout, Schema

Positive = Annotated[float, Meta(gt=0)]
# No fit accepts a column whose squares would overflow.
Squarable = Annotated[float, Meta(ge=-1e160, le=1e160)]

# Two methods tie while their difference is within this many of its standard errors.
TIE = 2.0
# This share of the error is worth giving up for a model that is simpler or more stable.
SMALL_LOSS = 0.02


class LossFigures(NamedTuple):
    """The measure that methods are ranked by: RMSE, log loss or mean deviance."""

    name: str
    held_out: float
    standard_error: float
    train: float
    test: float | None


class Score(Struct, frozen=True):
    """How well one method predicts, in the target's own units.

    Attributes:
        train_rmse: On the rows that it was fitted to. Its distance from `rmse` is overfitting.
        rmse, rmse_se, mae, r2: On held-out rows. R² compares with the held-out rows' variance.
        difference, difference_se: Its `loss` minus the best method's, paired row by row. The
            standard error allows for refitting, groups and serial correlation. It is negative
            for a method that has a lower loss than the best, but not by enough to be preferred.
        columns: How many design columns the refit on all the training rows keeps.
        test_rmse, test_mae, test_r2: On the test rows, if there are any.
        beats_mean: Whether it predicts better than the mean does, by more than chance would. None
            in a file from version 0.1.0.
        log_loss, deviance: The mean over held-out rows: the first for classes, and the second for
            counts and amounts. `loss_se`, `train_loss` and `test_loss` go with it.
        auc, accuracy, brier: For classes, on held-out rows. With more than two, AUC is the mean of
            each class against the rest. `rmse` is then the root of the Brier score.
    """

    method: str
    train_rmse: float
    rmse: float
    rmse_se: float
    mae: float
    r2: float | None
    difference: float
    difference_se: float
    columns: int
    test_rmse: float | None = None
    test_mae: float | None = None
    test_r2: float | None = None
    beats_mean: bool | None = None
    log_loss: float | None = None
    deviance: float | None = None
    loss_se: float | None = None
    train_loss: float | None = None
    test_loss: float | None = None
    auc: float | None = None
    accuracy: float | None = None
    brier: float | None = None

    @property
    def loss(self) -> LossFigures:
        others = self.loss_se or 0.0, self.train_loss or 0.0, self.test_loss
        if self.log_loss is not None:
            return LossFigures("log loss", self.log_loss, *others)
        if self.deviance is not None:
            return LossFigures("deviance", self.deviance, *others)
        return LossFigures("RMSE", self.rmse, self.rmse_se, self.train_rmse, self.test_rmse)


class Effect(Struct, frozen=True):
    """One design column that the model uses.

    Attributes:
        coefficient: In the column's own units.
        mean: Its training mean, which stands in for a missing number or an unseen level.
        deviation: Its training standard deviation.
        kept_share: The share of the folds' own fits that use it.
        std_error, p_value: Only for `ols`, which selects nothing.
        of_class: The position of its class, where there are more than two.
    """

    name: str
    coefficient: float
    mean: Squarable
    deviation: Squarable
    kept_share: float
    std_error: float | None = None
    p_value: float | None = None
    of_class: int | None = None


def effect_names(schema: Schema, layout: Layout) -> list[list[str]]:
    """For each design column, the name of its effect, or of its effect on each class."""
    if not schema.family.shape:
        return [[name] for name in layout.names]
    return [[f"{name} [{label}]" for label in schema.class_values or ()] for name in layout.names]


class Choice(Struct, frozen=True):
    """One setting of the tuned parameter, and the model that it gives on all the training rows.

    `rmse` is the tuning error, on the scale that was fitted: the logarithm's, for a log target.
    For other families than the Gaussian it is the root of the mean deviance.
    """

    value: float
    rmse: float
    intercept: float | list[float]
    coefficients: dict[str, float]


class Tuning(Struct, frozen=True):
    """`minimum` has the least error; `one_se` is the simplest within a standard error of it."""

    parameter: str
    rule: str
    minimum: Choice
    one_se: Choice


class Record(Struct, frozen=True):
    """How a model came about.

    Attributes:
        settings: What was chosen, such as alpha, in the terms of the matching estimator.
        equivalents: The penalty as (strength, L1 share) under each convention.
        remarks: What the method says of itself, such as its steps or whether it proved optimality.
        nested: Whether `score` comes from folds that took no part in tuning.
        options: Those that differ from the defaults, by their Python names.
    """

    rows: int
    folds: str
    nested: bool
    score: Score
    baseline: Score
    settings: dict[str, float]
    equivalents: dict[str, tuple[float, float]]
    tuning: Tuning | None
    complexity: dict[str, float]
    remarks: list[str]
    notices: list[str]
    options: dict[str, str | int | float | bool | list[str]]
    versions: dict[str, str]


class Shape(Struct, frozen=True):
    """How the residuals' centre and scale vary from row to row.

    Attributes:
        knots: Values of the linear predictor, between which the three curves are interpolated.
        centres, below, above: The residuals' centre, and their scale on each side of it.
        weight_power: The scale is multiplied by the row's weight, held to `weight_range`, to this
            power. A row without a weight gets the factor `unknown_weight`.
        non_negative, whole: An interval never goes below zero, or has whole numbers as its ends.
    """

    knots: list[float]
    centres: list[float]
    below: list[Positive]
    above: list[Positive]
    weight_power: Annotated[float, Meta(ge=-1, le=1)]
    weight_range: tuple[Positive, Positive]
    unknown_weight: Positive
    non_negative: bool
    whole: bool

    def __post_init__(self) -> None:
        if not 0 < len(self.knots) == len(self.centres) == len(self.below) == len(self.above):
            raise ValueError("the curves of its intervals differ in length")


class Spread(Struct, frozen=True):
    """Quantiles of `count` out-of-fold residuals, standardised by `shape` if there is one."""

    count: int
    probabilities: list[float]
    quantiles: list[float]
    shape: Shape | None = None
