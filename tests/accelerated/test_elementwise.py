import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from tests.support.accelerated import check_against_reference, compile_network, random_values
from tests.support.convolutions import Builder
from tests.support.tensors import BYTES, like, one_layer, shapes, types

UNARY = [
    "abs",
    "neg",
    "exp",
    "log",
    "erf",
    "sqrt",
    "rsqrt",
    "reciprocal",
    "floor",
    "ceil",
    "round",
    "sin",
    "cos",
    "atan",
]
FUNCTIONS = [ann.ActivationDescriptor(function, 0.7, -0.4) for function in ann.ActivationFunction]
FUNCTIONS += [ann.ElementwiseUnaryDescriptor(operation) for operation in UNARY]
BINARY = [
    ann.ElementwiseBinaryDescriptor(each) for each in ("add", "sub", "mul", "div", "maximum", "minimum", "sq_diff")
]
PLAIN = ["bool", "int32", "int64", "float32"]


@st.composite
def broadcasting(draw, count=2):
    shape = draw(shapes())
    parts = [[draw(st.sampled_from([size, size, 1])) for size in shape] for _ in range(count)]
    return [tuple(part[draw(st.sampled_from([0, 0, 1])) :]) for part in parts]


@pytest.mark.parametrize("descriptor", FUNCTIONS, ids=repr)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_float_functions(descriptor, dtype):
    special = [0, 0.5, -0.5, 1.5, 2.5, np.nan]
    values = np.append(np.random.default_rng(0).normal(0, 2, 125), special).astype(dtype)
    check_against_reference(one_layer(descriptor, ann.TensorInfo(values.shape, dtype)), [values])


@pytest.mark.parametrize(
    ("descriptor", "exact", "low", "high"),
    [
        (ann.ElementwiseUnaryDescriptor("exp"), math.exp, -82, 88.7),
        (ann.ElementwiseUnaryDescriptor("erf"), math.erf, -1e9, 1e9),
        (ann.ElementwiseUnaryDescriptor("log"), math.log, 1e-30, 1e30),
        (ann.ElementwiseUnaryDescriptor("sin"), math.sin, -1e30, 1e30),
        (ann.ElementwiseUnaryDescriptor("cos"), math.cos, -1e30, 1e30),
        (ann.ElementwiseUnaryDescriptor("atan"), math.atan, -1e30, 1e30),
        (ann.ActivationDescriptor("tanh", 1, 1), math.tanh, -1e9, 1e9),
        (ann.ActivationDescriptor("sigmoid"), lambda x: 1 / (1 + math.exp(-x)), -82, 1e9),
        (ann.ActivationDescriptor("elu", 1), math.expm1, -1e9, 0),
        (ann.ActivationDescriptor("soft_relu"), lambda x: math.log1p(math.exp(x)), -82, 100),
        (ann.ActivationDescriptor("gelu"), lambda x: x * math.erfc(-x / math.sqrt(2)) / 2, -3, 1e9),
    ],
)
def test_relative_error_is_under_1e_5(descriptor, exact, low, high):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 5, 3001), np.linspace(5, 89, 3000)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    x = x[(low <= x) & (x <= high)]
    for isa in available_instruction_sets():
        (got,) = compile_network(one_layer(descriptor, ann.TensorInfo(x.shape)), isa)([x])
        np.testing.assert_allclose(got, list(map(exact, x.tolist())), rtol=1e-5, atol=0, err_msg=isa)


@pytest.mark.parametrize("function", ["sigmoid", "swish"])
def test_sigmoid_of_every_float16(function):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        exact = (wide if function == "swish" else 1) / (1 + np.exp(-wide))
    is_faint = wide < -10.7
    for isa in available_instruction_sets():
        network = one_layer(ann.ActivationDescriptor(function), ann.TensorInfo(x.shape, x.dtype))
        (got,) = compile_network(network, isa)([x])
        np.testing.assert_allclose(got[~is_faint], exact[~is_faint], rtol=2e-3, atol=2.0**-24, err_msg=isa)
        is_finite = is_faint & np.isfinite(x)
        assert (abs(got[is_finite]) <= 1.002 * abs(exact[is_finite]) + 2.0**-24).all()


