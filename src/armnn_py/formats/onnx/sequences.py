"""Sequences that only carry tensors from one node to another, as PyTorch's lists do, are replaced by those tensors.

What a Loop appends to one becomes a further output of that Loop, joined as the sequence's reader wants it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count, groupby
from typing import Any, Final, NamedTuple

from armnn_py.formats.onnx.document import Graph, Node, Port, captured_names

# The operators that stand for a pair of nodes, for `operators/` to translate.
PART_OF_SPLIT: Final = "SequenceAt of SplitToSequence"
ITEM_OF_LIST: Final = "SequenceAt of SequenceConstruct"
JOINED_LIST: Final = "ConcatFromSequence of SequenceConstruct"
APPENDING_LOOP: Final = "SequenceInsert of Loop"

_MAKERS: Final = frozenset(("SplitToSequence", "SequenceConstruct", "SequenceEmpty", "SequenceInsert"))
_LONGEST: Final = 1024
_STACKED: Final = {"axis": 0, "new_axis": 1}
_numbers = count()


class _Appended(NamedTuple):
    """All that the Loop at a position among the nodes appends. In its body, one turn's share is the sequence `name`."""

    position: int
    name: str


def without_sequences(graph: Graph, nodes: Sequence[Node]) -> Sequence[Node]:
    """The graph's ordered nodes, with readers of known sequences rewritten. Other uses stay, and are refused."""
    if _MAKERS.isdisjoint(node.operator for node in nodes):
        return nodes
    rewriter = _Rewriter()
    for node in nodes:
        rewriter.add(node)
    read, kept = {port.name for port in graph.outputs}, []
    for node in reversed(rewriter.nodes):
        is_sequence = node.operator in _MAKERS or not rewriter.lists.keys().isdisjoint(node.outputs)
        if not is_sequence or not read.isdisjoint(node.outputs):
            read.update(node.inputs, captured_names(node))
            kept.append(node)
    return kept[::-1]


