"""Assembles TFLite files operator by operator, for the demo model, the benchmarks and the tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.flatbuffer.writer import write_flatbuffer
from armnn_py.formats.tflite import schema
from armnn_py.formats.tflite.importer import CALLING_OPERATORS
from armnn_py.formats.tflite.node import find_translator
from armnn_py.formats.tflite.variables import VARIABLE_OPERATORS
from armnn_py.graph import OPEN, Quantization

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_OTHER_OPTIONS = VARIABLE_OPERATORS | CALLING_OPERATORS


class ModelBuilder:
    """Tensors are indices into the present subgraph. `root` is the file's content, open to any edit."""

    def __init__(self) -> None:
        self.root: Fields = {"operator_codes": [], "subgraphs": [], "buffers": [{}], "signatures": []}
        self.begin_subgraph()

    def begin_subgraph(self) -> int:
        self.graph: Fields = {"tensors": [], "inputs": [], "outputs": [], "operators": []}
        self.root["subgraphs"].append(self.graph)
        return len(self.root["subgraphs"]) - 1

    def tensor(
        self,
        shape: Sequence[int] = (),
        dtype: DTypeLike = "float32",
        quantization: Quantization | None = None,
        **fields: Any,
    ) -> int:
        """`fields` are those of the schema's Tensor table. A size of -1 is open, and 1 by default."""
        index = len(self.graph["tensors"])
        tensor = {
            "name": f"t{index}",
            "shape": [1 if size == OPEN else size for size in shape],
            "shape_signature": shape if OPEN in shape else None,
            "type": schema.TYPES.index(dtype if isinstance(dtype, str) else np.dtype(dtype).name),
            "quantization": quantization
            and {"scale": quantization.scales, "zero_point": quantization.zero_points, "axis": quantization.axis},
        }
        self.graph["tensors"].append(tensor | fields)
        return index

    def input(self, *args: Any, **fields: Any) -> int:
        """Takes what `tensor` takes."""
        self.graph["inputs"].append(index := self.tensor(*args, **fields))
        return index

    def constant(self, value: ArrayLike, quantization: Quantization | None = None, **fields: Any) -> int:
        """Python numbers become int32 or float32."""
        array = np.asarray(value)
        if not isinstance(value, np.ndarray | np.generic) and array.dtype.kind != "b":
            array = array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int32)
        self.root["buffers"].append({"data": array.tobytes()})
        stated: Fields = {"shape": array.shape, "dtype": array.dtype, "buffer": len(self.root["buffers"]) - 1}
        return self.tensor(quantization=quantization, **stated | fields)

    def operator(
        self,
        name: str,
        /,
        inputs: Sequence[int],
        outputs: Sequence[int] | None = None,
        *,
        version: int = 1,
        custom: bytes | None = None,
        **options: Any,
    ) -> int:
        """Returns the first output, which by default is a new tensor typed like the first input.

        A name that is not a built-in's is a custom operator, with `custom` as its options.
        """
        if outputs is None:
            like = self.graph["tensors"][inputs[0]]
            outputs = [self.tensor(type=like["type"])]
            self.graph["tensors"][-1]["quantization"] = like["quantization"]
        is_custom = name not in schema.OPERATORS
        number = schema.OPERATORS.index("CUSTOM" if is_custom else name)
        code: Fields = {"short_code": min(number, 127), "code": number, "version": version}
        code |= {"custom_code": name} if is_custom else {}
        if code not in (codes := self.root["operator_codes"]):
            codes.append(code)
        operator = {"opcode_index": codes.index(code), "inputs": inputs, "outputs": outputs, "custom_options": custom}
        table = translator.options if (translator := find_translator(name)) else _OTHER_OPTIONS.get(name)
        if table or options:
            field, tag, _ = schema.OPTIONS_BY_NAME[table or name]
            operator[field] = tag, options
        self.graph["operators"].append(operator)
        return outputs[0] if outputs else -1

    def signature(self, key: str, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
        """Names tensors of the present subgraph."""
        sides = {
            side: [{"name": name, "tensor": tensor} for name, tensor in tensors.items()]
            for side, tensors in (("inputs", inputs), ("outputs", outputs))
        }
        self.root["signatures"].append({"key": key, "subgraph": len(self.root["subgraphs"]) - 1, **sides})

    def outputs(self, *tensors: int) -> None:
        self.graph["outputs"] += tensors

    def finish(self, *outputs: int) -> bytes:
        """The file, after adding these outputs to the present subgraph."""
        self.outputs(*outputs)
        return write_flatbuffer({"version": schema.VERSION} | self.root, schema.MODEL, schema.IDENTIFIER)
