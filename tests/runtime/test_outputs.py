import gc
import tracemalloc

import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import ADD, RELU, noise, on_each_backend, one_layer, sum_and_difference
from tests.support.toy_backends import Picky

A, B = noise(2, 3), noise(2, 3, seed=1)
EXPORT = ann.OptimizerOptions(export_enabled=True)


def tangled():
    """Its outputs are an input, a constant, one tensor twice, and a tensor that a later layer reads."""
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((2, 3)))
    rectified = network.add(RELU, x)
    doubled = network.add(ADD, rectified, rectified, name="double")
    for tensor in (x, B, rectified, rectified, network.add(ADD, doubled, rectified)):
        network.add_output(tensor)
    return network, [A, B, *(factor * np.maximum(A, 0) for factor in (1, 1, 3))]


@pytest.mark.parametrize("backends", ["CpuRef", "CpuAcc", [Picky(lambda layer: layer.name == "double"), "CpuAcc"]])
@pytest.mark.parametrize("with_out", [False, True])
def test_results_belong_to_the_caller(backends, with_out):
    network, expected = tangled()
    model, x = ann.load(network, backends=backends), A.copy()
    results = model.run(x, out=[np.empty_like(A) for _ in expected] if with_out else None)
    for other in model.run(x):
        other[...] = 9
    np.testing.assert_array_equal(model.run(x), expected)
    del model
    gc.collect()
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted)
        result[...] = 7
    np.testing.assert_array_equal(x, A)


@on_each_backend
@pytest.mark.parametrize("make", [np.empty_like, lambda x: np.empty((3, 4), x.dtype).T[::2], lambda x: x.astype(">f4")])
def test_out_is_filled_and_returned(backends, make):
    model, first, second = ann.load(sum_and_difference(), backends=backends), make(A), make(A)
    results = model.run([A, B], out={"difference": second, "sum": first})
    assert results[0] is first
    assert results[1] is second
    np.testing.assert_array_equal(results, [A + B, B - A])


@on_each_backend
def test_out_may_be_the_inputs(backends):
    arrays = [A.copy(), B.copy()]
    ann.load(sum_and_difference(), backends=backends).run(arrays, out=arrays)
    np.testing.assert_array_equal(arrays, [A + B, B - A])


@on_each_backend
def test_outs_may_interleave(backends):
    both = np.empty((2, 3, 2), np.float32)
    ann.load(sum_and_difference(), backends=backends).run([A, B], out=[both[..., 0], both[..., 1]])
    np.testing.assert_array_equal(both, np.stack([A + B, B - A], -1))


@on_each_backend
@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda first: first[::-1], "shares memory with an earlier one"),
        (lambda first: np.empty(5, np.float32), r"is float32\[2, 3\], but its out= array is float32\[5\]"),
        (lambda first: np.empty((2, 3)), r"its out= array is float64\[2, 3\]"),
        (lambda first: np.broadcast_to(A, (2, 3)), "read-only"),
        (lambda first: np.lib.stride_tricks.as_strided(A.copy(), strides=(0, 4)), "stride of 0"),
        (lambda first: A.tolist(), "must be a numpy array"),
    ],
)
def test_a_wrong_out_is_refused_before_anything_is_written(backends, second, message):
    first = np.zeros_like(A)
    with pytest.raises(ann.InvalidArgumentError, match=f"output 'difference'.*{message}"):
        ann.load(sum_and_difference(), backends=backends).run([A, B], out=[first, second(first)])
    assert not first.any()


def test_export_refuses_what_would_need_a_copy():
    model, x = ann.load(one_layer(), options=EXPORT), A.copy()
    with pytest.raises(ann.InvalidArgumentError, match=r"not C-contiguous.*export_enabled"):
        model.run(x, out=np.asfortranarray(A))
    with pytest.raises(ann.InvalidArgumentError, match=r"shares memory with an input.*export_enabled"):
        model.run(x, out=x)


def test_import_and_export_copy_nothing_and_stay_within_the_arrays():
    size, margin = 100_003, 64
    model = ann.load(one_layer(shape=(size,)), options=EXPORT.replace(import_enabled=True))
    x, buffer = noise(size), np.full(size + 2 * margin, -7, np.float32)
    tracemalloc.start()
    model.run(x, out=buffer[margin:-margin])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 10
    np.testing.assert_array_equal(buffer, np.pad(np.maximum(x, 0), margin, constant_values=-7))
