import pickle
import tracemalloc

import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import mobilenet, noise, one_layer

RELU, RELU6 = ann.ActivationDescriptor("relu"), ann.ActivationDescriptor("bounded_relu", 6)
DENSE = ann.FullyConnectedDescriptor(bias_enabled=True)
POINTWISE = ann.Convolution2dDescriptor(bias_enabled=True, data_layout="NHWC")
DEPTHWISE = ann.DepthwiseConvolution2dDescriptor(1, 1, 1, 1, data_layout="NHWC")
IMAGE = (1, 16, 16, 3)


def samples(shape, count=16, first=0):
    return [noise(*shape, seed=seed) for seed in range(first, first + count)]


def distance(network, small, inputs):
    models = ann.load(network), ann.load(small)
    expected, got = (np.concatenate([model.run(x)[0].ravel() for x in inputs]) for model in models)
    return np.sqrt(np.mean((got - expected) ** 2)) / expected.std()


def in_bytes(network):
    return [layer.name for layer in network if layer.inputs[1:] and layer.output.info.dtype == np.int8]


def chain(shape, *layers):
    """Each layer is a name, a descriptor and its constants."""
    network = ann.Network()
    x = network.add_input(ann.TensorInfo(shape), "x")
    for name, descriptor, *constants in layers:
        x = network.add(descriptor, x, *(np.float32(each) for each in constants), name=name)
    network.add_output(x, "y")
    return network


def dense(name, inputs, outputs, bias=0):
    return name, DENSE, noise(inputs, outputs, seed=len(name)), np.zeros(outputs) + bias


def test_products_run_in_8_bits_between_the_same_inputs_and_outputs(tmp_path):
    network = mobilenet()
    before = pickle.dumps(network)
    small = ann.quantize(network, samples(IMAGE), tolerance=np.inf)
    assert pickle.dumps(network) == before
    model, exact = ann.load(small), ann.load(network)
    assert repr((model.inputs, model.outputs)) == repr((exact.inputs, exact.outputs))
    convolutions = [layer for layer in small if "Convolution" in layer.type]
    assert convolutions
    for layer in convolutions:
        assert [slot.info.dtype for slot in layer.inputs] == [np.int8, np.int8, np.int32]
        assert layer.inputs[1].info.quantization.scales.size == layer.output.shape[3]
    assert distance(network, small, samples(IMAGE, first=100)) < 0.05
    assert model.fallbacks == ()

    ann.write_network(small, tmp_path / "small.armnn")
    np.testing.assert_array_equal(ann.load(tmp_path / "small.armnn").run(noise(*IMAGE)), model.run(noise(*IMAGE)))


def test_the_reported_error_is_that_on_the_samples():
    network, inputs = chain((1, 32), dense("a", 32, 32), ("relu", RELU), dense("bb", 32, 8)), samples((1, 32), 40)
    small = ann.quantize(network, iter(inputs))
    assert small.metadata["quantization"]["samples"] == 40
    assert small.metadata["quantization"]["errors"] == {"y": pytest.approx(distance(network, small, inputs), 1e-4)}


def with_a_loud_feature():
    """One feature between `loud` and `deaf` is a thousand times the others, and counts for nothing."""
    loud, deaf = noise(32, 32, seed=1), noise(32, 32, seed=2)
    loud[:, 0] *= 3000
    deaf[0] = 0
    middle = ("loud", DENSE, loud, np.zeros(32)), ("deaf", DENSE, deaf, np.zeros(32))
    return chain((1, 32), dense("first", 32, 32), ("relu", RELU), *middle, ("relu2", RELU), dense("last", 32, 32))


