"""What a recipe is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.tuning.cross_validation import RULES, Curve
from shrinkage.tuning.selection import Selection
from shrinkage.workflow.design import Design


@dataclass(frozen=True, eq=False)
class Setting:
    """One training set, with the folds inside it. Only a final fit may read the rows again."""

    design: Design
    folds: Splits
    gram: Gram
    rule: str
    is_final: bool

    @staticmethod
    def of(
        design: Design, problem: Problem, cells: Sequence[int], rule: str, is_final: bool = False
    ) -> "Setting":
        """`problem` is the design's own, or a view of it."""
        folds = Splits(problem, list(design.splits(cells)))
        return Setting(design, folds, problem.gram(cells), rule, is_final)

    @property
    def from_rows(self) -> bool | None:
        return None if self.is_final else False

    @property
    def eps(self) -> float:
        return 1e-3 if self.gram.n_rows > self.gram.n_columns else 1e-2

    def solver(self) -> ElasticNetSolver:
        y_scale = float(np.sqrt(self.gram.yy)) or 1.0
        return ElasticNetSolver(self.gram, replace(self.design.penalty, y_scale=y_scale))


@dataclass(frozen=True, eq=False)
class Pick:
    """What a rule chooses: the parameter's value, its mean squared error, and how to fit it."""

    value: float
    error: float
    fit: Callable[[Gram], Path]


@dataclass(frozen=True, eq=False)
class Grid:
    """The values of a parameter that were tried. `path(gram, values)` fits some of them."""

    parameter: str
    values: Floats
    curve: Curve
    path: Callable[[Gram, Floats], Path]
    picks: dict[str, Pick]

    @staticmethod
    def of(
        parameter: str, values: Floats, curve: Curve, path: Callable[[Gram, Floats], Path]
    ) -> "Grid":
        def pick(step: int) -> Pick:
            return Pick(
                float(values[step]), curve.mean[step], lambda gram: path(gram, values[[step]])
            )

        return Grid(
            parameter, values, curve, path, {rule: pick(curve.choose(rule)) for rule in RULES}
        )


@dataclass(frozen=True, eq=False)
class Fitted:
    """One method's model, as a path of one step.

    Attributes:
        refit: Fits another training set with the same tuning. Selection starts afresh.
        inference: Each column's standard error and p-value, where those are valid.
    """

    solution: Path
    refit: Callable[[Gram], Path]
    grid: Grid | None = None
    selection: Selection | None = None
    settings: dict[str, float] = field(default_factory=dict)
    equivalents: dict[str, tuple[float, float]] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    inference: dict[int, tuple[float, float]] = field(default_factory=dict)
