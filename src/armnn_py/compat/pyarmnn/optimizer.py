"""Choosing backends, and optimising a network for them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import armnn_py as ann
from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.backends.registry import absence_by_id, present_backends
from armnn_py.compat.pyarmnn.network import INetwork
from armnn_py.compat.pyarmnn.options import BackendId, OptimizerOptions, native_options
from armnn_py.compat.pyarmnn.translation import native_network


class IDeviceSpec:
    def GetSupportedBackends(self) -> tuple[BackendId, ...]:
        return tuple(map(BackendId, ann.available_backends()))

    def __repr__(self) -> str:
        return f"IDeviceSpec {{ supportedBackends: [{', '.join(map(str, self.GetSupportedBackends()))}]}}"


class IOptimizedNetwork:
    """Its model is made at once, so that `Optimize` is what reports a faulty network."""

    def __init__(self, network: ann.Network, backends: Sequence[str], options: ann.OptimizerOptions) -> None:
        self.network, self._backends, self._options = network, backends, options
        self._unused = [self._load()]

    def _load(self) -> ann.Model:
        return ann.load(self.network, backends=self._backends, options=self._options)

    def take_model(self) -> ann.Model:
        """A model of the caller's own, which shares no state."""
        return self._unused.pop() if self._unused else self._load()

    def SerializeToDot(self, fileName: str | os.PathLike[str]) -> None:
        text = ann.to_dot(ann.optimize(self.network, self._backends, self._options), title="Optimized")
        try:
            Path(fileName).write_text(text, encoding="utf-8")
        except OSError as error:
            raise ann.ArmnnError(f"Failed to open dot file {os.fspath(fileName)}: {error.strerror}") from None


def Optimize(
    network: INetwork,
    backendPreferences: Sequence[BackendId | str],
    deviceSpec: IDeviceSpec,
    options: OptimizerOptions | None = None,
) -> tuple[IOptimizedNetwork, tuple[str, ...]]:
    """Gives the optimised network and Arm NN's warnings, of which there are none here."""
    if not backendPreferences:
        raise ann.InvalidArgumentError("Invoked Optimize with no backends specified")
    wanted = list(map(str, backendPreferences))
    backends = list(present_backends(wanted))
    if not backends:
        reasons = "".join(f". {name} is absent: {reason}" for name in wanted if (reason := absence_by_id(name)))
        raise ann.UnsupportedError(
            f"None of the preferred backends [{' '.join(wanted)} ] are supported. "
            f"Current platform provides [{' '.join(map(str, deviceSpec.GetSupportedBackends()))} ]{reasons}"
        )
    if "CpuAcc" in backends or "GpuAcc" in backends:  # in Arm NN these run nearly every layer, so add fallbacks
        backends += DEFAULT_BACKENDS
    backends = list(dict.fromkeys(backends))
    settings = native_options(options or OptimizerOptions(), backends)
    return IOptimizedNetwork(native_network(network), backends, settings), ()
