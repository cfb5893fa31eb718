"""TensorFlow's spectrogram and cepstrum, which keyword spotters hold as custom operators."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.formats.tables import add_range, reserve_table
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import Array, OutputSlot
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    BinaryOperation,
    ElementwiseBinaryDescriptor,
    ElementwiseUnaryDescriptor,
    UnaryOperation,
)
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.shapes import require, require_rank
from armnn_py.layers.signal import ComplexPart, ComplexPartDescriptor, RealFft2dDescriptor
from armnn_py.sizes import larger

_LEAST_ENERGY = np.float32(1e-12)
_MFCC_OPTIONS = ("lower_frequency_limit", "upper_frequency_limit", "filterbank_channel_count", "dct_coefficient_count")


@translates("custom 'AudioSpectrogram'")
def _spectrogram(node: Node) -> OutputSlot:
    """From [samples, channels] to [channels, frames, frequencies]."""
    options = node.custom_options({"window_size": int, "stride": int}, {"magnitude_squared": 0})
    require(2 <= options["window_size"] < 2**31 and 1 <= options["stride"] < 2**31, "its window or stride is not valid")
    size, stride = int(options["window_size"]), int(options["stride"])
    require_rank(node[0].shape, 2)
    samples, channels = node.static_shape(0)
    count, width = larger((samples - size) // stride + 1, 0), 1 << (size - 1).bit_length()
    reserve_table(node.network, [size], "a window")
    starts = node.step(ReshapeDescriptor((count, 1, 1)), add_range(node.network, count, 0, stride, np.int32, node.name))
    places = node.step(ElementwiseBinaryDescriptor(BinaryOperation.ADD), starts, np.arange(size, dtype=np.int32))
    frames = node.step(GatherDescriptor(1), node.step(TransposeDescriptor((1, 0)), node[0]), places)
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)
    frames = node.step(ElementwiseBinaryDescriptor(BinaryOperation.MUL), frames, hann.astype(np.float32))
    result = node.step(ComplexPartDescriptor(ComplexPart.MAGNITUDE), node.step(RealFft2dDescriptor(1, width), frames))
    if options["magnitude_squared"]:
        result = node.step(ActivationDescriptor(ActivationFunction.SQUARE), result)
    return node.emit(ReshapeDescriptor((channels, count, width // 2 + 1)), result)


def _mel_filters(frequencies: int, rate: int, lowest: int, highest: int, count: int) -> Array:
    """[frequencies, count]: triangles that are evenly spaced in mels, each reaching to its neighbours' peaks."""
    spacing = rate / 2 / (frequencies - 1)
    first, last = int(1.5 + lowest / spacing), int(highest / spacing)
    require(last < frequencies, f"a sample rate of {rate} holds no frequency of {highest}")
    mels, low, high = (np.log1p(hertz / 700) for hertz in (spacing * np.arange(frequencies), lowest, highest))
    places = (mels - low) / (high - low) * (count + 1) - 1
    filters = np.maximum(1 - np.abs(places[:, np.newaxis] - np.arange(count)), 0)
    filters[:first] = filters[last + 1 :] = 0
    return np.asarray(filters, np.float32)


@translates("custom 'Mfcc'", shape_operands=(1,))
def _mfcc(node: Node) -> OutputSlot:
    """Takes squared magnitudes and the sample rate. LiteRT drops the fractions of the frequency limits."""
    options = node.custom_options(dict.fromkeys(_MFCC_OPTIONS, float), {})
    require(all(math.isfinite(options[name]) for name in _MFCC_OPTIONS), "an option is not finite")
    lowest, highest, bands, count = (int(options[name]) for name in _MFCC_OPTIONS)
    require_rank(node[0].shape, 3)
    frequencies, rate = node.static_shape(0)[2], node.integer(1)
    require(frequencies > 1 and rate > 0 and 0 <= lowest < highest, "its frequencies are not a range")
    require(0 < count <= bands, f"{bands} bands do not give {count} coefficients")
    reserve_table(node.network, (frequencies + count, bands), "a bank of mel filters")
    product, magnitudes = FullyConnectedDescriptor(keep_dims=True), ElementwiseUnaryDescriptor(UnaryOperation.SQRT)
    filters = _mel_filters(frequencies, rate, lowest, highest, bands)
    energies = node.step(product, node.step(magnitudes, node[0]), filters)
    energies = node.step(ElementwiseBinaryDescriptor(BinaryOperation.MAXIMUM), energies, _LEAST_ENERGY)
    cosines = math.sqrt(2 / bands) * np.cos(np.outer(np.arange(bands) + 0.5, np.arange(count)) * np.pi / bands)
    logarithms = node.step(ElementwiseUnaryDescriptor(UnaryOperation.LOG), energies)
    return node.emit(product, logarithms, cosines.astype(np.float32))
