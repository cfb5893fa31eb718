"""Block-quantised weights against ONNX Runtime, and whether they stay packed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.onnx import Fed, assert_agrees, check, codes, feeds, floats, load, model, node, single

ml_dtypes = pytest.importorskip("ml_dtypes")
INT4, UINT4 = np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4)


def integers(dtype, *shape):
    if dtype in (INT4, UINT4):
        return (codes(np.uint8, *shape, limit=15).astype(np.int8) - 8 * (dtype == INT4)).astype(dtype)
    return codes(dtype, *shape)


def kernels(proto, inputs):
    return [step.kernel.rsplit("_", 2)[0] for step in load(proto).profile(inputs) if step.backend]


def n_bits(depth, block_size, bits, zero_points=None, bias=None, dtype="f4", accuracy_level=0, wrap=np.asarray):
    blocks = -(-depth // block_size)
    offsets = {
        None: None,
        "packed": codes(np.uint8, 5, -(-blocks * bits // 8)),
        "flat": codes(np.uint8, 5 * -(-blocks * bits // 8)),
        "float": floats(5, blocks).astype(dtype) + 7,
    }[zero_points]
    weights = wrap(codes(np.uint8, 5, blocks, block_size * bits // 8)), (floats(5, blocks) / 64).astype(dtype)
    x, bias = Fed(floats(2, 3, depth).astype(dtype), open_axes=(0, 1)), bias and bias(floats(5).astype(dtype))
    fields = {"K": depth, "N": 5, "bits": bits, "block_size": block_size, "accuracy_level": accuracy_level}
    return single("com.microsoft.MatMulNBits", x, *weights, offsets, None, bias, **fields)


@given(
    st.sampled_from([16, 40, 96, 300]),
    st.sampled_from([16, 32, 128, 256]),
    st.sampled_from([4, 8]),
    st.sampled_from([None, "packed", "flat"]),
    st.sampled_from([None, np.asarray, Fed]),
)
def test_matmul_n_bits(depth, block_size, bits, zero_points, bias):
    proto, inputs = n_bits(depth, block_size, bits, zero_points, bias)
    assert_agrees(proto, inputs)
    assert kernels(proto, inputs)[0] == "compact_product"


@pytest.mark.parametrize("options", [{"zero_points": "float"}, {"wrap": Fed}, {"wrap": Fed, "zero_points": "packed"}])
def test_weights_that_cannot_stay_packed(options):
    assert_agrees(*n_bits(40, 16, 4, bias=np.asarray, **options))


@pytest.mark.parametrize(
    ("dtype", "level", "kernel"), [("f4", 4, "rounded"), ("f2", 4, "rounded"), ("f2", 1, "compact")]
)
def test_only_accuracy_level_4_rounds(dtype, level, kernel):
    proto, inputs = n_bits(96, 32, 4, "packed", np.asarray, dtype, level)
    assert_agrees(proto, inputs, tolerance=0.01)
    assert f"{kernel}_product" in kernels(proto, inputs)


@pytest.mark.parametrize("dtype", [INT4, UINT4, np.int8, np.uint8], ids=str)
@given(block_size=st.sampled_from([5, 16, 32]), depth=st.sampled_from([33, 64]), flags=st.tuples(*[st.booleans()] * 2))
def test_blocked_dequantize_before_a_product(dtype, block_size, depth, flags):
    (transposed, has_zero_points), blocks = flags, -(-depth // block_size)
    shape, blocked = ((7, depth), (7, blocks)) if transposed else ((depth, 7), (blocks, 7))
    operands = {"x": Fed(floats(3, depth)), "w": integers(dtype, *shape), "s": floats(*blocked)}
    operands |= {"z": integers(dtype, *blocked)} if has_zero_points else {}
    nodes = [
        node(
            "DequantizeLinear", "w s z" if has_zero_points else "w s", "r", axis=int(transposed), block_size=block_size
        ),
        node("Gemm", "x r", "y", transB=1) if transposed else node("MatMul", "x r", "y"),
    ]
    assert_agrees(proto := model(nodes, operands), feeds(operands))
    assert kernels(proto, feeds(operands)) == ["compact_product"]


@pytest.mark.parametrize(("shape", "axis", "blocked"), [((6, 7), 1, (6, 2)), ((5, 6, 7), -3, (2, 6, 7))])
def test_blocks_that_no_product_can_read(shape, axis, blocked):
    operands = {"x": Fed(floats(3, 6)), "w": integers(INT4, *shape), "s": floats(*blocked)}
    nodes = [node("DequantizeLinear", "w s", "r", axis=axis, block_size=4), node("MatMul", "x r", "y")]
    assert_agrees(model(nodes, operands), feeds(operands))


def gather(dtype, bits, has_zero_points, shape=(9, 96), **axes):
    per_byte = 8 // bits if dtype == np.uint8 else 1
    blocked = list(shape)
    blocked[axes.get("quantize_axis", 1)] = -(-blocked[axes.get("quantize_axis", 1)] // 32)
    zero_points = integers(dtype, *blocked[:-1], -(-blocked[-1] // per_byte)) if has_zero_points else None
    operands = integers(dtype, *shape[:-1], shape[-1] // per_byte), Fed(np.int32([[2, 0], [-1, 1]])), floats(*blocked)
    return single("com.microsoft.GatherBlockQuantized", *operands, zero_points, bits=bits, block_size=32, **axes)


@pytest.mark.parametrize(("dtype", "bits"), [(INT4, 4), (UINT4, 4), (np.uint8, 4), (np.uint8, 8)], ids=str)
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gather_block_quantized(dtype, bits, has_zero_points):
    proto, inputs = gather(dtype, bits, has_zero_points)
    assert_agrees(proto, inputs, tolerance=1e-7)
    assert kernels(proto, inputs) == ["compact_gather"]


@pytest.mark.parametrize(("gather_axis", "quantize_axis"), [(0, 2), (1, 0), (2, 2), (-1, 1)])
def test_gather_along_other_axes(gather_axis, quantize_axis):
    assert_agrees(*gather(INT4, 4, True, (3, 40, 35), gather_axis=gather_axis, quantize_axis=quantize_axis))


def test_scales_of_the_wrong_shape_are_named():
    with pytest.raises(ann.ArmnnError, match="numbers of scales and of blocks"):
        check(
            "com.microsoft.MatMulNBits", Fed(floats(1, 32)), codes("u1", 4, 2, 8), floats(7), K=32, N=4, block_size=16
        )


@pytest.mark.parametrize("target", [None, "20.08"])
@pytest.mark.parametrize(
    "case", [n_bits(40, 16, 4, "packed", np.asarray), gather(INT4, 4, True)], ids=["product", "gather"]
)
def test_conversion_to_armnn(tmp_path, target, case):
    proto, inputs = case
    shapes = {name: value.shape for name, value in inputs.items()}
    ann.write_network(
        ann.read_network(proto.SerializeToString()), tmp_path / "m.armnn", target=target, input_shapes=shapes
    )
    converted = ann.load(tmp_path / "m.armnn")
    (got,) = converted.run(
        [value.astype(each.dtype) for value, each in zip(inputs.values(), converted.inputs, strict=True)]
    )
    np.testing.assert_allclose(got, load(proto).run(inputs)[0], atol=1e-5)
