"""From the caller's arrays to a source, without copying or changing X.

X is not scanned for NaN here: the first pass over it finds any for free.
"""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array, column_or_1d

from shrinkage.arrays import Floats, column_names
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, per_item
from shrinkage.placement import brought_here, is_dask, kept_in_place
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.wrapping import as_source


def source_from(
    X: Any, y: Any, sample_weight: Any, several_targets: bool = True, device: Any = None
) -> ColumnSource:
    names, device = column_names(X), choice("device", device, (None, "cpu", "cuda"))
    given, X = X, matrix_in_place(X)
    if is_dask(X) and is_dask(y):
        y = _target_in_place(y, several_targets)
    else:
        y = checked_target(brought_here(y), several_targets)
    if len(y) != X.shape[0]:
        raise InputError(
            f"X has {X.shape[0]} rows but y has {len(y)}: inconsistent numbers of samples. Pass "
            "one value of y for each row."
        )
    if is_dask(X) and is_dask(sample_weight) and sample_weight.ndim:
        weights = _weights_in_place(sample_weight, len(y))
    else:
        weights = checked_weights(brought_here(sample_weight), len(y))
    source = as_source(X, y, weights, names, device)
    source.borrow(given)
    if weights is not None and not weights.all():  # No other pass visits the rows without weight.
        zeros = products_of(X, np.zeros((1, source.n_columns)), names)
        float(zeros.sum())  # Dask checks only what it computes.
    return source


def products_of(X: Any, coefs: Floats, names: list[str] | None, first_row: int = 0) -> Any:
    """`X @ coefs.T` for a checked matrix, which must be finite. It is lazy for a Dask array."""
    if not is_dask(X):
        source = as_source(X, np.empty((X.shape[0], 1)), names=names)
        return finite_product(source, coefs, first_row).T

    def on_block(block: Any, block_info: Any) -> Floats:
        if not block.shape[0]:
            return np.empty((0, len(coefs)))
        return products_of(block, coefs, names, block_info[0]["array-location"][0][0])

    rows = X.rechunk({1: -1})
    return rows.map_blocks(on_block, chunks=(rows.chunks[0], len(coefs)), meta=np.empty((0, 0)))


def finite_product(source: ColumnSource, coefs: Floats, first_row: int = 0) -> Floats:
    """`coefs @ X.T`, or an error that locates a value that is not finite."""
    with np.errstate(invalid="ignore", over="ignore"):
        product = source.combine(coefs)
    if not np.isfinite(product).all():
        row = np.argwhere(~np.isfinite(product))[0, 1:]
        column = int((~np.isfinite(np.ones(1) @ source.read(row, None))).argmax())
        raise InputError(
            f"X's {source.name_of(column)} contains NaN or infinity in row "
            f"{first_row + row[0]}. Fill it in."
        )
    return product


def described(X: Any) -> Any:
    """X, or an empty stand-in for a Dask frame, from which scikit-learn reads the columns."""
    return X._meta if is_dask(X) and hasattr(X, "columns") else X


def matrix_in_place(X: Any) -> Any:
    """As `checked_matrix`, but what lies on a cluster or a GPU stays there."""
    X = _unwrapped(X)
    _require_numbers(X)
    kept = kept_in_place(X)
    return _in_memory(X) if kept is None else _checked_in_place("X", kept, (2,))


def _checked_in_place(name: str, array: Any, dimensions: tuple[int, ...]) -> Any:
    if array.ndim not in dimensions or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"{name} has shape {array.shape} and holds {array.dtype}; pass real numbers, in an "
            f"array of {' or '.join(map(str, dimensions))} dimensions that is not empty."
        )
    return array


def _target_in_place(y: Any, several: bool) -> Any:
    y = _checked_in_place("y", kept_in_place(y), (1, 2))
    return y.reshape(-1, *checked_target(np.zeros((1, *y.shape[1:])), several).shape[1:])


def _weights_in_place(sample_weight: Any, n_rows: int) -> Any:
    weights = _checked_in_place("sample_weight", kept_in_place(sample_weight), (1,))
    is_valid = ((weights >= 0) & (weights < np.inf)).all() & weights.any()
    # Only faulty weights are fetched from the cluster, so that the error can name the row.
    return weights if len(weights) == n_rows and is_valid else checked_weights(weights, n_rows)


