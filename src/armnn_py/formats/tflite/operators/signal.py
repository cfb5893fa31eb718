"""The Fourier transform of audio front ends, and the parts of complex numbers."""

from __future__ import annotations

from functools import partial

from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot
from armnn_py.layers.signal import ComplexPart, ComplexPartDescriptor, RealFft2dDescriptor


@translates("RFFT2D", shape_operands=(1,))
def _real_fft(node: Node) -> OutputSlot:
    return node.emit(RealFft2dDescriptor(*node.integers(1, 2)), node[0])


def _part(part: ComplexPart, node: Node) -> OutputSlot:
    return node.emit(ComplexPartDescriptor(part), node[0])


translates("REAL")(partial(_part, ComplexPart.REAL))
translates("IMAG")(partial(_part, ComplexPart.IMAGINARY))
translates("COMPLEX_ABS")(partial(_part, ComplexPart.MAGNITUDE))
