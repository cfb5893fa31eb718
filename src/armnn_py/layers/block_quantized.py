"""Matrices of 4- or 8-bit codes, with a scale and a zero point for each block along their rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.graph import OPEN, Array, Descriptor, Shape, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.shapes import product, require, require_indices, same_size


class BlockQuantizedBase(Descriptor):
    """Reads a matrix [units, depth] of `(code - zero_point) * scale` from three operands.

    The codes are uint8 whose first axis is the units. A unit's bytes hold its codes in order, two to a byte and the
    lower first if `bits` is 4. The scales are floats, and there are `units * blocks` of them in any shape. The zero
    points are as many, or one. A unit's last block may be short.
    """

    depth: int = 1
    block_size: int = 32
    bits: int = 4

    @property
    def blocks(self) -> int:
        return ceil_div(self.depth, self.block_size)

    def _units(self, codes: Shape, scales: Shape, zero_points: Shape) -> int:
        require(self.bits in (4, 8), f"codes have 4 or 8 bits, not {self.bits}")
        require(min(self.depth, self.block_size) > 0, "the depth and the block size must be positive")
        require(codes, "the codes must not be a scalar")
        held, needed = product(codes[1:]), ceil_div(self.depth * self.bits, 8)
        require(held == OPEN or held >= needed, f"each unit needs {needed} bytes of codes, not {held}")
        count = product((codes[0], self.blocks))
        same_size(product(scales), count, "the numbers of scales and of blocks")
        if product(zero_points) != 1:
            same_size(product(zero_points), count, "the numbers of zero points and of blocks")
        return codes[0]

    @staticmethod
    def _real_type(codes: TensorInfo, scales: TensorInfo, zero_points: TensorInfo) -> TensorInfo:
        require(codes.dtype == "uint8", f"the codes must be uint8, not {codes.dtype}")
        require(scales.dtype.kind == "f", f"the scales must be floats, not {scales.dtype}")
        require(zero_points.dtype.kind in "iuf", f"the zero points must be real, not {zero_points.dtype}")
        require(not (codes.quantization or zero_points.quantization), "the codes and zero points must be plain")
        return scales


class BlockDequantizeDescriptor(BlockQuantizedBase):
    """Takes codes, scales and zero points, and gives the matrix in the type of the scales."""

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [(self._units(*inputs), self.depth)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [self._real_type(*inputs)]


class BlockGatherDescriptor(BlockQuantizedBase):
    """Takes indices, codes, scales and zero points, and gives those rows of the matrix, as Gather does."""

    @property
    def input_count(self) -> int:
        return 4

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        self._units(*inputs[1:])
        return [(*inputs[0], self.depth)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[0])
        return [self._real_type(*inputs[1:])]


class BlockFullyConnectedDescriptor(BlockQuantizedBase):
    """Takes floats [..., depth], codes, scales, zero points and, if enabled, a bias. Gives [..., units].

    With `rounds_input`, each block of an input row is first rounded to 127 steps of its largest magnitude.
    """

    bias_enabled: bool = False
    rounds_input: bool = False

    @property
    def input_count(self) -> int:
        return 5 if self.bias_enabled else 4

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        rows, units = inputs[0], self._units(*inputs[1:4])
        require(rows, "the input must not be a scalar")
        same_size(rows[-1], self.depth, "the depths of the input and of the weights")
        for bias in inputs[4:]:
            units = same_size(units, product(bias), "the number of outputs and the bias length")
        return [(*rows[:-1], units)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        self._real_type(*inputs[1:4])
        for info in (inputs[0], *inputs[4:]):
            require(info.dtype.kind == "f", f"the input and the bias must be floats, not {info.dtype}")
        return [inputs[0]]


def dequantized(layout: BlockQuantizedBase, codes: Array, scales: Array, zero_points: Array) -> Array:
    """The matrix, in float32 or wider."""
    units, dtype = len(codes), np.promote_types(scales.dtype, np.float32)
    codes = codes.reshape(units, math.prod(codes.shape[1:]))
    codes = (nibbles(codes) if layout.bits == 4 else codes)[:, : layout.depth]
    blocks = np.arange(layout.depth) // min(layout.block_size, layout.depth)
    offsets = zero_points.reshape(()) if zero_points.size == 1 else zero_points.reshape(units, layout.blocks)[:, blocks]
    matrix = np.subtract(codes, offsets, dtype=dtype)
    matrix *= scales.reshape(units, layout.blocks)[:, blocks]
    return np.asarray(matrix)


def nibbles(pairs: Array) -> Array:
    """The halves of each byte along the last axis, the lower first. Those of int8 are signed."""
    halves = np.stack([pairs << 4, pairs], axis=-1).reshape(*pairs.shape[:-1], 2 * pairs.shape[-1])
    halves >>= 4
    return halves
