"""The nodes of a network, and the slots that join them."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Generic, TypeAlias, TypeVar

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph.descriptor import ConstantDescriptor, Descriptor
from armnn_py.graph.tensor import Array, Shape, TensorInfo

D_co = TypeVar("D_co", bound=Descriptor, covariant=True)

_guids, _arrivals = itertools.count(), itertools.count()


class OutputSlot:
    """One tensor: where it is made and who reads it."""

    __slots__ = ("consumers", "index", "info", "layer")

    def __init__(self, layer: AnyLayer, index: int, info: TensorInfo) -> None:
        self.layer, self.index, self.info = layer, index, info
        self.consumers: list[InputSlot] = []

    @property
    def shape(self) -> Shape:
        """The tensor's shape, which must be of known rank."""
        return self.info.shape or self.info.dims

    @property
    def is_constant(self) -> bool:
        return isinstance(self.layer.descriptor, ConstantDescriptor)

    @property
    def value(self) -> Array | None:
        """The data, if a Constant layer makes this tensor."""
        return self.read() if self.is_constant else None

    def read(self) -> Array:
        """The data of a constant. A model frees the weights that it has packed, so this may have to unpack them."""
        descriptor = self.layer.descriptor
        if not isinstance(descriptor, ConstantDescriptor):
            raise InvalidArgumentError(f"{self} is not a constant")
        return descriptor.read()

    @property
    def sole_consumer(self) -> AnyLayer | None:
        """The layer that reads this tensor, if exactly one input slot does."""
        return self.consumers[0].layer if len(self.consumers) == 1 else None

    def __repr__(self) -> str:
        return f"<output {self.index} of {self.layer}: {self.info}>"


class InputSlot:
    """One operand of a layer. It is always connected."""

    __slots__ = ("_arrival", "index", "layer", "source")

    def __init__(self, layer: AnyLayer, index: int, source: OutputSlot) -> None:
        self.layer, self.index, self.source = layer, index, source
        self._arrival = next(_arrivals)
        source.consumers.append(self)

    def _read_from(self, source: OutputSlot) -> None:
        """For the Network, which has taken the slot from its old source's consumers."""
        self.source = self.layer._inputs[self.index] = source
        self._arrival = next(_arrivals)
        source.consumers.append(self)

    def _leave(self) -> None:
        """Leaves the source's consumers. They may be thousands, but are sorted by arrival."""
        consumers = self.source.consumers
        del consumers[bisect_left(consumers, self._arrival, key=attrgetter("_arrival"))]

    def __repr__(self) -> str:
        return f"<input {self.index} of {self.layer}>"


class Layer(Generic[D_co]):
    """A descriptor applied to tensors. A Network makes and rewires its layers.

    `backend` is the id of the backend that runs the layer, once the optimizer has chosen one.
    `sources` names the layers of the original network that this one stands for.
    """

    __slots__ = ("_inputs", "backend", "descriptor", "guid", "input_slots", "name", "output", "outputs", "sources")

    output: OutputSlot
    """The first, and usually only, output. An Output layer has none."""

    def __init__(
        self, descriptor: D_co, inputs: Sequence[OutputSlot], output_infos: Sequence[TensorInfo], name: str
    ) -> None:
        self.descriptor, self.name, self.guid = descriptor, name, next(_guids)
        self.input_slots = tuple([InputSlot(self, index, source) for index, source in enumerate(inputs)])
        self.outputs = tuple([OutputSlot(self, index, info) for index, info in enumerate(output_infos)])
        self._inputs = list(inputs)
        if self.outputs:
            self.output = self.outputs[0]
        self.backend: str | None = None
        self.sources: tuple[str, ...] = (name,) if name else ()

    @property
    def type(self) -> str:
        """Arm NN's name for this kind of layer, such as "Convolution2d"."""
        return self.descriptor.layer_type

    @property
    def inputs(self) -> list[OutputSlot]:
        """The tensors that the layer reads."""
        return self._inputs.copy()

    def inferred_shapes(self) -> Sequence[Shape | None]:
        """What the descriptor's shape rule makes of the present inputs."""
        return infer_shapes(self.descriptor, self._inputs, self.name)

    def __repr__(self) -> str:
        return describe(self.descriptor, self.name)


AnyLayer: TypeAlias = Layer[Descriptor]


def describe(descriptor: Descriptor, name: str) -> str:
    """A layer as error messages name it."""
    return f"{descriptor.layer_type} layer {name!r}" if name else f"{descriptor.layer_type} layer"


def infer_shapes(descriptor: Descriptor, inputs: Sequence[OutputSlot], name: str) -> Sequence[Shape | None]:
    """Applies a shape rule, naming the layer if it objects."""
    shapes = [slot.info.shape for slot in inputs if slot.info.shape is not None]
    if len(shapes) < len(inputs):
        return [None] * descriptor.output_count
    try:
        return descriptor.output_shapes(shapes)
    except LayerValidationError as error:
        raise LayerValidationError(f"{describe(descriptor, name)}: {error}") from None
