"""What a target cannot hold although the schema has a place for it."""

from __future__ import annotations

from collections.abc import Iterator

from armnn_py import layers
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.armnn.tensors import tensor_refusal
from armnn_py.graph import AnyLayer


def refusals(layer: AnyLayer, target: Target) -> Iterator[str]:
    yield from filter(None, (tensor_refusal(slot.info, target) for slot in layer.outputs))
