"""Choose a method's parameter by its held-out error, and fit it. Both fronts call this."""

from collections.abc import Sequence
from dataclasses import replace

from shrinkage.errors import InputError
from shrinkage.problem.training_set import TrainingSet
from shrinkage.tuning.curve import RULES
from shrinkage.tuning.method import Fit, Method, Search, Validation


def tune(
    method: Method, data: TrainingSet, validation: Validation | None, rule: str = "min"
) -> Fit:
    """`validation` must only use rows of `data`. A method with nothing to tune needs none."""
    if why := method.family_obstacle(data.problem.family):
        raise InputError(f"{method.name} does not apply: {why}")
    if validation is None or not method.is_tuned:
        return method.fit(data)
    method = method.prepared(data, validation)
    return choose_and_fit(method, data, method.search(data, validation), rule)


def choose_and_fit(method: Method, data: TrainingSet, searches: Sequence[Search], rule: str) -> Fit:
    picks = {name: method.pick(searches, name) for name in RULES}
    return replace(picks[rule].fit(data), searches=searches, picks=picks, rule=rule)
