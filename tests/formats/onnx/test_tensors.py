"""Movement, reductions, normalisation and products against ONNX Runtime, with drawn shapes and attributes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.onnx import Fed, check, codes, floats, ints, load, single


@st.composite
def tensors(draw, min_rank=1, min_size=1):
    """An input, with some axes open, and one of its axes."""
    shape = draw(st.lists(st.integers(min_size, 5), min_size=min_rank, max_size=4))
    open_axes = draw(st.sets(st.integers(0, len(shape) - 1)))
    return Fed(floats(*shape), open_axes), draw(st.integers(-len(shape), len(shape) - 1))


def maybe_fed(value, is_fed):
    return Fed(value) if is_fed else value


bounds = st.one_of(st.integers(-7, 7), st.just(-(2**63) + 1), st.just(2**40))


@given(tensors(), bounds, bounds, st.sampled_from([1, 1, 2, -1, -3]), st.booleans())
def test_slice(tensor, start, end, step, is_fed):
    check("Slice", tensor[0], maybe_fed(ints(start), is_fed), ints(end), ints(tensor[1]), ints(step))


@given(tensors(min_size=4), st.sampled_from(["constant", "edge", "reflect"]), st.integers(-1, 2), st.integers(-1, 2))
def test_pad(tensor, mode, before, after):
    after = min(after, 1)
    check("Pad", tensor[0], ints(before, after), np.float32(1.5), ints(tensor[1]), mode=mode)


@given(tensors(), st.sampled_from(["Flatten", "Softmax", "LogSoftmax", "Hardmax", "ArgMax"]), st.sampled_from([11, 13]))
def test_operators_with_an_axis(tensor, operator, opset):
    check(operator, tensor[0], axis=tensor[1], opset=opset)


@given(tensors(), st.booleans())
def test_unsqueeze_and_reshape(tensor, is_fed):
    check("Unsqueeze", tensor[0], maybe_fed(ints(tensor[1]), is_fed))
    check("Reshape", tensor[0], maybe_fed(ints(0, 1, -1), is_fed))


@given(tensors(min_size=4))
def test_split_and_top_k(tensor):
    check("Split", tensor[0], axis=tensor[1], num_outputs=2, outputs="y z")
    check("TopK", tensor[0], Fed(ints(3)), axis=tensor[1], largest=0, outputs="y z")


@given(
    tensors(),
    st.sampled_from(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]),
    st.booleans(),
    st.booleans(),
)
def test_reductions(tensor, name, keeps, is_whole):
    check(f"Reduce{name}", tensor[0], None if is_whole else ints(tensor[1]), keepdims=keeps)


@given(tensors(), st.sampled_from(["Gather", "GatherElements"]))
def test_gathers(tensor, operator):
    x, axis = tensor
    size = x.array.shape[axis]
    check(operator, x, Fed(codes(np.int64, *x.array.shape) % (2 * size) - size), axis=axis)
    check("Gather", x, np.int64(-1), axis=axis)


@given(tensors(), st.sampled_from(["add", "mul", "max", "min"]))
def test_scatter_elements(tensor, reduction):
    x, axis = tensor
    indices, updates = codes(np.int64, *x.array.shape) % x.array.shape[axis], floats(*x.array.shape, seed=1)
    check("ScatterElements", x, Fed(indices), Fed(updates), axis=axis, reduction=reduction)


@given(tensors(min_rank=3, min_size=2))
def test_normalizations(tensor):
    x, axis = tensor
    scale, bias = floats(x.array.shape[1]), floats(x.array.shape[1], seed=1)
    check("InstanceNormalization", x, scale, bias, epsilon=0.01)
    check("BatchNormalization", x, scale, bias, -scale, np.abs(bias), epsilon=0.01)
    check("LayerNormalization", x, floats(*x.array.shape[axis:]), axis=axis, epsilon=0.01)
    check("LpNormalization", x, axis=axis)


@given(st.booleans(), st.booleans(), st.booleans(), st.sampled_from([(), (4,), (1, 4), (2, 1), (2, 4)]), st.booleans())
def test_gemm(flips_a, flips_b, is_fed, bias_shape, is_scaled):
    a, b = floats(*(2, 3)[:: -1 if flips_a else 1]), floats(*(3, 4)[:: -1 if flips_b else 1])
    factors = {"alpha": 0.5, "beta": -2.0} if is_scaled else {}
    check("Gemm", Fed(a), maybe_fed(b, is_fed), floats(*bias_shape), transA=flips_a, transB=flips_b, **factors)


@given(st.sampled_from([(), (2,), (3, 2), (4, 1, 2)]), st.sampled_from([(5,), (5, 2), (3, 5, 2)]), st.booleans())
def test_matmul(rows, other, is_fed):
    check("MatMul", Fed(floats(*rows, 5), (0,)), maybe_fed(floats(*other), is_fed))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,jk", [(2, 3, 4), (4, 5)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("bii->bi", [(2, 3, 3)]),
        ("...c,...c->...", [(2, 1, 4), (2, 3, 4)]),
        ("i,j", [(3,), (4,)]),
    ],
)
def test_einsum(equation, shapes):
    check("Einsum", *[Fed(floats(*shape), (0,)) for shape in shapes], equation=equation)


@given(st.sampled_from(["DCR", "CRD"]), st.sets(st.sampled_from([0, 2, 3])))
def test_depth_to_space(mode, open_axes):
    check("DepthToSpace", Fed(floats(2, 12, 3, 4), open_axes), blocksize=2, mode=mode)


@given(
    st.sampled_from(["RNN", "GRU", "LSTM"]),
    st.sampled_from(["forward", "reverse", "bidirectional"]),
    st.lists(st.booleans(), min_size=6, max_size=6),
    st.integers(1, 9),
)
def test_recurrent(operator, direction, choices, units):
    has_bias, has_lengths, has_state, is_open, is_clipped, is_variant = choices
    sides, gates = 1 + (direction == "bidirectional"), {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * units
    state = Fed(floats(sides, 3, units)) if has_state else None
    operands = [
        Fed(floats(4, 3, 5), (0, 1) if is_open else ()),
        floats(sides, gates, 5),
        floats(sides, gates, units) / 3,
    ]
    operands += [
        floats(sides, 2 * gates) if has_bias else None,
        Fed(np.int32([4, 1, 3])) if has_lengths else None,
        state,
    ]
    attributes = {"hidden_size": units, "direction": direction, "clip": 1.5 if is_clipped else None, "outputs": "y h"}
    if operator == "LSTM":
        operands += [state, floats(sides, 3 * units) if is_variant else None]
        attributes["outputs"] = "y h c"
    elif operator == "GRU":
        attributes["linear_before_reset"] = is_variant
    elif is_variant:
        attributes |= {"activations": ["HardSigmoid"] * sides, "activation_alpha": [0.3] * sides}
        attributes["activation_beta"] = [0.4] * sides
    check(operator, *operands, **attributes)


@pytest.mark.parametrize("window", [None, floats(16)])
def test_stft(window):
    check("STFT", Fed(floats(2, 100, 1), (1,)), np.int64(7), window, np.int64(16))


@pytest.mark.parametrize(
    ("operator", "operands", "cause"),
    [
        ("OneHot", (Fed(ints(1)), np.float32(np.inf), floats(2)), "the depth cannot be inf"),
        ("OneHot", (Fed(ints(1)), np.float32(np.nan), floats(2)), "the depth cannot be nan"),
        ("Resize", (Fed(floats(4)), None, np.float32([3e38])), "the scale 3e.38 is too large"),
        (
            "com.microsoft.EmbedLayerNormalization",
            (Fed(ints(1)), None, floats(3, 2), floats(3, 2), None, floats(2), floats(2)),
            "the tokens must be",
        ),
    ],
)
def test_an_operand_that_makes_no_sense_is_named(operator, operands, cause):
    with pytest.raises(ann.LayerValidationError, match=cause):
        load(single(operator, *operands)[0])


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_unique(axis, is_sorted):
    x = Fed(np.random.default_rng(0).integers(-1, 1, (9, 2, 12))[[0, 3, 0, 1, 3]][..., [5, 1, 5, 2]], (0,))
    check("Unique", x, outputs="y firsts groups sizes", axis=axis, sorted=is_sorted)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(("weights", "ignored"), [(None, None), (np.float32([1, 2, 0.5, 3]), -100)])
def test_cross_entropy(reduction, weights, ignored):
    labels = Fed(ints(0, 3, ignored or 1, 2, 2, 1).reshape(2, 3), (0,))
    operands = Fed(floats(2, 4, 3), (0,)), labels, weights
    check("SoftmaxCrossEntropyLoss", *operands, outputs="y logarithms", reduction=reduction, ignore_index=ignored)


def test_batch_normalization_of_each_element():
    statistics = [np.abs(floats(3, 4, 2, seed=seed)) for seed in range(4)]
    check("BatchNormalization", Fed(floats(5, 3, 4, 2), (0,)), *statistics, opset=8, spatial=0)


def test_spatial_0_with_a_value_for_each_channel_is_the_ordinary_layer():
    operands = Fed(floats(2, 3, 4, 2)), *(np.abs(floats(3, seed=seed)) for seed in range(4))
    (odd, inputs), (usual, _) = (single("BatchNormalization", *operands, opset=8, spatial=each) for each in (0, 1))
    np.testing.assert_array_equal(load(odd).run(inputs)[0], load(usual).run(inputs)[0])


@pytest.mark.parametrize(
    "activation",
    ["Relu", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh", "HardSigmoid", "Elu", "Softsign", "Softplus"],
)
@pytest.mark.parametrize(("operator", "gates", "usual"), [("RNN", 1, []), ("GRU", 3, ["Sigmoid"])])
def test_every_activation_of_a_cell(operator, gates, usual, activation):
    operands = Fed(floats(4, 2, 3)), floats(1, 5 * gates, 3), floats(1, 5 * gates, 5) / 3
    parameters = {"activations": [activation, *usual], "activation_alpha": [0.4], "activation_beta": [0.7]}
    check(operator, *operands, hidden_size=5, **parameters)
