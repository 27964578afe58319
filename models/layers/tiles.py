"""A small matrix product for use inside compiled loops.

The kernels of this package multiply a few rows at a time and reduce them while they are still in cache. BLAS cannot
be called that finely, and the compiler does not keep a tile in registers by itself, so this one step is spelt out
in LLVM's portable vector operations.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from models.layers.lanes import broadcast

ROWS = 8
# A tile must fit the vector registers: 32 of 16 floats with AVX-512, and at least 16 of 8 floats elsewhere.
WIDTH = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8


@njit(cache=True, nogil=True)
def pack(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A (C, D) weight and (C,) bias as (panels, D + 1, WIDTH) float32, with zeros after the last column."""
    columns, depth = weight.shape
    panels = np.zeros((-(-columns // WIDTH), depth + 1, WIDTH), np.float32)
    for column in range(columns):
        for index in range(depth):
            panels[column // WIDTH, index, column % WIDTH] = weight[column, index]
        panels[column // WIDTH, depth, column % WIDTH] = bias[column]
    return panels


@njit(cache=True, nogil=True)
def multiply(start: int, stop: int, x: np.ndarray, panels: np.ndarray, floor: float, out: np.ndarray) -> None:
    """`out = max(x @ weight.T + bias, floor)` for the rows from `start` to `stop`.

    `x` is (M, D) and `out` is (M, panels * WIDTH), both contiguous float32.
    """
    for first in range(start, stop, 8 * ROWS):
        last = min(first + 8 * ROWS, stop)
        for panel in range(len(panels)):
            for row in range(first, last, ROWS):
                _tile(x, row, last - 1, panels, panel, np.float32(floor), out)


@intrinsic
def _tile(_: Any, x: Any, row: Any, last_row: Any, panels: Any, panel: Any, floor: Any, out: Any) -> Any:
    """ROWS rows times one panel. Rows past `last_row` repeat it, so any number of rows works."""
    if any(array.layout != "C" or array.dtype != types.float32 for array in (x, panels, out)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x, panels, out = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 3, 6))
        row, last_row, panel, floor = (arguments[at] for at in (1, 2, 4, 5))
        vector, integer = ir.VectorType(ir.FloatType(), WIDTH), row.type
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{WIDTH}f32"
        )

        def at(pointer: Any, index: Any, stride: Any) -> Any:
            return builder.gep(pointer, [builder.mul(index, stride)])

        def vector_at(pointer: Any, index: Any) -> Any:
            return builder.bitcast(at(pointer, index, integer(WIDTH)), vector.as_pointer())

        depth, out_width = builder.extract_value(x.shape, 1), builder.extract_value(out.shape, 1)
        weights = at(panels.data, panel, builder.mul(builder.add(depth, integer(1)), integer(WIDTH)))
        rows = [builder.add(row, integer(offset)) for offset in range(ROWS)]
        rows = [builder.select(builder.icmp_signed("<", index, last_row), index, last_row) for index in rows]
        inputs = [at(x.data, index, depth) for index in rows]
        bias = builder.load(vector_at(weights, depth), align=4)
        sums = [cgutils.alloca_once_value(builder, bias) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            weight = builder.load(vector_at(weights, loop.index), align=4)
            for values, total in zip(inputs, sums, strict=True):
                value = broadcast(builder, builder.load(builder.gep(values, [loop.index])), WIDTH)
                builder.store(builder.call(multiply_add, [value, weight, builder.load(total)]), total)
        floors = broadcast(builder, floor, WIDTH)
        for index, total in zip(rows, sums, strict=True):
            result = builder.load(total)
            result = builder.select(builder.fcmp_ordered("<", result, floors), floors, result)
            builder.store(result, vector_at(at(out.data, index, out_width), panel), align=4)

    return types.void(x, types.intp, types.intp, panels, types.intp, types.float32, out), generate
