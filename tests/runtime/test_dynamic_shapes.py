import pickle

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.runtime.specialization import MAX_VARIANTS
from tests.support.small_networks import (
    ADD,
    NEGATE,
    RELU,
    deferred_reshape,
    mobilenet,
    noise,
    on_each_backend,
    one_layer,
    positive_values,
    sum_and_difference,
)
from tests.support.toy_backends import Picky


@on_each_backend
def test_one_model_agrees_with_static_ones_at_several_shapes(backends):
    model = ann.load(mobilenet((-1, -1, -1, 3)), backends=backends)
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((-1, -1, -1, 3), (-1, 10))
    for shape in [(1, 8, 8, 3), (3, 5, 9, 3), (1, 8, 8, 3), (2, 1, 1, 3), (0, 4, 4, 3)]:
        (expected,) = ann.load(mobilenet(shape), backends="CpuRef").run(noise(*shape))
        (result,) = model.run(noise(*shape))
        assert result.shape == (shape[0], 10)
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_every_shape_sees_the_same_weights_so_they_are_packed_once():
    backend = Picky()
    model = ann.load(mobilenet((-1, -1, -1, 3)), backends=[backend])
    model.run(noise(1, 4, 4, 3))
    model.run(noise(2, 5, 5, 3))
    first, second = ({id(layer.descriptor) for layer in view if layer.type == "Constant"} for view in backend.views)
    assert first == second != set()


def test_the_cache_is_bounded_and_keeps_what_is_in_use():
    backend = Picky()
    model = ann.load(one_layer(shape=(-1,)), backends=[backend])
    for length in range(2, MAX_VARIANTS + 5):
        model.run(noise(length))
        model.run(noise(1))
    model.run(noise(2))
    lengths = [view.output_slots[0].shape[0] for view in backend.views]
    assert (lengths.count(1), lengths.count(2)) == (1, 2)


def test_the_files_own_batch_is_compiled_at_load():
    network, backend = ann.Network(), Picky()
    network.add_output(network.add(RELU, network.add_input(ann.TensorInfo((-1, 3)), default_shape=(2, 3))))
    model = ann.load(network, backends=[backend])
    assert len(backend.views) == 1
    model.run(noise(2, 3))
    assert len(backend.views) == 1


@on_each_backend
def test_an_input_of_unknown_rank(backends):
    model = ann.load(one_layer(shape=None), backends=backends)
    assert [model.run(noise(*shape))[0].shape for shape in [(2,), (1, 2, 3), ()]] == [(2,), (1, 2, 3), ()]
    assert model.run([[1.0, -1.0]])[0].tolist() == [1, 0]


@on_each_backend
def test_shapes_that_do_not_fit_together_name_the_inputs(backends):
    model = ann.load(sum_and_difference((-1,)), backends=backends)
    with pytest.raises(ann.InvalidArgumentError, match=r"'a' float32\[2\], 'b' float32\[3\].*do not broadcast"):
        model.run([noise(2), noise(3)])
    assert model.run([noise(2), noise(2)])[0].shape == (2,)


@on_each_backend
@pytest.mark.parametrize("computed", [False, True])
def test_values_that_decide_a_shape(backends, computed):
    network = ann.Network()
    x, target = network.add_input(ann.TensorInfo((12,))), network.add_input(ann.TensorInfo((2,), "int32"))
    reshaped = deferred_reshape(
        network, network.add(NEGATE, x), network.add(ADD, target, target) if computed else target
    )
    network.add_output(network.add(RELU, reshaped))
    model, sizes = pickle.loads(pickle.dumps(ann.load(network, backends=backends))), np.empty(2, np.int32)
    for shape in [(2, 6), (6, 2), (2, 6)]:
        sizes[:] = np.array(shape) // (1 + computed)
        np.testing.assert_array_equal(model.run([noise(12), sizes])[0], np.maximum(-noise(12), 0).reshape(shape))
    with pytest.raises(ann.InvalidArgumentError, match="cannot become"):
        model.run([noise(12), np.int32([5, 5])])


@pytest.fixture
def two_cuts():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((6,)), "x")
    calls = network.add_state(ann.TensorInfo(()))
    network.update_state(calls, network.add(ADD, calls, np.float32(1)))
    positive = positive_values(network, x)
    network.add_output(positive_values(network, network.add(ADD, positive, np.float32(-2))), "excess over two")
    for tensor in (positive, network.add(NEGATE, x), x, calls):
        network.add_output(tensor)
    return network


@on_each_backend
def test_sizes_that_depend_on_data_may_be_zero_one_or_many(backends, two_cuts):
    model = ann.load(two_cuts, backends=backends)
    for call, shift in enumerate([-9, -4, 0, 4, -9, 0]):
        x = np.arange(6, dtype=np.float32) + shift
        for result, expected in zip(model.run(x), [x[x > 2] - 2, x[x > 0], -x, x, np.float32(call)], strict=True):
            np.testing.assert_array_equal(result, expected, strict=True)
    assert sum("pick" in step.layers for step in model.profile(x)) == 2


@on_each_backend
def test_out_for_a_size_that_depends_on_data(backends):
    model, out = ann.load(one_layer(ann.NonZeroDescriptor(), (3,)), backends=backends), np.zeros((1, 2), np.int64)
    assert model.run(np.float32([0, 1, 1]), out=out)[0] is out
    with pytest.raises(ann.InvalidArgumentError, match=r"is int64\[1, 1\], but its out= array is int64\[1, 2\]"):
        model.run(np.float32([1, 0, 0]), out=out)
    assert out.tolist() == [[1, 2]]


def test_optimize_leaves_blocked_layers_without_a_backend(two_cuts):
    optimized = ann.optimize(two_cuts, "CpuRef")
    assert [layer.backend for layer in optimized if layer.type == "CountNonZero"] == ["CpuRef", None]


@on_each_backend
def test_boxes_that_survive_suppression(backends):
    network = ann.Network()
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 1, 1.1], [5, 5, 6, 6]]])
    scores = network.add_input(ann.TensorInfo((1, 1, 3)))
    rows = network.add(ann.NonMaxSuppressionDescriptor(), boxes, scores, np.int64(9), np.float32(0.5), np.float32(0.5))
    chosen = network.add(ann.GatherDescriptor(axis=1), rows, np.int32(2))
    network.add_output(network.add(ann.GatherDescriptor(), boxes[0], chosen))
    model = ann.load(network, backends=backends)
    for given, kept in [([0, 0, 0], []), ([0.7, 0.9, 0], [1]), ([0.9, 0.7, 0.8], [0, 2]), ([0, 0, 0], [])]:
        np.testing.assert_array_equal(model.run([[given]])[0], boxes[0, kept], strict=True)


def test_a_limit_that_is_lowered_holds_for_new_shapes_of_an_old_trace(monkeypatch):
    network = ann.Network()
    network.add_output(network.add(ann.FloorDescriptor(), network.add_input(ann.TensorInfo((-1,)))))
    model = ann.load(network)
    model.run(np.ones(500, np.float32))
    monkeypatch.setattr(ann.limits, "tensor_bytes", 2000)
    with pytest.raises(ann.UnsupportedError, match="tensor_bytes"):
        model.run(np.ones(501, np.float32))