def checked_matrix(X: Any) -> Any:
    """A two-dimensional array or sparse matrix of real numbers, in this process's memory."""
    return brought_here(matrix_in_place(X))


def _in_memory(X: Any) -> Any:
    if _is_plain(X) and X.ndim == 2:
        return X
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Fill them in, or remove their rows.")
    try:
        matrix = check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")
        # Some versions let pandas's text columns through as objects.
        return matrix.astype(float) if matrix.dtype == object else matrix
    except (TypeError, ValueError) as error:
        for name, dtype in _schema(X).items():
            if not (dtype.is_numeric() or dtype == nw.Boolean):
                raise _not_numeric(f"X's column {name!r}") from None
        if isinstance(error, TypeError):
            raise
        raise InputError(str(error)) from None


def _require_numbers(X: Any) -> None:
    """Dates and durations would convert without complaint, to counts of some unit of time."""
    if isinstance(X, np.ndarray):
        if X.dtype.kind in "mM":
            raise _not_numeric(f"X, which holds {X.dtype},")
        return
    for name, dtype in _schema(described(X)).items():
        if dtype.is_temporal():
            raise _not_numeric(f"X's column {name!r}")


def _schema(X: Any) -> Any:
    """Each column's type, if X is a frame."""
    names = column_names(X)
    is_frame = names and len(set(names)) == len(names) and nw.dependencies.is_into_dataframe(X)
    return nw.from_native(X).schema if is_frame else {}


def _not_numeric(what: str) -> InputError:
    return InputError(
        f"{what} is not numeric. Encode or drop it, or pass the table to shrinkage.fit, which "
        "handles text and dates."
    )


def _unwrapped(values: Any) -> Any:
    """The array of a pandas frame or series of NumPy's numbers; anything else as it is.

    The general checks of a frame take longer than a small fit.
    """
    if isinstance(values, np.ndarray):
        return values
    if nw.dependencies.is_pandas_dataframe(values):
        dtypes = set(values.dtypes.tolist())
    elif nw.dependencies.is_pandas_series(values):
        dtypes = {values.dtype}
    else:
        return values
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)
    return values.to_numpy() if is_plain else values


def _is_plain(array: Any) -> bool:
    return type(array) in (np.ndarray, np.memmap) and array.dtype.kind in "biuf" and array.size > 0


def checked_target(y: Any, several: bool) -> Floats:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if np.ma.is_masked(y := _unwrapped(y)):
        raise InputError("y has masked values. Remove their rows.")
    if getattr(getattr(y, "dtype", None), "kind", None) in ("m", "M"):
        raise InputError(f"y holds {y.dtype}; pass numbers, such as days since a fixed date.")
    if not (_is_plain(y) and y.ndim in (1, 2)):
        try:
            y = check_array(
                y, dtype=float, ensure_2d=False, ensure_all_finite=False, input_name="y"
            )
        except ValueError as error:
            raise InputError(f"y must hold one number for each row: {error}") from None
    if y.ndim == 2 and not several:
        if y.shape[1] > 1:
            raise InputError(
                f"y has {y.shape[1]} columns, but this method takes one target. Fit each apart, or "
                "use MultiTaskLassoCV."
            )
        y = column_or_1d(y, warn=True)
    y = np.asarray(y, dtype=float)
    if not np.isfinite(y).all():
        row = np.argwhere(~np.isfinite(y))[0, 0]
        raise InputError(f"y contains NaN or infinity, first in row {row}. Remove those rows.")
    return y


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = per_item("sample_weight", sample_weight, n_rows, "row")
    bad = (weights < 0) | (weights == np.inf)
    if bad.any():
        raise InputError(
            f"sample_weight is {weights[bad.argmax()]:g} in row {bad.argmax()}; weights must be "
            "finite and not negative."
        )
    if not weights.any():
        raise InputError(
            "sample_weight is zero in every row; at least one weight must be positive."
        )
    return weights
