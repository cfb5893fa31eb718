"""OrtValue and IOBinding. Both are about devices there; here every value is an array in memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.compat.onnxruntime import errors
from armnn_py.compat.onnxruntime.description import tensor_type

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from armnn_py.graph import Array


class OrtValue:
    """Shares the memory of its array."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0) -> OrtValue:
        _require_cpu(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: DTypeLike | int, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype(element_type)), device_type)

    def numpy(self) -> Array:
        return self._array

    def update_inplace(self, np_arr: Array) -> None:
        if (np_arr.size, np_arr.dtype) != (self._array.size, self._array.dtype):
            raise RuntimeError(f"an OrtValue of {_form(self._array)} cannot be updated with {_form(np_arr)}")
        self._array[...] = np_arr.reshape(self._array.shape)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return tensor_type(self._array.dtype)

    def data_ptr(self) -> int:
        return int(self._array.ctypes.data)

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return isinstance(self._array, np.ndarray)

    def has_value(self) -> bool:
        return True


class IOBinding:
    """An output that is bound without memory of its own gets a new array at each run."""

    def __init__(self, session: object = None) -> None:
        self.inputs: dict[str, OrtValue] = {}
        self.destinations: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self.inputs[name] = OrtValue(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self.inputs[name] = _at_address(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self.destinations[name] = None
        elif element_type is None or shape is None:
            raise ValueError("`element_type` and `shape` must be given with `buffer_ptr`")
        else:
            self.destinations[name] = _at_address(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self.destinations[name] = ortvalue

    def deliver(self, results: Sequence[Array]) -> None:
        """For the session, which has run for the names of `destinations`."""
        self._results = []
        for (name, destination), result in zip(self.destinations.items(), results, strict=True):
            if destination is not None:
                if _form(memory := destination.numpy()) != _form(result):
                    raise errors.InvalidArgument(f"output {name!r} is {_form(result)}, but is bound to {_form(memory)}")
                memory[...] = result
            self._results.append(destination or OrtValue(result))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()

    def clear_binding_outputs(self) -> None:
        self.destinations.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    synchronize_outputs = synchronize_inputs


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"the only device is 'cpu', not {device_type!r}")


def _dtype(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    from armnn_py.formats.onnx.tensors import element_type as of_code

    return of_code(element_type)


def _at_address(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> OrtValue:
    dtype = _dtype(element_type)
    if (size := math.prod(shape) * dtype.itemsize) and not address:
        raise errors.InvalidArgument("`buffer_ptr` is null")
    memory = (ctypes.c_byte * size).from_address(address) if size else bytearray()
    return OrtValue(np.frombuffer(memoryview(memory), dtype).reshape(shape))


def _form(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"
