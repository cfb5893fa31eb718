import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from armnn_py.compat import onnxruntime as ort
from armnn_py.compat.onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, NotImplemented
from tests.support.onnx import helper, onnx, parse

MODEL = """pair (float[batch, 2] x, int64[count] ids) => (float[batch, 2] double, float[batch, count] picked) {
    double = Add(x, x)
    picked = Gather<axis = 1>(x, ids)
}"""
CLASSIFIER = """<ir_version: 9, opset_import: ["" : 18, "ai.onnx.ml" : 3]>
classifier (float[?, 2] x) => (string[?] label, seq(map(string, float[])) maps) {
    label, raw = ai.onnx.ml.LinearClassifier<coefficients = [1.0, 0.0, 0.0, 1.0], intercepts = [0.0, 0.0],
        classlabels_strings = ["cat", "dog"], post_transform = "SOFTMAX">(x)
    maps = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(raw)
}"""
X = np.float32([[1, 2]])


@pytest.fixture
def path(tmp_path):
    proto = parse(MODEL)
    proto.producer_name, proto.doc_string, proto.model_version = "tests", "a model", 3
    helper.set_model_props(proto, {"alphabet": "aä\n中"})
    onnx.save(proto, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_a_program_prints_the_same_on_both_runtimes(path):
    pytest.importorskip("onnxruntime")
    onnx.save(onnx.parser.parse_model(CLASSIFIER), path.with_name("classifier.onnx"))
    program = [Path(__file__).with_name("usual_program.py"), path.parent]
    theirs, ours = (
        subprocess.run([sys.executable, *runner, *program], capture_output=True, text=True, timeout=120)
        for runner in ([], ["-m", "armnn_py", "exec"])
    )
    assert (theirs.returncode, ours.returncode, ours.stderr) == (0, 0, ""), theirs.stderr
    assert ours.stdout.splitlines() == theirs.stdout.splitlines()


def test_outputs_that_are_not_asked_for_are_not_computed_and_the_file_may_be_gone(path):
    session, feed = ort.InferenceSession(path), {"x": X, "ids": [7]}
    path.unlink()
    assert session.run(["double"], feed)[0].tolist() == [[2, 4]]
    with pytest.raises(InvalidArgument):
        session.run(None, feed)


def test_a_session_from_the_cache_is_the_same(path, monkeypatch):
    monkeypatch.setenv("ARMNN_PY_CACHE", str(path.parent / "cache"))
    for _ in range(2):
        session = ort.InferenceSession(path)
        for names in (["picked"], None):
            assert session.run(names, {"x": X, "ids": [1]})[-1].tolist() == [[2]]
        assert session.get_modelmeta().custom_metadata_map == {"alphabet": "aä\n中"}
        assert session.get_outputs()[1].shape == ["batch", "count"]
    assert any((path.parent / "cache").iterdir())


def test_threads_share_a_session(path):
    session, choices = ort.InferenceSession(path), [["double"], ["picked"], ["picked", "double"]] * 20
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda names: session.run(names, {"x": X, "ids": [1]})[0].tolist(), choices)
    assert list(results) == [[[2, 4]], [[2]], [[2]]] * 20


def test_a_declared_size_is_shown_where_none_can_be_inferred():
    proto = parse("g (float[n, 8] x, int64[2] shape) => (float[n, 8] y) { y = Reshape(x, shape) }")
    assert ort.InferenceSession(proto.SerializeToString()).get_outputs()[0].shape == ["n", 8]


def test_what_would_change_results_is_refused():
    options, value = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(X)
    with pytest.raises(NotImplemented, match="weights only from the model's own files"):
        options.add_initializer("w", value)
    with pytest.raises(NotImplemented, match="custom operators"):
        options.register_custom_ops_library("extensions.so")
    with pytest.raises(NotImplemented, match="cannot be seeded"):
        ort.set_seed(1)


def test_a_missing_operator_is_named():
    with pytest.raises(NotImplemented, match="Frobnicate"):
        ort.InferenceSession(parse("g (float[1] x) => (float[1] y) { y = Frobnicate(x) }").SerializeToString())


def test_bound_memory_of_another_shape_is_left_alone(path):
    session, memory = ort.InferenceSession(path), np.zeros((3, 2), np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_cpu_input("ids", np.int64([0]))
    binding.bind_ortvalue_output("double", ort.OrtValue.ortvalue_from_numpy(memory))
    with pytest.raises(InvalidArgument, match=r"is float32\[1, 2\], but is bound to float32\[3, 2\]"):
        session.run_with_iobinding(binding)
    assert not memory.any()
