"""The command or call that gives a result again."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shrinkage.methods.registry import DEFAULT_METHODS, METHODS
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.model import TableModel


def command_for(result: TableModel | Ranking) -> str:
    """A shell command, or a Python call if the table was not a file. Unknown files are FILE."""
    model = result.best if isinstance(result, Ranking) else result
    options: dict[str, Any] = {"target": model.schema.target.name}
    if isinstance(result, Ranking):
        verb, methods = "compare", {*result.models, *result.skipped} - {"mean"}
        listed = ",".join(sorted(methods, key=METHODS.index)) or "mean"
        options |= {} if methods == set(DEFAULT_METHODS) else {"methods": listed}
    elif model.record.nested:
        verb, options["methods"] = "compare", model.method
    else:
        verb, options["method"] = "fit", model.method
    options |= {name: value for name, value in model.record.options.items() if name != "target"}

    files = None if model.training is None else model.training.design.table.paths
    if model.record.score.test_rmse is not None and "test_size" not in options:
        options["test"] = _location(model.inputs[len(files) :] if files is not None else (), "TEST")
    if files is not None and not files:
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"shrinkage.{verb}(table, {keywords})"
    flags = [word for name, value in options.items() for word in _flag(name, value)]
    return shlex.join(["shrinkage", verb, _location(files or (), "FILE"), *flags])


def _location(files: Sequence[Path], unknown: str) -> str:
    """A file, or the folder of several."""
    if not files:
        return unknown
    place = Path(os.path.commonpath(files))
    text = str(place.relative_to(Path.cwd()) if place.is_relative_to(Path.cwd()) else place)
    return "./" * text.startswith("-") + text


def _flag(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, list):
        return [word for item in value for word in _flag(name, item)]
    if isinstance(value, bool):
        return [f"--{'no-' * (not value)}{flag}", *["all"] * (name == "interactions")]
    return [f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)]
