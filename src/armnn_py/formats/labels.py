"""The labels that come with a model. Few programs ask for them, so they are unpacked and decoded on first use."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from armnn_py.errors import ParseError
from armnn_py.formats.archive import Archive
from armnn_py.graph import Network
from armnn_py.graph.metadata import Unread


def attach_labels(network: Network, appended: bytes, label_file: bytes) -> None:
    """`appended` ends in the zip archive that TFLite's metadata tools add, if any. Its labels come first."""
    if appended or label_file:
        network.lazy_metadata["labels"] = Unread(partial(_read_labels, appended, label_file))


def _read_labels(appended: bytes, label_file: bytes) -> list[str]:
    from armnn_py.formats.text import decode_text

    with suppress(ParseError):  # the model runs without the archive, so damage there is no error
        label_file = Archive(appended).label_file() or label_file
    text = (decode_text(label_file) or "").rstrip()
    return [line.strip() for line in text.split("\n")] if text else []
