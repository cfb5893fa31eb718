"""A layer's constant weights and bias, and whether kernels can use them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import holds_reals
from armnn_py.backends.accelerated.gemm.bounds import LONGEST_SUM, LONGEST_SYMMETRIC_SUM, SumTerms, sum_terms
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.storage import precision_of, scale_of, stored_zero_point
from armnn_py.graph import AnyLayer, Array, OutputSlot, Shape, TensorInfo

T = TypeVar("T")


class Filter(NamedTuple):
    """The weights, or a part of them, as [O, H, W, I].

    Only packing should read `values`: a model drops the weights that it has packed, and would have to unpack them.
    """

    weights: OutputSlot
    axes: Shape
    shape: Shape
    bias: OutputSlot | None
    source: TensorInfo
    result: TensorInfo
    first_column: int = 0
    taps: tuple[slice, slice] = (slice(None), slice(None))
    is_blank: bool = False  # every weight is real zero, which leaves the bias
    copies: tuple[Shape, ...] = ()  # of all the columns; each lists the taps along W that it takes, or -1 for zero
    spacing: tuple[int, int] | None = None  # the columns of a group, and how many it is filled up to with its last

    @classmethod
    def of(cls, layer: AnyLayer, axes: Shape = (0, 1, 2, 3)) -> Filter:
        """`axes` are those of the weights that are O, H, W and I, or those of a matrix that are O and I."""
        source, weights, *bias = layer.inputs
        columns, *window, channels = [weights.shape[axis] for axis in axes]
        shape = (columns, *(window or (1, 1)), channels)
        return cls(weights, axes, shape, bias[0] if bias else None, source.info, layer.output.info)

    def with_columns(self, first: int, count: int) -> Filter:
        return self._replace(shape=(count, *self.shape[1:]), first_column=first)

    def with_taps(self, rows: slice, columns: slice) -> Filter:
        outputs, height, width, inputs = self.shape
        shape = (outputs, len(range(height)[rows]), len(range(width)[columns]), inputs)
        return self._replace(shape=shape, taps=(rows, columns))

    def with_copies(self, copies: tuple[Shape, ...]) -> Filter:
        outputs, height, _, inputs = self.shape
        return self._replace(shape=(len(copies) * outputs, height, len(copies[0]), inputs), copies=copies)

    def with_spacing(self, used: int, padded: int) -> Filter:
        if used == padded:
            return self
        return self._replace(shape=(self.columns // used * padded, *self.shape[1:]), spacing=(used, padded))

    def _own_columns(self) -> slice | Array:
        if self.spacing is None:
            return slice(self.first_column, self.first_column + self.columns)
        (used, padded), columns = self.spacing, np.arange(self.columns)
        return np.asarray(columns // padded * used + np.minimum(columns % padded, used - 1))

    @property
    def values(self) -> Array:
        """Of any strides."""
        whole = self.weights.read().transpose(self.axes)
        if whole.ndim == 2:
            whole = whole[:, None, None, :]
        elif whole.ndim == 5:  # a depthwise volume, with its frames for I
            whole = whole[..., 0]
        part = whole[self._own_columns(), *self.taps]
        if self.copies:
            padded = np.concatenate([part, np.full_like(part[:, :, :1], self.zero_point())], axis=2)
            part = np.concatenate([padded[:, :, list(taps)] for taps in self.copies])
        return np.full_like(part, self.zero_point()) if self.is_blank else part

    @property
    def is_whole(self) -> bool:
        """Whether the values are all of the weights, in their order."""
        keeps_order = all((each.step or 1) > 0 for each in self.taps)
        return keeps_order and self.size == self.weights.info.size and not (self.copies or self.is_blank)

    @property
    def columns(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def precision(self) -> str:
        return precision_of(self.source) or "f32"

    @property
    def input_zero_point(self) -> int:
        """What the kernel's input stores for real zero. int16 inputs reach it as floats."""
        return stored_zero_point(self.source) if self.precision == "q8" else 0

    def made_once(self, form: Hashable, make: Callable[[], T]) -> T:
        bias = self.bias and (self.bias.layer.descriptor, self.bias.info)
        types = [(info.dtype, info.quantization) for info in (self.weights.info, self.source, self.result)]
        geometry = (self.axes, self.shape, self.first_column, repr(self.taps), self.is_blank, self.copies, self.spacing)
        return derived(self.weights, (form, geometry, bias, *types), make)

    def per_column(self, values: Array) -> Array:
        if values.size == 1:
            return values.repeat(self.columns)
        if self.copies:
            return np.tile(values.reshape(-1), len(self.copies))
        return values.reshape(-1)[self._own_columns()]

    def weight_scales(self) -> Array:
        quantization = self.weights.info.quantization
        return self.per_column(quantization.scales if quantization else np.ones(1, np.float32))

    def zero_point(self) -> int:
        quantization = self.weights.info.quantization
        return quantization.zero_point if quantization else 0

    def real_values(self) -> Array:
        if self.weights.info.quantization is None:
            return self.values
        return (self.values.astype(np.float32) - self.zero_point()) * self.weight_scales()[:, None, None, None]

    def real_bias(self) -> Array:
        """As float64. Plain integers count steps of the sums, if both operands are quantised."""
        if self.bias is None:
            return np.zeros(self.columns)
        values, quantization = self.per_column(self.bias.read()).astype(np.float64), self.bias.info.quantization
        if quantization is not None:
            return (values - self.per_column(quantization.zero_points)) * self.per_column(quantization.scales)
        counts_steps = self.bias.info.dtype.kind != "f" and self.source.quantization and self.weights.info.quantization
        return values * self._sum_scales() if counts_steps else values

    def _sum_scales(self) -> Array:
        return self.weight_scales().astype(np.float64) * scale_of(self.source)

    def sum_terms(self) -> SumTerms:
        def make() -> SumTerms:
            scales, depth = self._sum_scales(), self.weights.info.size // self.weights.shape[self.axes[0]]
            steps = np.rint(self.real_bias() / scales)
            steps[np.isnan(steps)] = 0
            largest_sum = depth * 255 * (255 if stored_zero_point(self.weights.info) else 128)
            return sum_terms(steps, scales / scale_of(self.result), largest_sum)

        return self.made_once("sum terms", make)

    def integer_bias(self) -> Array:
        return self.sum_terms().biases

    def multipliers(self) -> Array:
        """What turns each column's sums into steps of the output."""
        return self.sum_terms().multipliers


