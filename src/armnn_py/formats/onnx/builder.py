"""What the translation of one node works with: its context, and short ways to add common layers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from armnn_py.formats.bodies import Body
from armnn_py.formats.onnx.document import Graph
from armnn_py.formats.tables import add_range
from armnn_py.formats.waiting import NotKnownYet, known_array, ranked_shape, static_shape
from armnn_py.graph import OPEN, Array, Descriptor, Network, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    ElementwiseBinaryDescriptor,
    ElementwiseUnaryDescriptor,
    SelectDescriptor,
    UnaryOperation,
)
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.reduction import ReduceDescriptor, ReduceOperation
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.layers.shapes import can_reshape_to, normalize_axis, product, require
from armnn_py.layers.slicing import SliceDescriptor, Span, StridedSliceDescriptor, span
from armnn_py.limits import limits
from armnn_py.sizes import is_traced, provably_equal

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Slot: TypeAlias = OutputSlot
Ints: TypeAlias = tuple[int, ...]
Floats: TypeAlias = tuple[float, ...]
Term: TypeAlias = OutputSlot | Array | float

_FARTHEST = 2**31 - 1
_BINARY = {operation: ElementwiseBinaryDescriptor(operation) for operation in BinaryOperation}
_CAST = CastDescriptor(saturate=False)


class Subgraphs(Protocol):
    def call(self, graph: Graph, inputs: Sequence[Slot]) -> list[Slot]:
        """Translates a subgraph in place and returns its outputs, without quantisation."""

    def nested(self, op: Builder) -> tuple[Body, Builder]:
        """A new network that sees this one's names, and a Builder for the same node in it."""


