"""The graph of layers that readers build, passes rewrite and backends run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph.descriptor import ConstantDescriptor, Descriptor, DimensionNames, InputDescriptor, OutputDescriptor
from armnn_py.graph.layer import AnyLayer, InputSlot, Layer, OutputSlot, describe, infer_shapes
from armnn_py.graph.metadata import read_entries
from armnn_py.graph.order import place_after_needs
from armnn_py.graph.strategy import Strategy, visit
from armnn_py.graph.tensor import Array, Quantization, Shape, TensorInfo, merge_shapes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

D = TypeVar("D", bound=Descriptor)
Operand: TypeAlias = OutputSlot | Array | np.generic


class Network:
    """A directed acyclic graph of layers. Iterating gives them in topological order.

    `metadata` holds what a file says beside its graph (labels, signatures); copies share its values.
    Loading passes on `lazy_metadata`, which is the same dict with some entries still `Unread`.
    """

    def __init__(self) -> None:
        self.inputs: list[Layer[InputDescriptor]] = []
        self.outputs: list[Layer[OutputDescriptor]] = []
        self.state_inputs: list[Layer[InputDescriptor]] = []
        self.state_outputs: list[Layer[OutputDescriptor]] = []
        self.lazy_metadata: dict[str, Any] = {}
        self._layers: dict[AnyLayer, None] = {}
        self._is_sorted = True

    @property
    def metadata(self) -> dict[str, Any]:
        return read_entries(self.lazy_metadata)

    @metadata.setter
    def metadata(self, entries: dict[str, Any]) -> None:
        self.lazy_metadata = entries

    # Building

    def add_input(
        self,
        info: TensorInfo,
        name: str = "",
        *,
        binding_id: int | None = None,
        default_shape: Shape | None = None,
        dimension_names: DimensionNames = (),
    ) -> OutputSlot:
        """Adds an input. `default_shape` gives the sizes that its open dimensions take if nobody says."""
        if not isinstance(info, TensorInfo):
            raise InvalidArgumentError(f"an input is described by a TensorInfo, not by {info!r}")
        binding_id = len(self.inputs) if binding_id is None else binding_id
        return self.add_layer(
            InputDescriptor(binding_id, default_shape, False, dimension_names), [], [info], name
        ).output

    def add_output(
        self, source: Operand, name: str = "", *, binding_id: int | None = None, dimension_names: DimensionNames = ()
    ) -> None:
        """Makes a tensor a result of the network."""
        binding_id = len(self.outputs) if binding_id is None else binding_id
        self.add_layer(OutputDescriptor(binding_id, False, dimension_names), [self._slot(source)], [], name)

    def add_constant(
        self, value: ArrayLike, quantization: Quantization | None = None, name: str = "", *, copy: bool = True
    ) -> OutputSlot:
        """Adds a constant. With `copy=False` the caller promises not to change the array."""
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise InvalidArgumentError(f"a constant must be an array: {error}") from None
        if copy or not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="))
        info = TensorInfo(array.shape, array.dtype, quantization)
        return self.add_layer(ConstantDescriptor(array), [], [info], name).output

    def add_state(self, info: TensorInfo, name: str = "") -> OutputSlot:
        """Adds a tensor that starts as real zero and then holds what `update_state` gave it in the last call."""
        return self.add_layer(InputDescriptor(len(self.state_inputs), is_state=True), [], [info], name).output

    def update_state(self, state: OutputSlot, value: OutputSlot) -> None:
        """Makes `value` what `state` holds in the next call."""
        descriptor = state.layer.descriptor
        if not (isinstance(descriptor, InputDescriptor) and descriptor.is_state):
            raise InvalidArgumentError(f"{state.layer} did not come from add_state")
        self.add_layer(OutputDescriptor(descriptor.binding_id, is_state=True), [value], [], state.layer.name)

    def add(
        self,
        descriptor: Descriptor,
        *inputs: Operand,
        name: str = "",
        output_info: TensorInfo | Sequence[TensorInfo] | None = None,
    ) -> Any:
        """Adds a layer, infers its shapes, and returns its output slot, or a tuple if it has several.

        An array among the inputs becomes a constant. `output_info` sets the outputs' types and
        quantisation; its shapes may be None, and are otherwise checked against the shape rule.
        """
        if not isinstance(descriptor, Descriptor):
            raise InvalidArgumentError(f"a layer is described by a descriptor, not by {descriptor!r}")
        slots: list[OutputSlot] = []
        try:
            slots.extend(map(self._slot, inputs))
            declared = _declared(output_info)
            outputs = self.add_layer(descriptor, slots, _infer(descriptor, slots, declared, name), name).outputs
        except (InvalidArgumentError, LayerValidationError):
            self.prune(slot.layer for slot, given in zip(slots, inputs, strict=False) if slot is not given)
            raise
        return outputs[0] if len(outputs) == 1 else outputs

    def add_layer(
        self, descriptor: D, inputs: Sequence[OutputSlot], output_infos: Sequence[TensorInfo], name: str = ""
    ) -> Layer[D]:
        """Adds a layer with its outputs as declared. Their shapes are checked when the network is optimised."""
        if not isinstance(name, str):
            raise InvalidArgumentError(f"a layer's name must be a str, not {name!r}")
        _check_counts(descriptor, len(inputs), len(output_infos), name)
        for slot in inputs:
            if slot.layer not in self._layers:
                raise InvalidArgumentError(f"{describe(descriptor, name)} reads {slot.layer} of another network")
        layer = Layer(descriptor, inputs, output_infos, name)
        self._layers[layer] = None
        if (bindings := self._bindings(descriptor)) is not None:
            bindings.append(layer)
        return layer

    def _bindings(self, descriptor: Descriptor) -> list[Any] | None:
        if isinstance(descriptor, InputDescriptor):
            return self.state_inputs if descriptor.is_state else self.inputs
        if isinstance(descriptor, OutputDescriptor):
            return self.state_outputs if descriptor.is_state else self.outputs
        return None

    def _slot(self, operand: Operand) -> OutputSlot:
        if isinstance(operand, OutputSlot):
            return operand
        if isinstance(operand, np.ndarray | np.generic):
            return self.add_constant(operand)
        raise InvalidArgumentError(f"a layer's input is an output slot or a numpy array, not {type(operand).__name__}")

    # Rewiring

    def reconnect(self, slot: InputSlot, source: OutputSlot) -> None:
        """Makes one input slot read another tensor."""
        slot._leave()
        slot._read_from(source)
        self._is_sorted = False

    def redirect(self, old: OutputSlot, new: OutputSlot) -> None:
        """Makes every reader of `old` read `new`, except the layer that makes `new`."""
        moved = [slot for slot in old.consumers if slot.layer is not new.layer]
        old.consumers = [slot for slot in old.consumers if slot.layer is new.layer]
        for slot in moved:
            slot._read_from(new)
        self._is_sorted = False

    def turn_into_state(self, layer: Layer[InputDescriptor], start: Shape) -> None:
        """Makes an input a state that starts in this shape."""
        self.inputs.remove(layer)
        layer.descriptor = layer.descriptor.replace(
            binding_id=len(self.state_inputs), default_shape=start, is_state=True
        )
        self.state_inputs.append(layer)

    def remove_output(self, layer: Layer[OutputDescriptor]) -> None:
        """Removes a result or a state's update. What made it stays until it is pruned."""
        (self.state_outputs if layer.descriptor.is_state else self.outputs).remove(layer)
        layer.input_slots[0]._leave()
        del self._layers[layer]

    def prune(self, candidates: Iterable[AnyLayer] | None = None) -> list[AnyLayer]:
        """Removes, and returns, the candidates that nobody reads and whatever only they read.

        Inputs and outputs stay. Without candidates every layer is one.
        """
        pending, removed = list(self._layers if candidates is None else candidates), []
        while pending:
            layer = pending.pop()
            if layer not in self._layers or _is_read(layer) or isinstance(layer.descriptor, _BOUND):
                continue
            del self._layers[layer]
            removed.append(layer)
            for slot in layer.input_slots:
                slot._leave()
                pending.append(slot.source.layer)
        return removed

    def added_after(self, mark: AnyLayer) -> list[AnyLayer]:
        """The layers added since `mark` was `newest`, provided that nothing has iterated since."""
        added = []
        for layer in reversed(self._layers):
            if layer is mark:
                break
            added.append(layer)
        return added[::-1]

    @property
    def newest(self) -> AnyLayer:
        return next(reversed(self._layers))

    # Reading

    def __iter__(self) -> Iterator[AnyLayer]:
        """A snapshot, so the network may change meanwhile."""
        if not self._is_sorted:
            self._layers, self._is_sorted = _sorted(self._layers), True
        return iter(list(self._layers))

    def __len__(self) -> int:
        return len(self._layers)

    def __contains__(self, layer: object) -> bool:
        return layer in self._layers

    def execute_strategy(self, strategy: Strategy) -> None:
        """Shows the strategy each layer once, in topological order, and then finishes it."""
        visit(self, strategy)

    def copy(self) -> Network:
        """An independent graph that shares the immutable descriptors, and so the weights."""
        copy = Network()
        copy.__setstate__(self.__getstate__())
        return copy

    # The pickled form is flat, because pickle would recurse once per layer along the links.

    def __getstate__(self) -> dict[str, Any]:
        position = {layer: index for index, layer in enumerate(self)}
        rows = [
            (
                layer.descriptor,
                [(position[slot.source.layer], slot.source.index) for slot in layer.input_slots],
                [slot.info for slot in layer.outputs],
                layer.name,
                layer.backend,
                layer.sources,
            )
            for layer in position
        ]
        bindings = {name: [position[layer] for layer in getattr(self, name)] for name in _BINDING_LISTS}
        return {"layers": rows, "bindings": bindings, "metadata": dict(self.lazy_metadata)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        layers: list[AnyLayer] = []
        for descriptor, links, infos, name, backend, sources in state["layers"]:
            layer = Layer(descriptor, [layers[producer].outputs[index] for producer, index in links], infos, name)
            layer.backend, layer.sources = backend, sources
            layers.append(layer)
        self._layers, self._is_sorted, self.lazy_metadata = dict.fromkeys(layers), True, state["metadata"]
        for name, positions in state["bindings"].items():
            setattr(self, name, [layers[index] for index in positions])

    def __repr__(self) -> str:
        return f"<Network of {len(self)} layers, {len(self.inputs)} input(s), {len(self.outputs)} output(s)>"


_BINDING_LISTS = ("inputs", "outputs", "state_inputs", "state_outputs")
_BOUND = (InputDescriptor, OutputDescriptor)


def _is_read(layer: AnyLayer) -> bool:
    outputs = layer.outputs
    return bool(outputs[0].consumers) if len(outputs) == 1 else any(slot.consumers for slot in outputs)


def _check_counts(descriptor: Descriptor, inputs: int, outputs: int, name: str) -> None:
    expected = descriptor.input_count
    if inputs != (max(inputs, 1) if expected is None else expected):
        wanted = "one or more" if expected is None else expected
        raise LayerValidationError(f"{describe(descriptor, name)} takes {wanted} input(s), not {inputs}")
    if outputs != descriptor.output_count:
        raise LayerValidationError(
            f"{describe(descriptor, name)} has {descriptor.output_count} output(s), not {outputs}"
        )


def _declared(output_info: object) -> Sequence[TensorInfo] | None:
    if output_info is None:
        return None
    infos: Sequence[Any] = output_info if isinstance(output_info, list | tuple) else [output_info]
    if not all(isinstance(info, TensorInfo) for info in infos):
        raise InvalidArgumentError(f"output_info is a TensorInfo, or one for each output, not {output_info!r}")
    return infos


def _infer(
    descriptor: Descriptor, inputs: Sequence[OutputSlot], declared: Sequence[TensorInfo] | None, name: str
) -> list[TensorInfo]:
    _check_counts(descriptor, len(inputs), descriptor.output_count if declared is None else len(declared), name)
    if declared is None and not inputs:
        raise InvalidArgumentError(f"{describe(descriptor, name)} has no inputs, so it needs output_info")
    shapes = infer_shapes(descriptor, inputs, name)
    try:
        types = descriptor.output_types([slot.info for slot in inputs]) if inputs else ()
        if declared is None:
            return [info.with_shape(shape) for info, shape in zip(types, shapes, strict=True)]
        return [info.with_shape(merge_shapes(info.shape, shape)) for info, shape in zip(declared, shapes, strict=True)]
    except (LayerValidationError, InvalidArgumentError) as error:
        raise LayerValidationError(f"{describe(descriptor, name)}: {error}") from None
    except ValueError as error:
        raise LayerValidationError(f"{describe(descriptor, name)}: its declared and inferred {error}") from None


def _sorted(layers: Iterable[AnyLayer]) -> dict[AnyLayer, None]:
    """As `dependency_order`, but quicker for the many layers that are in place already."""
    done: dict[AnyLayer, None] = {}
    for layer in layers:
        for slot in layer.input_slots:
            if slot.source.layer not in done:
                place_after_needs(layer, _producers, done)
                break
        else:
            done[layer] = None
    return done


def _producers(layer: AnyLayer) -> list[AnyLayer]:
    return [slot.source.layer for slot in layer.input_slots]


def require_network(given: object, function: str) -> None:
    if not isinstance(given, Network):
        raise InvalidArgumentError(f"{function} takes a Network, not {type(given).__name__}; read_network makes one")
