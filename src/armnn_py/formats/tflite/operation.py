"""An operator on its way to being layers, which may have to wait for shapes and values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from armnn_py.errors import LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.node import Node, Translator
from armnn_py.formats.waiting import NotKnownYet, defer
from armnn_py.graph import Network, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.layers.shape_values import is_readable
from armnn_py.layers.shapes import require
from armnn_py.limits import limits


class InvalidOperator(ParseError):
    """An operator does not fit its inputs, in a file that is otherwise sound."""


class Operation(NamedTuple):
    """An operator, ready to be translated: now, or as the expansion of a Deferred layer."""

    operator: str
    translator: Translator
    name: str
    options: Fields
    present: list[bool]  # for each input; optional ones may be absent
    outputs: list[TensorInfo]
    expected_shapes: list[Shape | None]

    def add_to(self, network: Network, inputs: Sequence[OutputSlot]) -> Sequence[OutputSlot]:
        node = Node(network, self.name, self.options, self._spread(inputs), self.outputs)
        operands = [slot for slot in map(node.optional, self.translator.shape_operands) if slot is not None]
        if not all(map(is_readable, operands)) or any(slot.info.shape is None for slot in inputs):
            return self._defer(network, inputs, NotKnownYet(*operands))
        try:
            results = self._translate(node)
        except NotKnownYet as needs:
            return self._defer(network, inputs, NotKnownYet(*operands, *needs.values, sizes=needs.sizes))
        require(len(results) == len(self.outputs), f"it has {len(self.outputs)} output(s), not {len(results)}")
        for slot, info in zip(results, self.outputs, strict=True):
            if slot.info.dtype != info.dtype:
                raise UnsupportedError(f"{info.dtype} output from {slot.info.dtype}")
            if slot.info.shape is not None:
                limits.check_tensor(slot.shape, info.dtype.itemsize, f"the output of {self.name!r}")
        return results

    def _translate(self, node: Node) -> Sequence[OutputSlot]:
        is_relabelled = self._share_one_label(node)
        results = self.translator.translate(node)
        results = [results] if isinstance(results, OutputSlot) else results
        if is_relabelled and len(results) == len(self.outputs):
            return [node.labelled(slot, info.quantization) for slot, info in zip(results, self.outputs, strict=True)]
        return results

    def _share_one_label(self, node: Node) -> bool:
        """Gives the inputs and the output one quantisation, so that codes are copied as in LiteRT, not rescaled."""
        first = self.outputs[0]
        copied = [each for each in self.translator.copies if node[each].info.dtype == first.dtype]
        sides = [node[each].info for each in copied] + [info for info in self.outputs if info.dtype == first.dtype]
        if not copied or all(map(first.same_type, sides)):
            return False
        label = first.quantization if first.quantization and first.quantization.axis is None else Quantization(1.0)
        node.inputs = [
            node.labelled(node[position], label) if position in copied else slot
            for position, slot in enumerate(node.inputs)
        ]
        node.outputs = [
            first.with_type(first.dtype, label) if each.dtype == first.dtype else each for each in self.outputs
        ]
        return True

    def _defer(self, network: Network, inputs: Sequence[OutputSlot], needs: NotKnownYet) -> Sequence[OutputSlot]:
        infos = [info.with_shape(shape) for info, shape in zip(self.outputs, self.expected_shapes, strict=True)]
        return defer(network, needs, self._expand, inputs, infos, operator=self.operator, name=self.name)

    def _expand(self, network: Network, inputs: Sequence[OutputSlot]) -> Sequence[OutputSlot]:
        try:
            return self.add_to(network, inputs)
        except (UnsupportedError, LayerValidationError) as error:
            raise type(error)(f"{self.operator} {self.name!r}: {error}") from None

    def _spread(self, inputs: Sequence[OutputSlot]) -> list[OutputSlot | None]:
        supply = iter(inputs)
        return [next(supply) if is_present else None for is_present in self.present]
