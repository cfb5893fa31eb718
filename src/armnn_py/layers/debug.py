"""The layer that the `debug` options put after every other."""

from __future__ import annotations

from armnn_py.graph import Descriptor


class DebugDescriptor(Descriptor):
    """Passes its input on, and reports it as one line of JSON: on standard output, or in a file in `folder`."""

    layer_guid: int = 0
    layer_name: str = ""
    slot_index: int = 0
    folder: str | None = None
