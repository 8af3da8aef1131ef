"""What each method name means for a table: how it is tuned, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shrinkage.analysis.inference import infer
from shrinkage.arrays import Floats
from shrinkage.methods.conventions import CONVENTIONS, convert_penalty
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.components import Components, partial_least_squares, principal_components
from shrinkage.solvers.criteria import LABELS
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.groups.lasso import GroupSolver
from shrinkage.solvers.lars import LarsSolver
from shrinkage.solvers.least_squares import basic_solution
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.relaxed import RelaxedSolver
from shrinkage.solvers.subsets.stepwise import Stepwise
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.text import series
from shrinkage.tuning.components import tune_pcr, tune_pls
from shrinkage.tuning.cross_validation import RULES, Curve
from shrinkage.tuning.elastic_net import Search, best_search, tune_elastic_net
from shrinkage.tuning.lars import tune_lars
from shrinkage.tuning.refinements import (
    tune_adaptive_lasso,
    tune_group_lasso,
    tune_relaxed_lasso,
)
from shrinkage.tuning.selection import Selection, select_best_subset, select_stepwise
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitted import Fitted, Grid, Pick, Setting

DEFAULT_METHODS = (
    *("ols", "ridge", "lasso", "elastic-net"),
    *("forward", "backward", "stepwise", "best-subset", "pls"),
)
L1_RATIOS = (0.1, 0.5, 0.9)
_SUBSET_BUDGET = 2e8


def _no_obstacle(design: Design, n_rows: int) -> str | None:
    return None


@dataclass(frozen=True)
class Recipe:
    """A method of `fit` and `compare`.

    Attributes:
        obstacle: Why it does not apply, given the smallest training set's rows; or None.
        needs_nesting: Its tuning carries the training rows' targets, so it cannot be reused.
    """

    fit: Callable[[Setting], Fitted]
    obstacle: Callable[[Design, int], str | None] = _no_obstacle
    needs_nesting: bool = False


def _mean(setting: Setting) -> Fitted:
    def refit(gram: Gram) -> Path:
        return gram.path(np.empty(0, dtype=np.intp), np.empty((1, 0)), np.array([gram.yy]))

    return Fitted(refit(setting.gram), refit)


def _ols(setting: Setting) -> Fitted:
    design, columns = setting.design, np.concatenate(setting.design.terms)

    def refit(gram: Gram) -> Path:
        """Without its aliased columns, as the standard errors are."""
        return basic_solution(gram, qr_factor(gram, columns, from_rows=False), refine=False)

    if not setting.is_final:
        return Fitted(refit(setting.gram), refit)
    fit = infer(setting.gram, columns, log_weights=0.0)
    if design.schema.groups or design.schema.time or fit.df_residual < 1:
        remark = "No standard errors: they would assume that the rows are independent."
        return Fitted(fit.solution, refit, remarks=[remark])
    summary = fit.summary()
    rows = zip(
        columns.tolist(),
        summary.std_errors[1:].tolist(),
        summary.p_values[1:].tolist(),
        strict=True,
    )
    inference = {j: (error, p) for j, error, p in rows if np.isfinite(error + p)}
    return Fitted(fit.solution, refit, inference=inference)


def _tuned(setting: Setting, grid: Grid) -> Fitted:
    pick = grid.picks[setting.rule]
    return Fitted(pick.fit(setting.gram), pick.fit, grid, settings={grid.parameter: pick.value})


def _along(search: Search, solver: ElasticNetSolver | GroupSolver) -> Grid:
    def path(gram: Gram, alphas: Floats) -> Path:
        return replace(solver, gram=gram, penalty=search.penalty).path(alphas)

    return Grid.of("alpha", search.alphas, search.curve, path)


def _elastic_net(l1_ratios: Sequence[float], count: int, setting: Setting) -> Fitted:
    gram, solver = setting.gram, setting.solver()
    y_scale = solver.penalty.y_scale
    grid: Floats | int = count
    if not any(l1_ratios):
        # From total shrinkage to the least that needs no second pass. It grows if it must.
        grid = y_scale * np.geomspace(100 * gram.n_columns, 1e-8 * max(gram.n_columns, 100), count)
    search = best_search(tune_elastic_net(setting.folds, solver, l1_ratios, grid, setting.eps))
    fitted, share = _tuned(setting, _along(search, solver)), search.penalty.l1_ratio
    converted = partial(
        convert_penalty,
        fitted.settings["alpha"],
        share,
        source="glmnet",
        n=gram.weight,
        y_scale=y_scale,
    )
    equivalents = {name: converted(target=name) for name in CONVENTIONS}
    settings = fitted.settings | ({"l1_ratio": share} if len(l1_ratios) > 1 else {})
    return replace(fitted, settings=settings, equivalents=equivalents)


def _relaxed_lasso(setting: Setting) -> Fitted:
    solver = setting.solver()
    tuned = tune_relaxed_lasso(setting.folds, solver, eps=setting.eps)

    def grid(rule: str) -> tuple[Grid, Pick, float]:
        alpha, index = tuned.choice(rule)
        gamma, search = float(tuned.gammas[index]), tuned.searches[index]

        def path(gram: Gram, alphas: Floats) -> Path:
            return RelaxedSolver(replace(solver, gram=gram), gamma).path(alphas)

        error = search.curve.mean[search.alphas == alpha][0]
        pick = Pick(alpha, error, lambda gram: path(gram, np.array([alpha])))
        return Grid("alpha", search.alphas, search.curve, path, {}), pick, gamma

    by_rule = {rule: grid(rule) for rule in RULES}
    own, _, gamma = by_rule[setting.rule]
    fitted = _tuned(setting, replace(own, picks={rule: by_rule[rule][1] for rule in RULES}))
    return replace(fitted, settings=fitted.settings | {"gamma": gamma})


def _adaptive_lasso(setting: Setting) -> Fitted:
    tuned = tune_adaptive_lasso(setting.folds, setting.solver(), eps=setting.eps)
    return _tuned(setting, _along(tuned.search, tuned.solver))


def _group_lasso(setting: Setting) -> Fitted:
    """A factor's levels form a group, and so does a number with its powers."""
    groups: dict[tuple[object, ...], list[int]] = {}
    layout = setting.design.layout
    for j, column in enumerate(layout.columns):
        groups.setdefault(
            (column.kind == "missing", *layout.terms[column.term].sources), []
        ).append(j)
    solver = GroupSolver(
        setting.gram, setting.design.penalty, [np.array(g) for g in groups.values()]
    )
    return _tuned(
        setting, _along(tune_group_lasso(setting.folds, solver, 50, setting.eps).search, solver)
    )


