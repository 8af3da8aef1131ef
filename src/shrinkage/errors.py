"""The errors and warnings that users can meet. Each message names a cause and a remedy."""

from typing import Any


class ShrinkageError(Exception):
    """Base of every error that reports a user's mistake rather than a bug."""


class InputError(ShrinkageError, ValueError):
    """The data or an argument cannot be used."""


class MissingRowsError(InputError, AttributeError):
    """The request needs the training rows, which are gone or changed.

    It is also an AttributeError, so that `hasattr` and a notebook's display of a model pass over
    attributes that are computed from the rows.
    """


class SeparationError(InputError):
    """Unpenalised columns predict some rows perfectly, so their best coefficients are infinite.

    Attributes:
        columns: The positions of those columns.
        path: The fit where it stopped. Its predictions are near their limits.
    """

    columns: Any = ()
    path: Any = None


class LimitError(InputError):
    """The job is past a stated limit, or would not fit in memory."""


class ShrinkageWarning(UserWarning):
    """The result stands, but deserves a second look."""


class ConvergenceWarning(ShrinkageWarning):
    """A fit stopped before it reached its tolerance."""
