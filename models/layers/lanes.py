"""Sixteen floats as one value in compiled code.

The compiler vectorises long loops well, but around one as short as a row of features its checks cost more than the
arithmetic. Kernels that work along such rows say so themselves with these.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes("lanes")


def broadcast(builder: Any, value: Any, width: int) -> Any:
    """LLVM code for a vector of `width` copies of a float."""
    single = builder.insert_element(ir.VectorType(ir.FloatType(), width)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), width)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = builder.add(builder.mul(arguments[1], builder.extract_value(matrix.shape, 1)), arguments[2])
    return builder.bitcast(builder.gep(matrix.data, [index]), _VECTOR.as_pointer())


def _is_matrix(array: Any) -> bool:
    return array.ndim == 2 and array.layout == "C" and array.dtype == types.float32


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]` of a contiguous float32 matrix."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES(matrix, types.intp, types.intp), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """`matrix[row, column : column + LANES] = values`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.void(matrix, types.intp, types.intp, _LANES), generate) if _is_matrix(matrix) else None


@intrinsic
def full(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _LANES(types.float32), lambda context, builder, signature, values: broadcast(builder, values[0], LANES)


@intrinsic
def add_scaled(_: Any, total: Any, values: Any, scale: Any) -> Any:
    """`total + values * scale`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], broadcast(builder, arguments[2], LANES), flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _LANES(_LANES, _LANES, types.float32), generate


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left > right, then, otherwise)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate
