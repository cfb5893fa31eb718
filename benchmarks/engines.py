"""Each runtime behind one way of calling it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from benchmarks.job import Inputs, Job

Run: TypeAlias = Callable[[Inputs], Sequence[Any]]
OURS = "armnn-py"


class Runner(NamedTuple):
    run: Run
    reset: Callable[[], None] = lambda: None


def _armnn_py(job: Job, threads: int) -> Runner:
    import armnn_py

    model = armnn_py.load(job.path, threads=threads, state={each.input: each.output for each in job.states})
    return Runner(model.run, model.reset_state) if job.states else Runner(model.run)


def _litert(job: Job, threads: int) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(job.path), num_threads=threads)
    feeds = interpreter.get_input_details()
    for details, array in zip(feeds, job.calls[0], strict=True):
        if tuple(details["shape"]) != array.shape:
            interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    results = interpreter.get_output_details()

    def run(inputs: Inputs) -> list[Any]:
        for position, details in enumerate(feeds):
            interpreter.set_tensor(details["index"], inputs[position])
        interpreter.invoke()
        return [interpreter.get_tensor(details["index"]) for details in results]

    return Runner(run)


def _onnxruntime(job: Job, threads: int) -> Runner:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(job.path), settings, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return _passing_states(job, lambda inputs: session.run(None, dict(zip(names, inputs, strict=True))))


def _openvino(job: Job, threads: int) -> Runner:
    sys.modules["openvino_telemetry"] = None  # makes importing it fail, which OpenVINO accepts
    import openvino

    core = openvino.Core()
    model = core.read_model(job.path)
    if len(job.calls) == 1 and not job.states:  # it is faster with fixed shapes
        model.reshape({index: list(array.shape) for index, array in enumerate(job.calls[0])})
    # Its default precision is half on CPUs that have it, and the others run float32.
    properties = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", properties).create_infer_request()
    return _passing_states(job, lambda inputs: list(request.infer(inputs, share_inputs=True).values()))


def _passing_states(job: Job, run: Run) -> Runner:
    """Hands each call's states to the next, for a runtime that does not keep them."""
    if not job.states:
        return Runner(run)
    values: list[Any] = []

    def reset() -> None:
        values[:] = [each.first_value for each in job.states]

    def run_with_states(inputs: Inputs) -> Sequence[Any]:
        outputs = run(inputs + values)
        values[:] = outputs[-len(values) :]
        return outputs[: -len(values)]

    reset()
    return Runner(run_with_states, reset)


class Engine(NamedTuple):
    distribution: str
    formats: tuple[str, ...]
    start: Callable[[Job, int], Runner]


ENGINES = {
    OURS: Engine("armnn-py", (".tflite", ".onnx", ".armnn"), _armnn_py),
    "LiteRT": Engine("ai-edge-litert", (".tflite",), _litert),
    "ONNX Runtime": Engine("onnxruntime", (".onnx",), _onnxruntime),
    "OpenVINO": Engine("openvino", (".tflite", ".onnx"), _openvino),
}
