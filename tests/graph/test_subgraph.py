import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import ADD, NEGATE, RELU


@pytest.fixture
def diamond():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((2,)))
    left, right = network.add(RELU, x), network.add(NEGATE, x)
    joined = network.add(ADD, left, right)
    network.add_output(joined)
    network.add_output(left)
    return left.layer, right.layer, joined.layer


def test_a_view_sorts_its_layers_and_finds_its_boundary(diamond):
    left, right, joined = diamond
    view = ann.SubgraphView([joined, right, left])
    assert view.layers == (left, right, joined)
    assert view.input_slots == (left.input_slots[0], right.input_slots[0])
    assert view.output_slots == (left.output, joined.output)


def test_distinct_inputs_list_a_shared_tensor_once(diamond):
    assert ann.SubgraphView(diamond).with_distinct_inputs().input_slots == diamond[0].input_slots


def test_without_gives_the_rest_with_its_own_boundary(diamond):
    rest = ann.SubgraphView(diamond).without(ann.SubgraphView(diamond[:2]))
    assert (rest.layers, rest.input_slots) == (diamond[2:], diamond[2].input_slots)


def test_precompiled_is_one_layer_with_matching_slots(diamond):
    replacement = ann.SubgraphView(diamond).precompiled(list)
    (layer,) = replacement.layers
    assert (layer.type, layer.descriptor.workload) == ("PreCompiled", list)
    assert (replacement.input_slots, replacement.output_slots) == (layer.input_slots, layer.outputs)


def test_a_replacement_has_a_slot_even_for_an_input_that_it_ignores(diamond):
    view = ann.SubgraphView(diamond[2:])
    replacement = view.replacement(lambda network, inputs: network.add(ADD, inputs[1], np.float32(1)))
    assert [layer.type for layer in replacement] == ["Constant", "ElementwiseBinary"]
    assert len(replacement.input_slots) == 2


def test_only_layers_make_a_view(diamond):
    with pytest.raises(ann.InvalidArgumentError, match="holds layers"):
        ann.SubgraphView([diamond[0].output])
