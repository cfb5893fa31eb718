"""The base of all descriptors, and the four that the graph itself needs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from armnn_py.graph.tensor import Array, Shape, TensorInfo
from armnn_py.record import Record

DimensionNames: TypeAlias = tuple[str | None, ...]
Workload: TypeAlias = Callable[[list[Array]], list[Array]]
"""Runs one layer: an array per input slot in, an array per output slot out."""


class Descriptor(Record):
    """What a layer does: its type, its parameters and its shape rule.

    The rules raise LayerValidationError for inputs that they cannot take. They must accept open
    dimensions, and are not asked for shapes while an input's rank is unknown.
    """

    layer_type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.layer_type = cls.__name__.removesuffix("Descriptor")

    @property
    def input_count(self) -> int | None:
        """How many inputs the layer takes; None for one or more."""
        return 1

    @property
    def output_count(self) -> int:
        return 1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        """The shape of each output. By default, that of the first input."""
        return [inputs[0]] * self.output_count

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        """The type and quantisation that each output has unless it declares its own; shapes are ignored."""
        return [inputs[0]] * self.output_count


class SourceBase(Descriptor):
    """A layer without inputs, whose output is always declared."""

    @property
    def input_count(self) -> int:
        return 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return [None]


class InputDescriptor(SourceBase):
    """Where a caller's array, or the state that the last call left, enters."""

    binding_id: int = 0
    default_shape: Shape | None = None
    is_state: bool = False
    dimension_names: DimensionNames = ()


class OutputDescriptor(Descriptor):
    """Where a result, or the next value of the state with the same binding id, leaves."""

    binding_id: int = 0
    is_state: bool = False
    dimension_names: DimensionNames = ()

    @property
    def output_count(self) -> int:
        return 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return []


class ConstantDescriptor(SourceBase):
    """A read-only array of any strides.

    Copies of a network share the descriptor, so `derived` is where a backend keeps what it makes
    from the value (packed weights) for as long as any of them lives.
    """

    def __init__(self, value: Array) -> None:
        view = value.view()
        view.setflags(write=False)
        vars(self).update(_value=view, _derived={})

    def read(self) -> Array:
        value: Array = self.__dict__["_value"]
        return value

    @property
    def value(self) -> Array:
        return self.read()

    @property
    def derived(self) -> dict[Hashable, Any]:
        derived: dict[Hashable, Any] = self.__dict__["_derived"]
        return derived

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.read(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConstantDescriptor):
            return False
        mine, theirs = self.read(), other.read()
        return mine is theirs or (mine.dtype == theirs.dtype and np.array_equal(mine, theirs, equal_nan=True))

    def __hash__(self) -> int:
        value = self.read()
        return hash((value.shape, value.dtype))

    def __repr__(self) -> str:
        value = self.read()
        return f"ConstantDescriptor({value.dtype}{list(value.shape)})"


class PreCompiledDescriptor(Descriptor):
    """A backend's own workload, standing for the subgraph that it was made from."""

    num_inputs: int = 1
    num_outputs: int = 1
    workload: Workload | None = None

    @property
    def input_count(self) -> int:
        return self.num_inputs

    @property
    def output_count(self) -> int:
        return self.num_outputs

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return [None] * self.num_outputs

    def __repr__(self) -> str:
        return f"PreCompiledDescriptor(num_inputs={self.num_inputs}, num_outputs={self.num_outputs})"
