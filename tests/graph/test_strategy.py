import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import NEGATE, RELU, mobilenet


class Recorder(ann.Strategy):
    def __init__(self):
        self.visits, self.finished_after = [], []

    def execute_strategy(self, layer, descriptor, constants, name, binding_id):
        self.visits.append((layer, descriptor, constants, name, binding_id))

    def finish_strategy(self):
        self.finished_after.append(len(self.visits))


def record(network):
    recorder = Recorder()
    network.execute_strategy(recorder)
    return recorder


@pytest.mark.parametrize("backends", [None, ("CpuRef",), ("CpuAcc", "CpuRef")])
def test_each_layer_is_visited_once_after_its_producers_and_then_the_strategy_finishes(backends):
    network = mobilenet() if backends is None else ann.optimize(mobilenet(), backends)
    recorder, seen = record(network), set()
    for layer, descriptor, _, name, _ in recorder.visits:
        assert layer not in seen
        assert all(slot.layer in seen for slot in layer.inputs)
        assert (descriptor, name) == (layer.descriptor, layer.name)
        seen.add(layer)
    assert recorder.finished_after == [len(network)]


def test_the_order_is_topological_after_rewiring():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((2,)), "x")
    network.add_output(network.add(RELU, x, name="second"), "y")
    network.redirect(x, network.add(NEGATE, x, name="first"))
    assert [visit[3] for visit in record(network).visits] == ["x", "first", "second", "y"]


def test_constants_and_binding_ids_are_passed():
    network, weights, bias = ann.Network(), np.ones((3, 2), np.float32), np.zeros(2, np.float32)
    x = network.add_input(ann.TensorInfo((1, 3)), "x", binding_id=7)
    network.add_output(network.add(ann.FullyConnectedDescriptor(True), x, weights, bias, name="fc"), "y", binding_id=9)
    visits = {name: (constants, binding_id) for _, _, constants, name, binding_id in record(network).visits}
    assert (visits["x"], visits["y"]) == (([], 7), ([], 9))
    assert [constant.tolist() for constant in visits["fc"][0]] == [weights.tolist(), bias.tolist()]
