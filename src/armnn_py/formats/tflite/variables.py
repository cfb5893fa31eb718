"""Resource variables, in which streaming models keep their state, as a network's states."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Final, TypeAlias

import numpy as np

from armnn_py.formats.bodies import Body
from armnn_py.graph import Network, OutputSlot, TensorInfo
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import SelectDescriptor
from armnn_py.layers.shapes import require

VARIABLE_OPERATORS: Final = {
    "VAR_HANDLE": "VarHandle",
    "CALL_ONCE": "CallOnce",
    "READ_VARIABLE": "",
    "ASSIGN_VARIABLE": "",
}
"""Each with the name of its options."""

Key: TypeAlias = tuple[str, str]
"""A variable's container and name."""

Value: TypeAlias = OutputSlot | Key
"""A tensor, or the handle of a variable."""


class Variables(ABC):
    """The value of each variable at the present point of a network."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.assigned: dict[Key, OutputSlot] = {}
        self._entering: dict[Key, OutputSlot] = {}

    def assign(self, key: Key, value: OutputSlot) -> None:
        self.assigned[key] = value

    def read(self, key: Key, info: TensorInfo) -> OutputSlot:
        return retyped(self.body.network, self.assigned.get(key) or self._at_start(key, info), info)

    def _at_start(self, key: Key, info: TensorInfo) -> OutputSlot:
        if key not in self._entering:
            self._entering[key] = self._enter(key, info)
        return self._entering[key]

    @abstractmethod
    def _enter(self, key: Key, info: TensorInfo) -> OutputSlot:
        """Adds the tensor that holds a variable before the network assigns to it."""


class ModelVariables(Variables):
    """Those of the outermost network, which keeps them as states."""

    def __init__(self, network: Network) -> None:
        super().__init__(Body(network))
        self._network = network
        self._initial: dict[Key, OutputSlot] = {}
        self._states: dict[Key, OutputSlot] = {}
        self._has_run: OutputSlot | None = None

    @property
    def has_state(self) -> bool:
        return bool(self._states)

    def start_at_zero(self, key: Key, info: TensorInfo) -> None:
        if key not in self._initial:
            zeros = np.broadcast_to(info.quantize(0), info.dims)
            self._initial[key] = self._network.add_constant(zeros, info.quantization, copy=False)

    def keep_as_initial(self) -> None:
        """What has been assigned so far holds only at the start of the first call."""
        require(not self._states, "it comes after a variable was read")
        self._initial, self.assigned = self._initial | self.assigned, {}

    def finish(self) -> None:
        for key, state in self._states.items():
            value = self.read(key, state.info)
            require(value.info.shape == state.shape or not value.info.is_static, f"{key[1]!r} changes its shape")
            self._network.update_state(state, value)
        if self._has_run is not None:
            self._network.update_state(self._has_run, self._network.add_constant(np.True_))

    def _enter(self, key: Key, info: TensorInfo) -> OutputSlot:
        """What the last call left, or the initial value. States themselves start as zero."""
        require(key in self._initial, f"the variable {key[1]!r} is read before it has a value")
        initial = retyped(self._network, self._initial[key], info)
        require(initial.info.is_static, f"the initial value of the variable {key[1]!r} has no fixed shape")
        state = self._states[key] = self._network.add_state(initial.info, key[1])
        if initial.value is not None and not initial.info.dequantize(initial.value).any():
            return state
        self._has_run = self._has_run or self._network.add_state(TensorInfo((), bool), "has_run")
        chosen: OutputSlot = self._network.add(SelectDescriptor(), self._has_run, state, initial, name=key[1])
        return chosen


class BodyVariables(Variables):
    """Those of a branch or a loop's body, which takes them as further inputs."""

    def __init__(self, outer: Variables) -> None:
        super().__init__(outer.body.nested())
        self._outer = outer
        self._positions: dict[Key, int] = {}

    def position(self, key: Key, info: TensorInfo) -> int:
        """Which operand a variable is."""
        self._at_start(key, info)
        return self._positions[key]

    def _enter(self, key: Key, info: TensorInfo) -> OutputSlot:
        self._positions[key] = len(self.body.operands)
        return self.body.add_carried(self._outer.read(key, info))


def retyped(network: Network, value: OutputSlot, info: TensorInfo) -> OutputSlot:
    """Variables and subgraphs hand on stored values, whatever quantisation each end states."""
    require(value.info.dtype == info.dtype, f"one tensor holds both {value.info.dtype} and {info.dtype}")
    if value.info.same_type(info):
        return value
    if value.value is not None:
        return network.add_constant(value.value, info.quantization, copy=False)
    same: OutputSlot = network.add(CastDescriptor(saturate=False), value, output_info=info.with_shape(None))
    return same
