"""The Fourier transform and the parts of complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.graph import Array
from armnn_py.layers.signal import ComplexPart, ComplexPartDescriptor, RealFft2dDescriptor


@implements(RealFft2dDescriptor)
def real_fft_2d(node: Node[RealFft2dDescriptor], x: Array) -> Array:
    return np.fft.rfft2(x, (node.descriptor.height, node.descriptor.width)).astype(np.complex64)


@implements(ComplexPartDescriptor)
def complex_part(node: Node[ComplexPartDescriptor], x: Array) -> Any:
    part = node.descriptor.part
    return np.abs(x) if part is ComplexPart.MAGNITUDE else x.real if part is ComplexPart.REAL else x.imag
