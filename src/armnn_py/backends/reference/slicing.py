"""Taking parts of a tensor."""

from __future__ import annotations

from armnn_py.backends.reference.movement import unless_type_is_kept
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert
from armnn_py.graph import Array
from armnn_py.layers.slicing import SlicingBase, SplitterDescriptor


@implements(SlicingBase, refusal=unless_type_is_kept)
def take_parts(node: Node[SlicingBase], x: Array) -> list[Array]:
    return [x[index] for index in node.descriptor.indices(x.shape)]


@implements(SplitterDescriptor)
def split(node: Node[SplitterDescriptor], x: Array) -> list[Array]:
    return [convert(part, node.inputs[0], info) for part, info in zip(take_parts(node, x), node.outputs, strict=True)]
