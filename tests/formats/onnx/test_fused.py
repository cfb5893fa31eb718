"""ONNX Runtime's own fused operators, against it."""

import numpy as np
import pytest

from tests.support.onnx import Fed, check, codes, floats

TOKENS = Fed(floats(2, 5, 8), (0, 1))


@pytest.mark.parametrize(("name", "inputs"), [("Gelu", 1), ("QuickGelu", 1), ("BiasGelu", 2), ("FastGelu", 2)])
def test_gelu(name, inputs):
    check(f"com.microsoft.{name}", *(TOKENS, floats(8))[:inputs])


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", None), ("Tanh", None), ("LeakyRelu", [0.2]), ("Clip", [-1.0, 2.0]), ("HardSigmoid", [0.3, 0.4])],
)
def test_fused_conv(activation, parameters):
    operands = (Fed(floats(1, 2, 5, 5)), floats(3, 2, 3, 3), floats(3), Fed(floats(1, 3, 3, 3)))
    check("com.microsoft.FusedConv", *operands, activation=activation, activation_params=parameters)


def test_fused_products():
    check("com.microsoft.FusedMatMul", TOKENS, Fed(floats(2, 3, 5)), transA=1, transB=1, alpha=0.5)
    operands = (Fed(floats(2, 3)), floats(3, 4), floats(4))
    check("com.microsoft.FusedGemm", *operands, activation="LeakyRelu", activation_alpha=0.3)


def test_skip_normalizations():
    skip, gamma, bias = Fed(floats(2, 5, 8, seed=1)), floats(8), floats(8, seed=1)
    check("com.microsoft.SkipLayerNormalization", TOKENS, skip, gamma, -gamma, bias, outputs="y _ _ sum", epsilon=0.1)
    check("com.microsoft.SkipSimplifiedLayerNormalization", TOKENS, skip, gamma, epsilon=0.1)


@pytest.mark.parametrize("name", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_skip_normalizations_give_their_statistics(name):
    check(f"com.microsoft.{name}", TOKENS, Fed(floats(5, 8)), floats(8), outputs="y mean factor sum", epsilon=0.1)


def test_embedding():
    tokens, mask = codes(np.int32, 2, 5) % 11, np.int32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
    tables = (floats(11, 8), floats(9, 8), floats(2, 8), floats(8), floats(8, seed=1))
    operands = (Fed(tokens, (0, 1)), Fed(tokens % 2), *tables, Fed(mask))
    check("com.microsoft.EmbedLayerNormalization", *operands, outputs="y counts", epsilon=1e-5)


def test_dynamically_quantized_lstm():
    matrices = (codes(np.int8, 2, 8, 12, limit=63), codes(np.int8, 2, 3, 12, limit=63))
    parameters = (np.float32([0.01, 0.02]), np.int8([0, 0])) * 2
    operands = (TOKENS, *matrices, floats(2, 24), None, None, None, None, *parameters)
    attributes = {"hidden_size": 3, "direction": "bidirectional", "outputs": "y h c"}
    # ONNX Runtime also rounds the state to eight bits.
    check("com.microsoft.DynamicQuantizeLSTM", *operands, tolerance=0.01, **attributes)
