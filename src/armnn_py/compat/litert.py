"""LiteRT's Python interface. A program for `ai_edge_litert` or `tflite_runtime` changes only its import."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.registry import DEFAULT_BACKENDS, available_backends
from armnn_py.compat.litert_graph import Graph
from armnn_py.errors import InvalidArgumentError, ParseError
from armnn_py.formats import open_model
from armnn_py.formats.detect import Format
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.graph import Array
from armnn_py.options import OptimizerOptions
from armnn_py.runtime.model import load

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]


class OpResolverType(Enum):
    """BUILTIN_REF runs on CpuRef; the others are alike."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate(NamedTuple):
    """The settings that a program gave Arm NN's delegate."""

    backends: tuple[str, ...]
    options: OptimizerOptions
    threads: int | None


class _BadModelError(ParseError, ValueError):
    """LiteRT's callers catch ValueError."""


def load_delegate(library: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> Delegate:
    """Stands in for Arm NN's delegate, and loads nothing. Any other library is a ValueError, as when one fails.

    It honours `backends`, `reduce-fp32-to-fp16` and `number-of-threads`. The other options tune GPUs or logs.
    """
    if "armnn" not in PurePath(library).name.lower():
        raise InvalidArgumentError(f"armnn-py cannot use the delegate {os.fspath(library)!r}: leave it out")
    settings = {name: str(value).strip() for name, value in (options or {}).items()}
    backends = [
        name for name in map(str.strip, settings.get("backends", "").split(",")) if name in available_backends()
    ]
    threads = settings.get("number-of-threads", "0")
    if not threads.isdecimal():
        raise InvalidArgumentError(f"number-of-threads must be a whole number, not {threads!r}")
    return Delegate(
        # What the delegate declined ran on LiteRT's own kernels, for which CpuRef stands.
        tuple(dict.fromkeys([*backends, "CpuRef"])) if backends else tuple(DEFAULT_BACKENDS),
        OptimizerOptions(reduce_fp32_to_fp16=settings.get("reduce-fp32-to-fp16", "").lower() in ("1", "true")),
        int(threads) or None,
    )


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
        """Copies a value of exactly the input's type and shape."""
        self._main.assign(tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of an input, an output or a constant."""
        return self._graph(subgraph_index).array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's present memory, without a copy."""
        return partial(self._main.array, tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: Iterable[int], strict: bool = False) -> None:
        """With `strict`, only the dimensions that the file leaves open may change."""
        self._main.resize(input_index, tensor_size, strict)

    def reset_all_variables(self) -> None:
        for graph in self._graphs.values():
            graph.reset_state()

    def num_subgraphs(self) -> int:
        return len(self._file.subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(_tensors_by_name(signature, side)) for side in ("inputs", "outputs")}
            for key, signature in self._file.signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has just one signature."""
        return SignatureRunner(self, signature_key)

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
