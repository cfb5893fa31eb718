"""Seeded parameters for any member of the LSTM family."""

import numpy as np

from armnn_py.graph import Quantization, TensorInfo
from tests.support.layers import Quantized

BATCH, DEPTH, UNITS, PROJECTED = 2, 5, 8, 3


def state_width(descriptor):
    """LiteRT's integer peephole mistakes this width for the number of units, so with a peephole they are equal."""
    names = descriptor.parameter_names()
    return PROJECTED if "projection_weights" in names and "cell_to_forget_weights" not in names else UNITS


def float_parameters(descriptor):
    width, random = state_width(descriptor), np.random.default_rng(0)
    shapes = {
        "input_to": (UNITS, DEPTH),
        "recurrent": (UNITS, width),
        "projection_w": (width, UNITS),
        "projection_b": width,
    }
    return [
        random.uniform(-0.7, 0.7, next((shapes[key] for key in shapes if name.startswith(key)), UNITS)).astype("f4")
        for name in descriptor.parameter_names()
    ]


def integer_parameters(descriptor, x_quantization, weight_type="int8"):
    """`float_parameters`, quantised as TFLite's converter does it."""
    names, matrix_scale, vector_scale = descriptor.parameter_names(), 0.7 / 127, 2**-15

    def info(name):
        if name == "projection_bias":
            return TensorInfo(None, "int32", Quantization(descriptor.hidden_state_scale * matrix_scale))
        if name.endswith("bias"):
            has_norm = "cell_layer_norm_weights" in names
            return TensorInfo(
                None, "int32", Quantization(vector_scale / 1024 if has_norm else x_quantization.scale * matrix_scale)
            )
        if name.startswith(("input_to", "recurrent", "projection")):
            return TensorInfo(None, weight_type, Quantization(matrix_scale, 128 if weight_type == "uint8" else 0))
        return TensorInfo(None, "int16", Quantization(vector_scale))

    pairs = zip(map(info, names), float_parameters(descriptor), strict=True)
    return [Quantized(each.quantize(values), each.quantization) for each, values in pairs]
