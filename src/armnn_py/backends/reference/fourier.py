"""The discrete Fourier transform along one axis."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import floating
from armnn_py.graph import Array
from armnn_py.layers.fourier import FourierDescriptor


@implements(FourierDescriptor, reads=floating)
def fourier(node: Node[FourierDescriptor], x: Array) -> Array:
    descriptor = node.descriptor
    signal = x[..., 0] if x.shape[-1] == 1 else x[..., 0] + 1j * x[..., 1]
    forward, backward = (np.fft.rfft, np.fft.irfft) if descriptor.onesided else (np.fft.fft, np.fft.ifft)
    result = (backward if descriptor.inverse else forward)(signal, descriptor.length, descriptor.axis % x.ndim)
    return np.stack([result.real, result.imag] if result.dtype.kind == "c" else [result], axis=-1)
