"""The messages of an ONNX file, as far as inference needs them."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.formats.protobuf import BYTES, FLOAT, INT, NUMBERS, STRING, Message, field, repeated


class Entry(Message):
    key: str = field(1, STRING, "")
    value: str = field(2, STRING, "")


class TensorProto(Message):
    dims: Sequence[int] = repeated(1, INT)
    data_type: int = field(2, INT, 0)
    segment: memoryview | None = field(3, BYTES)
    float_data: Sequence[memoryview] = repeated(4, NUMBERS)
    int32_data: Sequence[memoryview] = repeated(5, NUMBERS)
    string_data: Sequence[str] = repeated(6, STRING)
    int64_data: Sequence[memoryview] = repeated(7, NUMBERS)
    name: str = field(8, STRING, "")
    raw_data: memoryview | None = field(9, BYTES)
    double_data: Sequence[memoryview] = repeated(10, NUMBERS)
    uint64_data: Sequence[memoryview] = repeated(11, NUMBERS)
    external_data: Sequence[Entry] = repeated(13, lambda: Entry)
    data_location: int = field(14, INT, 0)


class SparseTensorProto(Message):
    values: TensorProto = field(1, lambda: TensorProto, TensorProto())
    indices: TensorProto = field(2, lambda: TensorProto, TensorProto())
    dims: Sequence[int] = repeated(3, INT)


class Dimension(Message):
    dim_value: int = field(1, INT, -1)
    dim_param: str = field(2, STRING, "")


class TensorShapeProto(Message):
    dim: Sequence[Dimension] = repeated(1, lambda: Dimension)


class TensorType(Message):
    elem_type: int = field(1, INT, 0)
    shape: TensorShapeProto | None = field(2, lambda: TensorShapeProto)


class TypeProto(Message):
    tensor_type: TensorType | None = field(1, lambda: TensorType)


class ValueInfoProto(Message):
    name: str = field(1, STRING, "")
    type: TypeProto | None = field(2, lambda: TypeProto)


class AttributeProto(Message):
    name: str = field(1, STRING, "")
    f: float = field(2, FLOAT, 0.0)
    i: int = field(3, INT, 0)
    s: str = field(4, STRING, "")
    t: TensorProto = field(5, lambda: TensorProto, TensorProto())
    g: GraphProto | None = field(6, lambda: GraphProto)
    floats: Sequence[float] = repeated(7, FLOAT)
    ints: Sequence[int] = repeated(8, INT)
    strings: Sequence[str] = repeated(9, STRING)
    type: int = field(20, INT, 0)
    ref_attr_name: str = field(21, STRING, "")
    sparse_tensor: SparseTensorProto = field(22, lambda: SparseTensorProto, SparseTensorProto())


class NodeProto(Message):
    input: Sequence[str] = repeated(1, STRING)
    output: Sequence[str] = repeated(2, STRING)
    name: str = field(3, STRING, "")
    op_type: str = field(4, STRING, "")
    attribute: Sequence[AttributeProto] = repeated(5, lambda: AttributeProto)
    domain: str = field(7, STRING, "")
    overload: str = field(8, STRING, "")


class GraphProto(Message):
    node: Sequence[NodeProto] = repeated(1, lambda: NodeProto)
    name: str = field(2, STRING, "")
    initializer: Sequence[TensorProto] = repeated(5, lambda: TensorProto)
    doc_string: str = field(10, STRING, "")
    input: Sequence[ValueInfoProto] = repeated(11, lambda: ValueInfoProto)
    output: Sequence[ValueInfoProto] = repeated(12, lambda: ValueInfoProto)
    sparse_initializer: Sequence[SparseTensorProto] = repeated(15, lambda: SparseTensorProto)


class OperatorSetIdProto(Message):
    domain: str = field(1, STRING, "")
    version: int = field(2, INT, 0)


class FunctionProto(Message):
    name: str = field(1, STRING, "")
    input: Sequence[str] = repeated(4, STRING)
    output: Sequence[str] = repeated(5, STRING)
    node: Sequence[NodeProto] = repeated(7, lambda: NodeProto)
    opset_import: Sequence[OperatorSetIdProto] = repeated(9, lambda: OperatorSetIdProto)
    domain: str = field(10, STRING, "")
    attribute_proto: Sequence[AttributeProto] = repeated(11, lambda: AttributeProto)
    overload: str = field(13, STRING, "")


class ModelProto(Message):
    producer_name: str = field(2, STRING, "")
    domain: str = field(4, STRING, "")
    model_version: int = field(5, INT, 2**63 - 1)
    doc_string: str = field(6, STRING, "")
    graph: GraphProto | None = field(7, lambda: GraphProto)
    opset_import: Sequence[OperatorSetIdProto] = repeated(8, lambda: OperatorSetIdProto)
    metadata_props: Sequence[Entry] = repeated(14, lambda: Entry)
    functions: Sequence[FunctionProto] = repeated(25, lambda: FunctionProto)
