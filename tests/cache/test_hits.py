"""What a model from the cache does."""

import gc
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.cache import writing
from tests.support import tflite
from tests.support.caching import X, assert_same_bits, compilations, dense, in_new_process, is_hit, kinds
from tests.support.onnx import floats, parse
from tests.support.small_networks import mobilenet, noise
from tests.support.toy_backends import Picky

KINDS = kinds()


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_another_process_gives_the_same_bits_and_imports_no_reader_and_no_optimizer(tmp_path):
    jobs, wanted = [], []
    for name, (content, arguments, calls) in KINDS.items():
        (path := tmp_path / f"{name}.onnx").write_bytes(content)
        plain, cached = ann.load(path, **arguments), ann.load(path, cache=tmp_path / "cache", **arguments)
        wanted += [plain.run(inputs) for inputs in calls]
        for inputs in calls:
            cached.run(inputs)
        cached.profile(calls[-1])
        jobs.append((str(path), {**arguments, "cache": str(tmp_path / "cache")}, calls))
    found, modules = in_new_process(jobs)
    for got, expected in zip([each for results in found for each in results], wanted, strict=True):
        assert_same_bits(got, expected)
    assert [name for name in modules if re.match(r"armnn_py\.(formats|optimizer|.*\.lowering)", name)] == []


@pytest.mark.parametrize("name", KINDS)
def test_what_no_saved_trace_serves_is_traced_without_the_file_and_added(tmp_path, name):
    (content, arguments, calls), path, cache = KINDS[name], tmp_path / "model.onnx", tmp_path / "cache"
    path.write_bytes(content)
    plain = ann.load(path, **arguments)
    wanted = [plain.run(inputs) for inputs in calls]
    ann.load(path, cache=cache, **arguments).run(calls[0])
    model = ann.load(path, cache=cache, **arguments)
    path.write_bytes(bytes(len(content)))
    for inputs, expected in zip(calls, wanted, strict=True):
        assert_same_bits(model.run(inputs), expected)
    path.write_bytes(content)
    with compilations() as spy:
        model = ann.load(path, cache=cache, **arguments)
        for inputs, expected in zip(calls, wanted, strict=True):
            assert_same_bits(model.run(inputs), expected)
    assert not spy.called


def test_a_new_trace_neither_packs_nor_writes_the_weights_again(tmp_path):
    content = KINDS["released"][0]
    ann.load(content, cache=tmp_path).run(X[:1])
    (weights,), size = tmp_path.glob("*.weights"), bytes_in(tmp_path)
    assert size < 1.1 * len(content)
    with compilations() as spy:
        ann.load(content, cache=tmp_path).run(X)
    assert spy.called
    assert weights.exists()
    assert bytes_in(tmp_path) < size + 100_000


def test_a_model_whose_files_were_removed_goes_on_and_writes_them_again(tmp_path):
    content = KINDS["released"][0]
    ann.load(content, cache=tmp_path).run(X[:1])
    model = ann.load(content, cache=tmp_path)
    for path in tmp_path.iterdir():
        path.unlink()
    model.run(X)
    assert is_hit(content, tmp_path)
    assert is_hit(content, tmp_path, X[:1])


@pytest.mark.parametrize("name", ["released", "loop", "state"])
def test_a_model_from_the_cache_pickles_without_it(tmp_path, name):
    content, arguments, calls = KINDS[name]
    ann.load(content, cache=tmp_path, **arguments).run(calls[0])
    model = ann.load(content, cache=tmp_path, **arguments)
    model.run(calls[0])
    assert_same_bits(pickle.loads(pickle.dumps(model)).run(calls[1]), model.run(calls[1]))


def test_it_describes_itself_and_takes_out_as_any_model_does(tmp_path):
    content, _, (inputs, _) = KINDS["reference"]
    (first := ann.load(content, cache=tmp_path)).run(inputs)
    model = ann.load(content, cache=tmp_path)
    for name in ("inputs", "outputs", "metadata", "fallbacks", "threads", "arena_bytes", "packed_bytes"):
        assert repr(getattr(model, name)) == repr(getattr(first, name))
    assert [step[:3] for step in model.profile(inputs)] == [step[:3] for step in first.profile(inputs)]
    assert_same_bits(model.run(inputs.tolist(), out=np.empty_like(first.run(inputs)[0])), first.run(inputs))
    with pytest.raises(ann.InvalidArgumentError, match="must be float32"):
        model.run(np.ones((2, 2), "f4"))


def test_results_can_be_written_and_outlive_the_model(tmp_path):
    content = parse("g (float[1] x) => (float[64, 64] y) { y = Identity(w) }", w=floats(64, 64)).SerializeToString()
    ann.load(content, cache=tmp_path)
    (result,) = ann.load(content, cache=tmp_path).run(np.zeros(1, "f4"))
    gc.collect()
    result += 1
    np.testing.assert_array_equal(result, floats(64, 64) + 1)


