"""What a method is, and what fitting one gives. Both fronts and every plot work with these two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.families import GAUSSIAN, Family
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.tuning.curve import Curve, at_step
from shrinkage.tuning.grids import Grid, score_grid


@dataclass(frozen=True, eq=False)
class Roles:
    """What each column of a table's design may do.

    Attributes:
        penalty: Its factors leave the forced columns unpenalised.
        terms: The columns that a selection moves together, without any reference level.
        groups: The columns that a group penalty keeps or drops together.
        names: Of the terms.
        family: Of the target.
    """

    penalty: Penalty
    terms: Terms
    groups: Sequence[Ints]
    names: Sequence[str]
    family: Family = GAUSSIAN


class Validation(NamedTuple):
    """A way to estimate a method's error on new rows, such as cross-validation.

    Attributes:
        curve: The error of a method at each of some values of its parameter.
        n_folds: How many times one curve refits the method.
    """

    curve: Callable[["Method", Floats], Curve]
    n_folds: int = 1


class Search(NamedTuple):
    """The values that were tried, from the simplest model onwards, and their held-out errors."""

    method: "Method"
    values: Floats
    curve: Curve


class Pick(NamedTuple):
    """One step of a search; one for each target if they were scored apart."""

    search: Search
    step: Any

    @property
    def value(self) -> Any:
        return self.search.values[self.step]

    @property
    def error(self) -> Any:
        return self.search.curve.mean[at_step(self.step)]

    def fit(self, data: TrainingSet) -> "Fit":
        return self.search.method.fit(data, self.value)


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A way to fit a model. It holds settings, and never any data.

    A new method gives its name and objective, and implements `path` and `grid`. The other parts
    have defaults that suit a method with one alpha.
    """

    name: ClassVar[str]
    objective: ClassVar[str]
    #: What `path` varies, and tuning chooses.
    parameter: ClassVar[str] = "alpha"
    #: Whether it leaves some columns out, so that the stability of that choice is of interest.
    selects: ClassVar[bool] = True
    #: Whether its settings depend on the training targets, so that a scoring fold tunes afresh.
    needs_nesting: ClassVar[bool] = False
    #: Whether it applies only to the Gaussian family.
    needs_squared_loss: ClassVar[bool] = False
    #: Whether the scoring folds of a large table gain by repeating its searches one by one.
    shares_folds: ClassVar[bool] = True

    #: The duality gap that its fits should reach; None for the solvers' default.
    tol: float | None = field(default=None, kw_only=True)

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        """The method as `fit` and `compare` run it."""
        return cls()

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        """Why it does not apply to a table whose smallest training set has so many rows."""
        return self.family_obstacle(roles.family)

    def family_obstacle(self, family: Family) -> str | None:
        if family == GAUSSIAN or not self.needs_squared_loss:
            return None
        return f"it needs squared loss, and the family is {family.name}. Use lasso or stepwise."

    @property
    def is_tuned(self) -> bool:
        """Whether held-out errors choose its parameter."""
        return True

    @abstractmethod
    def path(self, data: TrainingSet, values: Floats) -> Path:
        """One model for each value of the parameter."""

    def grid(self, data: TrainingSet) -> Grid:
        """The values to try first."""
        raise NotImplementedError(f"{self.name} has nothing to tune.")

    def fit(self, data: TrainingSet, value: Any = None) -> "Fit":
        """The model at one value of the parameter."""
        return Fit(self, self.path(data, np.array([value], dtype=float)), value)

    def prepared(self, data: TrainingSet, validation: Validation) -> Self:
        """The method with whatever it takes from all the training rows, for every fold to share."""
        return self

    def search(self, data: TrainingSet, validation: Validation) -> list[Search]:
        """Score the grid. A method with a second parameter gives a search for each value of it."""
        return [Search(self, *score_grid(self.grid(data), lambda v: validation.curve(self, v)))]

    def pick(self, searches: Sequence[Search], rule: str) -> Pick:
        """Apply the rule along the search that reaches the least error."""
        best = min(searches, key=lambda search: search.curve.mean.min())
        return Pick(best, best.curve.choose(rule))

    def settings(self, fit: "Fit") -> dict[str, float]:
        """What tuning chose, as the matching estimator's arguments on standardised columns."""
        return {} if fit.value is None else {self.parameter: float(fit.value * self.unit(fit))}

    def unit(self, fit: "Fit") -> float:
        """What a value of the parameter is multiplied by to be on that estimator's scale."""
        return 1.0

    def equivalents(self, fit: "Fit") -> dict[str, tuple[float, float]]:
        """Its penalty as (strength, L1 share) under other tools' conventions."""
        return {}

    def remarks(self, fit: "Fit", roles: Roles) -> list[str]:
        """Sentences on how the fit came about."""
        return []


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's model of one training set, and how it was chosen.

    Attributes:
        method: With every setting that tuning chose.
        solution: The model, as a path of one step.
        value: Of the method's parameter, if it has one.
        steps: The models that the method passed on its way, if it walks from one to the next.
        details: What only this method has, such as a `Selection` or the `Components`.
        searches: All that tuning scored; none if nothing was tuned.
        picks: What each rule chooses from them. `rule` is the one that was followed.
    """

    method: Method
    solution: Path
    value: Any = None
    steps: Path | None = None
    details: Any = None
    searches: Sequence[Search] = ()
    picks: dict[str, Pick] = field(default_factory=dict)
    rule: str = "min"

    @property
    def search(self) -> Search | None:
        """The one that the model was chosen from."""
        return self.picks[self.rule].search if self.picks else None

    @property
    def missed_gap(self) -> float:
        """The worst duality gap among the fits behind it that missed their tolerance, or zero."""
        in_folds = (search.curve.missed_gap for search in self.searches)
        return max([missed_gap(self.solution, self.method.tol), *in_folds])

    def refit(self, data: TrainingSet) -> Path:
        """Fit other rows with the same tuning. A selection starts afresh."""
        return self.method.fit(data, self.value).solution
