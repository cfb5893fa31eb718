"""Resize in every mode: the Resize layer where that means the same, and otherwise a Gather or a Resample per axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot, Term
from armnn_py.formats.onnx.operators.movement import stated_shape
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.formats.tables import reserve_table
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.counting import add_integers
from armnn_py.layers.elementwise import BinaryOperation, UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.resample import ResampleDescriptor
from armnn_py.layers.resize import LONGEST_EXACT_AXIS, ResizeDescriptor, ResizeMethod, whole_factor
from armnn_py.layers.sampling import cubic_weight
from armnn_py.layers.shapes import require
from armnn_py.layers.window import DataLayout
from armnn_py.limits import limits
from armnn_py.sizes import is_traced, provably_equal

Mode: TypeAlias = Literal["nearest", "linear", "cubic"]
NearestMode: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
Transformation: TypeAlias = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]

_TIE = 1e-6  # a position this near to a half is a half that float32 has missed
_SIMPLE_RATIO = 1024  # the scales that models really use, such as 2 and 0.75, have smaller terms
_CONVENTIONS: dict[str, dict[str, bool]] = {
    "asymmetric": {},
    "align_corners": {"align_corners": True},
    **{name: {"half_pixel_centers": True} for name in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")},
}


class _Axis(NamedTuple):
    length: int
    target: int
    stated_scale: float | None  # without one, the sizes give it
    region: tuple[float, float] = (0.0, 1.0)

    @property
    def scale(self) -> float:
        return self.stated_scale or self.target / self.length

    @property
    def follows_sizes(self) -> bool:
        """Whether the scale is just the ratio of the sizes."""
        above, below = (self.stated_scale or 0.0).as_integer_ratio()
        return not above or (above < _SIMPLE_RATIO and self.length * above == self.target * below)

    def sources(self, transformation: Transformation) -> Array:
        """Where each output lies among the inputs. Float32 settles ties as ONNX Runtime does."""
        at, scale, half = np.arange(self.target, dtype=np.float32), np.float32(self.scale), np.float32(0.5)
        span, steps = np.float32(self.length - 1), np.float32(max(self.target - 1, 1))
        sources: Array
        match transformation:
            case "asymmetric":
                sources = at / scale
            case "align_corners":
                sources = at * span / steps
            case "tf_half_pixel_for_nn":
                sources = (at + half) / scale
            case "pytorch_half_pixel" if self.target == 1:
                sources = at
            case "tf_crop_and_resize":
                start, end = np.array(self.region, np.float32)
                sources = (
                    start * span + at * (end - start) * span / steps
                    if self.target > 1
                    else at + half * (start + end) * span
                )
            case "half_pixel_symmetric":
                length = np.float32(self.length)
                offset = length * half * (np.float32(1) - np.float32(self.target) / (scale * length))
                sources = (float(offset) + (at.astype(np.float64) + 0.5) / float(scale) - 0.5).astype(np.float32)
            case _:
                sources = (at + half) / scale - half
        return sources


def _outline(op: Builder) -> Sequence[TensorInfo]:
    shape, scales = op.first.info.shape, op.input(2 if op.operator == "Resize" and op.version > 10 else 1)
    if "axes" in op.attributes or op.attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        return same_rank(op)
    if sizes := stated_shape(op.input(3)):
        return [op.first.info.with_shape(sizes)]
    factors = op.attributes.get("scales", scales.value if scales else None)
    if shape is None or factors is None or np.shape(factors) != (len(shape),):
        return same_rank(op)
    return [
        op.first.info.with_shape(size if factor == 1 else OPEN for size, factor in zip(shape, factors, strict=True))
    ]


@operator("Upsample", since=7, outline=_outline)
@operator("Resize", since=10, outline=_outline)
def upsample(op: Builder, x: Slot, scales: Floats, *, mode: Literal["nearest", "linear"] = "nearest") -> Slot:
    if mode == "nearest" and any(0 < each < 1 for each in scales):  # ONNX Runtime rounds up along axes that shrink
        shrinking, scales = tuple(min(each, 1) for each in scales), tuple(max(each, 1) for each in scales)
        x = resize(op, x, (), shrinking, coordinate_transformation_mode="asymmetric", nearest_mode="ceil")
    return resize(op, x, (), scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


@operator("Resize", since=11, outline=_outline)
def resize(
    op: Builder,
    x: Slot,
    roi: Floats = (),
    scales: Floats = (),
    sizes: Ints = (),
    *,
    antialias: bool = False,
    axes: Ints = (),
    coordinate_transformation_mode: Transformation = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Mode = "nearest",
    nearest_mode: NearestMode = "round_prefer_floor",
) -> Slot:
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    changes = _changing_axes(op, x, axes, roi if crops else (), scales, sizes, keep_aspect_ratio_policy)
    shape = [changes[axis].target if axis in changes else size for axis, size in enumerate(x.shape)]
    limits.check_tensor(shape, 8, "the resized tensor")
    if 0 in shape and OPEN not in shape:
        return op.filled(shape, 0, x.info.dtype)
    if is_traced(tuple(changes.values())) and not crops and not antialias and mode != "cubic":
        rounding = nearest_mode if mode == "nearest" else None
        if resized := _at_any_size(op, x, changes, coordinate_transformation_mode, rounding):
            return resized
    reserve_table(op.network, [sum(each.target for each in changes.values())], "a table of resize positions")
    sources = {axis: each.sources(coordinate_transformation_mode) for axis, each in changes.items()}
    require(all(np.isfinite(each).all() for each in sources.values()), "the region is not finite")
    if mode == "nearest":
        picks = {axis: _rounded(sources[axis], nearest_mode).clip(0, each.length - 1) for axis, each in changes.items()}
        result = _as_layer(op, x, changes, picks, ResizeMethod.NEAREST_NEIGHBOR) or _pick(op, x, picks)
    else:
        real = x if x.info.dtype.kind == "f" else op.cast(x, np.promote_types(x.info.dtype, np.float32))
        stretch = {axis: min(each.scale, 1.0) if antialias else 1.0 for axis, each in changes.items()}
        is_plain = mode == "linear" and min(stretch.values(), default=1) == 1
        blended = _as_layer(op, real, changes, sources, ResizeMethod.BILINEAR) if is_plain else None
        if blended is None:
            blended, cubic = real, cubic_coeff_a if mode == "cubic" else None
            for axis in _cheapest_order(changes):
                indices, weights = _taps(op, sources[axis], changes[axis].length, stretch[axis], cubic, exclude_outside)
                tables = (
                    op.constant(indices),
                    op.constant(weights.astype(np.promote_types(real.info.dtype, np.float32))),
                )
                blended = op.add(ResampleDescriptor(axis), blended, *tables)
        result = blended if real is x else _to_integers(op, blended, x.info)
    for axis, each in changes.items():
        if crops and (is_outside := (sources[axis] < 0) | (sources[axis] > each.length - 1)).any():
            result = op.where(op.constant(_along(is_outside, axis, len(shape))), extrapolation_value, result)
    return result


def _changing_axes(
    op: Builder, x: Slot, axes: Ints, roi: Floats, scales: Floats, sizes: Ints, policy: str
) -> dict[int, _Axis]:
    axes = tuple(op.axis(x, axis) for axis in axes or range(op.rank(x)))
    require(len(scales) + len(sizes) == len(sizes or scales) == len(set(axes)), "each axis needs a scale or a size")
    require(len(roi) in (0, 2 * len(axes)), "each axis needs a start and an end in the region")
    require(
        all(size >= 0 for size in sizes) and all(0 < each < math.inf for each in scales), "a size or scale is invalid"
    )
    regions = list(zip(roi[: len(axes)], roi[len(axes) :], strict=True)) or [(0.0, 1.0)] * len(axes)
    if sizes:
        lengths = [op.size(x, axis) for axis in axes]
        require(all(length or not size for length, size in zip(lengths, sizes, strict=True)), "the input is empty")
        if policy == "stretch":
            wholes = zip(axes, lengths, sizes, regions, strict=True)
            return {
                axis: _Axis(length, size, None, region)
                for axis, length, size, region in wholes
                if not provably_equal(length, size) or region != (0, 1)
            }
        scales = tuple(size / length if length else 1.0 for size, length in zip(sizes, lengths, strict=True))
        scales = (min(scales) if policy == "not_larger" else max(scales),) * len(axes)
        sizes = tuple(int(scales[0] * length + 0.5) for length in lengths)
    changes = {}
    for position, (axis, scale, region) in enumerate(zip(axes, scales, regions, strict=True)):
        if scale != 1 or region != (0, 1):
            length = op.size(x, axis)
            changes[axis] = _Axis(length, sizes[position] if sizes else _scaled(length, scale), float(scale), region)
    return changes


def _scaled(length: int, scale: float) -> int:
    """The product in float32, rounded down."""
    above, below = float(scale).as_integer_ratio()
    if above < _SIMPLE_RATIO and below < _SIMPLE_RATIO and length * above <= 2**24:
        return length * above // below
    require(length * scale < 2**63, f"the scale {scale:g} is too large")
    return int(np.float32(length * scale))


def _at_any_size(
    op: Builder, x: Slot, changes: dict[int, _Axis], transformation: Transformation, rounding: NearestMode | None
) -> Slot | None:
    """The usual cases, nearest or linear, without a table that would tie the plan to one size."""
    if rounding is None:
        flags = _CONVENTIONS.get(transformation)
        is_exact = transformation == "align_corners" or all(each.follows_sizes for each in changes.values())
        is_single = transformation == "pytorch_half_pixel" and any(each.target == 1 for each in changes.values())
        descriptor = _layer_for(op, x, changes, ResizeMethod.BILINEAR)
        if flags is None or descriptor is None or is_single or not is_exact or x.info.dtype.kind != "f":
            return None
        return op.add(descriptor.replace(**flags), x)
    descriptor = _layer_for(op, x, changes, ResizeMethod.NEAREST_NEIGHBOR)
    if descriptor and all(_repeats(each, transformation, rounding) for each in changes.values()):
        return op.add(descriptor.replace(half_pixel_centers=True), x)
    if (transformation, rounding) != ("asymmetric", "floor"):
        return None
    for axis, each in changes.items():
        scale: Term = each.stated_scale or op.binary(
            BinaryOperation.DIV, _real(op, each.target), _real(op, each.length)
        )
        sources = op.binary(BinaryOperation.DIV, op.cast(op.positions(each.target), np.float32), scale)
        x = op.add(GatherDescriptor(axis), x, op.minimum(op.cast(sources, np.int64), _integer(op, each.length - 1)))
    return x


def _integer(op: Builder, size: int) -> Slot:
    return add_integers(op.network, [size], TensorInfo([], np.int64), op.name)


def _real(op: Builder, size: int) -> Slot:
    return op.cast(_integer(op, size), np.float32)


def _repeats(axis: _Axis, transformation: Transformation, rounding: NearestMode) -> bool:
    """Whether each input is repeated a whole number of times. Checking the first two inputs is enough."""
    times = whole_factor(axis.length, axis.target)
    if not times or times > _SIMPLE_RATIO or not axis.follows_sizes or transformation == "align_corners":
        return False
    picks = _rounded(_Axis(2, 2 * times, times).sources(transformation), rounding)
    return np.array_equal(picks, np.arange(2).repeat(times)) and axis.target <= LONGEST_EXACT_AXIS


def _rounded(sources: Array, mode: NearestMode) -> Array:
    shift = {"round_prefer_floor": -0.5 - _TIE, "round_prefer_ceil": 0.5 + _TIE}.get(mode, 0.0)
    rounding = np.ceil if mode in ("ceil", "round_prefer_floor") else np.floor
    return np.asarray(rounding(sources.astype(np.float64) + shift)).clip(-1, 2**31).astype(np.int64)


def _layer_for(op: Builder, x: Slot, changes: dict[int, _Axis], method: ResizeMethod) -> ResizeDescriptor | None:
    """The Resize layer that gives the right shape, if the axes that change are an image's."""
    is_image = op.rank(x) == 4 and changes and (changes.keys() <= {2, 3} or changes.keys() <= {1, 2})
    if not is_image or x.info.dtype == np.float64:
        return None
    layout, first = (DataLayout.NCHW, 2) if changes.keys() <= {2, 3} else (DataLayout.NHWC, 1)
    height, width = (changes[axis].target if axis in changes else op.size(x, axis) for axis in (first, first + 1))
    return ResizeDescriptor(width, height, method, layout) if height and width else None


