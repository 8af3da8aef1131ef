"""Fit several methods to all the training rows, and again without each scoring fold."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shrinkage.choose import strategy
from shrinkage.errors import InputError, SeparationError
from shrinkage.families import GAUSSIAN
from shrinkage.problem.folds import Split, Splits
from shrinkage.problem.memory import memory_limit
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import warn_if_missed
from shrinkage.threads import thread_count
from shrinkage.tuning.cross_validation import coarsely, cross_validation
from shrinkage.tuning.method import Fit, Method
from shrinkage.tuning.nested import SharedTuning
from shrinkage.tuning.tune import tune
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.fits.pace import Pace
from shrinkage.workflow.fits.quadratic import QuadraticTuner, quadratic_model

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Plan:
    """What to run.

    Attributes:
        nested: Tune again inside each scoring fold, rather than reuse the overall choice.
        test: Another table to score the final models on.
        options: To record.
    """

    methods: Sequence[str]
    rule: str
    nested: bool
    test: Any
    options: dict[str, Any]
    progress: Progress | None
    pace: Pace


def scoring_splits(design: Design, nested: bool) -> list[Split]:
    if splits := list(design.splits(design.cells, nested)):
        return splits
    raise InputError(
        f"{'Nested cross' if nested else 'Cross'}-validation needs {2 + nested} folds or more, and "
        f"finds nothing to score in {design.describe_folds()}. Raise --folds, or give it more "
        "rows, groups or times to fill them."
    )


def tuned(
    design: Design,
    methods: Iterable[Method],
    data: TrainingSet,
    rule: str,
    pace: Pace | None = None,
    quadratic: QuadraticTuner | None = None,
) -> Iterator[Fit]:
    """Each method's fit to a training set, tuned on the folds inside it."""
    assert data.cells is not None
    ticker = pace.of_folds if pace else None
    validation = cross_validation(
        Splits(data.problem, list(design.splits(data.cells)), ticker=ticker)
    )
    for method in methods:
        fit = quadratic.tuned(method, rule) if quadratic else None
        yield fit or tune(method, data, validation, rule)


def fit_all(
    design: Design, plan: Plan, splits: Sequence[Split], tick: Callable[[], None]
) -> tuple[list[Fit], list[list[Path]], dict[str, SeparationError]]:
    """Each method's fit to all the training rows, and its solution in each scoring fold.

    A method that meets separation is left out of both, and its error is returned. `tick` is called
    for each method and training set.
    """
    problem = design.problem
    methods, source = [design.method(name) for name in plan.methods], problem.source
    problem.prepare()
    # Methods share the folds' Grams if there is ample room for them.
    room = 8.0 * (thread_count() + 1) * len(design.cells) * source.n_columns**2
    remember = problem.route == "lazy" or room <= memory_limit() / 8

    def view() -> Problem:
        return problem.remembering() if remember else problem

    overall = TrainingSet(view(), design.cells)
    quadratic = quadratic_model(overall, list(design.splits(design.cells))) if plan.nested else None
    rank = min(source.n_rows, source.n_columns)
    # With squared loss a fold's fit never reads the rows. Otherwise it forms about ten Hessians.
    by_newton = 10 * source.n_rows * math.prod(problem.family.shape) ** 2
    size = source.n_columns * rank * (rank if problem.family == GAUSSIAN else by_newton)
    is_shared = plan.nested and not quadratic and size >= strategy().shared_tuning_from
    repeats = len(splits) * (0.3 if is_shared or quadratic else 0.9) if plan.nested else 0.0
    pace = plan.pace
    pace.start_final_fits(repeats, _remedy(plan, len(splits)))

    final: list[Fit] = []
    separated = {}
    for method in methods:
        try:
            final.extend(tuned(design, [method], overall, plan.rule, pace, quadratic))
        except SeparationError as error:
            separated[method.name] = error
            for _ in splits:
                tick()
        tick()
        pace.in_final_fits()
    gaps = [fit.missed_gap for fit in final]
    fitted = [method for method in methods if method.name not in separated]

    pace.start_stage()
    shared = None
    if is_shared:
        inner = [split for train, _ in splits for split in design.splits(train)]
        shared = SharedTuning(problem, final, inner, lambda part: pace.in_scoring_folds(0.7 * part))

    def in_fold(split: Split) -> list[Path]:
        data, solutions = TrainingSet(overall.problem, split[0], is_final=False), []
        inner = Splits(view(), list(design.splits(split[0])))
        local = quadratic_model(data, inner.splits) if plan.nested and not shared else None
        validation = cross_validation(inner)
        validation = validation if data.is_squared_loss else coarsely(validation)
        for method, whole in zip(fitted, final, strict=True):
            if plan.nested:
                fit = shared.tuned(whole, data, inner.splits) if shared else None
                fit = local.tuned(method, plan.rule) if local else fit
                fit = fit or tune(method, data, validation, plan.rule)
                gaps.append(fit.missed_gap)
                solutions.append(fit.solution.detached())
            else:
                solutions.append(whole.refit(data).detached())
            tick()
        pace.in_scoring_folds((0.3 if is_shared else 1.0) / len(splits))
        return solutions

    work = work_of(source) * len(splits) / (10 if plan.nested else 100)
    by_fold = problem.map_fits(in_fold, splits, work)
    warn_if_missed(max(gaps))
    return final, by_fold, separated


def _remedy(plan: Plan, n_folds: int) -> str:
    ways = ["use fewer --columns"]
    if n_folds > 5:
        ways.insert(0, "pass --folds 5")
    if len(plan.methods) > 2:  # The mean is always among them.
        ways.insert(0, "name fewer --methods")
    return ", or ".join(ways)
