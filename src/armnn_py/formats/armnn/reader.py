"""Reads `.armnn` files of every release into a Network, with their shapes as declared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import numpy as np

from armnn_py import layers
from armnn_py.errors import InvalidArgumentError, LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.armnn.row import Row
from armnn_py.formats.armnn.schema import SOFTMAX_UINT8, decode_field
from armnn_py.formats.armnn.table import BY_TAG, GRAPH
from armnn_py.formats.armnn.tensors import decode_constant, decode_info, decode_old_depthwise
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.flatbuffer.schema import UNKNOWN_SLOTS, Fields
from armnn_py.graph import ConstantDescriptor, Descriptor, Network, OutputSlot, Quantization, TensorInfo
from armnn_py.graph.order import CycleError, dependency_order
from armnn_py.layers.shapes import scale_axis


class _Entry(NamedTuple):
    """A layer of the file, decoded as far as it can be alone."""

    row: Row
    stored: Fields
    name: str
    fields: Fields
    inputs: Sequence[Fields]
    outputs: Sequence[TensorInfo]


def read(data: memoryview | bytes) -> Network:
    graph = read_flatbuffer(data, GRAPH)
    if not graph["layers"]:
        raise ParseError("the file holds no layers")
    entries = _decode_layers(graph["layers"])
    builder = _Builder(has_old_depthwise=not (graph["versions"] and graph["versions"]["weights_layout"]))
    for index in _topological(entries):
        with _blaming(entries[index].row, entries[index].name):
            builder.add(index, entries[index])
    return builder.finish()


@contextmanager
def _blaming(row: Row, name: str) -> Iterator[None]:
    try:
        yield
    except (ParseError, InvalidArgumentError, LayerValidationError) as error:
        raise _damaged(row, name, str(error)) from None


def _damaged(row: Row, name: str, fault: str) -> ParseError:
    return ParseError(f"the file's {row.descriptor.layer_type} layer {name!r} is damaged: {fault}")


def _decode_layers(stored_layers: Sequence[Fields]) -> dict[int, _Entry]:
    entries: dict[int, _Entry] = {}
    unknown: Counter[str] = Counter()
    for tag, stored in (each["layer"] for each in stored_layers):
        if tag and tag not in BY_TAG:
            unknown[f"layer tag {tag}"] += 1
            continue
        base = stored and stored["base"]
        if stored is None or not base or not (base := base.get("base", base)):
            raise ParseError("the file is damaged: a layer is empty")
        row = BY_TAG[tag]
        try:
            with _blaming(row, base["name"]):
                if base["index"] in entries:
                    raise ParseError(f"another layer has its index, {base['index']}")
                entries[base["index"]] = _decode_layer(row, stored, base)
        except UnsupportedError as error:
            unknown[f"{row.descriptor.layer_type}: {error}"] += 1
    if unknown:
        listed = "".join(f"\n  {what} ({count} layer(s))" for what, count in unknown.items())
        raise UnsupportedError(f"the file uses what armnn-py cannot read:{listed}")
    return entries


def _decode_layer(row: Row, stored: Fields, base: Fields) -> _Entry:
    fields = dict(row.fixed)
    if row.is_bindable:
        fields["binding_id"] = stored["base"]["binding_id"]
    elif row.fields and (values := stored["descriptor"]) is not None:
        if UNKNOWN_SLOTS in values:
            raise UnsupportedError(f"descriptor field {values[UNKNOWN_SLOTS][0]}")
        fields.update({name: decode_field(name, kind, values[name]) for name, (_, kind) in row.fields.fields.items()})
    elif row.fields and row.descriptor is not layers.GatherDescriptor:  # which had none before 20.08
        raise ParseError("it has no descriptor")
    outputs = [decode_info(slot["info"]) for slot in _in_order(base["outputs"])]
    inputs = _in_order(base["inputs"])
    if any(slot["connection"] is None for slot in inputs):
        raise ParseError("an input is not connected")
    return _Entry(row, stored, base["name"], fields, inputs, outputs)


def _in_order(slots: Sequence[Fields]) -> list[Fields]:
    ordered = sorted(slots, key=lambda slot: slot["index"])
    if any(slot["index"] != position for position, slot in enumerate(ordered)):
        raise ParseError("its slots are not numbered from 0 without gaps")
    return ordered


def _topological(entries: dict[int, _Entry]) -> Iterable[int]:
    """The file's order, but with a producer that comes late moved ahead of its first reader."""

    def refuse(index: int, fault: str) -> NoReturn:
        raise _damaged(entries[index].row, entries[index].name, fault)

    def sources(index: int) -> Iterator[int]:
        for slot in entries[index].inputs:
            if (source := slot["connection"]["layer"]) not in entries:
                refuse(index, f"it reads layer {source}, which is missing")
            yield source

    try:
        return dependency_order(entries, sources)
    except CycleError as cycle:
        refuse(cycle.args[0], "it depends on its own output")


