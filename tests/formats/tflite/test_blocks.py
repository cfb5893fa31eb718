"""Block-wise quantised constants."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.tflite.schema import BLOCKWISE
from scripts.tflite_builder import ModelBuilder

rng = np.random.default_rng(0)
CODES, SCALES = rng.integers(-8, 8, (6, 64), np.int8), rng.uniform(0.5, 1, (6, 2)).astype(np.float16)
REAL = CODES * SCALES.astype(np.float32).repeat(32, axis=1)


def blockwise(builder, scales=SCALES, **details):
    table = builder.constant(CODES[:, ::2] & 15 | CODES[:, 1::2] << 4, shape=CODES.shape, dtype="int4")
    details = {"scales": builder.constant(scales), "zero_points": -1, "block_size": 32} | details
    builder.graph["tensors"][table]["quantization"] = {"details": (BLOCKWISE, details)}
    return table


def product(**details):
    builder = ModelBuilder()
    operands = [builder.input((2, 3, 64)), blockwise(builder, **details), builder.constant(np.ones(6, np.float32))]
    return builder.finish(builder.operator("FULLY_CONNECTED", operands))


def test_fully_connected_keeps_its_blocks():
    model, x = ann.load(product()), rng.standard_normal((2, 3, 64), np.float32)
    np.testing.assert_allclose(model.run([x])[0], x.reshape(6, 64) @ REAL.T + 1, atol=1e-4)
    assert [step.kernel[:15] for step in model.profile([x])] == ["compact_product"]


def test_embedding_lookup_keeps_its_blocks():
    builder, indices = ModelBuilder(), np.int32([5, 0, 5])
    operands = [builder.input((3,), "int32"), blockwise(builder)]
    model = ann.load(builder.finish(builder.operator("EMBEDDING_LOOKUP", operands, [builder.tensor()])))
    np.testing.assert_array_equal(model.run([indices])[0], REAL[indices])
    assert [step.kernel[:14] for step in model.profile([indices])] == ["compact_gather"]


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"scales": SCALES[:5]}, r"scales of 't1' are not a constant of shape \(6, 2\)"),
        ({"block_size": 0}, "block size must be positive"),
        ({"zero_points": 99}, "refers to tensor 99"),
        ({"block_shape": [2, 32]}, "blocks of more than one axis"),
    ],
)
def test_damage_is_named(details, cause):
    with pytest.raises(ann.ArmnnError, match=cause):
        ann.load(product(**details))
