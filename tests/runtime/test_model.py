import copy
import gc
import math
import pickle
import sys
import weakref

import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import ADD, RELU, accumulator, mobilenet, noise, on_each_backend, one_layer
from tests.support.toy_backends import Picky

IMAGE, ONES = noise(1, 16, 16, 3), np.ones(4, np.float32)


@on_each_backend
def test_state_carries_over_until_it_is_reset(backends):
    model = ann.load(accumulator(), backends=backends)
    model.run(ONES)[0][...] = 99
    model.run(ONES, out=np.empty_like(ONES))[0][...] = 99
    model.profile(ONES)
    with pytest.raises(ann.InvalidArgumentError):
        model.run(ONES, out=np.empty(3, np.float32))
    assert [result.tolist() for result in model.run(ONES)] == [[3] * 4]
    model.reset_state()
    assert model.run(ONES)[0].tolist() == [1] * 4


def test_quantised_state_starts_at_real_zero():
    network = ann.Network()
    network.add_output(network.add_state(ann.TensorInfo((2,), "int8", ann.Quantization(0.5, -3))))
    assert ann.load(network).run([])[0].tolist() == [-3, -3]


def test_state_cannot_change_its_form():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((3,)))
    network.update_state(network.add_state(ann.TensorInfo((2,)), "h"), x)
    network.add_output(x)
    with pytest.raises(ann.LayerValidationError, match=r"state 'h' is float32\[2\]"):
        ann.load(network)


@on_each_backend
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_takes_the_state_along_and_then_goes_its_own_way(backends, duplicate):
    model = ann.load(accumulator(), backends=backends)
    model.run(ONES)
    twin = duplicate(model)
    assert [twin.run(ONES)[0][0], twin.run(ONES)[0][0], model.run(ONES)[0][0]] == [2, 3, 2]


def test_a_pickle_keeps_threads_and_options():
    model = ann.load(mobilenet((-1, 16, 16, 3)), threads=3, options=ann.OptimizerOptions(reduce_fp32_to_fp16=True))
    twin = pickle.loads(pickle.dumps(model))
    assert (twin.threads, twin.inputs[0].shape) == (3, (-1, 16, 16, 3))
    np.testing.assert_array_equal(twin.run(IMAGE), model.run(IMAGE))


def test_a_model_depends_neither_on_its_file_nor_on_its_network(tmp_path):
    network, path = one_layer(), tmp_path / "model.armnn"
    ann.write_network(network, path)
    models = [ann.load(path), ann.load(path.read_bytes()), ann.load(network)]
    path.write_bytes(b"gone")
    network.add_output(np.zeros(1))
    for model in (*models, *pickle.loads(pickle.dumps(models))):
        np.testing.assert_array_equal(model.run(noise(2, 3)), [np.maximum(noise(2, 3), 0)])


@pytest.mark.parametrize("backends", ["CpuAcc", "CpuRef", [Picky(lambda layer: layer.name == "pool"), "CpuAcc"]])
def test_a_profile_covers_every_source_layer(backends):
    steps = ann.load(mobilenet(), backends=backends).profile(IMAGE)
    names = {layer.name for layer in mobilenet() if layer.inputs and layer.outputs and layer.name}
    assert {name for step in steps for name in step.layers} >= names
    assert all(step.kernel and step.seconds > 0 for step in steps)
    assert {step.backend for step in steps} == ({backends} if isinstance(backends, str) else {"Picky", "CpuAcc"})


@pytest.mark.parametrize("shape", [(1, 16, 16, 3), (-1, -1, -1, 3)])
def test_a_repeated_call_runs_no_python_but_run_itself(shape):
    model, calls = ann.load(mobilenet(shape)), []
    model.run(IMAGE)
    sys.setprofile(lambda frame, event, argument: event == "call" and calls.append(frame.f_code.co_name))
    model.run(IMAGE)
    sys.setprofile(None)
    assert calls == ["run"]


def test_a_static_model_keeps_no_graph_and_is_freed_without_the_collector():
    def layer_count():
        return sum(type(each) is ann.Layer for each in gc.get_objects())

    network = mobilenet()
    gc.collect()
    before = layer_count()
    model = ann.load(network)
    assert layer_count() == before
    reference = weakref.ref(model)
    del model
    assert reference() is None


def test_loading_collects_once_and_restores_the_collector():
    network, collections = ann.Network(), []
    x, one = network.add_input(ann.TensorInfo((4,))), network.add_constant(ONES)
    for _ in range(1500):
        x = network.add(ADD, x, one)
    network.add_output(x)
    gc.collect()
    gc.callbacks.append(lambda phase, info: phase == "start" and collections.append(info["generation"]))
    try:
        model = ann.load(network)
    finally:
        gc.callbacks.pop()
    assert (collections, gc.isenabled()) == ([0], True)
    assert model.run(ONES)[0].tolist() == [1501] * 4


@pytest.mark.parametrize(("name", "value"), [("tensor_bytes", 1000), ("arena_bytes", 1000), ("layers", 5), ("rank", 3)])
@on_each_backend
def test_each_limit_refuses_and_says_how_to_raise_it(name, value, backends, monkeypatch):
    monkeypatch.setattr(ann.limits, name, value)
    with pytest.raises(ann.UnsupportedError, match=f"limit of {value:,}.*raise armnn_py.limits.{name}"):
        ann.load(mobilenet(), backends=backends)


def test_no_limit_admits_more_working_memory_than_can_be_addressed(monkeypatch):
    for name in ("tensor_bytes", "arena_bytes"):
        monkeypatch.setattr(ann.limits, name, 2**70)
    network, side = ann.Network(), math.isqrt(sys.maxsize // 4) + 1
    column, row = (network.add_input(ann.TensorInfo(shape)) for shape in ((side, 1), (1, side)))
    network.add_output(network.add(ann.MeanDescriptor(), network.add(ADD, column, row)))
    with pytest.raises(ann.UnsupportedError, match="more than this system can address"):
        ann.load(network)


def test_a_huge_tensor_is_refused_before_any_allocation():
    network = ann.Network()
    column, row = (network.add_input(ann.TensorInfo(shape)) for shape in ((-1, 1), (1, -1)))
    network.add_output(network.add(RELU, network.add(ADD, column, row, name="outer")))
    model = ann.load(network)
    with pytest.raises(ann.UnsupportedError, match=r"'outer' of shape \[100000, 100000\]"):
        model.run([noise(100_000, 1), noise(1, 100_000)])
    assert model.run([noise(2, 1), noise(1, 3)])[0].shape == (2, 3)


def test_a_pickle_of_another_version_is_refused_before_its_classes_are_looked_up(monkeypatch):
    network = ann.Network()
    network.add_output(network.add_input(ann.TensorInfo((1,))))
    with monkeypatch.context() as patch:
        patch.setattr(ann, "__version__", "7.0")
        saved = pickle.dumps(ann.load(network)).replace(b"Blueprint", b"Greyprint")
    with pytest.raises(ann.UnsupportedError, match=r"pickled by version 7\.0 of armnn-py.*\.armnn"):
        pickle.loads(saved)
    without_version = b"\x80\x02carmnn_py.runtime.model\nModel\n)\x81."
    with pytest.raises(ann.UnsupportedError, match="pickled by an earlier version"):
        pickle.loads(without_version)
