"""Each method's fits, in the one form that scoring and the model file need."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shrinkage.additive.terms import AdditiveFunction
from shrinkage.arrays import Floats
from shrinkage.errors import SeparationError
from shrinkage.methods.registry import ADDITIVE
from shrinkage.problem.folds import Split
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.tuning.method import Fit
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.fits.additive_fits import fit_additive
from shrinkage.workflow.fits.fitting import Plan, fit_all
from shrinkage.workflow.fits.recording import effects_of
from shrinkage.workflow.fits.standard_errors import estimates_of, remarks_on
from shrinkage.workflow.saved.predictor import Line, Lookups, Predictor
from shrinkage.workflow.saved.record import Effect


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method that has been fitted without each scoring fold, and to all the training rows.

    Attributes:
        fit: To all the training rows. The additive model borrows the mean's.
        predictors: For each fold and then for all the rows, over the columns as they are stored.
        on_new_rows: The last of those, for rows whose missing numbers are already filled.
        size: How many columns it keeps; for the additive model, its degrees of freedom.
        effects: The positions of its effects in the design, and those effects.
        remarks: What its standard errors add to the record.
    """

    name: str
    fit: Fit
    predictors: Sequence[Predictor]
    on_new_rows: Predictor
    size: int
    intercept: float | list[float]
    effects: tuple[list[int], list[Effect]] = ([], [])
    remarks: list[str] = field(default_factory=list)
    additive: AdditiveFunction | None = None


def fit_candidates(
    design: Design, data: TrainingSet, plan: Plan, splits: Sequence[Split]
) -> tuple[list[Candidate], dict[str, SeparationError]]:
    """The candidates in the plan's order, which starts with the mean, and any separation errors."""
    steps, total = itertools.count(1), len(plan.methods) * (len(splits) + 1)

    def tick() -> None:
        if plan.progress is not None:
            plan.progress(next(steps), total)

    straight = [name for name in plan.methods if name != ADDITIVE]
    final, by_fold, separated = fit_all(design, replace(plan, methods=straight), splits, tick)
    candidates = [
        _straight(design, data, fit, [own[k] for own in by_fold], splits)
        for k, fit in enumerate(final)
    ]
    if ADDITIVE in plan.methods:
        candidates.append(_additive(design, final[0], fit_additive(design, splits, tick)))
    return candidates, separated


def _straight(
    design: Design, data: TrainingSet, fit: Fit, in_folds: Sequence[Path], splits: Sequence[Split]
) -> Candidate:
    solution, estimates = fit.solution, estimates_of(design, data, fit, 0.95)
    lines = [_line(design, path, train) for path, (train, _) in zip(in_folds, splits, strict=True)]
    coefs = _with_average_levels(design, solution, data.gram.means)
    kept_share = np.mean([path.coefs[0] != 0 for path in in_folds], axis=0)
    return Candidate(
        fit.method.name,
        fit,
        [*lines, _line(design, solution, design.cells)],
        Line(np.arange(len(coefs)), coefs, solution.intercepts[0]),
        int(solution.n_nonzero[0]),
        solution.intercepts[0].tolist(),
        effects_of(design, data, estimates, coefs, kept_share),
        remarks_on(design, estimates),
    )


def _additive(design: Design, mean: Fit, functions: Sequence[AdditiveFunction]) -> Candidate:
    lookups, final = [Lookups(own, design.layout) for own in functions], functions[-1]
    intercept = np.reshape(final.intercepts, design.schema.family.shape).tolist()
    return Candidate(
        ADDITIVE, mean, lookups, lookups[-1], round(final.df), intercept, additive=final
    )


def _with_average_levels(design: Design, solution: Path, means: Floats) -> Floats:
    """The coefficients. A level whose rows all have zero weight gets the average effect."""
    coefs = solution.coefs[0]
    by_class = design.problem.unknowns.with_average_levels(np.atleast_2d(coefs.T), means)
    return by_class.T.reshape(coefs.shape)


def _line(design: Design, path: Path, cells: Sequence[int]) -> Line:
    """The model that was trained on these cells, over the columns as they are stored."""
    stored = design.problem.for_stored_rows(path, cells) if len(path.columns) else path
    return Line(stored.columns, stored.values[0], stored.intercepts[0])