class Builder:
    """Adds the layers for one node, all under its name.

    `inputs` has None for each that the node omits, and `wanted` says which outputs it names.
    """

    def __init__(
        self,
        network: Network,
        subgraphs: Subgraphs,
        operator: str,
        version: int,
        name: str,
        inputs: Sequence[Slot | None],
        attributes: Mapping[str, Any],
        wanted: Sequence[bool],
    ) -> None:
        self.network, self.subgraphs = network, subgraphs
        self.operator, self.version, self.name = operator, version, name
        self.inputs, self.attributes, self.wanted = list(inputs), attributes, wanted

    def input(self, position: int) -> Slot | None:
        return self.inputs[position] if position < len(self.inputs) else None

    @property
    def first(self) -> Slot:
        """The first input, which the operator requires."""
        slot = self.inputs[0]
        assert slot is not None
        return slot

    def wants(self, output: int) -> bool:
        return output < len(self.wanted) and self.wanted[output]

    # Knowledge that may have to wait

    def shape(self, x: Slot) -> Shape:
        return ranked_shape(x)

    def rank(self, x: Slot) -> int:
        return len(self.shape(x))

    def axis(self, x: Slot, axis: int) -> int:
        """An axis of `x`, counted from the front."""
        return normalize_axis(axis, self.rank(x))

    def sizes(self, x: Slot) -> Shape:
        """A shape with no open dimension."""
        return static_shape(x)

    def size(self, x: Slot, axis: int) -> int:
        size = self.shape(x)[self.axis(x, axis)]
        return self.sizes(x)[axis] if size == OPEN else size

    def values(self, x: Slot) -> Array:
        """The data of one of the node's inputs."""
        return known_array(x)

    # Layers

    def add(self, descriptor: Descriptor, *inputs: Slot, output: TensorInfo | None = None) -> Slot:
        slot: Slot = self.network.add(descriptor, *inputs, name=self.name, output_info=output)
        return slot

    def add_many(
        self, descriptor: Descriptor, *inputs: Slot, outputs: Sequence[TensorInfo] | None = None
    ) -> list[Slot]:
        slots = self.network.add(descriptor, *inputs, name=self.name, output_info=outputs)
        return [slots] if isinstance(slots, OutputSlot) else list(slots)

    def constant(
        self, value: ArrayLike, dtype: DTypeLike | None = None, quantization: Quantization | None = None
    ) -> Slot:
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.asarray(value) if dtype is None else np.asarray(value).astype(dtype, copy=False)
        return self.network.add_constant(array, quantization, self.name, copy=False)

    def filled(self, shape: Sequence[int], value: ArrayLike, dtype: DTypeLike) -> Slot:
        require(all(size >= 0 for size in shape), f"the shape {list(shape)} is negative")
        limits.check_tensor(shape, np.dtype(dtype).itemsize)
        if is_traced(tuple(shape)):
            return self.add(BroadcastToDescriptor(tuple(shape)), self.constant(value, dtype))
        return self.constant(np.broadcast_to(np.asarray(value).astype(dtype), shape))

    def positions(self, count: int, trailing_axes: int = 0) -> Slot:
        """0, 1, ... count - 1, along an axis with others of size 1 after it."""
        return self.reshape(add_range(self.network, count, 0, 1, np.int64, self.name), (count,) + (1,) * trailing_axes)

    def cast(self, x: Slot, dtype: DTypeLike) -> Slot:
        return x if x.info.dtype == dtype else self.convert(_CAST, x, dtype)

    def convert(self, descriptor: Descriptor, x: Slot, dtype: DTypeLike, label: Quantization | None = None) -> Slot:
        """A layer that changes only the type, and so has no shape to infer."""
        return self.network.add_layer(descriptor, [x], [x.info.with_type(dtype, label)], self.name).output

    def labelled(self, x: Slot, quantization: Quantization | None) -> Slot:
        return relabel(self.network, x, quantization, self.name)

    # Arithmetic, in which a number takes the type of the tensor beside it

    def _operands(self, *terms: Term) -> list[Slot]:
        dtype = next(term.info.dtype for term in terms if isinstance(term, OutputSlot))
        return [term if isinstance(term, OutputSlot) else self.constant(term, dtype) for term in terms]

    def binary(self, operation: BinaryOperation, a: Term, b: Term) -> Slot:
        return self.add(_BINARY[operation], *self._operands(a, b))

    def plus(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.ADD, a, b)

    def minus(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.SUB, a, b)

    def times(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.MUL, a, b)

    def over(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.DIV, a, b)

    def maximum(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.MAXIMUM, a, b)

    def minimum(self, a: Term, b: Term) -> Slot:
        return self.binary(BinaryOperation.MINIMUM, a, b)

    def scaled(self, x: Slot, factor: float) -> Slot:
        return x if factor == 1 else self.times(x, factor)

    def unary(self, operation: UnaryOperation, x: Slot) -> Slot:
        return self.add(ElementwiseUnaryDescriptor(operation), x)

    def activation(self, function: ActivationFunction, x: Slot, a: float = 0.0, b: float = 0.0) -> Slot:
        return self.add(ActivationDescriptor(function, a, b), x)

    def compare(self, operation: ComparisonOperation, a: Term, b: Term) -> Slot:
        return self.add(ComparisonDescriptor(operation), *self._operands(a, b))

    def less(self, a: Term, b: Term) -> Slot:
        return self.compare(ComparisonOperation.LESS, a, b)

    def equal(self, a: Term, b: Term) -> Slot:
        return self.compare(ComparisonOperation.EQUAL, a, b)

    def where(self, condition: Slot, a: Term, b: Term) -> Slot:
        return self.add(SelectDescriptor(), condition, *self._operands(a, b))

    def reduce(self, operation: ReduceOperation, x: Slot, axes: Sequence[int], keep_dims: bool = True) -> Slot:
        """Reduces exactly the listed axes."""
        return self.add(ReduceDescriptor(tuple(axes), keep_dims, operation), x) if axes else x

    # Movement, which keeps open dimensions open

    def reshape(self, x: Slot, shape: Sequence[int]) -> Slot:
        """Two open dimensions, or one beside a zero, are more than a Reshape can say."""
        target = tuple(shape)
        if not can_reshape_to(target):
            raise NotKnownYet(sizes=True)
        if x.value is not None and OPEN not in target and not is_traced(target) and math.prod(target) == x.value.size:
            return self.constant(x.value.reshape(target), quantization=x.info.quantization)
        return x if x.info.is_static and provably_equal(x.shape, target) else self.add(ReshapeDescriptor(target), x)

    def transpose(self, x: Slot, axes: Sequence[int]) -> Slot:
        moved = self.add(TransposeDescriptor(tuple(axes)), x)
        if x.value is None:
            return moved
        return self.constant(x.value.transpose(axes), quantization=moved.info.quantization)

    def move_axis(self, x: Slot, source: int, destination: int) -> Slot:
        source, destination = self.axis(x, source), self.axis(x, destination)
        axes = [axis for axis in range(self.rank(x)) if axis != source]
        return x if source == destination else self.transpose(x, [*axes[:destination], source, *axes[destination:]])

    def unsqueeze(self, x: Slot, axes: Sequence[int]) -> Slot:
        """Inserts axes of size 1, at these positions of the result."""
        rank, sizes = self.rank(x) + len(axes), iter(x.shape)
        limits.check_rank(rank)
        new = {normalize_axis(axis, rank) for axis in axes}
        require(len(new) == len(axes), f"the axes {list(axes)} repeat")
        return self._change_rank(x, [1 if axis in new else next(sizes) for axis in range(rank)], "new_axis_mask", new)

    def squeeze(self, x: Slot, axes: Sequence[int]) -> Slot:
        """Drops axes that are known to be of size 1."""
        gone = {self.axis(x, axis) for axis in axes}
        require(all(self.size(x, axis) == 1 for axis in gone), f"axes {list(axes)} of {x.info} are not all of size 1")
        kept = [size for axis, size in enumerate(self.shape(x)) if axis not in gone]
        return self._change_rank(x, kept, "shrink_axis_mask", gone)

    def _change_rank(self, x: Slot, shape: list[int], mask: str, axes: set[int]) -> Slot:
        if not axes:
            return x
        if can_reshape_to(shape):
            return self.reshape(x, shape)
        count, chosen = max(axes) + 1, sum(1 << axis for axis in axes)
        others = (1 << count) - 1 - chosen
        whole = StridedSliceDescriptor((0,) * count, (1,) * count, (1,) * count, others, others)
        return self.add(whole.replace(**{mask: chosen}), x)

    def flatten(self, x: Slot, start: int, stop: int) -> Slot:
        """Merges the axes from `start` up to `stop` into one."""
        shape = self.shape(x)
        if stop - start <= 1:
            return x if stop > start else self.unsqueeze(x, [start])
        return self.reshape(x, (*shape[:start], product(shape[start:stop]), *shape[stop:]))

    def concat(self, parts: Sequence[Slot], axis: int) -> Slot:
        return parts[0] if len(parts) == 1 else self.add(ConcatDescriptor(axis), *parts)

    def slice(self, x: Slot, cuts: Mapping[int, slice]) -> Slot:
        """Python's slices, by axis."""
        shape = self.shape(x)
        by_axis = {self.axis(x, axis): cut for axis, cut in cuts.items()}
        if all(cut.step in (None, 1) and shape[axis] != OPEN for axis, cut in by_axis.items()):
            spans = [
                span(by_axis[axis], size) if axis in by_axis else Span(0, size, 1) for axis, size in enumerate(shape)
            ]
            begin, size = tuple(each.start for each in spans), tuple(each.length for each in spans)
            return x if provably_equal(size, shape) else self.add(SliceDescriptor(begin, size), x)
        every = [by_axis.get(axis, slice(None)) for axis in range(len(shape))]
        descriptor = StridedSliceDescriptor(
            begin=tuple(_within_int32(0 if cut.start is None else cut.start) for cut in every),
            end=tuple(_within_int32(0 if cut.stop is None else cut.stop) for cut in every),
            stride=tuple(_within_int32(cut.step or 1) for cut in every),
            begin_mask=sum(1 << axis for axis, cut in enumerate(every) if cut.start is None),
            end_mask=sum(1 << axis for axis, cut in enumerate(every) if cut.stop is None),
        )
        return self.add(descriptor, x)

    def part(self, x: Slot, axis: int, start: int | None, stop: int | None, step: int | None = None) -> Slot:
        return self.slice(x, {axis: slice(start, stop, step)})

    def pick(self, x: Slot, axis: int, index: int) -> Slot:
        """One position of an axis of known size, without that axis."""
        return self.squeeze(self.part(x, axis, index, index + 1), [axis])


def relabel(network: Network, x: Slot, quantization: Quantization | None, name: str) -> Slot:
    """The same stored values with another quantisation. In ONNX that belongs to operators, not to tensors."""
    if x.info.quantization == quantization:
        return x
    if x.value is not None:
        return network.add_constant(x.value, quantization, x.layer.name, copy=False)
    if isinstance(x.layer.descriptor, CastDescriptor) and x.layer.inputs[0].info.dtype == x.info.dtype:
        return relabel(network, x.layer.inputs[0], quantization, name)
    info = x.info.with_type(x.info.dtype, quantization)
    return network.add_layer(_CAST, [x], [info], name).output


def _within_int32(index: int) -> int:
    return max(-_FARTHEST, min(index, _FARTHEST))
