"""Block-wise quantised constants, whose scales and zero points are other tensors."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats.blocks import add_dequantized, block_matrix
from armnn_py.formats.nibbles import Nibbles
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.tensors import constant_value, tensor_info, type_name
from armnn_py.graph import Array, Network, OutputSlot
from armnn_py.integers import ceil_div
from armnn_py.layers.shapes import require


def add_blockwise(network: Network, file: ModelFile, subgraph: int, index: int) -> OutputSlot:
    """The tensor's real values, as float32. Its blocks lie along the last axis."""
    tensor = file.tensor(subgraph, index)
    details, shape = tensor["quantization"]["details"][1], tuple(tensor["shape"].tolist())
    require(details and shape and min(shape) > 0, f"the block-wise tensor {tensor['name']!r} is incomplete")
    *across, block_size = details["block_shape"].tolist() or [details["block_size"]]
    if set(across) - {1}:
        raise UnsupportedError("blocks of more than one axis")
    info = tensor_info(tensor | {"quantization": None}, shape, is_constant=True)
    if info.dtype not in (np.int8, np.uint8):
        raise UnsupportedError(f"block-wise {type_name(tensor)}")
    require(block_size > 0, "the block size must be positive")
    blocked = (*shape[:-1], ceil_div(shape[-1], block_size))

    def parameter(name: str, kinds: str) -> Array:
        constant = file.constant(subgraph, details[name])
        if constant is None or constant[1].size != math.prod(blocked) or constant[1].dtype.kind not in kinds:
            raise ParseError(
                f"the {name.replace('_', ' ')} of {tensor['name']!r} are not a constant of shape {blocked}"
            )
        return constant[0].value.reshape(blocked)

    stored, size = file.stored_bytes(tensor), ceil_div(info.size, 2)
    is_packed = type_name(tensor) in ("int4", "uint4") and tensor["sparsity"] is None and stored.size >= size
    codes = Nibbles(stored[:size].view(info.dtype), shape) if is_packed else constant_value(tensor, info, stored)
    zero_points = parameter("zero_points", "iu") if details["zero_points"] > 0 else np.array(0)
    matrix = block_matrix(codes, parameter("scales", "f").astype(np.float32), zero_points, len(shape) - 1, block_size)
    return add_dequantized(network, matrix, shape, len(shape) - 1, tensor["name"])
