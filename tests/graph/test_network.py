import copy
import itertools
import pickle

import numpy as np
import pytest

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import ConstantDescriptor, Network, Quantization, TensorInfo
from armnn_py.layers import (
    AdditionDescriptor,
    FloorDescriptor,
    SplitterDescriptor,
    TransposeDescriptor,
)

VECTOR = TensorInfo((4,))


def chain(length):
    network = Network()
    slot = network.add_input(VECTOR, "x")
    for index in range(length):
        slot = network.add(FloorDescriptor(), slot, name=f"f{index}")
    network.add_output(slot, "y")
    return network


def names(layers):
    return [layer.name for layer in layers]


def test_adding_infers_shapes_and_returns_one_slot_or_several():
    network = Network()
    x = network.add_input(TensorInfo((-1, 1, 4, 4)))
    moved = network.add(TransposeDescriptor((0, 2, 3, 1)), x)
    parts = network.add(SplitterDescriptor.along(1, (1, 3), 4), moved)
    assert [slot.shape for slot in (moved, *parts)] == [(-1, 4, 4, 1), (-1, 1, 4, 1), (-1, 3, 4, 1)]


def test_an_unknown_rank_stays_unknown():
    network = Network()
    assert network.add(TransposeDescriptor((1, 0)), network.add_input(TensorInfo(None))).info == TensorInfo(None)


def test_a_declared_output_sets_the_type_and_fills_in_open_sizes():
    network = Network()
    declared = TensorInfo((3, -1), "int8", Quantization(0.5))
    result = network.add(FloorDescriptor(), network.add_input(TensorInfo((-1, 2))), output_info=declared)
    assert result.info == declared.with_shape((3, 2))


def test_an_array_becomes_a_private_read_only_constant():
    network, values = Network(), np.ones(4, np.dtype("f4").newbyteorder())
    constant = network.add(AdditionDescriptor(), network.add_input(VECTOR), values).layer.inputs[1]
    values[:] = 5
    assert (constant.value.tolist(), constant.info) == ([1] * 4, VECTOR)
    assert not constant.value.flags.writeable


@pytest.mark.parametrize(
    ("operands", "options", "error", "cause"),
    [
        ([np.ones(3, "f4")], {}, LayerValidationError, "'sum'.*do not broadcast"),
        ([np.ones(4, "i4")], {}, LayerValidationError, "'sum'.*of one type"),
        ([np.ones(4, "f4")] * 2, {}, LayerValidationError, "takes 2 input"),
        ([np.ones(4, "f4")], {"output_info": TensorInfo((5,))}, LayerValidationError, "declared and inferred"),
        ([np.ones(4, "f4")], {"output_info": [VECTOR] * 2}, LayerValidationError, "has 1 output"),
        ([np.ones(4, "f4")], {"output_info": (4,)}, InvalidArgumentError, "TensorInfo"),
        ([np.ones(4, "f4")], {"output_info": "float32"}, InvalidArgumentError, "TensorInfo"),
        ([np.ones(4, "f4"), [1.0]], {}, InvalidArgumentError, "not list"),
        ([np.array(["a"])], {}, InvalidArgumentError, "numeric"),
        ([chain(0).inputs[0].output], {}, InvalidArgumentError, "another network"),
    ],
)
def test_a_refused_layer_leaves_the_network_as_it_was(operands, options, error, cause):
    network = Network()
    x = network.add_input(VECTOR)
    with pytest.raises(error, match=cause):
        network.add(AdditionDescriptor(), x, *operands, name="sum", **options)
    assert (len(network), x.consumers) == (1, [])


def test_a_name_must_be_text():
    with pytest.raises(InvalidArgumentError, match="name"):
        Network().add_input(VECTOR, 7)


def test_ragged_constants_are_refused():
    with pytest.raises(InvalidArgumentError, match="array"):
        Network().add_constant([[1], [2, 3]])


def test_iteration_is_topological_after_rewiring():
    network = chain(2)
    late = network.add(FloorDescriptor(), network.inputs[0].output, name="late")
    network.redirect(network.inputs[0].output, late)
    assert names(network) == ["x", "late", "f0", "f1", "y"]


def test_a_cycle_is_reported():
    network = chain(2)
    _, first, second, _ = network
    network.reconnect(first.input_slots[0], second.output)
    with pytest.raises(LayerValidationError, match="its own output"):
        list(network)


def test_pruning_removes_dead_branches_but_not_unused_inputs():
    network = chain(1)
    dead = network.add(FloorDescriptor(), network.add_input(VECTOR, "unused"), name="a")
    network.add(AdditionDescriptor(), dead, dead, name="b")
    assert names(network.prune()) == ["b", "a"]
    assert names(network) == ["x", "f0", "y", "unused"]


def test_state_is_kept_apart_from_inputs_and_outputs():
    network = chain(0)
    state = network.add_state(VECTOR, "s")
    network.update_state(state, network.add(FloorDescriptor(), state))
    assert [names(each) for each in (network.inputs, network.state_inputs, network.state_outputs)] == [
        ["x"],
        ["s"],
        ["s"],
    ]
    with pytest.raises(InvalidArgumentError, match="add_state"):
        network.update_state(network.inputs[0].output, state)


def test_a_copy_shares_weights_and_nothing_that_changes():
    network = chain(1)
    network.add_output(np.ones(3), "constant")
    twin = network.copy()
    twin.add_output(twin.inputs[0].output)
    twin.metadata["labels"] = []
    assert (len(network.outputs), len(network.inputs[0].output.consumers), network.metadata) == (2, 1, {})
    assert twin.outputs[1].inputs[0].value is network.outputs[1].inputs[0].value


@pytest.mark.parametrize("clone", [Network.copy, copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network))])
def test_a_chain_of_ten_thousand_layers_is_cloned_without_recursion(clone):
    network = chain(10_000)
    twin = clone(network)
    assert names(twin) == names(network)
    assert twin.outputs[0].inputs[0].layer.name == "f9999"


def test_a_chain_of_ten_thousand_layers_is_sorted_without_recursion():
    network = Network()
    x = network.add_input(VECTOR)
    added = [network.add(FloorDescriptor(), x).layer for _ in range(10_000)]
    for reader, producer in itertools.pairwise(added):
        network.reconnect(reader.input_slots[0], producer.output)
    assert list(network)[1:] == added[::-1]


def test_constants_compare_by_type_and_value_and_pickle_without_derived_data():
    constant = ConstantDescriptor(np.array([1, np.nan], "f4"))
    constant.derived["packed"] = lambda: None
    restored = pickle.loads(pickle.dumps(constant))
    assert (restored, restored.derived) == (constant, {})
    assert constant != ConstantDescriptor(constant.value.astype("f8"))
