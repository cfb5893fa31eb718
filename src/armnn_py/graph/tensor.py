"""What is known about a tensor before it has data: shape, type and quantisation."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Final, TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.sizes import Size, as_size, provably_equal

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]

OPEN: Final = -1
"""A dimension whose size is not known until the model runs."""


class Quantization:
    """The affine map `real = scale * (stored - zero_point)`, for a whole tensor or along one axis."""

    __slots__ = ("_key", "axis", "scale", "scales", "zero_point", "zero_points")

    scales: NDArray[np.float32]
    zero_points: NDArray[np.int32]
    axis: int | None
    scale: float
    """The scale of a per-tensor quantisation; the first one of a per-axis quantisation."""
    zero_point: int
    """Likewise."""

    def __init__(self, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None) -> None:
        try:
            scales, zero_points = _as_float32(scale).ravel(), np.asarray(zero_point).ravel()
            axis = None if axis is None else operator.index(axis)
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"a quantisation is made of numbers: {error}") from None
        if scales.size == 0 or not _are_between(scales, 0, math.inf):
            raise InvalidArgumentError(f"quantisation scales must be positive and finite, not {scales}")
        if zero_points.size not in (1, scales.size) or zero_points.dtype.kind not in "iu":
            raise InvalidArgumentError(f"{scales.size} scale(s) need one integer zero point, or one each")
        if scales.size > 1 and (axis is None or axis < 0):
            raise InvalidArgumentError(f"{scales.size} scales need the non-negative axis that they run along")
        if not _are_between(zero_points, -(2**31) - 1, 2**31):
            raise InvalidArgumentError(f"the zero point {zero_points} does not fit in 32 bits")
        self.axis = axis if scales.size > 1 else None
        # Bytes cannot change, and remember their hash.
        self._key = (scales.tobytes(), zero_points.astype(np.int32).tobytes() * (scales.size // zero_points.size))
        self.scales, self.zero_points = np.frombuffer(self._key[0], np.float32), np.frombuffer(self._key[1], np.int32)
        self.scale, self.zero_point = scales.item(0), zero_points.item(0)

    def along(self, axis: int) -> Quantization:
        """The same scales, for a tensor in which their axis has moved."""
        return self if self.axis is None else Quantization(self.scales, self.zero_points, axis)

    def broadcast(self, rank: int) -> tuple[Array, Array]:
        """Scales and zero points, shaped to broadcast against a tensor of this rank."""
        shape = () if self.axis is None else (-1,) + (1,) * (rank - 1 - self.axis)
        return self.scales.reshape(shape), self.zero_points.reshape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantization) and self._key == other._key and self.axis == other.axis

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantization, (self.scales, self.zero_points, self.axis)

    def __repr__(self) -> str:
        if self.axis is None:
            return f"Quantization(scale={self.scales[0]!s}, zero_point={self.zero_point})"
        return f"Quantization({self.scales.size} scales along axis {self.axis})"


def _as_float32(values: ArrayLike) -> Array:
    if isinstance(values, np.ndarray) and values.dtype == np.float32:
        return np.asarray(values)
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _are_between(values: Array, low: float, high: float) -> bool:
    """Like min and max, argmin and argmax find a NaN, but they start several times faster."""
    return bool(low < values.item(values.argmin()) and values.item(values.argmax()) < high)


def _as_shape(sizes: Iterable[int]) -> Shape:
    sizes = tuple(sizes)
    return tuple(map(as_size if Size in map(type, sizes) else operator.index, sizes))


class TensorInfo:
    """A tensor's shape, numpy type and optional quantisation. Never changed once made.

    A dimension of -1 is open. A shape of None means that even the rank is unknown; `dims` is the
    shape for code that needs one.
    """

    __slots__ = ("dtype", "quantization", "shape")

    shape: Shape | None
    dtype: np.dtype[Any]
    quantization: Quantization | None

    def __init__(
        self, shape: Iterable[int] | None, dtype: DTypeLike = "float32", quantization: Quantization | None = None
    ) -> None:
        try:
            self.shape = None if shape is None else _as_shape(shape)
            self.dtype = np.dtype(dtype)
        except TypeError as error:
            remedy = "; an open size is -1" if isinstance(shape, tuple | list) and None in shape else ""
            raise InvalidArgumentError(f"no tensor has shape {shape!r} and type {dtype!r}: {error}{remedy}") from None
        self.quantization = quantization
        if self.dtype.kind not in "biufc" or not self.dtype.isnative:
            raise InvalidArgumentError(f"a tensor's type must be numeric or boolean in native order, not {self.dtype}")
        if self.shape and any([size < OPEN for size in self.shape]):  # noqa: C419 (a list is quicker)
            raise InvalidArgumentError(f"shape {self.shape} has a negative size; only -1 marks an open dimension")
        if quantization is not None:
            self._check_quantization(quantization)

    def _check_quantization(self, quantization: Quantization) -> None:
        if not isinstance(quantization, Quantization):
            raise InvalidArgumentError(f"quantization must be a Quantization(scale, zero_point), not {quantization!r}")
        if self.dtype.kind not in "iu":
            raise InvalidArgumentError(f"only integer tensors can be quantised, not {self.dtype}")
        axis, count = quantization.axis, quantization.scales.size
        if axis is not None and self.shape is not None and self.shape[axis : axis + 1] not in ((count,), (OPEN,)):
            raise InvalidArgumentError(f"{count} scales do not fit axis {axis} of shape {self.shape}")

    @property
    def dims(self) -> Shape:
        """The shape, which must be of known rank."""
        if self.shape is None:
            raise InvalidArgumentError("the rank of this tensor is not known")
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.shape or self.dims)

    @property
    def is_static(self) -> bool:
        """Whether every dimension is known."""
        return self.shape is not None and OPEN not in self.shape

    @property
    def size(self) -> int:
        """The number of elements, or -1 if a dimension is open."""
        return OPEN if self.shape is None or OPEN in self.shape else math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The number of bytes, or -1 if a dimension is open."""
        return self.size * self.dtype.itemsize if self.is_static else OPEN

    def with_shape(self, shape: Iterable[int] | None) -> TensorInfo:
        """The same type and quantisation in another shape."""
        return self if provably_equal(shape, self.shape) else TensorInfo(shape, self.dtype, self.quantization)

    def with_sizes(self, substitution: Callable[[Any], Any]) -> TensorInfo:
        """The same with its traced sizes replaced, if it has any."""
        shape = substitution(self.shape)
        return self if shape is self.shape else TensorInfo(shape, self.dtype, self.quantization)

    def with_type(self, dtype: DTypeLike, quantization: Quantization | None = None) -> TensorInfo:
        """The same shape in another type."""
        return TensorInfo(self.shape, dtype, quantization)

    def same_type(self, other: TensorInfo) -> bool:
        """Whether equal stored values mean equal real values in both."""
        mine, theirs = self.quantization, other.quantization
        return self.dtype == other.dtype and (mine is theirs or mine == theirs)

    def quantize(self, real: ArrayLike, *, half_to_even: bool = False) -> Array:
        """Real values as stored, saturated; a cast if not quantised. By default halves round away from zero."""
        if self.quantization is None:
            return np.asarray(real).astype(self.dtype)
        with np.errstate(over="ignore"):
            values = np.asarray(real, np.float32)
            scale, zero_point = self.quantization.broadcast(values.ndim)
            steps = np.array(values / scale, np.float64)
        steps[np.isnan(steps)] = 0
        stored = (np.rint(steps) if half_to_even else np.trunc(steps + np.copysign(0.5, steps))) + zero_point
        limits = np.iinfo(self.dtype)
        highest = math.nextafter(limits.max + 1.0, 0)
        return np.asarray(np.minimum(np.maximum(stored, limits.min), highest)).astype(self.dtype)

    def dequantize(self, stored: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """Stored values as real values of a float type."""
        values = np.asarray(stored)
        if self.quantization is None:
            return values.astype(dtype)
        scale, zero_point = self.quantization.broadcast(values.ndim)
        steps = np.subtract(values, zero_point, dtype=np.int32 if values.itemsize < 4 else np.int64)
        return np.asarray(steps.astype(dtype) * scale, dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorInfo) and self.same_type(other) and equal_shapes(self.shape, other.shape)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.quantization))

    def __repr__(self) -> str:
        quantization = f", {self.quantization}" if self.quantization else ""
        return f"TensorInfo({self.shape}, {self.dtype.name!r}{quantization})"

    def __str__(self) -> str:
        return f"{self.dtype.name}{'[...]' if self.shape is None else list(self.shape)}"


