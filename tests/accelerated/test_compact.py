"""Products and look-ups whose weights stay in 4, 8 or 16 bits."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import CpuAcc, available_instruction_sets
from armnn_py.backends.accelerated.compact import weights as packing
from armnn_py.layers.block_quantized import dequantized
from tests.support.accelerated import check_against_reference, compile_network, released_values
from tests.support.planting import assert_same_bits, assert_within_own_terms, planted, plants
from tests.support.tensors import one_layer

every_isa = pytest.mark.parametrize("isa", available_instruction_sets())
rows, units, seeds = st.sampled_from([1, 1, 2, 3, 7, 13]), st.sampled_from([1, 5, 16, 17, 40, 70]), st.integers(0, 99)
layouts = st.builds(
    ann.BlockDequantizeDescriptor,
    depth=st.sampled_from([1, 7, 32, 40, 96, 259]),
    block_size=st.sampled_from([3, 8, 16, 24, 32, 32, 64, 128, 2**31]),
    bits=st.sampled_from([4, 8]),
)


def block_operands(layout, count, seed):
    """The seed also chooses whether the scales fit float16, and whether blocks have their own zero points."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 256, (count, -(-layout.depth * layout.bits // 8)), np.uint8)
    scales = rng.standard_normal((count, layout.blocks)).astype("f2" if seed % 2 else "f4").astype("f4") / 64
    return codes, scales, np.asarray(rng.integers(0, 2**layout.bits, scales.shape if seed % 3 else (), np.uint8))


def block_product(layout, m, n, seed, dtype="float32", function=None, **fields):
    network = ann.Network()
    descriptor = ann.BlockFullyConnectedDescriptor(**layout.fields(), **fields)
    bias = [np.linspace(-1, 1, n).astype(dtype)] * descriptor.bias_enabled
    x = network.add_input(ann.TensorInfo((1, m, layout.depth), dtype))
    y = network.add(descriptor, x, *block_operands(layout, n, seed), *bias)
    network.add_output(network.add(ann.ActivationDescriptor(function), y) if function else y)
    return network


@pytest.mark.parametrize(("rounds", "kernel"), [(False, "compact_product_f32"), (True, "rounded_product_q8")])
@given(layout=layouts, m=rows, n=units, seed=seeds, has_bias=st.booleans(), function=st.sampled_from([None, "swish"]))
def test_block_products(rounds, kernel, layout, m, n, seed, has_bias, function):
    network = block_product(layout, m, n, seed, function=function, bias_enabled=has_bias, rounds_input=rounds)
    assert check_against_reference(network, seed=seed, tolerance=2e-5) == [kernel]


@pytest.mark.parametrize("rounds", [False, True])
@pytest.mark.parametrize(("dtype", "m"), [("float32", 483), ("float16", 3)])
def test_several_bands_and_half_precision(rounds, dtype, m):
    check_against_reference(block_product(ann.BlockDequantizeDescriptor(40), m, 35, 1, dtype, rounds_input=rounds))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(("code", "zero_point"), [(255, 0), (0, 15), (0, 0)])
def test_the_largest_sums_do_not_saturate(bits, code, zero_point):
    descriptor = ann.BlockFullyConnectedDescriptor(64, 64, bits, rounds_input=True)
    constants = np.full((16, 8 * bits), code, np.uint8), np.ones(16, np.float32), np.array(zero_point, np.uint8)
    network, x = one_layer(descriptor, ann.TensorInfo((5, 64)), *constants), np.full((5, 64), 127, np.float32)
    check_against_reference(network, [x * np.float32([[1], [-1], [1], [-1], [-1]])], tolerance=1e-9)


def test_fast_math_rounds_the_rows():
    network = block_product(ann.BlockDequantizeDescriptor(64), 2, 20, 0)
    assert check_against_reference(network, tolerance=0.02, FastMathEnabled=True) == ["rounded_product_q8"]


