"""The layers that the graph itself defines."""

from __future__ import annotations

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array, ConstantDescriptor, InputDescriptor, OutputDescriptor, PreCompiledDescriptor


@implements(ConstantDescriptor)
def constant(node: Node[ConstantDescriptor]) -> Array:
    return node.descriptor.value


@implements(InputDescriptor, OutputDescriptor)
def binding(node: Node[InputDescriptor | OutputDescriptor], *inputs: Array) -> Array:
    raise InvalidArgumentError("it is bound to a caller's array, not computed")


@implements(PreCompiledDescriptor, refusal=lambda node: None if node.descriptor.workload else "it has no workload")
def pre_compiled(node: Node[PreCompiledDescriptor], *inputs: Array) -> list[Array]:
    assert node.descriptor.workload is not None
    return node.descriptor.workload(list(inputs))
