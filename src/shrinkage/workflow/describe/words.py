"""The words and the layout that every description shares."""

import math
import textwrap
from typing import Protocol

from shrinkage.tables import Layout, Schema
from shrinkage.tables.profile import RARE_LEVEL_ROWS
from shrinkage.text import Text, figure, printable
from shrinkage.workflow.saved.model_file import ModelFile
from shrinkage.workflow.saved.record import Score


class Described(Protocol):
    """What is needed of a model to describe it."""

    @property
    def contents(self) -> ModelFile: ...

    @property
    def schema(self) -> Schema: ...

    @property
    def layout(self) -> Layout: ...


def baseline_name(score: Score) -> str:
    return "the mean" if score.log_loss is None else "the base rate"


def ratio_of(coefficient: float) -> float:
    return math.exp(min(coefficient, 700.0))


def ratio_text(coefficient: float) -> str:
    """With the digits that tell it from 1, as the ratio for a very small unit needs."""
    zeros = -math.floor(math.log10(abs(coefficient) or 1.0))
    return figure(ratio_of(coefficient), min(max(4, zeros + 2), 12))


def multiplied(schema: Schema) -> str:
    """What an effect multiplies, where there is one effect for each column."""
    name, classes = repr(schema.target.name), schema.class_values
    if classes is not None:
        return f"the odds that {name} is {classes[-1]!r}"
    return f"the expected {name}" + (f" per {schema.exposure.name!r}" if schema.exposure else "")


def odds_of(label: object) -> str:
    """A bare 1 or True would read as a figure."""
    return f"odds of {label!r}" if isinstance(label, str) else f"odds that it is {label}"


def with_rows(name: str, rows: int | None) -> str:
    """A rare level's name says how few rows it rests on."""
    if rows is None or rows >= RARE_LEVEL_ROWS:
        return name
    return f"{name} ({rows} row{'s' * (rows > 1)})"


def counted_columns(count: int, schema: Schema | None = None) -> str:
    noun = "effect" if schema and schema.family.shape else "column"
    return f"{count:,} {noun}{'s' * (count != 1)}"


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 100, break_on_hyphens=False)


def paragraphs(*blocks: list[str]) -> Text:
    return Text("\n\n".join("\n".join(block) for block in blocks if block))