def filter_refusal(layer: AnyLayer, channel_axis: int) -> str | None:
    """Why kernels cannot use a layer's weights, whose output channels lie along `channel_axis`."""
    source, weights, *bias = layer.inputs
    if not all(slot.is_constant for slot in (weights, *bias)):
        return "the weights or the bias are not constant"
    given, result, quantization = source.info, layer.output.info, weights.info.quantization
    precision = precision_of(given)
    if not (holds_reals(given) and holds_reals(result)) or precision_of(result) != precision:
        return f"there is no kernel from {given.dtype} to {result.dtype}"
    if quantization is None:
        return None if weights.info.dtype.kind == "f" and precision != "q8" else "the weights are not quantised"
    if quantization.axis is not None and (
        quantization.axis != channel_axis or np.count_nonzero(quantization.zero_points != quantization.zero_point)
    ):
        return "the weights are not quantised per output channel with one zero point"
    if precision != "q8":
        return None
    limits = np.iinfo(weights.info.dtype)
    if limits.bits != 8 or not limits.min <= quantization.zero_point <= limits.max:
        return "the weights are not 8-bit"
    longest = LONGEST_SUM if stored_zero_point(weights.info) else LONGEST_SYMMETRIC_SUM
    if weights.info.size // weights.shape[channel_axis] > longest:
        return "the sums could overflow 32 bits"
    columns = Filter(weights, (channel_axis,), (weights.shape[channel_axis],), bias[0] if bias else None, given, result)
    return None if columns.sum_terms().are_faithful else "the sums and the bias together could overflow 32 bits"
