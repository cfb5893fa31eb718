"""Each runtime behind one way of calling it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

Run: TypeAlias = Callable[[], Sequence[Any]]
OURS = "armnn-py"


def _armnn_py(path: str, threads: int, inputs: list[Any]) -> Run:
    import armnn_py

    model = armnn_py.load(path, threads=threads)
    return lambda: model.run(inputs)


def _litert(path: str, threads: int, inputs: list[Any]) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=path, num_threads=threads)
    feeds = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for details, array in feeds:
        if tuple(details["shape"]) != array.shape:
            interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    results = interpreter.get_output_details()

    def run() -> list[Any]:
        for details, array in feeds:
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        return [interpreter.get_tensor(details["index"]) for details in results]

    return run


def _onnxruntime(path: str, threads: int, inputs: list[Any]) -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    feeds = {each.name: array for each, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feeds)


def _openvino(path: str, threads: int, inputs: list[Any]) -> Run:
    sys.modules["openvino_telemetry"] = None  # makes importing it fail, which OpenVINO accepts
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({index: list(array.shape) for index, array in enumerate(inputs)})
    # Its default precision is half on CPUs that have it, and the others run float32.
    properties = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", properties).create_infer_request()
    return lambda: list(request.infer(inputs, share_inputs=True).values())


class Engine(NamedTuple):
    distribution: str
    formats: tuple[str, ...]
    start: Callable[[str, int, list[Any]], Run]


ENGINES = {
    OURS: Engine("armnn-py", (".tflite", ".onnx", ".armnn"), _armnn_py),
    "LiteRT": Engine("ai-edge-litert", (".tflite",), _litert),
    "ONNX Runtime": Engine("onnxruntime", (".onnx",), _onnxruntime),
    "OpenVINO": Engine("openvino", (".tflite", ".onnx"), _openvino),
}
