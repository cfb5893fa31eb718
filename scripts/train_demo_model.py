"""Trains the demo's digit classifier on strokes that it draws itself, and writes it as an int8 TFLite file.

Run it as `python -m scripts.train_demo_model`.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armnn_py.formats.tflite.schema import VALID
from armnn_py.graph import Array, Quantization, TensorInfo
from scripts.tflite_builder import ModelBuilder

LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SIZE = 28

# Each digit is one pen stroke through points "xy" of a 10 x 10 grid, with y downward.
STROKES = (
    "40 22 26 49 69 86 82 60 40",
    "32 50 59",
    "22 40 60 82 74 29 89",
    "21 50 71 73 44 75 87 69 49 28",
    "69 60 16 86",
    "80 30 24 54 86 78 59 28",
    "70 41 25 28 49 78 76 54 26",
    "20 80 64 49",
    "54 32 31 50 71 72 26 28 59 88 86 54",
    "83 55 24 21 50 81 84 77 49",
)

# (filters, kernel size, stride). The last covers its whole input, and is written as a dense layer.
LAYERS = ((16, 4, 2), (32, 3, 2), (32, 3, 1), (len(LABELS), 4, 1))


def draw_digits(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Shaky, slanted, noisy images [count, SIZE, SIZE, 1] in [0, 1], and their digits."""
    digits, images = random.integers(len(LABELS), size=count), np.empty((count, SIZE, SIZE, 1), np.float32)
    pixels = (np.arange(SIZE) + 1j * np.arange(SIZE)[:, None]).astype(np.complex64)[..., None]
    for image, digit in zip(images, digits, strict=True):
        grid = np.array([divmod(int(point), 10) for point in STROKES[digit].split()]) - (5, 4.5)
        distortion = np.diag(random.uniform((1.3, 1.6), (2.2, 2.3))) + random.normal(0, 0.25, (2, 2))
        placed = (grid + random.normal(0, 0.35, grid.shape)) @ distortion + random.normal(SIZE / 2, 1.5, 2)
        points = (placed @ (1, 1j)).astype(np.complex64)
        offsets, segments = pixels - points[:-1], np.diff(points)
        distance = np.abs(offsets - np.clip((offsets / segments).real, 0, 1) * segments).min(-1)
        ink = np.clip(random.uniform(1, 2) - distance, 0, 1) * random.uniform(0.6, 1)
        image[..., 0] = np.clip(ink + random.normal(0, random.uniform(0, 0.2), ink.shape), 0, 1)
    return images, digits


def patches(x: Array, size: int, stride: int) -> Array:
    """[batch, rows, columns, size * size * channels]"""
    windows = sliding_window_view(x, (size, size), (1, 2))[:, ::stride, ::stride]
    return np.asarray(windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1))


def forward(parameters: list[Array], x: Array) -> list[Array]:
    """The input and each layer's output. `parameters` has a matrix and a bias for each layer."""
    values = [x]
    for index, (_, size, stride) in enumerate(LAYERS):
        sums = np.tensordot(patches(values[-1], size, stride), parameters[2 * index], 1) + parameters[2 * index + 1]
        values.append(sums if index == len(LAYERS) - 1 else np.maximum(sums, 0))
    return values


def gradients(parameters: list[Array], x: Array, digits: Array) -> list[Array]:
    """Of the mean cross-entropy."""
    *inputs, logits = forward(parameters, x)
    error = np.exp(logits - logits.max(-1, keepdims=True))
    error /= error.sum(-1, keepdims=True)
    error[np.arange(len(x)), 0, 0, digits] -= 1
    error /= len(x)
    found: list[Array] = []
    for index, (_, size, stride) in reversed(list(enumerate(LAYERS))):
        source, (_, rows, columns, _) = inputs[index], error.shape
        found[:0] = np.tensordot(patches(source, size, stride), error, ((0, 1, 2), (0, 1, 2))), error.sum((0, 1, 2))
        spread = np.tensordot(error, parameters[2 * index].T, 1).reshape(len(x), rows, columns, size, size, -1)
        error = np.zeros_like(source)
        for row, column in np.ndindex(size, size):
            error[:, row::stride, column::stride][:, :rows, :columns] += spread[:, :, :, row, column]
        error *= source > 0
    return found