def _as_layer(
    op: Builder, x: Slot, changes: dict[int, _Axis], wanted: dict[int, Array], method: ResizeMethod
) -> Slot | None:
    """The Resize layer, if one of its three conventions reads from the wanted places."""
    if (plain := _layer_for(op, x, changes, method)) is None:
        return None
    for convention in ("asymmetric", "half_pixel", "align_corners"):
        descriptor = plain.replace(**_CONVENTIONS[convention])
        if all(_reads(descriptor, each, wanted[axis]) for axis, each in changes.items()):
            return op.add(descriptor, x)
    return None


def _reads(descriptor: ResizeDescriptor, axis: _Axis, wanted: Array) -> bool:
    corners, offset = descriptor.align_corners and axis.target > 1, 0.5 * descriptor.half_pixel_centers
    step, at = (axis.length - corners) / (axis.target - corners), np.arange(axis.target) + offset
    if descriptor.method is ResizeMethod.BILINEAR:
        difference = (at * step - offset).clip(0, axis.length - 1) - wanted.clip(0, axis.length - 1)
        return bool(np.abs(difference).max() <= 3e-7 * axis.length)
    # Kernels may work in either precision, so a tie must fall the same way in both.
    places = at * step, at.astype(np.float32) * np.float32(step)
    return all(np.array_equal(np.floor(each + 0.5 * corners).clip(0, axis.length - 1), wanted) for each in places)


