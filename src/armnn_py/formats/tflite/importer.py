"""Walks a subgraph's operators and adds their layers to a network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from armnn_py.errors import InvalidArgumentError, LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import UNKNOWN_SLOTS, Fields
from armnn_py.formats.tflite import schema
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.node import Translator, find_translator
from armnn_py.formats.tflite.operation import Operation
from armnn_py.formats.tflite.tensors import declared_shape, is_blockwise, tensor_info
from armnn_py.formats.tflite.variables import VARIABLE_OPERATORS, Key, Variables
from armnn_py.graph import OPEN, Network, OutputSlot, Shape, TensorInfo
from armnn_py.layers.placeholders import StandInDescriptor
from armnn_py.layers.shapes import require
from armnn_py.limits import LimitError, limits

_REMEDIES = {
    "custom 'edgetpu-custom-op": "It was compiled for a Coral Edge TPU: use the file from before edgetpu_compiler",
    "custom 'ethos-u": "It was compiled for an Ethos-U NPU: use the file from before Vela",
    "custom 'Flex": "Flex operators need TensorFlow itself: convert again without SELECT_TF_OPS, or export to ONNX",
}


class Scope:
    """What a subgraph shares with those that it calls.

    `missing` counts the operators that became StandIn layers, by name and reason. A deferred call has no
    `variables`. With `resized`, the inputs are not of the file's shapes, so no size that it states can be trusted.
    """

    def __init__(self, file: ModelFile, variables: Variables | None, *, resized: bool = False, depth: int = 0) -> None:
        self.file, self.variables, self.resized, self.depth = file, variables, resized, depth
        self.missing: Counter[str] = Counter()
        self.operator_count = 0

    def for_later(self) -> Scope:
        """The scope of a call that is deferred."""
        return Scope(self.file, None, resized=self.resized, depth=self.depth)

    def call(self, network: Network, subgraph: int, inputs: Sequence[OutputSlot]) -> list[OutputSlot]:
        """Adds a subgraph's layers, and returns its outputs."""
        limits.check_nesting(self.depth + 1)
        limits.check_layers(self.operator_count + self.file.inlined_size(subgraph))
        self.depth += 1
        try:
            return SubgraphImporter(self, network, subgraph).run(inputs)
        finally:
            self.depth -= 1

    def survey(self, options: Fields) -> None:
        """Counts the missing operators of the subgraphs that these options name, without translating them."""
        pending, seen = [options], set[int]()
        while pending:
            for subgraph in {index for key, index in pending.pop().items() if key.endswith("_subgraph")} - seen:
                seen.add(subgraph)
                for operator in self.file.subgraph(subgraph)["operators"]:
                    code = self.file.code(operator)
                    try:
                        pending.append(_options(operator, _translator(code).options))
                    except UnsupportedError as reason:
                        self.missing[_with_reason(code["name"], reason)] += 1

    def refuse_missing(self) -> None:
        if self.missing:
            listing = ", ".join(f"{name} x {count}" for name, count in sorted(self.missing.items()))
            remedies = [text for start, text in _REMEDIES.items() if any(n.startswith(start) for n in self.missing)]
            raise UnsupportedError(". ".join([f"the model needs TFLite operators that we lack: {listing}", *remedies]))


