"""Checks that 8-bit models give the same bytes on another machine: `record` here, then `check` there."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

import armnn_py as ann
from armnn_py.backends.accelerated import instruction_set
from armnn_py.graph import Array


def record(folder: Path) -> None:
    """Models and inputs are saved too, since another numpy or C library need not generate the same ones."""
    from benchmarks import architectures
    from benchmarks.tflite_graph import TfliteGraph
    from tests.support.tflite import mobilenet, random_input

    models = {
        "small_int8": mobilenet("int8", size=37, batch=2),
        "small_uint8": mobilenet("uint8", size=50),
        "mobilenet_v2_int8": architectures.mobilenet_v2(TfliteGraph("int8"), size=64),
        "resnet8_int8": architectures.resnet8(TfliteGraph("int8")),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in models.items():
        path = folder / f"{name}.tflite"
        path.write_bytes(content)
        image = random_input(ann.read_network(path).inputs[0].output.info)
        np.savez(path.with_suffix(".npz"), image, *_tensors(path, image, threads=1))


def check(folder: Path, expected_set: str) -> None:
    if instruction_set() != expected_set:
        raise SystemExit(f"the kernels for {instruction_set()} were chosen, not those for {expected_set}")
    paths, compared = sorted(folder.glob("*.tflite")), 0
    for path in paths:
        image, *recorded = np.load(path.with_suffix(".npz")).values()
        for index, (got, expected) in enumerate(zip(_tensors(path, image, threads=2), recorded, strict=True)):
            if not np.array_equal(got, expected):
                raise SystemExit(f"{path.name}: {np.count_nonzero(got != expected)} bytes of tensor {index} differ")
            compared += got.nbytes
    if not compared:
        raise SystemExit(f"nothing is recorded in {folder}")
    print(f"{compared:,} bytes from {len(paths)} models are the host's")


def _tensors(path: Path, image: Array, threads: int) -> list[Array]:
    """The outputs of the model as it is, fully fused; then every activation, since the last layers hide a lot."""
    network = ann.read_network(path)
    outputs = ann.load(network, threads=threads).run(image)
    for layer in network:
        if (
            layer.input_slots
            and layer.outputs
            and not any(r.layer.type == "Activation" for r in layer.output.consumers)
        ):
            network.add_output(layer.output)
    return outputs + ann.load(network, threads=threads).run(image)


if __name__ == "__main__":
    check(Path(sys.argv[1]), sys.argv[2])
