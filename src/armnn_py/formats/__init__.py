"""Model files in and out. Each format's module is imported when a file first needs it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError, ParseError
from armnn_py.formats.archive import ends_as_zip
from armnn_py.formats.detect import Format, ModelData, find_model, refuse_folder
from armnn_py.formats.detections import attach_detections
from armnn_py.formats.labels import attach_labels
from armnn_py.graph import Network
from armnn_py.pages import allocate_divisible

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


def read_network(source: Source, *, signature: str | None = None, stand_in_for_unsupported: bool = False) -> Network:
    """Reads a .tflite, .onnx or .armnn model, bare or in an archive, from a path or from bytes.

    `signature` chooses among the graphs of a TFLite file; the default is its first graph. With
    `stand_in_for_unsupported`, an operator that we lack becomes a StandIn layer instead of an error.
    """
    return read_with_files(source, signature=signature, stand_in_for_unsupported=stand_in_for_unsupported)[0]


def read_with_files(
    source: Source, *, signature: str | None = None, stand_in_for_unsupported: bool = False
) -> tuple[Network, dict[Path, bool]]:
    """As `read_network`, and the files that the model consists of, each with whether it was read."""
    with open_model(source) as model, np.errstate(all="ignore"):  # a file may hold any float
        files = {Path(os.fsdecode(source)): True} if isinstance(source, str | os.PathLike) else {}
        appended = b""
        if model.format is Format.TFLITE:
            from armnn_py.formats import tflite
            from armnn_py.formats.tflite.model_file import ModelFile

            file = ModelFile(model.data)
            network = tflite.read(file, signature=signature, stand_in_for_unsupported=stand_in_for_unsupported)
            appended = bytes(file.after_weights(model.data)) if ends_as_zip(model.data) else b""
        elif signature is not None:
            raise InvalidArgumentError(f"only TFLite files have signatures, and this model is {model.format}")
        elif model.format is Format.ONNX:
            from armnn_py.formats import onnx
            from armnn_py.formats.onnx.external import DataFiles

            data_files = DataFiles(model.path)
            network = onnx.read(model.data, data_files, stand_in_for_unsupported=stand_in_for_unsupported)
            files |= {path: was_read for path, was_read in data_files.named.items() if path not in files}
        else:
            from armnn_py.formats import armnn

            network = armnn.read(model.data.toreadonly())
    attach_detections(network)
    attach_labels(network, appended, model.label_file)
    return network, files


@contextmanager
def open_model(source: Source) -> Iterator[ModelData]:
    """The model's bytes, in memory of our own. A ParseError within the block gains the file's name."""
    if not isinstance(source, str | os.PathLike):
        yield find_model(_own_copy(source), None)
        return
    path = Path(os.fsdecode(source))
    try:
        if path.is_dir():
            refuse_folder(path)
        yield find_model(_read_file(path), path.absolute())
    except ParseError as error:
        raise ParseError(f"{path}: {error}") from None


def _own_copy(source: bytes | bytearray | memoryview) -> memoryview:
    if isinstance(source, bytes):
        return memoryview(source)
    try:
        view = memoryview(source)
    except (TypeError, ValueError):
        raise InvalidArgumentError(f"a model is read from a path or from bytes, not {type(source).__name__}") from None
    copy = allocate_divisible(view.nbytes).data
    copy[:] = view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
    return copy


def _read_file(path: Path) -> memoryview:
    if "\0" in str(path):
        raise InvalidArgumentError("a path cannot hold a null character; give a model's content as bytes, not str")
    if path.is_char_device():
        raise ParseError("this is a device, not a model file")
    with path.open("rb") as file:
        if not (size := os.fstat(file.fileno()).st_size):  # a pipe has no size
            return memoryview(file.read())
        buffer = allocate_divisible(size).data
        return buffer[: file.readinto(buffer)]
