"""Fit several methods to all the training rows, and again without each scoring fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shrinkage.errors import InputError, SeparationError
from shrinkage.problem.folds import Split, Splits
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import warn_if_missed
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.method import Fit, Method
from shrinkage.tuning.tune import tune
from shrinkage.workflow.design import Design

Progress = Callable[[int, int], None]

# Methods share a fold's Grams while these take no more than this many values.
_REMEMBERED_VALUES = 2**24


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


def scoring_splits(design: Design, nested: bool) -> list[Split]:
    if splits := list(design.splits(design.cells, nested)):
        return splits
    raise InputError(
        f"{'Nested cross' if nested else 'Cross'}-validation needs {2 + nested} folds or more, and "
        f"finds nothing to score in {design.describe_folds()}. Raise --folds, or give it more "
        "rows, groups or times to fill them."
    )


def tuned(design: Design, methods: Iterable[Method], data: TrainingSet, rule: str) -> Iterator[Fit]:
    """Each method's fit to a training set, tuned on the folds inside it."""
    assert data.cells is not None
    validation = cross_validation(Splits(data.problem, list(design.splits(data.cells))))
    for method in methods:
        try:
            yield tune(method, data, validation, rule)
        except SeparationError as error:
            error.method = method.name
            raise


def fit_all(
    design: Design, plan: Plan, splits: Sequence[Split]
) -> tuple[list[Fit], list[list[Path]]]:
    """Each method's fit to all the training rows, and its solution in each scoring fold."""
    problem, finished = design.problem, []
    methods = [design.method(name) for name in plan.methods]
    gaps: list[float] = []
    problem.prepare()
    remember = (
        problem.route == "lazy"
        or len(design.cells) * problem.source.n_columns**2 <= _REMEMBERED_VALUES
    )
    work = work_of(problem.source) * len(splits) / 100

    def tick() -> None:
        finished.append(True)
        if plan.progress is not None:
            plan.progress(len(finished), len(plan.methods) * (len(splits) + 1))

    def view() -> Problem:
        return problem.remembering() if remember else problem

    def tune_all(data: TrainingSet) -> list[Fit]:
        fits = []
        for fit in tuned(design, methods, data, plan.rule):
            fits.append(fit)
            gaps.append(fit.missed_gap)
            tick()
        return fits

    overall = view()
    final = tune_all(TrainingSet(overall, design.cells))

    def in_fold(split: Split) -> list[Path]:
        data = TrainingSet(view() if plan.nested else overall, split[0], is_final=False)
        if plan.nested:
            solutions = [fit.solution for fit in tune_all(data)]
        else:
            solutions = []
            for fit in final:
                solutions.append(fit.refit(data))
                tick()
        return [solution.detached() for solution in solutions]

    by_fold = problem.map_fits(in_fold, splits, work * (10 if plan.nested else 1))
    warn_if_missed(max(gaps))
    return final, by_fold
