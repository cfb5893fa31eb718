import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import CpuAcc, available_instruction_sets
from tests.support.accelerated import check_against_reference, compile_network, random_values, released_values
from tests.support.planting import assert_same_bits
from tests.support.tensors import BYTES, one_layer, types, widths

rows = st.sampled_from([1, 2, 5, 9, 25, 50])
# Pairs of stacks that broadcast.
batches = st.sampled_from([((), ()), ((3,), (3,)), ((2, 3), ()), ((), (2,)), ((2, 1), (1, 3)), ((2, 1, 2), (3, 1))])


def result_type(info, depth):
    """Wide enough that few sums saturate."""
    if info.quantization is None:
        return info
    scale = info.quantization.scale * 8 * depth**0.5
    return info.with_type(info.dtype, ann.Quantization(scale, info.quantization.zero_point))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8", "int16"])
@given(data=st.data(), batch=batches, m=rows, k=widths, n=widths, flags=st.tuples(*[st.booleans()] * 3))
def test_batch_mat_mul(dtype, data, batch, m, k, n, flags):
    transpose_x, transpose_y, channels_last = flags
    x, y = (*batch[0], *((k, m) if transpose_x else (m, k))), (*batch[1], *((n, k) if transpose_y else (k, n)))
    if channels_last:
        x, y = (*x, 3), (*y, data.draw(st.sampled_from([1, 3])))
    layout = "NHWC" if channels_last else "NCHW"
    descriptor = ann.BatchMatMulDescriptor(transpose_x, transpose_y, data_layout_x=layout, data_layout_y=layout)
    a, b, c = (data.draw(types([dtype])) for _ in range(3))
    check_against_reference(one_layer(descriptor, a.with_shape(x), b.with_shape(y), output=result_type(c, k)))


@pytest.mark.parametrize("shapes", [((401, 70), (70, 40)), ((3, 2000), (2000, 200)), ((1, 1), (1, 1))])
def test_products_of_several_bands_or_groups(shapes):
    check_against_reference(one_layer(ann.BatchMatMulDescriptor(), *map(ann.TensorInfo, shapes)))


@given(types(["float32", "float16"]), widths, widths | st.just(531), st.booleans(), st.booleans())
def test_a_single_row_or_column_is_not_packed(info, k, n, transposed, is_row):
    vector, matrix = (
        info.with_shape((1, k) if is_row else (k, 1)),
        info.with_shape((2, n, k) if transposed else (2, k, n)),
    )
    if is_row:
        network = one_layer(ann.BatchMatMulDescriptor(transpose_y=transposed), vector, matrix)
    else:
        network = one_layer(ann.BatchMatMulDescriptor(transpose_x=not transposed), matrix, vector)
    assert [kernel[:6] for kernel in check_against_reference(network)] == ["matvec"]


def test_products_of_the_lowest_bytes_are_exact():
    info, output = (ann.TensorInfo((8, 8), "int8", ann.Quantization(scale)) for scale in (1.0, 2048.0))
    network = one_layer(ann.BatchMatMulDescriptor(), info, info, output=output)
    check_against_reference(network, [np.full((8, 8), -128, np.int8)] * 2, steps=0)


def test_joining_heads_moves_nothing():
    network = ann.Network()
    a, b = (network.add_input(ann.TensorInfo(shape)) for shape in ((2, 3, 5, 7), (2, 3, 7, 4)))
    heads = network.add(ann.TransposeDescriptor((0, 2, 1, 3)), network.add(ann.BatchMatMulDescriptor(), a, b))
    joined = network.add(ann.ReshapeDescriptor((2, 5, 12)), heads)
    network.add_output(network.add(ann.ActivationDescriptor("tanh", 1, 1), joined))
    assert check_against_reference(network) == ["pack_f32", "matmul_f32", "unary_f32"]


@given(st.data(), types(["float32", "float16", *BYTES]), rows, widths, widths, st.booleans(), st.booleans())
def test_fully_connected_with_weights_that_vary(data, info, m, k, n, transposed, has_bias):
    weights = data.draw(types([info.dtype.name])).with_shape((n, k) if transposed else (k, n))
    bias = [np.arange(n, dtype=np.int32) * 99 if info.quantization else ann.TensorInfo((n,), info.dtype)] * has_bias
    descriptor = ann.FullyConnectedDescriptor(has_bias, transposed)
    check_against_reference(
        one_layer(descriptor, info.with_shape((m, 1, k)), weights, *bias, output=result_type(info, k))
    )


