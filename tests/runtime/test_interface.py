"""`load`'s `outputs`, `state` and `input_shapes`."""

import pickle
import tracemalloc

import numpy as np
import pytest

import armnn_py as ann
from tests.support.command import refusal, report
from tests.support.onnx import floats, onnx, parse
from tests.support.small_networks import on_each_backend


def parsed(text):
    header = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


THREE = parsed("""three (float[n, m] x) => (float[n, m] negative, float[n, m] size, float[n, m] root) {
    negative = Neg(x)  size = Abs(x)  root = Sqrt(size) }""")

# Looks up a row for each token, and attends to all the rows so far.
DECODER = parsed("""decoder (int64[b, n] tokens, float[9, 2, 4] table, float[b, 2, p, 4] past)
    => (float[b, 2, n, 4] mixed, float[b, 2, t, 4] present) {
    rows = Gather(table, tokens)  new = Transpose<perm = [0, 2, 1, 3]>(rows)  present = Concat<axis = 2>(past, new)
    keys = Transpose<perm = [0, 1, 3, 2]>(present)  scores = MatMul(new, keys)  weights = Softmax(scores)
    mixed = MatMul(weights, present) }""")

# The last input fails after the cache has been written.
GROUPED = parsed("""grouped (float[b, n, 32] x, float[b, 1, p, 8] keys, float[b, 1, p, 8] values, int32[b] last,
    int32 total, int64 row) => (float[b, 16] y, float[b, 1, t, 8] all_keys, float[b, 1, t, 8] all_values) {
    mixed, all_keys, all_values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(
        x, "", "", keys, values, last, total)
    y = Gather<axis = 1>(mixed, row) }""")

MERGED = parsed("""merged (float[b, n] x, bool[1] later, float[b, p] past, float[b, e] heard)
    => (float[b, 1] y, float[b, t] present, float[b, e] kept) {
    y, present, kept = If(later) <
        then_branch = tokens () => (float[b, 1] sum, float[b, t] longer, float[b, e] nothing) {
            longer = Concat<axis = 1>(past, x)  all = Concat<axis = 1>(longer, heard)
            columns = Constant<value_ints = [1]>()  sum = ReduceSum(all, columns)
            nothing = Constant<value = float[0, 1] {}>() },
        else_branch = prompt () => (float[b, 1] most, float[b, t] same, float[b, e] twice) {
            axes = Constant<value_ints = [1]>()  most = ReduceMax(x, axes)
            same = Identity(x)  twice = Add(x, x) }> }""")

TABLE, CACHE = floats(9, 2, 4), {"past": "present"}
CACHES = {"keys": "all_keys", "values": "all_values"}


def names(bindings):
    return [each.name for each in bindings]


class ByHand:
    """Feeds outputs back as a caller without `state` does."""

    def __init__(self, source, pairs, shape):
        self.model, self.pairs = ann.load(source, backends=["CpuRef"]), pairs
        self.state = dict.fromkeys(pairs, np.zeros(shape, np.float32))

    def run(self, inputs):
        results = dict(zip(names(self.model.outputs), self.model.run(inputs | self.state), strict=True))
        self.state = {old: results.pop(new) for old, new in self.pairs.items()}
        return list(results.values())


def assert_alike(model, by_hand, inputs, tolerance=1e-5):
    for got, expected in zip(model.run(inputs), by_hand.run(inputs), strict=True):
        np.testing.assert_allclose(got, expected, atol=tolerance)


def tokens(*rows):
    return {"tokens": np.array(rows), "table": TABLE}


def grouped(lengths, count, row=0):
    x, last = floats(len(lengths), count, 32, seed=sum(map(abs, lengths))), np.int32(lengths) - 1
    return {"x": x, "last": last, "total": np.int32(max(*lengths, count)), "row": np.int64(row)}


