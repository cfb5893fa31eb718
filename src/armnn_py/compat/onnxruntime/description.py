"""A model's inputs, outputs and metadata in ONNX Runtime's terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from armnn_py.runtime.arguments import Binding

_ELEMENT_NAMES = {"float32": "float", "float64": "double"}


class NodeArg(NamedTuple):
    """An open dimension is its name, or None. The shape is empty if even the rank is unknown."""

    name: str
    type: str
    shape: list[int | str | None]


class ModelMetadata(NamedTuple):
    custom_metadata_map: dict[str, str]
    description: str = ""
    domain: str = ""
    graph_description: str = ""
    graph_name: str = ""
    producer_name: str = ""
    version: int = 2**63 - 1


def tensor_type(dtype: np.dtype[Any]) -> str:
    return f"tensor({'string' if dtype.kind in 'OU' else _ELEMENT_NAMES.get(dtype.name, dtype.name)})"


def describe_input(binding: Binding, named_sizes: Mapping[str, int]) -> NodeArg:
    return NodeArg(binding.name, tensor_type(binding.dtype), _shape(binding, (), named_sizes))


def describe_output(binding: Binding, named_sizes: Mapping[str, int], metadata: Mapping[str, Any]) -> NodeArg:
    if keys := metadata.get("zipmaps", {}).get(binding.name):
        return NodeArg(binding.name, f"seq(map({'string' if isinstance(keys[0], str) else 'int64'},tensor(float)))", [])
    dtype = np.dtype(object) if binding.name in metadata.get("string_outputs", ()) else binding.dtype
    declared = metadata.get("declared_shapes", {}).get(binding.name, ())
    return NodeArg(binding.name, tensor_type(dtype), _shape(binding, declared, named_sizes))


def _shape(
    binding: Binding, declared: tuple[int | str | None, ...], named_sizes: Mapping[str, int]
) -> list[int | str | None]:
    """The sizes that are known, and for the rest what the file says."""
    known = binding.shape if binding.shape is not None else (-1,) * len(declared)
    stated = declared if len(declared) == len(known) else binding.dimension_names
    return [
        size if size >= 0 else named_sizes.get(other, other) if isinstance(other, str) else other
        for size, other in zip(known, stated, strict=True)
    ]
