"""Random numbers."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import Array
from armnn_py.layers.noise import NoiseDescriptor


@implements(NoiseDescriptor, reads=real)
def noise(node: Node[NoiseDescriptor]) -> Array:
    # A generator for each call shares no state between threads, or with a forked process.
    generator, dtype = np.random.default_rng(), np.float64 if node.output.dtype == np.float64 else np.float32
    draw = generator.random if node.descriptor.uniform else generator.standard_normal
    return np.asarray(draw(node.descriptor.shape, dtype))