def test_layers_that_8_bits_would_ruin_stay_in_float_and_are_reported():
    network, inputs = with_a_loud_feature(), samples((1, 32), 64)
    assert distance(network, ann.quantize(network, inputs, tolerance=np.inf), inputs) > 0.5
    small = ann.quantize(network, inputs)
    kept = small.metadata["quantization"]["float_layers"]
    assert [(row["name"], row["reason"], row["weights"]) for row in kept] == [
        ("loud", "ruined", "int8"),
        ("deaf", "ruined", "int8"),
    ]
    assert min(row["error"] for row in kept) > 0.5
    assert in_bytes(small) == ["first", "last"]
    assert distance(network, small, samples((1, 32), first=100)) < 0.05


def test_named_layers_stay_in_float():
    network = chain((1, 32), dense("a", 32, 32), ("relu", RELU), dense("bb", 32, 32))
    small = ann.quantize(network, samples((1, 32)), keep_float=["relu"], tolerance=np.inf)
    assert in_bytes(small) == ["bb"]
    assert small.metadata["quantization"]["float_layers"][0]["reason"] == "asked for"
    with pytest.raises(ann.InvalidArgumentError, match="keep_float names no layer of the network: 'c'"):
        ann.quantize(network, samples((1, 32)), keep_float=["c"])


def test_a_layer_that_meets_infinity_stays_in_float():
    network = chain((1, 8), dense("a", 8, 8), ("log", ann.ElementwiseUnaryDescriptor("log")), dense("bb", 8, 8))
    small = ann.quantize(network, samples((1, 8)), tolerance=np.inf)
    assert [(row["name"], row["reason"]) for row in small.metadata["quantization"]["float_layers"]] == [
        ("bb", "not finite")
    ]


@pytest.mark.parametrize("activation", [RELU, RELU6, ann.ActivationDescriptor("leaky_relu", 0.1)])
def test_quiet_channels_keep_their_precision(activation):
    loudness = np.geomspace(2, 0.01, 8)
    network = chain(
        IMAGE,
        ("spread", POINTWISE, noise(8, 1, 1, 3) * loudness[:, None, None, None], np.zeros(8)),
        ("activation", activation),
        ("even", DEPTHWISE, noise(1, 3, 3, 8) / loudness),
    )
    small = ann.quantize(network, samples(IMAGE), tolerance=np.inf)
    assert distance(network, small, samples(IMAGE, first=100)) < 0.08  # a scale for all channels gives over 0.3


def test_rare_outliers_are_clipped():
    inputs = samples((64, 64), 128)
    inputs[5][0, 0] = 2 * np.abs(inputs).max()
    small = ann.quantize(chain((64, 64), dense("a", 64, 64)), inputs, tolerance=np.inf)
    (quantize,) = (layer for layer in small if layer.type == "Quantize")
    assert 255 * quantize.output.info.quantization.scale < 0.95 * np.ptp(inputs)


def test_pixels_pass_without_rounding():
    pixels = [np.float32(np.random.default_rng(seed).integers(0, 256, IMAGE)) for seed in range(8)]
    small = ann.quantize(mobilenet(), pixels, tolerance=np.inf)
    (quantize,) = (layer for layer in small if layer.type == "Quantize")
    assert quantize.output.info.quantization == ann.Quantization(1, -128)


def test_biases_make_up_for_rounded_weights():
    weights = np.full((64, 4), 0.4 / 127)  # these round to zero beside the one large weight
    weights[0] = 1
    network, inputs = chain((1, 64), ("a", DENSE, weights, np.zeros(4))), [1 + x / 10 for x in samples((1, 64), 64)]
    exact, small = ann.load(network), ann.load(ann.quantize(network, inputs, tolerance=np.inf))
    assert abs(np.mean([small.run(x)[0] - exact.run(x)[0] for x in inputs])) < 0.01  # of 0.2


def test_dead_filters_and_inputs_keep_their_bias():
    network = chain((1, 8), ("a", DENSE, noise(8, 4) * [0, 1e-30, 1e-9, 1], [100, -50, 20, 0]))
    for inputs in (samples((1, 8)), [np.zeros((1, 8), np.float32)]):
        small = ann.load(ann.quantize(network, inputs, tolerance=np.inf))
        np.testing.assert_allclose(small.run(inputs[0])[0], ann.load(network).run(inputs[0])[0], atol=0.6)