def test_threads_trace_and_save_at_once(tmp_path):
    content = KINDS["open"][0]
    images = [floats(1 + seed % 2, 3, 1 + 7 * seed, 40 - 4 * seed) for seed in range(8)]
    ann.load(content, cache=tmp_path).run(images[0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ann.load(content, cache=tmp_path).run, images))
    assert all(is_hit(content, tmp_path, image) for image in images)


def test_a_network_is_known_by_its_content(tmp_path):
    image = noise(1, 32, 32, 3)
    hits = [is_hit(mobilenet(image.shape, width), tmp_path, image) for width in (8, 8, 16, 8)]
    assert hits == [False, True, False, True]


def test_the_environment_names_a_folder_unless_the_call_does(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ARMNN_PY_CACHE", "~/a/b")
    assert [is_hit(dense(), cache) for cache in ("", "", None, None, tmp_path / "a/b")] == [0, 0, 0, 1, 1]
    with pytest.raises(ann.InvalidArgumentError, match="cache is the path of a folder, not True"):
        ann.load(dense(), cache=True)


@pytest.mark.parametrize("is_file", [False, True])
def test_arm_nn_s_options_name_a_folder_and_say_whether_to_write(tmp_path, is_file):
    path = tmp_path / "saved"
    if is_file:
        path.touch()

    def options(saves):
        given = {"SaveCachedNetwork": saves, "CachedNetworkFilePath": str(path)}
        return ann.OptimizerOptions(model_options=[ann.BackendOptions("CpuAcc", given)])

    assert [is_hit(dense(), None, options=options(saves)) for saves in (False, False, True, False)] == [0, 0, 0, 1]
    assert (tmp_path / ("saved.d" if is_file else "saved")).is_dir()
    with pytest.raises(ann.InvalidArgumentError, match="SaveCachedNetwork is of type bool"):
        ann.load(dense(), options=options("yes"))


def test_other_peoples_code_is_never_cached(tmp_path):
    assert not any(is_hit(dense(), tmp_path, backends=[Picky(), "CpuRef"]) for _ in range(2))
    network = ann.Network()
    x = network.add_input(ann.TensorInfo(X.shape))
    network.add_output(network.add(ann.PreCompiledDescriptor(workload=doubled), x, output_info=x.info))
    network.outputs[0].inputs[0].layer.backend = "CpuRef"
    ann.load(network, cache=tmp_path)
    assert list(tmp_path.iterdir()) == []


def doubled(inputs):
    return [2 * inputs[0]]


def test_a_model_that_never_stops_tracing_stops_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_WRITES", 2)
    content = parse(
        "g (float[1] end) => (float[n] y) { y = Range(zero, end, one) }", zero=X[0, 0] * 0, one=np.float32(1)
    )
    model = ann.load(content.SerializeToString(), cache=tmp_path)
    ends = np.arange(2, 5, dtype="f4")[:, None]
    for end in ends:
        model.run(end)
    assert [is_hit(content.SerializeToString(), tmp_path, end) for end in ends] == [True, True, False]


def test_ctrl_c_while_saving_changes_no_state_and_leaves_no_file(tmp_path):
    content, arguments, calls = KINDS["state"]
    model = ann.load(content, cache=tmp_path, **arguments)
    with mock.patch("os.fsync", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        model.run(9 * calls[0])
    assert list(tmp_path.iterdir()) == []
    assert_same_bits(model.run(calls[1]), ann.load(content, **arguments).run(calls[1]))


@pytest.mark.parametrize(
    "program",
    [
        "from armnn_py.compat.litert import Interpreter; i = Interpreter(tflite); i.allocate_tensors(); i.invoke()",
        "import pyarmnn as p; n = p.ITfLiteParser().CreateNetworkFromBinaryFile(tflite); "
        "p.Optimize(n, [p.BackendId('CpuAcc')], p.IRuntime(p.CreationOptions()).GetDeviceSpec())",
        "from armnn_py.compat.onnxruntime import InferenceSession; InferenceSession(onnx)",
    ],
    ids=["litert", "pyarmnn", "onnxruntime"],
)
def test_the_environment_serves_the_compatibility_layers(tmp_path, program):
    (tmp_path / "a.tflite").write_bytes(tflite.mobilenet())
    (tmp_path / "a.onnx").write_bytes(dense())
    program = f"import sys; _, tflite, onnx = sys.argv; {program}; print('armnn_py.runtime.tracing' in sys.modules)"
    command = [sys.executable, "-c", program, tmp_path / "a.tflite", tmp_path / "a.onnx"]
    environment = os.environ | {"ARMNN_PY_CACHE": str(tmp_path / "cache")}
    assert [subprocess.check_output(command, env=environment) for _ in range(2)] == [b"True\n", b"False\n"]
