"""Fit several methods on shared folds, score them, and turn each into a `Model`."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.methods.convergence import missed_gap, warn_if_missed
from shrinkage.problem.folds import Split
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import work_of
from shrinkage.results import Path
from shrinkage.threads import parallel_map
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitted import Fitted, Setting
from shrinkage.workflow.intervals import spread_of
from shrinkage.workflow.model import Model
from shrinkage.workflow.model_file import FORMAT, VERSION, ModelFile
from shrinkage.workflow.notices import column_notices, dominant_rows
from shrinkage.workflow.recipes import RECIPES
from shrinkage.workflow.record import Choice, Effect, Record, Score, Tuning
from shrinkage.workflow.scoring import Errors, Lines, Scorer, scorer_for, scores_from

Progress = Callable[[int, int], None]

# Methods share a fold's Grams while these take no more than this many values.
_REMEMBERED_VALUES = 2**24


@dataclass(frozen=True, eq=False)
class Training:
    """What stands behind a model in memory.

    Attributes:
        gram: Of all the training rows.
        actual, predicted: A bounded sample of held-out rows, in the target's own units.
    """

    design: Design
    gram: Gram
    fitted: Fitted
    actual: Floats
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    """What to run. The first method is the mean.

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


def train(design: Design, plan: Plan) -> dict[str, Model]:
    splits = design.folds(design.problem, design.cells, 1 + plan.nested).splits
    if len(design.cells) < 2 + plan.nested:
        raise InputError(
            f"Nested cross-validation needs 3 folds or more, not {len(design.cells)}. Raise "
            "--folds, or give it more rows, groups or times to fill them."
        )
    gram = design.problem.gram(design.cells)
    test_table = _open_test(design, gram, plan.test)
    final, by_fold = _fit_all(design, plan, splits)
    solutions = [*by_fold, [fit.solution for fit in final]]
    trained_on = [*(cells for cells, _ in splits), design.cells]
    lines = [_lines(design, *pair) for pair in zip(solutions, trained_on, strict=True)]
    scorer = scorer_for(design, splits, lines, float(gram.y_mean))
    tally = design.scan(scorer, operator.add)

    notices = [*design.profile.notices, *column_notices(design, gram)]
    test = tally.test
    if test_table is not None:
        test = _test_errors(design, gram, scorer, final, test_table, notices)
    elif test.weight:
        count = design.problem.totals([design.test_cell])[0]
        notices.append(
            f"The test scores come from {count:,} rows ({count / (count + gram.n_rows):.0%}), "
            "which no model is fitted to."
        )
    kept = [int(fit.solution.n_nonzero[0]) for fit in final]
    scores = scores_from(tally, test, plan.methods, kept)

    models, schema = {}, design.schema.to_json()
    actual = tally.sample[:, 1]
    fitted_target = np.log(actual) if design.schema.log_target else actual
    predicted = scorer.predictions(tally.sample[:, 2:], -1)
    for k, (method, fit) in enumerate(zip(plan.methods, final, strict=True)):
        coefs = _with_average_levels(design, gram, fit.solution)
        kept_share = np.mean([fold[k].coefs[0] != 0 for fold in by_fold], axis=0)
        dominant = dominant_rows(tally.sample[:, 0], actual - predicted[:, k], design)
        contents = ModelFile(
            FORMAT,
            VERSION,
            method,
            schema,
            float(fit.solution.intercepts[0]),
            np.flatnonzero(coefs).tolist(),
            _effects(design, gram, fit, coefs, kept_share),
            1.0 if scorer.smearing is None else float(scorer.smearing[-1, k]),
            spread_of(fitted_target - tally.sample[:, 2 + k]),
            _record(design, gram, plan, fit, scores[k], scores[0], notices + dominant),
        )
        training = Training(design, gram, fit, actual, predicted[:, k])
        inputs = (*design.table.paths, *(test_table[0].paths if test_table else ()))
        models[method] = Model(contents, inputs, training)
    return models