def test_only_the_chosen_outputs_are_computed_in_their_order():
    model = pickle.loads(pickle.dumps(ann.load(THREE, outputs=["size", "negative"])))
    assert names(model.outputs) == ["size", "negative"]
    assert [each.tolist() for each in model.run([[-4.0, 9.0]])] == [[[4, 9]], [[4, -9]]]
    assert len([step for step in model.profile([[1.0]]) if step.backend]) == 2


def test_a_network_is_left_as_it_is():
    network = ann.read_network(DECODER)
    ann.load(network, state=CACHE, input_shapes={"tokens": (1, 1)})
    assert (names(network.outputs), network.inputs[0].output.shape) == (["mixed", "present"], (-1, -1))


def test_input_shapes_fix_only_what_they_give():
    model = ann.load(DECODER, input_shapes={"tokens": (1, 3)})
    assert [each.shape for each in model.inputs] == [(1, 3), (9, 2, 4), (-1, 2, -1, 4)]
    assert ann.load(THREE, input_shapes=[(2, 3)]).outputs[0].shape == (2, 3)
    with pytest.raises(ann.InvalidArgumentError, match=r"must be float32\[-1, 3\]"):
        ann.load(THREE, input_shapes={"x": (-1, 3)}).run(floats(2, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": ["mix"]}, "names the output 'mix', but the outputs are: 'mixed', 'present'"),
        ({"outputs": "mixed"}, "a list of one or more names"),
        ({"outputs": []}, "a list of one or more names"),
        ({"outputs": ["mixed", "mixed"]}, "'mixed' more than once"),
        ({"state": {"present": "past"}}, "names the input 'present', but the inputs are"),
        ({"state": ["past", "present"]}, "state is a dict"),
        ({"state": {"tokens": "present"}}, r"state 'tokens' is int64\[-1, -1\], so it cannot take output 'present'"),
        ({"input_shapes": {"past": (1, 3, 0, 4)}}, r"cannot take shape \[1, 3, 0, 4\]"),
        ({"input_shapes": {"mask": (1,)}}, "input_shapes names 'mask'"),
    ],
)
def test_wrong_names_and_forms_are_explained(arguments, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.load(DECODER, **arguments)


@on_each_backend
def test_a_cache_starts_empty_with_the_first_calls_batch(backends):
    model = ann.load(DECODER, backends=backends, state=CACHE)
    assert (names(model.inputs), names(model.outputs)) == (["tokens", "table"], ["mixed"])
    for batch in (2, 1):
        by_hand = ByHand(DECODER, CACHE, (batch, 2, 0, 4))
        for count in (3, 1, 1, 6, 1):
            model.profile(tokens(*[[8] * count] * batch))
            assert_alike(model, by_hand, tokens(*(np.arange(batch * count) % 9).reshape(batch, count)))
        model.reset_state()


def test_a_state_may_be_an_output_too_and_is_then_the_callers_own():
    model = ann.load(DECODER, state=CACHE, outputs=["present"])
    model.run(tokens([1, 2]))[0][...] = 0
    out = np.empty((1, 2, 3, 4), np.float32)
    assert model.run(tokens([3]), out=out)[0] is out
    np.testing.assert_array_equal(out[0], TABLE[1:4].swapaxes(0, 1))


def test_a_copy_of_a_cache_goes_its_own_way():
    model, by_hand = ann.load(DECODER, state=CACHE), ByHand(DECODER, CACHE, (1, 2, 0, 4))
    assert_alike(model, by_hand, tokens([1, 2]))
    twin = pickle.loads(pickle.dumps(model))
    model.run(tokens([7]))
    assert_alike(twin, by_hand, tokens([3]))


LOG = """log (float[1, 2, n, 1024] x, float[1, 2, p, 1024] past) => (float[1, 2, ?, 1024] y, float[1, 2, t, 1024] all) {
    all = Concat<axis = 2>(past, x)  axis = Constant<value_ints = [2]>()  %s }"""
IN_ONE_STAGE = "y = ReduceMax(all, axis)"
IN_TWO_STAGES = """most = ReduceMax<keepdims = 0>(x)  list = Constant<value_ints = [1]>()  one = Reshape(most, list)
    found = NonZero(one)  rows = Reshape(found, list)  y = Gather<axis = 2>(all, rows)"""


@pytest.mark.parametrize("ending", [IN_ONE_STAGE, IN_TWO_STAGES])
def test_a_token_does_not_copy_the_cache(ending):
    model, first = ann.load(parsed(LOG % ending), state={"past": "all"}), np.full((1, 2, 1000, 1024), 2, np.float32)
    for x in (first, token := np.ones((1, 2, 1, 1024), np.float32), token):
        model.run(x)
    place = model._states._held.values[0]
    tracemalloc.start()
    (y,) = model.run(token)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < first.nbytes / 10
    assert np.shares_memory(place, model._states._held.values[0])
    np.testing.assert_array_equal(y, 2 * token)


STACKED = """stacked (float[1, n, 1024] x, float[2, 1, 2, p, 512] past)
    => (float[1, n, 1024] y, float[2, 1, 2, t, 512] all) { %s }"""
GROWING_FORMS = {
    "operator": 'y, all = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, weights, bias, "", past)',
    "split": """k, v = Split<num_outputs = 2>(past)  new = Reshape(x, heads)  keys = Concat<axis = 3>(k, new)
        other = Neg(new)  values = Concat<axis = -2>(v, other)  all = Concat<axis = 0>(keys, values)  y = Abs(x)""",
    "picked": """k = Gather(past, zero)  v = Gather(past, one)  new = Reshape(x, heads)  rows = Squeeze(new, first)
        keys = Concat<axis = 2>(k, rows)  values = Concat<axis = 2>(v, rows)  a = Unsqueeze(keys, first)
        b = Unsqueeze(values, first)  all = Concat<axis = 0>(a, b)  y = Abs(x)""",
    "float16": """narrow = Cast<to = 10>(past)  pair = Reshape(x, heads)  both = Concat<axis = 0>(pair, pair)
        new = Cast<to = 10>(both)  joined = Concat<axis = 3>(narrow, new)  all = Cast<to = 1>(joined)  y = Abs(x)""",
    "swapped": """k, v = Split<num_outputs = 2>(past)  new = Reshape(x, heads)  keys = Concat<axis = 3>(k, new)
        other = Neg(new)  values = Concat<axis = 3>(v, other)  all = Concat<axis = 0>(values, keys)  y = Abs(x)""",
}


@pytest.mark.parametrize("form", GROWING_FORMS)
def test_stacks_and_converted_caches_grow_in_place_too(form):
    constants = {"zero": 0, "one": 1, "first": [0], "heads": [1, 1, 2, -1, 512], "bias": floats(3072)}
    proto = parse(STACKED % GROWING_FORMS[form], weights=floats(1024, 3072) / 32, **constants)
    proto.opset_import.add(domain="com.microsoft", version=1)
    model = ann.load(proto.SerializeToString(), state={"past": "all"}, threads=1)
    by_hand, places = ByHand(proto.SerializeToString(), {"past": "all"}, (2, 1, 2, 0, 512)), []
    for call, count in enumerate((200, 1, 1)):
        assert_alike(model, by_hand, {"x": floats(1, count, 1024, seed=call)}, 1e-4)
        places += model._states._held.values
    np.testing.assert_allclose(places[-1], by_hand.state["past"], atol=1e-4)
    assert np.shares_memory(places[0], places[-1]) == (form != "swapped")
    assert model.arena_bytes < places[-1].nbytes / 4
    assert (model.fallbacks, model._specializer.trace_count) == ((), 1)


def test_a_cache_can_outgrow_its_room(monkeypatch):
    monkeypatch.setattr("armnn_py.runtime.state._LEAST_ROOM", 1)
    model, by_hand = ann.load(DECODER, state=CACHE), ByHand(DECODER, CACHE, (1, 2, 0, 4))
    for token in range(24):
        assert_alike(model, by_hand, tokens([token % 9]))


@on_each_backend
def test_bad_lengths_and_indices_leave_the_cache_as_it_was(backends):
    model, by_hand = ann.load(GROUPED, backends=backends, state=CACHES), ByHand(GROUPED, CACHES, (1, 1, 0, 8))
    assert_alike(model, by_hand, grouped([4], 4))
    for length in range(5, 8):
        for bad in (grouped([length + 1], 1), grouped([-1], 1), grouped([length], 1, row=1), grouped([2], 1, row=1)):
            with pytest.raises(ann.InvalidArgumentError, match="out of range"):
                model.run(bad)
        assert_alike(model, by_hand, grouped([length], 1))


def test_a_cache_takes_padded_batches_and_steps_back():
    model, by_hand = ann.load(GROUPED, state=CACHES), ByHand(GROUPED, CACHES, (2, 1, 0, 8))
    for lengths, count in [([4, 2], 4), ([5, 3], 1), ([6, 4], 1), ([3, 3], 1), ([4, 4], 1)]:
        assert_alike(model, by_hand, grouped(lengths, count))


@on_each_backend
def test_a_branch_with_nothing_new_keeps_a_state(backends):
    model = ann.load(MERGED, backends=backends, state={"past": "present", "heard": "kept"})
    calls = [([[1, 2]], False), ([[10]], True), ([[100]], True), ([[5]], False), ([[1]], True)]
    assert [model.run([np.float32(x), np.array([later])])[0].item() for x, later in calls] == [2, 19, 119, 5, 16]


def test_a_window_that_slides_starts_empty():
    source = parsed("""window (float[1, n] x, float[1, p] past) => (float[1, t] y, float[1, k] last) {
        y = Concat<axis = 1>(past, x)  first = Constant<value_ints = [-3]>()  end = Constant<value_ints = [999]>()
        axis = Constant<value_ints = [1]>()  last = Slice(y, first, end, axis) }""")
    model = ann.load(source, state={"past": "last"}, input_shapes={"past": (1, 3)})
    assert [model.run([[at, at]])[0].tolist() for at in (1, 2, 3)] == [[[1, 1]], [[1, 1, 2, 2]], [[1, 2, 2, 3, 3]]]


def test_an_axis_without_a_name_follows_input_shapes_or_the_first_call_or_is_one():
    source = parsed("""recurrent (float[?, 1] x, float[?, 1] h) => (float[?, 2] y, float[?, 1] next) {
        y = Concat<axis = 1>(x, h)  next = Add(x, h) }""")
    model = ann.load(source, state={"h": "next"})
    assert [model.run([[1], [2]])[0].tolist() for _ in range(2)] == [[[1, 0], [2, 0]], [[1, 1], [2, 2]]]
    source = parsed("count (float[?] x, float[?] h) => (float[?] y, float[?] next) { y = Neg(x)  next = Cos(h) }")
    for shapes, expected in ((None, [1]), ({"h": (3,)}, [1, 1, 1])):
        model = ann.load(source, state={"h": "next"}, outputs=["next"], input_shapes=shapes)
        assert model.run([5, 5])[0].tolist() == expected


def test_the_command_line_has_the_same_flags(tmp_path):
    (path := tmp_path / "decoder.onnx").write_bytes(DECODER)
    np.savez(tmp_path / "x.npz", **tokens([1, 2]))
    flags = ["--state", "past=present", "--input-shape", "past=1,2,0,4"]
    (output,) = report("run", path, tmp_path / "x.npz", *flags, "--outputs", "present")["outputs"]
    assert (output["name"], output["shape"]) == ("present", [1, 2, 2, 4])
    for command in ("bench", "profile"):
        assert report(command, path, tmp_path / "x.npz", *flags, "--runs", 2)["runs"] == 2
    assert not report("compare", path, tmp_path / "x.npz", *flags)["first_departure"]
    assert "is not like" in refusal("run", path, "--state", "past")
