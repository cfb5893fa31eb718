"""A model holds about one copy of its weights, and can still pickle and take new shapes."""

import pickle
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends.accelerated.plan.target import available_instruction_sets
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.optimizer.input_shapes import bind_input_shapes
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import cut


@pytest.fixture(autouse=True)
def small_models_too(monkeypatch):
    monkeypatch.setattr("armnn_py.runtime.weights._WORTH_THE_TIME", 0)


def weights_of(model):
    return [
        layer.descriptor
        for layer in model._specializer.start.blueprint.get().build()
        if isinstance(layer.descriptor, ExpendableConstant)
    ]


def is_held(constant):
    return not constant.is_dropped


def sole_owner(network, **arguments):
    """As a model read from a file is, of constants that no Network of the caller's shares."""
    return pickle.loads(pickle.dumps(ann.load(network, **arguments)))


def convolution(dtype, layout, batch=1):
    rng, network = np.random.default_rng(0), ann.Network()
    quantization = None if dtype.startswith("float") else ann.Quantization(0.01, 7)
    shape = (331, 5, 5, 131) if layout == "NHWC" else (331, 131, 5, 5)
    weights = (rng.integers(0, 256, shape) if quantization else rng.normal(0, 0.02, shape)).astype(dtype)
    x = network.add_input(ann.TensorInfo((batch, *shape[1:]), dtype, quantization))
    output_info = ann.TensorInfo(None, dtype, quantization and ann.Quantization(1.0, 3))
    descriptor = ann.Convolution2dDescriptor(data_layout=layout)
    network.add_output(network.add(descriptor, x, network.add_constant(weights, quantization), output_info=output_info))
    return network, weights


@pytest.mark.parametrize("isa", available_instruction_sets())
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8"])
def test_packed_weights_are_dropped_and_come_back_bit_for_bit(monkeypatch, isa, layout, dtype):
    monkeypatch.setenv("ARMNN_PY_ISA", isa)
    network, weights = convolution(dtype, layout)
    model = sole_owner(network)
    (constant,) = weights_of(model)
    twin = pickle.loads(pickle.dumps(model))
    assert not is_held(constant)
    assert np.array_equal(twin.run(weights[:1])[0], ann.load(network).run(weights[:1])[0])
    assert constant.value.tobytes() == (weights if layout == "NHWC" else weights.transpose(0, 2, 3, 1)).tobytes()


def test_cutting_a_network_into_stages_brings_no_weights_back():
    network, constant = ann.Network(), ExpendableConstant(np.ones(1, np.int64))
    weights = network.add_layer(constant, [], [ann.TensorInfo((1,), "int64")]).output
    places = network.add(ann.NonZeroDescriptor(), network.add_input(ann.TensorInfo((5,))))
    network.add_output(network.add(ann.AdditionDescriptor(), places, weights))
    constant.drop_value(pytest.fail)
    assert not is_held(constant)
    assert cut(network)[1] is not None
    assert not is_held(constant)


def test_a_new_batch_size_reuses_the_packed_weights():
    network, weights = convolution("float32", "NCHW", batch=-1)
    model = sole_owner(network)
    (constant,) = weights_of(model)
    assert not is_held(constant)
    packed = dict(constant.derived)
    assert np.array_equal(model.run(weights[:3])[0], ann.load(network).run(weights[:3])[0])
    assert constant.derived.keys() == packed.keys()
    assert not is_held(constant)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_new_length_leaves_packed_weights_dropped(transposed):
    network, table = ann.Network(), np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
    descriptor = ann.FullyConnectedDescriptor(transpose_weight_matrix=transposed, keep_dims=True)
    network.add_output(network.add(descriptor, network.add_input(ann.TensorInfo((1, -1, 256))), table))
    model = sole_owner(network)
    for length in (3, 100, 1):
        x = table[None, :length]
        np.testing.assert_allclose(model.run(x)[0], x @ (table.T if transposed else table), atol=1e-2)
        assert list(map(is_held, weights_of(model))) == [False]


