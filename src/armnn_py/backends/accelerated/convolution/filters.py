"""A layer's weights and bias, and the forms that kernels read them in. Each form is made once per model."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from armnn_py.backends.accelerated._native import address
from armnn_py.backends.accelerated.converting import holds_reals
from armnn_py.backends.accelerated.convolution.tiles import Tiles
from armnn_py.backends.accelerated.planner import derived
from armnn_py.backends.accelerated.steps import StepList, run_now
from armnn_py.backends.accelerated.storage import precision_of, scale_of, stored_zero_point
from armnn_py.backends.accelerated.views import round_up
from armnn_py.graph import AnyLayer, Array, OutputSlot, Shape, TensorInfo
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.pages import allocate

T = TypeVar("T")

# Sums of this many products of 255 by 255, or by 128, fit 32 bits.
_LONGEST_SUM, _LONGEST_SYMMETRIC_SUM = 33_000, 65_000
_LARGEST_BIAS = 2.0**31 - 2**25  # leaves room for short sums, which some variants add without wrapping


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

    @property
    def values(self) -> Array:
        """Of any strides."""
        stored = self.weights.value
        assert stored is not None
        whole = stored.transpose(self.axes)
        if whole.ndim == 2:
            whole = whole[:, None, None, :]
        part = whole[self.first_column : self.first_column + self.columns, *self.taps]
        if self.copies:
            padded = np.concatenate([part, np.full_like(part[:, :, :1], self.zero_point())], axis=2)
            part = np.concatenate([padded[:, :, list(taps)] for taps in self.copies])
        return np.full_like(part, self.zero_point()) if self.is_blank else part

    @property
    def columns(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def precision(self) -> str:
        return precision_of(self.source) or "f32"

    def made_once(self, form: Hashable, make: Callable[[], T]) -> T:
        bias = self.bias and (self.bias.layer.descriptor, self.bias.info)
        types = [(info.dtype, info.quantization) for info in (self.weights.info, self.source, self.result)]
        geometry = (self.axes, self.shape, self.first_column, repr(self.taps), self.is_blank, self.copies)
        return derived(self.weights, (form, geometry, bias, *types), make)

    def _per_column(self, values: Array) -> Array:
        if values.size == 1:
            return values.repeat(self.columns)
        if self.copies:
            return np.tile(values.reshape(-1), len(self.copies))
        return values.reshape(-1)[self.first_column : self.first_column + self.columns]

    def weight_scales(self) -> Array:
        quantization = self.weights.info.quantization
        return self._per_column(quantization.scales if quantization else np.ones(1, np.float32))

    def zero_point(self) -> int:
        quantization = self.weights.info.quantization
        return quantization.zero_point if quantization else 0

    def real_values(self) -> Array:
        if self.weights.info.quantization is None:
            return self.values
        return (self.values.astype(np.float32) - self.zero_point()) * self.weight_scales()[:, None, None, None]

    def real_bias(self) -> Array:
        """As float64."""
        if self.bias is None or self.bias.value is None:
            return np.zeros(self.columns)
        values, quantization = self._per_column(self.bias.value).astype(np.float64), self.bias.info.quantization
        if quantization is not None:
            return (values - self._per_column(quantization.zero_points)) * self._per_column(quantization.scales)
        return values if self.bias.info.dtype.kind == "f" else values * self._sum_scales()

    def _sum_scales(self) -> Array:
        return self.weight_scales().astype(np.float64) * scale_of(self.source)

    def integer_bias(self) -> Array:
        steps = np.rint(self.real_bias() / self._sum_scales())
        steps[np.isnan(steps)] = 0
        return np.minimum(np.maximum(steps, -_LARGEST_BIAS), _LARGEST_BIAS).astype(np.int32)

    def multipliers(self) -> Array:
        """What turns each column's sums into steps of the output."""
        return np.minimum(self._sum_scales() / scale_of(self.result), 1e30).astype(np.float32)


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
    longest = _LONGEST_SUM if stored_zero_point(weights.info) else _LONGEST_SYMMETRIC_SUM
    return "the sums could overflow 32 bits" if weights.info.size // weights.shape[channel_axis] > longest else None


