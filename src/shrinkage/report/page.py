"""The report: one page with no script and no link to anything outside it."""

from collections import Counter
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from shrinkage.analysis.stability import Stability
from shrinkage.methods.registry import METHODS, method_named
from shrinkage.report import classes, figures, reproduce
from shrinkage.tables import Factor
from shrinkage.tables.profile import RARE_LEVEL_ROWS
from shrinkage.tables.spelling import DATES
from shrinkage.text import figure, printable, series
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.describe import tuning
from shrinkage.workflow.describe.answer import answer_of
from shrinkage.workflow.describe.coefficients import effects_meaning
from shrinkage.workflow.describe.effects import sources_of
from shrinkage.workflow.describe.errors import other_measures
from shrinkage.workflow.describe.notices import notice_lines
from shrinkage.workflow.describe.summaries import skipped_sentences
from shrinkage.workflow.describe.terms import describe_term, terms_meaning
from shrinkage.workflow.describe.verdicts import model_verdict
from shrinkage.workflow.describe.words import baseline_name, ratio_text
from shrinkage.workflow.model import TableModel

# Sources and rows of each in the short table, and rows in the long one.
_LIMITS = {"sources": 12, "levels": 5, "rows": 1500, "stand_ins": 4}


def render(result: TableModel | Ranking, command: str | None = None, whole: bool = True) -> str:
    """The HTML document, or with `whole=False` the fragment that a notebook shows."""
    comparison = result if isinstance(result, Ranking) else None
    model = result.best if isinstance(result, Ranking) else result
    record = model.record
    scores = comparison.scores if comparison else [record.score, record.baseline]
    stability, function = _stability(model), model.contents.additive
    sources = sources_of(model)
    template = _environment().get_template("document.html" if whole else "report.html")
    return template.render(
        model=model,
        record=record,
        comparison=comparison,
        answer=answer_of(list(comparison.models.values()) if comparison else [model]),
        notices=notice_lines(result.notices),
        verdict=comparison.verdict if comparison else model_verdict(record),
        skipped=skipped_sentences(comparison.skipped if comparison else {}),
        preparation=_preparation(model),
        scores=scores,
        baseline_name=baseline_name(record.score),
        effects_meaning=(
            terms_meaning(function, model.schema) if function else effects_meaning(model.schema)
        ),
        term_words=[describe_term(t, function, model.schema) for t in model.terms if function],
        term_pictures=figures.term_pictures(model),
        confusion=classes.confusion(model) if model.training and model.classes else [],
        comparison_pictures=figures.comparison_pictures(comparison) if comparison else [],
        sources=sources,
        largest=max((source.size for source in sources), default=0.0),
        frequencies=_frequencies(model, stability),
        stability=stability,
        pictures=figures.model_pictures(model, stability),
        objective=_objective(model),
        settings=tuning.settings_text(record),
        equivalents=tuning.equivalents_text(record),
        command=command or reproduce.command_for(result),
        limits=_LIMITS,
        few_rows=RARE_LEVEL_ROWS,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("shrinkage.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"figure": _number, "text": printable, "count": "{:,}".format}
    environment.filters.update(filters, ratio=ratio_text)
    environment.filters.update(others=other_measures, tuning=tuning.tuning_error)
    return environment


def _objective(model: TableModel) -> str:
    text = method_named(model.method).objective if model.method in METHODS else model.method
    if model.family == "gaussian":
        return text
    return text.replace("RSS", "deviance").replace("Least squares", "Maximum likelihood")


def _number(value: float | None, digits: int = 4) -> str:
    return figure(value, digits).replace("-", "−")


def _stability(model: TableModel) -> Stability | None:
    """Methods that search or tune again on each subsample are slow, and get fewer subsamples."""
    if model.training is None or not method_named(model.method).selects:
        return None
    if model.training.fit.method.needs_nesting:
        return model.stability(4)
    return model.stability(20 if model.training.fit.searches else 10)


def _frequencies(model: TableModel, stability: Stability | None) -> dict[tuple[str, ...], float]:
    """For each column or pair, the share of the subsamples that keep any of its terms."""
    if stability is None:
        return {}
    kept: dict[tuple[str, ...], Any] = {}
    for term, selections in zip(model.layout.terms, stability.selections.T, strict=True):
        kept[term.sources] = kept.get(term.sources, False) | selections
    return {columns: float(selections.mean()) for columns, selections in kept.items()}


def _preparation(model: TableModel) -> list[str]:
    schema, record = model.schema, model.record
    kinds = Counter(column.kind for column in model.layout.columns)
    n_factors = sum(isinstance(column, Factor) for column in schema.predictors)
    parts = [
        f"{count:,} {what}"
        for count, what in (
            (kinds["number"], "for numbers and dates"),
            (
                kinds["level"],
                f"for the levels of {n_factors:,} categor{'ies' if n_factors > 1 else 'y'}",
            ),
            (kinds["missing"], "to mark missing numbers"),
            (kinds["power"], "for powers"),
            (kinds["product"], "for products"),
        )
        if count
    ]
    tuned = "Tuning and selection were repeated inside each fold, so they never saw its rows."
    if not record.nested:
        tuned = "The model was fitted afresh without each fold."
        if record.tuning is not None:
            tuned = "The same folds did the tuning, so the error is a little optimistic."
    is_line = model.contents.additive is None
    sentences = [
        f"The model was fitted to {record.rows:,} rows.",
        is_line
        and f"The table's predictors ({len(schema.predictors):,}) became the model's columns: "
        f"{series(parts)}.",
        is_line
        and f"Columns were {'centred' if record.options.get('unscaled') else 'standardised'}"
        + ", and missing numbers filled with the mean," * bool(kinds["missing"])
        + " from each fold's training rows alone.",
        schema.log_target
        and "The target's logarithm was fitted. Scores are in the target's own units, and effects "
        "on the log scale, where 0.05 is about 5%.",
        is_line
        and any(getattr(column, "kind", None) == DATES for column in schema.predictors)
        and "Dates became counts of days, so their effects are per day.",
        schema.family_name != "gaussian"
        and f"The {schema.family_name} family was fitted, with the {schema.family.link_name} link.",
        schema.exposure and f"Predictions are in proportion to {schema.exposure.name!r}.",
        schema.offset and f"The linear predictor has the offset {schema.offset.name!r}.",
        schema.weights and f"Rows were weighted by {schema.weights.name!r}.",
        schema.forced and f"Kept in every model: {series(list(map(repr, schema.forced)))}.",
        f"Errors come from {record.folds}. {tuned}",
    ]
    return [sentence for sentence in sentences if isinstance(sentence, str)]