def train(images: Array, digits: Array, steps: int, random: np.random.Generator) -> list[Array]:
    """Adam, at a rate that falls to zero."""
    parameters, channels = [], 1
    for filters, size, _ in LAYERS:
        depth, channels = size * size * channels, filters
        parameters += [random.normal(0, (2 / depth) ** 0.5, (depth, filters)).astype("f4"), np.zeros(filters, "f4")]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    for step in range(1, steps + 1):
        batch = random.integers(len(images), size=32)
        rate = 0.005 * (1 - step / steps) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        slopes = gradients(parameters, images[batch], digits[batch])
        for parameter, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
    return parameters


def covering(values: Array) -> Quantization:
    """Spreads int8 over the values' range, which includes zero."""
    scale = (values.max(initial=0) - values.min(initial=0)) / 255
    return Quantization(scale, round(-128 - float(values.min(initial=0) / scale)))


def quantised_model(parameters: list[Array], calibration: Array) -> bytes:
    """Floats go in and come out; between them everything is int8, with a scale per filter."""
    builder, values = ModelBuilder(), forward(parameters, calibration)

    def constant(real: Array, dtype: str, scales: Array) -> int:
        quantization = Quantization(scales, 0, 0)
        return builder.constant(TensorInfo(None, dtype, quantization).quantize(real), quantization)

    def activation(index: int, name: str) -> list[int]:
        shape = (1, len(LABELS)) if index == len(LAYERS) else (1, *values[index].shape[1:])
        return [builder.tensor(shape, "int8", covering(values[index]), name=name)]

    x = builder.operator("QUANTIZE", [builder.input((1, SIZE, SIZE, 1), name="image")], activation(0, "pixels"))
    for index, (filters, size, stride) in enumerate(LAYERS):
        is_dense, weights = index == len(LAYERS) - 1, parameters[2 * index].T
        scales = np.abs(weights).max(1) / 127
        kernel = constant(weights if is_dense else weights.reshape(filters, size, size, -1), "int8", scales)
        inputs = [x, kernel, constant(parameters[2 * index + 1], "int32", scales * covering(values[index]).scale)]
        if is_dense:
            x = builder.operator("FULLY_CONNECTED", inputs, activation(index + 1, "logits"))
        else:
            output = activation(index + 1, f"convolution_{index + 1}")
            x = builder.operator(
                "CONV_2D", inputs, output, padding=VALID, stride_w=stride, stride_h=stride, activation=1
            )
    shape = (1, len(LABELS))
    x = builder.operator(
        "SOFTMAX", [x], [builder.tensor(shape, "int8", Quantization(1 / 256, -128), name="softmax")], beta=1
    )
    return builder.finish(builder.operator("DEQUANTIZE", [x], [builder.tensor(shape, name="probabilities")]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parents[1] / "src/armnn_py/demo")
    parser.add_argument("--steps", type=int, default=1500, help="batches of 32 to train on")
    arguments, random = parser.parse_args(), np.random.default_rng(0)

    images, digits = draw_digits(12 * arguments.steps, random)
    parameters = train(images, digits, arguments.steps, random)
    model = quantised_model(parameters, images[:500])
    held_out, answers = draw_digits(1000, random)
    accuracy = np.mean(forward(parameters, held_out)[-1].argmax(-1).reshape(-1) == answers)

    arguments.folder.mkdir(parents=True, exist_ok=True)
    (arguments.folder / "model.tflite").write_bytes(model)
    (arguments.folder / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    np.save(arguments.folder / "seven.npy", held_out[answers == 7][:1])
    print(f"{len(model):,} bytes; before quantising, {accuracy:.1%} of {len(answers):,} held-out digits are right")


if __name__ == "__main__":
    main()
