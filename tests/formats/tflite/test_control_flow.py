import pickle

import numpy as np
import pytest

import armnn_py as ann
from tests.support.litert import assert_agree, invoke, litert_interpreter
from tests.support.tflite import ModelBuilder


def add_function(builder, name):
    builder.begin_subgraph()
    builder.outputs(builder.operator(name, [builder.input([2])], [builder.tensor([2])]))


def branching(otherwise):
    builder = ModelBuilder()
    x = builder.input([2])
    total = builder.operator("SUM", [x, builder.constant([0])])
    is_positive = builder.operator("GREATER", [total, builder.constant(0.0)], [builder.tensor((), "bool")])
    builder.outputs(builder.operator("IF", [is_positive, x], [builder.tensor([2])], then_subgraph=1, else_subgraph=2))
    add_function(builder, "SQUARE")
    add_function(builder, otherwise)
    return builder.finish()


def test_if_follows_a_computed_condition():
    model = branching("NEG")
    loaded, interpreter = pickle.loads(pickle.dumps(ann.load(model))), litert_interpreter(model)
    for x in np.float32([[1, 2], [-1, -2], [3, -1]]):
        assert_agree(loaded.run(x), invoke(interpreter, [x]))


def test_a_missing_operator_in_a_branch_is_reported_at_load():
    with pytest.raises(ann.UnsupportedError, match="'Mystery' x 1"):
        ann.load(branching("Mystery"))


def loop(limit, counted):
    """Doubles x: `limit` times if `counted`, or else until its sum reaches the limit."""
    builder = ModelBuilder()
    inputs, outputs = [builder.constant(0.0), builder.input([2])], [builder.tensor(), builder.tensor([2])]
    builder.operator("WHILE", inputs, outputs, cond_subgraph=1, body_subgraph=2)
    builder.outputs(outputs[1])
    builder.begin_subgraph()
    turns, x = builder.input(), builder.input([2])
    measure = turns if counted else builder.operator("SUM", [x, builder.constant([0])])
    builder.outputs(builder.operator("LESS", [measure, builder.constant(limit)], [builder.tensor((), "bool")]))
    builder.begin_subgraph()
    turns, x = builder.input(), builder.input([2])
    return builder.finish(builder.operator("ADD", [turns, builder.constant(1.0)]), builder.operator("ADD", [x, x]))


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("limit", [0.0, 20.0])
def test_while(limit, counted):
    model = loop(limit, counted)
    loaded, interpreter = pickle.loads(pickle.dumps(ann.load(model))), litert_interpreter(model)
    for x in np.float32([[1, 2], [0.1, 0.2], [30, 1]]):
        assert_agree(loaded.run(x), invoke(interpreter, [x]))


