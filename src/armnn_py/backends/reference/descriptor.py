"""The layers that the graph itself defines. Inputs and outputs are the runtime's to bind."""

from __future__ import annotations

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.graph import Array, ConstantDescriptor, PreCompiledDescriptor


@implements(ConstantDescriptor)
def constant(node: Node[ConstantDescriptor]) -> Array:
    return node.descriptor.read()


@implements(
    PreCompiledDescriptor,
    refusal=lambda node: None if node.descriptor.workload else "it has no workload",
    has_effects=True,
)
def pre_compiled(node: Node[PreCompiledDescriptor], *inputs: Array) -> list[Array]:
    assert node.descriptor.workload is not None
    return node.descriptor.workload(list(inputs))