class SubgraphImporter:
    def __init__(self, scope: Scope, network: Network, index: int) -> None:
        self._scope, self._network, self._index = scope, network, index
        self._graph = scope.file.subgraph(index)
        self._slots: dict[int, OutputSlot] = {}
        self._states: dict[int, OutputSlot] = {}
        self._handles: dict[int, Key] = {}

    def bind(self, index: int, slot: OutputSlot) -> None:
        """Gives a tensor its first value, before `run`."""
        self._slots[index] = slot

    def run(self, inputs: Sequence[OutputSlot]) -> list[OutputSlot]:
        expected = self._graph["inputs"].tolist()
        require(len(inputs) == len(expected), f"subgraph {self._index} takes {len(expected)} input(s)")
        self._slots.update(zip(expected, inputs, strict=True))
        for operator in self._graph["operators"]:
            self._scope.operator_count += 1
            limits.check_layers(max(self._scope.operator_count, len(self._network)))
            self._add(operator)
        for index, state in self._states.items():
            self._network.update_state(state, self._slots[index])
        return [self.slot(index) for index in self._graph["outputs"].tolist()]

    def _tensor(self, index: int) -> Fields:
        return self._scope.file.tensor(self._index, index)

    def slot(self, index: int) -> OutputSlot:
        if (slot := self._slots.get(index)) is not None:
            return slot
        tensor = self._tensor(index)
        if tensor["is_variable"]:
            if self._scope.depth:
                raise UnsupportedError("variable tensors in a called subgraph")
            info = tensor_info(tensor, tensor["shape"].tolist())
            slot = self._states[index] = self._network.add_state(info, tensor["name"])
        elif is_blockwise(tensor):
            from armnn_py.formats.tflite.blocks import add_blockwise

            slot = add_blockwise(self._network, self._scope.file, self._index, index)
        elif constant := self._scope.file.constant(self._index, index):
            slot = self._network.add_layer(constant[0], [], [constant[1]], tensor["name"]).output
        elif index in self._handles:
            raise UnsupportedError("resource tensors")
        else:
            raise ParseError(f"the file is damaged: tensor {index} ({tensor['name']!r}) is read before it has a value")
        self._slots[index] = slot
        return slot

    def _add(self, operator: Fields) -> None:
        code, missing = self._scope.file.code(operator), self._scope.missing
        inputs, outputs = operator["inputs"].tolist(), operator["outputs"].tolist()
        name = (self._tensor(outputs[0])["name"] if outputs else "") or f"{code['name']}_{self._scope.operator_count}"
        try:
            if code["name"] in VARIABLE_OPERATORS and self._scope.variables and code["version"] == 1:
                results = self._use_variable(self._scope.variables, operator, code["name"], inputs, outputs)
            else:
                results = self._translate(operator, code, name, inputs, outputs)
        except LimitError:
            raise
        except UnsupportedError as reason:
            missing[_with_reason(code["name"], reason)] += 1
            results = self._stand_in(code, inputs, outputs)
        except (LayerValidationError, InvalidArgumentError) as error:
            if not missing:  # otherwise a StandIn's guessed shape or type may be the cause
                raise ParseError(f"{code['name']} operator {name!r} is not valid: {error}") from None
            results = self._stand_in(code, inputs, outputs)
        self._slots.update(results)

    def _translate(
        self, operator: Fields, code: Fields, name: str, inputs: list[int], outputs: list[int]
    ) -> dict[int, OutputSlot]:
        translator = _translator(code)
        options = _options(operator, translator.options)
        require(all(position < len(inputs) for position in translator.updates), "it lacks its variable inputs")
        written = outputs + [inputs[position] for position in translator.updates]
        tensors = [self._tensor(index) for index in written]
        require(tensors, "it has no output")
        if operator["intermediates"].size:
            options["intermediates"] = [tensor_info(self._tensor(i), None) for i in operator["intermediates"].tolist()]
        operation = Operation(
            code["name"],
            translator,
            name,
            options,
            [index != -1 for index in inputs],
            [tensor_info(tensor, None) for tensor in tensors],
            [self._expected_shape(tensor) for tensor in tensors],
            self._scope if any(key.endswith("_subgraph") for key in options) else None,
        )
        results = operation.add_to(self._network, [self.slot(index) for index in inputs if index != -1])
        return dict(zip(written, results, strict=True))

    def _use_variable(
        self, variables: Variables, operator: Fields, name: str, inputs: list[int], outputs: list[int]
    ) -> dict[int, OutputSlot]:
        options = _options(operator, VARIABLE_OPERATORS[name])
        if name == "CALL_ONCE":
            self._scope.call(self._network, options["init_subgraph"], [])
            variables.keep_as_initial()
            return {}
        require(len(outputs) == (name != "ASSIGN_VARIABLE"), f"it cannot have {len(outputs)} output(s)")
        if name == "VAR_HANDLE":
            self._handles[outputs[0]] = options["container"], options["shared_name"]
            return {}
        require(len(inputs) == 2 - len(outputs) and inputs[0] in self._handles, "it lacks a variable or a value")
        if name == "READ_VARIABLE":
            return {outputs[0]: variables.read(self._handles[inputs[0]], tensor_info(self._tensor(outputs[0]), None))}
        variables.assign(self._handles[inputs[0]], self.slot(inputs[1]))
        variables.assigning_subgraphs.add(self._index)
        return {}

    def _expected_shape(self, tensor: Fields) -> Shape | None:
        """What can be trusted of a computed tensor's stated shape. Old files state sizes that are merely typical."""
        if tensor["shape_signature"].size and not self._scope.resized:
            return declared_shape(tensor)
        return (OPEN,) * tensor["shape"].size if tensor["shape"].size or tensor["has_rank"] else None

    def _stand_in(self, code: Fields, inputs: list[int], outputs: list[int]) -> dict[int, OutputSlot]:
        slots = []
        for index in inputs:
            try:
                slots += [] if index == -1 else [self.slot(index)]
            except UnsupportedError:
                continue
        infos = [stand_in_info(self._tensor(index)) for index in outputs]
        descriptor = StandInDescriptor(num_inputs=len(slots), num_outputs=len(infos))
        layer = self._network.add_layer(descriptor, slots, infos, code["custom_code"] or code["name"])
        return dict(zip(outputs, layer.outputs, strict=True))


def stand_in_info(tensor: Fields) -> TensorInfo:
    """The tensor as the file states it, or as bytes if we lack its type."""
    try:
        return tensor_info(tensor, declared_shape(tensor))
    except UnsupportedError:
        return tensor_info(tensor | {"type": schema.TYPES.index("uint8"), "quantization": None}, declared_shape(tensor))


def _translator(code: Fields) -> Translator:
    if (translator := find_translator(code["name"])) is None:
        raise UnsupportedError
    if code["version"] > translator.version:
        raise UnsupportedError(f"version {code['version']}")
    return translator


def _options(operator: Fields, table_name: str) -> Fields:
    for _, given in (operator["options"], operator["options_2"]):
        if given is not None and UNKNOWN_SLOTS in given:
            raise UnsupportedError(f"unknown option {given[UNKNOWN_SLOTS][0]}")
    if not table_name:
        return {"custom": operator["custom_options"].tobytes()}
    field, expected_tag, table = schema.OPTIONS_BY_NAME[table_name]
    tag, given = operator[field]
    if given is not None and tag != expected_tag and any(isinstance(value, int) and value for value in given.values()):
        raise UnsupportedError("the options of another operator")
    return dict(given if tag == expected_tag and given is not None else table.defaults)


def _with_reason(name: str, reason: UnsupportedError) -> str:
    return f"{name} ({reason})" if reason.args else name
