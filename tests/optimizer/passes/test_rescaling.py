from armnn_py.optimizer.passes import rescaling
from tests.support.rewriting import Graph, apply, assert_untouched, kinds


def test_a_product_and_a_sum_with_scalars_are_one_activation():
    g = Graph()
    apply(g.returning(g.binary("add", g.binary("mul", g.input(5, 6), -1.5), 0.25)), *rescaling.RULES)
    assert kinds(g) == ["Activation"]


def test_a_scale_for_each_channel_stays():
    g = Graph()
    assert_untouched(g.returning(g.binary("add", g.binary("mul", g.input(5, 6), g.weights(6)), 0.25)), *rescaling.RULES)
