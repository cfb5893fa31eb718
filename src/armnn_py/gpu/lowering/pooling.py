"""Pooling over windows."""

from __future__ import annotations

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.elements import coding, lanes, type_name
from armnn_py.gpu.lowering import elementwise
from armnn_py.gpu.lowering.windows import layout_refusal, reach_refusal, window_arguments
from armnn_py.gpu.planner import Planner
from armnn_py.integers import ceil_div


def refusal(layer: AnyLayer) -> str | None:
    windows = layer.descriptor.windows(layer.inputs[0].shape)
    return layout_refusal(layer) or reach_refusal(windows) or elementwise.refusal(layer)


def pool(planner: Planner, layer: AnyLayer) -> None:
    descriptor, image, output = layer.descriptor, planner.tensor(layer.inputs[0]), planner.output(layer.output)
    channels, width = image.info.dims[3], lanes(image.info, output.info)
    planner.launch(
        "pool",
        {"INPUT": type_name(image.info), "OUTPUT": type_name(output.info), "LANES": width},
        items=output.info.size // channels * ceil_div(channels, width),
        input=image,
        output=output,
        **window_arguments(descriptor.windows(image.info.dims), image.info.dims),
        channels=channels,
        is_maximum=descriptor.pool_type is ann.PoolingAlgorithm.MAX,
        is_l2=descriptor.pool_type is ann.PoolingAlgorithm.L2,
        counts_padding=descriptor.padding_method is ann.PaddingMethod.IGNORE_VALUE,
        input_coding=coding(image.info),
        output_coding=coding(output.info),
    )
