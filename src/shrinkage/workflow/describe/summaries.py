"""The printed summaries. Each opens with the answer, and the method's details follow."""

import re
import textwrap
from collections.abc import Sequence

from shrinkage.tables import Schema
from shrinkage.tables.header import listed
from shrinkage.text import Text, aligned, printable, series
from shrinkage.workflow.describe.answer import Answer, answer_of
from shrinkage.workflow.describe.coefficients import coefficient_blocks
from shrinkage.workflow.describe.errors import error_lines, score_table
from shrinkage.workflow.describe.terms import term_lines, terms_meaning
from shrinkage.workflow.describe.tuning import choice_lines
from shrinkage.workflow.describe.verdicts import verdict
from shrinkage.workflow.describe.words import Described, paragraphs, wrapped

_SHOWN_UNUSED = 40
_SMEARING = (
    "A prediction is exp(fit) times the smearing factor {:.4g}, which makes it a mean rather than "
    "a median."
)


def describe_comparison(models: Sequence[Described], skipped: dict[str, str]) -> Text:
    """`models` has the best first."""
    best, scores = models[0], [model.contents.record.score for model in models]
    record = best.contents.record
    title = (
        f"Predicting {_target(best.schema)} from {record.rows:,} rows, by nested cross-validation "
        f"on {record.folds}."
    )
    return paragraphs(
        *_answer_blocks(answer_of(models)),
        wrapped(title),
        aligned(score_table(scores)),
        [line for sentence in skipped_sentences(skipped) for line in wrapped(sentence)],
        wrapped(verdict(scores)),
    )


def skipped_sentences(skipped: dict[str, str]) -> list[str]:
    """Methods share a sentence if they share a reason, such as separation by any columns."""
    by_reason: dict[str, list[str]] = {}
    for method, why in skipped.items():
        by_reason.setdefault("" if why.startswith("Separation") else why, []).append(method)
    sentences = []
    for methods in by_reason.values():
        why = skipped[methods[0]]
        why = re.sub("^it ", "each ", why) if len(methods) > 1 else why
        sentences.append(f"Skipped {series(methods)}: {why}")
    return sentences


def describe_model(model: Described) -> Text:
    contents, schema, record = model.contents, model.schema, model.contents.record
    title = (
        f"{contents.method} for {_target(schema)}, fitted to {record.rows:,} rows and checked on "
        f"{record.folds}."
    )
    answer = _answer_blocks(answer_of([model]))
    method = [wrapped(title), error_lines(record)]
    if (function := contents.additive) is None:
        blocks = [*answer, *method, *coefficient_blocks(model)]
    else:  # Its table of terms says what drives it.
        used = set(function.columns)
        unused = [column.name for column in schema.predictors if column.name not in used]
        blocks = [answer[0], wrapped(terms_meaning(function, schema)), term_lines(function, schema)]
        if unused:
            blocks.append(wrapped(f"No effect ({len(unused):,}): {listed(unused, _SHOWN_UNUSED)}"))
        blocks += method
    return paragraphs(
        *blocks,
        wrapped(_SMEARING.format(contents.smearing)) if schema.log_target else [],
        choice_lines(record, schema),
        [line for remark in record.remarks for line in wrapped(remark)],
    )


def _answer_blocks(answer: Answer) -> list[list[str]]:
    drivers = wrapped(answer.heading)
    if answer.drivers:
        names = aligned([[driver.name, "|"] for driver in answer.drivers])
        for name, driver in zip(names, answer.drivers, strict=True):
            width = max(98 - len(name), 40)
            first, *rest = textwrap.wrap(printable(driver.words), width, break_on_hyphens=False)
            drivers += [f"  {name[:-1]}{first}", *(" " * (len(name) + 1) + line for line in rest)]
    doubts = [line for doubt in answer.doubts for line in wrapped(doubt)]
    return [wrapped(answer.accuracy), drivers, doubts]


def _target(schema: Schema) -> str:
    text = repr(schema.target.name) + " through its logarithm" * schema.log_target
    text += f" per {schema.exposure.name!r}" if schema.exposure else ""
    if schema.family_name == "gaussian":
        return text
    classes, kind = schema.class_values, schema.family_name
    if classes is not None:
        two = f"{classes[1]!r} against {classes[0]!r}"
        kind += ": " + (two if len(classes) == 2 else f"{len(classes)} classes")
    return f"{text} ({kind}{f', power {schema.power:g}' if schema.power is not None else ''})"
