"""Looking at a tensor while the network runs."""

from __future__ import annotations

from armnn_py.graph import Descriptor


class DebugDescriptor(Descriptor):
    """Passes its input on, and prints it as a line of JSON that names the layer and slot that made it.

    With a `folder`, which is made if need be, the line goes to `<name>_<guid>_<slot>.numpy` there instead.
    An empty one stands for a private folder in the temporary one.
    """

    layer_name: str = ""
    layer_guid: int = 0
    output_slot: int = 0
    folder: str | None = None
