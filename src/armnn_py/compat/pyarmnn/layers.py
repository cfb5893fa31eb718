"""The layers and slots of a network under construction. Nothing is checked until it is optimised."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import armnn_py as ann
from armnn_py.compat.pyarmnn.tensor_info import TensorInfo
from armnn_py.compat.pyarmnn.tensors import ConstTensor

T = TypeVar("T")

_guids = itertools.count()


def _item(items: Sequence[T], index: int) -> T:
    if not 0 <= index < len(items):
        raise ann.InvalidArgumentError(f"Invalid index {index} provided")
    return items[index]


class IInputSlot:
    def __init__(self) -> None:
        self.source: IOutputSlot | None = None

    def GetConnection(self) -> IOutputSlot | None:
        return self.source


class IOutputSlot:
    def __init__(self, owner: IConnectableLayer, index: int) -> None:
        self.owner, self._index = owner, index
        self._info: TensorInfo | None = None
        self._readers: list[IInputSlot] = []

    def Connect(self, destination: IInputSlot) -> int:
        """Gives the index of the new connection."""
        if destination.source is not None:
            raise ann.InvalidArgumentError("Tried to connect an output slot to an input slot that is already connected")
        destination.source = self
        self._readers.append(destination)
        return len(self._readers) - 1

    def Disconnect(self, slot: IInputSlot) -> None:
        if slot.source is self:
            self._readers.remove(slot)
            slot.source = None

    def GetNumConnections(self) -> int:
        return len(self._readers)

    def GetConnection(self, index: int) -> IInputSlot:
        return _item(self._readers, index)

    def SetTensorInfo(self, tensorInfo: TensorInfo) -> None:
        self._info = TensorInfo(tensorInfo)

    def GetTensorInfo(self) -> TensorInfo:
        return self._info or TensorInfo()

    def IsTensorInfoSet(self) -> bool:
        return self._info is not None

    def CalculateIndexOnOwner(self) -> int:
        return self._index

    def GetOwningLayerGuid(self) -> int:
        return self.owner.GetGuid()

    def __iter__(self) -> Iterator[IInputSlot]:
        return iter(self._readers)

    def __bool__(self) -> bool:
        return True

    __len__ = GetNumConnections
    __getitem__ = GetConnection


class IConnectableLayer:
    """`constants` are the tensors that came with the layer, by name. They follow its slots as inputs."""

    def __init__(
        self,
        descriptor: ann.Descriptor,
        name: str | None,
        slot_counts: tuple[int, int],
        constants: Mapping[str, ConstTensor | None],
    ) -> None:
        self.descriptor, self.constants = descriptor, constants
        self._name, self._guid = name or "", next(_guids)
        self.inputs = [IInputSlot() for _ in range(slot_counts[0])]
        self.outputs = [IOutputSlot(self, index) for index in range(slot_counts[1])]

    def GetName(self) -> str:
        return self._name

    def GetGuid(self) -> int:
        return self._guid

    def GetNumInputSlots(self) -> int:
        return len(self.inputs)

    def GetNumOutputSlots(self) -> int:
        return len(self.outputs)

    def GetInputSlot(self, index: int) -> IInputSlot:
        return _item(self.inputs, index)

    def GetOutputSlot(self, index: int) -> IOutputSlot:
        return _item(self.outputs, index)

    def __repr__(self) -> str:
        return f"{self.descriptor.layer_type} layer {self._name!r}"
