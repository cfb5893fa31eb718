"""Reporting a tensor. Quantised data appears as it is stored."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.errors import ArmnnError
from armnn_py.graph import Array
from armnn_py.layers.debug import DebugDescriptor


@implements(DebugDescriptor)
def debug(node: Node[DebugDescriptor], x: Array) -> Array:
    descriptor = node.descriptor
    report = {
        "layerGuid": descriptor.layer_guid,
        "layerName": descriptor.layer_name,
        "outputSlot": descriptor.slot_index,
        "shape": x.shape,
        "min": _plain(np.asarray(x.min())) if x.size else None,
        "max": _plain(np.asarray(x.max())) if x.size else None,
        "data": _plain(x),
    }
    line = json.dumps(report) + "\n"
    if descriptor.folder is None:
        sys.stdout.write(line)
    else:
        # Names need not be unique or harmless, so the number identifies the file and the name is only a hint.
        hint = re.sub(r"[^A-Za-z0-9_-]", "_", descriptor.layer_name)[-100:]
        _write(Path(descriptor.folder, f"{descriptor.layer_guid}_{hint}_{descriptor.slot_index}.json"), line)
    return x


def _plain(values: Array) -> Any:
    """Nested lists. JSON has no complex numbers, infinities or NaN, so those become strings."""
    if values.dtype.kind == "c":
        return values.astype(str).tolist()
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        return np.where(finite, values.astype(object), values.astype(str).astype(object)).tolist()
    return values.tolist()


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{os.getpid()}_{threading.get_ident()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, encoding="ascii")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ArmnnError(f"debug_to_file cannot write {str(path)!r}: {error.strerror}") from None