class _Rewriter:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.lists: dict[str, list[str | _Appended]] = {}
        self._splits: dict[str, Node] = {}

    def add(self, node: Node) -> None:
        lists, splits = self.lists, self._splits
        made, (first, *others) = node.outputs[0] if node.outputs else "", node.inputs or [""]
        items = [item for item in lists.get(first, ()) if isinstance(item, str)]
        is_plain_list = first in lists and len(items) == len(lists[first])
        match node.operator:
            case "SplitToSequence" if len(others) <= 1:
                splits[made] = node
            case "SequenceConstruct" | "SequenceEmpty" if len(node.inputs) <= _LONGEST:
                lists[made] = list(node.inputs)
            case "SequenceInsert" | "Identity" if first in lists and len(lists[first]) < _LONGEST and _appends(node):
                lists[made] = [*lists[first], *others[:1]]
            case "Loop" if isinstance(node.attributes.get("body"), Graph):
                self._add_loop(node)
                return
            case "SequenceAt" if first in splits and len(others) == 1:
                inputs, attributes = [*others, *splits[first].inputs], {**splits[first].attributes, **node.attributes}
                node = node._replace(operator=PART_OF_SPLIT, inputs=inputs, attributes=attributes)
            case "SequenceAt" if is_plain_list and len(others) == 1:
                node = node._replace(operator=ITEM_OF_LIST, inputs=others + items)
            case "SequenceAt" if first in lists and len(others) == 1:
                node = node._replace(operator="Gather", inputs=[self._joined(node, first, _STACKED), *others])
            case "ConcatFromSequence" if is_plain_list and not others:
                node = node._replace(operator=JOINED_LIST, inputs=items)
            case "ConcatFromSequence" if first in lists and not others:
                joined = self._joined(node, first, node.attributes)
                node = node._replace(operator="Identity", inputs=[joined], attributes={})
        self.nodes.append(node)

    def _add_loop(self, node: Node) -> None:
        """Each turn gets an empty sequence in place of one that the body only appends to."""
        body: Graph = node.attributes["body"]
        inputs, outputs, placeholders = list(node.inputs), list(node.outputs), []
        outputs += [""] * (len(body.outputs) - 1 - len(outputs))
        for state in reversed(range(len(inputs) - 2)):
            if inputs[2 + state] not in self.lists or not _only_appends(body, state):
                continue
            taken, given = list(body.inputs), list(body.outputs)
            empty = Node("SequenceEmpty", "", node.name, [], [taken.pop(2 + state).name], {})
            appended = _Appended(len(self.nodes), given.pop(1 + state).name)
            body = body._replace(inputs=taken, outputs=given, nodes=[empty, *body.nodes])
            initial = self.lists[inputs.pop(2 + state)]
            if made := outputs.pop(state):
                self.lists[made] = [*initial, appended]
                placeholders.append(Node("SequenceInsert", "", node.name, [], [made], {}))
        if len(inputs) < len(node.inputs):
            attributes = {**node.attributes, "body": body, "axes": ()}
            node = node._replace(operator=APPENDING_LOOP, inputs=inputs, outputs=outputs, attributes=attributes)
        self.nodes += [node, *placeholders]

    def _joined(self, reader: Node, name: str, how: Mapping[str, Any]) -> str:
        """The name of a tensor that is a list, joined as ConcatFromSequence would with these attributes."""
        parts = []
        for is_plain, group in groupby(self.lists[name], lambda item: isinstance(item, str)):
            items = list(group)
            if is_plain:
                parts.append(self._emit(_made_up(reader, JOINED_LIST, list(map(str, items)), how)))
            parts += [self._collected(reader, item, how) for item in items if isinstance(item, _Appended)]
        return self._emit(_made_up(reader, JOINED_LIST, parts, {**how, "new_axis": 0}))

    def _collected(self, reader: Node, appended: _Appended, how: Mapping[str, Any]) -> str:
        loop, share = self.nodes[appended.position], _made_up(reader, "ConcatFromSequence", [appended.name], how)
        body, name = loop.attributes["body"], share.outputs[0]
        body = body._replace(nodes=[*body.nodes, share], outputs=[*body.outputs, Port(name, None)])
        attributes = {**loop.attributes, "body": body, "axes": (*loop.attributes["axes"], how.get("axis"))}
        self.nodes[appended.position] = loop._replace(outputs=[*loop.outputs, name], attributes=attributes)
        return name

    def _emit(self, node: Node) -> str:
        self.nodes.append(node)
        return node.outputs[0]


def _made_up(reader: Node, operator: str, inputs: Sequence[str], attributes: Mapping[str, Any]) -> Node:
    return Node(operator, "", reader.name, inputs, [f"\0sequence {next(_numbers)}"], attributes)


def _appends(node: Node) -> bool:
    return node.operator in ("SequenceInsert", "Identity") and len(node.outputs) == 1 and not any(node.inputs[2:])


def _only_appends(body: Graph, state: int) -> bool:
    """Whether a state goes through a Loop's body without being read, but for adding at its end."""
    if len(body.inputs) <= 2 + state or len(body.outputs) <= 1 + state:
        return False
    reads = Counter(name for node in body.nodes for name in (*node.inputs, *captured_names(node)))
    reads.update(port.name for port in body.outputs)
    readers = {name: node for node in body.nodes for name in node.inputs}
    name = body.inputs[2 + state].name
    while reads.pop(name, 0) == 1:
        if (node := readers.get(name)) is None:
            return name == body.outputs[1 + state].name
        position, inner = node.inputs.index(name) - 2, node.attributes.get("body")
        if _appends(node) and node.inputs[0] == name:
            name = node.outputs[0]
        elif node.operator == "Loop" and isinstance(inner, Graph) and 0 <= position < len(node.outputs):
            name = node.outputs[position] if _only_appends(inner, position) else "\0"
        else:
            break
    return False
