"""Builds the network in which some layers run in 8 bits."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from armnn_py.graph import AnyLayer, Network, OutputSlot, Quantization, TensorInfo
from armnn_py.layers.conversion import DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor
from armnn_py.optimizer.staging import copy_layer
from armnn_py.quantizer.candidates import is_rearranging, keeps_range
from armnn_py.quantizer.ranges import spanning
from armnn_py.quantizer.weights import Constant, Filters, real_values


class Calibration(NamedTuple):
    """A float network, and all that is needed to put any of its candidates in 8 bits."""

    network: Network
    ranges: Mapping[OutputSlot, Quantization]
    filters: Mapping[AnyLayer, Filters]


class Conversion:
    """The layers of `in_bytes` run in 8 bits. Those of `shrunk` only store their weights so."""

    def __init__(
        self, calibration: Calibration, in_bytes: Collection[AnyLayer], shrunk: Collection[AnyLayer] = ()
    ) -> None:
        original, self._ranges, self._filters = calibration
        self.network, self._in_bytes, shrunk = Network(), set(in_bytes), set(shrunk)
        self._constants: dict[Constant, OutputSlot] = {}
        self._floats: dict[OutputSlot, OutputSlot] = {}
        self._bytes: dict[OutputSlot, OutputSlot] = {}
        ends = dict.fromkeys([*original.outputs, *original.state_outputs])
        body = dict.fromkeys([*original.inputs, *original.state_inputs, *original])
        for layer in (*(layer for layer in body if layer not in ends), *ends):
            if layer in self._in_bytes:
                self._add_in_bytes(layer)
            elif layer in shrunk:
                self._add_shrunk(layer)
            else:
                copy_layer(layer, self.network, self._floats, list(map(self.in_float, layer.inputs)))
        self.network.lazy_metadata = dict(original.lazy_metadata)

    def in_float(self, tensor: OutputSlot) -> OutputSlot:
        """What stands for a tensor of the original, in that tensor's own type."""
        if tensor not in self._floats:
            self._floats[tensor] = self.network.add(DequantizeDescriptor(), self._bytes[tensor])
        return self._floats[tensor]

    def _constant(self, constant: Constant) -> OutputSlot:
        if constant not in self._constants:
            self._constants[constant] = self.network.add_layer(constant.descriptor, [], [constant.info]).output
        return self._constants[constant]

    def _in_int8(self, tensor: OutputSlot) -> OutputSlot:
        if tensor not in self._bytes and tensor.is_constant:
            real = real_values(tensor)
            info = tensor.info.with_type(np.int8, spanning(float(real.min()), float(real.max())))
            self._bytes[tensor] = self._constant(Constant(info.quantize(real), info.quantization))
        elif tensor not in self._bytes:
            info = self._info(tensor)
            self._bytes[tensor] = self.network.add(QuantizeDescriptor(), self._floats[tensor], output_info=info)
        return self._bytes[tensor]

    def _info(self, tensor: OutputSlot) -> TensorInfo:
        """A tensor that is only passed on takes the range of where it ends up, so that it is rounded once."""
        last = tensor
        while (reader := last.sole_consumer) and reader in self._in_bytes:
            is_passed_on = isinstance(reader.descriptor, ConcatDescriptor) or is_rearranging(reader)
            if not is_passed_on and last in self._ranges:
                break
            last = reader.output
        return tensor.info.with_type(np.int8, self._ranges[last])

    def _add_in_bytes(self, layer: AnyLayer) -> None:
        descriptor, x = layer.descriptor, self._in_int8(layer.inputs[0])
        assert x.info.quantization
        if filters := self._filters.get(layer):
            descriptor = descriptor.replace(bias_enabled=True)
            inputs = [x, self._constant(filters.weights), self._constant(filters.integer_bias)]
        else:
            inputs = list(map(self._in_int8, layer.inputs))
        if isinstance(descriptor, PadDescriptor):
            descriptor = descriptor.replace(pad_value=x.info.quantization.zero_point)
        infos = [
            slot.info.with_type(np.int8, x.info.quantization) if keeps_range(layer) else self._info(slot)
            for slot in layer.outputs
        ]
        added = self.network.add_layer(descriptor, inputs, infos, layer.name)
        added.sources = layer.sources
        self._bytes.update(zip(layer.outputs, added.outputs, strict=True))

    def _add_shrunk(self, layer: AnyLayer) -> None:
        if filters := self._filters.get(layer):
            descriptor, outputs, info = layer.descriptor.replace(bias_enabled=True), self._floats, layer.output.info
            constants = self._constant(filters.weights), self._constant(filters.real_bias)
            inputs = [self.in_float(layer.inputs[0]), *constants]
        else:
            descriptor, outputs, (table, indices) = layer.descriptor, self._bytes, layer.inputs
            inputs = [self._in_int8(table), self.in_float(indices)]
            info = inputs[0].info.with_shape(layer.output.shape)
        added = self.network.add_layer(descriptor, inputs, [info], layer.name)
        added.sources, outputs[layer.output] = layer.sources, added.output
