"""One layer at a time, at shapes from real networks, on one thread. Set ARMNN_PY_ISA to time another variant."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.cli.inputs import random_inputs
from benchmarks.tflite_graph import TfliteGraph

WINDOWED = {
    "first_layer": ((224, 224, 3), lambda graph, x: graph.convolve(x, 32, 3, 2)),
    "pointwise_narrow": ((56, 56, 144), lambda graph, x: graph.convolve(x, 24, 1)),
    "pointwise_wide": ((14, 14, 512), lambda graph, x: graph.convolve(x, 512, 1)),
    "pointwise_one_row": ((1, 1, 1280), lambda graph, x: graph.convolve(x, 1000, 1)),
    "convolution_3x3": ((28, 28, 128), lambda graph, x: graph.convolve(x, 128, 3)),
    "depthwise_3x3": ((56, 56, 144), lambda graph, x: graph.depthwise(x, 3)),
    "depthwise_5x5_stride_2": ((28, 28, 240), lambda graph, x: graph.depthwise(x, 5, 2)),
    "max_pool": ((112, 112, 64), lambda graph, x: graph.max_pool(x, 3, 2)),
    "add": ((56, 56, 64), lambda graph, x: graph.add(x, x)),
}
FLOAT = {
    "batch_matmul": (ann.BatchMatMulDescriptor(), (12, 128, 64), (12, 64, 128)),
    "softmax": (ann.SoftmaxDescriptor(), (12, 128, 128)),
    "gelu": (ann.ActivationDescriptor("gelu"), (128, 1536)),
    "transpose": (ann.TransposeDescriptor((0, 2, 3, 1)), (1, 64, 56, 56)),
    "mean": (ann.MeanDescriptor((1, 2)), (1, 28, 28, 240)),
}


def time_layer(benchmark, network):
    model, inputs = ann.load(network, threads=1, backends=["CpuAcc"]), random_inputs(network)
    steps = model.profile(inputs)
    benchmark.extra_info.update(kernels=[step.kernel for step in steps], macs=sum(int(step.macs) for step in steps))
    assert np.ptp(benchmark(model.run, inputs)[0].astype(np.float32)) > 0


@pytest.mark.benchmark(group="kernels", max_time=0.3)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("name", WINDOWED)
def test_image_layer(benchmark, name, dtype):
    (shape, add_layer), graph = WINDOWED[name], TfliteGraph(dtype)
    time_layer(benchmark, ann.read_network(graph.finish(add_layer(graph, graph.image(*shape)))))


@pytest.mark.benchmark(group="kernels", max_time=0.3)
@pytest.mark.parametrize("name", FLOAT)
def test_float_layer(benchmark, name):
    (descriptor, *shapes), network = FLOAT[name], ann.Network()
    network.add_output(network.add(descriptor, *(network.add_input(ann.TensorInfo(shape)) for shape in shapes)))
    time_layer(benchmark, network)
