"""The part of CuPy that we use, on NumPy, so that the GPU's code runs without a GPU.

As on a real card, the two kinds of array never mix: only `asarray` and `asnumpy` cross over.
"""

import operator
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np


class OutOfMemoryError(MemoryError):
    pass


class Device(nullcontext):
    id = 0


def _inside(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was used on the device.")
    if isinstance(value, tuple | list):
        return type(value)(map(_inside, value))
    return value.values if isinstance(value, DeviceArray) else value


def _operation(function, reflected=False):
    def apply(self, other):
        operands = (self.values, _inside(other))
        return DeviceArray(function(*(operands[::-1] if reflected else operands)))

    return apply


class DeviceArray:
    __array_ufunc__ = None
    device = Device()

    def __init__(self, values):
        self.values = values
        self.shape, self.ndim, self.size = values.shape, values.ndim, values.size
        self.dtype = values.dtype

    def __array__(self, *_, **__):
        raise TypeError("A device array was used on the host.")

    def __array_function__(self, function, types, arguments, keywords):
        if function is not np.concatenate:
            return NotImplemented
        return DeviceArray(function(*_inside(arguments), **keywords))

    def __dlpack_device__(self):
        return 2, 0

    def __len__(self):
        return len(self.values)

    def __setitem__(self, index, value):
        self.values[_inside(index)] = _inside(value)

    @property
    def T(self):
        return DeviceArray(self.values.T)

    def astype(self, dtype, copy=True):
        return DeviceArray(self.values.astype(dtype, copy=copy))

    __getitem__ = _operation(operator.getitem)
    __add__, __radd__ = _operation(operator.add), _operation(operator.add, True)
    __sub__, __matmul__ = _operation(operator.sub), _operation(operator.matmul)
    __iadd__, __isub__ = _operation(operator.iadd), _operation(operator.isub)
    __imul__ = _operation(operator.imul)


class Tensor:
    """Another library's array on the card, which offers little but DLPack."""

    def __init__(self, values):
        self.shape, self._values = values.shape, values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return 2, 0


def module():
    """What stands in for `cupy`."""
    return SimpleNamespace(
        ndarray=DeviceArray,
        asarray=lambda a: a if isinstance(a, DeviceArray) else DeviceArray(np.array(a)),
        asnumpy=lambda a: np.array(a.values if isinstance(a, DeviceArray) else a),
        from_dlpack=lambda tensor: DeviceArray(np.from_dlpack(tensor)),
        zeros=lambda shape: DeviceArray(np.zeros(shape)),
        empty=lambda shape: DeviceArray(np.full(shape, np.nan)),
        concatenate=lambda parts, axis: DeviceArray(np.concatenate(_inside(parts), axis)),
        cuda=SimpleNamespace(
            Device=Device,
            get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
            memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
            runtime=SimpleNamespace(getDeviceCount=lambda: 1),
        ),
    )
