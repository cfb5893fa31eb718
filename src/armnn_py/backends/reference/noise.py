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
    return np.asarray(np.random.default_rng().standard_normal(node.descriptor.shape, np.float32))
