"""Resource variables, in which streaming models keep their state, as a network's states."""

from __future__ import annotations

from typing import Final, TypeAlias

import numpy as np

from armnn_py.graph import Network, OutputSlot, TensorInfo
from armnn_py.layers.elementwise import SelectDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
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


class Variables:
    """The value of each variable at the present point of the graph."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._values: dict[Key, OutputSlot] = {}
        self._initial: dict[Key, OutputSlot] = {}
        self._states: dict[Key, OutputSlot] = {}
        self._has_run: OutputSlot | None = None
        self.assigning_subgraphs: set[int] = set()

    @property
    def has_state(self) -> bool:
        return bool(self._states)

    def assign(self, key: Key, value: OutputSlot) -> None:
        self._values[key] = value

    def keep_as_initial(self) -> None:
        """What has been assigned so far holds only at the start of the first call."""
        require(not self._states, "it comes after a variable was read")
        self._initial, self._values = self._initial | self._values, {}

    def read(self, key: Key, info: TensorInfo) -> OutputSlot:
        if key not in self._values:
            require(key in self._initial, f"the variable {key[1]!r} is read before it has a value")
            self._values[key] = self._carried(key, self._retyped(self._initial[key], info))
        return self._retyped(self._values[key], info)

    def finish(self) -> None:
        for key, state in self._states.items():
            value = self._values[key]
            require(value.info.shape == state.shape or not value.info.is_static, f"{key[1]!r} changes its shape")
            self._network.update_state(state, self._retyped(value, state.info))
        if self._has_run is not None:
            self._network.update_state(self._has_run, self._network.add_constant(np.True_))

    def _carried(self, key: Key, initial: OutputSlot) -> OutputSlot:
        """What the last call left, or the initial value. States themselves start as zero."""
        require(initial.info.is_static, f"the initial value of the variable {key[1]!r} has no fixed shape")
        state = self._states[key] = self._network.add_state(initial.info, key[1])
        if initial.value is not None and not initial.info.dequantize(initial.value).any():
            return state
        self._has_run = self._has_run or self._network.add_state(TensorInfo((), bool), "has_run")
        chosen: OutputSlot = self._network.add(SelectDescriptor(), self._has_run, state, initial, name=key[1])
        return chosen

    def _retyped(self, value: OutputSlot, info: TensorInfo) -> OutputSlot:
        """A variable holds stored values, whatever quantisation each end states."""
        require(value.info.dtype == info.dtype, f"a variable holds both {value.info.dtype} and {info.dtype}")
        if value.info.same_type(info):
            return value
        if value.value is not None:
            return self._network.add_constant(value.value, info.quantization, copy=False)
        same: OutputSlot = self._network.add(ReshapeDescriptor(value.shape), value, output_info=info.with_shape(None))
        return same