@pytest.mark.parametrize("descriptor", [FUNCTIONS[0], FUNCTIONS[1], *FUNCTIONS[-9:-6]], ids=repr)
def test_limits_at_infinity(descriptor):
    values = np.array([np.inf, -np.inf, 1e30, -1e30, 200, -200], np.float32)
    check_against_reference(one_layer(descriptor, ann.TensorInfo(values.shape)), [values])


@given(st.data(), st.sampled_from(FUNCTIONS), shapes(), types([*BYTES, "int16"]))
def test_quantised_functions(data, descriptor, shape, info):
    check_against_reference(one_layer(descriptor, info.with_shape(shape), output=data.draw(like(info))))


@pytest.mark.parametrize("descriptor", [*BINARY, ann.PreluDescriptor()], ids=repr)
@given(data=st.data(), pair=broadcasting(), info=types(), clamps=st.booleans())
def test_arithmetic(descriptor, data, pair, info, clamps):
    network = ann.Network()
    a, b = network.add_input(info.with_shape(pair[0])), network.add_input(data.draw(like(info)).with_shape(pair[1]))
    result = network.add(descriptor, a, b, output_info=data.draw(like(info)))
    network.add_output(network.add(ann.ActivationDescriptor("bounded_relu", 1.5, -0.5), result) if clamps else result)
    kernels = check_against_reference(network)
    assert info.dtype == "int16" or not any(kernel.startswith("unary") for kernel in kernels)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("slope", [math.inf, math.nan, 0.0])
def test_a_slope_never_reaches_a_positive_input(slope, dtype):
    network, values = ann.Network(), np.array([2, 0, -1, math.inf, math.nan] * 7, dtype)
    x = network.add_input(ann.TensorInfo(values.shape, dtype))
    network.add_output(network.add(ann.PreluDescriptor(), x, network.add_constant(np.full_like(values, slope))))
    for isa in available_instruction_sets():
        (result,) = compile_network(network, isa)([values])
        np.testing.assert_array_equal(result, np.where(values < 0, -slope, values))


@pytest.mark.parametrize("exponent", [0, 3, 4, -1, -2, 0.5, -0.5, 2.25])
def test_powers_of_floats(exponent):
    values = np.append(np.random.default_rng(0).normal(0, 3, 60), [0, 1, -3, np.inf, -np.inf, np.nan]).astype("f")
    network = one_layer(ann.ElementwiseBinaryDescriptor("power"), ann.TensorInfo(values.shape), np.float32(exponent))
    with np.errstate(all="ignore"):
        exact = [np.float64(each) ** np.float64(exponent) for each in values]
    for isa in available_instruction_sets():
        (got,) = compile_network(network, isa)([values])
        np.testing.assert_allclose(got, exact, rtol=1e-5, atol=0, err_msg=isa)
        assert exponent != 3 or got[-4] == -27


@given(st.data(), shapes(), types())
def test_a_cube_of_any_type(data, shape, info):
    network, info = ann.Network(), info.with_shape(shape)
    three = info.quantization and ann.Quantization(1.0)
    operands = network.add_input(info), network.add_constant(np.array(3, info.dtype), three)
    network.add_output(
        network.add(ann.ElementwiseBinaryDescriptor("power"), *operands, output_info=data.draw(like(info)))
    )
    check_against_reference(network)


@pytest.mark.parametrize(
    "shapes", [((3, 2500), (3, 1)), ((700, 3), (3,)), ((2, 1, 1100), (2, 1)), ((2, 300, 5), (2, 1, 5))]
)
def test_broadcasts_longer_than_a_stage(shapes):
    check_against_reference(one_layer(BINARY[1], *map(ann.TensorInfo, shapes)))


