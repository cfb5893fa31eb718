import numpy as np

from armnn_py.graph import Network, TensorInfo
from armnn_py.graph.rewrite import rewrite, rule
from armnn_py.layers import AdditionDescriptor, FloorDescriptor, MultiplicationDescriptor, SplitterDescriptor
from armnn_py.optimizer.passes.matching import producer


@rule(FloorDescriptor)
def merge_floors(network, layer):
    first = producer(layer.inputs[0], FloorDescriptor, sole=True)
    return first and network.add(FloorDescriptor(), first.inputs[0])


@rule(AdditionDescriptor)
def double(network, layer):
    left, right = layer.inputs
    return network.add(MultiplicationDescriptor(), left, np.float32(2)) if left is right else None


@rule(MultiplicationDescriptor)
def drop_multiplication(network, layer):
    return layer.inputs[0]


@rule(SplitterDescriptor)
def bypass_splitter(network, layer):
    return [layer.inputs[0]] * len(layer.outputs)


def start():
    network = Network()
    return network, network.add_input(TensorInfo((4,)), "x")


def types(network):
    return [layer.type for layer in network]


def test_rewriting_reaches_a_fixed_point_and_remembers_the_source_layers():
    network, slot = start()
    for name in "abc":
        slot = network.add(FloorDescriptor(), slot, name=name)
    network.add_output(slot)
    assert rewrite(network, [merge_floors]) == {"merge_floors": 2}
    _, merged, _ = network
    assert (merged.name, merged.sources) == ("c", ("a", "b", "c"))


def test_rules_see_the_layers_that_other_rules_add_and_dead_constants_go():
    network, x = start()
    network.add_output(network.add(AdditionDescriptor(), x, x))
    assert rewrite(network, [drop_multiplication, double]) == {"double": 1, "drop_multiplication": 1}
    assert types(network) == ["Input", "Output"]


def test_a_shared_producer_is_not_sole():
    network, x = start()
    shared = network.add(FloorDescriptor(), x)
    network.add_output(shared)
    network.add_output(network.add(FloorDescriptor(), shared))
    assert not rewrite(network, [merge_floors])


def test_a_layer_is_revisited_once_it_is_the_sole_reader():
    network, x = start()
    shared = network.add(FloorDescriptor(), x)
    network.add_output(network.add(FloorDescriptor(), shared))
    network.add_output(network.add(MultiplicationDescriptor(), x, shared))
    rewrite(network, [merge_floors, drop_multiplication])
    assert types(network).count("Floor") == 1


def test_every_output_is_replaced_by_position():
    network, x = start()
    for part in network.add(SplitterDescriptor([[0], [0]], [[4], [4]]), x):
        network.add_output(part)
    rewrite(network, [bypass_splitter])
    assert [layer.inputs for layer in network.outputs] == [[x], [x]]


def test_start_limits_where_rewriting_begins():
    network, x = start()
    first, second = (network.add(AdditionDescriptor(), x, x) for _ in range(2))
    network.add_output(first)
    network.add_output(second)
    rewrite(network, [double], start=[second.layer])
    assert [layer.inputs[0].layer.type for layer in network.outputs] == ["Addition", "Multiplication"]
