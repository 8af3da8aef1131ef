"""The model file: versioned JSON that is only ever parsed, never run."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shrinkage.additive.terms import AdditiveFunction
from shrinkage.errors import InputError, LimitError
from shrinkage.tables import replacing
from shrinkage.workflow.saved.record import Effect, Record, Spread

FORMAT, VERSION = "shrinkage-model", 2
MAX_BYTES = 200 * 2**20


class FormatTag(msgspec.Struct, frozen=True):
    format: str
    version: int


class ModelFile(FormatTag, frozen=True):
    """The prediction is `intercept` plus each effect; for a log target, `smearing` times its exp.

    `positions` are the effects' places in the design that `schema` lays out. `bounds` limit
    the sum before it is exponentiated. An `additive` model has terms in place of effects.
    `written_names` has the table's own spelling of each name whose spaces the schema tidied.
    """

    method: str
    schema: dict[str, Any]
    intercept: float | list[float]
    positions: list[int]
    effects: list[Effect]
    smearing: float
    spread: Spread
    record: Record
    bounds: tuple[float, float] | None = None
    additive: AdditiveFunction | None = None
    written_names: dict[str, str] = {}


def write(contents: ModelFile, path: str | os.PathLike[str], inputs: Sequence[Path]) -> None:
    with replacing(path, inputs) as temporary:
        indent = 1 if contents.additive is None else 0  # Its tables would take a line a number.
        text = msgspec.json.format(msgspec.json.encode(contents), indent=indent)
        temporary.write_bytes(text + b"\n")


def read(path: str | os.PathLike[str]) -> ModelFile:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file {str(path)!r}; check the path.")
    if file.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is over {MAX_BYTES >> 20} MB, which no model is; check the path.")
    try:
        text = file.read_text("utf-8-sig")
        tag = msgspec.json.decode(text, type=FormatTag)
        if tag.format == FORMAT and tag.version > VERSION:
            raise InputError(
                f"{path} has format version {tag.version}, and this shrinkage reads up to "
                f"{VERSION}. Upgrade shrinkage."
            )
        if tag.format != FORMAT or tag.version < 1:
            raise damaged(path, "its format is unknown")
        # Format 2 only adds fields, and each one's default means what format 1 did.
        contents = replace(msgspec.json.decode(text, type=ModelFile), version=VERSION)
    except (msgspec.DecodeError, UnicodeError, RecursionError, OSError) as error:
        raise damaged(path, str(error)) from None
    probabilities, quantiles = contents.spread.probabilities, contents.spread.quantiles
    if (
        not 0 < len(probabilities) == len(quantiles)
        or not all(a < b for a, b in pairwise([0, *probabilities, 1]))
        or quantiles != sorted(quantiles)
        or contents.smearing <= 0
        or (contents.bounds is not None and contents.bounds[0] > contents.bounds[1])
    ):
        raise damaged(path, "its residual figures are impossible")
    if any(abs(e.coefficient) * (abs(e.mean) + abs(e.deviation)) > 1e200 for e in contents.effects):
        raise damaged(path, "an effect is larger than any target")
    return contents


def damaged(path: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(f"{path} is damaged or is not a model file: {cause}. Fit and save it again.")
