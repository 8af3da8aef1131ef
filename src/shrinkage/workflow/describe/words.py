"""The words and the layout that every description shares."""

import math
import textwrap
from typing import Protocol

from shrinkage.tables import Layout, Schema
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


def counted_columns(count: int, schema: Schema | None = None) -> str:
    noun = "effect" if schema and schema.family.shape else "column"
    return f"{count:,} {noun}{'s' * (count != 1)}"


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 100, break_on_hyphens=False)


def paragraphs(*blocks: list[str]) -> Text:
    return Text("\n\n".join("\n".join(block) for block in blocks if block))
