import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.armnn import read, serialize
from armnn_py.formats.armnn.table import GRAPH, ROWS
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from tests.support import armnn_examples as examples
from tests.support.armnn_examples import assert_same_outputs, f32, form, one_layer, run, sample_inputs
from tests.support.tflite import mobilenet, random_input

TARGETS = (None, "20.08")


def test_the_table_has_every_tag_and_layer_type_once():
    assert [row.tag for row in ROWS] == list(range(1, 74))
    assert sorted(row.layer_type for row in ROWS) == list(range(73))


@pytest.mark.parametrize("name", examples.HELD_AS_THEY_ARE)
def test_write_then_read_gives_an_equal_network(name):
    network = examples.EXAMPLES[name]
    assert form(read(serialize(network))) == form(network)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", examples.EXAMPLES)
def test_a_file_gives_the_networks_outputs_or_is_refused_by_name(name, target):
    network = examples.EXAMPLES[name]
    before, inputs = form(network), sample_inputs(network)
    if target and name in examples.REFUSED_FOR_20_08:
        with pytest.raises(ann.UnsupportedError, match=f"{examples.REFUSED_FOR_20_08[name]}.*'subject'"):
            serialize(network, target)
        return
    data = serialize(network, target)
    assert_same_outputs(run(data, inputs), run(network, inputs))
    assert form(network) == before
    assert serialize(network.copy(), target) == data
    assert serialize(read(data), target) == data


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_tflite_model_converts_and_gives_the_same_outputs(tmp_path, dtype, target):
    original = ann.load(mobilenet(dtype))
    ann.write_network(ann.read_network(mobilenet(dtype)), tmp_path / "model.armnn", target=target)
    converted, image = ann.load(tmp_path / "model.armnn"), random_input(original.inputs[0])
    assert (repr(converted.inputs), repr(converted.outputs)) == (repr(original.inputs), repr(original.outputs))
    np.testing.assert_array_equal(converted.run(image)[0], original.run(image)[0])
    assert [step.backend for step in converted.profile(image)] == [step.backend for step in original.profile(image)]


def test_one_refusal_lists_every_cause_with_its_count():
    network = ann.Network()
    x = network.add_input(f32(4), "x")
    for name in ("first", "second"):
        x = network.add(ann.ElementwiseUnaryDescriptor("erf"), x, name=name)
    network.add_output(network.add(ann.TopKDescriptor(2), x, name="best")[0])
    network.add_output(network.add_input(ann.TensorInfo((1,), "float64"), "wide"))
    network.add_output(network.add_state(f32(1), "memory"))
    with pytest.raises(ann.UnsupportedError) as caught:
        serialize(network)
    assert str(caught.value).splitlines()[1:] == [
        "  ElementwiseUnary with operation=ERF (2 layer(s), first 'first')",
        "  TopK (1 layer(s), first 'best')",
        "  float64 tensors (1 layer(s), first 'wide')",
        "  state that is kept between calls (1 layer(s), first 'memory')",
    ]


ASYMMETRIC = np.int8([1, 2]), ann.Quantization([1, 2], [0, 1], 0)
DETECTION = ann.DetectionPostProcessDescriptor(2, 1, 1, 0, 0.5, 2, False, 1, 1, 1, 1)
DILATED_POOL = ann.Pooling2dDescriptor(pool_width=2, pool_height=2, stride_x=1, stride_y=1, dilation_x=2)


@pytest.mark.parametrize(
    ("network", "target", "cause"),
    [
        (one_layer(DILATED_POOL, f32(1, 1, 4, 4)), None, "Pooling2d with dilation_x=2"),
        (one_layer(ann.GatherDescriptor(1, 1), f32(2, 3), examples.i32(2, 1)), None, "batch_dims=1"),
        (one_layer(ann.CastDescriptor(False), f32(2), output=examples.u8(2)), None, "saturate=False"),
        (one_layer(ann.PadDescriptor(((1, 1),), 2**24 + 1), examples.i32(2)), None, "pad_value=16777217"),
        (one_layer(ann.DequantizeDescriptor(), ASYMMETRIC), None, "asymmetric per-axis"),
        (one_layer(ann.NonZeroDescriptor(), f32(2)), None, "NonZero"),
        (one_layer(ann.FloorDescriptor(), f32(-1, 2)), None, "known only when it runs"),
        (one_layer(ann.FloorDescriptor(), f32(1, 1, 1, 1, 1, 1)), "20.08", "rank 6"),
        (one_layer(DETECTION, f32(1, 3, 4), f32(1, 3, 2), examples.weights(3, 4)), "20.08", "without a background"),
        (one_layer(ann.FloorDescriptor(), f32(0)), "20.08", "empty tensors"),
        (one_layer(ann.PadDescriptor(((1, 1),) * 5), f32(1, 1, 1, 1, 1)), "20.08", "Pad of rank 5"),
        (one_layer(ann.TransposeDescriptor((1, 0)), examples.i32(2, 2)), "20.08", "Transpose of int32"),
        (one_layer(ann.AdditionDescriptor(), ann.TensorInfo((1,), "int64"), np.int64([1])), "20.08", "int64"),
    ],
)
def test_what_has_no_place_is_refused_and_not_dropped(network, target, cause):
    with pytest.raises(ann.UnsupportedError, match=cause):
        serialize(network, target)


