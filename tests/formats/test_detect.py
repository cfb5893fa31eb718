import gzip
import io
import json
import pickle
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import Fed, model, node
from tests.support.shared import SHARED, needs_shared
from tests.support.tflite import ModelBuilder, mobilenet, random_input

MODEL = mobilenet("int8", size=8)


def zipped(files, prefix=b"", method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO(prefix)
    with zipfile.ZipFile(buffer, "a", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


LOADABLE = {
    "bare": (MODEL, None),
    "gzip": (gzip.compress(MODEL), None),
    "zip": (zipped({"a/m.tflite": MODEL, "__MACOSX/a/._m.tflite": "?", "labelmap.txt": "x\ny\n"}), ["x", "y"]),
    "task": (zipped({"detector.tflite": MODEL}, b"\0\0", zipfile.ZIP_STORED), None),
    "prefixed zip": (b"\0\0" + zipped({"m.tflite": MODEL}), None),
    "tar": (tarred({"m/frozen.pb": b"?", "m/m.tflite": MODEL}), None),
    "metadata": (zipped({"vocab.txt": "no", "labels.txt": "\ufeffcat\r\n\r\nhéron\r\n"}, MODEL), ["cat", "", "héron"]),
    "windows labels": (zipped({"labels.txt": "héron\r\nœuf".encode("cp1252")}, MODEL), ["héron", "œuf"]),
    "joined metadata": (MODEL + zipped({"labels.txt": "猫\n犬".encode("utf-16")}), ["猫", "犬"]),
    "no labels": (zipped({"vocab.txt": "no"}, MODEL), None),
    "damaged metadata": (MODEL + zipped({"labels.txt": "cat"})[40:], None),
}


@pytest.mark.parametrize("kind", LOADABLE)
def test_it_loads_whatever_its_name(kind, tmp_path):
    content, labels = LOADABLE[kind]
    path = tmp_path / "mon modèle 模型.onnx"
    path.write_bytes(content)
    loaded = ann.load(path)
    path.write_bytes(bytes(len(content)))  # the model no longer depends on the file
    x = random_input(loaded.inputs[0])
    np.testing.assert_array_equal(loaded.run(x), ann.load(MODEL).run(x))
    assert loaded.metadata.get("labels") == labels


def test_unread_labels_travel_without_the_weights():
    builder = ModelBuilder()
    weights = builder.constant(np.ones(100_000, np.float32))
    content = zipped({"labels.txt": "cat\ndog"}, builder.finish(builder.operator("ADD", [builder.input([1]), weights])))
    network = ann.read_network(content)
    assert len(pickle.dumps(network.lazy_metadata)) < 2000
    copies = [pickle.loads(pickle.dumps(ann.load(network))), network.copy(), ann.optimize(network), network]
    assert [each.metadata["labels"] for each in copies] == [["cat", "dog"]] * 4
    assert json.loads(json.dumps(ann.load(content).metadata))["labels"] == ["cat", "dog"]


def test_loading_neither_unpacks_nor_decodes_labels(tmp_path):
    (path := tmp_path / "model").write_bytes(LOADABLE["metadata"][0])
    program = "import sys, numpy; old = set(sys.modules); import armnn_py; armnn_py.load(sys.argv[1]); "
    command = [sys.executable, "-c", program + "print(*set(sys.modules) - old)", path]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "armnn_py.formats.labels" in loaded
    assert not loaded & {"zipfile", "charset_normalizer"}


@pytest.mark.parametrize("producer", ["", "ARMNN", "TFL3", "ORTModule", 'tool{"', "x" * 252 + "ustar"])
@pytest.mark.parametrize("padding", range(4))
def test_onnx_is_never_taken_for_another_format(producer, padding):
    """Its first bytes, read as a FlatBuffer's offset, lead to 1.2 MB, where these weights look like a table."""
    proto = model([node("Add", "x w", "y")], {"x": Fed(np.int32([0])), "w": np.full(400_000, 8, np.int32)})
    proto.producer_name, proto.producer_version = producer, "1" * padding
    assert len(ann.read_network(proto.SerializeToString())) == 4


REFUSED = {
    "empty": (b"", "is empty"),
    "zeros": (bytes(9000), "unfinished download"),
    "few bytes": (MODEL[:6], "cut short"),
    "cut": (MODEL[: len(MODEL) // 2], "cut short"),
    "cut gzip": (gzip.compress(MODEL)[:500], "cut short.*download it again"),
    "cut zip": (zipped({"m.tflite": MODEL})[:500], "cut short.*download it again"),
    "corrupt zip": (zipped({"m.tflite": MODEL}, b"", zipfile.ZIP_STORED).replace(b"TFL3", b"TFL4"), "damaged.*CRC"),
    "lzma zip": (zipped({"m.tflite": MODEL}, b"", zipfile.ZIP_LZMA), "rare way"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
    "page": (b"\n\n<!DOCTYPE html>\n<html lang='en'><head>", "web page.*raw"),
    "text": (b"404: Not Found\n", "text.*404"),
    "hdf5": (b"\x89HDF\r\n\x1a\n" + bytes(99), "Keras.*from_keras_model"),
    "keras": (zipped({"config.json": "{}", "model.weights.h5": "?"}), "Keras.*from_keras_model"),
    "torch": (zipped({"model/data.pkl": "?", "model/version": "3"}), "PyTorch.*torch.onnx.export"),
    "pickle": (pickle.dumps({"weights": [1.0] * 9}, 4), "PyTorch or pickle"),
    "saved model": (b"\x08\x01\x12\xa0\x8f\x01\n\x90\x01\x12\x07unknown\x22\x05serve", "SavedModel.*from_saved_model"),
    "zipped saved model": (tarred({"saved_model.pb": b"?", "variables/x": b"?"}), "SavedModel"),
    "photo": (b"\xff\xd8\xff\xe0" + bytes(99), "an image"),
    "two models": (zipped({"a.tflite": MODEL, "b.tflite": MODEL}), "2 models.*'a.tflite', 'b.tflite'"),
    "no model": (zipped({"a\nb": "?", "c": "?"}), "has no .tflite"),
    "bomb": (gzip.compress(bytes(40 << 20), 1), "unpacks to over"),
    "nested": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(MODEL)))), "archive of archives"),
    "noise": (np.random.default_rng(1).bytes(999), "not a .tflite, .onnx or .armnn model"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_one_line_names_the_file_and_the_cause(kind, tmp_path):
    content, message = REFUSED[kind]
    (path := tmp_path / "model.tflite").write_bytes(content)
    with pytest.raises(ann.ParseError, match=message) as caught:
        ann.read_network(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "message"), [("saved_model.pb", "SavedModel"), ("a.onnx", "folder.*'a.onnx'"), ("notes", "has no")]
)
def test_a_folder(name, message, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(ann.ParseError, match=message):
        ann.read_network(tmp_path)


def test_a_zip64_archive_as_pytorch_writes(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    with pytest.raises(ann.ParseError, match="PyTorch"):
        ann.read_network(zipped({"m/data.pkl": "?", "m/version": "3"}))


def test_a_mutable_buffer_is_copied():
    buffer = bytearray(MODEL)
    network = ann.read_network(buffer)
    buffer[:] = bytes(len(buffer))
    assert all(layer.output.value.any() for layer in network if layer.type == "Constant")


def test_other_sources(tmp_path):
    with pytest.raises(FileNotFoundError):
        ann.read_network(tmp_path / "absent.tflite")
    with pytest.raises(ann.InvalidArgumentError, match="path or from bytes, not int"):
        ann.read_network(3)


@needs_shared
def test_arm_nn_s_own_files_have_no_identifier():
    content = (SHARED / "models" / "armnn_mock_model_uint8.armnn").read_bytes()
    assert len(ann.read_network(content).inputs) == 1
    with pytest.raises(ann.ParseError, match="cut short"):
        ann.read_network(content[: len(content) // 2])
