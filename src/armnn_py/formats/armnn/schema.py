"""The tables of a `.armnn` file that every layer shares, and the kinds of field that descriptors use."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Final

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import (
    BOOL,
    F32,
    I8,
    I16,
    I32,
    I64,
    STRING,
    U32,
    Kind,
    Scalar,
    Struct,
    Table,
    Union,
    Vector,
)
from armnn_py.graph import Quantization
from armnn_py.limits import limits

IDENTIFIER: Final = b"ARMN"

SOFTMAX_UINT8: Final = Quantization(1 / 256)
"""What Arm NN gives a uint8 Softmax, whatever its file says."""


class Target(StrEnum):
    """The Arm NN that a file is written for."""

    NEWEST = "newest"
    V20_08 = "20.08"


class Choice(Scalar):
    """An enum, by its members in the wire's order: those that Arm NN 20.08 knows, and the newer ones."""

    def __init__(self, older: tuple[StrEnum, ...], newer: tuple[StrEnum, ...], default: float = 0) -> None:
        super().__init__("b", default)
        self.older, self.newer, self.members = older, newer, older + newer

    def __call__(self, default: float) -> Choice:
        return Choice(self.older, self.newer, default)

    def knows(self, member: StrEnum, target: Target) -> bool:
        return member in (self.members if target is Target.NEWEST else self.older)


class Pairs(Vector):
    """(before, after) pairs, stored flat."""

    def __init__(self) -> None:
        super().__init__(U32)


def decode_field(name: str, kind: Kind, stored: Any) -> Any:
    """A stored value as a descriptor holds it."""
    if isinstance(kind, Choice):
        if not 0 <= stored < len(kind.members):
            raise UnsupportedError(f"{name} {stored}")
        return kind.members[stored]
    if isinstance(kind, Pairs):
        if len(stored) % 2:
            raise ParseError(f"its {name} holds {len(stored)} numbers, which do not make pairs")
        return stored.reshape(-1, 2)
    return stored


def encode_field(kind: Kind, value: Any) -> Any:
    if isinstance(kind, Choice):
        return kind.members.index(value)
    return [number for pair in value for number in pair] if isinstance(kind, Pairs) else value


PER_AXIS: Final = Vector(U32, check=limits.check_rank)

TENSOR_INFO: Final = Table(
    "TensorInfo",
    dimensions=PER_AXIS,
    data_type=I8,
    scale=F32(1),
    offset=I32,
    scales=Vector(F32),
    axis=U32,
    dimensionality=U32(1),
    specificity=Vector(BOOL, check=limits.check_rank),
    is_constant=None,
)
DATA_TAGS: Final = {1: 1, 2: 2, 4: 3, 8: 4}
"""The member of a constant's data union, by the size of an element."""

_DATA = {DATA_TAGS[each.dtype.itemsize]: Table("Data", data=Vector(each, alignment=16)) for each in (I8, I16, I32, I64)}
CONST_TENSOR: Final = Table("ConstTensor", info=TENSOR_INFO, data=Union(_DATA))

_INPUT_SLOT = Table(
    "InputSlot", index=U32, connection=Struct(layer=U32, slot=U32), is_overridden=BOOL, overridden_info=TENSOR_INFO
)
_OUTPUT_SLOT = Table("OutputSlot", index=U32, info=TENSOR_INFO)
LAYER_BASE: Final = Table(
    "LayerBase", index=U32, name=STRING, layer_type=U32, inputs=Vector(_INPUT_SLOT), outputs=Vector(_OUTPUT_SLOT)
)
BINDABLE_BASE: Final = Table("BindableLayerBase", base=LAYER_BASE, binding_id=I32)


def graph_table(layers: dict[int, Table]) -> Table:
    """The root table, given each tag's layer table."""
    return Table(
        "SerializedGraph",
        layers=Vector(Table("AnyLayer", layer=Union(layers)), check=limits.check_layers),
        input_ids=Vector(I32),
        output_ids=Vector(I32),
        versions=Table("FeatureCompatibilityVersions", binding_ids=U32, weights_layout=U32, constants_as_inputs=U32),
    )