def equal_shapes(first: Shape | None, second: Shape | None) -> bool:
    """As `==`, but it compares ranks and plain sizes first, to avoid guards on traced sizes."""
    if first is None or second is None or len(first) != len(second):
        return first is second
    if Size in map(type, first + second):
        for a, b in zip(first, second, strict=True):
            if type(a) is type(b) is int and a != b:
                return False
    return first == second


def merge_shapes(first: Shape | None, second: Shape | None) -> Shape | None:
    """All that two descriptions of one shape say. Raises ValueError if they contradict each other."""
    if first is None or provably_equal(first, second):
        return second
    if second is None:
        return first
    if len(first) != len(second) or any(a != b and OPEN not in (a, b) for a, b in zip(first, second, strict=True)):
        raise ValueError(f"shapes {first} and {second} differ")
    return tuple(map(merge_sizes, first, second))


def shapes_agree(first: Shape | None, second: Shape | None) -> bool:
    try:
        merge_shapes(first, second)
    except ValueError:
        return False
    return True


def merge_sizes(first: int, second: int) -> int:
    """The more telling of two sizes that agree: a plain one, or else a traced one."""
    return second if first == OPEN or (type(second) is int and second != OPEN) else first


def fits(shape: Shape, declared: Shape | None) -> bool:
    """Whether a declared shape, which may be open, admits this one."""
    if declared is None or shape == declared:
        return True
    for size, wanted in zip(shape, declared, strict=False):
        if wanted != OPEN and wanted != size:
            return False
    return len(shape) == len(declared)