def test_a_sum_whose_scales_rule_out_fixed_point():
    coarse, fine = (ann.TensorInfo((300,), "int8", ann.Quantization(scale, 3)) for scale in (1.0, 0.01))
    a = np.arange(300).astype(np.int8)
    check_against_reference(one_layer(BINARY[1], coarse, coarse, output=fine), [a, a - a % 2])


def test_a_chain_from_bytes_to_bytes_is_one_table():
    network, info = ann.Network(), ann.TensorInfo(None, "int8", ann.Quantization(0.01, -3))
    x = network.add(
        ann.CastDescriptor(), network.add_input(ann.TensorInfo((500,), "uint8")), output_info=ann.TensorInfo(None)
    )
    x = network.add(BINARY[2], np.float32([1 / 255]), x)
    network.add_output(network.add(ann.QuantizeDescriptor(), x, output_info=info))
    assert check_against_reference(network, steps=0) == ["unary_q8"]


def test_a_table_that_changes_nothing_is_no_step():
    network, info = ann.Network(), ann.TensorInfo((40,), "int8", ann.Quantization(0.01, -128))
    x = network.add(ann.ActivationDescriptor("relu"), network.add_input(info))
    network.add_output(network.add(BINARY[0], x, x))
    assert check_against_reference(network) == ["binary_q8"]


def test_minimum_with_a_constant_of_another_scale():
    network, info = ann.Network(), ann.TensorInfo((50, 24), "int8", ann.Quantization(0.02, -128))
    limits = network.add_constant(np.arange(-120, 120, 10, np.int8), ann.Quantization(0.05, -100))
    network.add_output(network.add(BINARY[5], network.add_input(info), limits))
    check_against_reference(network, steps=0)


