"""Tensors with memory, and the helpers that bind them to a network's inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from armnn_py import InvalidArgumentError
from armnn_py.compat.pyarmnn.tensor_info import NUMPY_TYPES, TensorInfo, TensorShape

Binding: TypeAlias = tuple[int, TensorInfo]


class TensorBase:
    def __init__(self, info: TensorInfo | None, memory: NDArray[Any] | None) -> None:
        self._info, self._memory = TensorInfo(info), memory

    def GetInfo(self) -> TensorInfo:
        return self._info

    def GetShape(self) -> TensorShape:
        return self._info.GetShape()

    def GetDataType(self) -> int:
        return self._info.GetDataType()

    def GetNumDimensions(self) -> int:
        return self._info.GetNumDimensions()

    def GetNumElements(self) -> int:
        return self._info.GetNumElements()

    def GetNumBytes(self) -> int:
        return self._info.GetNumBytes()

    def get_memory_area(self) -> NDArray[Any] | None:
        return self._memory

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        TensorBase.__init__(copy, self._info, self._memory)
        return copy

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}{{DataType: {self.GetDataType()}, NumBytes: {self.GetNumBytes()}, "
            f"NumDimensions: {self.GetNumDimensions()}, NumElements: {self.GetNumElements()}}}"
        )


class Tensor(TensorBase):
    """`Tensor()`, `Tensor(info)`, which allocates, or `Tensor(tensor)`, which shares."""

    def __init__(self, *args: Any) -> None:
        match args:
            case ():
                super().__init__(None, None)
            case (Tensor() as other,):
                super().__init__(other._info, other._memory)
            case (TensorInfo() as info,):
                if info.GetDataType() not in NUMPY_TYPES:
                    raise InvalidArgumentError("The data type provided for this Tensor is not supported.")
                super().__init__(info, np.zeros(info.GetNumElements(), NUMPY_TYPES[info.GetDataType()]))
            case _:
                raise InvalidArgumentError(
                    "Incorrect number of arguments or type of arguments provided to create Tensor."
                )


class ConstTensor(TensorBase):
    """`ConstTensor()`, `ConstTensor(info, array)` or `ConstTensor(tensor)`. The memory is shared, not copied."""

    def __init__(self, *args: Any) -> None:
        match args:
            case ():
                super().__init__(None, None)
            case (TensorBase() as other,):
                super().__init__(other._info, None if other._memory is None else _read_only(other._memory))
            case (TensorInfo() as info, data):
                _check_data(info, data)
                super().__init__(info, _read_only(data))
            case _:
                raise InvalidArgumentError(
                    "Incorrect number of arguments or type of arguments provided to create Const Tensor."
                )


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def _check_data(info: TensorInfo, data: object) -> None:
    if not isinstance(data, np.ndarray):
        raise TypeError("Data must be provided as a numpy array.")
    data_type = info.GetDataType()
    if data_type not in NUMPY_TYPES:
        raise InvalidArgumentError(f"The data type provided for this Tensor is not supported: {data_type}")
    if data.dtype != NUMPY_TYPES[data_type]:
        raise TypeError(
            f"Expected data to have type {NUMPY_TYPES[data_type]} for type {data_type} "
            f"but instead got numpy.{data.dtype}"
        )
    if data.nbytes != info.GetNumBytes():
        raise InvalidArgumentError(f"ConstTensor requires {info.GetNumBytes()} bytes, {data.nbytes} provided.")


def shaped_memory(tensor: TensorBase) -> NDArray[Any]:
    memory = tensor.get_memory_area()
    if memory is None:
        raise InvalidArgumentError(f"an empty {type(tensor).__name__} holds no data")
    return memory.reshape(tuple(tensor.GetShape()))


def make_input_tensors(
    inputs_binding_info: Sequence[Binding], input_data: Sequence[NDArray[Any]]
) -> list[tuple[int, ConstTensor]]:
    if len(inputs_binding_info) != len(input_data):
        raise InvalidArgumentError("Length of 'inputs_binding_info' does not match length of 'input_data'")
    pairs = zip(inputs_binding_info, input_data, strict=True)
    return [(binding_id, ConstTensor(info, data)) for (binding_id, info), data in pairs]


def make_output_tensors(outputs_binding_info: Iterable[Binding]) -> list[tuple[int, Tensor]]:
    return [(binding_id, Tensor(info)) for binding_id, info in outputs_binding_info]


def workload_tensors_to_ndarray(workload_tensors: Iterable[tuple[int, TensorBase]]) -> list[NDArray[Any]]:
    """Views of the tensors' memory, each in its tensor's shape."""
    return [shaped_memory(tensor) for _, tensor in workload_tensors]
