"""Reporting a tensor as one line of JSON."""

from __future__ import annotations

import json
import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from armnn_py.atomic import write_atomically
from armnn_py.backends.reference.movement import unless_type_is_kept
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.errors import ArmnnError
from armnn_py.graph import Array
from armnn_py.layers.debug import DebugDescriptor

_DEFAULT_FOLDER = "ArmNNIntermediateLayerOutputs"
_NOT_FINITE = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}


def _numbers(x: Array) -> str:
    """Nested lists, with floats as short as their type allows. JSON has no NaN or infinity, so those are strings."""
    if x.dtype.kind == "c":
        x = np.stack([x.real, x.imag], axis=-1)
    if x.dtype.kind != "f":
        return str((x.astype(np.uint8) if x.dtype == bool else x).tolist())
    text = str(x.astype(str).tolist()).replace("'", "")
    return re.sub(r"nan|-?inf", lambda match: _NOT_FINITE[match[0]], text)


def _report(descriptor: DebugDescriptor, x: Array) -> str:
    has_range = x.size and x.dtype.kind != "c"
    low, high = (_numbers(np.asarray(find(x))) if has_range else "null" for find in (np.min, np.max))
    return (
        f'{{ "layerGuid": {descriptor.layer_guid}, "layerName": {json.dumps(descriptor.layer_name)}, '
        f'"outputSlot": {descriptor.output_slot}, "shape": {list(x.shape)}, '
        f'"min": {low}, "max": {high}, "data": {_numbers(x)} }}\n'
    )


def _file_name(descriptor: DebugDescriptor) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", descriptor.layer_name).strip("_")[:120] or "layer"
    return f"{name}_{descriptor.layer_guid}_{descriptor.output_slot}.numpy"


def _private_folder() -> Path:
    """Anybody can make files in the temporary folder, so a name there may be taken, or be a link to elsewhere."""
    import tempfile

    for name in (_DEFAULT_FOLDER, f"{_DEFAULT_FOLDER}-{os.geteuid()}"):
        folder = Path(tempfile.gettempdir(), name)
        with suppress(FileExistsError):
            folder.mkdir(0o700)
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
            folder.chmod(0o700)
            return folder
    raise ArmnnError(f"cannot write the debug output: {folder} is not a folder of yours; give debug_to_file another")


def _write(folder: str, name: str, text: str) -> None:
    path = (Path(folder) if folder else _private_folder()) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():  # the user did not choose this name, so whatever it leads to is not ours to replace
        path.unlink()
    write_atomically(path, text.encode("ascii"))


@implements(DebugDescriptor, refusal=unless_type_is_kept, has_effects=True)
def debug(node: Node[DebugDescriptor], x: Array) -> Array:
    descriptor = node.descriptor
    if descriptor.folder is None:
        sys.stdout.write(_report(descriptor, x))  # one write, so that lines from several threads do not mix
        return x
    try:
        _write(descriptor.folder, _file_name(descriptor), _report(descriptor, x))
    except OSError as error:
        raise ArmnnError(f"cannot write the debug output {error.filename}: {error.strerror}") from error
    return x
