"""The `shrinkage` command. Heavy libraries load inside each command, so that help is instant."""

import atexit
import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

import shrinkage
from shrinkage.cli.options import ColumnOptions, Names, Output, Reading, ValidationOptions
from shrinkage.cli.saved import export, score, show
from shrinkage.cli.scheduler import Scheduler, located
from shrinkage.cli.terminal import progress_bar, say, until_reader_leaves, warnings_as_notices
from shrinkage.cli.training import train
from shrinkage.errors import ShrinkageError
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
        train("fit", data, target, method, [columns, validation, reading], output, inference)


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
        train("compare", data, target, ",".join(methods), [columns, validation, reading], output)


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
        with until_reader_leaves():
            print(INTRODUCTION, end="\n\n", flush=True)
    train("compare", diabetes(), "progression", "", [], output)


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
        with warnings_as_notices(), until_reader_leaves():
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
