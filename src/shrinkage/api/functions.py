"""`fit` and `compare`: from a raw table to a chosen model."""

import difflib
from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from shrinkage.api.results import Comparison, Model
from shrinkage.errors import InputError
from shrinkage.methods.registry import (
    ADDITIVE,
    DEFAULT_METHODS,
    METHODS,
    listing_methods,
    method_named,
)
from shrinkage.problem.problem import work_of
from shrinkage.tables import Options
from shrinkage.threads import run_job
from shrinkage.tuning.curve import RULES
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.fits.fitting import Plan, Progress
from shrinkage.workflow.fits.pace import Pace
from shrinkage.workflow.training import train

_DEFAULTS = {"folds": 10, "seed": 0, "rule": "min", "test_size": 0.0}


@listing_methods
def fit(
    data: Any,
    target: str,
    method: str = "lasso",
    *,
    test: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Fit one method to a file or frame, tuned by cross-validation.

    Args:
        data: A CSV, TSV, Parquet or xlsx path, a folder of them, or a frame.
        target: The column to predict. Text, booleans, and 0 and 1 are classes.
        method: One of {methods}.
        test: Another table, on which the final model is scored.
        progress: Called with (steps done, steps in all).
        options: `folds` (10), `seed` (0), `rule` ("min" or "1se"), `test_size` (a share of the rows
            to hold out), and the fields of `shrinkage.tables.Options`, such as `drop`, `groups`,
            `weights`, `log_target`, `family` and `exposure`.

    >>> table = {"x": [3, 1, 4, 1, 5, 9], "town": list("ABABBA"), "y": [7, 5, 9, 5, 13, 19]}
    >>> model = fit(table, target="y", method="ols")
    >>> model.predict({"town": ["b"], "x": [7]}).round(6)
    array([17.])
    """
    method = _known(method)
    nested = method_named(method).needs_nesting
    return _run(data, target, [method], nested, test, progress, options)[0][method]


@listing_methods
def compare(
    data: Any,
    target: str,
    methods: str | Sequence[str] | None = None,
    *,
    test: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Score several methods by nested cross-validation on shared folds, and refit each.

    Tuning and selection never see the rows that score them. The mean is always included. By
    default the others are {default_methods}. The other arguments are those of `fit`.

    >>> table = {"x": [3, 1, 4, 1, 5, 9, 2, 6], "y": [7, 3, 9, 3, 11, 19, 5, 13]}
    >>> compare(table, target="y", methods=["ols", "ridge"]).best.method
    'ols'
    """
    if isinstance(methods, str):
        methods = methods.split(",") if methods else None
    wanted = list(dict.fromkeys(map(_known, methods or DEFAULT_METHODS)))
    models, skipped = _run(data, target, wanted, True, test, progress, options)
    # Methods that differ only by rounding keep the order in which they were asked for.
    grain = 1e-9 * models["mean"].record.score.loss.held_out or 1.0
    scores = [model.record.score for model in models.values()]
    # Every difference is from the best method, so only its own is zero with no standard error.
    scores.sort(key=lambda s: (bool(s.difference or s.difference_se), round(s.difference / grain)))
    return Comparison({score.method: models[score.method] for score in scores}, skipped)


def _run(
    data: Any,
    target: str,
    methods: list[str],
    nested: bool,
    test: Any,
    progress: Progress | None,
    given: dict[str, Any],
) -> tuple[dict[str, Model], dict[str, str]]:
    defaults = _DEFAULTS | {field.name: field.default for field in fields(Options)}
    for name in given.keys() - defaults.keys():
        raise InputError(f"There is no option {name!r}. {_nearest(name, list(defaults))}")
    own = _DEFAULTS | {name: value for name, value in given.items() if name in _DEFAULTS}
    folds, seed, rule, test_size = _checked(test=test, **own)
    options = Options(target, **{name: given[name] for name in given.keys() - _DEFAULTS.keys()})
    chosen = vars(options) | {"folds": folds, "seed": seed, "rule": rule, "test_size": test_size}
    for role in ("target", "weights", "groups", "time", "exposure", "offset"):
        # A frame's names may be any objects.
        if chosen[role] is not None and chosen[role] is not False:
            chosen[role] = str(chosen[role])
    recorded = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in chosen.items()
        if value != defaults[name] or name == "seed"
    }
    with Pace() as pace:
        design = Design(data, options, folds, seed, test_size, methods)
        plan = Plan(methods, rule, nested, test, recorded, progress, pace)
        work = np.inf if ADDITIVE in methods else 10 * work_of(design.problem.source)
        models, skipped = run_job(lambda: train(design, plan), work)
    return {name: Model.of(model) for name, model in models.items()}, skipped


def _checked(
    folds: Any, seed: Any, rule: Any, test_size: Any, test: Any
) -> tuple[int, int, str, float]:
    for name, value in (("folds", folds), ("seed", seed)):
        if not isinstance(value, Integral) or abs(int(value)) >= 2**63:
            raise InputError(f"--{name} is {value!r}; use a whole number.")
    if rule not in RULES:
        raise InputError(f"--rule is {rule!r}; use min or 1se.")
    if not isinstance(test_size, Real | None):
        raise InputError(f"--test-size is {test_size!r}; use a share between 0 and 1, such as 0.2.")
    if test_size and test is not None:
        raise InputError("--test and --test-size are both given; use one of them.")
    return int(folds), int(seed), rule, float(test_size or 0.0)


def _known(method: str) -> str:
    name = str(method).strip().lower().replace("_", "-").replace(" ", "-")
    if name not in METHODS:
        raise InputError(f"There is no method {method!r}. {_nearest(name, list(METHODS))}")
    return name


def _nearest(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."
