"""Races GpuAcc against tinygrad on one OpenCL device: python -m benchmarks.gpu [MODEL.onnx]

It needs `pip install onnx tinygrad`, and the system's libOpenCL.
Without a model it builds a float32 MobileNet v2.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import armnn_py as ann
from armnn_py.graph import Array
from benchmarks.architectures import mobilenet_v2
from benchmarks.onnx_graph import OnnxGraph

_TURNS, _CALLS_PER_TURN = 15, 3
_WARM_UP_CALLS = 3  # tinygrad records its launches in the second

Engine = Callable[[Array], Array]


def open_tinygrad(path: Path, input_name: str) -> Engine:
    os.environ.update(DEV="CL", PARALLEL="0")
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(path)
    run = TinyJit(lambda x: next(iter(runner({input_name: x}).values())).realize())
    return lambda image: run(Tensor(image).realize()).numpy()


def median_seconds(engine: Engine, image: Array) -> float:
    times = []
    for _ in range(_CALLS_PER_TURN):
        start = time.perf_counter()
        engine(image)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(path: Path) -> None:
    model = ann.load(path, backends="GpuAcc")
    (binding,) = model.inputs
    image = np.random.default_rng(0).standard_normal(binding.shape, np.float32)
    ours, theirs = engines = (lambda x: model.run(x)[0], open_tinygrad(path, binding.name))
    for _ in range(_WARM_UP_CALLS):
        expected = theirs(image)
        np.testing.assert_allclose(ours(image), expected, atol=1e-3 * np.abs(expected).max())
    turns = [[median_seconds(engine, image) for engine in engines] for _ in range(_TURNS)]
    our_time, their_time = np.median(turns, axis=0)
    print(f"GpuAcc {our_time * 1e3:.1f} ms, tinygrad {their_time * 1e3:.1f} ms: {their_time / our_time:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="an ONNX file with one float32 input of a fixed shape")
    path = parser.parse_args().model
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "mobilenet_v2.onnx")
            path.write_bytes(mobilenet_v2(OnnxGraph()))
        race(path)


if __name__ == "__main__":
    main()
