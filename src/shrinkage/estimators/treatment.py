"""The effect of a treatment, among more controls than least squares could take."""

from typing import Any

import numpy as np
from scipy import sparse

from shrinkage.analysis.double_selection import TreatmentEffect, double_selection
from shrinkage.arrays import column_names
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import columns_in, number
from shrinkage.estimators.inputs import checked_matrix, source_from
from shrinkage.estimators.splits import group_codes
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.threads import run_job


def treatment_effect(
    X: Any,
    y: Any,
    treatment: Any,
    groups: Any = None,
    *,
    force: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
) -> TreatmentEffect:
    """Estimate and test a treatment's effect on y, choosing the controls by double selection.

    Choose it when a few columns are the question and the others only guard against confounding.
    There may be more controls than rows, provided that few of them matter.

    Args:
        treatment: Its values, one for each row, or a matrix or frame of a few such columns; or
            the names or indices of those columns in X.
        groups: A label for each row, to cluster the errors by. Without it they are robust (HC3).
        force: The names or indices of controls that are always kept, such as fixed effects.
        level: The coverage of the intervals.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 300))
    >>> dose = X[:, 0] + rng.normal(size=200)
    >>> effect = treatment_effect(X, 2 * dose + X[:, 0] + rng.normal(size=200), treatment=dose)
    >>> effect.estimates.round(), "x0" in effect.controls
    (array([2.]), True)
    """
    matrix, own_names = checked_matrix(X), column_names(X)
    n, p = matrix.shape
    names = own_names or [f"x{j}" for j in range(p)]
    always = np.flatnonzero(columns_in("force", () if force is None else force, p, own_names))
    if np.shape(treatment)[:1] == (n,):
        values = checked_matrix(treatment if np.ndim(treatment) == 2 else np.c_[treatment])
        treatments = p + np.arange(values.shape[1])
        names = names + _names_of(treatment, len(treatments))
        parts = [matrix, values]
        matrix = sparse.hstack(parts) if any(map(sparse.issparse, parts)) else np.hstack(parts)
    elif np.ndim(treatment) > 1 or not 0 < np.size(treatment) <= p:
        raise InputError(
            f"treatment has shape {np.shape(treatment)}; pass one value for each of {n} rows, or "
            "the names or indices of some columns of X."
        )
    else:
        listed = [treatment] if np.ndim(treatment) == 0 else list(treatment)
        treatments = np.array([columns_in("treatment", j, p, own_names).argmax() for j in listed])
    source = source_from(matrix, y, sample_weight, several_targets=False)
    source.names, level = names, number("level", level, 0, 1)
    codes = None if groups is None else group_codes(groups, n)

    def job() -> TreatmentEffect:
        data = TrainingSet(Problem(source, Scaling(), sparse_model=True))
        clusters = None if codes is None else lambda block: codes[block.rows]
        return double_selection(data, treatments, always, level, clusters)

    effect = run_job(job, work_of(source))
    if np.isnan(effect.estimates).any():
        raise InputError(
            f"The treatment {effect.names[np.isnan(effect.estimates).argmax()]!r} is constant, or "
            "the controls determine it, so its effect cannot be told apart. If X holds a copy of "
            "it, drop that, or name it as the treatment."
        )
    return effect


def _names_of(treatment: Any, count: int) -> list[str]:
    if count == 1 and getattr(treatment, "name", None):
        return [str(treatment.name)]
    return column_names(treatment) or [f"treatment{k if count > 1 else ''}" for k in range(count)]
