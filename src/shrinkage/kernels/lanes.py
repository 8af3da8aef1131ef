"""A register's worth of numbers, which kernels handle as one value.

Numba vectorises simple loops only. A kernel that keeps a tile of sums in registers, or that solves
several problems side by side, spells its vectors out with this type. `+`, `-`, `*`, `/` and `abs`
work lane by lane, and spread a plain number over the lanes. LLVM compiles it for any processor.

Rows of a (rows, LANES) array load as lanes, and those of a vector as plain numbers, so that one
kernel can serve both.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel

_CHOSEN = vars(config)["CPU_FEATURES"]  # by the environment, in place of the host's
_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN
#: How many float64 there are in a value. Twice as many float32 fit.
LANES = 8 if "+avx512f" in _FEATURES else 4
Lanes = Any  # in annotations
intrinsic: Callable[[Any], Any] = extending.intrinsic  # Its own hints keep the typing context.


class _Lanes(types.Type):
    def __init__(self, number: Any) -> None:
        self.number, self.count = number, LANES * 64 // number.bitwidth
        super().__init__(f"Lanes({number})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        number = manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.count))


@kernel()
def aligned(count: int) -> Floats:
    """Zeros, (count, LANES), placed so that no row straddles two cache lines."""
    spare = np.zeros((count + 1) * LANES)
    skip = (LANES - np.int64(spare.ctypes.data) // 8 % LANES) % LANES
    return spare[skip : skip + count * LANES].reshape(count, LANES)


def side_by_side(vectors: Floats) -> Floats:
    """A copy of up to LANES vectors for a kernel: one in each lane, or the only one as it is."""
    if len(vectors) == 1:
        return vectors[0].copy()
    laid_out = aligned(vectors.shape[1])
    laid_out[:, : len(vectors)] = vectors.T
    return laid_out


def _kind_of(array: Any) -> Any:
    number = types.float64 if array.dtype == types.float64 else types.float32
    return number if array.ndim == 1 else _Lanes(number)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, arguments[0]).data
    if array.ndim > 1:
        stored = ir.VectorType(context.get_data_type(array.dtype), _kind_of(array).count)
        data = builder.bitcast(data, stored.as_pointer())
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a C-contiguous array, as wide as the lanes. Integers become float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=1)
        if isinstance(array.dtype, types.Integer):
            return builder.sitofp(value, context.get_value_type(signature.return_type))
        return value

    return _kind_of(array)(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, row, _kind_of(array)), generate


@intrinsic
def zero_like(_: Any, array: Any) -> Any:
    """Zero, of the type that the array's rows load as."""
    kind = _kind_of(array)
    return kind(array), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def any_positive(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.IntType(getattr(value, "count", 1))
        above = builder.fcmp_ordered(">", arguments[0], arguments[0].type(None))
        return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))

    return types.boolean(value), generate


def _lane_by_lane(emit: Callable[..., Any], *given: Any) -> Any:
    """The signature and code of an operation whose first lanes, or number, set its type."""
    kind, index = next((k for k in given if isinstance(k, _Lanes)), given[0]), ir.IntType(32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def converted(value: Any, own: Any) -> Any:
            if own == kind or not isinstance(kind, _Lanes):
                return value
            number = context.cast(builder, value, own, kind.number)
            first = builder.insert_element(context.get_value_type(kind)(None), number, index(0))
            return builder.shuffle_vector(first, first, ir.VectorType(index, kind.count)(None))

        return emit(builder, *map(converted, arguments, signature.args))

    return kind(*given), generate


@intrinsic
def larger(_: Any, x: Any, y: Any) -> Any:
    return _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), x, y)


@intrinsic
def smaller(_: Any, x: Any, y: Any) -> Any:
    return _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), x, y)


@intrinsic
def where_positive(_: Any, test: Any, x: Any, y: Any) -> Any:
    """`x` where `test` is above zero, and otherwise `y`."""
    return _lane_by_lane(
        lambda b, test, x, y: b.select(b.fcmp_ordered(">", test, test.type(None)), x, y), test, x, y
    )


@overload(abs)
def _absolute(x: Any) -> Any:
    def apply(x: Any) -> Any:
        return larger(x, 0.0 - x)

    return apply if isinstance(x, _Lanes) else None


def _define(instruction: str, *operators: Any) -> None:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=("contract", "nsz"))

    operation = intrinsic(lambda _, x, y: _lane_by_lane(emit, x, y))

    def for_lanes(x: Any, y: Any) -> Any:
        def apply(x: Any, y: Any) -> Any:
            return operation(x, y)

        return apply if isinstance(x, _Lanes) or isinstance(y, _Lanes) else None

    for function in operators:
        overload(function)(for_lanes)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
