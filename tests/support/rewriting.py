"""Building small graphs, and checking on CpuRef that a rewrite keeps their results."""

from collections import Counter

import numpy as np

from armnn_py import layers
from armnn_py.backends.reference import CpuRef
from armnn_py.graph import OPEN, Network, Quantization, TensorInfo
from armnn_py.graph.rewrite import Rule, rewrite
from armnn_py.optimizer.passes import CANONICAL_PASSES, resolve_shapes


class Graph(Network):
    """A network with short ways to say the common layers. Numbers become float32 constants."""

    def __init__(self, seed=0):
        super().__init__()
        self.random = np.random.default_rng(seed)

    def input(self, *shape, dtype="float32", quantization=None):
        return self.add_input(TensorInfo(shape, dtype, quantization))

    def returning(self, *slots):
        for slot in slots:
            self.add_output(slot)
        return self

    def weights(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def binary(self, operation, a, b):
        a, b = (np.float32(each) if isinstance(each, int | float) else each for each in (a, b))
        return self.add(layers.ElementwiseBinaryDescriptor(operation), a, b)

    def unary(self, operation, x):
        return self.add(layers.ElementwiseUnaryDescriptor(operation), x)

    def activation(self, function, x, a=0, b=0):
        return self.add(layers.ActivationDescriptor(function, a, b), x)

    def transpose(self, x, *axes):
        return self.add(layers.TransposeDescriptor(axes), x)

    def reshape(self, x, *shape):
        return self.add(layers.ReshapeDescriptor(shape), x)

    def convolution(self, x, filters=4, size=1, data_layout="NCHW", name="", **fields):
        descriptor = layers.Convolution2dDescriptor(data_layout=data_layout, **fields)
        layout = descriptor.data_layout
        weights = self.weights(*layout.pack(filters, (size, size), layout.unpack(x.shape)[2]))
        return self.add(descriptor, x, weights, *[self.weights(filters)] * descriptor.bias_enabled, name=name)

    def quantize(self, x, scale=0.05, zero_point=0, dtype="int8"):
        info = TensorInfo(None, dtype, Quantization(scale, zero_point))
        return self.add(layers.QuantizeDescriptor("half_to_even"), x, output_info=info)

    def dequantize(self, x):
        return self.add(layers.DequantizeDescriptor(), x)

    def dequantized_input(self, *shape, scale=0.02, zero_point=3, dtype="int8"):
        return self.dequantize(self.input(*shape, dtype=dtype, quantization=Quantization(scale, zero_point)))

    def dequantized_weights(self, *shape, axis=None):
        scales = self.random.uniform(0.002, 0.004, 1 if axis is None else shape[axis])
        values = self.random.integers(-127, 128, shape, np.int8)
        return self.dequantize(self.add_constant(values, Quantization(scales, 0, axis)))


def kinds(network):
    """The types of the layers that compute, in order."""
    return [layer.type for layer in network if layer.input_slots and layer.outputs]


def only(network, layer_type):
    (layer,) = [layer for layer in network if layer.type == layer_type]
    return layer


def random_inputs(network, open_size=3, seed=1):
    random, arrays = np.random.default_rng(seed), []
    for layer in network.inputs:
        info = layer.output.info
        shape = [open_size if size == OPEN else size for size in info.shape]
        if info.dtype.kind == "f":
            arrays.append(random.uniform(-4, 4, shape).astype(info.dtype))
        else:
            limits = np.iinfo(info.dtype)
            arrays.append(random.integers(max(limits.min, -1000), min(limits.max, 1000), shape, info.dtype, True))
    return arrays


def evaluate(network, arrays):
    """Runs each layer as it stands, and holds its results to its declared outputs."""
    values = {layer.output: array for layer, array in zip(network.inputs, arrays, strict=True)}
    for layer in network:
        if layer.type == "Constant":
            values[layer.output] = layer.output.value
        elif layer.input_slots and layer.outputs:
            results = CpuRef().create_workload(layer)([values[slot] for slot in layer.inputs])
            values.update(zip(layer.outputs, results, strict=True))
        for slot in layer.outputs:
            assert values[slot].dtype == slot.info.dtype, layer
            assert all(want in (size, OPEN) for size, want in zip(values[slot].shape, slot.shape, strict=True)), layer
    return [values[layer.inputs[0]] for layer in network.outputs]


def canonicalize(network):
    return sum((run(network) for _, run in CANONICAL_PASSES), Counter())


def specialized(network, *shapes):
    copy = network.copy()
    for layer, shape in zip(copy.inputs, shapes, strict=True):
        layer.output.info = layer.output.info.with_shape(shape)
    resolve_shapes(copy)
    return copy


def assert_same_results(found, expected, steps=0, tolerance=2e-5):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        largest = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=1)
        allowed = tolerance * largest if ours.dtype.kind == "f" else steps
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=0, atol=allowed)


def apply(network, *changes, arrays=None, **tolerances):
    """Applies rules together, or passes in turn. Asserts that the results stay, and returns the counts."""
    arrays = random_inputs(network) if arrays is None else arrays
    expected, types = evaluate(network, arrays), [layer.inputs[0].info for layer in network.outputs]
    if isinstance(changes[0], Rule):
        counts = rewrite(network, changes)
    else:
        counts = sum((run(network) for run in changes), Counter())
    assert_same_results(evaluate(network, arrays), expected, **tolerances)
    assert all(layer.inputs[0].info.same_type(info) for layer, info in zip(network.outputs, types, strict=True))
    assert not network.prune(), "the rewrite left layers that nothing reads"
    return counts


def assert_untouched(network, *changes):
    before = set(network)
    assert not apply(network, *changes)
    assert set(network) == before
