"""Valid random graphs whose input has open sizes, with the layers that models make from those."""

import math

import numpy as np

import armnn_py as ann
from armnn_py.layers.counting import RangeDescriptor
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.sizes import smaller
from tests.fuzz.graphs import RandomGraph

OPEN = -1
_LARGEST_TENSOR = 4000  # with each open size at 1


class OpenGraph(RandomGraph):
    """A layer that depends on a size is deferred, as the importers' are, so its expansion gets the traced one."""

    grow_lstm = None

    def first_input(self):
        sizes = [self.dice.choice((1, 2)), self.dice.randint(1, 9), self.dice.randint(1, 9)]
        sizes = sizes[self.dice.choice((0, 0, 0, 1, 2)) :]
        sure = self.dice.randrange(len(sizes))
        shape = [OPEN if axis == sure or self._flag() else size for axis, size in enumerate(sizes)]
        return self.input(*shape, OPEN if self.dice.random() < 0.1 else self._width())

    def is_usable(self, y):
        return y.shape and 0 < abs(math.prod(y.shape)) < _LARGEST_TENSOR

    def _deferred(self, make, shape, x, *others):
        def expansion(network, inputs):
            return [make(network, *inputs)]

        descriptor = DeferredDescriptor("Sized", expansion, 1 + len(others))
        return self.network.add_layer(descriptor, [x, *others], [x.info.with_shape(shape)]).output

    def _with_known_channels(grow):
        return lambda self, x: None if x.shape[-1] == OPEN else grow(self, x)

    grow_convolution = _with_known_channels(RandomGraph.grow_convolution)
    grow_separable = _with_known_channels(RandomGraph.grow_separable)
    grow_normalization = _with_known_channels(RandomGraph.grow_normalization)

    @_with_known_channels
    def grow_dense(self, x):
        return self._finished(self.fully_connected(x, self._width(), x.shape[-1], self._flag(), keep_dims=True))

    def grow_product(self, x):
        if x.info.rank < 2:
            return None
        if x.shape[-1] != OPEN and self._flag():
            return self._layer(ann.BatchMatMulDescriptor(), x, self._constant(x.shape[-1], self._width(), spread=0.2))
        if not self.is_float:  # one step in a probability would be many in the product
            return self._layer(ann.BatchMatMulDescriptor(transpose_y=True), x, x) if x is self.tensors[0] else None
        turned = self._flag()
        return self._layer(ann.BatchMatMulDescriptor(turned, not turned), x, self._softened(x))

    def _softened(self, x):
        return self._layer(ann.SoftmaxDescriptor(1.0, self.dice.choice((-1, -2))), x)

    def grow_attention(self, x):
        if x.info.rank < 2 or not self.is_float:
            return None
        keys = self._moved(ann.ConcatDescriptor(-2), x, self.grow_activation(x)) if self._flag() else x
        scores = self._layer(ann.BatchMatMulDescriptor(transpose_y=True), x, keys)
        scores = self._layer(ann.MultiplicationDescriptor(), scores, np.array(0.1, self.dtype))
        if self._flag():
            scores = self.grow_mask(scores)
        return self._layer(ann.BatchMatMulDescriptor(), self._layer(ann.SoftmaxDescriptor(), scores), keys)

    def grow_mask(self, x):
        """A triangle, from the positions along the last two axes."""
        if x.info.rank < 2 or not self.is_float:
            return None

        def masked(network, x):
            rows, columns = (
                network.add_layer(RangeDescriptor(size), [], [ann.TensorInfo([size], "int32")]).output
                for size in x.shape[-2:]
            )
            rows = network.add(ann.ReshapeDescriptor((x.shape[-2], 1)), rows)
            is_hidden = network.add(ann.ComparisonDescriptor("greater"), columns, rows)
            return network.add(ann.SelectDescriptor(), is_hidden, np.array(-3, x.info.dtype), x)

        return self._deferred(masked, x.shape, x)

    def grow_selection(self, x):
        """Keeps the rows that a mask from the input picks, so that data decides a size."""
        source = self.tensors[0]
        if x is not source or not self.is_float:
            return None
        firsts = self._moved(ann.ReduceDescriptor(range(1, x.info.rank), False, "min"), x)
        is_kept = self.network.add(ann.ComparisonDescriptor("greater"), firsts, np.array(-2.5, self.dtype))
        positions = self._moved(ann.ReshapeDescriptor((-1,)), self.network.add(ann.NonZeroDescriptor(), is_kept))
        return self._moved(ann.GatherDescriptor(0), x, positions)

    def grow_recurrent(self, x):
        return None if OPEN in x.shape[1:] else super().grow_recurrent(x)

    def grow_resize(self, x):
        if x.info.rank != 4:
            return None
        times, more = self.dice.choice((1, 2, 2, 3)), self.dice.choice((0, 0, 1, 5))
        centres = self.dice.choice(((False, False), (True, False), (False, True)))
        method = self.dice.choice(list(ann.ResizeMethod))

        def resized(network, x):
            size = [each * times + more for each in x.shape[2:0:-1]]
            return network.add(ann.ResizeDescriptor(*size, method, "NHWC", *centres), x)

        return self._deferred(resized, (x.shape[0], OPEN, OPEN, x.shape[3]), x)

    def grow_join(self, x):
        shape = [1 if size == OPEN or self._flag() else size for size in x.shape[self.dice.randrange(x.info.rank) :]]
        mean = self._moved(ann.ReduceDescriptor((self._axis(x),), True, "mean"), x)
        other = self.dice.choice((self.dice.choice(self.tensors), self._constant(*shape), x, mean))
        operation = self.dice.choice(("add", "add", "sub", "mul", "maximum", "minimum"))
        return self._layer(ann.ElementwiseBinaryDescriptor(operation), *self.dice.sample((x, other), 2))

    def grow_slice(self, x):
        axis, from_end = self._axis(x), self._flag()
        part = self.dice.choice((lambda n: (n + 1) // 2, lambda n: smaller(n, 3), lambda n: n - n // 3))

        def sliced(network, x):
            size = [part(each) if at == axis else each for at, each in enumerate(x.shape)]
            begin = [(whole - each) * from_end for whole, each in zip(x.shape, size, strict=True)]
            return network.add(ann.SliceDescriptor(begin, size), x)

        if self._flag():
            return self._deferred(sliced, (*x.shape[:axis], OPEN, *x.shape[axis + 1 :]), x)
        strides, every = [self.dice.choice((1, 1, 2, -1)) for _ in x.shape], 2**x.info.rank - 1
        return self._moved(ann.StridedSliceDescriptor([0] * len(strides), [0] * len(strides), strides, every, every), x)

    def grow_reshape(self, x):
        axis = self.dice.randrange(x.info.rank)
        merged = x.shape[axis : axis + 2]
        size = OPEN if OPEN in merged else math.prod(merged)
        parts = self.dice.choice([each for each in (1, 2, 3, 4) if size % each == 0 and size != OPEN] or [1])
        pieces = [parts][: self._flag() or parts > 1]

        def reshaped(network, x):
            middle = math.prod(x.shape[axis : axis + 2]) // parts
            return network.add(ann.ReshapeDescriptor((*x.shape[:axis], *pieces, middle, *x.shape[axis + 2 :])), x)

        return self._deferred(reshaped, (*x.shape[:axis], *pieces, size // parts, *x.shape[axis + 2 :]), x)

    def grow_gather(self, x):
        return self._moved(ann.GatherDescriptor(self._axis(x)), x, self.rng.integers(-2, 2, self._width()))

    def grow_running_sum(self, x):
        descriptor = ann.CumSumDescriptor(axis := self._axis(x), self._flag(), self._flag())
        return self._moved(descriptor, self._layer(ann.SoftmaxDescriptor(1.0, axis), x)) if self.is_float else None
