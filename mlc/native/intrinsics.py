"""The functions of `lanes.py` as LLVM vector instructions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from mlc.native import lanes


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, lanes.LANES))


def _address(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    array = context.make_array(kind)(context, builder, arguments[0])
    cell = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(cell, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


@intrinsic
def _load(typing: Any, array: Any, line: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return _Lanes(array.dtype)(array, types.intp, types.intp), emit


@intrinsic
def _store(typing: Any, array: Any, line: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, array, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _Lanes(array.dtype)), emit


@intrinsic
def _filled(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.LANES)(None))

    return _Lanes(value)(value), emit


@intrinsic
def _multiply_add(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return first(first, first, first), emit


INTRINSICS: dict[Any, Any] = {
    lanes.load: _load,
    lanes.store: _store,
    lanes.filled: _filled,
    lanes.multiply_add: _multiply_add,
}
