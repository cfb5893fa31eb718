"""The backend, and the workload that wraps each function."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from armnn_py.backends.base import Backend
from armnn_py.backends.reference.registry import Implementation, Node, find
from armnn_py.backends.reference.values import store, stored
from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.graph import AnyLayer, Array, Descriptor, TensorInfo, Workload


class CpuRef(Backend):
    """The reference that other backends are tested against, and the fallback for what they decline."""

    id = "CpuRef"
    takes_traced_sizes = True
    known_options = MappingProxyType({})

    def refusal(self, layer: AnyLayer) -> str | None:
        implementation = find(type(layer.descriptor))
        if implementation is None:
            return f"there is no function for {layer.type} layers"
        if not implementation.takes_complex and any(slot.info.dtype.kind == "c" for slot in layer.inputs):
            return f"{layer.type} is not defined for complex numbers"
        return implementation.refusal(Node(layer)) if implementation.refusal else None

    def create_workload(self, layer: AnyLayer) -> Workload:
        implementation, reason = find(type(layer.descriptor)), self.refusal(layer)
        if implementation is None or reason is not None:
            raise UnsupportedError(f"CpuRef cannot run {layer}: {reason}")
        return _Workload(Node(layer), implementation)


def _workload_of(node: Node[Descriptor]) -> _Workload:
    implementation = find(type(node.descriptor))
    assert implementation is not None
    return _Workload(node, implementation)


class _Workload:
    """Gives new, writable, C-contiguous arrays of the declared types, which share memory with nothing."""

    def __init__(self, node: Node[Descriptor], implementation: Implementation) -> None:
        self.node, self.function, self.reads = node, implementation.function, implementation.reads
        self.is_idle = not implementation.has_effects and all(info.size == 0 for info in node.outputs)

    def __reduce__(self) -> tuple[object, ...]:
        return _workload_of, (self.node,)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        with np.errstate(all="ignore"):
            outputs: list[Array] = []
            for result, info in zip(self._compute(inputs), self.node.outputs, strict=True):
                array = self._as_stored(np.asarray(result), info)
                is_shared = not array.flags.owndata or any(array is other for other in (*inputs, *outputs))
                outputs.append(array.copy() if is_shared or not array.flags.carray else array)
            return outputs

    def _compute(self, inputs: list[Array]) -> Sequence[Array]:
        if self.is_idle:
            return [np.empty(info.dims, info.dtype) for info in self.node.outputs]
        operands = [self.reads(np.asarray(array), info) for array, info in zip(inputs, self.node.inputs, strict=True)]
        try:
            results = self.function(self.node, *operands)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{self.node.label}: {error}") from None
        return results if isinstance(results, tuple | list) else [results]

    def _as_stored(self, result: Array, info: TensorInfo) -> Array:
        if self.reads is not stored:
            return store(result, info)
        return result if result.dtype == info.dtype else store(result, TensorInfo(None, info.dtype))
