"""One graph of a TFLite file as LiteRT's Interpreter sees it: numbered tensors around a Model."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from armnn_py.errors import ArmnnError, InvalidArgumentError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite import import_subgraph
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.tensors import declared_shape, numpy_type, type_name
from armnn_py.graph import OPEN, Array, Network, Shape
from armnn_py.limits import limits
from armnn_py.runtime.model import Model


class Graph:
    def __init__(self, file: ModelFile, index: int, load: Callable[[Network], Model], keep_all: bool) -> None:
        self._file, self._index, self._load = file, index, load
        graph = file.subgraph(index)
        self.tensor_count = len(graph["tensors"])
        self.inputs: list[int] = graph["inputs"].tolist()
        self.outputs: list[int] = graph["outputs"].tolist()
        self._operators: Sequence[Fields] = graph["operators"]
        self.operator_count = len(self._operators)
        read = dict.fromkeys(tensor for each in self._operators for tensor in each["inputs"].tolist() if tensor >= 0)
        # A program may read and write variable tensors, so they go in and out of each call, in place of being states.
        self._variables = [i for i in read if self._tensor(i)["is_variable"] and i not in self.inputs]
        computed = [tensor for each in self._operators for tensor in each["outputs"].tolist()] if keep_all else []
        kept = [i for i in computed if i not in self.outputs and type_name(self._tensor(i)) != "resource"]
        self._more_outputs = kept + self._variables
        self._shapes = {tensor: self._stated_shape(tensor) for tensor in self.inputs + self._variables}
        self._hints: dict[int, Shape] = {}  # what a program resized computed tensors to, until they are allocated
        self._widened: dict[int, Shape] = {}  # inputs that have been resized where the file does not allow it
        self._model: Model | None = None
        self._arrays: dict[int, Array] = {}
        self._is_allocated = False

    def details(self, index: int) -> dict[str, Any]:
        tensor = self._tensor(index)
        quantization = tensor["quantization"] or {"scale": (), "zero_point": (), "axis": 0}
        scales = np.array(quantization["scale"], np.float32)
        zero_points = np.array(quantization["zero_point"], np.int32)
        shape = self._shape(index)
        return {
            "name": tensor["name"],
            "index": index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(
                tensor["shape_signature"] if tensor["shape_signature"].size else shape, np.int32
            ),
            "dtype": numpy_type(tensor),
            "quantization": (scales.item(), zero_points.item()) if scales.size == zero_points.size == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": scales,
                "zero_points": zero_points,
                "quantized_dimension": quantization["axis"] if scales.size else 0,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def operator_details(self, index: int) -> dict[str, Any]:
        found = self._operators[index]
        code = self._file.code(found)
        return {
            "index": index,
            "op_name": code["custom_code"] or code["name"],
            "inputs": found["inputs"].copy(),
            "outputs": found["outputs"].copy(),
            "operand_types": [numpy_type(self._tensor(i)) for i in found["inputs"].tolist() if i >= 0],
            "result_types": [numpy_type(self._tensor(i)) for i in found["outputs"].tolist() if i >= 0],
        }

    def resize(self, index: int, sizes: Iterable[int], strict: bool) -> None:
        shape, stated = tuple(map(int, sizes)), declared_shape(self._writable(index))
        if shape == self._shape(index):
            return
        if min(shape, default=0) < 0:
            raise InvalidArgumentError(f"{self._label(index)} cannot have the shape {list(shape)}")
        if strict and _widen(stated, shape) != stated:
            raise InvalidArgumentError(f"{self._label(index)} is {list(stated)}, and strict=True lets only -1 change")
        self._is_allocated = False
        if index not in self._shapes:
            self._hints[index] = shape
            return
        allowed = self._widened.get(index, stated)
        if (widened := _widen(allowed, shape)) != allowed:
            self._widened[index], self._model = widened, None
        self._shapes[index] = shape

    def allocate(self) -> None:
        if self._is_allocated:
            return
        if self._model is None:
            network = import_subgraph(
                self._file,
                self._index,
                shapes=self._widened,
                more_inputs=self._variables,
                more_outputs=self._more_outputs,
            )
            self._model = self._load(network)
        model, self._arrays, self._hints = self._model, {}, {}
        for index, binding in zip(self._shapes, model.inputs, strict=True):
            self._arrays[index] = self._zeros(index, self._shapes[index], binding.dtype)
        for index, binding in zip(self.outputs + self._more_outputs, model.outputs, strict=True):
            shape = binding.dims if binding.is_static else self._stated_shape(index)
            self._arrays.setdefault(index, self._zeros(index, shape, binding.dtype))
        self._is_allocated = True
        if not all(binding.is_static for binding in model.outputs):
            # A run on zeros gives the outputs their shapes. If it fails, real inputs may yet be valid.
            with contextlib.suppress(ArmnnError):
                self.invoke()
        self.reset_state()

    def invoke(self) -> None:
        if self._model is None or not self._is_allocated:
            raise InvalidArgumentError("call allocate_tensors() before invoke(), and again after resizing an input")
        results = self._model.run([self._arrays[index] for index in self._shapes])
        self._arrays.update(zip(self.outputs + self._more_outputs, results, strict=True))

    def reset_state(self) -> None:
        if self._model is not None and self._is_allocated:  # or else allocating will do it
            self._model.reset_state()
            for index, binding in zip(self._variables, self._model.inputs[len(self.inputs) :], strict=True):
                self._arrays[index][...] = binding.quantize(np.zeros(self._arrays[index].shape, np.float32))

    def array(self, index: int) -> Array:
        """The tensor's own memory."""
        if self._is_allocated and (array := self._arrays.get(index)) is not None:
            return array
        self._tensor(index)
        if constant := self._file.constant(self._index, index):
            return constant[0].value
        if not self._is_allocated:
            raise InvalidArgumentError(f"{self._label(index)} has no memory yet: call allocate_tensors() first")
        raise InvalidArgumentError(
            f"{self._label(index)} is not kept: pass experimental_preserve_all_tensors=True to read computed tensors"
        )

    def assign(self, index: int, value: Any) -> None:
        self._writable(index)
        array, given = self.array(index), np.asarray(value)
        if given.dtype.name != array.dtype.name:
            raise InvalidArgumentError(
                f"{self._label(index)} takes {array.dtype}, not {given.dtype}: convert or quantise the value first"
            )
        if given.shape != array.shape:
            raise InvalidArgumentError(
                f"{self._label(index)} has the shape {list(array.shape)}, not {list(given.shape)}: "
                "reshape the value, or call resize_tensor_input() and allocate_tensors()"
            )
        array[...] = given

    def _tensor(self, index: int) -> Fields:
        if not 0 <= operator.index(index) < self.tensor_count:
            raise InvalidArgumentError(f"there is no tensor {index}: the graph has {self.tensor_count}")
        return self._file.tensor(self._index, index)

    def _shape(self, index: int) -> Shape:
        for chosen in (self._shapes, self._hints):
            if index in chosen:
                return chosen[index]
        return self._arrays[index].shape if index in self._arrays else tuple(self._tensor(index)["shape"].tolist())

    def _stated_shape(self, index: int) -> Shape:
        return tuple(1 if size < 0 else size for size in self._tensor(index)["shape"].tolist())

    def _zeros(self, index: int, shape: Shape, dtype: np.dtype[Any]) -> Array:
        limits.check_tensor(shape, dtype.itemsize, self._label(index))
        return np.zeros(shape, dtype)

    def _writable(self, index: int) -> Fields:
        tensor = self._tensor(index)
        if index not in self._shapes and self._file.constant(self._index, index):
            raise InvalidArgumentError(f"{self._label(index)} is a constant; the inputs are {self.inputs}")
        return tensor

    def _label(self, index: int) -> str:
        return f"tensor {index} ({self._tensor(index)['name']!r})"


def _widen(allowed: Shape, shape: Shape) -> Shape:
    """Opens the dimensions that differ, so that one Model serves every later size of them too."""
    if len(allowed) != len(shape):
        return shape
    return tuple(old if old == new else OPEN for old, new in zip(allowed, shape, strict=True))
