"""How tensors are stored, and files that are damaged or reach outside their folder."""

import contextlib
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.formats.onnx import read
from tests.support.onnx import Fed, assert_agrees, floats, helper, ints, load, model, node, onnx, single

WEIGHTS = floats(40, 50)


def with_constant(tensor):
    proto = model([node("Identity", "w", "y")], {})
    (proto.graph.sparse_initializer if isinstance(tensor, onnx.SparseTensorProto) else proto.graph.initializer).append(
        tensor
    )
    return proto


def constant_of(network):
    return network.outputs[0].inputs[0].value


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("raw", [False, True])
def test_every_storage_of_every_type(dtype, raw):
    extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max] if "int" in dtype else [-1.5, 300]
    values = np.array([[0, 1], extremes], dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("w", code, values.shape, values.tobytes() if raw else values, raw=raw)
    (y,) = load(with_constant(tensor)).run([])
    np.testing.assert_array_equal(y, values, strict=True)


@pytest.mark.parametrize("indices", [ints(1, 5), ints(0, 1, 1, 2).reshape(2, 2)])
def test_sparse_constants(indices):
    parts = onnx.numpy_helper.from_array(np.float32([7, 8]), "w"), onnx.numpy_helper.from_array(indices)
    (y,) = load(with_constant(helper.make_sparse_tensor(*parts, (2, 3)))).run([])
    np.testing.assert_array_equal(y, [[0, 7, 0], [0, 0, 8]])


def test_four_bit_constants_can_be_dequantized():
    proto = model([node("DequantizeLinear", "w scale", "y")], {"scale": np.float32(2)})
    proto.graph.initializer.append(helper.make_tensor("w", onnx.TensorProto.INT4, [3], b"\x78\x0f", raw=True))
    np.testing.assert_array_equal(load(proto).run([])[0], [-16, 14, -2])


@pytest.mark.parametrize("shift", range(4))
def test_weights_stay_in_the_buffer_at_any_alignment(shift):
    proto = model([node("Add", "first second", "y")], {"first": WEIGHTS, "second": -WEIGHTS})
    proto.producer_name = "x" * shift
    content = proto.SerializeToString()
    buffer = np.frombuffer(content, np.uint8).copy()
    for data in (buffer.data, memoryview(content)):
        values = [slot.value for slot in read(data).outputs[0].inputs[0].layer.inputs]
        np.testing.assert_array_equal(values, [WEIGHTS, -WEIGHTS])
        assert all(value.flags.aligned and np.shares_memory(value, buffer) != data.readonly for value in values)
    assert content == proto.SerializeToString()


def save_external(folder, location, offset=3):
    tensor = onnx.TensorProto(name="w", dims=WEIGHTS.shape, data_type=1, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value=str(offset))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(with_constant(tensor).SerializeToString())
    return folder / "model.onnx"


@pytest.fixture
def data_file(tmp_path):
    (tmp_path / "weights.bin").write_bytes(b"pad" + WEIGHTS.tobytes())
    return tmp_path / "weights.bin"


def test_external_data_is_found_beside_the_model(data_file):
    path = save_external(data_file.parent, data_file.name)
    np.testing.assert_array_equal(constant_of(ann.read_network(path)), WEIGHTS)
    with pytest.raises(ann.ParseError, match="load it by its path"):
        ann.read_network(path.read_bytes())


def test_missing_or_short_external_data_is_named(data_file):
    with pytest.raises(ann.ParseError, match=r"'other\.bin', which is not in .* put it beside the model"):
        ann.read_network(save_external(data_file.parent, "other.bin"))
    with pytest.raises(ann.ParseError, match="download it again"):
        ann.read_network(save_external(data_file.parent, data_file.name, offset=4))
    os.mkfifo(data_file.parent / "pipe")
    with pytest.raises(ann.ParseError, match="not a regular file"):
        ann.read_network(save_external(data_file.parent, "pipe"))


def test_external_data_outside_the_folder_is_not_read(data_file):
    folder = data_file.parent / "model"
    folder.mkdir()
    (folder / "link.bin").symlink_to(data_file)
    for location in ("../weights.bin", str(data_file), "link.bin"):
        with pytest.raises(ann.ParseError, match="outside the model's own folder"):
            ann.read_network(save_external(folder, location))


def test_a_download_cache_may_link_both_files_into_one_folder(data_file):
    snapshot = data_file.parent / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to(save_external(data_file.parent, "model.data"))
    (snapshot / "model.data").symlink_to(data_file)
    np.testing.assert_array_equal(constant_of(ann.read_network(snapshot / "model.onnx")), WEIGHTS)


@pytest.mark.parametrize("shared", [["model.onnx"], ["weights.bin"], ["model.onnx", "weights.bin"]])
def test_hugging_face_s_cache_may_keep_any_file_in_its_shared_store(data_file, shared):
    cache = data_file.parent
    store, blobs, snapshot = cache / "blobs", cache / "repo/blobs", cache / "repo/snapshots/main/onnx"
    for folder in (store, blobs, snapshot):
        folder.mkdir(parents=True)
    (store / ".huggingface-shared-blobs").touch()
    for file in (save_external(cache, data_file.name), data_file):
        (snapshot / file.name).symlink_to(f"../../../blobs/{file.name}")
        if file.name in shared:
            (store / file.name[:2]).mkdir()
            (blobs / file.name).symlink_to(f"../../blobs/{file.name[:2]}/{file.name}")
        file.rename((blobs / file.name).resolve())
    np.testing.assert_array_equal(constant_of(ann.read_network(snapshot / "model.onnx")), WEIGHTS)

    (blobs / data_file.name).unlink()
    data_file.write_bytes(b"pad" + WEIGHTS.tobytes())
    (blobs / data_file.name).symlink_to(data_file)
    with pytest.raises(ann.ParseError, match="outside the model's own folder"):
        ann.read_network(snapshot / "model.onnx")


@pytest.mark.parametrize(
    ("dims", "error", "problem"),
    [
        ([3], ann.ParseError, "needs 12 bytes"),
        ([-2], ann.ParseError, "negative"),
        ([2**40], ann.UnsupportedError, "limit"),
    ],
)
def test_a_shape_that_the_data_does_not_fit(dims, error, problem):
    with pytest.raises(error, match=problem):
        load(with_constant(onnx.TensorProto(name="w", dims=dims, data_type=1, raw_data=bytes(8))))


SAMPLE = model(
    [
        node("Conv", "x w", "a", pads=(1, 1, 1, 1), strides=(2, 2)),
        node("Resize", "a _ scales", "b", mode="linear"),
        node("MaxPool", "b", "c", kernel_shape=(2, 2)),
        node("QuantizeLinear", "c scale", "d"),
        node("Reshape", "d shape", "y"),
    ],
    {
        "x": Fed(floats(1, 1, 4, 4), (0,)),
        "w": floats(2, 1, 2, 2),
        "scales": np.float32([1, 1, 2, 2]),
        "scale": np.float32(0.1),
        "shape": ints(0, -1),
    },
).SerializeToString()


def test_every_cut_of_a_file_is_refused():
    for length in range(len(SAMPLE) - 40):
        with pytest.raises(ann.ParseError):
            ann.read_network(SAMPLE[:length])


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), min_size=1, max_size=3))
def test_changed_bytes_give_a_result_or_our_error(changes):
    damaged = bytes(changes.get(position, byte) for position, byte in enumerate(SAMPLE))
    with contextlib.suppress(ann.ArmnnError):
        assert all(isinstance(each, np.ndarray) for each in ann.load(damaged).run(floats(1, 1, 4, 4)))


def test_metadata_props_are_kept():
    proto, _ = single("Relu", Fed(floats(2)))
    assert load(proto).metadata["properties"] == {}
    onnx.helper.set_model_props(proto, {"names": "{0: 'émeu'}", "empty": ""})
    assert load(proto).metadata["properties"] == {"names": "{0: 'émeu'}", "empty": ""}


def test_onnx_runtimes_domain_need_not_be_imported():
    proto, inputs = single("com.microsoft.Gelu", Fed(floats(5)))
    del proto.opset_import[1:]
    assert_agrees(proto, inputs)


def test_a_long_attribute_serves_as_a_short_one_does():
    assert_agrees(*single("Constant", value_ints=list(range(-9, 3000))))
