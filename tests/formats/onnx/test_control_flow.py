"""If, Loop and Scan, against ONNX Runtime. Counts are inputs, so that no loop is unrolled unless a test says so."""

import pickle

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import assert_agrees, floats, load, parse

X = floats(2, 3)
TURNS = [{"x": X, "n": np.array(n)} for n in (0, 1, 2, 5, 300, 1)]
NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "two": np.int64(2), "first": [0], "yes": True}


def kinds(proto, **options):
    return [layer.type for layer in ann.optimize(ann.read_network(proto.SerializeToString()), **options)]


def branching(then_nodes, opset=18):
    return parse(
        f"""g (float[2, 3] x) => (y) {{
            sum = ReduceSum<keepdims = 0>(x)  flag = Less(none, sum)
            y = If<then_branch = t () => (a) {{ {then_nodes} }}, else_branch = e () => (b) {{ b = Neg(x) }}>(flag)
        }}""",
        opset,
        none=np.float32(0),
    )


@pytest.mark.parametrize("nodes", ["a = Concat<axis = 0>(x, x)", "a = Identity(x)", "a = Identity(none)"])
def test_if_follows_the_data_and_pickles(nodes):
    proto, positive = branching(nodes), np.abs(X)
    assert_agrees(proto, {"x": positive}, {"x": -positive})
    result = pickle.loads(pickle.dumps(load(proto))).run(positive)[0]
    np.testing.assert_array_equal(result, load(proto).run(positive)[0])
    assert not np.shares_memory(result, positive)


def test_a_branch_that_does_not_fit_the_shapes_fails_only_when_taken():
    model = load(branching("a = Squeeze<axes = [0]>(x)", opset=11))
    np.testing.assert_array_equal(model.run(-np.abs(X))[0], np.abs(X))
    with pytest.raises(ann.InvalidArgumentError, match=r"takes a branch that cannot run: Squeeze node 'a'"):
        model.run(np.abs(X))


def test_a_missing_operator_in_a_branch_is_refused_at_load():
    with pytest.raises(ann.UnsupportedError, match=r"Unheard \(1\)"):
        load(branching("a = Unheard(x)"))


def test_an_if_on_shapes_is_inlined():
    proto = parse(
        """g (float[n, 3] x) => (y) { rows = Shape<end = 1>(x)  flag = Equal(rows, one)
            y = If<then_branch = t () => (a) { a = Squeeze(x, first) }, else_branch = e () => (b) { b = Neg(x) }>(flag)
        }""",
        **NUMBERS,
    )
    assert_agrees(proto, {"x": X}, {"x": X[:1]}, {"x": floats(5, 3)})
    assert "If" not in kinds(proto, input_shapes={"x": (2, 3)})


def test_nested_branches_read_tensors_from_any_level():
    proto = parse(
        """g (float[n, 3] x, float p, float q) => (y) { e = Exp(x)  outer = Less(p, q)
            y = If<then_branch = t () => (a) { s = Sin(x)  inner = Less(p, none)
                a = If<then_branch = u () => (c) { c = Add(e, s) }, else_branch = v () => (d) { d = Mul(e, w) }>(inner)
            }, else_branch = f () => (b) { b = Add(x, w) }>(outer) }""",
        none=np.float32(0),
        w=floats(3),
    )
    choices = [(-1, 1), (1, 2), (2, 1)]
    calls = [{"x": floats(n, 3), "p": np.array(p, "f4"), "q": np.array(q, "f4")} for n in (2, 7) for p, q in choices]
    assert_agrees(proto, *calls)


def looping(body, states="x", outputs="y", inputs="float[2, 3] h", results="next", after="", x="float[2, 3]", **more):
    return parse(
        f"""g ({x} x, int64 n) => ({more.pop("ends", outputs)}) {{ {more.pop("before", "")}
            {outputs} = Loop<body = b (int64 i, bool go, {inputs}) => (on, {results}) {{
                {body} {"" if "on =" in body else "on = Identity(go)"} }}>({more.pop("count", "n")}, yes, {states})
            {after} }}""",
        **NUMBERS,
        **more,
    )


@pytest.mark.parametrize("x", ["float[2, 3]", "float[rows, 3]"])
def test_a_loop_collects_any_number_of_items(x):
    body = "sum = Add(h, x)  next = Tanh(sum)  item = Neg(next)  number = Identity(i)"
    proto = looping(body, outputs="y, items, numbers", results="next, item, number", x=x)
    assert_agrees(proto, *TURNS[1:])
    assert [each.shape for each in load(proto).run(TURNS[0])] == [(2, 3), (0, 2, 3), (0,)]


@pytest.mark.parametrize("count", ["n", '""'])
def test_a_loop_stops_at_its_condition_or_its_count(count):
    body = "next = Add(h, x)  size = ReduceL1<keepdims = 0>(next)  on = Less(size, enough)  item = Neg(h)"
    proto = looping(body, outputs="y, items", results="next, item", count=count, enough=np.abs(X).sum() * 90.5)
    assert_agrees(proto, *[call | {"x": X * factor} for call in TURNS[1:] for factor in (1, 200)])


def test_carried_values_may_swap_stay_or_become_constant():
    body = "a2 = Identity(b)  b2 = Identity(a)  c2 = Identity(c)  d2 = Identity(w)  s = Add(a, d)  e2 = Sub(e, s)"
    inputs = ", ".join(f"float[2, 3] {name}" for name in "abcde")
    assert_agrees(looping(body, "x, w, x, x, x", "p, q, r, t, u", inputs, "a2, b2, c2, d2, e2", w=X * 3), *TURNS)


