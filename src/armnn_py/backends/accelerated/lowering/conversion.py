"""Changes of type."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted, format_of, unless_reals
from armnn_py.backends.accelerated.elementwise.exact import exact_step, is_plain
from armnn_py.backends.accelerated.elementwise.tables import lower_as_table
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.copying import map_elements
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import is_flipped
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.conversion import (
    CastDescriptor,
    ConvertFp16ToFp32Descriptor,
    ConvertFp32ToFp16Descriptor,
    DequantizeDescriptor,
    QuantizeDescriptor,
    Rounding,
)
from armnn_py.layers.shapes import scale_axis


def _quantize_refusal(layer: AnyLayer) -> str | None:
    return unless_reals(layer) if layer.output.info.quantization else "its output is not quantised"


@lowers(QuantizeDescriptor, refusal=_quantize_refusal)
@lowers(DequantizeDescriptor, ConvertFp16ToFp32Descriptor, ConvertFp32ToFp16Descriptor, refusal=unless_reals)
def same_real_values(planner: Planner, layer: AnyLayer) -> None:
    if not lower_as_table(planner, layer):
        source, target = layer.inputs[0], layer.output
        rounding = getattr(layer.descriptor, "rounding", Rounding.HALF_AWAY_FROM_ZERO)
        convert(planner, planner.tensor(source), source.info, planner.output(target), target.info, rounding)


def _passes_through_floats(layer: AnyLayer) -> bool:
    source = layer.inputs[0].info.dtype.name
    return layer.output.info.dtype.char in "ef" and source in ("float32", "float16", "int8", "uint8", "int16", "int32")


def _keeps_low_bytes(layer: Layer[CastDescriptor]) -> bool:
    """Whether a cast to a narrow integer wraps."""
    is_narrow = is_plain(layer.output.info, "int8", "uint8", "int16", "uint16")
    return is_narrow and not layer.descriptor.saturate and is_plain(layer.inputs[0].info, "float32", "int32", "int64")


def _is_between_half_and_plain(layer: AnyLayer) -> bool:
    """Such a cast passes through float32, which holds every float16 and every integer in its range."""
    source, target = layer.inputs[0].info, layer.output.info
    return (source.dtype == "float16" and is_plain(target)) or (is_plain(source) and target.dtype == "float16")


def _cast_refusal(layer: Layer[CastDescriptor]) -> str | None:
    source, target = layer.inputs[0].info, layer.output.info
    if any(scale_axis(info) is not None for info in (source, target)):
        return "it has per-axis scales"
    is_table = source.dtype.char in "bB" and target.dtype.itemsize == 1 and not layer.inputs[0].is_constant
    if is_table or _passes_through_floats(layer) or _keeps_low_bytes(layer) or (is_plain(source) and is_plain(target)):
        return None
    if _is_between_half_and_plain(layer):
        return None
    return f"there is no kernel that casts {source.dtype} to {target.dtype}"


@lowers(CastDescriptor, refusal=_cast_refusal)
def cast(planner: Planner, layer: Layer[CastDescriptor]) -> None:
    if lower_as_table(planner, layer):
        return
    source, target, view = layer.inputs[0].info, layer.output.info, planner.tensor(layer.inputs[0])
    if source.same_type(target):
        planner.bind(layer.output, view)
    elif _passes_through_floats(layer):
        stored = format_of(source) | {"scale": 1.0, "zero_point": -128 * is_flipped(source)}
        map_elements(
            planner, "convert_any", 2, planner.output(layer.output), view, source=stored, target=format_of(target)
        )
    elif _keeps_low_bytes(layer):
        if source.dtype.kind == "f":
            floats, view = view, planner.temporary(view.shape, "int32")
            exact_step(planner, layer, "to_int32", floats, output=view)
        planner.bind(layer.output, view._replace(dtype=target.dtype))  # every target is little-endian
    elif target.dtype == "float16":
        exact_step(planner, layer, "to_float32", view, output=(floats := planner.temporary(view.shape, "float32")))
        convert(planner, floats, FLOAT32, planner.output(layer.output), target)
    else:
        view = converted(planner, view, source, FLOAT32) if source.dtype == "float16" else view
        exact_step(planner, layer, f"to_{target.dtype.name}", view)
