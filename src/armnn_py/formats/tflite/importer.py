"""Walks a subgraph's operators and adds their layers to a network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from armnn_py.errors import InvalidArgumentError, LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import UNKNOWN_SLOTS, Fields
from armnn_py.formats.tflite import schema
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.node import Translator, find_translator
from armnn_py.formats.tflite.operation import InvalidOperator, Operation
from armnn_py.formats.tflite.tensors import declared_shape, is_blockwise, tensor_info
from armnn_py.formats.tflite.variables import VARIABLE_OPERATORS, Key, ModelVariables, Value, Variables
from armnn_py.graph import OPEN, OutputSlot, Shape, TensorInfo
from armnn_py.layers.placeholders import StandInDescriptor
from armnn_py.layers.shapes import require
from armnn_py.limits import LimitError, limits

CALLING_OPERATORS = {"IF": "If", "WHILE": "While", "STABLEHLO_COMPOSITE": "Composite"}
"""Each with the name of its options."""

_REMEDIES = {
    "custom 'edgetpu-custom-op": "It was compiled for a Coral Edge TPU: use the file from before edgetpu_compiler",
    "custom 'ethos-u": "It was compiled for an Ethos-U NPU: use the file from before Vela",
    "custom 'Flex": "Flex operators need TensorFlow itself: convert again without SELECT_TF_OPS, or export to ONNX",
}


class Scope:
    """What a subgraph shares with those that it calls.

    `missing` counts the operators that became StandIn layers, by name and reason. With `resized`, the inputs are not
    of the file's shapes, so no size that it states can be trusted.
    """

    def __init__(self, file: ModelFile, variables: ModelVariables, *, resized: bool = False) -> None:
        self.file, self.variables, self.resized = file, variables, resized
        self.missing: Counter[str] = Counter()
        self.assigning_subgraphs: set[int] = set()
        self.reads_resources = False
        self.depth = self.operator_count = 0

    def call(self, variables: Variables, subgraph: int, inputs: Sequence[Value]) -> list[Value]:
        """Adds a subgraph's layers to the network that the variables belong to, and returns its outputs."""
        limits.check_nesting(self.depth + 1)
        limits.check_layers(self.operator_count + self.file.inlined_size(subgraph))
        self.depth += 1
        try:
            return SubgraphImporter(self, variables, subgraph).run(inputs)
        finally:
            self.depth -= 1

    def refuse_missing(self) -> None:
        if self.missing:
            listing = ", ".join(f"{name} x {count}" for name, count in sorted(self.missing.items()))
            remedies = [text for start, text in _REMEDIES.items() if any(n.startswith(start) for n in self.missing)]
            raise UnsupportedError(". ".join([f"the model needs TFLite operators that we lack: {listing}", *remedies]))


