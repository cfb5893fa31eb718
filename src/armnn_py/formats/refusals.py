"""The one error in which a writer lists all that its format cannot hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from armnn_py.errors import UnsupportedError


def refuse_layers(heading: str, names_by_reason: Mapping[str, Sequence[str]]) -> None:
    """Raises, unless there is no reason."""
    lines = [f"\n  {why} ({len(names)} layer(s), first {names[0]!r})" for why, names in names_by_reason.items()]
    if lines:
        raise UnsupportedError(f"{heading}:{''.join(lines)}")
