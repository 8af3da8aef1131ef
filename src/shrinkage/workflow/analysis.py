"""Stability and valid inference for a table's model.

Subsamples are unions of the table's folds. Their cross-products are already at hand, and no group
or time block is ever cut.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np

from shrinkage.analysis.covariance import Estimates
from shrinkage.analysis.double_selection import with_forced
from shrinkage.analysis.finite import finite_columns
from shrinkage.analysis.sandwich import Labeller
from shrinkage.analysis.splitting import SplitInference, infer_on_fresh_rows
from shrinkage.analysis.stability import Stability, halves, stability_of, used_columns
from shrinkage.arrays import Ints, Mask
from shrinkage.errors import InputError
from shrinkage.problem.problem import work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.threads import parallel_map, run_job
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.fits.fitting import tuned
from shrinkage.workflow.fits.standard_errors import estimates_of, group_labels
from shrinkage.workflow.in_memory import Training


def stability(training: Training | None, subsamples: Any) -> Stability:
    """Refit halves of the folds at the model's own penalty. A factor is kept if any level is."""
    training = _in_memory(training, "stability")
    design, fit = training.design, training.fit
    if not isinstance(subsamples, Integral) or int(subsamples) < 2:
        raise InputError(f"subsamples is {subsamples!r}; pass a whole number of at least 2.")

    def used(cells: list[int]) -> Ints:
        if fit.method.needs_nesting and any(design.splits(cells)):
            return _choose(training, cells)
        return used_columns(fit.refit(TrainingSet(design.problem, cells, is_final=False)))

    def job() -> Stability:
        width = design.encoding.folds.cells_per_fold
        by_fold = halves(len(design.cells) // width, int(subsamples), design.seed % 2**64)
        masks = np.repeat(by_fold, width, axis=1)
        subsets = [np.flatnonzero(mask).tolist() for mask in masks]
        if not (subsets := list(filter(design.can_train, subsets))):
            raise InputError("No half of the folds holds every class. Merge the rare classes.")
        choices = parallel_map(used, subsets, work / 100)
        term_of = np.array([column.term for column in design.layout.columns])
        names = [term.name for term in design.layout.terms]
        return stability_of(training.data.gram, fit.solution, choices, term_of, names)

    work = work_of(design.problem.source) * int(subsamples)
    return run_job(job, work)


def inference(training: Training | None, level: float) -> SplitInference:
    """Tune and select on the first half of the folds, the earlier in time, and test on the rest."""
    training = _in_memory(training, "inference")
    design, method = training.design, training.fit.method
    if len(design.cells) < 4:
        raise InputError(
            f"Inference splits the folds in two, and needs at least 4, not {len(design.cells)}. "
            "Check --folds and --groups."
        )
    if design.schema.groups and design.schema.time is not None:
        raise InputError(
            "Inference cannot split the rows both by time and by whole groups. Fit again with "
            "only one of --time and --groups."
        )
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level is {level!r}; pass a share between 0 and 1, such as 0.95.")
    middle = len(design.cells) // 2
    choosing, testing = design.cells[:middle], design.cells[middle:]
    can_tune = not training.fit.searches or any(design.splits(choosing))
    if not (can_tune and design.can_train(choosing) and design.can_train(testing)):
        raise InputError(
            "Inference splits the folds in two, and one half has too few folds that hold each of "
            "the target's outcomes. Raise --folds, merge rare classes, or fit without --time."
        )
    n_choosing = design.rows_in(choosing)
    if why := method.obstacle(design.roles, n_choosing):
        raise InputError(f"{method.name} does not apply to half of the rows: {why}")

    def job() -> SplitInference:
        data, chosen = TrainingSet(design.problem, testing), _choose(training, choosing)
        columns = _to_test(design, chosen, design.problem.gram(choosing).varies, data.gram.varies)
        errors = *_clusters(design), design.schema.class_values
        found = infer_on_fresh_rows(data, finite_columns(data, columns), n_choosing, level, *errors)
        terms = design.roles.terms
        forced = terms.columns_of(np.flatnonzero(terms.forced))
        return with_forced(found, training.data, forced, terms.columns, *errors)

    return run_job(job, work_of(design.problem.source))


def estimates(training: Training | None, level: float) -> Estimates:
    training = _in_memory(training, "estimates")
    design, data, fit = training.design, training.data, training.fit
    found = run_job(lambda: estimates_of(design, data, fit, level), work_of(design.problem.source))
    if found is None:
        raise InputError(
            "Standard errors on all the rows need the method ols, and more rows than columns. "
            "After any selection or penalty, use inference()."
        )
    return found


def _in_memory(training: Training | None, request: str) -> Training:
    if training is None:
        raise InputError(
            f"{request}() needs the training rows, which a loaded model does not hold. Fit again."
        )
    return training


def _choose(training: Training, cells: list[int]) -> Ints:
    """The columns that the method keeps, when all its tuning sees only these cells."""
    design, fit = training.design, training.fit
    data = TrainingSet(design.problem, cells, is_final=False)
    [afresh] = tuned(design, [design.method(fit.method.name)], data, fit.rule)
    return used_columns(afresh.solution)


def _to_test(design: Design, chosen: Ints, offered: Mask, testable: Mask) -> Ints:
    """The chosen columns, and those that the choosing rows could not speak for.

    Under groups or time a factor's levels can lie wholly in the testing rows. Leaving them out
    would pool those rows, and so change what the other effects mean. They go in if the factor is
    forced, or if most of the levels that were offered are chosen.
    """
    keep = np.isin(np.arange(len(design.layout.columns)), chosen)
    for term, free in zip(design.layout.terms, design.terms, strict=True):
        n_offered = np.count_nonzero(offered[free])
        if term.forced or 2 * np.count_nonzero(keep[free]) > n_offered:
            keep[free] |= term.forced | ~offered[free]
            keep[free] &= testable[free] | (len(free) == 1)
        if keep[free][testable[free]].all() and keep[free].any():
            # A factor that is kept whole is measured against its commonest level.
            keep[term.columns] &= np.isin(term.columns, free)
    return np.flatnonzero(keep)


def _clusters(design: Design) -> tuple[Labeller | None, str]:
    """Which rows may share their errors, and what to call such a set."""
    if design.schema.time is not None:
        return (lambda block: block.cells), "block of time"
    if not design.schema.groups:
        return None, "row"
    return group_labels(design), repr(design.schema.groups)
