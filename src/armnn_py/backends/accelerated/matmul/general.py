"""Products of tensors that need not be constant, in any type that holds real numbers."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted, holds_reals, unless_reals
from armnn_py.backends.accelerated.gemm.bounds import LARGEST_SCALE, LONGEST_SUM
from armnn_py.backends.accelerated.gemm.panels import ByteTerms, pack
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.matvec import add_matvec
from armnn_py.backends.accelerated.matmul.product import add_product
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import scale_of, shared_precision, stored_zero_point
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, TensorInfo


def product_refusal(layer: AnyLayer, depth: int) -> str | None:
    """Why there is no kernel for a layer that takes two operands and perhaps a bias."""
    a, b, *bias = (slot.info for slot in layer.inputs)
    if reason := unless_reals(layer, inputs=2):
        return reason
    if _precision(layer) != "q8":
        return None if all(map(holds_reals, bias)) else f"there is no kernel for a bias of {bias[0].dtype}"
    if bias and not _counts_steps(bias[0], scale_of(a) * scale_of(b)):
        return "the bias is not int32 with the scale of the products"
    if depth > LONGEST_SUM:
        return "the sums could overflow 32 bits"
    for slot in layer.inputs[2:]:
        if not slot.is_constant or np.abs(slot.read(), dtype=np.int64).max() + depth * 255 * 255 >= 2**31:
            return "the sums and the bias together could overflow 32 bits"
    return None


def _counts_steps(bias: TensorInfo, step: float) -> bool:
    given = bias.quantization
    same_step = given is None or (np.allclose(given.scales, step, rtol=1e-6, atol=0) and not given.zero_points.any())
    return bias.dtype == np.int32 and same_step


def _precision(layer: AnyLayer) -> str | None:
    return shared_precision(layer.inputs[0].info, layer.inputs[1].info, layer.output.info)


def multiply(planner: Planner, layer: AnyLayer, a: View, b: View, c: View) -> None:
    """Lowers a layer, given its operands and its result as stacks of matrices. Mixed types pass through float32."""
    (first, second, *_), result, precision = (slot.info for slot in layer.inputs), layer.output.info, _precision(layer)
    tiles, bias = tiles_of(planner.target, precision or "f32"), None
    working = result if precision else FLOAT32
    for slot in layer.inputs[2:]:
        bias = planner.dense(slot) if precision == "q8" else converted(planner, planner.dense(slot), slot.info, working)
    if precision == "q8":
        scale = min(scale_of(first) * scale_of(second) / scale_of(result), LARGEST_SCALE)
        scales = np.array([scale], np.float32)
        panels = pack(planner, tiles, b, bias, ByteTerms(stored_zero_point(second), stored_zero_point(first), scales))
        add_product(planner, a, panels, c, low=-128, high=127, zero_point=stored_zero_point(result))
        return
    a, b = converted(planner, a, first, working), converted(planner, b, second, working)
    sums = c if result.same_type(working) else planner.temporary(c.shape, working.dtype)
    if not add_matvec(planner, tiles.precision, a, b, bias, sums):
        add_product(planner, a, pack(planner, tiles, b, bias), sums)
    convert(planner, sums, working, c, result)
