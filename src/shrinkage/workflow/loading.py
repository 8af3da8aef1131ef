"""Load a model, and refuse a file whose parts contradict one another."""

import os
from pathlib import Path

import numpy as np

from shrinkage.additive.terms import Axis
from shrinkage.tables import Factor, Number
from shrinkage.tables.spelling import DATES
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.saved import model_file
from shrinkage.workflow.saved.record import Score, effect_names


def read_model(path: str | os.PathLike[str]) -> TableModel:
    model = TableModel(model_file.read(path), [Path(path).expanduser()])
    if not _coefficients_match(model):
        raise model_file.damaged(path, "its coefficients do not match its schema")
    if not all(_score_matches(model, own) for own in (model.record.score, model.record.baseline)):
        raise model_file.damaged(path, "its scores do not match its family")
    if not _terms_match(model):
        raise model_file.damaged(path, "its terms do not match its schema")
    return model


def _coefficients_match(model: TableModel) -> bool:
    """Whether each effect has the name of its own design column and class, and occurs once."""
    names = {
        (j, k if len(own) > 1 else None): name
        for j, own in enumerate(effect_names(model.schema, model.layout))
        for k, name in enumerate(own)
    }
    positions, effects = model.contents.positions, model.effects
    if len(positions) != len(effects) or np.shape(model.intercept) != model.schema.family.shape:
        return False
    return all(
        names.pop((j, effect.of_class), None) == effect.name
        for j, effect in zip(positions, effects, strict=True)
    )


def _score_matches(model: TableModel, score: Score) -> bool:
    """Whether the score has the measures of the model's family, and those of no other."""
    family = model.schema.family
    of_classes = {own is not None for own in (score.log_loss, score.accuracy, score.brier)}
    has_deviance = family.name != "gaussian" and not family.is_classifier
    return of_classes == {family.is_classifier} and has_deviance == (score.deviance is not None)


def _terms_match(model: TableModel) -> bool:
    if (function := model.contents.additive) is None:
        return True
    columns = {column.name: column for column in model.schema.predictors}
    return (
        function.is_consistent()
        and len(function.intercepts) == np.size(model.intercept)
        and all(_reads(a, columns.get(a.column)) for term in function.terms for a in term.axes)
    )


def _reads(axis: Axis, column: Number | Factor | None) -> bool:
    """Whether the axis suits this kind of column."""
    if isinstance(column, Factor):
        known = set(axis.knots) <= set(range(len(column.levels)))
        return known and axis.is_levels and axis.part is None
    if column is None or (axis.part is not None) != (column.kind == DATES):
        return False
    return set(axis.knots) <= set(range(7)) if axis.part == "weekday" else not axis.is_levels
