"""The labels that come with a model. Few programs ask for them, so they are unpacked and decoded on first use."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from armnn_py.errors import InvalidArgumentError, ParseError
from armnn_py.formats.archive import Archive
from armnn_py.graph import Network
from armnn_py.graph.metadata import Unread

# Ultralytics writes "names"; the others are usual where people add the names themselves.
_PROPERTIES = ("names", "class_names", "classes", "class_labels", "labels", "id2label", "categories")
_MOST_CLASSES = 1 << 20


def attach_labels(network: Network, appended: bytes, label_file: bytes) -> None:
    """`appended` ends in the zip archive that TFLite's metadata tools add, if any. Its labels come first."""
    metadata = network.lazy_metadata
    properties = {key.lower(): text for key, text in metadata.get("properties", {}).items()}
    if appended or label_file:
        metadata.setdefault("labels", Unread(partial(_read_labels, appended, label_file)))
        metadata["labels_are_lines"] = isinstance(metadata["labels"], Unread)
    elif texts := [properties[key] for key in _PROPERTIES if key in properties]:
        metadata.setdefault("labels", Unread(partial(_listed_names, texts)))


def _listed_names(texts: list[str]) -> list[str]:
    """From the first text that is a list or a dict of names, or names on lines or between commas."""
    from armnn_py.formats.label_literals import is_literal, names_by_class

    for text in map(str.strip, texts):
        if is_literal(text):
            with suppress(InvalidArgumentError):  # a property may hold anything
                if (by_class := names_by_class(text, "a property")) and max(by_class) < _MOST_CLASSES:
                    return [by_class.get(index, "") for index in range(max(by_class) + 1)]
        elif len(names := text.split("\n" if "\n" in text else ",")) > 1:
            return [name.strip() for name in names]
    return []


def _read_labels(appended: bytes, label_file: bytes) -> list[str]:
    from armnn_py.formats.text import decode_text

    with suppress(ParseError):  # the model runs without the archive, so damage there is no error
        label_file = Archive(appended).label_file() or label_file
    text = (decode_text(label_file) or "").rstrip()
    return [line.strip() for line in text.split("\n")] if text else []