@every_isa
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_rounding_keeps_what_is_not_finite_to_its_row(isa, odd):
    x = np.ones((1, 6, 64), np.float32)
    x[0, 2, 40], x[0, 4] = odd, 0
    network = block_product(ann.BlockDequantizeDescriptor(64), 6, 9, 2, rounds_input=True)
    ((got,),) = compile_network(network, isa)([x])
    assert np.isfinite(got).all(axis=1).tolist() == np.isfinite(got).any(axis=1).tolist() == [1, 1, 0, 1, 1, 1]
    assert not got[4].any()


def dense_weights(kind, shape, rng):
    """Stored weights, their quantisation, and their real values, a third of which are zero."""
    is_kept = rng.random(shape) > 1 / 3
    if kind in ("int8", "uint8"):
        limits, zero_point = np.iinfo(kind), 0 if kind == "int8" else 131
        codes = np.where(is_kept, rng.integers(limits.min, limits.max + 1, shape), zero_point).astype(kind)
        scales = rng.uniform(0.001, 0.002, shape[0]).astype(np.float32)
        return codes, ann.Quantization(scales, zero_point, 0), (codes.astype("f4") - zero_point) * scales[:, None]
    values = (rng.standard_normal(shape) * is_kept / 8).astype(np.float32)
    if kind != "float32":
        values = values.astype("f2").astype("f4") if kind == "float16" else (values.view("u4") & 0xFFFF0000).view("f4")
    return values, None, values


def dense_product(stored, quantization, m, transposed=True, dtype="float32"):
    network, depth = ann.Network(), stored.shape[1]
    moved = quantization and quantization.along(1)
    weights = network.add_constant(*((stored, quantization) if transposed else (stored.T.copy(), moved)))
    descriptor, x = ann.FullyConnectedDescriptor(True, transposed), network.add_input(ann.TensorInfo((m, depth), dtype))
    network.add_output(network.add(descriptor, x, weights, np.arange(len(stored), dtype=dtype)))
    return network


@pytest.fixture(autouse=True, scope="module")
def _narrow_small_weights():
    with mock.patch.object(packing, "_WORTH_NARROWING", 0):
        yield


@pytest.mark.parametrize("kind", ["int8", "uint8", "float16", "bfloat16"])
@given(m=rows, k=st.sampled_from([1, 16, 50, 144]), n=st.sampled_from([16, 21, 70]), transposed=st.booleans())
def test_float_products_keep_narrow_weights(kind, m, k, n, transposed):
    network = dense_product(*dense_weights(kind, (n, k), np.random.default_rng(0))[:2], m, transposed)
    assert check_against_reference(network, tolerance=1e-6) == ["compact_product_f32"]


@given(m=rows, k=st.sampled_from([1, 16, 50, 144]), n=st.sampled_from([16, 21, 70]), transposed=st.booleans())
def test_float16_products_widen_each_weight_once_where_float16_is_not_native(m, k, n, transposed):
    stored = dense_weights("float16", (n, k), np.random.default_rng(0))[0].astype(np.float16)
    network = dense_product(stored, None, m, transposed, "float16")
    check_against_reference(network)
    assert "compact_product_f32_portable" in [step.kernel for step in compile_network(network, "portable").steps]
    (weights,) = released_values(network, "portable")
    assert_same_bits(*weights)


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
@pytest.mark.parametrize("odd", [0.1, 1e-44])
def test_one_weight_that_needs_32_bits_keeps_them_all_wide(kind, odd):
    values, _, _ = dense_weights(kind, (40, 150), np.random.default_rng(0))
    values[39, 149] = odd
    assert check_against_reference(dense_product(values, None, 1)) == ["convolution_f32"]


