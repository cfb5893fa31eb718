import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import NEGATE, RELU, noise, on_each_backend, one_layer, sum_and_difference

X = noise(2, 3)
IMPORT = ann.OptimizerOptions(import_enabled=True)


def misaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


NEEDS_A_COPY = {
    "not C-contiguous": np.asfortranarray(X),
    "is not C-contiguous": X[::-1].copy()[::-1],
    "not aligned": misaligned(X),
    "not in native byte order": X.astype(X.dtype.newbyteorder()),
    "float64, not float32": X.astype(np.float64),
    "float64": X.tolist(),
}


@on_each_backend
@pytest.mark.parametrize("x", [*NEEDS_A_COPY.values(), read_only(X), np.ma.array(X), memoryview(X)])
def test_any_form_of_the_same_values_gives_the_same_result(backends, x):
    model = ann.load(one_layer(), backends=backends)
    for given in (x, [x], (x,), {"x": x}):
        (result,) = model.run(given)
        assert (type(result), result.dtype) == (np.ndarray, np.float32)
        np.testing.assert_array_equal(result, np.maximum(X, 0))


@on_each_backend
def test_inputs_go_by_position_or_by_name(backends):
    model, a, b = ann.load(sum_and_difference(), backends=backends), X, noise(2, 3, seed=1)
    assert [each.name for each in (*model.inputs, *model.outputs)] == ["a", "b", "sum", "difference"]
    for given in ([a, b], {"b": b, "a": a}):
        np.testing.assert_array_equal(model.run(given), [a + b, b - a])


@on_each_backend
@pytest.mark.parametrize(
    ("shape", "dtype", "given", "expected"),
    [
        ((), "float32", 2, -2),
        ((), "float32", [2.5], -2.5),
        ((1,), "float32", [2.5], [-2.5]),
        ((1,), "float32", [[2.5]], [-2.5]),
        ((2,), "int32", [1, 2], [-1, -2]),
        ((-1,), "int32", [[]], []),
    ],
)
def test_python_numbers(backends, shape, dtype, given, expected):
    (result,) = ann.load(one_layer(NEGATE, shape, dtype), backends=backends).run(given)
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, dtype, expected)


@on_each_backend
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (noise(1, 3, 8, 8), r"got float32\[1, 3, 8, 8\]: go from NCHW to NHWC with x.transpose\(0, 2, 3, 1\)"),
        (noise(8, 8, 3), r"got float32\[8, 8, 3\]: add the batch axis with x\[None\]"),
        ([noise(8, 8, 3)], "add the batch axis"),
        (noise(2, 8, 8, 3), "one item at a time"),
        (noise(1, 1, 8, 8, 3), r"x.reshape\(\(1, 8, 8, 3\)\)"),
        (noise(1, 7, 8, 3), "resize it"),
        (np.zeros((1, 8, 8, 3), np.uint8), r"got uint8\[1, 8, 8, 3\]: convert it with x.astype\('float32'\)"),
        (np.zeros((1, 8, 8, 3), np.complex64), "got complex64"),
        ("cat.jpg", "got str without numbers"),
        (None, "got NoneType without numbers"),
        ([[[1], [1, 2]]], "got no array"),
    ],
)
def test_a_wrong_input_is_named_with_both_forms_and_the_remedy(backends, given, message):
    model = ann.load(one_layer(shape=(1, 8, 8, 3)), backends=backends)
    with pytest.raises(ann.InvalidArgumentError, match=rf"input 'x' (must be|is) float32\[1, 8, 8, 3\].*{message}"):
        model.run(given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (X, r"has 2 input\(s\) \('a' float32\[2, 3\], 'b' float32\[2, 3\]\) but was given 1"),
        ([X, X, X], "was given 3"),
        ({"a": X, "c": X}, "there is no input 'c' and input 'b' is missing"),
    ],
)
def test_the_wrong_number_or_names(given, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.load(sum_and_difference()).run(given)


@on_each_backend
def test_a_quantised_input_is_never_guessed_at(backends):
    model = ann.load(one_layer(RELU, (2, 3), "int8", ann.Quantization(0.01, -5)), backends=backends)
    for wrong in (X, X.tolist(), X.astype(np.uint8), [[300] * 3] * 2):
        with pytest.raises(ann.InvalidArgumentError, match=r"must be int8.*model.inputs\[0\].quantize\(x\)"):
            model.run(wrong)
    (result,) = model.run(model.inputs[0].quantize(X))
    np.testing.assert_allclose(model.outputs[0].dequantize(result), np.maximum(X, 0), atol=0.0051)


@pytest.mark.parametrize(("reason", "x"), NEEDS_A_COPY.items())
def test_import_refuses_what_would_need_a_copy(reason, x):
    with pytest.raises(ann.InvalidArgumentError, match=f"input 'x'.*{reason}.*import_enabled"):
        ann.load(one_layer(), options=IMPORT).run([x])
