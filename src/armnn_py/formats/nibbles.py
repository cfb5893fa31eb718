"""Constants of 4-bit integers."""

from __future__ import annotations

from typing import Any

from armnn_py.graph import Array, ConstantDescriptor, Shape, TensorInfo
from armnn_py.layers.block_quantized import nibbles


class Nibbles(ConstantDescriptor):
    """They are widened to bytes only if something reads them."""

    def __init__(self, pairs: Array, shape: Shape) -> None:
        """`pairs` is a list of int8 or uint8 that holds two values in each, the lower half first."""
        vars(self).update(_pairs=pairs, _shape=shape, _derived={})

    @property
    def pairs(self) -> Array:
        pairs: Array = vars(self)["_pairs"]
        return pairs

    @property
    def info(self) -> TensorInfo:
        return TensorInfo(vars(self)["_shape"], self.pairs.dtype)

    def widened(self) -> Array:
        return nibbles(self.pairs)[: self.info.size].reshape(self.info.dims)

    def read(self) -> Array:
        if "_value" not in vars(self):
            vars(self)["_value"] = ConstantDescriptor(self.widened()).read()
        value: Array = vars(self)["_value"]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return ConstantDescriptor, (self.read(),)


Nibbles.layer_type = ConstantDescriptor.layer_type