@pytest.mark.parametrize(
    "body",
    [
        "top = ReduceMax(h, first)  row = Sin(top)  next = Concat<axis = 0>(h, row)",
        "f = Cast<to = 1>(i)  row = Mul(x, f)  next = Concat<axis = -1>(h, row)",
        "next = Transpose(h)",
    ],
)
def test_carried_values_may_change_shape(body):
    assert_agrees(looping(body, inputs="float[r, c] h"), *TURNS[:4])


def test_the_turn_may_decide_shapes():
    body = """end = Unsqueeze(i, first)  part = Slice(w, first, end)
        sum = ReduceSum<keepdims = 0>(part)  next = Add(h, sum)"""
    assert_agrees(looping(body, w=floats(9)), *TURNS[:4])


def test_loops_and_branches_nest():
    body = """odd = Mod(i, two)  flag = Equal(odd, one)
        inner = Loop<body = c (int64 j, bool more, float[2, 3] k) => (still, sum) {
            still = Identity(more)  mixed = Add(k, x)  sum = Sin(mixed) }>(i, yes, h)
        next = If<then_branch = t () => (a) { a = Neg(inner) }, else_branch = e () => (c) { c = Cos(inner) }>(flag)"""
    assert_agrees(looping(body), *TURNS[:4])


APPENDING = {"inputs": "float[2, 3] h, seq(float[]) list", "results": "next, longer", "outputs": "y, all", "ends": "z"}


@pytest.mark.parametrize("start", ["SequenceEmpty()", "SequenceConstruct(x, x)"])
@pytest.mark.parametrize(
    "reader",
    [
        "z = ConcatFromSequence<axis = 1, new_axis = 1>(all)",
        "more = SequenceInsert(all, y)  z = ConcatFromSequence<axis = -1>(more)",
        "z = SequenceAt(all, one)",
    ],
)
def test_a_loop_appends_to_a_sequence(start, reader):
    body = "next = Sin(h)  once = SequenceInsert(list, h)  longer = SequenceInsert(once, next)"
    assert_agrees(looping(body, "x, start", after=reader, before=f"start = {start}", **APPENDING), *TURNS[1:])


def test_nested_loops_append_items_of_many_lengths():
    body = """next = Sin(h)  length = Add(i, one)
        longer = Loop<body = c (int64 j, bool more, seq(float[]) old) => (still, new) { still = Identity(more)
            end = Unsqueeze(j, first)  item = Slice(h, first, end)  new = SequenceInsert(old, item)
        }>(length, yes, list)"""
    ends = {"before": "start = SequenceEmpty()", "after": "z = ConcatFromSequence<axis = 0>(all)"}
    assert_agrees(looping(body, "x, start", **ends, **APPENDING), *TURNS[1:4])


def test_a_sequence_that_the_body_reads_is_refused():
    body = "longer = SequenceInsert(list, h)  next = SequenceAt(longer, zero)"
    ends = {"before": "start = SequenceEmpty()", "after": "z = ConcatFromSequence<axis = 0>(all)"}
    with pytest.raises(ann.UnsupportedError, match="SequenceInsert"):
        load(looping(body, "x, start", **ends, **APPENDING))


def scanning(attributes, x="float[2, t]", w="float[t, 2]"):
    return parse(
        f"""g (float[2] start, {x} x, {w} w) => (y, z) {{
            y, z = Scan<num_scan_inputs = 2, scan_input_axes = [-1, 0], {attributes}
                body = b (float[2] h, float[2] a, float[2] c) => (next, out) {{
                    p = Mul(h, c)  next = Add(p, a)  out = Neg(next) }}>(start, x, w) }}"""
    )


@pytest.mark.parametrize(
    "attributes", ["", "scan_input_directions = [1, 0], scan_output_axes = [-1], scan_output_directions = [1],"]
)
def test_scan(attributes):
    calls = [{"start": floats(2), "x": floats(2, t), "w": floats(t, 2) / 2} for t in (1, 3, 200, 4)]
    assert_agrees(scanning(attributes), *calls)


def test_scan_takes_empty_inputs_but_not_unequal_ones():
    model = load(scanning(""))
    assert [each.shape for each in model.run([floats(2), floats(2, 0), floats(0, 2)])] == [(2,), (0, 2)]
    for lengths in ((3, 4), (4, 3)):
        with pytest.raises(ann.InvalidArgumentError, match="out of range"):
            model.run([floats(2), floats(2, lengths[0]), floats(lengths[1], 2)])


@pytest.mark.parametrize(("count", "is_unrolled"), [(0, True), (3, True), (200, False)])
def test_short_loops_are_unrolled_and_counted_ones_can_be_written(count, is_unrolled, tmp_path):
    body = "sum = Add(h, x)  next = Tanh(sum)"
    proto = looping(body, outputs="y, items", results="next, sum", count="most", most=np.int64(count))
    assert ("Loop" not in kinds(proto)) == is_unrolled
    assert load(proto).outputs[1].shape == (count, 2, 3)
    if count:
        assert_agrees(proto, TURNS[0])
        ann.write_network(ann.read_network(proto.SerializeToString()), tmp_path / "loop.armnn")
        written = ann.load(tmp_path / "loop.armnn").run(TURNS[0])
        for ours, theirs in zip(written, load(proto).run(TURNS[0]), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_loop_that_data_ends_cannot_be_written(tmp_path):
    with pytest.raises(ann.UnsupportedError, match="computed data decides Loop layer"):
        ann.write_network(ann.read_network(looping("next = Sin(h)").SerializeToString()), tmp_path / "loop.armnn")


def test_a_loop_that_cannot_end_is_refused_at_load():
    with pytest.raises(ann.UnsupportedError, match=r"limits\.turns"):
        load(looping("next = Sin(h)", count='""'))
