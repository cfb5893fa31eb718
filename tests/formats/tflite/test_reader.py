import pickle

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.flatbuffer.schema import I8, I32, Table
from armnn_py.formats.tflite import schema
from tests.support.litert import assert_agree, invoke, litert_interpreter
from tests.support.tflite import ModelBuilder, mobilenet, random_input


def chain(*names, **options):
    builder = ModelBuilder()
    x = builder.input([1, 4], name="x")
    for name in names:
        x = builder.operator(name, [x], [builder.tensor([1, 4])], **options)
    builder.outputs(x)
    return builder


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_whole_network_agrees_at_several_sizes(dtype):
    model = mobilenet(dtype, batch=-1, size=-1)
    loaded, interpreter = ann.load(model), litert_interpreter(model)
    assert (loaded.inputs[0].shape, loaded.outputs[0].shape) == ((-1, -1, -1, 3), (-1, 10))
    for shape in [(1, 32, 32, 3), (3, 17, 24, 3)]:
        x = random_input(ann.TensorInfo(shape, dtype))
        assert_agree(loaded.run(x), invoke(interpreter, [x]), steps=3)


def test_open_dimensions_default_to_the_stated_shape():
    builder = chain("RELU")
    builder.graph["tensors"][0] |= {"shape": [5, 4], "shape_signature": [-1, 4]}
    (layer,) = ann.read_network(builder.finish()).inputs
    assert (layer.name, layer.output.shape, layer.descriptor.default_shape) == ("x", (-1, 4), (5, 4))


def test_weights_are_views_of_the_model_s_bytes():
    model = mobilenet()
    values = [layer.output.value for layer in ann.read_network(model) if layer.type == "Constant"]
    assert len(values) == 24
    assert all(np.shares_memory(value, np.frombuffer(model, np.uint8)) for value in values)


def test_one_error_lists_every_missing_operator():
    builder = chain("Mystery", "RELU", "Mystery", "SKIP_GRAM")
    builder.operator("TANH", [0], version=99)
    builder.operator("ADD", [0, 0], activation=5)
    builder.operator("GATHER", [builder.constant(np.zeros(4, np.uint8), dtype="string"), 0])
    with pytest.raises(ann.UnsupportedError) as caught:
        ann.read_network(builder.finish())
    assert str(caught.value).endswith(
        "ADD (fused activation 5) x 1, GATHER (string tensors) x 1, SKIP_GRAM x 1, TANH (version 99) x 1, "
        "custom 'Mystery' x 2"
    )


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("edgetpu-custom-op", "Edge TPU.*edgetpu_compiler"), ("ethos-u", "Ethos-U.*Vela"), ("FlexErf", "SELECT_TF_OPS")],
)
def test_models_for_other_hardware_name_the_remedy(name, remedy):
    with pytest.raises(ann.UnsupportedError, match=remedy):
        ann.load(chain(name).finish())


def test_an_option_from_a_newer_schema_is_refused(monkeypatch):
    builder = chain("GELU", approximate=True, newer=7)
    with monkeypatch.context() as patch:
        union = schema.MODEL.fields["subgraphs"][1].element.fields["operators"][1].element.fields["options"][1]
        patch.setitem(union.members, 116, Table("Gelu", approximate=I8, newer=I32))
        model = builder.finish()
    with pytest.raises(ann.UnsupportedError, match=r"GELU \(unknown option 1\)"):
        ann.read_network(model)


def test_stand_ins_take_the_place_of_missing_operators():
    network = ann.read_network(chain("Mystery", "RELU", "SKIP_GRAM").finish(), stand_in_for_unsupported=True)
    assert [layer.type for layer in network] == ["Input", "StandIn", "Activation", "StandIn", "Output"]
    stand_ins = [(layer.name, layer.output.shape) for layer in network if layer.type == "StandIn"]
    assert stand_ins == [("Mystery", (1, 4)), ("SKIP_GRAM", (1, 4))]


def test_a_signature_chooses_its_graph():
    builder = chain("RELU")
    builder.signature("first", {"a": 0}, {"b": 1})
    builder.begin_subgraph()
    outputs = {name: builder.operator(name, [x]) for x in [builder.input([1])] for name in ("NEG", "SQUARE")}
    builder.signature("second", {"x": 0}, outputs)
    model = builder.finish(outputs["SQUARE"], outputs["NEG"])
    assert ann.read_network(model).metadata["signatures"] == {"first": {"inputs": {"a": 0}, "outputs": {"b": 0}}}
    second = ann.load(ann.read_network(model, signature="second"))
    assert second.metadata["signatures"]["second"]["outputs"] == {"NEG": 1, "SQUARE": 0}
    assert [each.item() for each in second.run([3.0])] == [9, -3]
    with pytest.raises(ann.InvalidArgumentError, match="'first', 'second'"):
        ann.read_network(model, signature="third")


def test_shapes_computed_in_the_graph_follow_the_input():
    builder = ModelBuilder()
    x = builder.input([-1, -1, 2])
    shape = builder.operator("SHAPE", [x], [builder.tensor([3], "int32")])
    rows = builder.operator("STRIDED_SLICE", [shape, *map(builder.constant, ([1], [2], [1]))], shrink_axis_mask=1)
    target = builder.operator("PACK", [rows, builder.constant(-1)], values_count=2)
    model = ann.load(builder.finish(builder.operator("RESHAPE", [x, target], [builder.tensor([-1, -1])])))
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert [each.run(np.ones(size))[0].shape for size in [(3, 5, 2), (1, 4, 2)]] == [(5, 6), (4, 2)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: b.graph["operators"][0].update(inputs=[7]), "tensor 7, but has 2"),
        (lambda b: b.graph["operators"][0].update(inputs=[1]), "read before it has a value"),
        (lambda b: b.graph["operators"][0].update(inputs=[]), "RELU operator 't1' is not valid"),
        (lambda b: b.graph["operators"][0].update(opcode_index=3), "operator code 3"),
        (lambda b: b.graph["tensors"][0].update(shape=[-5]), "negative size"),
        (lambda b: b.graph["tensors"][0].update(type=9, quantization={"scale": [np.nan]}), "positive and finite"),
        (lambda b: b.outputs(b.constant([1, 2], shape=[3])), "needs 12 bytes"),
        (lambda b: b.root.update(subgraphs=[]), "subgraph 0"),
    ],
)
def test_damage_is_named(damage, message):
    damage(builder := chain("RELU"))
    with pytest.raises(ann.ParseError, match=message):
        ann.read_network(builder.finish())


def test_a_huge_tensor_is_refused_by_its_limit():
    builder = chain()
    builder.outputs(builder.operator("TILE", [0, builder.constant([1 << 30, 1 << 30])]))
    with pytest.raises(ann.UnsupportedError, match=r"limits\.tensor_bytes"):
        ann.read_network(builder.finish())
