"""Standard errors on all of a table's rows. Only `ols`, which selects nothing, has valid ones."""

import operator
from collections.abc import Callable

import numpy as np

from shrinkage.analysis.covariance import Estimates
from shrinkage.analysis.glm_inference import infer_glm
from shrinkage.analysis.inference import inference_from
from shrinkage.analysis.influence import AnyInference
from shrinkage.analysis.sandwich import Labeller, clustered, hac
from shrinkage.arrays import Ints
from shrinkage.problem.training_set import TrainingSet
from shrinkage.sources.base import ColumnSource
from shrinkage.text import figure
from shrinkage.tuning.method import Fit
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.data.rows import Rows

# More distinct times than this are pooled into as many periods, which bounds the memory.
_MOST_PERIODS = 2**16


def estimates_of(design: Design, data: TrainingSet, fit: Fit, level: float) -> Estimates | None:
    """Clustered under `--groups`, HAC under `--time`, and otherwise classical."""
    if fit.method.name != "ols" or fit.solution.n_rows <= fit.solution.df[0] + 1:
        return None
    gram, schema, columns = data.gram, design.schema, design.roles.terms.columns
    inference: AnyInference
    if data.is_squared_loss:
        inference = inference_from(gram, columns, fit.details, fit.solution, 0.0)
    else:
        inference = infer_glm(gram, columns, fit.solution, schema.class_values)
    robust = None
    if schema.groups:
        robust = clustered(gram, inference, group_labels(design))
    elif schema.time is not None:
        robust = hac(gram, inference, _labels(design, lambda rows: rows.times, _periods), "auto")
    return inference.summary(level, robust)


def group_labels(design: Design) -> Labeller:
    return _labels(design, lambda rows: rows.clusters.astype(np.uint16), np.asarray)


def _periods(times: Ints) -> Ints:
    distinct, ranks = np.unique(times, return_inverse=True)
    return ranks * min(len(distinct), _MOST_PERIODS) // len(distinct)


def _labels(design: Design, read: Callable, encode: Callable[[Ints], Ints]) -> Labeller:
    """Look up, for any block of the design, a label that is made from all the rows' values."""

    def on_rows(rows: Rows) -> list[tuple[Ints, Ints]]:
        return [(rows.rows, read(rows))]

    numbers, values = map(np.concatenate, zip(*design.scan(on_rows, operator.add), strict=True))
    labels = encode(values)
    if not isinstance(design.problem.source, ColumnSource):
        # Streamed blocks carry the table's own row numbers.
        by_number = np.zeros(numbers.max() + 1, labels.dtype)
        by_number[numbers], labels = labels, by_number
    return lambda block: labels[block.rows]


def tests_by_column(design: Design, found: Estimates | None) -> dict[int, tuple[float, float]]:
    """Each column's standard error and p-value, where it has them."""
    # The errors of several classes belong to differences between them, not to single effects.
    if found is None or design.schema.family.shape:
        return {}
    errors, p_values = found.std_errors[1:].tolist(), found.p_values[1:].tolist()
    rows = zip(design.roles.terms.columns.tolist(), errors, p_values, strict=True)
    return {
        j: (error, p)
        for j, error, p in rows
        if np.isfinite(error + p) and not _is_one_group(design, j)
    }


def remarks_on(design: Design, found: Estimates | None) -> list[str]:
    """The kind of the errors, and a joint test for each term of several columns."""
    if found is None:
        return []
    remarks = [f"These are {found.uncertainty.description}."] * (found.errors != "classical")
    # After the intercept, each column has one entry, or one for each class but the first.
    terms = design.roles.terms
    by_column = np.reshape(found.names, (len(terms.columns) + 1, -1))[1:]
    for term, name in enumerate(design.roles.names):
        names = by_column[terms.starts[term] : terms.starts[term + 1]].ravel().tolist()
        if len(names) > 1 and not _is_one_group(design, terms.columns[terms.starts[term]]):
            statistic, df, p_value = found.joint_test(names)
            if np.isfinite(p_value):
                test = f"F = {figure(statistic, 3)} on {df:,} df, p = {figure(p_value, 2)}"
                remarks.append(f"Joint test of {name}: {test}.")
    return remarks


def _is_one_group(design: Design, column: int) -> bool:
    """A group's own effect rests on one cluster, so clustered errors cannot judge it."""
    return design.schema.groups in design.layout.terms[design.layout.columns[column].term].sources
