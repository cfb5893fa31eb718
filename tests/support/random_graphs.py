"""Seeded random graphs of the layers that the passes rewrite."""

import math
import random

import numpy as np

from armnn_py import layers
from armnn_py.errors import LayerValidationError
from armnn_py.graph import OPEN
from tests.support.rewriting import Graph


class RandomGraph(Graph):
    """Each `grow_` method puts layers after a tensor. Those that do not fit raise, and another is tried."""

    def __init__(self, seed, batch, quantised):
        super().__init__(seed)
        self.dice, self.quantised = random.Random(seed), quantised
        shape = batch, self.dice.choice((1, 4, 4)), 4, self.dice.choice((1, 4, 6))
        self.tensors = [(self.dequantized_input if quantised else self.input)(*shape)]
        steps = [getattr(self, name) for name in dir(self) if name.startswith("grow_")]
        steps += [self.grow_convolution, self.grow_transpose, self.grow_join, self.grow_constant_operand] * 2
        while len(self.tensors) < (4 if quantised else 14):
            x = self.tensors[-1] if self.dice.random() < 0.7 else self.dice.choice(self.tensors)
            try:
                y = self.dice.choice(steps)(x)
            except LayerValidationError:
                continue
            if y is not None and y.shape and 0 < abs(math.prod(y.shape)) < 2000:
                self.tensors.append(y)
        results = [x for x in self.tensors if not x.consumers or self.dice.random() < 0.1] + self.tensors[-1:]
        # A single rounding on every path keeps a quantised graph's results within one step.
        self.returning(*(self.quantize(x, self.dice.choice((0.02, 0.05)), 3) if quantised else x for x in results))
        self.prune()

    def _filters(self, *shape):
        if not self.quantised:
            return self.weights(*shape)
        return self.dequantized_weights(*shape, axis=self.dice.choice((None, 0, len(shape) - 1)))

    def _axis(self, x):
        return self.dice.randrange(-x.info.rank, x.info.rank)

    def _layout(self):
        return self.dice.choice(("NCHW", "NCHW", "NHWC"))

    def _pads(self):
        return {f"pad_{side}": self.dice.choice((0, 0, 1)) for side in ("top", "bottom", "left", "right")}

    def grow_convolution(self, x):
        layout = layers.DataLayout(self._layout())
        if (channels := layout.unpack(x.shape)[2]) == OPEN:
            return None
        size, bias = self.dice.choice((1, 2)), self.dice.random() < 0.5
        fields = {"data_layout": layout, "bias_enabled": bias, **self._pads()}
        fields["padding"] = self.dice.choice(("explicit", "explicit", "same_upper"))
        filters = self.dice.choice((1, 4))
        descriptor, shape = self.dice.choice(
            [
                (layers.Convolution2dDescriptor, layout.pack(filters, (size, size), channels)),
                (layers.TransposeConvolution2dDescriptor, layout.pack(filters, (size, size), channels)),
                (layers.DepthwiseConvolution2dDescriptor, (1, size, size, channels)),
            ]
        )
        filters = channels if descriptor is layers.DepthwiseConvolution2dDescriptor else filters
        return self.add(descriptor(**fields), x, self._filters(*shape), *[self.weights(filters)] * bias)

    def grow_pooling(self, x):
        size, stride = self.dice.choice((1, 2, 4)), self.dice.choice((1, 2))
        descriptor = layers.Pooling2dDescriptor(
            self.dice.choice(("max", "average", "l2")),
            pool_width=size,
            pool_height=size,
            stride_x=stride,
            stride_y=stride,
            output_shape_rounding=self.dice.choice(("floor", "ceiling")),
            padding_method=self.dice.choice(("exclude", "ignore_value")),
            data_layout=self._layout(),
            **self._pads(),
        )
        return None if OPEN in x.shape[1:] else self.add(descriptor, x)

    def grow_resize(self, x):
        return self.add(layers.ResizeDescriptor(4, self.dice.choice((4, 6)), "bilinear", self._layout()), x)

    def grow_batch_norm(self, x):
        layout = self._layout()
        if x.info.rank < 2 or (channels := x.shape[1 if layout == "NCHW" else -1]) == OPEN:
            return None
        mean, variance, beta, gamma = self.weights(4, channels)
        return self.add(layers.BatchNormalizationDescriptor(0.5, layout), x, mean, np.abs(variance), beta, gamma)

    def grow_pad(self, x):
        spatial = self.dice.choice(((2, 3), (1, 2), (1,)))
        pads = [self.dice.choices((0, 1), k=2) if axis in spatial else (0, 0) for axis in range(x.info.rank)]
        padded = self.add(layers.PadDescriptor(pads, self.dice.choice((0, 0, 1))), x)
        return self.dice.choice((self.grow_convolution, self.grow_pooling, self.grow_activation))(padded)

    def grow_transpose(self, x):
        axes = self.dice.sample(range(x.info.rank), x.info.rank)
        if x.info.rank == 4 and self.dice.random() < 0.7:
            axes = self.dice.choice(((0, 2, 3, 1), (0, 3, 1, 2)))
        return self.add(self.dice.choice((layers.TransposeDescriptor, layers.PermuteDescriptor))(axes), x)

    def grow_reshape(self, x):
        shape, at = list(x.shape), self.dice.randrange(x.info.rank)
        how = self.dice.choice(("merge", "merge", "split", "expand"))
        if how == "merge":
            shape[at : at + 2] = [max(math.prod(shape[at : at + 2]), OPEN)]
        elif how == "split" and shape[at] % 2 == 0:
            shape[at : at + 1] = self.dice.sample([2, shape[at] // 2], 2)
        else:
            shape.insert(at + self.dice.randrange(2), 1)
        return self.reshape(x, *shape) if len(shape) <= 5 else None

    def grow_shuffle(self, x):
        if x.info.rank < 3 or x.shape[1] % 2:
            return None
        split = self.reshape(x, x.shape[0], 2, x.shape[1] // 2, *x.shape[2:])
        return self.reshape(self.transpose(split, 0, 2, 1, *range(3, x.info.rank + 1)), *x.shape)

    def grow_activation(self, x):
        choices = ("relu", 0, 0), ("bounded_relu", 1, 0), ("bounded_relu", 6, 0), ("sigmoid", 0, 0), ("linear", 1, 0)
        function, a, b = self.dice.choice(choices)
        return self.activation(function, x, a, b)

    def grow_constant_operand(self, x):
        shape = [size if size != OPEN and self.dice.random() < 0.3 else 1 for size in x.shape]
        constant = self.weights(*shape[self.dice.randrange(len(shape) + 1) :]) + np.float32(2)
        if self.dice.random() < 0.3:
            constant = np.full([1] * self.dice.randrange(6), self.dice.choice((1, 3, 1 / 6)), np.float32)
        operation = self.dice.choice(("add", "sub", "mul", "mul", "div", "maximum", "minimum"))
        swap = operation != "div" and self.dice.random() < 0.3
        return self.binary(operation, *((constant, x) if swap else (x, constant)))

    def grow_join(self, x):
        other = self.dice.choice(self.tensors)
        if OPEN in (*x.shape, *other.shape) and other.shape != x.shape:
            return None
        if self.dice.random() < 0.4:
            return self.add(layers.ConcatDescriptor(self._axis(x)), x, other)
        return self.binary(self.dice.choice(("add", "mul", "maximum")), x, other)

    def grow_part(self, x):
        axis, rank = self.dice.randrange(x.info.rank), x.info.rank
        if x.shape[axis] < 2:
            return None
        if self.dice.random() < 0.4:
            return self.dice.choice(self.add(layers.SplitterDescriptor.along(axis, (1, x.shape[axis] - 1), rank), x))
        if self.dice.random() < 0.3:
            return self.add(layers.GatherDescriptor(axis), x, np.array(self.dice.choice((1, [1, 0])), np.int32))
        begin, every = [int(each == axis) for each in range(rank)], 2**rank - 1
        stride = [self.dice.choice((1, -1, 2)) if each == axis else 1 for each in range(rank)]
        shrink = self.dice.choice((0, 1 << axis))
        return self.add(layers.StridedSliceDescriptor(begin, begin, stride, every - (1 << axis), every, shrink), x)

    def grow_reduction(self, x):
        axes, keep_dims = (self._axis(x), self._axis(x)), self.dice.random() < 0.6
        return self.add(layers.ReduceDescriptor(axes, keep_dims, self.dice.choice(("mean", "max", "sum"))), x)

    def grow_softmax(self, x):
        return self.add(layers.SoftmaxDescriptor(0.1, self._axis(x)), x)

    def grow_product(self, x):
        if x.shape[-1] != OPEN and self.dice.random() < 0.5:
            return self.add(layers.BatchMatMulDescriptor(), x, self._filters(x.shape[-1], 4))
        if OPEN in x.shape[1:]:
            return None
        flat = self.reshape(x, x.shape[0], math.prod(x.shape[1:]))
        return self.add(layers.FullyConnectedDescriptor(), flat, self._filters(flat.shape[1], 4))
