import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.small_networks import ADD, NEGATE, RELU, noise, sum_and_difference
from tests.support.toy_backends import Picky, fail, interpreter, precompile

SHAPE = (2, 4)
DESCRIPTORS = [RELU, NEGATE, ADD, ann.ElementwiseBinaryDescriptor("maximum"), ann.ElementwiseBinaryDescriptor("sub")]


@st.composite
def networks(draw):
    network = ann.Network()
    tensors = [network.add_input(ann.TensorInfo(SHAPE)) for _ in range(draw(st.integers(1, 3)))]
    constant = network.add_constant(noise(*SHAPE))
    for index in range(draw(st.integers(1, 25))):
        descriptor = draw(st.sampled_from(DESCRIPTORS))
        operands = [draw(st.sampled_from(tensors[::-1])), draw(st.sampled_from([constant, *tensors]))]
        tensors.append(network.add(descriptor, *operands[: descriptor.input_count], name=str(index)))
    unread = [tensor for tensor in tensors if not tensor.consumers]
    for tensor in draw(st.permutations(unread + draw(st.lists(st.sampled_from([constant, *tensors]), max_size=2)))):
        network.add_output(tensor)
    return network


def precompile_distinct(view):
    return precompile(view.with_distinct_inputs())


def split_three_ways(view):
    """A prefix of a topological order is always safe to substitute."""
    third = len(view) // 3 + 1
    first, second = ann.SubgraphView(view.layers[:third]), ann.SubgraphView(view.layers[third : 2 * third])
    pair = ann.SubstitutionPair(first, first.precompiled(interpreter(first)))
    return ann.OptimizationViews([pair], failed=[second], untouched=[view.without(first, second)])


def rebuild(view):
    def build(network, inputs):
        tensors = {slot.source: tensor for slot, tensor in zip(view.input_slots, inputs, strict=True)}
        for layer in view:
            operands = [tensors[slot] for slot in layer.inputs]
            tensors[layer.output] = network.add(layer.descriptor, *operands, output_info=layer.output.info)
        return [tensors[slot] for slot in view.output_slots]

    return ann.OptimizationViews([ann.SubstitutionPair(view, view.replacement(build))])


ANSWERS = [precompile, precompile_distinct, split_three_ways, rebuild, fail, None]
supported_sets = st.lists(st.booleans(), min_size=25, max_size=25).map(
    lambda flags: {str(index) for index, flag in enumerate(flags) if flag}
)


def picky(names, answer, backend_id="Picky"):
    return Picky(lambda layer: layer.name in names, answer, backend_id)


@settings(max_examples=120)
@given(networks(), st.lists(st.tuples(supported_sets, st.sampled_from(ANSWERS)), min_size=1, max_size=3))
def test_partitioning_and_substitution_keep_the_reference_answer(network, choices):
    backends = [picky(names, answer, f"Picky{index}") for index, (names, answer) in enumerate(choices)]
    inputs = [noise(*SHAPE, seed=index + 1) for index in range(len(network.inputs))]
    expected = ann.load(network, backends="CpuRef").run(inputs)
    np.testing.assert_array_equal(ann.load(network, backends=[*backends, "CpuRef"]).run(inputs), expected)


@given(networks(), supported_sets)
def test_there_are_no_more_views_than_some_path_forces(network, names):
    backend, entries = picky(names, None), {}
    for layer in ann.optimize(network, [backend, "CpuRef"]):
        is_ours = layer.backend == "Picky" and layer.name in names and layer.type != "Constant"
        paths = [entries[slot.layer] for slot in layer.inputs]
        entries[layer] = max([count + (is_ours and not inside) for count, inside in paths], default=0), is_ours
    assert len(backend.views) == max(count for count, _ in entries.values())


def test_slots_follow_the_order_of_the_models_inputs_and_outputs():
    backend = Picky()
    ann.optimize(sum_and_difference(), [backend])
    (view,) = backend.views
    assert [slot.source.layer.name for slot in view.input_slots] == ["a", "a", "b", "b"]
    assert [slot.layer.name for slot in view.output_slots] == ["add", "subtract"]
