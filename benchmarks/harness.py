"""Jobs, and how their contenders are timed: warm, best of several, in one run."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

SHARED = Path(__file__).resolve().parents[2] / "shared"
PATIENCE = 0.5


class Unavailable(Exception):
    """A peer or a data set is not installed."""


@dataclass
class Timed:
    """Returned by a contender that ran in another process and timed itself."""

    seconds: float
    result: Any


@dataclass
class Race:
    """Calls that do the same job. `quality` describes any contender's result, such as its gap."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    quality: Callable[[Any], str] = lambda result: ""


@dataclass
class Job:
    name: str
    target: str
    prepare: Callable[[], Race]


JOBS: list[Job] = []


def register(name, target, prepare, *arguments):
    """Add a job. `prepare(*arguments)` builds its data, and runs only if the job is chosen."""
    JOBS.append(Job(name, target, lambda: prepare(*arguments)))


def best_time(call, at_least=1):
    """The shortest of as many runs as fit in `PATIENCE` seconds; `at_least`, if they take long."""
    times, started = [], time.perf_counter()
    while True:
        start = time.perf_counter()
        result = call()
        if isinstance(result, Timed):
            return result
        times.append(time.perf_counter() - start)
        spent = time.perf_counter() - started
        is_enough = spent > 4 * PATIENCE or (len(times) > 2 and spent > PATIENCE)
        if is_enough and len(times) >= at_least:
            return Timed(min(times), result)


def shared_data(name):
    if not (SHARED / "data" / name).exists():
        raise Unavailable(f"../shared/data/{name} is missing")
    return SHARED / "data" / name


def in_r(packages, call, result="0", setup="", **arrays):
    """Time an R expression. The arrays become variables, and `result` may use its value `fit`."""
    script = f"""
        {"; ".join(f"suppressMessages(library({name}))" for name in ["Matrix", *packages])}
        {"; ".join(_r_reader(name, array) for name, array in arrays.items())}
        {setup}
        times <- c()
        while (length(times) < 1 || (sum(times) < {2 * PATIENCE} && length(times) < 200)) {{
            start <- Sys.time(); fit <- {call}
            times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
        }}
        writeBin(c(min(times), as.double({result})), "out")
    """
    return _in_process(
        os.environ.get("RSCRIPT") or shutil.which("Rscript"), "RSCRIPT", script, arrays
    )


def in_adelie(call, result, setup="", **arrays):
    """The same for adelie, which needs NumPy 1 and so a Python of its own."""
    script = "\n".join(
        [
            "import time, numpy as np, scipy.io, adelie",
            *(_python_reader(name, array) for name, array in arrays.items()),
            setup,
            "times = []",
            f"while sum(times) < {2 * PATIENCE} and len(times) < 200:",
            f"    start = time.perf_counter(); fit = {call}",
            "    times.append(time.perf_counter() - start)",
            f"np.append(min(times), {result}).tofile('out')",
        ]
    )
    return _in_process(os.environ.get("ADELIE_PYTHON"), "ADELIE_PYTHON", script, arrays)


def _r_reader(name, array):
    if sparse.issparse(array):
        return f'{name} <- as(readMM("{name}.mtx"), "CsparseMatrix")'
    values = f'readBin("{name}", "double", {np.size(array)})'
    if np.ndim(array) == 2:
        values = f"matrix({values}, {len(array)}, byrow = TRUE)"
    return f"{name} <- {values}"


def _python_reader(name, array):
    if sparse.issparse(array):
        return f"{name} = scipy.io.mmread('{name}.mtx').tocsc()"
    return f"{name} = np.fromfile('{name}').reshape({np.shape(array)})"


def _in_process(program, variable, script, arrays):
    if not program:
        raise Unavailable(f"set {variable}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, array in arrays.items():
            if sparse.issparse(array):
                io.mmwrite(folder / f"{key}.mtx", array)
            else:
                np.asarray(array, dtype=float).tofile(folder / key)
        (folder / "script").write_text(script)
        done = subprocess.run([program, "script"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(done.stderr.strip().splitlines()[-1])
        values = np.fromfile(folder / "out")
    return Timed(values[0], values[1:])
