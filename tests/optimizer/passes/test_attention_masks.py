import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import floats, load, parse, peer_results

LOWEST = np.finfo(np.float32).min
CONSTANTS = {
    "zero": 0,
    "one": 1,
    "two": 2,
    "five": 5,
    "first": [0],
    "second": [1],
    "last_two": [2, 3],
    "nothing": np.float32(0),
    "unit": np.float32(1),
    "lowest": LOWEST,
    "never": np.float32(-np.inf),
    "small": np.float32(-3),
    "table": np.tri(64, dtype=bool)[None, None],
    "uneven": (np.tri(64, dtype=bool) & (np.arange(64) != 2))[None, None],
}
POSITIONS = """
    sizes = Shape<start = 2>(scores)  length = Gather(sizes, zero)  count = Gather(sizes, one)
    past = Sub(count, length)  columns = Range(zero, count, one)  places = Range(past, count, one)
    rows = Unsqueeze(places, second)  causal = LessOrEqual(columns, rows)
    behind = Sub(rows, columns)  near = Less(behind, five)"""
SLICED = """ends = Unsqueeze(count, first)  both = Concat<axis = 0>(ends, ends)  top = Unsqueeze(past, first)
    corner = Concat<axis = 0>(top, first)  part = Slice(%s, corner, both, last_two)
    masked = Where(part, scores, lowest)"""
WINDOWS = {
    "comparison": "masked = Where(causal, scores, lowest)",
    "sliding": "both = And(causal, near)  masked = Where(both, scores, never)",
    "negated": """ahead = Greater(columns, rows)  far = Not(near)  out = Or(ahead, far)
        masked = Where(out, never, scores)""",
    "triangle": """all = Expand(lowest, sizes)  above = Add(past, one)  bias = Trilu(all, above)
        masked = Add(scores, bias)""",
    "arithmetic": """seen = Cast<to = 1>(causal)  unseen = Sub(unit, seen)  bias = Mul(unseen, lowest)
        masked = Add(scores, bias)""",
    "table": SLICED % "table",
    "padded": "both = And(causal, real)  bias = Where(both, nothing, never)  masked = Add(scores, bias)",
}
NEAR_MISSES = {
    "soft": "masked = Where(causal, scores, small)",
    "uneven table": SLICED % "uneven",
    "every other": "twice = Mul(rows, two)  sees = LessOrEqual(columns, twice)  masked = Where(sees, scores, never)",
    "outside": "far = Not(near)  ahead = Not(causal)  out = Or(far, ahead)  masked = Where(out, scores, lowest)",
    "blind first row": "sees = Less(columns, behind)  masked = Where(sees, scores, lowest)",
    "strict": "own = Sub(rows, past)  sees = Less(columns, own)  masked = Where(sees, scores, lowest)",
    "padded finitely": "both = And(causal, real)  masked = Where(both, scores, lowest)",
}


def attention(masking, length="l", count="n"):
    text = f"""attention (float[1, 2, {length}, 8] q, float[1, 2, 8, {count}] k, float[1, 2, {count}, 8] v,
        bool[{count}] real) => (float[1, 2, {length}, 8] y) {{
        scores = MatMul(q, k)  {POSITIONS}  {masking}  weights = Softmax(masked)  y = MatMul(weights, v) }}"""
    return parse(text, **CONSTANTS)


def inputs(length, count):
    arrays = floats(1, 2, length, 8), floats(1, 2, 8, count), floats(1, 2, count, 8), np.arange(count) % 7 != 0
    return dict(zip(("q", "k", "v", "real"), arrays, strict=True))


def fused(proto, length, count):
    shapes = [array.shape for array in inputs(length, count).values()]
    network = ann.optimize(ann.read_network(proto.SerializeToString()), ["CpuRef"], input_shapes=shapes)
    (descriptor,) = (layer.descriptor for layer in network if layer.type == "Attention")
    return descriptor


def assert_agrees(model, proto, length, count):
    given = inputs(length, count)
    np.testing.assert_allclose(model.run(given)[0], peer_results(proto, given)[0], atol=2e-5)


@pytest.mark.parametrize("name", WINDOWS)
def test_a_mask_that_follows_the_diagonal_becomes_a_window(name):
    proto = attention(WINDOWS[name])
    for descriptor in (fused(proto, 9, 20), fused(attention(WINDOWS[name], 9, 20), 9, 20)):
        assert (descriptor.first_position, descriptor.keys_after, len(descriptor.masks)) == (11, 0, name == "padded")
        assert descriptor.keys_before == (4 if name in ("sliding", "negated") else -1)
    model = load(proto)
    for length, count in [(20, 20), (1, 21), (3, 24), (1, 60)]:
        assert_agrees(model, proto, length, count)
    assert model._specializer.trace_count == 1


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_other_masks_stay(name):
    for proto in (attention(NEAR_MISSES[name]), attention(NEAR_MISSES[name], 20, 20)):
        assert fused(proto, 20, 20).keys_after == -1
        assert_agrees(load(proto), proto, 20, 20)


def test_a_long_sequence_holds_no_mask():
    model = load(attention(WINDOWS["padded"]), threads=1)
    model.run(inputs(4000, 4000))
    assert model.arena_bytes < 4000**2 / 4
