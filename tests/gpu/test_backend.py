"""GpuAcc in a Model: plans, memory, threads, forks and a driver that fails."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.compat import litert, pyarmnn
from tests.support import small_networks
from tests.support.gpu import run_python
from tests.support.tflite import mobilenet, random_input

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def cl():
    return pytest.importorskip("pyopencl")


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_mobilenet_is_one_substitution(dtype):
    network = ann.read_network(mobilenet(dtype))
    assert [layer.type for layer in ann.optimize(network, "GpuAcc")] == ["Input", "PreCompiled", "Output"]
    model = ann.load(network, backends="GpuAcc")
    image = random_input(model.inputs[0])
    expected = ann.load(network, backends="CpuRef").run(image)[0]
    np.testing.assert_allclose(model.run(image)[0], expected.astype(float), atol=1e-5 if dtype == "float32" else 2)
    steps = model.profile(image)
    assert {(step.backend, step.seconds > 0, bool(step.layers)) for step in steps} == {("GpuAcc", True, True)}


def test_float32_can_be_reduced_to_float16():
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    half, full = ann.load(mobilenet(), backends="GpuAcc", options=options), ann.load(mobilenet())
    image = random_input(full.inputs[0])
    assert 0 < np.abs(half.run(image)[0] - full.run(image)[0]).max() < 1e-2


def test_what_it_declines_goes_to_the_next_backend():
    network = ann.Network()
    x = network.add(ann.ActivationDescriptor("relu"), network.add_input(ann.TensorInfo((2, 3))))
    network.add_output(network.add(ann.ArgMinMaxDescriptor("max"), x, name="best"))
    model = ann.load(network, backends=("GpuAcc", "CpuAcc"))
    assert model.run(np.float32([[1, 5, 2], [-1, -2, 3]]))[0].tolist() == [1, 2]
    (fallback,) = model.fallbacks
    assert (fallback.backend, fallback.reasons) == ("CpuAcc", {"GpuAcc": "there is no kernel for ArgMinMax layers"})


def test_pyarmnn_and_the_delegate_reach_it(cl):
    with mock.patch.object(cl, "wait_for_events", wraps=cl.wait_for_events) as wait:
        delegate = litert.load_delegate("libarmnnDelegate.so", {"backends": "GpuAcc,CpuAcc"})
        interpreter = litert.Interpreter(model_content=mobilenet(), experimental_delegates=[delegate])
        interpreter.allocate_tensors()
        interpreter.invoke()
    assert wait.call_count == 1
    supported = pyarmnn.IRuntime(pyarmnn.CreationOptions()).GetDeviceSpec().GetSupportedBackends()
    assert "GpuAcc" in map(str, supported)


def test_weights_are_uploaded_once_for_all_shapes(cl):
    network = small_networks.mobilenet((1, -1, -1, 3))
    model, reference = ann.load(network, backends="GpuAcc"), ann.load(network, backends="CpuRef")
    model.run(small_networks.noise(1, 16, 16, 3))
    with mock.patch.object(cl, "Buffer", wraps=cl.Buffer) as buffers:
        for size in (9, 40, 16):
            image = small_networks.noise(1, size, 12, 3)
            np.testing.assert_allclose(model.run(image)[0], reference.run(image)[0], atol=1e-5)
    assert buffers.called
    assert [call for call in buffers.call_args_list if "hostbuf" in call.kwargs] == []


def test_a_chain_needs_two_buffers():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((1000,)))
    for _ in range(9):
        x = network.add(ann.ElementwiseUnaryDescriptor("sin"), x)
    network.add_output(x)
    (layer,) = [layer for layer in ann.optimize(network, "GpuAcc") if layer.type == "PreCompiled"]
    assert layer.descriptor.workload.arena_bytes == 2 * x.info.nbytes


def test_threads_share_models_and_get_the_same_bits():
    models = [ann.load(mobilenet(size=size), backends="GpuAcc") for size in (32, 48)]
    jobs = [(model, random_input(model.inputs[0], seed)) for seed in range(12) for model in models]

    def run(job):
        job[0].profile(job[1])
        return job[0].run(job[1])[0].tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, jobs)) == list(map(run, jobs))


def test_a_pickle_gives_the_same_bits():
    model = ann.load(mobilenet(), backends="GpuAcc")
    image = random_input(model.inputs[0])
    expected = model.run(image)[0]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).run(image)[0], expected)


def test_state_is_kept_between_calls():
    model, ones = ann.load(small_networks.accumulator(), backends="GpuAcc"), np.ones(4, np.float32)
    assert [model.run(ones)[0][0] for _ in range(3)] == [1, 2, 3]


@pytest.mark.parametrize("call", ["enqueue_copy", "enqueue_nd_range_kernel", "wait_for_events"])
def test_a_failure_of_the_driver_is_our_error_and_the_model_goes_on(cl, call):
    model = ann.load(mobilenet(), backends="GpuAcc")
    image = random_input(model.inputs[0])
    expected = model.run(image)[0]
    for theirs, ours in ((cl.RuntimeError, ann.ArmnnError), (cl.MemoryError, ann.OutOfMemoryError)):
        with mock.patch.object(cl, call, side_effect=theirs("lost")), pytest.raises(ours, match=r"driver of .* lost"):
            model.run(image)
    np.testing.assert_array_equal(model.run(image)[0], expected)


def test_a_forked_child_gets_a_result_or_a_clear_error():
    printed = run_python("""
        import os, signal, sys
        import armnn_py as ann
        from tests.support.small_networks import noise, one_layer

        def in_child(label, work):
            if not os.fork():
                signal.alarm(120)
                try:
                    print(label, work())
                except ann.ArmnnError as error:
                    print(label, error)
                sys.exit()
            assert os.wait()[1] == 0

        def backends_used(*backends):
            return [step.backend for step in ann.load(one_layer(), backends=backends).profile(noise(2, 3))]

        in_child("before:", lambda: backends_used("GpuAcc"))
        model = ann.load(one_layer(), backends="GpuAcc")
        model.run(noise(2, 3))
        in_child("inherited:", lambda: model.run(noise(2, 3)))
        in_child("new:", lambda: backends_used("GpuAcc", "CpuAcc"))
        print("parent:", model.run(noise(2, 3))[0].shape)
    """)
    lines = dict(line.split(": ", 1) for line in printed.splitlines())
    assert '"spawn"' in lines.pop("inherited")
    assert lines == {"before": "['GpuAcc']", "new": "['CpuAcc']", "parent": "(2, 3)"}


def test_it_needs_no_home_folder(tmp_path):
    program = """
        import armnn_py as ann
        from tests.support.small_networks import noise, one_layer
        print(ann.load(one_layer(), backends="GpuAcc").run(noise(2, 3))[0].shape)
    """
    nowhere = {"HOME": "/dev/null/home", "XDG_CACHE_HOME": "/dev/null/cache"}
    assert "(2, 3)" in run_python(program, **nowhere, POCL_CACHE_DIR=str(tmp_path), PYOPENCL_NO_CACHE=None)
