"""Walks a graph's nodes: resolves names, inlines functions, defers what must wait and collects what is missing."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from armnn_py.errors import ArmnnError, LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.bodies import Body
from armnn_py.formats.onnx import registry
from armnn_py.formats.onnx.builder import Builder, Slot, relabel
from armnn_py.formats.onnx.document import (
    Document,
    Function,
    Graph,
    Node,
    Opsets,
    Port,
    Reference,
    captured_names,
)
from armnn_py.formats.onnx.sequences import without_sequences
from armnn_py.formats.onnx.tensors import Foreign
from armnn_py.formats.waiting import NotKnownYet, defer
from armnn_py.graph import Array, Network, OutputSlot, TensorInfo
from armnn_py.graph.order import CycleError, dependency_order
from armnn_py.layers.placeholders import StandInDescriptor
from armnn_py.limits import LimitError, limits

Value: TypeAlias = Slot | Array | Foreign

_UNKNOWN = TensorInfo(None, "float32")


def translate(document: Document, stand_in_for_unsupported: bool) -> Network:
    graph, network = document.graph, Network()
    limits.check_layers(_inlined_size(graph, document.functions, {}, 0))
    scope = Scope(Body(network), document.opsets, document.functions, Counter(), ChainMap({}))
    for port in graph.inputs:
        if port.info is None:
            raise ParseError(f"the input {port.name!r} has no type")
    inputs = [
        network.add_input(scope.declared(port, "an input"), port.name, dimension_names=port.dimension_names)
        for port in graph.inputs
    ]
    for port, slot in zip(graph.outputs, scope.run(graph, inputs), strict=True):
        scope.declared(port, "an output")
        network.add_output(slot, port.name, dimension_names=port.dimension_names)
    if not stand_in_for_unsupported:
        scope.refuse_if_incomplete()
    if not network.outputs:
        raise ParseError("the model has no outputs")
    network.prune()
    limits.check_layers(len(network))
    return network


def _inlined_size(graph: Graph, functions: Mapping[str, Function], known: dict[str, int], depth: int) -> int:
    """Counts nodes before inlining any, because functions that call each other multiply them."""
    limits.check_nesting(depth, "a function or subgraph")
    size = len(graph.nodes)
    for node in graph.nodes:
        for value in node.attributes.values():
            if isinstance(value, Graph):
                size += _inlined_size(value, functions, known, depth + 1)
        if node.operator in functions:
            if node.operator not in known:
                known[node.operator] = _inlined_size(functions[node.operator].body, functions, known, depth + 1)
            size += known[node.operator]
    return size


class Scope:
    """The names that one graph or function body can see. `missing` is shared with those inside it."""

    def __init__(
        self,
        body: Body,
        opsets: Opsets,
        functions: Mapping[str, Function],
        missing: Counter[str],
        values: ChainMap[str, Value],
        depth: int = 0,
    ) -> None:
        limits.check_nesting(depth, "a function or subgraph")
        self.body, self.network, self.opsets, self.functions = body, body.network, opsets, functions
        self.missing, self.values, self.depth = missing, values, depth

    def _inner(self, opsets: Opsets, values: ChainMap[str, Value]) -> Scope:
        return Scope(self.body, opsets, self.functions, self.missing, values, self.depth + 1)

    def declared(self, port: Port, role: str) -> TensorInfo:
        if isinstance(port.info, Foreign):
            self.missing[f"{role} with {port.info.description}"] += 1
        return port.info if isinstance(port.info, TensorInfo) else _UNKNOWN

    def refuse_if_incomplete(self) -> None:
        if self.missing:
            listed = ", ".join(f"{what} ({count})" for what, count in sorted(self.missing.items()))
            raise UnsupportedError(f"the ONNX model needs what is not implemented: {listed}")

    # Graphs

    def run(self, graph: Graph, inputs: Sequence[Slot]) -> list[Slot]:
        return self._inner(self.opsets, self.values.new_child())._graph(graph, inputs)

    def call(self, graph: Graph, inputs: Sequence[Slot]) -> list[Slot]:
        return [relabel(self.network, slot, None, slot.layer.name) for slot in self.run(graph, inputs)]

    def nested(self, op: Builder) -> tuple[Body, Builder]:
        scope = Scope(self.body.nested(), self.opsets, self.functions, self.missing, self.values, self.depth)
        return scope.body, Builder(scope.network, scope, op.operator, op.version, op.name, [], {}, [])

    def _graph(self, graph: Graph, inputs: Sequence[Slot]) -> list[Slot]:
        if len(inputs) != len(graph.inputs):
            raise LayerValidationError(f"a subgraph takes {len(graph.inputs)} input(s) but gets {len(inputs)}")
        self.values.update(graph.initializers)
        self.values.update(zip([port.name for port in graph.inputs], inputs, strict=True))
        for node in without_sequences(graph, _in_order(graph.nodes)):
            self.node(node)
        results = []
        for port in graph.outputs:
            try:
                results.append(self.slot(port.name))
            except UnsupportedError as error:
                self.missing[f"an output with {error}"] += 1
                results.append(self.network.add_constant(np.float32(0)))
        return results

    def slot(self, name: str, *, takes_nibbles: bool = False) -> Slot:
        """The tensor of this name. An initializer becomes a layer when it is first read."""
        for values in self.values.maps:
            if (value := values.get(name)) is None:
                continue
            if isinstance(value, Foreign):
                if value.nibbles is None or not takes_nibbles:
                    raise UnsupportedError(value.description)
                return self.network.add_layer(value.nibbles, [], [value.nibbles.info], name).output
            if not isinstance(value, OutputSlot):
                value = values[name] = self.network.add_constant(value, name=name, copy=False)
            return self.body.reach(value)
        raise ParseError(f"the tensor {name!r} is read before anything makes it")

    # Nodes

    def node(self, node: Node) -> None:
        results: Sequence[Slot | None]
        if function := self.functions.get(node.operator):
            results = self._call(node, function)
        else:
            try:
                results = self._translate(node)
            except UnsupportedError as error:
                if isinstance(error, LimitError):
                    raise
                self.missing[f"{node.operator} with {error}" if str(error) else node.operator] += 1
                results = self._stand_in(node)
            except (ArmnnError, ArithmeticError, LookupError, TypeError, ValueError) as error:
                if not self.missing:  # after a stand-in, types are guesses
                    kind = ParseError if isinstance(error, ParseError) else LayerValidationError
                    raise kind(f"{node.operator} node {node.name!r}: {error}") from error
                results = self._stand_in(node)
        made = self.values.maps[0]
        for name, slot in zip(node.outputs, results, strict=False):
            if name and slot:
                if name in made:
                    raise ParseError(f"the tensor {name!r} is made twice")
                made[name] = slot

    def _translate(self, node: Node) -> Sequence[Slot | None]:
        version = self.opsets.get(node.domain, 0)
        translator = registry.find(node.operator, node.domain, version)
        inputs = [self.slot(name, takes_nibbles=translator.takes_nibbles) if name else None for name in node.inputs]
        wanted = list(map(bool, node.outputs))
        op = Builder(self.network, self, node.operator, version, node.name, inputs, node.attributes, wanted)
        for position, slot in enumerate(inputs):
            if slot and slot.info.quantization and not translator.keeps_quantization:
                op.inputs[position] = op.labelled(slot, None)
        try:
            results = translator(op)
        except NotKnownYet as needs:
            return self._defer(node, op, translator, needs)
        results = [results] if isinstance(results, OutputSlot) else results
        for position, is_wanted in enumerate(wanted):
            if is_wanted and (position >= len(results) or results[position] is None):
                raise UnsupportedError(f"output {position}")
        return results

    def _defer(self, node: Node, op: Builder, translator: registry.Translator, needs: NotKnownYet) -> list[Slot | None]:
        operands = {f"\0{position}": slot for position, slot in enumerate(op.inputs) if slot}
        renamed = node._replace(inputs=[f"\0{position}" if slot else "" for position, slot in enumerate(op.inputs)])
        needs = NotKnownYet(*needs.values, *translator.value_operands(op), sizes=needs.sizes)
        outlined = translator.outline(op)
        if any(op.wanted[len(outlined) :]):
            raise UnsupportedError(f"output {len(outlined)}")
        infos = [info for info, is_wanted in zip(outlined, op.wanted, strict=False) if is_wanted]
        expansion, inputs = _Expansion(self, renamed, list(operands), infos), list(operands.values())
        slots = iter(defer(self.network, needs, expansion, inputs, infos, operator=node.operator, name=node.name))
        return [next(slots) if is_wanted else None for is_wanted in op.wanted]

    def _stand_in(self, node: Node) -> Sequence[Slot]:
        inputs = [self.slot(name) for name in node.inputs if not isinstance(self.values.get(name), Foreign | None)]
        descriptor = StandInDescriptor(num_inputs=len(inputs), num_outputs=len(node.outputs))
        layer = self.network.add_layer(descriptor, inputs, [_UNKNOWN] * len(node.outputs), node.operator)
        return layer.outputs

    def _call(self, node: Node, function: Function) -> Sequence[Slot]:
        formal = [port.name for port in function.body.inputs]
        if len(node.inputs) > len(formal) or len(node.outputs) > len(function.body.outputs):
            raise ParseError(f"node {node.name!r} has more inputs or outputs than its function {node.operator}")
        arguments: dict[str, Value] = {}
        for name, actual in zip(formal, node.inputs, strict=False):
            if actual:
                value = self.values.get(actual)
                arguments[name] = value if isinstance(value, Foreign) else self.slot(actual)
        omitted = set(formal) - set(arguments)
        body = _instantiate(function.body._replace(inputs=()), {**function.defaults, **node.attributes}, omitted, node)
        return self._inner(function.opsets, ChainMap(arguments))._graph(body, ())


def _instantiate(graph: Graph, attributes: Mapping[str, Any], omitted: set[str], caller: Node) -> Graph:
    """A function's body for one call: with the caller's attributes, and without the inputs that it leaves out."""
    nodes = []
    for node in graph.nodes:
        resolved = {}
        for name, value in node.attributes.items():
            if isinstance(value, Graph):
                resolved[name] = _instantiate(value, attributes, omitted, caller)
            elif not isinstance(value, Reference):
                resolved[name] = value
            elif value.name in attributes:
                resolved[name] = attributes[value.name]
        inputs = ["" if name in omitted else name for name in node.inputs]
        nodes.append(node._replace(name=f"{caller.name}/{node.name}", inputs=inputs, attributes=resolved))
    return graph._replace(nodes=nodes)


def _in_order(nodes: Sequence[Node]) -> list[Node]:
    """Producers first. ONNX asks for that, but graphs edited by tools often lack it."""
    producers = {name: position for position, node in enumerate(nodes) for name in node.outputs if name}

    def needs(position: int) -> list[int]:
        node = nodes[position]
        return [producers[name] for name in (*node.inputs, *captured_names(node)) if name in producers]

    try:
        return [nodes[position] for position in dependency_order(range(len(nodes)), needs)]
    except CycleError as cycle:
        node = nodes[cycle.args[0]]
        raise ParseError(f"{node.operator} node {node.name!r} depends on its own output") from None


class _Expansion:
    """Translates a deferred node again, now that more is known."""

    def __init__(self, scope: Scope, node: Node, names: Sequence[str], declared: Sequence[TensorInfo]) -> None:
        self.node, self.names, self.declared = node, names, declared
        self.opsets, self.functions, self.depth = scope.opsets, scope.functions, scope.depth

    def __call__(self, network: Network, inputs: Sequence[Slot]) -> Sequence[Slot]:
        values: ChainMap[str, Value] = ChainMap(dict(zip(self.names, inputs, strict=True)))
        scope = Scope(Body(network), self.opsets, self.functions, Counter(), values, self.depth)
        scope.node(self.node)
        scope.refuse_if_incomplete()
        outputs = [scope.slot(name) for name in self.node.outputs if name]
        # The readers were translated for the declared types.
        return [
            relabel(network, x, info.quantization, self.node.name)
            for x, info in zip(outputs, self.declared, strict=True)
        ]
