"""Norms, softmax and reductions keep float32 inside, however they are spelt and whoever asks for float16."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py import layers
from armnn_py.optimizer.passes import reduce_to_fp16, widen_statistics
from tests.support.onnx import BACKEND_CHOICES, Fed, floats, ints, load, model, node
from tests.support.rewriting import Graph, assert_untouched, kinds

LONG = 100_000


def mean(x):
    return x.mean(-1, keepdims=True)


def total(x):
    return x.sum(-1, keepdims=True)


def softmax(x):
    return np.exp(x - x.max()) / total(np.exp(x - x.max()))


# Each is the operators, what they should give, and whether it takes a long row or an outlier to break them.
SPELLINGS = {
    "rms": ("Pow x two a, ReduceMean a last b, Sqrt b c, Div x c y", lambda x: x / mean(x * x) ** 0.5, False),
    "inverse rms": (
        "Mul x x a, ReduceMean a last b, Add b two c, Sqrt c d, Reciprocal d e, Mul x e y",
        lambda x: x / (mean(x * x) + 2) ** 0.5,
        False,
    ),
    "unit length": (
        "ReduceSumSquare x last a, Sqrt a b, Max b two c, Shape x s, Expand c s d, Div x d y",
        lambda x: x / total(x * x) ** 0.5,
        False,
    ),
    "standard score": (
        "ReduceMean x last m, Sub x m a, Mul a a b, ReduceMean b last c, Sqrt c d, Add d two e, Div a e y",
        lambda x: (x - mean(x)) / (x.std(-1, keepdims=True) + 2),
        False,
    ),
    "running length": ("Mul x x a, CumSum a axis b, Sqrt b y", lambda x: np.cumsum(x * x, -1) ** 0.5, False),
    "dot product": ("Transpose x t, Reshape t column c, MatMul x c a, Sqrt a y", lambda x: total(x * x) ** 0.5, False),
    "L2": ("ReduceL2 x last y", lambda x: total(x * x) ** 0.5, False),
    "Lp": ("LpNormalization x y", lambda x: x / total(x * x) ** 0.5, False),
    "Lp pool": ("GlobalLpPool x y", lambda x: total(x * x) ** 0.5, False),
    "log of a softmax": ("Softmax x a, Log a y", lambda x: np.log(softmax(x)), True),
    "shares": ("ReduceL1 x last a, Div x a y", lambda x: x / total(abs(x)), True),
    "softmax": ("Softmax x y", softmax, True),
    "spelt softmax": ("ReduceMax x last m, Sub x m a, Exp a b, ReduceSum b last c, Div b c y", softmax, True),
    "log sum exp": ("Exp x a, ReduceSum a last b, Log b y", lambda x: np.log(total(np.exp(x))), True),
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("dtype", ["float16", "float32"], ids=["file", "option"])
@pytest.mark.parametrize("open_axes", [(), (0, 2)], ids=["static", "open"])
@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_statistics_survive_float16(name, dtype, open_axes):
    spelling, formula, is_long = SPELLINGS[name]
    x = np.float16(floats(1, 1, LONG) / 100 + 1 if is_long else floats(1, 1, 768))
    x[0, 0, 3] = -8 if is_long else 300
    words = [each.split() for each in spelling.split(", ")]
    nodes = [node(operator, " ".join(inputs), output) for operator, *inputs, output in words]
    constants = {"two": np.array(2, dtype), "last": ints(-1), "axis": np.int64(-1), "column": ints(1, -1, 1)}
    proto = model(nodes, {"x": Fed(x.astype(dtype), open_axes), **constants})
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=dtype == "float32")
    for backends in BACKEND_CHOICES:
        (result,) = load(proto, backends=backends, options=options, threads=1).run(x.astype(dtype))
        assert result.dtype == dtype
        np.testing.assert_allclose(result, formula(x.astype(float)), rtol=3e-3, atol=1e-7 if is_long else 1e-4)


def test_the_mean_of_several_tensors_does_not_overflow():
    x = np.full(3, 40000, np.float16)
    np.testing.assert_array_equal(load(model([node("Mean", "x x x", "y")], {"x": Fed(x)})).run(x)[0], x)


def squeeze_and_excite(dtype):
    g = Graph()
    x = g.input(1, 4, 4, 3, dtype=dtype)
    pooled = g.reshape(g.add(layers.MeanDescriptor((1, 2), True), x), 1, 3)
    return g.returning(
        g.binary("mul", x, g.add(layers.FullyConnectedDescriptor(), pooled, g.weights(3, 3).astype(dtype)))
    )


def test_a_mean_that_stands_alone_needs_no_conversions():
    assert_untouched(squeeze_and_excite("float16"), widen_statistics)
    reduce_to_fp16(g := squeeze_and_excite("float32"))
    assert [kind for kind in kinds(g) if "Convert" in kind] == ["ConvertFp32ToFp16", "ConvertFp16ToFp32"]
