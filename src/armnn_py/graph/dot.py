"""A network as a Graphviz graph."""

from __future__ import annotations

import itertools
from enum import Enum

from armnn_py.graph.descriptor import ConstantDescriptor, Descriptor
from armnn_py.graph.layer import AnyLayer
from armnn_py.graph.network import Network, require_network
from armnn_py.graph.strategy import Strategy
from armnn_py.graph.tensor import Array


def to_dot(network: Network, title: str = "Network") -> str:
    """DOT text with a box for each layer, on each edge the shape of its tensor, and a frame around each body."""
    require_network(network, "to_dot")
    strategy = DotStrategy(title)
    network.execute_strategy(strategy)
    return strategy.text


class DotStrategy(Strategy):
    """Numbers the layers in the order of the visit, after which `text` is complete."""

    def __init__(self, title: str = "Network") -> None:
        self.text = ""
        self._counter = itertools.count()
        self._numbers: dict[AnyLayer, int] = {}
        self._lines = [
            f'digraph "{_escaped(title)}" {{',
            '    node [shape=box, fontname="sans-serif", fontsize=10];',
            '    edge [fontname="sans-serif", fontsize=8];',
        ]

    def execute_strategy(
        self, layer: AnyLayer, descriptor: Descriptor, constants: list[Array], name: str, binding_id: int
    ) -> None:
        number = self._numbers[layer] = next(self._counter)
        rows = [layer.type, name, *(f"{field}: {value}" for field, value in chosen_fields(descriptor).items())]
        rows.append(f"on {layer.backend}" if layer.backend else "")
        label = "".join(f"{_escaped(row)}\\l" for row in rows if row)
        style = ", style=dashed" if isinstance(descriptor, ConstantDescriptor) else ""
        self._lines.append(f'    {number} [label="{label}"{style}];')
        for slot in layer.inputs:
            sizes = "..." if slot.info.shape is None else ",".join(map(str, slot.info.shape))
            self._lines.append(f"    {self._numbers[slot.layer]} -> {number} [label=< [{sizes}] >];")
        for field, body in descriptor.fields().items():
            if isinstance(body, Network):
                self._add_body(number, field, body)

    def _add_body(self, holder: int, field: str, body: Network) -> None:
        self._lines.append(f'    subgraph cluster_{holder}_{field} {{ label="{field}";')
        for layer in body:
            self.execute_strategy(layer, layer.descriptor, [], layer.name, -1)
        self._lines.append("    }")
        self._lines += [f"    {self._numbers[layer]} -> {holder} [style=dotted];" for layer in body.outputs]

    def finish_strategy(self) -> None:
        self.text = "\n".join([*self._lines, "}\n"])


def chosen_fields(descriptor: Descriptor) -> dict[str, str]:
    """As text, the parameters that choose among names, and the others that differ from their defaults."""
    return {
        name: value.name if isinstance(value, Enum) else str(value)
        for name, value in descriptor.fields().items()
        if isinstance(value, Enum)
        or (not (callable(value) or isinstance(value, Network)) and value != getattr(type(descriptor), name))
    }


def _escaped(text: str) -> str:
    """Text that Graphviz shows as it is. It would read backslashes and entities, and it limits a string's length."""
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[:300])
    if len(text) > 300:
        shown += "..."
    return shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