def _fit_all(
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

    def tune(cells: Sequence[int], is_final: bool) -> list[Fitted]:
        view = problem.remembering() if remember else problem
        setting = Setting(design, design.folds(view, cells), view.gram(cells), plan.rule, is_final)
        fits = []
        for method in plan.methods:
            fits.append(RECIPES[method].fit(setting))
            tick()
        gaps.extend(missed_gap(fit.solution, None) for fit in fits)
        gaps.extend(fit.grid.curve.missed_gap for fit in fits if fit.grid)
        return fits

    final = tune(design.cells, True)

    def in_fold(split: Split) -> list[Path]:
        if plan.nested:
            solutions = [fit.solution for fit in tune(split[0], False)]
        else:
            gram, solutions = problem.gram(split[0]), []
            for fit in final:
                solutions.append(fit.refit(gram))
                tick()
        return [solution.detached() for solution in solutions]

    by_fold = parallel_map(in_fold, splits, work * (10 if plan.nested else 1))
    warn_if_missed(max(gaps))
    return final, by_fold


def _lines(design: Design, solutions: Sequence[Path], cells: Sequence[int]) -> Lines:
    stored = [design.problem.for_stored_rows(solution, cells) for solution in solutions]
    return Lines(
        np.column_stack([path.coefs[0] for path in stored]),
        np.array([path.intercepts[0] for path in stored]),
    )


def _with_average_levels(design: Design, gram: Gram, solution: Path) -> Floats:
    """A level that only the test rows have is in the schema, yet unseen."""
    return design.problem.unknowns.with_average_levels(solution.coefs, gram.means)[0]


def _open_test(design: Design, gram: Gram, test: Any) -> tuple[tables.Table, tables.Encoder] | None:
    """Opened before any fitting, so that a mistake in it costs no time."""
    if test is None:
        return None
    return tables.Encoder(design.schema, None, gram.means).open(test, design.options)


def _test_errors(
    design: Design,
    gram: Gram,
    scorer: Scorer,
    final: Sequence[Fitted],
    test: tuple[tables.Table, tables.Encoder],
    notices: list[str],
) -> Errors:
    coefs = [_with_average_levels(design, gram, fit.solution) for fit in final]
    lines = Lines(np.column_stack(coefs), scorer.models[-1].intercepts)
    total, surprises, count = None, tables.Surprises(), 0
    for part in test[1].batches(test[0]):
        assert part.y is not None
        surprises.add(part)
        weights = np.ones(len(part.y)) if part.weights is None else part.weights
        errors = Errors.of(
            part.y, scorer.predictions(lines.fitted(part.X), -1), weights, scorer.centre
        )
        total, count = errors if total is None else total + errors, count + len(part.y)
    if total is None or not total.weight:
        raise InputError(f"The --test table has no row with a {design.schema.target.name!r}.")
    notices.append(f"The test scores come from the {count:,} test rows that have a target.")
    if (column := design.schema.weights) and column.name not in test[0].header:
        notices.append(f"The test table has no {column.name!r}, so its rows count equally.")
    notices += [f"In the test table: {notice}" for notice in surprises.notices()]
    return total


def _effects(
    design: Design, gram: Gram, fit: Fitted, coefs: Floats, kept_share: Floats
) -> list[Effect]:
    deviations = gram.scales * gram.varies
    return [
        Effect(
            design.layout.names[j],
            *map(float, (coefs[j], gram.means[j], deviations[j], kept_share[j])),
            *fit.inference.get(j, ()),
        )
        for j in np.flatnonzero(coefs).tolist()
    ]


def _record(
    design: Design,
    gram: Gram,
    plan: Plan,
    fit: Fitted,
    score: Score,
    baseline: Score,
    notices: list[str],
) -> Record:
    def choice(rule: str) -> Choice:
        assert fit.grid is not None
        pick = fit.grid.picks[rule]
        path = fit.solution if rule == plan.rule else pick.fit(gram)
        named = zip(
            (design.layout.names[j] for j in path.columns), path.values[0].tolist(), strict=True
        )
        coefficients = {name: value for name, value in named if value}
        return Choice(
            pick.value, float(np.sqrt(pick.error)), float(path.intercepts[0]), coefficients
        )

    solution, tuning = fit.solution, None
    if fit.grid is not None:
        tuning = Tuning(fit.grid.parameter, plan.rule, choice("min"), choice("1se"))
    return Record(
        rows=gram.n_rows,
        folds=design.describe_folds(),
        nested=plan.nested,
        score=score,
        baseline=baseline,
        settings=fit.settings,
        equivalents=fit.equivalents,
        tuning=tuning,
        complexity={
            "nonzero": float(solution.n_nonzero[0]),
            "l1_norm": float(solution.l1_norms[0]),
            "l2_norm": float(solution.l2_norms[0]),
            "df": float(solution.df[0]),
        },
        remarks=list(fit.remarks),
        notices=notices,
        options=plan.options,
        versions=dict(_versions()),
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("shrinkage", "numpy", "scipy", "numba")}
