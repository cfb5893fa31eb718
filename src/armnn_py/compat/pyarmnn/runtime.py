"""Loading and running optimised networks."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

from numpy.typing import NDArray

import armnn_py as ann
from armnn_py.compat.pyarmnn.bindings import Bindings, Side
from armnn_py.compat.pyarmnn.optimizer import IDeviceSpec, IOptimizedNetwork
from armnn_py.compat.pyarmnn.options import CreationOptions, INetworkProperties
from armnn_py.compat.pyarmnn.profiler import IProfiler
from armnn_py.compat.pyarmnn.tensor_info import TensorInfo
from armnn_py.compat.pyarmnn.tensors import ConstTensor, Tensor, TensorBase, shaped_memory


class _Loaded(NamedTuple):
    model: ann.Model
    bindings: Bindings
    profiler: IProfiler


class IRuntime:
    def __init__(self, options: CreationOptions | None = None) -> None:
        profiling = (options or CreationOptions()).m_ProfilingOptions
        if profiling.m_TimelineEnabled and not profiling.m_EnableProfiling:
            raise ann.InvalidArgumentError(
                "It is not possible to enable timeline reporting without profiling being enabled"
            )
        self._networks: dict[int, _Loaded] = {}
        self._ids = itertools.count()

    def GetDeviceSpec(self) -> IDeviceSpec:
        return IDeviceSpec()

    def LoadNetwork(
        self, network: IOptimizedNetwork, networkProperties: INetworkProperties | None = None
    ) -> tuple[int, str]:
        loaded, network_id = _Loaded(network.take_model(), Bindings(network.network), IProfiler()), next(self._ids)
        loaded.profiler.EnableProfiling(networkProperties is not None and networkProperties.m_ProfilingEnabled)
        self._networks[network_id] = loaded
        return network_id, ""

    def UnloadNetwork(self, networkId: int) -> None:
        if self._networks.pop(networkId, None) is None:
            raise ann.InvalidArgumentError(f"Failed to unload network. No network has the id {networkId}.")

    def _loaded(self, networkId: int) -> _Loaded:
        if networkId not in self._networks:
            raise ann.InvalidArgumentError(f"no network with the id {networkId} is loaded")
        return self._networks[networkId]

    def GetInputTensorInfo(self, networkId: int, layerId: int) -> TensorInfo:
        return self._loaded(networkId).bindings.by_id("input", layerId)[1]

    def GetOutputTensorInfo(self, networkId: int, layerId: int) -> TensorInfo:
        return self._loaded(networkId).bindings.by_id("output", layerId)[1]

    def GetProfiler(self, networkId: int) -> IProfiler:
        return self._loaded(networkId).profiler

    def EnqueueWorkload(
        self,
        networkId: int,
        inputTensors: Sequence[tuple[int, ConstTensor]],
        outputTensors: Sequence[tuple[int, Tensor]],
    ) -> None:
        """Runs the network, and fills the output tensors in place."""
        model, _, profiler = self._loaded(networkId)
        if len(inputTensors) != len(model.inputs):
            raise ann.InvalidArgumentError("Number of inputs provided does not match network.")
        inputs, outputs = _arrays("input", model.inputs, inputTensors), _arrays("output", model.outputs, outputTensors)
        steps = [each for each in model.profile(inputs) if each.backend] if profiler.IsProfilingEnabled() else None
        start = perf_counter()
        model.run(inputs, out=outputs)
        if steps is not None:
            profiler.record(start, perf_counter() - start, steps)


def _arrays(side: Side, bindings: Sequence[ann.Binding], given: Sequence[tuple[int, TensorBase]]) -> list[NDArray[Any]]:
    """The tensors' memory in the model's order. As in Arm NN only the size must fit, not the shape."""
    tensors, arrays = dict(given), []
    for binding in bindings:
        if binding.binding_id not in tensors:
            raise ann.InvalidArgumentError(f"No tensor supplied for {side} {binding.binding_id}")
        array = shaped_memory(tensors[binding.binding_id])
        arrays.append(array.reshape(binding.dims) if array.size == binding.size else array)
    return arrays
