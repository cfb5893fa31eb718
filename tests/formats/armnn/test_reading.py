"""Files as other releases write them, and damaged ones. Each is one of our files, edited table by table."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.formats.armnn import read, serialize
from armnn_py.formats.armnn.table import GRAPH
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.flatbuffer.writer import write_flatbuffer
from tests.support.armnn_examples import EXAMPLES, assert_same_outputs, f32, form, one_layer, run, sample_inputs, u8

INFER = ann.OptimizerOptions(shape_inference_method=ann.ShapeInferenceMethod.INFER_AND_VALIDATE)
RELU = one_layer(ann.ActivationDescriptor("relu"), f32(2, 3))


class File:
    def __init__(self, network, target=None):
        self.graph = read_flatbuffer(serialize(network, target), GRAPH)
        self.holders = self.graph["layers"]
        self.tables = [holder["layer"][1] for holder in self.holders]
        self.bases = [table["base"].get("base", table["base"]) for table in self.tables]
        self.at = next(at for at, base in enumerate(self.bases) if base["name"] == "subject")
        self.subject, self.base = self.tables[self.at], self.bases[self.at]
        self.info, self.connection = self.base["outputs"][0]["info"], self.base["inputs"][0]["connection"]

    def retag(self, tag, **slots):
        self.holders[self.at]["layer"] = tag, {"base": self.base, **slots}

    def read(self):
        """As Arm NN writes: without the identifier."""
        return ann.read_network(write_flatbuffer(self.graph, GRAPH))


def subject(network):
    return next(layer for layer in network if layer.name == "subject")


def test_a_file_of_2019_has_no_versions_and_indices_that_are_not_positions():
    file = File(EXAMPLES["depthwise_per_axis"], "20.08")
    for base in file.bases:
        base["index"] = 90 - base["index"]
        for slot in base["inputs"]:
            slot["connection"]["layer"] = 90 - slot["connection"]["layer"]
    file.graph.update(layers=file.holders[::-1], versions=None, input_ids=[90], output_ids=[88])
    assert form(file.read()) == form(EXAMPLES["depthwise_per_axis"])


def test_slots_go_by_their_own_index():
    network = one_layer(ann.SubtractionDescriptor(), f32(2), f32(2))
    file = File(network)
    file.base["inputs"].reverse()
    assert form(file.read()) == form(network)


def test_embedded_weights_count_whatever_the_feature_version_says():
    network = one_layer(ann.Convolution2dDescriptor(), f32(1, 1, 2, 2), np.ones((1, 1, 2, 2), np.float32))
    file = File(network, "20.08")
    file.graph["versions"]["constants_as_inputs"] = 1
    assert form(file.read()) == form(network)


def test_old_depthwise_weights_as_an_input():
    new = np.arange(24, dtype=np.float32).reshape(1, 2, 2, 6)
    network = one_layer(ann.DepthwiseConvolution2dDescriptor(), f32(1, 3, 3, 3), new)
    file, old = File(network), new.reshape(2, 2, 3, 2).transpose(3, 2, 0, 1)
    file.graph["versions"]["weights_layout"] = 0
    file.tables[1]["value"]["data"][1]["data"] = old.ravel().view(np.int32)
    file.tables[1]["value"]["info"]["dimensions"] = file.bases[1]["outputs"][0]["info"]["dimensions"] = old.shape
    assert_same_outputs(run(file.read(), sample_inputs(network)), run(network, sample_inputs(network)))


@pytest.mark.parametrize(
    ("tag", "slots", "descriptor", "operands"),
    [
        (47, {}, ann.ElementwiseUnaryDescriptor("abs"), [f32(2)]),
        (23, {}, ann.ElementwiseUnaryDescriptor("rsqrt"), [f32(2)]),
        (19, {}, ann.ComparisonDescriptor("equal"), [f32(2), f32(2)]),
        (25, {}, ann.ComparisonDescriptor("greater"), [f32(2), f32(2)]),
        (29, {}, ann.GatherDescriptor(), [f32(2), np.int32([1])]),
        (31, None, ann.ConcatDescriptor(0), [f32(2), f32(1)]),
        (
            26,
            {"descriptor": {"target_width": 5, "target_height": 3}},
            ann.ResizeDescriptor(5, 3, "bilinear", "NHWC"),
            [f32(1, 2, 2, 1)],
        ),
    ],
)
def test_retired_forms(tag, slots, descriptor, operands):
    file = File(one_layer(descriptor, *operands))
    file.retag(tag, **(slots if slots is not None else {"descriptor": file.subject["descriptor"]}))
    assert subject(file.read()).descriptor == descriptor


def test_a_sequence_lstm_with_only_its_last_output_and_no_projection_bias():
    network = EXAMPLES["sequence_lstm"]
    file, inputs = File(network), sample_inputs(network)
    file.base["outputs"] = [{**file.base["outputs"][2], "index": 0}]
    file.bases[-1]["inputs"][0]["connection"]["slot"] = 0
    del file.holders[-3:-1]
    assert_same_outputs(run(file.read(), inputs), run(network, inputs)[2:])
    file.subject["parameters"]["projection_bias"] = None
    assert subject(file.read()).inputs[-5].value.tolist() == [0, 0, 0]


def test_what_arm_nn_overrides():
    reshape = File(one_layer(ann.ReshapeDescriptor((3, 2)), u8(6)))
    reshape.subject["descriptor"]["target_shape"] = [0xFFFFFFFF, 2]
    reshape.info.update(dimensions=[9], scale=3.0, data_type=1)
    assert subject(reshape.read()).output.info == u8(3, 2)
    softmax = File(one_layer(ann.SoftmaxDescriptor(), u8(6), output=u8(6, scale=1 / 256, zero_point=0)))
    softmax.info.update(scale=3.0, offset=9)
    assert subject(softmax.read()).output.info.quantization == ann.Quantization(1 / 256)


def test_a_transposed_convolution_takes_its_shape_from_its_slot():
    file = File(one_layer(ann.TransposeConvolution2dDescriptor(), f32(1, 1, 2, 2), np.ones((1, 1, 2, 2), np.float32)))
    file.info["dimensions"] = [1, 1, 4, 3]
    assert run(file.read(), np.ones((1, 1, 2, 2)))[0][0, 0, :, 0].tolist() == [1, 2, 1, 0]


def test_an_overridden_input():
    file = File(one_layer(ann.DequantizeDescriptor(), u8(2, 2)))
    seen = {"dimensions": [4], "data_type": 2, "scale": 2.0, "offset": 1}
    file.base["inputs"][0].update(is_overridden=True, overridden_info=seen)
    file.info["dimensions"] = [4]
    assert run(file.read(), np.uint8([[1, 2], [3, 4]]))[0].tolist() == [0, 2, 4, 6]


def test_integers_with_the_later_default_scale_are_plain():
    file = File(one_layer(ann.DivisionDescriptor(), ann.TensorInfo((1,), "int32"), np.int32([4])))
    for base in file.bases[:-1]:
        base["outputs"][0]["info"]["scale"] = 1.0
    assert run(file.read(), np.int32([7]))[0].tolist() == [1]


def test_shapes_that_are_left_out_or_open():
    file = File(RELU)
    file.info.update(dimensions=[0, 3], specificity=[False, True])
    assert subject(file.read()).output.shape == (-1, 3)
    file.info["dimensionality"] = 0
    with pytest.raises(ann.LayerValidationError):
        ann.load(file.read())
    assert ann.load(file.read(), options=INFER).outputs[0].shape == (2, 3)


def test_constants_are_views_of_the_file():
    data = serialize(EXAMPLES["prelu"])
    assert np.shares_memory(subject(read(data)).inputs[1].value, np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.connection.update(layer=file.at), "depends on its own output"),
        (lambda file: file.connection.update(layer=3), "depends on its own output"),
        (lambda file: file.connection.update(layer=77), "reads layer 77, which is missing"),
        (lambda file: file.connection.update(slot=2), "no such output"),
        (lambda file: file.base["inputs"][0].update(connection=None), "not connected"),
        (lambda file: file.base["inputs"][0].update(index=5), "not numbered"),
        (lambda file: file.base["inputs"].pop(), "takes 2 input"),
        (lambda file: file.base.update(index=0), "another layer has its index"),
        (lambda file: file.base["outputs"][0].update(info=None), "no description"),
        (lambda file: file.subject.update(base=None), "a layer is empty"),
        (lambda file: file.retag(1), "no descriptor"),
        (lambda file: file.retag(4, descriptor={}), "has no mean"),
        (lambda file: file.retag(22, descriptor={"pad_list": [1]}), "do not make pairs"),
        (lambda file: file.info.update(dimensions=[2**31, 2**31]), "limits.tensor_bytes"),
        (lambda file: file.info.update(dimensions=[1] * 99), "limits.rank"),
        (lambda file: file.info.update(specificity=[True]), "whether they are known"),
        (lambda file: file.info.update(data_type=6, scale=-1.0), "scales must be positive"),
        (lambda file: file.tables[1]["value"]["info"].update(dimensions=[4]), "holds 3 element"),
        (lambda file: file.tables[1]["value"]["info"].update(data_type=0), "no data of that type"),
        (lambda file: file.graph.update(layers=[]), "no layers"),
    ],
)
def test_damage_is_named(damage, message):
    file = File(EXAMPLES["prelu"])
    damage(file)
    with pytest.raises(ann.ArmnnError, match=message):
        file.read()


def test_everything_from_a_later_release_is_listed():
    file = File(RELU)
    file.subject["descriptor"]["function"] = 40
    file.bases[0]["outputs"][0]["info"]["data_type"] = 30
    file.holders += [{"layer": (99, None)}] * 2
    with pytest.raises(ann.UnsupportedError, match=r"(?s)data type 30.*Activation: function 40.*tag 99 \(2 layer"):
        file.read()


@settings(max_examples=400)
@given(st.sampled_from(sorted(EXAMPLES)), st.lists(st.tuples(st.integers(0, 2**20), st.integers(0, 255)), max_size=4))
def test_changed_bytes_give_a_network_or_our_error(name, changes):
    data = bytearray(serialize(EXAMPLES[name]))
    for position, value in changes:
        data[position % len(data)] = value
    with contextlib.suppress(*[ann.ArmnnError] * bool(changes)):
        assert len(read(bytes(data))) > 0
