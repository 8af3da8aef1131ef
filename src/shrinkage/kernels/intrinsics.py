"""LLVM code for the operations that `Intrinsic` marks. Their Python forms say what they do."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from shrinkage.kernels.processor import LANES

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


@intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    number = types.float64
    return number(number, number, number), lambda _, builder, __, values: builder.fma(*values)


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
def prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        number, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        # The numbers say that it is data, which will be read, and need not be in the nearest cache.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(number, (0, 1, 1))])

    return types.void(types.int64), generate


@intrinsic
def zero_like(_: Any, array: Any) -> Any:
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
