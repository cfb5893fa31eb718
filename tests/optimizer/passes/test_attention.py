import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.rewriting import (
    Graph,
    assert_same_results,
    canonicalize,
    evaluate,
    kinds,
    only,
    random_inputs,
    specialized,
)

BATCH, HEADS, DEPTH = 2, 6, 8


class Spelling(Graph):
    """Attention as exporters write it."""

    def __init__(self, queries=9, keys=21, dtype="float32"):
        super().__init__()
        self.dtype, self.shape = np.dtype(dtype), (BATCH, HEADS, queries, keys)

    def heads(self, length, axes=(0, 2, 1, 3), count=HEADS):
        return self.transpose(self.input(BATCH, length, count, DEPTH, dtype=self.dtype), *axes)

    def number(self, value):
        return np.array(value, self.dtype)

    def product(self, a, b, **fields):
        return self.add(ann.BatchMatMulDescriptor(**fields), a, b)

    def scores(self):
        return self.product(self.heads(self.shape[2]), self.heads(self.shape[3], (0, 2, 3, 1)))

    def edit(self, x, name, shape=()):
        if name == "scale":
            return self.binary("div", x, self.number(DEPTH**0.5))
        if name in ("add", "sub", "mul"):
            return self.binary(name, x, self.input(*shape, dtype=self.dtype))
        choices = (x, self.number(-3))[:: 1 if name == "keep" else -1]
        return self.add(ann.SelectDescriptor(), self.input(*shape, dtype="bool"), *choices)

    def softmax(self, x, axis=-1):
        return self.add(ann.SoftmaxDescriptor(axis=axis), x)

    def mix(self, weights):
        return self.returning(self.transpose(self.product(weights, self.heads(self.shape[3])), 0, 2, 1, 3))

    def repeated(self, x, times):
        batch, heads, *matrix = x.shape
        copies = self.add(
            ann.BroadcastToDescriptor((batch, heads, times, *matrix)), self.reshape(x, batch, heads, 1, *matrix)
        )
        return self.reshape(copies, batch, heads * times, *matrix)

    def rotated(self, x, cosines, sines, split=DEPTH // 2):
        first, second = (
            self.add(ann.SliceDescriptor((0, 0, 0, start), (-1, -1, -1, size)), x)
            for start, size in ((0, split), (split, DEPTH - split))
        )
        turned = self.add(ann.ConcatDescriptor(-1), self.unary("neg", second), first)
        return self.binary("add", self.binary("mul", x, cosines), self.binary("mul", sines, turned))


def optimized(network, tolerance=2e-5):
    """The layers that compute, once the passes have run and are seen to keep the results."""
    rng = np.random.default_rng(0)
    draws = [(rng.standard_normal(layer.output.shape), layer.output.info.dtype) for layer in network.inputs]
    arrays = [np.asarray(values > 0 if dtype.kind == "b" else values, dtype) for values, dtype in draws]
    expected = evaluate(network, arrays)
    canonicalize(network)
    assert_same_results(evaluate(network, arrays), expected, tolerance=tolerance)
    return [kind for kind in kinds(network) if kind not in ("Transpose", "Reshape")]


masks = st.tuples(st.sampled_from(["add", "sub", "mul", "keep", "drop"]), st.tuples(*[st.booleans()] * 4))


@given(lengths=st.tuples(*[st.sampled_from([1, 2, 7])] * 2), steps=st.lists(masks, max_size=4), last=st.booleans())
def test_a_scale_and_masks_in_any_order(lengths, steps, last):
    graph = Spelling(*lengths)
    x = graph.edit(graph.scores(), "scale")
    for name, varies in steps:
        x = graph.edit(x, name, [size if flag else 1 for size, flag in zip(graph.shape, varies, strict=True)])
    assert optimized(graph.mix(graph.softmax(graph.edit(x, "scale") if last else x))) == ["Attention"]


def test_a_softcap():
    graph = Spelling()
    capped = graph.binary("mul", graph.activation("tanh", graph.binary("div", graph.scores(), 10), 1, 1), 5)
    assert optimized(graph.mix(graph.softmax(graph.edit(capped, "add", (21,))))) == ["Attention"]
    assert only(graph, "Attention").descriptor == ann.AttentionDescriptor(0.5, 5, ["add"])


def test_the_stack_may_change_its_shape_between_masks():
    graph = Spelling()
    x = graph.reshape(graph.edit(graph.scores(), "add", (HEADS, 9, 21)), BATCH * HEADS, 9, 21)
    x = graph.reshape(graph.edit(x, "add", (BATCH * HEADS, 1, 21)), BATCH, 2, HEADS // 2, 9, 21)
    x = graph.softmax(graph.edit(x, "keep", (BATCH, 1, 1, 9, 21)))
    assert optimized(graph.mix(graph.reshape(x, *graph.shape))) == ["Attention"]


def test_operands_of_lower_rank_or_transposed_by_the_products():
    graph = Spelling()
    scores = graph.product(graph.input(DEPTH, 9), graph.input(HEADS, 21, DEPTH), transpose_x=True, transpose_y=True)
    graph.returning(graph.product(graph.softmax(scores), graph.input(5, 21), transpose_y=True))
    assert optimized(graph) == ["BroadcastTo", "Attention"]


def test_a_float16_softmax_in_float32():
    graph = Spelling(dtype="float16")
    wide = graph.add(ann.CastDescriptor(), graph.edit(graph.scores(), "scale"), output_info=ann.TensorInfo(None))
    weights = graph.add(ann.CastDescriptor(), graph.softmax(wide), output_info=ann.TensorInfo(None, "float16"))
    assert optimized(graph.mix(weights), tolerance=5e-3) == ["Attention"]


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("barrier", [-np.inf, np.finfo(np.float32).min])
def test_a_query_that_sees_no_key(guarded, barrier):
    graph = Spelling()
    x = graph.softmax(graph.binary("add", graph.scores(), np.where(np.tri(9, 21, -1), 0, barrier).astype(np.float32)))
    if guarded:
        x = graph.add(
            ann.SelectDescriptor(), graph.add(ann.ComparisonDescriptor("not_equal"), x, x), graph.number(0), x
        )
    assert optimized(graph.mix(x)) == ["Attention"]


def test_the_weights_may_be_outputs():
    graph = Spelling()
    weights = graph.softmax(graph.scores())
    assert optimized(graph.returning(weights, graph.reshape(weights, -1, 21)).mix(weights)) == ["Attention"]


@pytest.mark.parametrize(
    "obstacle", ["scores are read", "weights make the values", "another axis", "five masks", "two fills"]
)
def test_near_misses_stay_as_they_are(obstacle):
    graph = Spelling(9, 9)
    x = scores = graph.scores()
    for _ in range(5 * (obstacle == "five masks")):
        x = graph.edit(x, "add", (9,))
    if obstacle == "two fills":
        x = graph.add(
            ann.SelectDescriptor(), graph.input(9, dtype="bool"), graph.edit(x, "keep", (9,)), graph.number(1)
        )
    weights = graph.softmax(x, 2 if obstacle == "another axis" else -1)
    values = graph.unary("exp", weights) if obstacle == "weights make the values" else graph.heads(9)
    graph.returning(graph.product(weights, values), *[scores] * (obstacle == "scores are read"))
    assert "Attention" not in optimized(graph)


def decoder_block(length, past):
    graph, results = Spelling(length, length + past), []
    tables = [graph.input(BATCH, 1, length, DEPTH) for _ in range(2)]
    queries, keys = (graph.rotated(graph.heads(length, count=count), *tables) for count in (HEADS, 2))
    for new in (keys, graph.heads(length, count=2)):
        results.append(graph.add(ann.ConcatDescriptor(2), graph.input(BATCH, 2, past, DEPTH), new))
    keys, values = (graph.repeated(each, HEADS // 2) for each in results)
    scores = graph.product(*(graph.binary("mul", each, 0.5) for each in (queries, graph.transpose(keys, 0, 1, 3, 2))))
    weights = graph.softmax(graph.edit(scores, "add", (BATCH, 1, length, length + past)))
    return graph.returning(graph.transpose(graph.product(weights, values), 0, 2, 1, 3), *results)


@pytest.mark.parametrize("length", [1, 4])
def test_a_decoder_reads_its_cache_as_it_gives_it_back(length):
    graph = decoder_block(length, 5)
    assert sorted(optimized(graph)) == ["Attention", "Concat", "Concat", "RotaryEmbedding", "RotaryEmbedding"]
    attention, presents = only(graph, "Attention"), [layer.inputs[0] for layer in graph.outputs[1:]]
    assert (attention.descriptor.scale, attention.inputs[1:3]) == (0.25, presents)
    assert [(slot.layer.type, slot.layer.inputs[0].layer.type) for slot in presents] == [("Concat", "Input")] * 2


@pytest.mark.parametrize("negated", [0, 1])
def test_a_rotary_embedding_of_neighbours(negated):
    graph = Spelling()
    x, parts = graph.heads(5), []
    for start in (negated, 1 - negated):
        columns = graph.add(ann.StridedSliceDescriptor((0, 0, 0, start), x.shape, (1, 1, 1, 2)), x)
        parts.append(graph.reshape(columns if parts else graph.unary("neg", columns), *columns.shape, 1))
    turned = graph.reshape(graph.add(ann.ConcatDescriptor(-1), *parts), *x.shape)
    products = (graph.binary("mul", each, graph.input(5, DEPTH)) for each in (x, turned))
    assert (optimized(graph.returning(graph.binary("add", *products))) == ["RotaryEmbedding"]) == bool(negated)


def test_unequal_parts_are_no_rotary_embedding():
    graph = Spelling()
    assert "RotaryEmbedding" not in optimized(
        graph.returning(graph.rotated(graph.heads(3), *graph.weights(2, DEPTH), 2))
    )


def test_a_rotary_embedding_is_found_while_sizes_are_open():
    graph = Spelling()
    canonicalize(graph.returning(graph.rotated(graph.heads(-1), graph.input(-1, DEPTH), graph.input(-1, DEPTH))))
    assert kinds(graph) == ["Transpose", "RotaryEmbedding"]
    stretched = specialized(graph, (BATCH, 1, HEADS, DEPTH), (5, DEPTH), (5, DEPTH))
    assert evaluate(stretched, random_inputs(stretched))[0].shape == (BATCH, HEADS, 5, DEPTH)


def test_open_sizes_wait_for_a_call():
    graph = Spelling(-1, -1)
    canonicalize(graph.mix(graph.softmax(graph.scores())))
    assert "Attention" in kinds(specialized(graph, *[(BATCH, length, HEADS, DEPTH) for length in (3, 5, 5)]))
