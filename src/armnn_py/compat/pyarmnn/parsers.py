"""The TFLite and ONNX parsers and the deserializer."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TypeAlias

import armnn_py as ann
from armnn_py.compat.pyarmnn.bindings import Bindings
from armnn_py.compat.pyarmnn.network import INetwork
from armnn_py.compat.pyarmnn.tensors import Binding

File: TypeAlias = str | os.PathLike[str] | bytes


@dataclass
class TfLiteParserOptions:
    """Shapes are always inferred, so `m_InferAndValidate` changes nothing."""

    m_InferAndValidate: bool = False
    m_StandInLayerForUnsupported: bool = False


class _Parser:
    def __init__(self) -> None:
        self._network: ann.Network | None = None
        self._found: Bindings | None = None

    def _parse(self, file: File, missing: str, *, stand_in: bool = False) -> INetwork:
        self._network = self._found = None
        network = INetwork()
        try:
            network.parsed = ann.read_network(file, stand_in_for_unsupported=stand_in)
        except OSError as error:
            raise ann.ArmnnError(f"{missing} {file!s}: {error.strerror}") from None
        except ann.UnsupportedError as error:
            raise ann.UnsupportedError(f"Operator not supported: {error}") from None
        self._network, self._found = network.parsed, Bindings(network.parsed)
        return network

    @property
    def _bindings(self) -> Bindings:
        if self._found is None:
            raise ann.ArmnnError(f"this {type(self).__name__} has not read a model yet")
        return self._found


class ITfLiteParser(_Parser):
    """Every valid subgraph id stands for the model as a whole."""

    def __init__(self, options: TfLiteParserOptions | None = None) -> None:
        super().__init__()
        self._stand_in = options is not None and options.m_StandInLayerForUnsupported

    def CreateNetworkFromBinaryFile(self, graphFile: File) -> INetwork:
        return self._parse(graphFile, "Cannot find the file", stand_in=self._stand_in)

    def GetSubgraphCount(self) -> int:
        return 0 if self._network is None else int(self._network.metadata.get("subgraph_count", 1))

    def _subgraph(self, subgraphId: int) -> Bindings:
        bindings = self._bindings
        if not 0 <= subgraphId < self.GetSubgraphCount():
            raise ann.InvalidArgumentError(f"invalid subgraph index {subgraphId}: there are {self.GetSubgraphCount()}")
        return bindings

    def GetSubgraphInputTensorNames(self, subgraphId: int) -> tuple[str, ...]:
        return self._subgraph(subgraphId).names("input")

    def GetSubgraphOutputTensorNames(self, subgraphId: int) -> tuple[str, ...]:
        return self._subgraph(subgraphId).names("output")

    def GetNetworkInputBindingInfo(self, subgraphId: int, name: str) -> Binding:
        return self._subgraph(subgraphId).by_name("input", name)

    def GetNetworkOutputBindingInfo(self, subgraphId: int, name: str) -> Binding:
        return self._subgraph(subgraphId).by_name("output", name)


class IOnnxParser(_Parser):
    def CreateNetworkFromBinaryFile(self, graphFile: File) -> INetwork:
        return self._parse(graphFile, "Invalid (null) filename")

    def GetNetworkInputBindingInfo(self, name: str) -> Binding:
        return self._bindings.by_name("input", name)

    def GetNetworkOutputBindingInfo(self, name: str) -> Binding:
        return self._bindings.by_name("output", name)


class IDeserializer(_Parser):
    def CreateNetworkFromBinary(self, graphFile: File) -> INetwork:
        return self._parse(graphFile, "Cannot read the file")

    def GetNetworkInputBindingInfo(self, layerId: int, name: str) -> Binding:
        return self._bindings.by_name("input", name)

    def GetNetworkOutputBindingInfo(self, layerId: int, name: str) -> Binding:
        return self._bindings.by_name("output", name)