@pytest.mark.parametrize(
    ("descriptor", "dtype", "reason"),
    [
        (ann.BatchMatMulDescriptor(adjoint_y=True), "float32", "adjugates"),
        (ann.BatchMatMulDescriptor(), "int32", "int32"),
    ],
)
def test_refusals_name_their_cause(descriptor, dtype, reason):
    network = one_layer(descriptor, *[ann.TensorInfo((3, 3), dtype)] * 2)
    assert reason in CpuAcc().refusal(network.outputs[0].inputs[0].layer)


@given(st.sampled_from([1, 5, 63, 64, 65, 1000]), st.sampled_from([-9.0, 0.0, 9.0]), st.sampled_from([0.0, 1e-20, 1.0]))
def test_dynamic_quantize(size, centre, spread):
    values = (centre + spread * np.random.default_rng(size).standard_normal(size)).astype(np.float32)
    network = one_layer(ann.DynamicQuantizeDescriptor(), ann.TensorInfo((size,)))
    check_against_reference(network, [values], tolerance=1e-9)


@pytest.mark.parametrize("isa", available_instruction_sets())
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_dynamic_quantize_passes_on_what_is_not_finite(isa, odd):
    workload = compile_network(one_layer(ann.DynamicQuantizeDescriptor(), ann.TensorInfo((300,))), isa, 3)
    for place in (0, 150, 299):
        values = np.ones(300, np.float32)
        values[place] = odd
        np.testing.assert_equal(workload([values])[1], odd)


@given(batches, rows, widths, widths, st.tuples(*[st.sampled_from(BYTES)] * 2), st.tuples(*[st.booleans()] * 2))
def test_matmul_integer(batch, m, k, n, dtypes, flags):
    (is_constant, per_column), rng = flags, np.random.default_rng(0)
    b, b_zero = (ann.TensorInfo(shape, dtypes[1]) for shape in ((*batch[1], k, n), (n,) * per_column))
    if is_constant:
        b, b_zero = random_values(b, rng), random_values(b_zero, rng)
    a, a_zero = ann.TensorInfo((*batch[0], m, k), dtypes[0]), ann.TensorInfo((), dtypes[0])
    check_against_reference(one_layer(ann.MatMulIntegerDescriptor(), a, b, a_zero, b_zero))


@pytest.mark.parametrize(("m", "n"), [(1, 33_001), (3, 11_008), (40, 829), (40, 832)])
def test_matmul_integer_of_many_columns(m, n):
    rng = np.random.default_rng(0)
    b, b_zero = rng.integers(0, 256, (37, n), np.uint8), rng.integers(0, 256, n, np.uint8)
    a, a_zero = ann.TensorInfo((m, 37), "uint8"), ann.TensorInfo((), "uint8")
    check_against_reference(one_layer(ann.MatMulIntegerDescriptor(), a, b, a_zero, b_zero))


@pytest.mark.parametrize("isa", available_instruction_sets())
@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("shape", [(301, 70), (2, 3, 9, 5)])
def test_integer_weights_are_freed_and_come_back_bit_for_bit(isa, dtype, shape):
    b, zero = random_values(ann.TensorInfo(shape, dtype), np.random.default_rng(0)), np.zeros((), dtype)
    network = one_layer(ann.MatMulIntegerDescriptor(), ann.TensorInfo((2, shape[-2]), dtype), b, zero, zero)
    (weights,) = released_values(network, isa)
    assert_same_bits(*weights)