@pytest.mark.parametrize("kind", ["blocks", "int8", "uint8", "float16", "bfloat16", "float32"])
@given(layout=layouts, m=rows, n=units, plant=plants, seed=seeds)
def test_each_output_depends_on_its_own_terms_and_on_no_thread_count(kind, layout, m, n, plant, seed):
    rng = np.random.default_rng(seed)
    if kind == "blocks":
        network, bias = block_product(layout, m, n, seed), np.zeros(n)
        weights = dequantized(layout, *block_operands(layout, n, seed))
    else:
        *stored, weights = dense_weights(kind, (n, layout.depth), rng)
        network, bias = dense_product(*stored, m), np.arange(n)
    x = planted(rng.standard_normal(network.inputs[0].output.shape, np.float32), plant, rng)
    with np.errstate(invalid="ignore"):
        exact, magnitudes = x.astype("f8") @ weights.T + bias, np.abs(x).astype("f8") @ np.abs(weights.T) + bias
    for isa in available_instruction_sets():
        (got,), (shared,) = (compile_network(network, isa, threads)([x]) for threads in (1, 3))
        assert_within_own_terms(got, exact, magnitudes)
        assert_same_bits(shared, got)


@every_isa
@pytest.mark.parametrize("m", [1, 5])
def test_small_integers_stay_exact(isa, m):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(-128, 128, (20, 70), np.int8), rng.integers(-99, 100, (m, 70)).astype(np.float32)
    (got,) = compile_network(dense_product(codes, ann.Quantization(1.0), m), isa)([x])
    np.testing.assert_array_equal(got, x @ codes.T + np.arange(20))


def block_gather(layout, n, seed, indices):
    return one_layer(ann.BlockGatherDescriptor(**layout.fields()), indices, *block_operands(layout, n, seed))


@given(layouts, units, seeds, st.sampled_from([(), (1,), (2, 5)]), st.sampled_from(["int32", "int64"]))
def test_gather_gives_exactly_the_rows(layout, n, seed, shape, dtype):
    indices = np.asarray(np.random.default_rng(seed).integers(-n, n, shape), dtype)
    network = block_gather(layout, n, seed, ann.TensorInfo(shape, dtype))
    assert check_against_reference(network, [indices], tolerance=1e-30) == ["compact_gather_f32"]


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize("index", [10, 15, -11, 2**32, -(2**63)])
def test_an_index_out_of_range_is_named(backend, index):
    network = block_gather(ann.BlockDequantizeDescriptor(32), 10, 0, ann.TensorInfo((2,), "int64"))
    with pytest.raises(ann.InvalidArgumentError, match=r"out of range.*\[-10, 10\)"):
        ann.load(network, backends=[backend]).run([np.int64([0, index])])


@given(layouts.filter(lambda each: each.block_size != 3), st.sampled_from([70, 80]), seeds)
def test_blocks_are_freed_and_come_back_bit_for_bit(layout, n, seed):
    codes, scales = released_values(block_product(layout, 2, n, seed))
    assert_same_bits(*codes), assert_same_bits(*scales)


@pytest.mark.parametrize("kind", ["int8", "uint8", "float16", "bfloat16", "float32"])
@pytest.mark.parametrize("transposed", [False, True])
def test_dense_weights_are_freed_and_come_back_bit_for_bit(kind, transposed):
    stored = dense_weights(kind, (21, 50), np.random.default_rng(0))[:2]
    (weights,) = released_values(dense_product(*stored, 2, transposed))
    assert_same_bits(*weights)


@pytest.mark.filterwarnings("ignore:.*CpuRef")
def test_a_huge_scale_times_zero_is_zero():
    descriptor, codes = ann.BlockFullyConnectedDescriptor(3, 3, 8), np.uint8([[200, 201, 200]])
    network = one_layer(descriptor, ann.TensorInfo((1, 3)), codes, np.float32([2**127]), np.array(200, np.uint8))
    assert ann.load(network).run(np.ones((1, 3), np.float32))[0].item() == 2**127


def test_float_zero_points_are_refused_by_name():
    codes, scales, _ = block_operands(ann.BlockDequantizeDescriptor(32), 4, 0)
    network = one_layer(ann.BlockFullyConnectedDescriptor(32), ann.TensorInfo((1, 32)), codes, scales, scales)
    assert "zero points are float32" in CpuAcc().refusal(network.outputs[0].inputs[0].layer)
