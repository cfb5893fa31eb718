"""Max and average pooling of images."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted, format_of, unless_reals
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import image_output, to_channels_last
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Layer, TensorInfo
from armnn_py.layers.pooling import PaddingMethod, Pooling2dDescriptor, PoolingAlgorithm
from armnn_py.layers.window import Window
from armnn_py.sizes import smaller


def _refusal(layer: Layer[Pooling2dDescriptor]) -> str | None:
    descriptor, source = layer.descriptor, layer.inputs[0]
    lengths = descriptor.data_layout.unpack(source.shape)[1]
    for window, length in zip(descriptor.windows(source.shape), lengths, strict=True):
        if window.dilation != 1 and descriptor.pool_type is not PoolingAlgorithm.MAX:
            return "there is no kernel for a dilated mean"
        if window.dilation > 1 and window.dilation > length:
            return "a window may step over the whole input"
        if window.before >= window.extent or (window.output - 1) * window.stride - window.before >= length:
            return "a window holds padding alone"
    if descriptor.pool_type is PoolingAlgorithm.L2:
        return "there is no kernel for L2 pooling"
    return unless_reals(layer)


def _axis(window: Window, length: int, method: PaddingMethod) -> dict[str, int]:
    counts_padding = method is PaddingMethod.IGNORE_VALUE
    return {
        "length": length,
        "size": window.size,
        "stride": window.stride,
        "dilation": window.dilation,
        "before": window.before,
        "outputs": window.output,
        "counted_from": -window.before if counts_padding else 0,
        "counted_to": length + window.after if counts_padding else length,
    }


@lowers(Pooling2dDescriptor, refusal=_refusal)
def pooling(planner: Planner, layer: Layer[Pooling2dDescriptor]) -> None:
    descriptor, source, slot = layer.descriptor, layer.inputs[0], layer.output
    is_max = descriptor.pool_type is PoolingAlgorithm.MAX
    image = to_channels_last(planner.tensor(source), descriptor.data_layout)
    output = image_output(planner, slot, descriptor.data_layout)
    if not is_max:
        _add_pool(planner, layer, image, output, slot.info)
    elif precision_of(slot.info):  # a maximum commutes with a change of type
        _add_pool(planner, layer, converted(planner, image, source.info, slot.info), output, slot.info)
    else:
        floats = planner.temporary(output.shape, FLOAT32.dtype)
        _add_pool(planner, layer, converted(planner, image, source.info, FLOAT32), floats, FLOAT32)
        convert(planner, floats, FLOAT32, output, slot.info)


def _add_pool(
    planner: Planner, layer: Layer[Pooling2dDescriptor], image: View, output: View, target: TensorInfo
) -> None:
    descriptor, source = layer.descriptor, layer.inputs[0]
    is_max = descriptor.pool_type is PoolingAlgorithm.MAX
    if image.row_stride is None:
        image = compact(planner, image)
    (vertical, horizontal), (batch, height, width, channels) = descriptor.windows(source.shape), image.shape
    pool = {
        "input": image,
        "output": output,
        "channels": channels,
        "input_stride": image.row_stride,
        "output_stride": output.row_stride,
        "y": _axis(vertical, height, descriptor.padding_method),
        "x": _axis(horizontal, width, descriptor.padding_method),
    }
    units = batch * vertical.output
    taps = (
        units
        * channels
        * (smaller(vertical.size, height) * width + smaller(horizontal.size, width) * horizontal.output)
    )
    cycles = (
        taps * (image.dtype.itemsize if is_max else 4) / planner.target.vector_bytes + units * horizontal.output * 8
    )
    scratch = 4 * (width + horizontal.output) * channels + 2 * planner.target.vector_bytes
    if is_max:
        planner.step(f"max_pool_{precision_of(target)}", units, cycles, scratch=scratch, pool=pool)
    else:
        source_format, target_format = format_of(source.info), format_of(target)
        planner.step(
            "average_pool_any", units, cycles, scratch=scratch, pool=pool, source=source_format, target=target_format
        )
