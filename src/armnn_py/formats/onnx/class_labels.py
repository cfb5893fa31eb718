"""Class labels, which classifiers give as strings and as the keys of maps. Here no tensor is either.

Strings that the model only picks among become their numbers in a table, and a map becomes a row of its values.
The tables and the keys go into the network's metadata. A model that does more with strings is left to be refused.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Final

import numpy as np

from armnn_py.formats.onnx.document import Graph, Node, captured_names
from armnn_py.formats.onnx.tensors import STRING, Foreign

_ZIP_MAP, _LABEL_ENCODER = "ai.onnx.ml.ZipMap", "ai.onnx.ml.LabelEncoder"
# The attribute that makes each operator's first output strings, and the one that makes it integers.
_MAKERS: Final = {
    "ai.onnx.ml.LinearClassifier": ("classlabels_strings", "classlabels_ints"),
    "ai.onnx.ml.SVMClassifier": ("classlabels_strings", "classlabels_ints"),
    "ai.onnx.ml.TreeEnsembleClassifier": ("classlabels_strings", "classlabels_int64s"),
    _LABEL_ENCODER: ("values_strings", "values_int64s"),
}
_MOVERS: Final = frozenset(
    ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "ai.onnx.ml.ArrayFeatureExtractor")
)


def with_plain_labels(graph: Graph) -> tuple[Graph, dict[str, Any]]:
    """The graph in terms of numbers, and the metadata that says what they stand for."""
    zipmaps = _zipmaps(graph)
    graph, holders, table = _numbered(graph)
    string_outputs = {port.name: table for port in graph.outputs if port.name in holders}
    outputs = [
        port._replace(info=None) if port.name in zipmaps or port.name in holders else port for port in graph.outputs
    ]
    metadata: dict[str, Any] = {"zipmaps": zipmaps, "string_outputs": string_outputs}
    if len(string_outputs) == 1:
        metadata["labels"] = table
    return graph._replace(outputs=outputs), metadata


def _listed(node: Node, attribute: str) -> tuple[Any, ...]:
    """Empty if the attribute is not a list, which the node's translation will complain of."""
    value = node.attributes.get(attribute)
    return tuple(value.ravel().tolist()) if isinstance(value, np.ndarray) else value if type(value) is tuple else ()


def _zipmaps(graph: Graph) -> dict[str, tuple[Any, ...]]:
    keys: dict[str, tuple[Any, ...]] = {}
    for node in graph.nodes:
        if node.operator == _ZIP_MAP:
            labels = _listed(node, "classlabels_strings") or _listed(node, "classlabels_int64s")
            keys |= dict.fromkeys(node.outputs, labels)
        elif node.operator == "Identity" and node.inputs and node.inputs[0] in keys:
            keys |= dict.fromkeys(node.outputs, keys[node.inputs[0]])
    return {port.name: keys[port.name] for port in graph.outputs if port.name in keys}


def _strings_of(node: Node) -> Sequence[str]:
    listed = _listed(node, _MAKERS[node.operator][0]) if node.operator in _MAKERS and node.outputs else ()
    return listed if listed and isinstance(listed[0], str) else ()


def _is_cast_to_string(node: Node) -> bool:
    return node.operator == "Cast" and type(to := node.attributes.get("to")) is int and to == STRING


def _holders(graph: Graph, sources: Iterable[str]) -> set[str]:
    """The tensors that these strings reach, or none if anything does more than move them."""
    readers = defaultdict[str, list[Node]](list)
    for node in graph.nodes:
        for name in (*node.inputs, *captured_names(node)):
            readers[name].append(node)
    found, pending, moved = set[str](), list(sources), set[str]()
    while pending:
        if (name := pending.pop()) in found:
            continue
        found.add(name)
        for node in readers[name]:
            if not (node.operator in _MOVERS or node.operator == "Concat" or _is_cast_to_string(node)):
                return set()
            moved.update(node.inputs if node.operator == "Concat" else node.inputs[:1])
            pending += node.outputs
    return found if moved <= found else set()


def _numbered(graph: Graph) -> tuple[Graph, set[str], tuple[str, ...]]:
    """One table serves the whole graph, so that the labels of several classifiers can be joined."""
    stored = {name: each.strings for name, each in graph.initializers.items() if type(each) is Foreign and each.strings}
    holders = _holders(graph, [*stored, *(node.outputs[0] for node in graph.nodes if _strings_of(node))])
    if not holders:
        return graph, holders, ()
    table: dict[str, int] = {}

    def numbers(strings: Sequence[str]) -> tuple[int, ...]:
        return tuple(table.setdefault(each, len(table)) for each in strings)

    def rewritten(node: Node) -> Node:
        if _is_cast_to_string(node) and not holders.isdisjoint(node.inputs):
            return node._replace(operator="Identity", attributes={})
        if not (strings := _strings_of(node)):
            return node
        old, new = _MAKERS[node.operator]
        attributes = {name: value for name, value in node.attributes.items() if name != old} | {new: numbers(strings)}
        if node.operator == _LABEL_ENCODER:
            (attributes["default_int64"],) = numbers([str(attributes.get("default_string", "_Unused"))])
        return node._replace(attributes=attributes)

    nodes = list(map(rewritten, graph.nodes))
    initializers = {**graph.initializers, **{name: np.array(numbers(each), np.int64) for name, each in stored.items()}}
    graph = graph._replace(initializers=initializers, nodes=nodes)
    return graph, holders, tuple(table)
