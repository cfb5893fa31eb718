"""Small networks for tests of the optimizer and of Model."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.layers.counting import settled_numbers
from armnn_py.layers.deferred import DeferredDescriptor

RELU = ann.ActivationDescriptor("relu")
RELU6 = ann.ActivationDescriptor("bounded_relu", 6, 0)
ADD = ann.ElementwiseBinaryDescriptor("add")
NEGATE = ann.ElementwiseUnaryDescriptor("neg")

on_each_backend = pytest.mark.parametrize("backends", [("CpuRef",), ("CpuAcc", "CpuRef")], ids=["CpuRef", "CpuAcc"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def one_layer(descriptor=RELU, shape=(2, 3), dtype="float32", quantization=None):
    network = ann.Network()
    x = network.add_input(ann.TensorInfo(shape, dtype, quantization), "x")
    network.add_output(network.add(descriptor, x, name="layer"), "y")
    return network


def sum_and_difference(shape=(2, 3)):
    network = ann.Network()
    a, b = (network.add_input(ann.TensorInfo(shape), name) for name in "ab")
    difference = network.add(ann.ElementwiseBinaryDescriptor("sub"), b, a, name="subtract")
    network.add_output(network.add(ADD, b, a, name="add"), "sum")
    network.add_output(difference, "difference")
    return network


def mobilenet(shape=(1, 16, 16, 3), channels=8, blocks=2):
    """A stem, inverted residual blocks and a classifier, with seeded weights."""
    network, seeds = ann.Network(), iter(range(1000))
    same = {"bias_enabled": True, "data_layout": "NHWC", "padding": "same_upper"}

    def convolve(x, name, filters, size, descriptor=ann.Convolution2dDescriptor):
        weights = (filters, size, size, x.shape[3]) if descriptor is ann.Convolution2dDescriptor else (1, 3, 3, filters)
        scale = np.float32(2 / np.sqrt(np.prod(weights) / filters))
        constants = noise(*weights, seed=next(seeds)) * scale, noise(filters, seed=next(seeds))
        return network.add(descriptor(**same), x, *constants, name=name)

    x = convolve(network.add_input(ann.TensorInfo(shape), "image"), "stem", channels, 3)
    for block in range(blocks):
        y = network.add(RELU6, convolve(x, f"expand{block}", 2 * channels, 1), name=f"relu{block}")
        y = network.add(RELU6, convolve(y, f"depthwise{block}", 2 * channels, 3, ann.DepthwiseConvolution2dDescriptor))
        x = network.add(ADD, x, convolve(y, f"project{block}", channels, 1), name=f"residual{block}")
    x = network.add(ann.MeanDescriptor((1, 2)), x, name="pool")
    network.add_output(network.add(ann.FullyConnectedDescriptor(), x, noise(channels, 10), name="logits"), "scores")
    return network


def accumulator(shape=(4,)):
    """Gives the sum of all its inputs so far."""
    network = ann.Network()
    state = network.add_state(ann.TensorInfo(shape), "total")
    total = network.add(ADD, network.add_input(ann.TensorInfo(shape), "x"), state)
    network.update_state(state, total)
    network.add_output(total, "y")
    return network


def _reshape_to_operand(network, inputs):
    return [network.add(ann.ReshapeDescriptor(settled_numbers(inputs[1])), inputs[0])]


def deferred_reshape(network, x, target):
    descriptor = DeferredDescriptor("Reshape", _reshape_to_operand, 2, 1, (1,))
    return network.add_layer(descriptor, [x, target], [x.info.with_shape([-1] * target.shape[0])], "reshape").output


def positive_values(network, x):
    """The positive elements of a vector: a size that only running can tell."""
    positions = network.add(ann.NonZeroDescriptor(), network.add(RELU, x), name="positions")
    return network.add(ann.GatherDescriptor(), x, network.add(ann.ReshapeDescriptor((-1,)), positions), name="pick")
