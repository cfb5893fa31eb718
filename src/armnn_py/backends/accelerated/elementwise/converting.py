"""Steps that change how real values are stored, and the formats of kernels that compute in float32."""

from __future__ import annotations

from typing import Any

from armnn_py.backends.accelerated.elementwise.runs import table_arguments
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.copying import copy, map_elements
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.storage import precision_of, scale_of, stored_dtype, stored_zero_point
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, TensorInfo
from armnn_py.layers.conversion import QuantizeDescriptor, Rounding

_TYPES = shared_enum("value_type")
FLOAT32 = TensorInfo(None, "float32")


def holds_reals(info: TensorInfo) -> bool:
    """Whether kernels can read and write this tensor as floats: it is f32, f16, q8 or per-tensor int16."""
    if info.quantization is not None and info.dtype == "int16":
        return info.quantization.axis is None and abs(info.quantization.zero_point) <= 2**15
    return precision_of(info) is not None


def unless_reals(layer: AnyLayer, inputs: int = 1) -> str | None:
    """The refusal of layers whose first `inputs` and whose output pass through floats."""
    for info in (slot.info for slot in (*layer.inputs[:inputs], layer.output)):
        if not holds_reals(info):
            return no_kernel_for(info)
    return None


def no_kernel_for(info: TensorInfo) -> str:
    return f"there is no kernel for {info.dtype} tensors" + (" with this quantisation" if info.quantization else "")


def format_of(info: TensorInfo) -> dict[str, Any]:
    """A tensor's `format_args`."""
    dtype = stored_dtype(info)
    kind = _TYPES[dtype.name]
    return {
        "type": kind,
        "element_bytes": dtype.itemsize,
        "zero_point": stored_zero_point(info),
        "scale": scale_of(info),
    }


def can_convert(source: TensorInfo, target: TensorInfo) -> bool:
    return source.same_type(target) or (holds_reals(source) and holds_reals(target))


def convert(
    steps: StepList,
    source: View,
    source_info: TensorInfo,
    target: View,
    target_info: TensorInfo,
    rounding: Rounding = Rounding.HALF_AWAY_FROM_ZERO,
) -> None:
    """Copies real values between views of one shape and any strides, for types that `can_convert`."""
    if source_info.same_type(target_info):
        copy(steps, source, target)
    elif precision_of(source_info) == precision_of(target_info) == "q8":
        table = table_arguments(QuantizeDescriptor(rounding), source_info, target_info)
        map_elements(steps, "unary_q8", 12, target, source, activation=table)
    else:
        written = format_of(target_info) | {"is_exact": True, "half_away": rounding is Rounding.HALF_AWAY_FROM_ZERO}
        cycles = 20 if target_info.quantization else 2
        map_elements(steps, "convert_any", cycles, target, source, source=format_of(source_info), target=written)


def converted(steps: StepList, view: View, info: TensorInfo, wanted: TensorInfo) -> View:
    """A view's real values as `wanted` stores them; the view itself if it does so already."""
    if info.same_type(wanted):
        return view
    target = View.dense(view.shape, stored_dtype(wanted))
    convert(steps, view, info, target, wanted)
    return target
