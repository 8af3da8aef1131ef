"""What `fit`, `compare` and `demo` share: train, print the result, and write the files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shrinkage
from shrinkage.cli.options import ColumnOptions, Output, Reading, ValidationOptions
from shrinkage.cli.terminal import progress_bar, say, say_notices, until_reader_leaves
from shrinkage.errors import InputError


def train(
    command: str,
    data: Any,
    target: str,
    methods: str,
    groups: Sequence[ColumnOptions | ValidationOptions | Reading | None],
    output: Output | None,
    inference: bool = False,
) -> None:
    """`command` is "fit" or "compare", and `groups` are the groups of options that were given."""
    output = output or Output()
    options = {name: v for group in groups if group for name, v in group.keywords().items()}
    inputs = [getattr(data, "path", data), options.get("test")]
    _check_destinations([output.save, output.report], inputs)
    with progress_bar() as progress:
        result = getattr(shrinkage, command)(data, target, methods, progress=progress, **options)
    say_notices(result.notices)
    if output.save:
        getattr(result, "best", result).save(output.save)
    extras = {"inference": result.inference()} if inference else {}
    with until_reader_leaves():  # The report is written even if the reader leaves.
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
