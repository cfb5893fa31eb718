"""The discrete Fourier transform along one axis, on real tensors."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape
from armnn_py.layers.shapes import normalize_axis, require, with_size


class FourierDescriptor(Descriptor):
    """The last axis holds a real part and, if its size is 2, an imaginary one. The signal has `length` samples.

    With `onesided` the signal is real, and its spectrum has only the first `length // 2 + 1` frequencies.
    An input of another length is cropped or padded with zeros.
    """

    axis: int = -2
    length: int = 1
    inverse: bool = False
    onesided: bool = False

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape, axis = inputs[0], normalize_axis(self.axis, len(inputs[0]))
        require(axis < len(shape) - 1 and shape[-1] in (OPEN, 1, 2), f"shape {shape} holds no signal along axis {axis}")
        require(self.length > 0 and shape[axis] != 0, "the signal is empty")
        require(self.inverse or not self.onesided or shape[-1] != 2, "only a real signal has a one-sided spectrum")
        size = self.length // 2 + 1 if self.onesided and not self.inverse else self.length
        return [(*with_size(shape, axis, size)[:-1], 1 if self.onesided and self.inverse else 2)]
