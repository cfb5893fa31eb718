"""A parsed TFLite file, with checked access to the parts that refer to each other by index."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite import schema
from armnn_py.formats.tflite.tensors import constant_value, tensor_info
from armnn_py.graph import Array, ConstantDescriptor, TensorInfo
from armnn_py.limits import limits
from armnn_py.pages import address

_CALLED = ("body_subgraph", "cond_subgraph", "then_subgraph", "else_subgraph")


def _item(items: Sequence[Fields], index: int, what: str) -> Fields:
    if not 0 <= index < len(items):
        raise ParseError(f"the file is damaged: it refers to {what} {index}, but has {len(items)}")
    return items[index]


class ModelFile:
    def __init__(self, data: memoryview | bytes) -> None:
        if bytes(data[4:8]) != schema.IDENTIFIER:
            raise ParseError("this is not a TFLite model: it lacks the identifier TFL3")
        root = read_flatbuffer(data, schema.MODEL)
        if root["version"] != schema.VERSION:
            raise UnsupportedError(f"the file has TFLite schema version {root['version']}, not {schema.VERSION}")
        self.subgraphs: Sequence[Fields] = root["subgraphs"]
        self.signatures: dict[str, Fields] = {signature["key"]: signature for signature in root["signatures"]}
        self._buffers = [{"data": _stored_bytes(buffer, data)} for buffer in root["buffers"]]
        self._codes = [code | {"name": _operator_name(code)} for code in root["operator_codes"]]
        self._constants: dict[tuple[int, int], tuple[ConstantDescriptor, TensorInfo]] = {}
        self._inlined_sizes: dict[int, int] = {}

    def after_weights(self, data: memoryview) -> memoryview:
        """The end of this file's bytes, which holds whatever was appended to the model."""
        start = address(np.frombuffer(data, np.uint8))
        ends = [address(each["data"]) + each["data"].size - start for each in self._buffers if each["data"].size]
        return data[max(ends, default=0) :]

    def subgraph(self, index: int) -> Fields:
        return _item(self.subgraphs, index, "subgraph")

    def inlined_size(self, index: int, depth: int = 0) -> int:
        """Counts a subgraph's operators and its callees' before translating any, because nested calls multiply."""
        limits.check_nesting(depth)
        if index not in self._inlined_sizes:
            operators = self.subgraph(index)["operators"]
            tables = [each[field][1] for each in operators for field in ("options", "options_2") if each[field][1]]
            bodies = [table[key] for table in tables for key in _CALLED if key in table]
            self._inlined_sizes[index] = len(operators) + sum(self.inlined_size(body, depth + 1) for body in bodies)
        return self._inlined_sizes[index]

    def tensor(self, subgraph: int, index: int) -> Fields:
        return _item(self.subgraphs[subgraph]["tensors"], index, "tensor")

    def code(self, operator: Fields) -> Fields:
        """The operator's "name" and "version"."""
        return _item(self._codes, operator["opcode_index"], "operator code")

    def stored_bytes(self, tensor: Fields) -> Array:
        if tensor["external_buffer"]:
            raise UnsupportedError("weights in another file")
        return _item(self._buffers, tensor["buffer"], "buffer")["data"] if tensor["buffer"] else np.empty(0, np.uint8)

    def constant(self, subgraph: int, index: int) -> tuple[ConstantDescriptor, TensorInfo] | None:
        """A tensor's data, if it has any. The descriptor is the same each time, so that weights are packed once."""
        if (known := self._constants.get((subgraph, index))) is not None:
            return known
        tensor = self.tensor(subgraph, index)
        stored, shape = self.stored_bytes(tensor), tensor["shape"].tolist()
        if stored.size == 0 and 0 not in shape and tensor["sparsity"] is None:
            return None
        info = tensor_info(tensor, shape, is_constant=True)
        known = self._constants[subgraph, index] = ConstantDescriptor(constant_value(tensor, info, stored)), info
        return known


def _stored_bytes(buffer: Fields, data: memoryview | bytes) -> Array:
    """Large models keep their constants after the FlatBuffer; the offset 1 is a placeholder."""
    offset, size = buffer["offset"], buffer["size"]
    if offset <= 1:
        return np.asarray(buffer["data"])
    if offset + size > len(data):
        raise ParseError(f"the file is cut short: it has {len(data):,} of at least {offset + size:,} bytes")
    return np.frombuffer(data, np.uint8, size, offset)


def _operator_name(code: Fields) -> str:
    number = max(code["short_code"], code["code"])
    name = schema.OPERATORS[number] if 0 <= number < len(schema.OPERATORS) else f"built-in {number}"
    return f"custom {code['custom_code']!r}" if name == "CUSTOM" else name
