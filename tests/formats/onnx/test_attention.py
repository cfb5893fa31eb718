"""The operators for attention and rotary embeddings, against ONNX Runtime."""

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import Fed, assert_agrees, check, codes, floats, load, single

TOKENS = Fed(floats(2, 5, 8), (0, 1))
MASKS = [None, Fed(np.int32([5, 3])), Fed(np.int32([[1, 1, 1, 1, 1], [1, 0, 1, 1, 0]]))]
COSINES, SINES = np.cos(floats(12, 8)), np.sin(floats(12, 8))


def fed(*shape, seed=0):
    return Fed(floats(*shape, seed=seed))


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("is_causal", [0, 1])
def test_attention(mask, is_causal):
    attributes = {"num_heads": 2, "unidirectional": is_causal}
    check("com.microsoft.Attention", TOKENS, floats(8, 24) / 3, floats(24), mask, **attributes)
    key, value = fed(2, 5, 8, seed=1), fed(2, 5, 8, seed=2)
    check("com.microsoft.MultiHeadAttention", TOKENS, key, value, floats(24), mask, **attributes)
    quantized = (Fed(codes(np.uint8, 2, 5, 8)), codes(np.int8, 8, 24, limit=63), floats(24))
    scales = (Fed(np.float32(0.01)), np.float32(0.01))
    check("com.microsoft.QAttention", *quantized, *scales, mask, Fed(np.uint8(120)), np.int8(0), **attributes)


def test_attention_between_a_start_and_an_end():
    check("com.microsoft.Attention", TOKENS, floats(8, 24) / 3, floats(24), Fed(np.int32([5, 4, 2, 1])), num_heads=2)


@pytest.mark.parametrize("length", [1, 5])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_a_past(length, is_causal):
    attributes, mask = {"num_heads": 2, "unidirectional": is_causal}, Fed(np.int32(floats(2, length + 3) > -1))
    new, past = [fed(2, length, 8, seed=seed) for seed in range(3)], [fed(2, 2, 3, 4, seed=seed) for seed in range(2)]
    operands = (*new, floats(24), mask, fed(1, 2, length, length + 3), *past)
    check("com.microsoft.MultiHeadAttention", *operands, outputs="y keys values", **attributes)
    operands = (new[0], floats(8, 24) / 3, floats(24), mask, fed(2, 2, 2, 3, 4))
    check("com.microsoft.Attention", *operands, outputs="y present", **attributes)


def test_cross_attention_to_keys_that_are_split_already():
    check("com.microsoft.MultiHeadAttention", TOKENS, fed(2, 2, 7, 4), fed(2, 2, 7, 4, seed=1), num_heads=2)


def test_multi_head_attention_gives_its_scores():
    operands = (TOKENS, fed(2, 7, 8), fed(2, 7, 8, seed=1), None, None, fed(2, 2, 5, 7))
    proto, inputs = single("com.microsoft.MultiHeadAttention", *operands, outputs="y keys values scores", num_heads=2)
    proto.graph.output[3].type.tensor_type.elem_type = proto.graph.input[0].type.tensor_type.elem_type
    assert_agrees(proto, inputs)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [[4], [[0, 1, 2], [11, 7, 7]]])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [((2, 3, 32), {}), ((2, 2, 3, 16), {}), ((2, 3, 48), {"num_heads": 2, "rotary_embedding_dim": 16})],
)
def test_rotary_embedding(interleaved, positions, shape, attributes):
    operands = (fed(*shape), Fed(np.int64(positions)), COSINES, SINES)
    check("com.microsoft.RotaryEmbedding", *operands, interleaved=interleaved, **attributes)


def grouped(length, past, total, lengths, *more, packed=False, dtype=np.float32, **attributes):
    """Four heads of 16 that share two."""
    batch = len(lengths)
    widths = (128, None, None) if packed else (64, 32, 32)
    shapes = [width and (batch, length, width) for width in widths] + [past is not None and (batch, 2, past, 16)] * 2
    tensors = [
        Fed(floats(*shape, seed=seed).astype(dtype), [-2]) if shape else None for seed, shape in enumerate(shapes)
    ]
    operands = (*tensors, Fed(np.int32(lengths) - 1), Fed(np.int32(total)), *more)
    attributes |= {"num_heads": 4, "kv_num_heads": 2, "outputs": "y keys values"}
    return single("com.microsoft.GroupQueryAttention", *operands, **attributes)


STEPS = {
    "a prompt": (5, 0, 5, [5, 5]),
    "no past": (5, None, 5, [5]),
    "a token": (1, 6, 7, [7]),
    "more tokens": (5, 6, 11, [11]),
    "a padded batch": (1, 6, 7, [7, 3]),
    "a prompt into a long buffer": (5, 10, 5, [5]),
    "a token into a long buffer": (1, 10, 6, [6, 2]),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"packed": True, "do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 3, "softcap": 2.0, "scale": 0.5},
    ],
)
def test_group_query_attention(step, attributes):
    assert_agrees(*grouped(*STEPS[step], *(COSINES, SINES) * ("do_rotary" in attributes), **attributes))


@pytest.mark.parametrize("step", ["a prompt", "a token", "more tokens", "a token into a long buffer"])
def test_group_query_attention_with_positions_and_a_bias(step):
    length, _, total, lengths = STEPS[step]
    positions, bias = Fed(np.tile(np.arange(length) + 3, (len(lengths), 1))), fed(1, 4, length, total)
    assert_agrees(*grouped(*STEPS[step], COSINES, SINES, positions, bias, do_rotary=1))


@pytest.mark.parametrize("step", ["a prompt", "a token"])
def test_group_query_attention_in_float16(step):
    tables = (COSINES.astype(np.float16), SINES.astype(np.float16))
    assert_agrees(*grouped(*STEPS[step], *tables, do_rotary=1, dtype=np.float16), tolerance=3e-3)


def test_a_prompt_that_is_padded_on_the_right_starts_at_zero():
    (proto, inputs), whole = (grouped(5, 0, 5, lengths, COSINES, SINES, do_rotary=1) for lengths in ([5, 2], [5, 5]))
    np.testing.assert_array_equal(load(proto).run(inputs)[0][1, :2], load(proto).run(whole[1])[0][1, :2])


def test_a_decoding_step_runs_on_cpuacc_alone():
    for step in STEPS.values():
        proto, inputs = grouped(*step, COSINES, SINES, packed=True, do_rotary=1)
        assert load(proto, backends=("CpuAcc",)).run(inputs)[0].shape == (len(step[3]), step[0], 64)


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize(
    ("step", "message"),
    [
        ((1, 6, 7, [8]), "length is out of range"),
        ((1, 6, 7, [0]), "out of range"),
        ((3, 6, 9, [-5]), "length is out of range"),
        ((1, 3, 9, [9]), "length is out of range"),
        ((1, 12, 13, [13]), "position is out of range"),
        ((3, 6, 2, [3]), "cannot hold 3 new tokens"),
    ],
)
def test_bad_lengths_are_an_error(backend, step, message):
    proto, inputs = grouped(*step, COSINES, SINES, do_rotary=1)
    with pytest.raises(ann.InvalidArgumentError, match=message):
        load(proto, backends=(backend,)).run(inputs)
