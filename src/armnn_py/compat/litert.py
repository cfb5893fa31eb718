"""LiteRT's Python interface. A program for `ai_edge_litert` or `tflite_runtime` changes only its import."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.compat.litert_delegate import Delegate, load_delegate
from armnn_py.compat.litert_graph import Graph
from armnn_py.errors import InvalidArgumentError, ParseError, UnsupportedError
from armnn_py.formats import open_model
from armnn_py.formats.detect import Format
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.graph import Array
from armnn_py.runtime.model import load

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]


class OpResolverType(Enum):
    """BUILTIN_REF runs on CpuRef; the others are alike."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class _BadModelError(ParseError, ValueError):
    """LiteRT's callers catch ValueError."""


class _UnsupportedModelError(UnsupportedError, ValueError):
    """As `_BadModelError`."""


class _UnreadableFileError(OSError, ValueError):
    """As `_BadModelError`."""


class _MissingFileError(FileNotFoundError, ValueError):
    """As `_BadModelError`."""


class Interpreter:
    """Runs a TFLite model. Like LiteRT's, one Interpreter serves one thread at a time.

    `num_threads=None` means every core that the process may use. The `experimental_` options that only
    tune LiteRT's own delegates are accepted and have no effect.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        **tuning: bool,
    ) -> None:
        if strangers := [name for name in tuning if not name.startswith("experimental_")]:
            raise TypeError(f"Interpreter() has no argument {strangers[0]!r}")
        source = model_path if model_content is None else model_content
        if source is None or not (model_path is None or model_content is None):
            raise InvalidArgumentError("give either model_path or model_content")
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise InvalidArgumentError(f"num_threads must be None or at least 1, not {num_threads!r}")
        if not all(isinstance(delegate, Delegate) for delegate in experimental_delegates or ()):
            raise InvalidArgumentError("armnn-py cannot use another runtime's delegates: leave them out")
        is_reference = experimental_op_resolver_type is OpResolverType.BUILTIN_REF
        backends: Sequence[str] = ("CpuRef",) if is_reference else DEFAULT_BACKENDS
        backends, options, threads = experimental_delegates[0] if experimental_delegates else (backends, None, None)
        self._load = partial(load, threads=threads or num_threads, backends=backends, options=options)
        self._keep_all = experimental_preserve_all_tensors
        self._graphs: dict[int, Graph] = {}
        try:
            with open_model(source) as model:
                if model.format is not Format.TFLITE:
                    raise ParseError(
                        f"the Interpreter runs TFLite models; open this {model.format} one with armnn_py.load"
                    )
                self._file = ModelFile(model.data)
                self._main = self._graphs[0] = Graph(self._file, 0, self._load, self._keep_all)
        except ParseError as error:
            raise _BadModelError(str(error)) from None
        except UnsupportedError as error:
            raise _UnsupportedModelError(str(error)) from None
        except OSError as error:
            kind = _MissingFileError if isinstance(error, FileNotFoundError) else _UnreadableFileError
            raise kind(error.errno, error.strerror, error.filename) from None

    def allocate_tensors(self) -> None:
        """Prepares the model for the present input shapes."""
        self._main.allocate()

    def invoke(self) -> None:
        self._main.invoke()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """Tensors that are not kept have the shapes that the file states."""
        graph = self._graph(subgraph_index)
        return [graph.details(index) for index in range(graph.tensor_count)]

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copies a value of exactly the tensor's type and shape."""
        self._main.assign(tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of an input, an output, a variable tensor or a constant."""
        return self._graph(subgraph_index).array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's present memory, without a copy."""
        return partial(self._main.array, tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: Iterable[int], strict: bool = False) -> None:
        """With `strict`, only the dimensions that the file leaves open may change.

        A computed tensor, such as an output, has the new shape only until `allocate_tensors` works out its own.
        """
        self._main.resize(input_index, tensor_size, strict)

    def reset_all_variables(self) -> None:
        for graph in self._graphs.values():
            graph.reset_state()

    def num_subgraphs(self) -> int:
        return len(self._file.subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(tensors) for side, tensors in sides.items()}
            for key, sides in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has just one signature."""
        return SignatureRunner(self, signature_key)

    # LiteRT calls these private, but tools that list a model's operators and signatures rely on them.

    def _get_ops_details(self) -> list[dict[str, Any]]:
        return [self._main.operator_details(index) for index in range(self._main.operator_count)]

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        if not 0 <= op_index < self._main.operator_count:
            raise InvalidArgumentError(f"there is no operator {op_index}: the graph has {self._main.operator_count}")
        return self._main.operator_details(op_index)

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        return self._graph(subgraph_index).details(tensor_index)

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {side: _tensors_by_name(signature, side) for side in ("inputs", "outputs")}
            for key, signature in self._file.signatures.items()
        }

    def _graph(self, index: int) -> Graph:
        if not 0 <= index < self.num_subgraphs():
            raise InvalidArgumentError(f"there is no subgraph {index}: the model has {self.num_subgraphs()}")
        if index not in self._graphs:
            self._graphs[index] = Graph(self._file, index, self._load, self._keep_all)
        return self._graphs[index]


class SignatureRunner:
    """Runs one signature on inputs given by name, whatever their sizes, and returns its outputs by name."""

    def __init__(self, interpreter: Interpreter, signature_key: str | None = None) -> None:
        signatures = interpreter._file.signatures
        key = next(iter(signatures)) if signature_key is None and len(signatures) == 1 else signature_key
        if key is None or key not in signatures:
            raise InvalidArgumentError(f"the signature key must be one of {list(signatures)}, not {key!r}")
        self._graph = interpreter._graph(signatures[key]["subgraph"])
        self._inputs = _tensors_by_name(signatures[key], "inputs")
        self._outputs = _tensors_by_name(signatures[key], "outputs")

    def __call__(self, /, **inputs: Any) -> dict[str, Array]:
        if inputs.keys() != self._inputs.keys():
            raise InvalidArgumentError(f"the signature takes the inputs {list(self._inputs)}, not {list(inputs)}")
        for name, value in inputs.items():
            self._graph.resize(self._inputs[name], np.shape(value), strict=False)
        self._graph.allocate()
        for name, value in inputs.items():
            self._graph.assign(self._inputs[name], value)
        self._graph.invoke()
        return {name: self._graph.array(index).copy() for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._outputs.items()}


def _tensors_by_name(signature: Fields, side: str) -> dict[str, int]:
    return dict(sorted((entry["name"], entry["tensor"]) for entry in signature[side]))