@pytest.mark.parametrize(
    "operation", ["add", "sub", "mul", "maximum", "minimum", "div", "floor_div", "floor_mod", "truncate_mod"]
)
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_arithmetic(operation, dtype):
    a = np.array([*range(-20, 21), np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    b = np.array([[-7], [-1], [1], [3]], dtype)
    infos = [ann.TensorInfo(each.shape, dtype) for each in (a, b)]
    check_against_reference(one_layer(ann.ElementwiseBinaryDescriptor(operation), *infos), [a, b])


def test_an_integer_divided_by_zero_is_an_error():
    workload = compile_network(one_layer(BINARY[3], np.int32([4, 5]), ann.TensorInfo((2,), "int32")))
    with pytest.raises(ann.InvalidArgumentError, match="divided by zero"):
        workload([np.int32([1, 0])])


@pytest.mark.parametrize("operation", ann.ComparisonOperation)
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float16"])
def test_comparisons(operation, dtype):
    a, b = (np.arange(37) % 3).astype(dtype), np.array([[1], [2]], dtype)
    infos = [ann.TensorInfo(each.shape, dtype) for each in (a, b)]
    check_against_reference(one_layer(ann.ComparisonDescriptor(operation), *infos), [a, b])


@given(broadcasting(3), types(["float16", "uint8", *PLAIN]), st.sampled_from(list(ann.LogicalBinaryOperation)))
def test_logic_and_selection(three, info, operation):
    network = ann.Network()
    p, q = (network.add_input(ann.TensorInfo(shape, bool)) for shape in three[:2])
    p = network.add(
        ann.LogicalBinaryDescriptor(operation), network.add(ann.ElementwiseUnaryDescriptor("logical_not"), p), q
    )
    p = network.add(ann.ComparisonDescriptor("not_equal"), p, q)
    a, b = (network.add_input(info.with_shape(shape)) for shape in three[1:])
    network.add_output(network.add(ann.SelectDescriptor(), p, a, b))
    check_against_reference(network, steps=0)


@given(shapes(), types(), types([*BYTES, "int16"]), st.sampled_from(list(ann.Rounding)))
def test_quantize_rounds_as_the_reference(shape, source, target, rounding):
    values = random_values(source.with_shape(shape), np.random.default_rng(0))
    if source.quantization is None:
        halves = np.arange(-8, 8) * 0.5 * target.quantization.scale
        values.flat[:19] = [np.nan, np.inf, -np.inf, *halves]
    network = one_layer(ann.QuantizeDescriptor(rounding), source.with_shape(shape), output=target)
    check_against_reference(network, [values], steps=0)


@given(shapes(), types())
def test_dequantize(shape, info):
    check_against_reference(one_layer(ann.DequantizeDescriptor(), info.with_shape(shape)), tolerance=1e-9)


@pytest.mark.parametrize(
    ("source", "target"),
    [(a, b) for a in PLAIN for b in PLAIN]
    + [(a, b) for a in ("int8", "uint8", "int16", "float32") for b in ("float16", "float32")]
    + [pair for plain in PLAIN for pair in ((plain, "float16"), ("float16", plain))]
    + [("uint8", "int8"), ("int8", "bool")],
)
def test_casts(source, target):
    values = random_values(ann.TensorInfo((70,), source), np.random.default_rng(0))
    if source == "float32" and target.startswith("int"):
        values[:5] = np.nan, 1e30, -1e30, 2.9, -2.9
    network = one_layer(ann.CastDescriptor(), ann.TensorInfo((70,), source), output=ann.TensorInfo(None, target))
    check_against_reference(network, [values], tolerance=1e-9)


@pytest.mark.parametrize("source", ["float32", "int32", "int64"])
@pytest.mark.parametrize("target", ["int8", "uint8", "int16", "uint16"])
def test_casts_to_narrow_integers_wrap(source, target):
    values = np.random.default_rng(0).normal(0, 50_000, (3, 70)).astype(source)
    operands = ann.CastDescriptor(saturate=False), ann.TensorInfo(values.shape, source)
    check_against_reference(one_layer(*operands, output=ann.TensorInfo(None, target)), [values])


def test_a_table_that_only_turns_the_sign_bit_is_a_flip():
    network, info = ann.Network(), ann.TensorInfo(None, "int8", ann.Quantization(1.0, -128))
    x = network.add(
        ann.CastDescriptor(), network.add_input(ann.TensorInfo((500,), "uint8")), output_info=ann.TensorInfo(None)
    )
    network.add_output(network.add(ann.QuantizeDescriptor(), x, output_info=info))
    assert check_against_reference(network, steps=0) == ["flip_any"]


@given(st.sampled_from(BYTES), st.sampled_from([3, 16, 64, 150]), st.sampled_from([3, 5]), st.booleans())
def test_a_ceiling_per_channel_joins_a_depthwise_convolution(dtype, channels, size, projects):
    b = Builder(dtype)
    y = b.depthwise(b.input(2, 9, 8, channels), (size, size))
    info = ann.TensorInfo((1, 1, 1, channels), dtype, ann.Quantization(y.info.quantization.scale * 0.8, 100))
    limits = b.network.add_constant(random_values(info, np.random.default_rng(0)), info.quantization)
    y = b.network.add(ann.MinimumDescriptor(), limits, y, output_info=y.info)
    kernels = check_against_reference(b.finish(b.convolution(y, 8) if projects else y))
    assert "binary_q8" not in kernels


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("width", [3, 48, 2101])
def test_a_gate_is_one_step(dtype, width):
    network = ann.Network()
    both = network.add_input(ann.TensorInfo((3, 2 * width), dtype))
    gates, values = network.add(ann.SplitterDescriptor.along(1, [width, width], 2), both)
    opened = network.add(ann.ActivationDescriptor("swish"), gates)
    network.add_output(network.add(ann.MultiplicationDescriptor(), values, opened))
    assert check_against_reference(network) == [f"gated_f{dtype[-2:]}"]


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
def test_gelu_of_an_infinity_is_its_limit(backend):
    network = ann.Network()
    network.add_output(network.add(ann.ActivationDescriptor("gelu"), network.add_input(ann.TensorInfo((2,)))))
    (result,) = ann.load(network, backends=backend).run(np.float32([-np.inf, np.inf]))
    np.testing.assert_allclose(result, [0, np.inf], atol=1e-20)