@pytest.mark.parametrize("backends", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize("counted", [True, False])
def test_a_loop_without_end_is_refused(counted, backends, monkeypatch):
    monkeypatch.setattr(ann.limits, "turns", 400)
    with pytest.raises(ann.UnsupportedError, match=r"takes 401 turns or more.*limits\.turns"):
        ann.load(loop(np.inf, counted), backends=backends).run([0, 0])


def count_up_to(builder, limit, *others):
    """The subgraph of a condition on a loop's first value. `others` are the shapes, or types, of the rest."""
    builder.begin_subgraph()
    counter = builder.input((), "int32")
    for each in others:
        builder.input((), each) if isinstance(each, str) else builder.input(each)
    builder.outputs(builder.operator("LESS", [counter, builder.constant(limit)], [builder.tensor((), "bool")]))


def running_sums(steps, writing):
    """A recurrent layer as Keras converts it: each turn reads row i of the input, and writes row i of a list."""
    builder, shape = ModelBuilder(), [steps, 2]
    inputs = [builder.constant(0), builder.constant(np.ones(shape, "f4")), builder.constant([0.0, 0.0])]
    outputs = [builder.tensor((), "int32"), builder.tensor(shape), builder.tensor([2]), builder.tensor(shape)]
    builder.operator("WHILE", [*inputs, builder.input(shape)], outputs, cond_subgraph=1, body_subgraph=2)
    builder.outputs(outputs[1])
    count_up_to(builder, steps, shape, [2], shape)

    def vector(first, *rest):
        head = builder.operator("RESHAPE", [first, builder.constant([1])], [builder.tensor([1], "int32")])
        parts = [head, builder.constant(list(rest))]
        return builder.operator("CONCATENATION", parts, [builder.tensor([2], "int32")]) if rest else head

    builder.begin_subgraph()
    i, rows, total, x = builder.input((), "int32"), builder.input(shape), builder.input([2]), builder.input(shape)
    after = builder.operator("ADD", [i, builder.constant(1)])
    bounds = [vector(i), vector(after), builder.constant([1])]
    item = builder.operator("STRIDED_SLICE", [x, *bounds], [builder.tensor([2])], shrink_axis_mask=1)
    total = builder.operator("ADD", [total, item], [builder.tensor([2])])
    row = builder.operator("RESHAPE", [total, builder.constant([1, 2])], [builder.tensor([1, 2])])
    if writing == "CONCATENATION":
        head = builder.operator("SLICE", [rows, builder.constant([0, 0]), vector(i, -1)], [builder.tensor([-1, 2])])
        tail = builder.operator(
            "SLICE", [rows, vector(after, 0), builder.constant([-1, -1])], [builder.tensor([-1, 2])]
        )
        operands = [head, row, tail]
    else:
        operands = [rows, row, vector(i, 0)]
    return builder.finish(after, builder.operator(writing, operands, [builder.tensor(shape)]), total, x)


@pytest.mark.parametrize("writing", ["CONCATENATION", "DYNAMIC_UPDATE_SLICE"])
@pytest.mark.parametrize("steps", [3, 70])
def test_a_list_is_written_once_after_its_loop(steps, writing, tmp_path):
    model, x = running_sums(steps, writing), np.random.default_rng(0).random((steps, 2), "f4")
    expected = invoke(litert_interpreter(model), [x])
    assert_agree(ann.load(model).run(x), expected)
    loops = [layer.descriptor for layer in ann.optimize(ann.read_network(model)) if layer.type == "Loop"]
    assert len(loops) == (steps > 3)
    for each in loops:
        assert [each.body.inputs[1 + at].output.shape for at in each.carried] == [(), (2,)]
    ann.write_network(ann.read_network(model), tmp_path / "sums.armnn", target="20.08")
    assert_agree(ann.load(tmp_path / "sums.armnn").run(x), expected)


def composite(body):
    builder = ModelBuilder()
    inputs, outputs = [builder.input([2])], [builder.tensor([2])]
    builder.outputs(builder.operator("STABLEHLO_COMPOSITE", inputs, outputs, name="odml.example", body_subgraph=body))
    add_function(builder, "EXP")
    return builder.finish()


def test_a_composite_runs_its_decomposition():
    assert [layer.type for layer in ann.read_network(composite(1))] == ["Input", "ElementwiseUnary", "Output"]
    np.testing.assert_allclose(ann.load(composite(1)).run([0, 1])[0], [1, np.e], 1e-6)


def test_a_graph_that_calls_itself_is_refused():
    with pytest.raises(ann.UnsupportedError, match="nested"):
        ann.read_network(composite(0))


def accumulator(start):
    """Adds each input to a resource variable, as streaming models keep their buffers."""
    builder = ModelBuilder()

    def handle():
        return builder.operator("VAR_HANDLE", [], [builder.tensor((), "resource")], container="", shared_name="sum")

    builder.operator("CALL_ONCE", [], [], init_subgraph=1)
    x, variable = builder.input([2]), handle()
    total = builder.operator("ADD", [builder.operator("READ_VARIABLE", [variable], [builder.tensor([2])]), x])
    builder.operator("ASSIGN_VARIABLE", [variable, total], [])
    builder.outputs(total)
    builder.begin_subgraph()
    builder.operator("ASSIGN_VARIABLE", [handle(), builder.constant(start)], [])
    return builder, handle


@pytest.mark.parametrize("start", [[0.0, 0.0], [10.0, -5.0]])
def test_resource_variables_carry_over_until_reset(start):
    model, x = accumulator(start)[0].finish(), np.float32([1, 2])
    loaded, interpreter = ann.load(model), litert_interpreter(model)
    for _ in range(3):
        assert_agree(loaded.run(x), invoke(interpreter, [x]))
    loaded.reset_state()
    assert_agree(loaded.run(x), [np.float32(start) + x])


def test_state_that_another_signature_changes_is_refused():
    builder, handle = accumulator([0.0, 0.0])
    builder.begin_subgraph()
    builder.operator("ASSIGN_VARIABLE", [handle(), builder.input([2])], [])
    with pytest.raises(ann.UnsupportedError, match="shared between signatures"):
        ann.load(builder.finish())


@pytest.mark.parametrize("passes_handle", [False, True])
def test_variables_change_inside_loops_and_branches(passes_handle):
    """Each of 200 turns adds x to the variable, and halves it once it is large."""
    builder, handle = accumulator([1.0, 2.0])
    builder.graph = builder.root["subgraphs"][0]
    handles = ["resource"] * passes_handle

    def read(variable):
        return builder.operator("READ_VARIABLE", [variable], [builder.tensor([2])])

    inputs = [builder.constant(0), builder.graph["inputs"][0], *(handle() for _ in handles)]
    outputs = [builder.tensor((), "int32"), builder.tensor([2]), *(builder.tensor((), each) for each in handles)]
    builder.operator("WHILE", inputs, outputs, cond_subgraph=2, body_subgraph=3)
    builder.outputs(read(handle()))
    count_up_to(builder, 200, [2], *handles)

    builder.begin_subgraph()
    i, x, *given = builder.input((), "int32"), builder.input([2]), *(builder.input((), each) for each in handles)
    variable = given[0] if given else handle()
    builder.operator("ASSIGN_VARIABLE", [variable, total := builder.operator("ADD", [read(variable), x])], [])
    size = builder.operator("SUM", [total, builder.constant([0])])
    is_large = builder.operator("GREATER", [size, builder.constant(50.5)], [builder.tensor((), "bool")])
    x = builder.operator("IF", [is_large, x], [builder.tensor([2])], then_subgraph=4, else_subgraph=5)
    builder.outputs(builder.operator("ADD", [i, builder.constant(1)]), x, *given)
    add_function(builder, "ABS")
    builder.operator(
        "ASSIGN_VARIABLE", [handle(), builder.operator("MUL", [read(handle()), builder.constant(0.5)])], []
    )
    add_function(builder, "ABS")

    model, x, value = ann.load(builder.finish()), np.float32([1, 2]), np.float32([1, 2])
    for _ in range(2):
        value = before = value + x
        for _ in range(200):
            value = (value + x) / (2 if (value + x).sum() > 50.5 else 1)
        assert_agree(model.run(x), [before, value])
