"""`--scheduler`: let the workers of a Dask cluster read the table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from shrinkage.errors import InputError

Scheduler = Annotated[
    str | None,
    Parameter(help="The address of a Dask scheduler whose workers see the file at the same path."),
]


@contextmanager
def located(file: Path, address: str | None) -> Iterator[Any]:
    """The file, to be read here or on the cluster."""
    if address is None:
        yield file
        return
    from shrinkage.tables import OnCluster

    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]".') from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler is {address!r}, which cannot be reached ({error}). Pass the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield OnCluster(file)