def _pick(op: Builder, x: Slot, picks: dict[int, Array]) -> Slot:
    for axis, indices in picks.items():
        x = op.add(GatherDescriptor(axis), x, op.constant(indices))
    return x


def _taps(
    op: Builder, sources: Array, length: int, stretch: float, cubic: float | None, exclude_outside: bool
) -> tuple[Array, Array]:
    """The inputs of each output and their weights, as [outputs, taps]. A `stretch` below 1 widens the filter."""
    reach = math.ceil((1 if cubic is None else 2) / stretch)
    reserve_table(op.network, (len(sources), 2 * reach), "a table of resize weights")
    centres = sources.astype(np.float64).clip(-1, length)[:, None]
    indices = np.floor(centres) + np.arange(1 - reach, reach + 1)
    gap = np.abs(indices - centres) * stretch
    weights = np.maximum(1 - gap, 0) if cubic is None else cubic_weight(gap, cubic)
    if exclude_outside:
        weights[(indices < 0) | (indices >= length)] = 0
    return indices.clip(0, length - 1).astype(np.int64), weights


def _cheapest_order(changes: dict[int, _Axis]) -> list[int]:
    """Axes that shrink come first, and the last axis, which is slow to resample, is done while the tensor is small."""
    shrinking = sorted(axis for axis, each in changes.items() if each.target < each.length)
    return shrinking + sorted(changes.keys() - shrinking, reverse=True)


def _along(values: Array, axis: int, rank: int) -> Array:
    return values.reshape((len(values),) + (1,) * (rank - 1 - axis))


def _to_integers(op: Builder, x: Slot, info: TensorInfo) -> Slot:
    bounds = np.iinfo(info.dtype)
    return op.cast(op.minimum(op.maximum(op.unary(UnaryOperation.ROUND, x), bounds.min), bounds.max), info.dtype)