class Panels(NamedTuple):
    data: Array
    vectors: int
    zero_point: int = 0
    has_extreme_weights: bool = False


def panel_bytes(tiles: Tiles, columns: int, depth: int) -> int:
    return round_up(columns, tiles.lanes) * (tiles.header_bytes + depth * tiles.weight_bytes)


def pack(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> Panels:
    """The filter as GEMM panels, its window cut into `tap_count` runs."""
    form = ("panels", steps.target.name, tiles.precision, tap_count, vectors)
    return filter.made_once(form, lambda: _pack(steps, tiles, filter, tap_count, vectors))


def _pack(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> Panels:
    depth = filter.size // filter.columns // tap_count
    padded_depth = round_up(depth, tiles.depth_step)
    panels = Panels(allocate(panel_bytes(tiles, filter.columns, tap_count * padded_depth)), vectors)
    if tiles.precision == "q8":
        values = filter.values
        shift, zero_point, has_extreme_weights = signed_form(filter)
        panels = panels._replace(zero_point=zero_point, has_extreme_weights=has_extreme_weights)
        terms = {
            "bias": filter.integer_bias(),
            "scales": filter.multipliers(),
            "input_zero_point": stored_zero_point(filter.source),
            "weight_zero_point": zero_point,
        }
    else:
        dtype, shift = np.float16 if tiles.precision == "f16" else np.float32, 0
        values, terms = filter.real_values().astype(dtype, copy=False), {"bias": filter.real_bias().astype(dtype)}
        if tiles.precision == "bf16":
            values = _bfloat16(values)
    kernel, units = f"pack_{tiles.precision}", -(-filter.columns // (vectors * tiles.lanes))
    layout = {
        "tap_count": tap_count,
        "depth": depth,
        "padded_depth": padded_depth,
        "panel_vectors": vectors,
        "weight_shift": shift,
        "panels": panels.data,
    }
    run_now(steps.target, steps.threads, kernel, units, values.size, source=stored_weights(values), **layout, **terms)

    constant = filter.weights.layer.descriptor
    if isinstance(constant, ExpendableConstant) and _is_all_of(values, constant.value):
        unpack = partial(run_now, steps.target, steps.threads, f"un{kernel}", units, 4 * values.size, **layout)
        geometry = {"shape": values.shape, "strides": values.strides}
        constant.drop_value(lambda memory: unpack(source={"data": memory, **geometry}))
    return panels


def _bfloat16(values: Array) -> Array:
    """The bits of float32 values rounded to their upper halves."""
    bits = np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)
    rounded: Array = (bits + (bits >> 16 & 1) + 0x7FFF) >> 16
    return rounded.astype(np.uint16)


def stored_weights(values: Array) -> dict[str, Any]:
    """The C struct of that name."""
    return {"data": values, "shape": values.shape, "strides": values.strides}


def _is_all_of(values: Array, whole: Array) -> bool:
    return values.nbytes == whole.nbytes and address(values) == address(whole)


def signed_form(filter: Filter) -> tuple[int, int, bool]:
    """What to add to the weights to make them int8, the zero point that is left, and whether -128 occurs."""
    lowest, zero_point = int(filter.values.min()), filter.zero_point()
    highest = 127 if filter.values.dtype == np.int8 and zero_point >= 0 else int(filter.values.max())
    if zero_point - 127 <= lowest and highest <= zero_point + 127:
        return -zero_point, 0, False
    shift = -128 if filter.values.dtype == np.uint8 else 0
    return shift, zero_point + shift, min(lowest, zero_point) + shift == -128


def grid_offsets(shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """The offset of every element of a strided array, in C order."""
    axes = [np.arange(size, dtype=np.intp) * stride for size, stride in zip(shape, strides, strict=True)]
    return reduce(np.add.outer, axes).reshape(-1)
