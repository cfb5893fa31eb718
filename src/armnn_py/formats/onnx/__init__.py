"""Reads ONNX models.

`document` parses the file, `scope` walks its graphs, and the functions in `operators/` turn each node into layers.
"""

from __future__ import annotations

from armnn_py.formats.onnx.document import parse
from armnn_py.formats.onnx.external import DataFiles
from armnn_py.formats.onnx.scope import translate
from armnn_py.graph import Network


def read(data: memoryview, data_files: DataFiles | None = None, *, stand_in_for_unsupported: bool = False) -> Network:
    """Translates a model, whose weights stay views of `data`. If that is writable, they are moved into alignment."""
    document = parse(data, data_files or DataFiles())
    labels: dict[str, object] = {}
    if "ai.onnx.ml" in document.opsets:
        from armnn_py.formats.onnx.class_labels import with_plain_labels

        graph, labels = with_plain_labels(document.graph)
        document = document._replace(graph=graph)
    network = translate(document, stand_in_for_unsupported)
    network.metadata.update(document.metadata | labels)
    return network
