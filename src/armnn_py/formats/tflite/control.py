"""Operators that call other subgraphs: composites, which are inlined, and IF and WHILE, which become layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.formats.bodies import if_layer
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.operation import InvalidOperator
from armnn_py.formats.tflite.variables import BodyVariables, Key, Value, Variables, retyped
from armnn_py.graph import Descriptor, OutputSlot, TensorInfo
from armnn_py.layers.control import UNCOUNTED, LoopDescriptor
from armnn_py.layers.shapes import require


class Call(NamedTuple):
    """One such operator. `translate` adds a subgraph's layers to the network of the variables that it is given."""

    name: str
    options: Fields
    inputs: Sequence[Value]
    variables: Variables
    translate: Callable[[Variables, int, Sequence[Value]], list[Value]]

    def results(self, operator: str) -> list[Value]:
        if operator == "STABLEHLO_COMPOSITE":  # a named operator, such as attention, that brings its decomposition
            return self._run("body_subgraph", self.variables, self.inputs)
        return self._if() if operator == "IF" else self._while()

    def _run(self, option: str, variables: Variables, inputs: Sequence[Value]) -> list[Value]:
        return self.translate(variables, self.options[option], inputs)

    def _add(self, descriptor: Descriptor, *inputs: OutputSlot | np.generic) -> list[OutputSlot]:
        slots = self.variables.body.network.add(descriptor, *inputs, name=self.name)
        return [slots] if isinstance(slots, OutputSlot) else list(slots)

    def _if(self) -> list[Value]:
        condition, inputs = _condition(self.inputs[:1]), self.inputs[1:]
        if condition.value is not None and condition.value.size == 1:
            return self._run("then_subgraph" if condition.value.item() else "else_subgraph", self.variables, inputs)
        branches = [self._branch(option, inputs) for option in ("then_subgraph", "else_subgraph")]
        sound = [each for each in branches if not isinstance(each, str)]
        require(sound, f"neither branch can run: {branches[0]}; {branches[1]}")
        first_results, types = sound[0][1], None
        assigned = {key: slot.info for variables, _ in sound for key, slot in variables.assigned.items()}
        for variables, results in sound:
            require(_handles(results) == _handles(first_results), "its branches differ in their outputs")
            slots = [*_tensors(results), *(variables.read(key, info) for key, info in assigned.items())]
            types = types or [slot.info for slot in slots]
            variables.body.finish(_like(variables, slots, types))
        descriptor, operands = if_layer(
            condition, [each if isinstance(each, str) else each[0].body for each in branches]
        )
        return self._hand_back(first_results, list(assigned), self._add(descriptor, *operands))

    def _branch(self, option: str, inputs: Sequence[Value]) -> tuple[BodyVariables, list[Value]] | str:
        """The branch, or why it does not fit the shapes. That is an error only if it is taken."""
        variables = BodyVariables(self.variables)
        reached = [variables.body.reach(each) if isinstance(each, OutputSlot) else each for each in inputs]
        try:
            return variables, self._run(option, variables, reached)
        except InvalidOperator as error:
            return str(error)

    def _while(self) -> list[Value]:
        """The condition is computed before the loop, and again at the end of each turn."""
        starts = _condition(self._run("cond_subgraph", self.variables, self.inputs))
        variables = BodyVariables(self.variables)
        body, initial = variables.body, _tensors(self.inputs)
        body.add_turn_number()
        inputs = [body.add_carried(each) if isinstance(each, OutputSlot) else each for each in self.inputs]
        results = self._run("body_subgraph", variables, inputs)
        require(_handles(results) == _handles(inputs), "its body's outputs do not match its inputs")
        goes_on = _condition(self._run("cond_subgraph", variables, results))
        assigned = variables.assigned
        carried = (*range(len(initial)), *(variables.position(key, slot.info) for key, slot in assigned.items()))
        slots = _like(variables, [*_tensors(results), *assigned.values()], [body.operands[at].info for at in carried])
        descriptor = LoopDescriptor(body.finish([goes_on, *slots]), carried)
        outputs = self._add(descriptor, np.int64(UNCOUNTED), starts, *body.operands)
        return self._hand_back(results, list(assigned), outputs)

    def _hand_back(self, results: Sequence[Value], assigned: Sequence[Key], outputs: list[OutputSlot]) -> list[Value]:
        """A layer's outputs are the tensors among a subgraph's results, and then the variables that it assigns."""
        supply = iter(outputs)
        values = [next(supply) if isinstance(each, OutputSlot) else each for each in results]
        for key, slot in zip(assigned, supply, strict=True):
            self.variables.assign(key, slot)
        return values


def _condition(values: Sequence[Value]) -> OutputSlot:
    require(len(_tensors(values)) == len(values) == 1, "its condition must be one tensor")
    return _tensors(values)[0]


def _tensors(values: Sequence[Value]) -> list[OutputSlot]:
    return [each for each in values if isinstance(each, OutputSlot)]


def _handles(values: Sequence[Value]) -> list[Key | None]:
    return [None if isinstance(each, OutputSlot) else each for each in values]


def _like(variables: Variables, slots: Sequence[OutputSlot], types: Sequence[TensorInfo]) -> list[OutputSlot]:
    return [retyped(variables.body.network, slot, info) for slot, info in zip(slots, types, strict=True)]
