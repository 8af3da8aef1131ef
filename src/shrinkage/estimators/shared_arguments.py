"""Sets of arguments that several estimators take. The glossary says what each one means."""

from typing import Any, ClassVar

from shrinkage.estimators.arguments import stopping_from
from shrinkage.estimators.declaration import estimator


@estimator
class ScalingArguments:
    fit_intercept: bool = True
    standardize: bool = False


@estimator
class PenaltyArguments(ScalingArguments):
    penalty_factor: Any = None
    force: Any = None


@estimator
class StoppingArguments:
    tol: float | None = None
    max_iter: int | None = 10_000

    @property
    def _stopping(self) -> dict[str, Any]:
        return stopping_from(self.tol, self.max_iter)


@estimator
class BoundArguments:
    bounds: Any = None
    positive: bool = False


@estimator
class FamilyArguments:
    family: Any = "gaussian"
    power: float | None = None


@estimator
class FoldArguments:
    cv: Any = None
    rule: str = "min"
    n_jobs: int | None = None

    __metadata_request__fit: ClassVar = {"groups": True}  # Ask routing for groups by default.


@estimator
class DescentArguments:
    """They steer scikit-learn's coordinate descent, and have no effect here."""

    copy_X: bool = True
    random_state: Any = None
    selection: str = "cyclic"
