"""Fourier transforms and their windows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Floats, Slot
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.formats.tables import reserve_table
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.fourier import FourierDescriptor
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.shapes import require


@operator("DFT", outline=same_rank)
def dft(
    op: Builder,
    x: Slot,
    dft_length: int | None = None,
    axis: int | None = None,
    *,
    inverse: bool = False,
    onesided: bool = False,
) -> Slot:
    if axis is None:
        axis = 1 if op.version < 20 else -2
    if dft_length is None:
        dft_length = 2 * (op.size(x, axis) - 1) if inverse and onesided else op.size(x, axis)
    return op.add(FourierDescriptor(axis, dft_length, inverse, onesided), x)


@operator("STFT", outline=lambda op: [op.first.info.with_shape((OPEN, OPEN, OPEN, 2))])
def stft(
    op: Builder,
    signal: Slot,
    frame_step: int,
    window: Slot | None = None,
    frame_length: int | None = None,
    *,
    onesided: bool = True,
) -> Slot:
    signal = op.unsqueeze(signal, [2]) if op.rank(signal) == 2 else signal
    samples = op.size(signal, 1)
    if frame_length is None:
        frame_length = op.size(window, 0) if window else samples
    require(frame_step > 0 and 0 < frame_length <= samples, f"{samples} samples hold no frame of {frame_length}")
    starts = op.times(op.positions((samples - frame_length) // frame_step + 1, 1), frame_step)
    frames = op.add(GatherDescriptor(1), signal, op.plus(starts, op.positions(frame_length)))
    if window:
        # In float32, the faint bins of a steady frame may cancel to exactly 0, and vocoders divide by them for a phase.
        frames = op.times(op.cast(frames, np.float64), op.cast(op.reshape(window, (frame_length, 1)), np.float64))
    return op.cast(op.add(FourierDescriptor(2, frame_length, onesided=onesided), frames), signal.info.dtype)


def _window_outline(op: Builder) -> Sequence[TensorInfo]:
    return [TensorInfo([OPEN], element_type(op.attributes.get("output_datatype", 1)))]


def _cosine_window(op: Builder, size: int, terms: Floats, periodic: bool, output_datatype: int) -> Slot:
    require(size >= 0, "the size must not be negative")
    reserve_table(op.network, [size], "a window")
    angles = 2 * np.pi * np.arange(size) / max(size if periodic else size - 1, 1)
    return op.constant(sum(term * np.cos(k * angles) for k, term in enumerate(terms)), element_type(output_datatype))


@operator("HannWindow", "BlackmanWindow", outline=_window_outline)
def fixed_window(op: Builder, size: int, *, periodic: bool = True, output_datatype: int = 1) -> Slot:
    terms = (0.5, -0.5) if op.operator == "HannWindow" else (0.42, -0.5, 0.08)
    return _cosine_window(op, size, terms, periodic, output_datatype)


@operator("HammingWindow", outline=_window_outline)
def hamming_window(
    op: Builder, size: int, *, alpha: float = 0.54, beta: float = 0.46, periodic: bool = True, output_datatype: int = 1
) -> Slot:
    terms = (alpha, -beta) if op.version >= 29 else (25 / 46, -21 / 46)
    return _cosine_window(op, size, terms, periodic, output_datatype)
