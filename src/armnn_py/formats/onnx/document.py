"""An ONNX file as plain values. They pickle, as a node must whose translation waits for a size."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats import protobuf
from armnn_py.formats.onnx import schema
from armnn_py.formats.onnx.external import DataFiles
from armnn_py.formats.onnx.tensors import Foreign, TensorReader, dense_bytes, element_type
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.limits import limits

Opsets: TypeAlias = Mapping[str, int]

# The field that holds the value, by AttributeProto's type.
_ATTRIBUTE_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 5: "g", 6: "floats", 7: "ints", 8: "strings", 11: "sparse_tensor"}


class Node(NamedTuple):
    """`operator` has its domain in front, as in "com.microsoft.Gelu", unless that is ONNX's own."""

    operator: str
    domain: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]


class Reference(NamedTuple):
    """An attribute, inside a function, that takes the value of one of the caller's."""

    name: str


class Port(NamedTuple):
    """An input or output of a graph, with the type that the file declares, if any."""

    name: str
    info: TensorInfo | Foreign | None
    dimension_names: tuple[str | None, ...] = ()


class Graph(NamedTuple):
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    nodes: Sequence[Node]
    initializers: Mapping[str, Array | Foreign]

    def free_names(self) -> list[str]:
        """The names that this graph reads from those around it."""
        read = [port.name for port in self.outputs]
        bound = {"", *self.initializers, *(port.name for port in self.inputs)}
        for node in self.nodes:
            read += [*node.inputs, *captured_names(node)]
            bound.update(node.outputs)
        return [name for name in dict.fromkeys(read) if name not in bound]


def captured_names(node: Node) -> list[str]:
    """The names that a node's subgraphs read from outside."""
    return [name for value in node.attributes.values() if type(value) is Graph for name in value.free_names()]


class Function(NamedTuple):
    body: Graph
    defaults: Mapping[str, Any]
    opsets: Opsets


class Document(NamedTuple):
    graph: Graph
    opsets: Opsets
    functions: Mapping[str, Function]
    metadata: dict[str, Any]


def parse(data: memoryview, data_files: DataFiles) -> Document:
    model = protobuf.decode(schema.ModelProto, data)
    if model.graph is None:
        raise ParseError("the ONNX file holds no graph; it may be cut short, so download or export it again")
    if not model.opset_import:
        raise ParseError("the ONNX file names no operator set; it may be cut short, so download or export it again")
    # ONNX Runtime's tools add its operators to a model without importing their domain.
    parser, opsets = _Parser(TensorReader(data, data_files)), {"com.microsoft": 1, **_opsets(model.opset_import)}
    functions = {
        _qualified(each.domain, each.name, each.overload): parser.function(each, opsets) for each in model.functions
    }
    graph = parser.graph(model.graph)
    metadata = {
        "properties": {each.key: each.value for each in model.metadata_props},
        "header": {
            "producer_name": model.producer_name,
            "domain": model.domain,
            "version": model.model_version,
            "description": model.doc_string,
            "graph_name": model.graph.name,
            "graph_description": model.graph.doc_string,
        },
        # Exporters get these wrong too often for layers to rely on them.
        "declared_shapes": {port.name: _declared_shape(port) for port in graph.outputs},
    }
    return Document(graph, opsets, functions, metadata)


def _declared_shape(port: Port) -> tuple[int | str | None, ...]:
    shape = (port.info.shape or ()) if isinstance(port.info, TensorInfo) else ()
    return tuple(name if size == OPEN else size for size, name in zip_longest(shape, port.dimension_names))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _qualified(domain: str, name: str, overload: str) -> str:
    return (f"{domain}.{name}" if _domain(domain) else name) + (f":{overload}" if overload else "")


def _opsets(imports: Sequence[schema.OperatorSetIdProto]) -> Opsets:
    return {_domain(each.domain): each.version for each in imports}


def _port(value: schema.ValueInfoProto) -> Port:
    if value.type is None:
        return Port(value.name, None)
    if (tensor := value.type.tensor_type) is None:
        return Port(value.name, Foreign("a sequence, map or optional value"))
    if not tensor.elem_type:
        return Port(value.name, None)
    try:
        dtype = element_type(tensor.elem_type)
    except UnsupportedError as error:
        return Port(value.name, Foreign(str(error)))
    shape = None if tensor.shape is None else [max(dim.dim_value, OPEN) for dim in tensor.shape.dim]
    limits.check_tensor(shape or (), dtype.itemsize, f"tensor {value.name!r}")
    names = () if tensor.shape is None else tuple(dim.dim_param or None for dim in tensor.shape.dim)
    return Port(value.name, TensorInfo(shape, dtype), names if any(names) else ())


class _Parser:
    def __init__(self, tensors: TensorReader) -> None:
        self.tensors = tensors

    def graph(self, graph: schema.GraphProto) -> Graph:
        limits.check_layers(len(graph.node) + len(graph.input) + len(graph.output) + len(graph.initializer))
        limits.check_constants(sum(map(dense_bytes, graph.sparse_initializer)))
        initializers = {each.name: self.tensors.dense(each) for each in graph.initializer}
        initializers |= {each.values.name: self.tensors.sparse(each) for each in graph.sparse_initializer}
        inputs = [_port(each) for each in graph.input if each.name not in initializers]
        return Graph(inputs, list(map(_port, graph.output)), list(map(self.node, graph.node)), initializers)

    def function(self, function: schema.FunctionProto, opsets: Opsets) -> Function:
        inputs, outputs = ([Port(name, None) for name in names] for names in (function.input, function.output))
        body = Graph(inputs, outputs, list(map(self.node, function.node)), {})
        defaults = {each.name: self.attribute(each) for each in function.attribute_proto}
        return Function(body, defaults, {**opsets, **_opsets(function.opset_import)})

    def node(self, node: schema.NodeProto) -> Node:
        attributes = {each.name: self.attribute(each) for each in node.attribute}
        name = node.name or (node.output[0] if node.output else "")
        operator = _qualified(node.domain, node.op_type, node.overload)
        return Node(operator, _domain(node.domain), name, node.input, node.output, attributes)

    def attribute(self, attribute: schema.AttributeProto) -> Any:
        if attribute.ref_attr_name:
            return Reference(attribute.ref_attr_name)
        match _ATTRIBUTE_FIELDS.get(attribute.type):
            case "f" | "i" | "s" as field:
                return getattr(attribute, field)
            case "floats" | "ints" | "strings" as field:
                listed = getattr(attribute, field)
                return np.asarray(listed) if isinstance(listed, array) else tuple(listed)
            case "t":
                return self.tensors.dense(attribute.t)
            case "sparse_tensor":
                return self.tensors.sparse(attribute.sparse_tensor)
            case "g" if attribute.g is not None:
                return self.graph(attribute.g)
        return Foreign(f"an attribute of kind {attribute.type}")