@pytest.mark.skipif("avx2" not in available_instruction_sets(), reason="only AVX2 has a GEMM for small weights")
@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("int8", 100), ("uint8", 0), ("uint8", 117)])
@given(m=rows, k=st.sampled_from([100, 131]), n=widths, outliers=st.integers(0, 4), seed=st.integers(0, 99))
def test_small_weights_with_a_few_large_ones_give_exact_sums(dtype, zero_point, m, k, n, outliers, seed):
    rng, limits = np.random.default_rng(seed), np.iinfo(dtype)
    b = (zero_point + rng.choice([-64, 64, 3], (k, n))).clip(limits.min, limits.max).astype(dtype)
    large = [limits.min, limits.max, min(zero_point + 65, limits.max)]
    b[rng.choice([0, 1, 7, k - 1], outliers), rng.integers(n, size=outliers)] = rng.choice(large, outliers)
    a = rng.choice(np.uint8([0, 255, 255, 9]), (m, k))
    zero_points = np.array(seed, "uint8"), np.array(zero_point, dtype)
    network = one_layer(ann.MatMulIntegerDescriptor(), ann.TensorInfo(a.shape, "uint8"), b, *zero_points)
    check_against_reference(network, [a])
    assert compile_network(network, "avx2").steps[-1].kernel == "integer_matmul_q7_avx2"
    fresh = one_layer(ann.MatMulIntegerDescriptor(), ann.TensorInfo(a.shape, "uint8"), b, *zero_points)
    (weights,) = released_values(fresh, "avx2")
    assert_same_bits(*weights)


@given(types(["float32", "float16", *BYTES]), st.sampled_from([3, 16, 43]), st.sampled_from([256, 512, 601]))
def test_one_row_gives_the_bits_that_it_gives_among_others(info, k, n):
    k += 512 * (info.dtype.itemsize == 1)  # fewer bytes take the tiles of several rows
    rng, descriptor = np.random.default_rng(0), ann.FullyConnectedDescriptor(False, True)
    weights, x = (random_values(info.with_shape((count, k)), rng) for count in (n, 2))

    def product(count):
        network = ann.Network()
        operands = network.add_input(info.with_shape((count, k))), network.add_constant(weights, info.quantization)
        network.add_output(network.add(descriptor, *operands, output_info=result_type(info, k)))
        return network

    check_against_reference(product(1), [x[:1]])
    for isa in available_instruction_sets():
        (alone,), (both,) = (compile_network(product(count), isa)([x[:count]]) for count in (1, 2))
        assert_same_bits(alone, both[:1])


@given(st.sampled_from([1, 7, 110]), widths, widths, st.booleans(), st.booleans(), st.sampled_from([None, "gelu"]))
def test_a_dynamically_quantised_layer_scales_its_sums_in_one_step(m, k, n, per_column, has_bias, function):
    network, rng = ann.Network(), np.random.default_rng(0)
    codes, scale, zero_point = network.add(
        ann.DynamicQuantizeDescriptor(), network.add_input(ann.TensorInfo((2, m, k)))
    )
    weights = rng.integers(-128, 128, (k, n), np.int8)
    sums = network.add(ann.MatMulIntegerDescriptor(), codes, weights, zero_point, np.zeros((), np.int8))
    y = network.add(ann.CastDescriptor(), sums, output_info=ann.TensorInfo(None, "float32"))
    scales = network.add(ann.MultiplicationDescriptor(), scale, np.array(rng.random((n,) * per_column) / 99, "f4"))
    y = network.add(ann.MultiplicationDescriptor(), y, scales)
    y = network.add(ann.AdditionDescriptor(), rng.random(n, np.float32), y) if has_bias else y
    network.add_output(network.add(ann.ActivationDescriptor(function), y) if function else y)
    kernels = [kernel.replace("q7", "q8") for kernel in check_against_reference(network) if kernel != "copy_any"]
    assert kernels == ["measure_range_q8", "dynamic_quantize_q8", "binary_f32", "integer_matmul_q8"]


@pytest.mark.parametrize(
    ("source", "weights"),
    [
        (ann.TensorInfo((2, 4)), ann.TensorInfo((4, 3), "int8", ann.Quantization(0.5))),
        (ann.TensorInfo((2, 4), "int16", ann.Quantization(0.1)), ann.TensorInfo((4, 3))),
    ],
)
def test_a_plain_integer_bias_is_not_scaled_if_an_operand_is_float(source, weights):
    network = ann.Network()
    x, ones = network.add_input(source), network.add_constant(np.ones((4, 3), weights.dtype), weights.quantization)
    network.add_output(network.add(ann.FullyConnectedDescriptor(True), x, ones, np.int32([10, 20, 30])))
    check_against_reference(network)
