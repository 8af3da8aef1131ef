"""How to get a result again: the objective in symbols, and the command or call."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shrinkage.workflow.comparison import Comparison
from shrinkage.workflow.model import Model
from shrinkage.workflow.recipes import DEFAULT_METHODS, RECIPES

_STEPWISE = "Least squares on terms that are {} one at a time while the criterion improves"
OBJECTIVES = {
    "mean": "The mean of the target",
    "ols": "Minimise RSS",
    "ridge": "Minimise RSS/(2n) + alpha·|b|²/(2·sd(y))",
    "lasso": "Minimise RSS/(2n) + alpha·|b|₁",
    "elastic-net": "Minimise RSS/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)·|b|²/(2·sd(y)))",
    "relaxed-lasso": "gamma × the lasso at alpha + (1 − gamma) × least squares on its columns",
    "adaptive-lasso": "Minimise RSS/(2n) + alpha·Σ|bⱼ|/|cⱼ|, where c is a first lasso fit",
    "group-lasso": "Minimise RSS/(2n) + alpha·Σ √(size of group)·|b of group|₂",
    "lars": "Least-angle regression, stopped where the largest covariance left is alpha",
    "forward": _STEPWISE.format("added"),
    "backward": _STEPWISE.format("removed"),
    "stepwise": _STEPWISE.format("added or removed"),
    "best-subset": "Least squares on the subset of terms with the best criterion",
    "pls": "Least squares on the directions that covary most with the target",
    "pcr": "Least squares on the directions in which the columns vary most",
}


def command_for(result: Model | Comparison) -> str:
    """A shell command, or a Python call if the table was not a file. Unknown files are FILE."""
    model = result.best if isinstance(result, Comparison) else result
    options: dict[str, Any] = {"target": model.schema.target.name}
    if isinstance(result, Comparison):
        verb, methods = "compare", {*result.models, *result.skipped} - {"mean"}
        listed = ",".join(sorted(methods, key=list(RECIPES).index)) or "mean"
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
