import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import ADD, NEGATE, RELU, mobilenet, noise, one_layer
from tests.support.toy_backends import Picky, fail, precompile


def computing(network):
    return [layer for layer in network if layer.type not in ("Input", "Output", "Constant")]


def test_layers_go_to_the_first_backend_that_takes_them_and_fallbacks_say_why():
    backends = [Picky(lambda layer: layer.type != "Mean"), "CpuRef"]
    optimized = ann.optimize(mobilenet(), backends)
    assert {layer.name for layer in optimized if layer.backend != "Picky"} == {"pool"}
    assert optimized.fallbacks == (ann.Fallback("pool", "Mean", "CpuRef", {"Picky": "not to my taste"}, ("pool",)),)
    assert ann.load(mobilenet(), backends=backends).fallbacks == optimized.fallbacks
    assert str(optimized.fallbacks[0]) == "Mean layer 'pool' runs on CpuRef (Picky: not to my taste)"


@pytest.mark.parametrize("shape", [(1, 16, 16, 3), (-1, -1, -1, 3)])
def test_every_unsupported_layer_is_reported_at_load(shape):
    backend = Picky(lambda layer: layer.type not in ("Mean", "DepthwiseConvolution2d"))
    with pytest.raises(ann.UnsupportedError) as raised:
        ann.load(mobilenet(shape), backends=[backend])
    assert "2 x DepthwiseConvolution2d 'depthwise0', 'depthwise1' (Picky: not to my taste)" in str(raised.value)
    assert "1 x Mean 'pool'" in str(raised.value)
    assert 'Add "CpuRef"' in str(raised.value)


def test_a_refusal_at_a_guessed_size_alone_does_not_stop_a_load():
    model = ann.load(one_layer(shape=(-1,)), backends=[Picky(lambda layer: layer.output.shape != (1,))])
    assert model.run(np.float32([-1, 2]))[0].tolist() == [0, 2]


def test_a_failed_subgraph_is_offered_to_the_next_backend():
    optimized = ann.optimize(mobilenet(), [Picky(answer=fail), Picky(answer=precompile, backend_id="Next")])
    (layer,) = computing(optimized)
    assert (layer.type, layer.backend, len(layer.inputs)) == ("PreCompiled", "Next", 1)
    assert {"stem", "pool", "logits"} <= set(layer.sources)
    assert "failed" in optimized.fallbacks[0].reasons["Picky"]


def test_a_failed_subgraph_with_nowhere_to_go_is_unsupported():
    with pytest.raises(ann.UnsupportedError, match="Picky: its optimize_subgraph failed"):
        ann.optimize(one_layer(), [Picky(answer=fail)])


def test_a_shared_constant_sits_in_each_readers_view():
    network = ann.Network()
    constant = network.add_constant(noise(3))
    x = network.add(ADD, network.add_input(ann.TensorInfo((3,))), constant)
    network.add_output(network.add(ADD, network.add(RELU, x), constant))
    backend = Picky(lambda layer: layer.type != "Activation")
    ann.optimize(network, [backend, "CpuRef"])
    assert [[layer.type for layer in view] for view in backend.views] == [["Constant", "ElementwiseBinary"]] * 2
    assert all(view.layers[0].descriptor is constant.layer.descriptor for view in backend.views)


def test_a_backend_without_fp16_keeps_its_layers_between_conversions():
    network = ann.Network()
    x = network.add(NEGATE, network.add_input(ann.TensorInfo((3,))), name="first")
    x = network.add(ADD, network.add(RELU, x, name="second"), noise(3), name="third")
    network.add_output(network.add(NEGATE, x, name="last"))
    backend = Picky(lambda layer: layer.name in ("second", "third") and layer.output.info.dtype == np.float32)
    arguments = {"backends": [backend, "CpuRef"], "options": ann.OptimizerOptions(reduce_fp32_to_fp16=True)}
    layers = computing(ann.optimize(network, **arguments))
    assert [layer.type[7:] if "Convert" in layer.type else layer.backend for layer in layers] == [
        *("Fp32ToFp16", "CpuRef", "Fp16ToFp32"),
        *("Picky", "Picky"),
        *("Fp32ToFp16", "CpuRef", "Fp16ToFp32"),
    ]
    x = noise(3, seed=1)
    np.testing.assert_allclose(ann.load(network, **arguments).run(x)[0], -(np.maximum(-x, 0) + noise(3)), atol=2e-3)


def test_optimize_leaves_its_argument_alone_and_can_be_repeated():
    network = mobilenet()
    before = [(layer, layer.backend, layer.inputs) for layer in network]
    optimized = ann.optimize(network, [Picky(lambda layer: layer.type != "Mean", precompile), "CpuRef"])
    assert [(layer, layer.backend, layer.inputs) for layer in network] == before
    x = noise(1, 16, 16, 3)
    again = ann.load(ann.optimize(optimized, "CpuRef"), backends="CpuRef")
    np.testing.assert_array_equal(again.run(x), ann.load(network, backends="CpuRef").run(x))
