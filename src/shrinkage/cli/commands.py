"""The `shrinkage` command. Heavy libraries load inside each command, so that help is instant."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

import shrinkage
from shrinkage.cli.options import ColumnOptions, Names, Output, Reading, ValidationOptions
from shrinkage.cli.saved import export, score, show
from shrinkage.cli.scheduler import Scheduler, located
from shrinkage.cli.terminal import progress_bar, say, say_notices, warnings_as_notices
from shrinkage.errors import InputError, ShrinkageError
from shrinkage.methods.registry import listing_methods

app = App(
    name="shrinkage",
    version=shrinkage.__version__,
    help="""Readable models for numbers, classes and counts, from a raw table.

Examples:
  shrinkage demo
  shrinkage compare houses.csv --target price --save model.json
  shrinkage predict model.json new.csv --output prices.csv --interval 0.9""",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)


@app.command
@listing_methods
def fit(
    file: Path,
    /,
    *,
    target: str,
    method: str = "lasso",
    inference: bool = False,
    scheduler: Scheduler = None,
    columns: ColumnOptions | None = None,
    validation: ValidationOptions | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Fit one method, tuned by cross-validation.

    Examples:
      shrinkage fit houses.csv --target price
      shrinkage fit houses.csv --target price --method ridge --log-target --save model.json

    Parameters
    ----------
    file
        A CSV, TSV, Parquet or xlsx file, or a folder of them.
    target
        The column to predict.
    method
        One of {methods}. The default is lasso.
    inference
        Add valid intervals and p-values: half of the rows choose the columns, and half test them.
    """
    with located(file, scheduler) as data:
        _train("fit", data, target, method, columns, validation, reading, output, inference)


@app.command
@listing_methods
def compare(
    file: Path,
    /,
    *,
    target: str,
    methods: Names = (),
    scheduler: Scheduler = None,
    columns: ColumnOptions | None = None,
    validation: ValidationOptions | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Compare methods by nested cross-validation, and pick the best.

    Examples:
      shrinkage compare houses.csv --target price --save model.json
      shrinkage compare visits.csv --target cost --groups patient

    Parameters
    ----------
    file
        A CSV, TSV, Parquet or xlsx file, or a folder of them.
    target
        The column to predict.
    methods
        Any that fit takes. By default: {default_methods}.
    """
    with located(file, scheduler) as data:
        _train(
            "compare", data, target, ",".join(methods) or None, columns, validation, reading, output
        )


@app.command
def predict(
    model: Path,
    file: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    interval: float | None = None,
    explain: bool = False,
    scheduler: Scheduler = None,
    reading: Reading | None = None,
) -> None:
    """Add a prediction to every row of a table.

    Example:
      shrinkage predict model.json new.csv --output prices.csv --interval 0.9

    Parameters
    ----------
    model
        A file written by --save.
    file
        A table with the model's columns, in any order.
    output
        A CSV, TSV or Parquet file to write. By default, CSV goes to standard output.
    interval
        Also add the lower and upper end of a prediction interval with this coverage, such as 0.9.
    explain
        Also add a base, and how far each term moves the row's linear predictor from it.
    """
    destination = sys.stdout.buffer if output in (None, Path("-")) else output
    options = vars(reading or Reading()) | {"explain": explain}
    with located(file, scheduler) as data:
        notices = shrinkage.load(model).write_predictions(data, destination, interval, **options)
    for notice in notices:
        say("Notice", notice)


for _command in (show, score, export):
    app.command(_command)


@app.command
def demo(*, output: Output | None = None) -> None:
    """Compare the methods on the diabetes data that comes with scikit-learn."""
    from shrinkage.cli.demo import INTRODUCTION, diabetes

    if not (output and output.json):
        with _until_reader_leaves():
            print(INTRODUCTION, end="\n\n", flush=True)
    _train("compare", diabetes(), "progression", None, None, None, None, output)


@app.command(name="compile")
def compile_ahead() -> None:
    """Compile every solver for this machine now, so that no later run waits for the compiler.

    Run it once after installing, or when building an image. NUMBA_CACHE_DIR names the cache.
    """
    from shrinkage.cli.precompile import compile_kernels

    say("Notice", "Compiling the solvers for this machine. This takes about a minute.")
    with progress_bar("Compiling", "Compiling") as progress:
        compile_kernels(progress)
    print("The solvers are compiled.")


def _train(
    command: str,
    data: Any,
    target: str,
    methods: str | None,
    columns: ColumnOptions | None,
    validation: ValidationOptions | None,
    reading: Reading | None,
    output: Output | None,
    inference: bool = False,
) -> None:
    output, validation = output or Output(), validation or ValidationOptions()
    _check_destinations(
        [output.save, output.report], [getattr(data, "path", data), validation.test]
    )
    options = (
        (columns or ColumnOptions()).keywords() | validation.keywords() | vars(reading or Reading())
    )
    with progress_bar() as progress:
        result = getattr(shrinkage, command)(data, target, methods, progress=progress, **options)
    say_notices(result.notices)
    if output.save:
        getattr(result, "best", result).save(output.save)
    extras = {"inference": result.inference()} if inference else {}
    with _until_reader_leaves():  # The report is still wanted then.
        if output.json:
            parts = {name: extra.to_dict() for name, extra in extras.items()}
            print(json.dumps(result.to_dict() | parts, indent=1), flush=True)
        else:
            print(result.summary(), *extras.values(), sep="\n\n", flush=True)
    if output.save:
        say("Saved", str(output.save))
    if output.report:
        result.report(output.report, command="shrinkage demo" if isinstance(data, dict) else None)
        say("Saved", str(output.report))


def _check_destinations(outputs: Sequence[Path | None], inputs: Sequence[Any]) -> None:
    """Refuse now what would fail after a long fit."""
    from shrinkage.tables import refuse_input

    paths = [path.expanduser().resolve() for path in outputs if path]
    if len(set(paths)) < len(paths):
        raise InputError("Two outputs have the same name; give each its own.")
    for path in paths:
        refuse_input(path, [source.expanduser() for source in inputs if isinstance(source, Path)])
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"Cannot write {path}; name a file in a folder that exists.")


@contextmanager
def _until_reader_leaves() -> Iterator[None]:
    """Once a reader such as `head` has had enough, further output goes nowhere."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 for unusable input, 2 for a wrong command line, 130 on Ctrl-C."""
    if arguments is None:  # The process is ours.
        # Searching the libraries for cycles, as they load and at exit, slows a short run.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A name in another script must not crash a pipe.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings_as_notices(), _until_reader_leaves():
            app(arguments, exit_on_error=False)
    except CycloptsError as error:
        if isinstance(error, MissingArgumentError) and "FILE" in str(error):
            say("Hint", "Put the file before the options: --drop and its like take several words.")
        return 2
    except ShrinkageError as error:
        say("Error", str(error))
        return 1
    except MemoryError:
        say("Error", "The machine ran out of memory. Use fewer columns or folds.")
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # such as a full disk behind standard output
        say("Error", str(error))
        return 1
    return 0
