"""The models that are timed when the user brings none."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from benchmarks.architectures import keyword_spotter, mobilenet_v2, resnet8, resnet18
from benchmarks.job import Job
from benchmarks.tflite_graph import TfliteGraph

BUILDERS: dict[str, Callable[[], bytes]] = {
    "keyword_spotter_int8.tflite": lambda: keyword_spotter(TfliteGraph("int8")),
    "resnet8_float.tflite": lambda: resnet8(TfliteGraph("float32")),
    "mobilenet_v2_int8.tflite": lambda: mobilenet_v2(TfliteGraph("int8")),
    "mobilenet_v2_float.tflite": lambda: mobilenet_v2(TfliteGraph("float32")),
    "resnet18_int8.tflite": lambda: resnet18(TfliteGraph("int8")),
}
# Models whose shapes change. Each writes its file at a path, and says what calls to make.
PROGRAMS: dict[str, Callable[[Path], Job]] = {}

if find_spec("onnx"):
    from benchmarks.onnx_graph import OnnxGraph
    from benchmarks.transformers import Decoder, encoder, sentences_job

    BUILDERS |= {
        "mobilenet_v2_float.onnx": lambda: mobilenet_v2(OnnxGraph()),
        "resnet18_float.onnx": lambda: resnet18(OnnxGraph()),
        "encoder_float.onnx": encoder,
    }
    PROGRAMS |= {
        "encoder_changing_length.onnx": sentences_job,
        "decoder_4bit_prompt.onnx": Decoder().prompt_job,
        "decoder_4bit_token.onnx": Decoder().token_job,
    }