def test_a_dropped_weight_is_unpacked_once_for_its_readers_and_freed_with_the_last():
    constant = ExpendableConstant(np.arange(6, dtype=np.int64).reshape(2, 3).T)
    unpack = mock.Mock(return_value=[0, 3, 1, 4, 2, 5])
    constant.drop_value(lambda: np.array(unpack()))
    row = constant.read()[1]
    assert (constant.value.strides, row.tolist(), unpack.call_count) == ((8, 24), [1, 4], 1)
    del row
    assert (constant.read()[2, 1], unpack.call_count) == (5, 2)


def test_tracing_again_unpacks_nothing(monkeypatch):
    network, weights = convolution("uint8", "NCHW", batch=-1)
    model = sole_owner(network)
    monkeypatch.setattr("armnn_py.graph.expendable._Dropped.rebuild", pytest.fail)
    again, pipeline = model._specializer.start.blueprint.get().build(), Pipeline(Settings(["CpuAcc"], None))
    bind_input_shapes(again, {again.inputs[0].name: weights[:2].shape})
    pipeline.resolve_shapes(again)
    assert not pipeline.compile(again).fallbacks


def test_what_is_derived_for_one_purpose_does_not_pile_up():
    network = ann.Network()
    table = network.add_constant(np.arange(100))

    def first_rows(count, purpose):
        return derive(network, table, count, lambda: table.read()[:count], purpose=purpose).layer.descriptor

    kept, replaced = first_rows(1, "other"), first_rows(2, "slice")
    assert first_rows(2, "twin") is replaced
    for count in range(3, 20):
        first_rows(count, "slice")
    assert first_rows(1, "other") is kept
    assert first_rows(2, "slice") is not replaced


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize(("axis", "is_exact"), [(0, True), (1, True), (0, False)])
def test_a_table_of_bfloat16_values_is_halved_and_gives_the_same_bits(backend, axis, is_exact):
    bits = np.random.default_rng(0).integers(0, 1 << 16, (1001, 600), np.uint32) << 16
    bits[-1, -1] += not is_exact
    network, indices = ann.Network(), np.int64([[3, -1], [599, 0]])
    rows = network.add_input(ann.TensorInfo((-1, 2), "int64"))
    network.add_output(network.add(ann.GatherDescriptor(axis), bits.view(np.float32), rows))
    model = sole_owner(network, backends=[backend])
    assert list(map(is_held, weights_of(model))) == [not is_exact]
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.run(indices)[0].view(np.uint32), bits.take(indices.tolist(), axis))
    with pytest.raises(ann.InvalidArgumentError, match="out of range"):
        model.run(indices + 1000)


def test_weights_that_another_layer_reads_are_right_there_too():
    network, table = ann.Network(), np.random.default_rng(0).normal(size=(600, 500)).astype(np.float32)
    x, weights = network.add_input(ann.TensorInfo((1, 600))), network.add_constant(table)
    y = network.add(ann.FullyConnectedDescriptor(), x, weights)
    network.add_output(network.add(ann.AdditionDescriptor(), y, weights))
    ones = np.ones((1, 600), np.float32)
    np.testing.assert_allclose(sole_owner(network).run(ones)[0], ones @ table + table, atol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("to_fp16", "peak", "steady"), [(False, 1.4, 1.3), (True, 1.9, 0.8)])
def test_memory_of_a_model_from_a_file(tmp_path, to_fp16, peak, steady):
    network, path = ann.Network(), tmp_path / "model.armnn"
    x = network.add_input(ann.TensorInfo((1, 1024)))
    for _ in range(16):
        x = network.add(ann.FullyConnectedDescriptor(), x, np.eye(1024, dtype=np.float32))
    network.add_output(x)
    ann.write_network(network, path)
    program = f"""
import sys, numpy, armnn_py as ann
def memory(): return numpy.array([int(l.split()[1]) for l in open("/proc/self/status") if l[:5] in ("VmHWM", "VmRSS")])
before = memory()[1]
model = ann.load(sys.argv[1], options=ann.OptimizerOptions(reduce_fp32_to_fp16={to_fp16}))
open(sys.argv[1], "wb").close()
print(model.run(numpy.ones((1, 1024)))[0].sum(), *(memory() - before) / (64 << 10))
"""
    total, *copies = map(float, subprocess.check_output([sys.executable, "-c", program, path]).split())
    assert total == 1024
    assert copies[0] < peak
    assert copies[1] < steady
