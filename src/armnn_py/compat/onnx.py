"""ONNX's backend interface, for programs and test runners written against `onnx.backend.base.Backend`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, Self, runtime_checkable

from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.formats import Source, read_network
from armnn_py.graph import Array
from armnn_py.runtime.model import Inputs, Model

__all__ = ["BackendRep", "Outputs", "is_compatible", "prepare", "run_model", "supports_device"]


@runtime_checkable
class _ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class Outputs(tuple[Array, ...]):
    """A run's results, by position or by name."""

    _names: list[str]

    def __new__(cls, arrays: Sequence[Array], names: Sequence[str] = ()) -> Self:
        outputs = super().__new__(cls, arrays)
        outputs._names = list(names)
        return outputs

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self._names:
            raise KeyError(f"the model has no output {key!r}, only {self._names}")
        return super().__getitem__(self._names.index(key) if isinstance(key, str) else key)


class BackendRep:
    """A prepared model. `model` is the Model that runs it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, inputs: Inputs) -> Outputs:
        """Takes an array, a sequence of arrays or a dict by name."""
        return Outputs(self.model.run(inputs), [output.name for output in self.model.outputs])


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(model: _ModelProto | Source, device: str = "CPU", **options: Any) -> BackendRep:
    """Loads an `onnx.ModelProto`, a path or bytes. The options are those of `armnn_py.load`."""
    if not supports_device(device):
        raise InvalidArgumentError(f"the device must be 'CPU', not {device!r}")
    return BackendRep(Model(_source(model), **options))


def run_model(model: _ModelProto | Source, inputs: Inputs, device: str = "CPU", **options: Any) -> Outputs:
    return prepare(model, device, **options).run(inputs)


def is_compatible(model: _ModelProto | Source, device: str = "CPU") -> bool:
    """Whether every operator of the model is implemented."""
    try:
        read_network(_source(model))
    except UnsupportedError:
        return False
    return supports_device(device)


def _source(model: _ModelProto | Source) -> Source:
    return model.SerializeToString() if isinstance(model, _ModelProto) else model
