"""Valid random graphs with odd shapes, whose layers have kernels and fuse with each other."""

import math

import numpy as np

import armnn_py as ann
from tests.support.armnn_examples import lstm_operands
from tests.support.convolutions import Builder

_WIDTHS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 48, 64, 67, 130)
_LARGEST_TENSOR = 30_000


class RandomGraph(Builder):
    """Each `grow_` method puts layers after a tensor. Those that do not fit raise, and another is tried.

    All layers are continuous and keep values near 1, so a small difference in one stays small in the next.
    """

    def __init__(self, dice):
        dtype = dice.choice(("float32", "float32", "int8", "int8", "uint8", "float16", "int16"))
        super().__init__(dtype, dice.getrandbits(32))
        self.dice, self.is_float = dice, self.dtype.kind == "f"
        self.tensors = [self.first_input()]
        steps = [step for name in dir(self) if name.startswith("grow_") and (step := getattr(self, name))]
        steps += [self.grow_convolution, self.grow_separable, self.grow_join, self.grow_activation]
        wanted = dice.randint(2, 7)
        while len(self.tensors) < wanted:
            x = self.tensors[-1] if dice.random() < 0.75 else dice.choice(self.tensors)
            try:
                y = dice.choice(steps)(x)
            except ann.LayerValidationError:
                continue
            if y is not None and self.is_usable(y):
                self.tensors.append(y)
        self.finish(self.tensors[-1], *[x for x in self.tensors[1:-1] if dice.random() < 0.25])
        self.network.prune()

    def first_input(self):
        leading = [self.dice.choice((1, 1, 1, 2, 3)), self.dice.randint(1, 13), self.dice.randint(1, 19)]
        return self.input(*leading[self.dice.choice((0, 0, 0, 1, 2)) :], self._width())

    def is_usable(self, y):
        return y.shape and 0 < y.info.size < _LARGEST_TENSOR

    def _width(self):
        return self.dice.choice(_WIDTHS)

    def _flag(self):
        return self.dice.random() < 0.5

    def _axis(self, x):
        return self.dice.choice((x.info.rank - 1, self.dice.randrange(x.info.rank)))

    def _layer(self, descriptor, *operands):
        return self.network.add(descriptor, *operands, output_info=self.info())

    def _moved(self, descriptor, x, *operands):
        return self.network.add(descriptor, x, *operands)

    def _constant(self, *shape, spread=1.0):
        info = self.info()
        return self.network.add_constant(info.quantize(self.rng.uniform(-spread, spread, shape)), info.quantization)

    def _window(self):
        dice, square = self.dice, self._flag()
        size, stride, dilation = (
            (each := dice.choice(choices), each if square else dice.choice(choices))
            for choices in ((1, 1, 2, 3, 3, 3, 5, 7), (1, 1, 1, 2, 2, 3), (1, 1, 1, 1, 2, 5))
        )
        fields = {"stride_y": stride[0], "stride_x": stride[1], "dilation_y": dilation[0], "dilation_x": dilation[1]}
        pads = {f"pad_{side}": dice.choice((0, 0, 1, 1, 4)) for side in ("top", "bottom", "left", "right")}
        return size, fields | ({"padding": dice.choice(("same_upper", "same_lower"))} if self._flag() else pads)

    def _finished(self, y):
        return self.activation(y, self.dice.choice((None, None, "relu", "relu6", "hard_swish", "sigmoid")))

    def grow_convolution(self, x):
        if x.info.rank != 4:
            return None
        size, fields = self._window()
        groups = self.dice.choice([each for each in (1, 1, 1, 2, 3) if x.shape[3] % each == 0])
        transposed = self.dice.random() < 0.15
        return self._finished(self.convolution(x, groups * self._width(), size, groups, transposed, **fields))

    def grow_separable(self, x):
        if x.info.rank != 4:
            return None
        y = self._finished(self.convolution(x, self._width())) if self._flag() else x
        size, fields = self._window()
        y = self._finished(self.depthwise(y, size, self.dice.choice((1, 1, 1, 2)), **fields))
        y = self.convolution(y, self.dice.choice((x.shape[3], self._width()))) if self._flag() else y
        return self.add(x, y) if y.shape == x.shape else y

    def grow_dense(self, x):
        return self._finished(self.fully_connected(x, self._width(), x.shape[-1], self._flag(), keep_dims=self._flag()))

    def grow_product(self, x):
        if x.info.rank < 2:
            return None
        descriptor = ann.BatchMatMulDescriptor(self._flag(), self._flag())
        depth = x.shape[-2 if descriptor.transpose_x else -1]
        matrix = (depth, self._width())[:: -1 if descriptor.transpose_y else 1]
        shape = (*[self.dice.choice((size, 1)) for size in x.shape[:-2]], *matrix)
        other = self._constant(*shape, spread=depth**-0.5) if self._flag() else self.input(*shape)
        return self._layer(descriptor, x, other)

    def grow_attention(self, x):
        if x.info.rank < 2 or not self.is_float:
            return None
        keys, values = (self.input(*x.shape[:-2], length, x.shape[-1]) for length in [self._width()] * 2)
        scores = self._layer(ann.BatchMatMulDescriptor(transpose_y=True), x, keys)
        scores = self._layer(ann.MultiplicationDescriptor(), scores, np.array(x.shape[-1] ** -0.5, self.dtype))
        if self._flag():
            scores = self.add(scores, self.input(*[self.dice.choice((size, 1)) for size in scores.shape]))
        return self._layer(ann.BatchMatMulDescriptor(), self._layer(ann.SoftmaxDescriptor(), scores), values)

    def grow_recurrent(self, x):
        if x.info.rank != 3 or self.dtype != np.float32:
            return None
        cell, units = self.dice.choice(list(ann.RecurrentCell)), self._width()
        gates = self.fully_connected(x, cell.gate_count * units, x.shape[2], keep_dims=True)
        operands = [self._constant(cell.gate_count * units, units, spread=units**-0.5), self._constant(1, units)]
        operands += {"rnn": [], "gru": [self._constant(units)], "lstm": [self._constant(x.shape[1], units)]}[cell]
        descriptor = ann.RecurrentDescriptor(cell, self._flag(), linear_before_reset=self._flag())
        return self.dice.choice(self.network.add(descriptor, gates, *operands))

    def grow_lstm(self, x):
        if x.info.rank != 3 or x.shape[0] != 2 or self.dtype != np.float32:
            return None
        parts = {f"{part}_enabled": self._flag() for part in ("cifg", "peephole", "projection")}
        descriptor = ann.UnidirectionalSequenceLstmDescriptor(**parts)
        _, _, hidden, cell, *parameters = lstm_operands(descriptor, x, units=self._width())
        states = map(self.network.add_input, (hidden, cell))
        return self.network.add(descriptor, x, *states, *[each / 8 for each in parameters])[-1]

    def grow_pooling(self, x):
        size, stride = [self.dice.choice((1, 2, 3, 5)) for _ in "xy"], [self.dice.randint(1, 3) for _ in "xy"]
        pads = [self.dice.randrange(each) for each in size for _ in "ab"]
        choices = [self.dice.choice(list(kind)) for kind in (ann.OutputShapeRounding, ann.PaddingMethod)]
        layout = self.dice.choice(("NHWC", "NHWC", "NCHW"))
        kind = self.dice.choice(("max", "average"))
        return self._moved(ann.Pooling2dDescriptor(kind, *pads, *size, *stride, *choices, layout), x)

    def grow_resize(self, x):
        size = [self.dice.choice((2 * each, self.dice.randint(1, 15))) for each in (x.shape * 3)[2:0:-1]]
        centres = self.dice.choice(((False, False), (True, False), (False, True)))
        return self._moved(ann.ResizeDescriptor(*size, self.dice.choice(list(ann.ResizeMethod)), "NHWC", *centres), x)

    def grow_activation(self, x):
        return self._layer(ann.ActivationDescriptor(self.dice.choice(_SMOOTH_FUNCTIONS), 0.7, -0.4), x)

    def grow_join(self, x):
        shape = [self.dice.choice((size, 1)) for size in x.shape[self.dice.randrange(x.info.rank) :]]
        other = self.dice.choice((self.dice.choice(self.tensors), self._constant(*shape), x))
        operation = self.dice.choice(("add", "add", "sub", "mul", "maximum", "minimum"))
        return self._layer(ann.ElementwiseBinaryDescriptor(operation), *self.dice.sample((x, other), 2))

    def grow_concat(self, x):
        axis = self._axis(x)
        parts = [self.dice.choice((x, self.grow_activation(x), self.dice.choice(self.tensors))) for _ in "ab"]
        return self._moved(self.dice.choice((ann.ConcatDescriptor, ann.StackDescriptor))(axis), x, *parts)

    def grow_slice(self, x):
        begin = [self.dice.choice((0, self.dice.randrange(size))) for size in x.shape]
        end = [
            self.dice.choice((size, self.dice.randint(at + 1, size))) for at, size in zip(begin, x.shape, strict=True)
        ]
        strides = [self.dice.choice((1, 1, 1, 2, -1)) for _ in x.shape]
        mask = sum(1 << axis for axis, stride in enumerate(strides) if stride < 0)
        return self._moved(ann.StridedSliceDescriptor(begin, end, strides, mask, mask), x)

    def grow_transpose(self, x):
        return self._moved(ann.TransposeDescriptor(self.dice.sample(range(x.info.rank), x.info.rank)), x)

    def grow_reshape(self, x):
        shape = []
        for _ in range(self.dice.choice((1, 2, 3, 3, 3, 4))):
            shape.append(self.dice.choice([n for n in range(1, 20) if x.info.size // math.prod(shape) % n == 0]))
        return self._moved(ann.ReshapeDescriptor((*shape, -1)), x)

    def grow_pad(self, x):
        pads = [self.dice.choices((0, 0, 0, 1, 2), k=2) for _ in x.shape]
        return self._moved(ann.PadDescriptor(pads, 0, self.dice.choice(["constant"] * 4 + list(ann.PaddingMode))), x)

    def grow_rearrangement(self, x):
        descriptors = [
            ann.SpaceToDepthDescriptor(2, "NHWC"),
            ann.DepthToSpaceDescriptor(2, "NHWC"),
            ann.ChannelShuffleDescriptor(self.dice.choice((2, 3)), self._axis(x)),
            ann.TileDescriptor(self.dice.choices((1, 1, 2, 3), k=x.info.rank)),
        ]
        return self._moved(self.dice.choice(descriptors), x)

    def grow_gather(self, x):
        size = x.shape[axis := self._axis(x)]
        return self._moved(ann.GatherDescriptor(axis), x, self.rng.integers(-size, size, self._width()))

    def grow_reduction(self, x):
        axes = (self._axis(x), self.dice.randrange(x.info.rank))
        return self._moved(ann.ReduceDescriptor(axes, self._flag(), self.dice.choice(("mean", "max", "min"))), x)

    def grow_softmax(self, x):
        return self._layer(self.dice.choice((ann.SoftmaxDescriptor, ann.LogSoftmaxDescriptor))(0.5, self._axis(x)), x)

    def grow_normalization(self, x):
        gamma, beta = self.rng.uniform(-1, 1, (2, x.shape[-1])).astype(self.dtype if self.is_float else np.float32)
        return self._layer(ann.LayerNormalizationDescriptor(0.5), x, gamma, beta)


_SMOOTH_FUNCTIONS = ("relu", "bounded_relu", "leaky_relu", "sigmoid", "tanh", "hard_swish", "gelu", "swish", "abs")
