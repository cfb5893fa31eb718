"""Uses onnxruntime as libraries do, and prints what it sees. It must print the same on both runtimes."""

import importlib.metadata
import json
import queue
import sys
import warnings
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnxruntime.capi import _pybind_state
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument


def plain(value):
    if isinstance(value, np.ndarray):
        return [value.dtype.name, value.shape, value.flags.writeable, plain(value.tolist())]
    if isinstance(value, dict):
        return [[key, plain(each)] for key, each in value.items()]
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return round(value, 3) if isinstance(value, float) else value


def show(title, action):
    try:
        seen = plain(action())
    except Exception as error:
        seen = [type(error).__name__, isinstance(error, ValueError), isinstance(error, RuntimeError)]
    print(title, json.dumps(seen))


def ports(session):
    return [(each.name, each.type, each.shape) for each in session.get_inputs() + session.get_outputs()]


def bound(session):
    binding, total = session.io_binding(), np.zeros((1, 2), np.float32)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_ortvalue_input("ids", ort.OrtValue.ortvalue_from_numpy(ids))
    binding.bind_output("picked")
    binding.bind_output("double", "cpu", 0, np.float32, total.shape, total.ctypes.data)
    session.run_with_iobinding(binding)
    return total, binding.copy_outputs_to_cpu(), [(each.shape(), each.data_type()) for each in binding.get_outputs()]


def later(session):
    answers = queue.Queue()
    session.run_async(["double"], feed, lambda results, data, error: answers.put((results, data, error)), "mine")
    return answers.get(timeout=60)


def stopped(session):
    options = ort.RunOptions()
    options.terminate = True
    return session.run(None, feed, options)


def with_options(**sizes):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 2, 1, 4
    options.enable_cpu_mem_arena, options.execution_mode = False, ort.ExecutionMode.ORT_SEQUENTIAL
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for name, size in sizes.items():
        options.add_free_dimension_override_by_name(name, size)
    return ort.InferenceSession(folder / "model.onnx", options, providers=[("CPUExecutionProvider", {})])


folder = Path(sys.argv[1])
warnings.simplefilter("ignore")
ort.disable_telemetry_events()
ort.set_default_logger_severity(4)
x, ids = np.float32([[1.5, -2]]), np.int64([1, 0, 1])
feed = {"ids": ids, "x": x}
session, classifier = with_options(), ort.InferenceSession((folder / "classifier.onnx").read_bytes())
meta = session.get_modelmeta()

show("ports", lambda: ports(session))
show("meta", lambda: [meta.custom_metadata_map, meta.producer_name, meta.graph_name, meta.description, meta.version])
show("device", lambda: [ort.get_device(), session.get_providers(), session.get_provider_options()])
show(
    "absent provider",
    lambda: ort.InferenceSession(folder / "model.onnx", providers=["CUDAExecutionProvider"]).get_providers(),
)
show("version", lambda: importlib.metadata.version("onnxruntime") == ort.__version__)
show("exceptions", lambda: _pybind_state.InvalidArgument is InvalidArgument)
for names in (None, [], ["picked"], ("picked", "double", "picked"), ["nothing"], "picked"):
    show(f"outputs {names}", lambda names=names: session.run(names, feed))
for value in ([[1, 2]], [np.float64([1, 2])], x[:, ::-1], x.astype(float), x[0], np.float32([[1]]), 1.0, ((1, 2),)):
    show(f"input {value!r}", lambda value=value: session.run(None, {"x": value, "ids": [1]}))
show("missing input", lambda: session.run(None, {"x": x}))
show("unknown input", lambda: session.run(None, {**feed, "z": x}))
show("bad index", lambda: session.run(None, {"x": x, "ids": [7]}))
show("fixed batch", lambda: ports(with_options(batch=3))[0])
show("other batch", lambda: with_options(batch=3).run(None, feed))
show("binding", lambda: bound(session))
show("async", lambda: later(session))
show("terminate", lambda: stopped(session))
show("misspelt option", lambda: setattr(ort.SessionOptions(), "num_threads", 1))
for source in (str(folder / "absent.onnx"), b"no model", 3):
    show(f"source {source}", lambda source=source: ort.InferenceSession(source))
show("classifier ports", lambda: ports(classifier))
show("classifier", lambda: classifier.run(None, {"x": np.float32([[1, 0], [0, 2]])}))
show("classifier's maps", lambda: classifier.run(["maps"], {"x": x}))