class SubgraphImporter:
    def __init__(self, scope: Scope, variables: Variables, index: int) -> None:
        self._scope, self._variables, self._network, self._index = scope, variables, variables.body.network, index
        self._graph = scope.file.subgraph(index)
        self._values: dict[int, Value] = {}
        self._variable_tensors: dict[int, Key] = {}
        self._rows = None
        if scope.depth:
            from armnn_py.formats.tflite.rows import RowAccess

            self._rows = RowAccess(scope.file, index, self._network, self.slot)

    def bind(self, index: int, slot: OutputSlot) -> None:
        """Gives a tensor its first value, before `run`."""
        self._values[index] = slot

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        expected = self._graph["inputs"].tolist()
        require(len(inputs) == len(expected), f"subgraph {self._index} takes {len(expected)} input(s)")
        self._values.update(zip(expected, inputs, strict=True))
        for operator in self._graph["operators"]:
            self._scope.operator_count += 1
            limits.check_layers(max(self._scope.operator_count, len(self._network)))
            self._add(operator)
        for index, key in self._variable_tensors.items():
            self._variables.assign(key, self.slot(index))
        return [self._value(index) for index in self._graph["outputs"].tolist()]

    def _tensor(self, index: int) -> Fields:
        return self._scope.file.tensor(self._index, index)

    def slot(self, index: int) -> OutputSlot:
        if not isinstance(value := self._value(index), OutputSlot):
            raise UnsupportedError("resource tensors")
        return value

    def _value(self, index: int) -> Value:
        if (value := self._values.get(index)) is not None:
            return value
        tensor = self._tensor(index)
        if tensor["is_variable"]:
            key = self._variable_tensors[index] = f"\0tensor {index} of subgraph {self._index}", tensor["name"]
            self._scope.variables.start_at_zero(key, info := tensor_info(tensor, tensor["shape"].tolist()))
            value = self._variables.read(key, info)
        elif is_blockwise(tensor):
            from armnn_py.formats.tflite.blocks import add_blockwise

            value = add_blockwise(self._network, self._scope.file, self._index, index)
        elif constant := self._scope.file.constant(self._index, index):
            value = self._network.add_layer(constant[0], [], [constant[1]], tensor["name"]).output
        else:
            raise ParseError(f"the file is damaged: tensor {index} ({tensor['name']!r}) is read before it has a value")
        self._values[index] = value
        return value

    def _add(self, operator: Fields) -> None:
        code, missing = self._scope.file.code(operator), self._scope.missing
        inputs, outputs = operator["inputs"].tolist(), operator["outputs"].tolist()
        name = (self._tensor(outputs[0])["name"] if outputs else "") or f"{code['name']}_{self._scope.operator_count}"
        results: Mapping[int, Value]
        try:
            if code["name"] in VARIABLE_OPERATORS and code["version"] == 1:
                results = self._use_variable(operator, code["name"], inputs, outputs)
            elif code["name"] in CALLING_OPERATORS and code["version"] == 1:
                results = self._call(operator, code["name"], name, inputs, outputs)
            else:
                results = self._translate(operator, code, name, inputs, outputs)
        except LimitError:
            raise
        except UnsupportedError as reason:
            missing[_with_reason(code["name"], reason)] += 1
            results = self._stand_in(code, inputs, outputs)
        except (LayerValidationError, InvalidArgumentError) as error:
            if not missing:  # otherwise a StandIn's guessed shape or type may be the cause
                raise InvalidOperator(f"{code['name']} operator {name!r} is not valid: {error}") from None
            results = self._stand_in(code, inputs, outputs)
        self._values.update(results)

    def _translate(
        self, operator: Fields, code: Fields, name: str, inputs: list[int], outputs: list[int]
    ) -> dict[int, OutputSlot]:
        translator = _translator(code)
        options = _options(operator, translator.options)
        require(all(position < len(inputs) for position in translator.updates), "it lacks its variable inputs")
        written = outputs + [inputs[position] for position in translator.updates]
        tensors = [self._tensor(index) for index in written]
        require(tensors, "it has no output")
        types = [tensor_info(tensor, None) for tensor in tensors]
        if self._rows and len(types) == 1 and (row := self._rows.translate(code["name"], options, inputs, types[0])):
            row.layer.name, row.layer.sources = name, (name,)
            return {written[0]: row}
        if operator["intermediates"].size:
            options["intermediates"] = [tensor_info(self._tensor(i), None) for i in operator["intermediates"].tolist()]
        operation = Operation(
            code["name"],
            translator,
            name,
            options,
            [index != -1 for index in inputs],
            types,
            [self._expected_shape(tensor) for tensor in tensors],
        )
        results = operation.add_to(self._network, [self.slot(index) for index in inputs if index != -1])
        return dict(zip(written, results, strict=True))

    def _call(self, operator: Fields, kind: str, name: str, inputs: list[int], outputs: list[int]) -> dict[int, Value]:
        from armnn_py.formats.tflite.control import Call

        options, values = _options(operator, CALLING_OPERATORS[kind]), list(map(self._value, inputs))
        results = Call(name, options, values, self._variables, self._scope.call).results(kind)
        require(len(results) == len(outputs), f"it has {len(outputs)} output(s), not {len(results)}")
        for index, result in zip(outputs, results, strict=True):
            if (
                isinstance(result, OutputSlot)
                and (dtype := tensor_info(self._tensor(index), None).dtype) != result.info.dtype
            ):
                raise UnsupportedError(f"{dtype} output from {result.info.dtype}")
        return dict(zip(outputs, results, strict=True))

    def _use_variable(self, operator: Fields, name: str, inputs: list[int], outputs: list[int]) -> dict[int, Value]:
        options, variables = _options(operator, VARIABLE_OPERATORS[name]), self._variables
        if name == "CALL_ONCE":
            if variables is not self._scope.variables:
                raise UnsupportedError("in a branch or a loop")
            self._scope.call(variables, options["init_subgraph"], [])
            self._scope.variables.keep_as_initial()
            return {}
        require(len(outputs) == (name != "ASSIGN_VARIABLE"), f"it cannot have {len(outputs)} output(s)")
        if name == "VAR_HANDLE":
            return {outputs[0]: (options["container"], options["shared_name"])}
        key = self._values.get(inputs[0]) if len(inputs) == 2 - len(outputs) else None
        if not isinstance(key, tuple):
            raise LayerValidationError("it lacks a variable or a value")
        if name == "READ_VARIABLE":
            self._scope.reads_resources = True
            return {outputs[0]: variables.read(key, tensor_info(self._tensor(outputs[0]), None))}
        variables.assign(key, self.slot(inputs[1]))
        self._scope.assigning_subgraphs.add(self._index)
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
