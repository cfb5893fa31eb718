"""The weights of the LSTM layers."""

from __future__ import annotations

from collections.abc import Iterable

import armnn_py as ann
from armnn_py.compat.pyarmnn.tensors import ConstTensor


def field_name(parameter: str) -> str:
    return "m_" + parameter.title().replace("_", "")


class _InputParams:
    def _declare(self, parameters: Iterable[str]) -> None:
        vars(self).update(dict.fromkeys(map(field_name, parameters)))

    def tensor(self, parameter: str) -> ConstTensor | None:
        """A field, by armnn_py's name for it."""
        tensor: ConstTensor | None = getattr(self, field_name(parameter))
        return tensor


class LstmInputParams(_InputParams):
    def __init__(self) -> None:
        everything = ann.LstmDescriptor(
            cifg_enabled=False, peephole_enabled=True, projection_enabled=True, layer_norm_enabled=True
        )
        self._declare(everything.parameter_names())


class QuantizedLstmInputParams(_InputParams):
    def __init__(self) -> None:
        self._declare(ann.QuantizedLstmDescriptor().parameter_names())
