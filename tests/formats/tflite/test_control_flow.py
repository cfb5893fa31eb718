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


@pytest.mark.parametrize("counted", [True, False])
def test_a_loop_without_end_is_refused(counted, monkeypatch):
    monkeypatch.setattr(ann.limits, "layers", 2000)
    with pytest.raises(ann.UnsupportedError, match="not ended after 40 turns"):
        ann.load(loop(np.inf, counted)).run([0, 0])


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
