"""Reads ONNX models.

`document` parses the file, `scope` walks its graphs, and the functions in `operators/` turn each node into layers.
"""

from __future__ import annotations

from pathlib import Path

from armnn_py.formats.onnx.document import parse
from armnn_py.formats.onnx.scope import translate
from armnn_py.graph import Network

__all__ = ["looks_like_onnx", "read"]

_IR_VERSION_KEY = 0x08
_LATER_KEYS = b"\x12\x1a\x22\x28\x32\x3a\x42\x72"


def looks_like_onnx(data: memoryview) -> bool:
    """The format has no signature, but its writers start with a small IR version and go on to another known field."""
    return len(data) > 2 and data[0] == _IR_VERSION_KEY and data[1] < 64 and data[2] in _LATER_KEYS


def read(
    data: memoryview,
    folder: Path | None = None,
    *,
    linked_folder: Path | None = None,
    stand_in_for_unsupported: bool = False,
) -> Network:
    """Translates a model, whose weights stay views of `data`. If that is writable, they are moved into alignment.

    External data is read from `folder` only. Where the model file is itself a link, as in a download
    cache, its data files may be links into the `linked_folder` where it really is.
    """
    folders = [] if folder is None else [folder, linked_folder or folder]
    document = parse(data, folders)
    labels: dict[str, object] = {}
    if "ai.onnx.ml" in document.opsets:
        from armnn_py.formats.onnx.class_labels import with_plain_labels

        graph, labels = with_plain_labels(document.graph)
        document = document._replace(graph=graph)
    network = translate(document, stand_in_for_unsupported)
    network.metadata.update(labels, properties=document.properties)
    return network