class _Builder:
    def __init__(self, *, has_old_depthwise: bool) -> None:
        self._network, self._has_old_depthwise = Network(), has_old_depthwise
        self._outputs: dict[int, Sequence[OutputSlot]] = {}

    def add(self, index: int, entry: _Entry) -> None:
        row, network = entry.row, self._network
        if row.descriptor is ConstantDescriptor:
            self._outputs[index] = [self._constant_layer(entry)]
            return
        inputs = [self._source(slot) for slot in entry.inputs]
        if row.constants:
            inputs = self._with_constants(entry, inputs)
        descriptor = row.descriptor(**row.adapter.read(entry.fields, [slot.info for slot in inputs], entry.outputs))
        outputs = network.add_layer(descriptor, inputs, _output_infos(descriptor, inputs, entry), entry.name).outputs
        self._outputs[index] = outputs[len(outputs) - len(entry.outputs) :]

    def finish(self) -> Network:
        for kind, bound in (("inputs", self._network.inputs), ("outputs", self._network.outputs)):
            bound.sort(key=lambda layer: layer.descriptor.binding_id)
            if len({layer.descriptor.binding_id for layer in bound}) < len(bound):
                raise ParseError(f"the file is damaged: two {kind} have the same binding id")
        return self._network

    def _constant_layer(self, entry: _Entry) -> OutputSlot:
        if entry.stored["value"] is None or entry.inputs or len(entry.outputs) != 1:
            raise ParseError("it needs a value, no input and one output")
        (value, quantization), declared = decode_constant(entry.stored["value"]), entry.outputs[0]
        if declared.is_static:  # Arm NN's readers go by the slot, which may differ from the value in shape
            if (declared.size, declared.dtype) != (value.size, value.dtype):
                raise ParseError(f"its output is {declared}, but its value is {value.dtype}{list(value.shape)}")
            value, quantization = value.reshape(declared.dims), declared.quantization
        return self._network.add_constant(value, quantization, entry.name, copy=False)

    def _source(self, slot: Fields) -> OutputSlot:
        layer, position = slot["connection"]["layer"], slot["connection"]["slot"]
        if position >= len(self._outputs[layer]):
            raise ParseError(f"it reads output {position} of layer {layer}, which has no such output")
        source = self._outputs[layer][position]
        return self._seen_as(source, decode_info(slot["overridden_info"])) if slot["is_overridden"] else source

    def _seen_as(self, source: OutputSlot, info: TensorInfo) -> OutputSlot:
        """The same bytes under the description that one reader gives them."""
        if info.dtype != source.info.dtype or not info.is_static:
            raise UnsupportedError(f"the file has a layer read a {source.info} tensor as {info}")
        if source.value is not None and source.value.size == info.size:
            return self._network.add_constant(source.value.reshape(info.dims), info.quantization, copy=False)
        if info.quantization != source.info.quantization:
            output_info = info.with_shape(source.info.shape)
            source = self._network.add(layers.CastDescriptor(), source, output_info=output_info)
        if info.shape != source.info.shape:
            source = self._network.add(layers.ReshapeDescriptor(info.dims), source, output_info=info)
        return source

    def _with_constants(self, entry: _Entry, inputs: list[OutputSlot]) -> list[OutputSlot]:
        row, network = entry.row, self._network
        descriptor = row.descriptor(**row.adapter.read(entry.fields, [], []))
        is_old_depthwise = self._has_old_depthwise and row.descriptor is layers.DepthwiseConvolution2dDescriptor
        if row.weights_as_inputs and len(inputs) == descriptor.input_count:
            if is_old_depthwise:
                inputs[1] = self._from_old_depthwise_layout(inputs[1])
        else:
            holder = (entry.stored["parameters"] if row.nests_constants else entry.stored) or {}
            for name in row.constant_names(descriptor):
                if holder.get(name) is not None:
                    decode = decode_old_depthwise if is_old_depthwise and name == "weights" else decode_constant
                    inputs.append(network.add_constant(*decode(holder[name]), copy=False))
                elif name == "projection_bias":
                    gate_bias = decode_info(holder["cell_bias"]["info"])
                    inputs.append(network.add_constant(np.zeros(inputs[-1].shape[:1], gate_bias.dtype)))
                else:
                    raise ParseError(f"it has no {name}")
        if "bias" in row.constant_names(descriptor) and len(inputs) == 3:
            _restore_unit_scale(*inputs)
        return inputs

    def _from_old_depthwise_layout(self, weights: OutputSlot) -> OutputSlot:
        if not weights.info.is_static or weights.info.rank != 4:
            raise ParseError(f"its weights are {weights.info}, not of four known dimensions")
        multiplier, channels, height, width = weights.shape
        moved = self._network.add(layers.TransposeDescriptor((2, 3, 1, 0)), weights)
        flat: OutputSlot = self._network.add(layers.ReshapeDescriptor((1, height, width, channels * multiplier)), moved)
        return flat


def _restore_unit_scale(data: OutputSlot, weights: OutputSlot, bias: OutputSlot) -> None:
    """An int32 tensor of scale 1 is read as plain integers, unless it turns out to be a bias."""
    if data.info.quantization and weights.info.quantization and bias.info.dtype.kind == "i":
        scale = data.info.quantization.scale * weights.info.quantization.scale
        if bias.info.quantization is None and np.float32(scale) == 1:
            bias.info = bias.info.with_type(bias.info.dtype, Quantization(1.0))


def _output_infos(descriptor: Descriptor, inputs: Sequence[OutputSlot], entry: _Entry) -> Sequence[TensorInfo]:
    """The declared outputs, but for what Arm NN itself overrides or once left out."""
    declared = entry.outputs
    if len(declared) != 1 or not inputs:
        return declared
    if isinstance(descriptor, layers.ReshapeDescriptor):
        source, shape = inputs[0].info, descriptor.target_shape
        if source.is_static:
            shape = descriptor.output_shapes([source.dims])[0]
        is_per_axis = scale_axis(source) is not None
        return [declared[0] if is_per_axis else source.with_shape(shape)]
    if isinstance(descriptor, layers.SoftmaxDescriptor) and declared[0].dtype == np.uint8:
        return [declared[0].with_type(np.uint8, SOFTMAX_UINT8)]
    if isinstance(descriptor, layers.UnidirectionalSequenceLstmDescriptor):
        return [*(state.info for state in inputs[1:3]), *declared]
    return declared
