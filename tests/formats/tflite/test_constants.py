import numpy as np
import pytest

import armnn_py as ann
from tests.support.litert import assert_agree, invoke, litert_interpreter
from tests.support.tflite import ModelBuilder


def agrees_with_litert(model):
    (result,) = ann.load(model).run([])
    assert_agree([result], invoke(litert_interpreter(model), []))
    return result


def dequantized(*arguments, **fields):
    builder = ModelBuilder()
    return builder.finish(builder.operator("DEQUANTIZE", [builder.constant(*arguments, **fields)], [builder.tensor()]))


def test_float16():
    assert agrees_with_litert(dequantized(np.float16([0.5, -3]))).tolist() == [0.5, -3]


def test_bfloat16():
    builder = ModelBuilder()
    weights = builder.constant(np.uint16([0x3F00, 0xC040]), dtype="bfloat16")
    assert agrees_with_litert(builder.finish(builder.operator("CAST", [weights], [builder.tensor()]))).tolist() == [
        0.5,
        -3,
    ]


@pytest.mark.parametrize(("dtype", "expected"), [("int4", [-7, 7, 2]), ("uint4", [9, 7, 2]), ("int2", [1, -2, -1])])
def test_packed_integers(dtype, expected):
    stored = np.uint8([0x79, 0x02][: 1 if dtype == "int2" else 2])
    assert agrees_with_litert(dequantized(stored, ann.Quantization(1), dtype=dtype, shape=[3])).tolist() == expected


def test_a_dead_channel_may_have_the_scale_zero():
    builder = ModelBuilder()
    weights = builder.constant(np.int8([[0], [4]]))
    builder.graph["tensors"][weights]["quantization"] = {"scale": [0, 0.5], "zero_point": [0, 0]}
    model = builder.finish(builder.operator("DEQUANTIZE", [weights], [builder.tensor()]))
    assert ann.load(model).run([])[0].tolist() == [[0], [2]]


def sparse(indices):
    """A 2 x 6 matrix of 1 x 2 blocks, three of which are stored."""
    builder = ModelBuilder()
    compressed = {"is_sparse": 1, "segments": (1, {"values": [0, 2, 3]}), "indices": (3, {"values": indices})}
    dimensions = [{"dense_size": 2}, compressed, {"dense_size": 2}]
    sparsity = {"traversal_order": [0, 1, 2], "block_map": [1], "dimensions": dimensions}
    weights = builder.constant(np.arange(1, 7, dtype=np.float32), shape=[2, 6], sparsity=sparsity)
    return builder.finish(builder.operator("DENSIFY", [weights]))


def test_sparse_blocks():
    assert agrees_with_litert(sparse([0, 2, 1])).tolist() == [[1, 2, 0, 0, 3, 4], [0, 0, 5, 6, 0, 0]]
    with pytest.raises(ann.ParseError, match="sparse"):
        ann.read_network(sparse([0, 3, 1]))


def test_constants_after_the_flatbuffer():
    builder = ModelBuilder()
    output = builder.operator("NEG", [builder.constant([0.0, 0.0])])
    builder.root["buffers"][1] = {"offset": 1024, "size": 8}
    model = builder.finish(output).ljust(1024, b"\0") + np.float32([1, 2]).tobytes()
    assert agrees_with_litert(model).tolist() == [-1, -2]
    with pytest.raises(ann.ParseError, match="cut short"):
        ann.read_network(model[:-1])
