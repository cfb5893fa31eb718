"""The descriptors of Concat and Splitter, which are filled in through methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armnn_py import InvalidArgumentError
from armnn_py.compat.pyarmnn.fields import DescriptorBase
from armnn_py.compat.pyarmnn.tensor_info import TensorShape, copy_shape


def _set(views: list[list[int]], view: int, coord: int, value: int, what: str) -> None:
    if not (0 <= view < len(views) and 0 <= coord < len(views[view]) and value >= 0):
        raise InvalidArgumentError(f"Failed to set {what}.")
    views[view][coord] = value


class _Origins(DescriptorBase):
    def __init__(self, numViews: int = 0, numDimensions: int | None = None) -> None:
        self._rank = (4 if numViews else 0) if numDimensions is None else numDimensions
        self._origins = [[0] * self._rank for _ in range(numViews)]

    def GetNumViews(self) -> int:
        return len(self._origins)

    def GetNumDimensions(self) -> int:
        return self._rank

    def GetViewOrigin(self, idx: int) -> list[int]:
        return list(self._origins[idx])

    def SetViewOriginCoord(self, view: int, coord: int, value: int) -> None:
        _set(self._origins, view, coord, value, "view origin coordinates")


class ConcatDescriptor(_Origins):
    def __init__(self, numViews: int = 0, numDimensions: int | None = None) -> None:
        super().__init__(numViews, numDimensions)
        self._axis = 1

    def GetConcatAxis(self) -> int:
        return self._axis

    def SetConcatAxis(self, concatAxis: int) -> None:
        self._axis = concatAxis

    def native_fields(self) -> dict[str, Any]:
        return {"axis": self._axis, "view_origins": self._origins}


class SplitterDescriptor(_Origins):
    def __init__(self, numViews: int = 0, numDimensions: int | None = None) -> None:
        super().__init__(numViews, numDimensions)
        self._sizes = [[0] * self._rank for _ in range(numViews)]

    def GetViewSizes(self, idx: int) -> list[int]:
        return list(self._sizes[idx])

    def SetViewSize(self, view: int, coord: int, value: int) -> None:
        _set(self._sizes, view, coord, value, "view size")

    def GetOrigins(self) -> ConcatDescriptor:
        origins = ConcatDescriptor(0, self._rank)
        origins._origins = [list(origin) for origin in self._origins]
        return origins

    def native_fields(self) -> dict[str, Any]:
        return {"view_origins": self._origins, "view_sizes": self._sizes}


def CreateDescriptorForConcatenation(shapes: Sequence[TensorShape], concatenationDimension: int) -> ConcatDescriptor:
    sizes, axis = [list(copy_shape(shape)) for shape in shapes], concatenationDimension
    if not sizes or any(len(shape) != len(sizes[0]) for shape in sizes) or not 0 <= axis < len(sizes[0]):
        raise InvalidArgumentError(f"shapes {sizes} cannot be joined along axis {axis}")
    if len({(*shape[:axis], *shape[axis + 1 :]) for shape in sizes}) > 1:
        raise InvalidArgumentError(
            "All inputs to concatenation must be the same size along all dimensions  except the concatenation dimension"
        )
    descriptor, start = ConcatDescriptor(len(sizes), len(sizes[0])), 0
    descriptor.SetConcatAxis(axis)
    for view, shape in enumerate(sizes):
        descriptor.SetViewOriginCoord(view, axis, start)
        start += shape[axis]
    return descriptor
