"""A network's inputs and outputs as PyArmNN describes them: with every size known."""

from __future__ import annotations

from typing import Literal, TypeAlias

import armnn_py as ann
from armnn_py.compat.pyarmnn.tensor_info import info_from_native
from armnn_py.compat.pyarmnn.tensors import Binding

Side: TypeAlias = Literal["input", "output"]

_LENIENT = ann.OptimizerOptions(shape_inference_method=ann.ShapeInferenceMethod.INFER_AND_VALIDATE)


class Bindings:
    """Open dimensions take the file's default, or 1."""

    def __init__(self, network: ann.Network) -> None:
        self._network, self._is_resolved = network, False

    def names(self, side: Side) -> tuple[str, ...]:
        return tuple(name for name, _, _ in self._tensors(side))

    def by_name(self, side: Side, name: str) -> Binding:
        if name not in (names := self.names(side)):
            raise ann.InvalidArgumentError(
                f"No {side} binding found for the name {name!r}. Possible {side}s are: [{', '.join(map(repr, names))}]"
            )
        return self._binding(side, names.index(name))

    def by_id(self, side: Side, binding_id: int) -> Binding:
        if binding_id not in (ids := [each for _, each, _ in self._tensors(side)]):
            raise ann.InvalidArgumentError(f"No {side} layer is associated with id {binding_id}; the ids are {ids}")
        return self._binding(side, ids.index(binding_id))

    def _tensors(self, side: Side) -> list[tuple[str, int, ann.TensorInfo]]:
        if side == "input":
            return [(layer.name, layer.descriptor.binding_id, layer.output.info) for layer in self._network.inputs]
        return [(layer.name, layer.descriptor.binding_id, layer.inputs[0].info) for layer in self._network.outputs]

    def _binding(self, side: Side, position: int) -> Binding:
        if not (self._is_resolved or self._tensors(side)[position][2].is_static):
            self._network, self._is_resolved = ann.optimize(self._network, ("CpuRef",), _LENIENT), True
        name, binding_id, info = self._tensors(side)[position]
        return binding_id, info_from_native(info, name)
