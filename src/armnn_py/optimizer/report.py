"""What the optimizer tells of its work: the time of each pass, and the layers that fell back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from armnn_py.backends.base import Fallback
from armnn_py.graph import Network


class PassProfile(NamedTuple):
    """One pass: how long it took, and how often it made each kind of change."""

    name: str
    seconds: float
    changes: Mapping[str, int]


class OptimizedNetwork(Network):
    """A network whose layers have backends."""

    def __init__(self, network: Network, fallbacks: tuple[Fallback, ...], profile: tuple[PassProfile, ...]) -> None:
        vars(self).update(vars(network))
        self.lazy_metadata = {**network.lazy_metadata, "fallbacks": fallbacks, "profile": profile}

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        """The layers that an earlier backend declined, and why."""
        return tuple(self.lazy_metadata["fallbacks"])

    @property
    def profile(self) -> tuple[PassProfile, ...]:
        """Each pass in order, under `profiling_enabled`; otherwise empty."""
        return tuple(self.lazy_metadata["profile"])
