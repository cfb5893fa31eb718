"""Arm NN's own file format."""

from __future__ import annotations

from armnn_py.errors import InvalidArgumentError
from armnn_py.formats.armnn.reader import read
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import Network

__all__ = ["read", "serialize"]


def serialize(network: Network, target: str | None = None) -> bytes:
    """The file for a static network, in the newest schema or for Arm NN "20.08". The network is not changed."""
    from armnn_py.formats.armnn.lowering import lower
    from armnn_py.formats.armnn.writer import Writer

    if target is not None and target not in list(Target):
        raise InvalidArgumentError(f"the target is {' or '.join(repr(each.value) for each in Target)}, not {target!r}")
    writer = Writer(Target(target or Target.NEWEST))
    lower(network, writer.target).execute_strategy(writer)
    return writer.data
