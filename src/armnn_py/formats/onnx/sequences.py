"""Sequences that only carry tensors from one node to another, as PyTorch's lists do, are replaced by those tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from armnn_py.formats.onnx.document import Graph, Node, captured_names

# The operators that stand for a pair of nodes, for `operators/control.py` to translate.
PART_OF_SPLIT: Final = "SequenceAt of SplitToSequence"
ITEM_OF_LIST: Final = "SequenceAt of SequenceConstruct"
JOINED_LIST: Final = "ConcatFromSequence of SequenceConstruct"

_MAKERS: Final = frozenset(("SplitToSequence", "SequenceConstruct", "SequenceEmpty", "SequenceInsert"))
_LONGEST: Final = 1024


def without_sequences(graph: Graph, nodes: Sequence[Node]) -> Sequence[Node]:
    """The graph's ordered nodes, with readers of known sequences rewritten. Other uses stay, and are refused."""
    if _MAKERS.isdisjoint(node.operator for node in nodes):
        return nodes
    splits: dict[str, Node] = {}
    lists: dict[str, list[str]] = {}
    rewritten = []
    for node in nodes:
        made, (first, *others) = node.outputs[0] if node.outputs else "", node.inputs or [""]
        match node.operator:
            case "SplitToSequence" if len(others) <= 1:
                splits[made] = node
            case "SequenceConstruct" | "SequenceEmpty" if len(node.inputs) <= _LONGEST:
                lists[made] = list(node.inputs)
            case "SequenceInsert" if first in lists and len(lists[first]) < _LONGEST and not any(others[1:]):
                lists[made] = lists[first] + others[:1]
            case "SequenceAt" if first in splits and len(others) == 1:
                inputs, attributes = [*others, *splits[first].inputs], {**splits[first].attributes, **node.attributes}
                node = node._replace(operator=PART_OF_SPLIT, inputs=inputs, attributes=attributes)
            case "SequenceAt" if first in lists and len(others) == 1:
                node = node._replace(operator=ITEM_OF_LIST, inputs=others + lists[first])
            case "ConcatFromSequence" if first in lists and not others:
                node = node._replace(operator=JOINED_LIST, inputs=lists[first])
        rewritten.append(node)
    read, kept = {port.name for port in graph.outputs}, []
    for node in reversed(rewritten):
        if node.operator not in _MAKERS or not read.isdisjoint(node.outputs):
            read.update(node.inputs, captured_names(node))
            kept.append(node)
    return kept[::-1]
