"""Rules that are imported only for networks that they could match."""

import armnn_py as ann
from armnn_py.graph.rewrite import OnDemand, Rule, rewrite
from armnn_py.optimizer.passes import canonical


def test_every_trait_is_a_type_or_an_operation_and_every_rule_is_there():
    descriptors = [each for each in map(vars(ann.layers).get, ann.layers.__all__) if issubclass(each, ann.Descriptor)]
    types = {base.__name__.removesuffix("Descriptor") for each in descriptors for base in each.__mro__}
    known = types.union(ann.BinaryOperation, ann.UnaryOperation, ann.ActivationFunction)
    lists = [each for each in vars(canonical).values() if type(each) is tuple and isinstance(each[0], Rule | OnDemand)]
    groups = [each for rules in lists for each in rules if isinstance(each, OnDemand)]
    assert groups
    for group in groups:
        assert group.traits <= known
        assert {type(each) for each in group.load()} == {Rule}


def test_a_layer_that_a_rule_adds_brings_in_its_rules():
    def replacing(name, pattern, descriptor):
        return Rule(name, pattern, lambda network, layer: network.add(descriptor, *layer.inputs))

    network = ann.Network()
    network.add_output(network.add(ann.FloorDescriptor(), network.add_input(ann.TensorInfo((2,)))))
    rules = [
        replacing("first", ann.FloorDescriptor, ann.ElementwiseUnaryDescriptor("neg")),
        OnDemand(
            frozenset(["neg"]), lambda: [replacing("second", ann.ElementwiseUnaryDescriptor, ann.SoftmaxDescriptor())]
        ),
        OnDemand(frozenset(["Lstm"]), None),
    ]
    assert rewrite(network, rules) == {"first": 1, "second": 1}