def test_open_dimensions_stay_open_and_a_file_follows_the_samples(tmp_path):
    network = chain((-1, -1, -1, 3), ("a", POINTWISE, noise(8, 1, 1, 3), np.zeros(8)), ("relu", RELU))
    small = ann.quantize(network, [noise(2, 12, 10, 3), noise(1, 20, 20, 3)])
    assert distance(network, small, [noise(3, 7, 9, 3, seed=1)]) < 0.05
    ann.write_network(small, tmp_path / "small.armnn")
    assert ann.load(tmp_path / "small.armnn").inputs[0].shape == (1, 12, 10, 3)


def test_embeddings_and_shared_weights_are_stored_once_in_8_bits():
    network = ann.Network()
    ids, shared = network.add_input(ann.TensorInfo((6,), "int32"), "ids"), network.add_constant(noise(32, 32))
    x = network.add(ann.GatherDescriptor(), noise(200, 32), ids)
    for _ in range(2):
        x = network.add(RELU, network.add(ann.FullyConnectedDescriptor(), x, shared))
    network.add_output(x)
    inputs = list(np.random.default_rng(0).integers(0, 200, (16, 6), np.int32))
    small = ann.quantize(network, inputs, tolerance=np.inf)
    matrices = [layer.output.value for layer in small if layer.type == "Constant" and layer.output.info.rank == 2]
    assert sum(each.nbytes for each in matrices) == 200 * 32 + 32 * 32
    assert distance(network, small, inputs) < 0.05


def test_classes_are_judged_by_their_scores():
    network = chain((4, 32), dense("a", 32, 10), ("best", ann.ArgMinMaxDescriptor("max")))
    report = ann.quantize(network, samples((4, 32), 100)).metadata["quantization"]
    assert report["float_layers"] == []
    assert 0 < report["errors"]["y"] < 0.05


def test_samples_are_streamed_and_may_share_a_buffer():
    def stream(count):
        buffer = np.empty((256, 64), np.float32)
        for seed in range(count):
            buffer[:] = noise(256, 64, seed=seed) * (10 if seed == 1 else 1)
            yield {"x": buffer}

    network, stages = chain((256, 64), dense("a", 64, 4)), set()
    ann.quantize(network, stream(2))
    tracemalloc.start()
    small = ann.quantize(network, stream(400), tolerance=np.inf, progress=lambda stage, *_: stages.add(stage))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 256 * 64 * 4 / 3
    assert distance(network, small, [noise(256, 64, seed=1) * 10]) < 0.1
    assert "measuring ranges" in stages


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "there are no samples"),
        (None, "samples must be a list or another iterable of what `run` takes, not NoneType"),
        ({"x": noise(1, 8)}, "not dict"),
        ([noise(1, 8), np.full((1, 8), np.nan)], "sample 1: input 'x' holds NaN"),
        ([np.full((1, 8), 1e300)], "sample 0: input 'x' holds infinity"),
        ([noise(8)], r"sample 0: input 'x' must be float32\[1, 8\].*add the batch axis"),
    ],
)
def test_bad_samples(given, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.quantize(chain((1, 8), dense("a", 8, 8)), given)


def test_bad_requests():
    with pytest.raises(ann.InvalidArgumentError, match="takes a Network, not str; read_network makes one"):
        ann.quantize("model.onnx", [])
    with pytest.raises(ann.InvalidArgumentError, match="nothing to quantise"):
        ann.quantize(one_layer(), [noise(2, 3)])
    with pytest.raises(ann.InvalidArgumentError, match="tolerance must be a positive number"):
        ann.quantize(mobilenet(), samples(IMAGE), tolerance=float("nan"))
