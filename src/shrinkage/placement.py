"""Where an array lies: in this process's memory, on a Dask cluster or on a GPU.

Neither Dask nor CuPy is imported unless the array is theirs.
"""

import re
from typing import Any

import numpy as np

from shrinkage.errors import InputError

_DLPACK_CUDA = (2, 13)  # device memory, and managed memory
# The tasks by which each of Dask's kinds of shuffle deals rows out. A persisted result has none.
_SHUFFLE = re.compile(r"zpartd-|split-\w*shuffle|(shuffle|hash-join)-transfer|inter-broadcastjoin")


def is_dask(values: Any) -> bool:
    return type(values).__module__.startswith("dask") and hasattr(values, "__dask_graph__")


def kept_in_place(values: Any) -> Any:
    """A Dask or CuPy array, for what lies on a cluster or a GPU; None for anything else."""
    if is_dask(values):
        return _as_dask_array(values)
    return as_gpu_array(values) if is_on_gpu(values) else None


def brought_here(values: Any) -> Any:
    """A NumPy copy of what lies on a cluster or a GPU; anything else as it is."""
    return np.asarray(kept_in_place(values)) if is_dask(values) else on_host(values)


def _as_dask_array(values: Any) -> Any:
    """An array or frame of Dask's as an array whose shape is known."""
    array = values.to_dask_array() if hasattr(values, "to_dask_array") else values
    if _SHUFFLE.search(" ".join({str(k[0] if isinstance(k, tuple) else k) for k in array.dask})):
        raise InputError(
            "The Dask data comes from a shuffle (a merge, sort or set_index), which orders the "
            "rows anew each time it is computed, so X and y would not line up. Persist the frame "
            "first, as in frame = frame.persist(), and then take X, y and any weights from it."
        )
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def is_on_gpu(array: Any) -> bool:
    # Arrow's arrays offer DLPack too, but raise an error for most types of column.
    is_tensor = hasattr(array, "__dlpack_device__") and hasattr(array, "shape")
    return is_tensor and array.__dlpack_device__()[0] in _DLPACK_CUDA


def load_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            "A GPU needs CuPy: pip install cupy-cuda12x[ctk]. Or pass a NumPy array, without "
            'device="cuda".'
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise InputError(
            f'No CUDA GPU can be used ({error}). Check the driver, or leave out device="cuda".'
        ) from error
    return cupy


def as_gpu_array(tensor: Any) -> Any:
    """A CuPy view of any CUDA tensor, once the work that fills it has finished."""
    xp = load_cupy()
    with xp.cuda.Device(tensor.__dlpack_device__()[1]):
        if not isinstance(tensor, xp.ndarray):  # PyTorch exports one only without its gradients.
            tensor = xp.from_dlpack(tensor.detach() if hasattr(tensor, "detach") else tensor)
        xp.cuda.get_current_stream().synchronize()
    return tensor


def on_host(values: Any) -> Any:
    """A NumPy copy of a CUDA tensor; anything else as it is."""
    return load_cupy().asnumpy(as_gpu_array(values)) if is_on_gpu(values) else values