def _lars(setting: Setting) -> Fitted:
    search = tune_lars(setting.folds, setting.gram)
    return _tuned(
        setting,
        Grid.of("alpha", search.alphas, search.curve, lambda gram, a: LarsSolver(gram).path(a)),
    )


def _components(
    tune: Callable[[Splits, Gram], Curve],
    extract: Callable[[Gram, int], Components],
    setting: Setting,
) -> Fitted:
    def path(gram: Gram, counts: Floats) -> Path:
        return extract(gram, int(counts.max())).path(gram).take(counts.astype(int))

    curve = tune(setting.folds, setting.gram)
    return _tuned(
        setting, Grid.of("components", np.arange(len(curve.mean), dtype=float), curve, path)
    )


def _selected(select: Callable[..., Selection], setting: Setting) -> Fitted:
    layout = setting.design.layout
    terms = Terms.of(
        setting.design.terms, (t for t, term in enumerate(layout.terms) if term.forced)
    )
    found = select(setting.gram, terms, from_rows=setting.from_rows)
    if found.steps is None:
        how = (
            "Proved optimal"
            if found.proved
            else "The best found within the search's budget, not proved optimal,"
        )
        remark = f"{how} by {LABELS[found.chosen_by]}."
    else:
        moves = [
            ("+" if step.action == "add" else "-") + layout.terms[step.term].name
            for step in found.steps
        ]
        remark = f"Steps by {LABELS[found.chosen_by]}: {series(moves) or 'none'}."
    remarks = [remark, "The usual p-values are invalid after selection: use --inference."]
    return Fitted(
        found.solution, lambda gram: select(gram, terms).solution, None, found, remarks=remarks
    )


def _stepwise(direction: str) -> Callable[[Setting], Fitted]:
    return partial(_selected, partial(select_stepwise, rules=Stepwise(direction)))


def _too_few_rows(design: Design, n_rows: int) -> str | None:
    width = sum(map(len, design.terms))
    if width + 1 < n_rows:
        return None
    return (
        f"it fits all {width:,} columns at once, and a training fold has only {n_rows:,} rows. "
        "Use lasso, ridge or forward."
    )


def _cannot_force(design: Design, n_rows: int) -> str | None:
    return "it cannot force columns in. Use lasso." if design.schema.forced else None


RECIPES = {
    "mean": Recipe(_mean),
    "ols": Recipe(_ols, _too_few_rows),
    "ridge": Recipe(partial(_elastic_net, [0.0], 81)),
    "lasso": Recipe(partial(_elastic_net, [1.0], 100)),
    "elastic-net": Recipe(partial(_elastic_net, L1_RATIOS, 31)),
    "relaxed-lasso": Recipe(_relaxed_lasso),
    "adaptive-lasso": Recipe(_adaptive_lasso, needs_nesting=True),
    "group-lasso": Recipe(_group_lasso),
    "lars": Recipe(_lars, _cannot_force),
    "forward": Recipe(_stepwise("forward")),
    "backward": Recipe(_stepwise("backward"), _too_few_rows),
    "stepwise": Recipe(_stepwise("both")),
    "best-subset": Recipe(partial(_selected, partial(select_best_subset, budget=_SUBSET_BUDGET))),
    "pls": Recipe(partial(_components, tune_pls, partial_least_squares)),
    "pcr": Recipe(partial(_components, tune_pcr, partial(principal_components, from_rows=False))),
}
