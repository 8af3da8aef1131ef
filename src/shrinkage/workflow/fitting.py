"""Fit several methods to all the training rows, and again without each scoring fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shrinkage.errors import InputError
from shrinkage.problem.folds import Split
from shrinkage.problem.problem import Problem, work_of
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap, warn_if_missed
from shrinkage.threads import parallel_map
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitted import Fitted, Setting
from shrinkage.workflow.recipes import RECIPES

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


def fit_all(
    design: Design, plan: Plan, splits: Sequence[Split]
) -> tuple[list[Fitted], list[list[Path]]]:
    """Each method's fit to all the training rows, and its solution in each scoring fold."""
    problem, finished = design.problem, []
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

    def tune(setting: Setting) -> list[Fitted]:
        fits = []
        for method in plan.methods:
            fits.append(RECIPES[method].fit(setting))
            tick()
        gaps.extend(missed_gap(fit.solution, None) for fit in fits)
        gaps.extend(fit.grid.curve.missed_gap for fit in fits if fit.grid)
        return fits

    overall = view()
    final = tune(Setting.of(design, overall, design.cells, plan.rule, is_final=True))

    def in_fold(split: Split) -> list[Path]:
        if plan.nested:
            fits = tune(Setting.of(design, view(), split[0], plan.rule))
            solutions = [fit.solution for fit in fits]
        else:
            gram, solutions = overall.gram(split[0]), []
            for fit in final:
                solutions.append(fit.refit(gram))
                tick()
        return [solution.detached() for solution in solutions]

    by_fold = parallel_map(in_fold, splits, work * (10 if plan.nested else 1))
    warn_if_missed(max(gaps))
    return final, by_fold
