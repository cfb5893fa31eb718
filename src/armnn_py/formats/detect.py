"""Tells from its content what a file is, and names the remedy when it is not a model that we read."""

from __future__ import annotations

import struct
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, NoReturn

from armnn_py.errors import ParseError
from armnn_py.formats.archive import Archive, starts_as_archive


class Format(StrEnum):
    TFLITE = "TFLite"
    ONNX = "ONNX"
    ARMNN = "Arm NN"


class ModelData(NamedTuple):
    format: Format
    data: memoryview
    path: Path | None  # unless it came from bytes or an archive
    label_file: bytes = b""  # from the archive that held it


_ARCHIVE_DEPTH = 3  # a .task bundle in a .tar.gz
_ONNX_VERSION_KEY, _ONNX_LATER_KEYS = 0x08, b"\x12\x1a\x22\x28\x32\x3a\x42\x72"
MODEL_SUFFIXES = (".tflite", ".onnx", ".armnn", ".task")

_KERAS = "this is a Keras model; convert it with tf.lite.TFLiteConverter.from_keras_model"
_PYTORCH = "this is a PyTorch or pickle file; export the model with torch.onnx.export"
_SAVED_MODEL = "this is a TensorFlow SavedModel; convert it with tf.lite.TFLiteConverter.from_saved_model"
_PACKED = "this is an archive that we cannot open; unpack it and load the model inside"
_NOT_A_MODEL = "this is {}, not a model; check the order of the arguments"

# (offset, magic bytes, message)
_FOREIGN = (
    (0, b"version https://git-lfs", "this is a Git LFS pointer, not the model; fetch the file with `git lfs pull`"),
    (0, b"\x89HDF\r\n", _KERAS),
    (0, b"\x80\x02\x8a\x0a", _PYTORCH),
    (0, b"\x80\x02c", _PYTORCH),
    (0, b"\x80\x04\x95", _PYTORCH),
    (0, b"\x80\x05\x95", _PYTORCH),
    (4, b"ORTM", "this is in ONNX Runtime's own .ort format; load the .onnx file that it was made from"),
    (4, b"TOSA", "this is a TOSA file, which we write but do not run; load the model that it was made from"),
    (4, b"ET12", "this is an ExecuTorch program; export the model with torch.onnx.export"),
    (0, b"GGUF", "this is a GGUF file for llama.cpp; use an ONNX or TFLite export of the model"),
    (8, b'{"', "this is a safetensors file, which has weights but no graph; export the model to ONNX"),
    (0, b"\xfd7zXZ", _PACKED),
    (0, b"7z\xbc\xaf", _PACKED),
    (0, b"BZh", _PACKED),
    (0, b"Rar!", _PACKED),
    (0, b"\x28\xb5\x2f\xfd", _PACKED),
    (0, b"\x89PNG", _NOT_A_MODEL.format("an image")),
    (0, b"\xff\xd8\xff", _NOT_A_MODEL.format("an image")),
    (0, b"\x93NUMPY", _NOT_A_MODEL.format("a numpy array")),
)


def find_model(data: memoryview, path: Path | None, depth: int = 0) -> ModelData:
    """The model that the data is, or the only one that it holds."""
    head = bytes(data[:4096])
    if _starts_as_onnx(head):  # first, since its names and weights may spell any other format's signature
        return ModelData(Format.ONNX, data, path)
    if head[4:8] == b"TFL3":
        return ModelData(Format.TFLITE, data, path)
    if starts_as_archive(head):
        return _find_in_archive(data, depth)
    if problem := _foreign_file(head):
        raise ParseError(problem)
    if head[4:8] == b"ARMN" or _has_root_table(data):
        return ModelData(Format.ARMNN, data, path)
    if len(data) < 32 or head[:4] == b"\4\0\0\0":  # Arm NN's root table, whose layout is at the end
        raise ParseError(f"the file ends after {len(data):,} bytes; if it was a download, it was cut short")
    raise ParseError(f"this is not a .tflite, .onnx or .armnn model: it starts with {head[:12]!r}")


def refuse_folder(folder: Path) -> NoReturn:
    names = sorted(path.name for path in folder.iterdir())
    if models := _model_names(names):
        raise ParseError(f"this is a folder; name a model in it: {_listing(models)}")
    raise ParseError(_foreign_collection(names) or "this is a folder, and has no .tflite, .onnx or .armnn file")


def _starts_as_onnx(head: bytes) -> bool:
    """The format has no signature, but its writers start with a small IR version and go on to another known field.

    Version 1 would be a SavedModel's. A FlatBuffer never starts so, since its root lies near the front.
    """
    return len(head) > 2 and head[0] == _ONNX_VERSION_KEY and 1 < head[1] < 64 and head[2] in _ONNX_LATER_KEYS


def _find_in_archive(data: memoryview, depth: int) -> ModelData:
    if depth == _ARCHIVE_DEPTH:
        raise ParseError("this is an archive of archives; unpack it and load the model inside")
    archive = Archive(bytes(data))
    models = _model_names(archive.names)
    if len(models) > 1:
        raise ParseError(f"this archive holds {len(models)} models; unpack it and load one of {_listing(models)}")
    if not models and (problem := _foreign_collection(archive.names)):
        raise ParseError(problem)
    if not models and len(archive.names) != 1:
        raise ParseError(f"this archive has no .tflite, .onnx or .armnn file, only: {_listing(archive.names)}")
    model = find_model(memoryview(archive.read((models or archive.names)[0])), None, depth + 1)
    return model._replace(label_file=model.label_file or archive.label_file())


def _foreign_file(head: bytes) -> str | None:
    if not head:
        return "the file is empty; download or export the model again"
    if len(head) >= 32 and not head.strip(b"\0"):
        return "the file starts with zeros only, as an unfinished download does; fetch it again"
    for offset, magic, problem in _FOREIGN:
        if head.startswith(magic, offset):
            return problem
    if head.startswith(b"\x08\x01\x12") and any(word in head for word in (b"serve", b"dtype", b"tensorflow")):
        return _SAVED_MODEL
    if head.startswith(b"\n") and b"\x12\x0bPlaceholder" in head:
        return "this is a frozen TensorFlow graph; convert it with tf.compat.v1.lite.TFLiteConverter.from_frozen_graph"
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.startswith(b"<") and any(tag in text.lower() for tag in (b"<!doctype html", b"<html", b"<head", b"<body")):
        return "this is a web page, not the model; download the file through the page's raw or download link"
    if text and not text.translate(None, b"\t\n\r" + bytes(range(32, 256))) and text[:16].isascii():
        return f"this is text, not a model; it starts with {text[:60].decode(errors='replace')!r}"
    return None


def _foreign_collection(names: list[str]) -> str | None:
    """What a folder or an archive of these files is, if it is another framework's model."""
    files = {name.rpartition("/")[2] for name in names}
    if files & {"saved_model.pb", "saved_model.pbtxt"}:
        return _SAVED_MODEL
    if "model.weights.h5" in files:
        return _KERAS
    return _PYTORCH if files & {"data.pkl", "pytorch_model.bin"} else None


def _has_root_table(data: memoryview) -> bool:
    """Arm NN writes no identifier, so this looks for a small root table."""
    try:
        (root,) = struct.unpack_from("<I", data)
        vtable = root - struct.unpack_from("<i", data, root)[0]
        size: int = struct.unpack_from("<H", data, max(vtable, 0))[0]
    except (struct.error, OverflowError):
        return False
    return root >= 4 and root % 4 == 0 and vtable >= 4 and size in range(4, 34, 2)


def _model_names(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(MODEL_SUFFIXES)]


def _listing(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "") or "nothing"
