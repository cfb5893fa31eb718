import os

import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import deferred_reshape, mobilenet, noise, one_layer, positive_values


@pytest.mark.parametrize("target", [None, "20.08"])
@pytest.mark.parametrize(("given", "shape"), [(None, (1, 16, 16, 3)), ({"image": (2, 16, 16, 3)}, (2, 16, 16, 3))])
def test_a_written_network_is_static_and_gives_the_same_answer(tmp_path, target, given, shape):
    network, path = mobilenet((-1, 16, 16, 3)), tmp_path / "a model é.armnn"
    ann.write_network(network, path, target=target, input_shapes=given)
    assert network.inputs[0].output.shape[0] == -1
    written, original = (ann.load(source, backends="CpuRef") for source in (path, network))
    assert written.inputs[0].shape == shape
    np.testing.assert_allclose(written.run(noise(*shape)), original.run(noise(*shape)), atol=1e-5)


def test_a_deferred_layer_is_written_as_what_it_becomes(tmp_path):
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((6,)))
    network.add_output(deferred_reshape(network, x, network.add_constant([2, 3])))
    ann.write_network(network, tmp_path / "model")
    assert [layer.type for layer in ann.read_network(tmp_path / "model")] == ["Input", "Reshape", "Output"]


@pytest.mark.parametrize(
    ("name", "target"), [("a.onnx", None), ("a.TFLITE", None), ("a.armnn", "tosa"), ("a.tosa", "20.08")]
)
def test_a_name_of_another_format_is_refused_and_its_file_kept(tmp_path, name, target):
    (tmp_path / name).write_bytes(b"the original")
    with pytest.raises(ann.InvalidArgumentError, match=name):
        ann.write_network(mobilenet((1, 16, 16, 3)), tmp_path / name, target=target)
    assert (tmp_path / name).read_bytes() == b"the original"


@pytest.mark.parametrize("function", [ann.to_dot, ann.optimize, ann.with_quantized_io])
def test_a_path_in_place_of_a_network_names_the_remedy(function):
    with pytest.raises(ann.InvalidArgumentError, match="not str; read_network makes one"):
        function("model.onnx")


def test_an_image_that_cannot_be_one_pixel_asks_for_its_size(tmp_path):
    network = ann.Network()
    image = network.add_input(ann.TensorInfo((1, 1, -1, -1)))
    network.add_output(network.add(ann.Convolution2dDescriptor(), image, noise(1, 1, 3, 3)))
    with pytest.raises(ann.LayerValidationError, match="choose them with input_shapes"):
        ann.write_network(network, tmp_path / "model")


def test_a_failure_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    path, network = tmp_path / "model", ann.Network()
    path.write_bytes(b"old")
    network.add_output(positive_values(network, network.add_input(ann.TensorInfo((3,)))))
    with pytest.raises(ann.UnsupportedError, match="depend on computed data"):
        ann.write_network(network, path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left on device: .*model'"):
        ann.write_network(one_layer(), path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model", b"old")]


def test_a_link_and_the_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    ann.write_network(one_layer(), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(ann.read_network(real))) == (True, 0o600, 3)


def test_a_missing_folder_is_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/model\.armnn"):
        ann.write_network(one_layer(), tmp_path / "absent" / "model.armnn")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(tmp_path):
    (path := tmp_path / "served").touch(0o640)
    os.chown(path, 1234, 4321)
    ann.write_network(one_layer(), path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 4321, 0o640)


def test_a_loop_of_links_is_pythons_own_error(tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    with pytest.raises(OSError, match="symbolic links"):
        ann.write_network(one_layer(), loop)


@pytest.mark.parametrize("target", [{}, {"target": "20.08"}])
@pytest.mark.parametrize(
    "descriptor", [ann.TileDescriptor((2, 1)), ann.PadDescriptor(((1, 1), (0, 2)), 0, "wrap")], ids=repr
)
def test_a_moved_tensor_of_another_scale_is_requantised(tmp_path, target, descriptor):
    network, x = ann.Network(), np.uint8([[0, 20, 40], [60, 80, 100]])
    given = network.add_input(ann.TensorInfo(x.shape, "uint8", ann.Quantization(1.0)))
    network.add_output(network.add(descriptor, given, output_info=ann.TensorInfo(None, "uint8", ann.Quantization(0.5))))
    ann.write_network(network, tmp_path / "model.armnn", **target)
    (result,) = ann.load(tmp_path / "model.armnn").run(x)
    np.testing.assert_array_equal(result, ann.load(network, backends="CpuRef").run(x)[0])
    assert result.max() == 200
