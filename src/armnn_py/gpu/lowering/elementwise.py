"""Functions of each element, and changes of type."""

from __future__ import annotations

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.elements import arithmetic_refusal, coding, lanes, storage_refusal, type_name, zero_point
from armnn_py.gpu.fusion import UNARY, Function, function_of
from armnn_py.gpu.memory import Tensor
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.sources import function_names
from armnn_py.gpu.strides import Strided, walk
from armnn_py.integers import ceil_div


def refusal(layer: AnyLayer) -> str | None:
    return arithmetic_refusal(*(slot.info for slot in (*layer.inputs, *layer.outputs)))


def function_refusal(layer: AnyLayer) -> str | None:
    name = function_of(layer).name if isinstance(layer.descriptor, UNARY) else _binary_function(layer)
    return refusal(layer) if name in function_names() else f"there is no kernel for {name}"


def _binary_function(layer: AnyLayer) -> str:
    return "prelu" if isinstance(layer.descriptor, ann.PreluDescriptor) else str(layer.descriptor.operation)


def quantize_refusal(layer: AnyLayer) -> str | None:
    return refusal(layer) if layer.output.info.quantization else "its output is not quantised"


def cast_refusal(layer: AnyLayer) -> str | None:
    source, target = layer.inputs[0].info, layer.output.info
    if target.dtype.kind != "f" and target.dtype != source.dtype:
        return "it casts only to floats"
    return storage_refusal(source) or storage_refusal(target)


def unary(planner: Planner, layer: AnyLayer) -> None:
    _apply(planner, function_of(layer), planner.tensor(layer.inputs[0]), planner.output(layer.output))


def binary(planner: Planner, layer: AnyLayer) -> None:
    first, second = map(planner.tensor, layer.inputs)
    name, width = _binary_function(layer), lanes(first.info, second.info, layer.output.info)
    views = [Strided.dense(tensor.info.dims).broadcast_to(layer.output.shape) for tensor in (first, second)]
    planner.launch_with_epilogue(
        "binary",
        {
            "FUNCTION": f"binary_{name}",
            "INPUT": type_name(first.info),
            "SECOND": type_name(second.info),
            "LANES": width,
        },
        **walk(views[0], views[1], width),
        input=first,
        second=second,
        input_coding=coding(first.info),
        second_coding=coding(second.info),
    )


def change_type(planner: Planner, layer: AnyLayer) -> None:
    rounding = getattr(layer.descriptor, "rounding", ann.Rounding.HALF_AWAY_FROM_ZERO)
    planner.alias(layer.output, converted(planner, planner.tensor(layer.inputs[0]), layer.output.info, rounding))


def cast(planner: Planner, layer: AnyLayer) -> None:
    tensor = planner.tensor(layer.inputs[0])
    stored = Tensor(tensor.memory, tensor.info.with_type(tensor.info.dtype))
    planner.alias(layer.output, converted(planner, stored, layer.output.info.with_type(layer.output.info.dtype)))


def converted(
    planner: Planner, tensor: Tensor, like: ann.TensorInfo, rounding: ann.Rounding = ann.Rounding.HALF_AWAY_FROM_ZERO
) -> Tensor:
    """The same real values in the type of `like`; the tensor itself if it has that type."""
    if tensor.info.same_type(like):
        return tensor
    result = planner.temporary(like.with_shape(tensor.info.dims))
    if like.quantization is None:
        _apply(planner, Function("identity"), tensor, result)
    else:  # the function counts the steps, since a store's own rounding may be one off
        steps = Tensor(result.memory, result.info.with_type(like.dtype, ann.Quantization(1, zero_point(like))))
        _apply(planner, Function(rounding.value, like.quantization.scale), tensor, steps)
    return result


def _apply(planner: Planner, function: Function, source: Tensor, target: Tensor) -> None:
    width = lanes(source.info, target.info)
    planner.launch(
        "unary",
        {
            "FUNCTION": function.symbol,
            "INPUT": type_name(source.info),
            "OUTPUT": type_name(target.info),
            "LANES": width,
        },
        items=ceil_div(source.info.size, width),
        input=source,
        output=target,
        size=source.info.size,
        input_coding=coding(source.info),
        output_coding=coding(target.info),
        a=function.a,
        b=function.b,
    )