def test_names_of_dimensions_do_not_stop_a_file():
    network = ann.Network()
    network.add_output(network.add_input(f32(2), dimension_names=("batch",)), dimension_names=("batch",))
    assert ann.read_network(serialize(network)).inputs[0].output.shape == (2,)


def test_the_scales_of_a_constant_are_stored_once():
    scales = np.linspace(1, 2, 64, dtype=np.float32)
    network = one_layer(ann.DequantizeDescriptor(), (np.ones(64, np.int8), ann.Quantization(scales, 0, 0)))
    assert serialize(network).count(scales.tobytes()) == 1


def test_bad_requests():
    network = examples.EXAMPLES["tile"].copy()
    with pytest.raises(ann.InvalidArgumentError, match=r"'newest' or '20\.08', not '21\.02'"):
        serialize(network, "21.02")
    with pytest.raises(ann.InvalidArgumentError, match="no layers"):
        serialize(ann.Network())
    network.add_input(f32(1), binding_id=0)
    with pytest.raises(ann.InvalidArgumentError, match="same binding id"):
        serialize(network)


@pytest.mark.parametrize(("target", "versions", "slots"), [(None, [1, 1, 1], 3), ("20.08", [1, 0, 0], 1)])
def test_feature_versions_say_where_the_weights_are(target, versions, slots):
    graph = read_flatbuffer(serialize(examples.EXAMPLES["depthwise_per_axis"], target), GRAPH)
    depthwise = next(stored for tag, stored in (each["layer"] for each in graph["layers"]) if tag == 7)
    assert list(graph["versions"].values()) == versions
    assert len(depthwise["base"]["inputs"]) == slots
    if target:
        assert depthwise["weights"]["info"]["dimensions"].tolist() == [2, 3, 2, 3]


@pytest.mark.parametrize("target", TARGETS)
def test_names_and_binding_ids_survive(target):
    network, name = ann.Network(), 'a "名前"\n\0</b>'
    late, early = network.add_input(f32(2), name, binding_id=3328), network.add_input(f32(2), "", binding_id=-4)
    network.add_output(network.add(ann.SubtractionDescriptor(), late, early), name, binding_id=3328)
    copy = read(serialize(network, target))
    assert [(layer.name, layer.descriptor.binding_id) for layer in copy.inputs] == [("", -4), (name, 3328)]
    assert run(copy, [np.float32([1, 1]), np.float32([5, 7])])[0].tolist() == [4, 6]


def test_a_constant_that_is_both_embedded_and_read_is_kept():
    network = ann.Network()
    shared = network.add_constant(examples.weights(3, 3))
    product = network.add(ann.FullyConnectedDescriptor(), network.add_input(f32(3, 3)), shared)
    network.add_output(network.add(ann.AdditionDescriptor(), product, shared))
    inputs = sample_inputs(network)
    assert_same_outputs(run(serialize(network, "20.08"), inputs), run(network, inputs))


def test_a_stack_is_not_fed_straight_from_an_unequal_split():
    network = ann.Network()
    _, *parts = network.add(ann.SplitterDescriptor.along(0, (1, 2, 2), 1), network.add_input(f32(5)))
    network.add_output(network.add(ann.StackDescriptor(1), *parts))
    copy = read(serialize(network))
    assert [slot.index for slot in copy.outputs[0].inputs[0].layer.inputs] == [0, 0]
    assert run(copy, np.arange(5.0))[0].tolist() == [[1, 3], [2, 4]]
