"""The strategy that writes a network whose layers the schema can hold, and names every layer that it cannot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.errors import InvalidArgumentError
from armnn_py.formats.armnn.row import Row
from armnn_py.formats.armnn.schema import IDENTIFIER, Choice, Target, encode_field
from armnn_py.formats.armnn.support import listed_outputs, output_refusals, refusals
from armnn_py.formats.armnn.table import GRAPH, ROWS
from armnn_py.formats.armnn.tensors import Tensor, encode_constant, encode_info, encode_old_depthwise
from armnn_py.formats.flatbuffer.schema import Fields, Scalar
from armnn_py.formats.flatbuffer.writer import write_flatbuffer
from armnn_py.formats.refusals import refuse_layers
from armnn_py.graph import AnyLayer, Array, ConstantDescriptor, Descriptor, InputSlot, Layer, OutputSlot, Strategy
from armnn_py.layers.deferred import DeferredDescriptor


class Writer(Strategy):
    """After `finish_strategy`, `data` is the file. A layer's index is its position, as Arm NN needs."""

    def __init__(self, target: Target) -> None:
        self.target, self.data = target, b""
        self._rows: dict[type[Descriptor], list[Row]] = defaultdict(list)
        for row in ROWS:
            if target in row.targets:
                self._rows[row.descriptor].append(row)
        self._indices: dict[AnyLayer, int] = {}
        self._stored: list[Fields] = []
        self._bound: dict[str, list[Layer[Any]]] = {"Input": [], "Output": []}
        self._refused: dict[str, list[str]] = defaultdict(list)

    def execute_strategy(
        self, layer: AnyLayer, descriptor: Descriptor, constants: list[Array], name: str, binding_id: int
    ) -> None:
        row = self._row(descriptor)
        for reason in dict.fromkeys(self._refusals(layer, row)):
            self._refused[reason].append(name)
        if row is not None and row.is_bindable:
            self._bound[layer.type].append(layer)
        readers = layer.output.consumers if isinstance(descriptor, ConstantDescriptor) else ()
        if row is None or self._refused or (readers and all(map(self._is_embedded, readers))):
            return
        self._indices[layer] = len(self._stored)
        stored = self._encode(layer, row)
        if row.is_bindable:
            stored["base"] = {"base": stored["base"], "binding_id": binding_id}
        self._stored.append({"layer": (row.tag, stored)})

    def finish_strategy(self) -> None:
        outputs = listed_outputs(self._bound["Output"])
        for reason, name in output_refusals(outputs, self.target):
            self._refused[reason].append(name)
        whose = "a .armnn file" if self.target is Target.NEWEST else f"a file for Arm NN {self.target}"
        refuse_layers(f"{whose} cannot hold", self._refused)
        if not self._stored:
            raise InvalidArgumentError("the network has no layers to write")
        input_ids = sorted(layer.descriptor.binding_id for layer in self._bound["Input"])
        output_ids = [layer.descriptor.binding_id for layer in outputs]
        for kind, ids in (("Input", input_ids), ("Output", output_ids)):
            if len(set(ids)) < len(ids):
                raise InvalidArgumentError(f"two {kind} layers have the same binding id: {ids}")
        newest = int(self.target is Target.NEWEST)
        graph = {
            "layers": self._stored,
            "input_ids": input_ids,
            "output_ids": output_ids if self.target is Target.V20_08 else sorted(output_ids),
            "versions": {"binding_ids": 1, "weights_layout": newest, "constants_as_inputs": newest},
        }
        self.data = write_flatbuffer(graph, GRAPH, IDENTIFIER)

    def _row(self, descriptor: Descriptor) -> Row | None:
        candidates = self._rows[type(descriptor)]
        return next((row for row in candidates if row.fixed.items() <= descriptor.fields().items()), None)

    def _is_embedded(self, slot: InputSlot) -> bool:
        row, count = self._row(slot.layer.descriptor), len(slot.layer.input_slots)
        return row is not None and slot.index >= count - len(row.embedded_names(slot.layer.descriptor, self.target))

    def _refusals(self, layer: AnyLayer, row: Row | None) -> Iterator[str]:
        descriptor = layer.descriptor
        if isinstance(descriptor, DeferredDescriptor):
            yield f"{descriptor.operator} with sizes that are known only when it runs"
            return
        if row is None:
            yield " ".join([layer.type, *(v.name for v in descriptor.fields().values() if isinstance(v, Enum))][:2])
            return
        yield from refusals(layer, self.target)
        if any(slot.source.value is None for slot in layer.input_slots if self._is_embedded(slot)):
            yield f"{layer.type} with weights that are not constant"
        if all(slot.info.is_static for slot in (*layer.inputs, *layer.outputs)):
            for name, value in row.adapter.write(descriptor.fields(), layer).items():
                if not self._holds(row, name, value):
                    yield f"{layer.type} with {name}={value.name if isinstance(value, Enum) else value}"

    def _holds(self, row: Row, name: str, value: Any) -> bool:
        """A field that the target lacks may only be at its default."""
        _, kind = row.fields.fields.get(name, (0, None)) if row.fields else (0, None)
        if kind is None or (name in row.newer and self.target is Target.V20_08):
            return name in row.fixed or bool(value == getattr(row.descriptor, name))
        if isinstance(value, int) and isinstance(kind, Scalar) and kind.dtype == np.float32:
            return int(np.float32(value)) == value
        return not isinstance(kind, Choice) or kind.knows(value, self.target)

    def _encode(self, layer: AnyLayer, row: Row) -> Fields:
        connected = [slot for slot in layer.input_slots if not self._is_embedded(slot)]
        stored: Fields = {
            "base": {
                "index": self._indices[layer],
                "name": layer.name,
                "layer_type": row.layer_type,
                "inputs": [{"index": slot.index, "connection": self._connection(slot.source)} for slot in connected],
                "outputs": [{"index": slot.index, "info": encode_info(slot.info)} for slot in layer.outputs],
            }
        }
        if row.fields:
            values = row.adapter.write(layer.descriptor.fields(), layer)
            stored["descriptor"] = {
                name: encode_field(kind, values[name]) for name, (_, kind) in row.fields.fields.items()
            }
        if isinstance(layer.descriptor, ConstantDescriptor):
            stored["value"] = encode_constant(_tensor(layer.output))
        names = row.embedded_names(layer.descriptor, self.target)
        tensors = dict(zip(names, map(_tensor, layer.inputs[len(connected) :]), strict=True))
        return stored | _encode_embedded(layer, row, tensors)

    def _connection(self, source: OutputSlot) -> Fields:
        return {"layer": self._indices[source.layer], "slot": source.index}


def _tensor(slot: OutputSlot) -> Tensor:
    assert slot.value is not None
    return Tensor(slot.value, slot.info.quantization)


def _encode_embedded(layer: AnyLayer, row: Row, tensors: dict[str, Tensor]) -> Fields:
    descriptor = layer.descriptor
    if isinstance(descriptor, layers.DepthwiseConvolution2dDescriptor) and tensors:
        weights, channels = tensors.pop("weights"), descriptor.data_layout.unpack(layer.inputs[0].shape)[2]
        bias = {name: encode_constant(tensor) for name, tensor in tensors.items()}
        return {"weights": encode_old_depthwise(weights, channels), **bias}
    if not row.nests_constants:
        return {name: encode_constant(tensor) for name, tensor in tensors.items()}
    if isinstance(descriptor, layers.LstmDescriptor) and not descriptor.cifg_enabled:
        # Arm NN's reader wants this even without a peephole.
        bias_value, quantization = tensors["input_gate_bias"]
        tensors.setdefault("cell_to_input_weights", Tensor(np.zeros_like(bias_value), quantization))
    return {"parameters": {name: encode_constant(tensor, symmetric=True) for name, tensor in tensors.items()}}
