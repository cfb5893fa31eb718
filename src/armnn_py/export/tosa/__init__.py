"""Translates a network into TOSA 1.0. docs/tosa.md says what becomes of each layer."""

from __future__ import annotations

import numpy as np

from armnn_py.export.canonical import make_canonical, with_static_inputs
from armnn_py.export.tosa.lowering import lower
from armnn_py.export.tosa.translation import Translation
from armnn_py.graph import Network
from armnn_py.optimizer.input_shapes import InputShapes


def to_tosa(network: Network, input_shapes: InputShapes | None) -> bytes:
    network = with_static_inputs(network, input_shapes)
    with np.errstate(all="ignore"):  # weights and scales may be any float
        make_canonical(network)
        lower(network)
        return Translation(network).serialize()
