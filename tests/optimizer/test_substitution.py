import numpy as np
import pytest

import armnn_py as ann
from armnn_py import OptimizationViews, SubgraphView, SubstitutionPair
from tests.support.small_networks import NEGATE, RELU, noise
from tests.support.toy_backends import Picky


def chain():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((2, 3)))
    for name, descriptor in (("a", RELU), ("b", NEGATE), ("c", ann.ElementwiseUnaryDescriptor("exp"))):
        x = network.add(descriptor, x, name=name)
    network.add_output(x)
    return network


def replace(old, new, *untouched):
    return OptimizationViews([SubstitutionPair(old, new)], untouched=untouched)


def with_slots(view, **slots):
    wrong = SubgraphView(view.layers, **slots)
    return replace(wrong, wrong.precompiled(list))


def around_the_middle(view):
    ends = SubgraphView(view.layers[::2])
    return replace(ends, ends.precompiled(list), view.without(ends))


def by_layer(descriptor, **arguments):
    return lambda view: replace(view, view.replacement(lambda net, inputs: net.add(descriptor, *inputs, **arguments)))


def with_a_false_shape(view):
    def build(network, inputs):
        return network.add_layer(ann.TransposeDescriptor((1, 0)), inputs, [inputs[0].info]).outputs

    return replace(view, view.replacement(build))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda view: None, "not an OptimizationViews"),
        (lambda view: OptimizationViews(untouched=view), "in place of a SubgraphView"),
        (lambda view: OptimizationViews(substitutions=[view]), "sequences of SubstitutionPair"),
        (lambda view: OptimizationViews(), "misses Activation layer 'a'"),
        (lambda view: OptimizationViews(failed=[view], untouched=[view]), "claims Activation layer 'a' twice"),
        (lambda view: OptimizationViews(untouched=[view, SubgraphView(chain())]), "was not offered"),
        (lambda view: replace(view, SubgraphView(view.layers[::2]).precompiled(list)), "2 input slot.* in place of 1"),
        (lambda view: with_slots(view, input_slots=[]), "out of its input slots"),
        (lambda view: with_slots(view, input_slots=view.layers[1].input_slots), "not fed from outside"),
        (lambda view: with_slots(view, output_slots=[]), "out of its output slots"),
        (by_layer(ann.TransposeDescriptor((1, 0))), r"output slot 0 is TensorInfo\(\(3, 2\)"),
        (by_layer(ann.CastDescriptor(), output_info=ann.TensorInfo(None, "int32")), "output slot 0 is .*int32"),
        (with_a_false_shape, r"gives \(3, 2\), not \(2, 3\)"),
        (around_the_middle, "cycle"),
    ],
)
def test_a_faulty_answer_is_refused_by_name_and_changes_nothing(answer, message):
    network = chain()
    before = [(layer, layer.backend, layer.inputs) for layer in network]
    with pytest.raises(ann.LayerValidationError, match=f"backend Picky.*{message}"):
        ann.optimize(network, [Picky(answer=answer), "CpuRef"])
    assert [(layer, layer.backend, layer.inputs) for layer in network] == before


def test_a_replacement_of_ordinary_layers_stands_for_the_old_ones():
    backend = Picky(answer=by_layer(ann.ActivationDescriptor("abs")))
    (layer,) = [layer for layer in ann.optimize(chain(), [backend]) if layer.type == "Activation"]
    assert (layer.backend, layer.sources) == ("Picky", ("a", "b", "c"))
    np.testing.assert_array_equal(ann.load(chain(), backends=[backend]).run(noise(2, 3))[0], abs(noise(2, 3)))


def test_a_replacement_without_layers_removes_the_subgraph():
    backend = Picky(answer=lambda view: replace(view, view.replacement(lambda network, inputs: inputs)))
    assert [layer.type for layer in ann.optimize(chain(), [backend])] == ["Input", "Output"]


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        (lambda arrays: arrays[0], "must return a list of 1 array"),
        (lambda arrays: [arrays[0][:1]], r"returned float32\[1, 3\] in place of float32\[2, 3\]"),
        (lambda arrays: [arrays[0].astype(float)], "returned float64"),
        (lambda arrays: [1 / 0], "failed: ZeroDivisionError"),
    ],
)
def test_a_faulty_workload_is_named(workload, message):
    model = ann.load(chain(), backends=[Picky(answer=lambda view: replace(view, view.precompiled(workload)))])
    with pytest.raises(ann.ArmnnError, match=f"backend Picky.*{message}"):
        model.run(noise(2, 3))
