"""The Fourier transform of audio frames, and the parts of complex numbers."""

from __future__ import annotations

from functools import cache

import numpy as np

from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Array, Layer
from armnn_py.integers import ceil_div
from armnn_py.layers.signal import ComplexPart, ComplexPartDescriptor, RealFft2dDescriptor
from armnn_py.sizes import smaller

_WIDTHS = [2**bits for bits in range(1, 14)]


def _fft_refusal(layer: Layer[RealFft2dDescriptor]) -> str | None:
    descriptor, source = layer.descriptor, layer.inputs[0]
    if not is_plain(source.info, "float32") or not is_plain(layer.output.info, "complex64"):
        return "there is a kernel only from float32 to complex64"
    if (descriptor.height, source.shape[-2]) != (1, 1) or descriptor.width not in _WIDTHS:
        return f"there is a kernel only for single rows, whose width is a power of two up to {_WIDTHS[-1]}"
    return None


@cache
def _tables(pairs: int) -> tuple[Array, Array]:
    """`reversed` and `roots` in signal/fourier.c."""
    reversed_bits = np.zeros(1, np.int32)
    while len(reversed_bits) < pairs:
        reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
    roots = np.exp(-1j * np.pi * np.arange(pairs + 1) / pairs).round(15)  # so that real bins stay real
    return reversed_bits, roots.astype(np.complex64).view(np.float32)


@lowers(RealFft2dDescriptor, refusal=_fft_refusal)
def real_fft(planner: Planner, layer: Layer[RealFft2dDescriptor]) -> None:
    source, width, vector_bytes = planner.dense(layer.inputs[0]), layer.descriptor.width, planner.target.vector_bytes
    samples = source.shape[-1]
    frames, pairs = source.size // samples, width // 2
    units, (reversed_bits, roots) = ceil_div(frames, vector_bytes // 4), _tables(pairs)
    planner.step(
        "real_fft_any",
        units,
        width * (3 * frames + 2 * units * pairs.bit_length()),
        scratch=2 * (pairs + 1) * vector_bytes,
        input=source,
        output=planner.output(layer.output, dense=True),
        frames=frames,
        stride=samples,
        length=smaller(samples, width),
        pairs=pairs,
        reversed=reversed_bits,
        roots=roots,
    )


def _part_refusal(layer: Layer[ComplexPartDescriptor]) -> str | None:
    fits = is_plain(layer.inputs[0].info, "complex64") and is_plain(layer.output.info, "float32")
    return None if fits else "there is a kernel only from complex64 to float32"


@lowers(ComplexPartDescriptor, refusal=_part_refusal)
def complex_part(planner: Planner, layer: Layer[ComplexPartDescriptor]) -> None:
    part, source, slot = layer.descriptor.part, planner.dense(layer.inputs[0]), layer.output
    if part is ComplexPart.MAGNITUDE:
        planner.step(
            "magnitude_any", source.size, 8 * source.size, input=source, output=planner.output(slot, dense=True)
        )
    else:
        offset = source.offset + (slot.info.dtype.itemsize if part is ComplexPart.IMAGINARY else 0)
        planner.bind(slot, source._replace(offset=offset, dtype=slot.info.dtype))
