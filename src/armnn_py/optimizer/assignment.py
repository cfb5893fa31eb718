"""Giving each layer to the first backend that will run it, and letting each backend optimise its share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from armnn_py.backends.base import Backend, Fallback, OptimizationViews, SubstitutionPair, list_reasons
from armnn_py.errors import UnsupportedError
from armnn_py.graph import (
    AnyLayer,
    ConstantDescriptor,
    InputDescriptor,
    Network,
    OutputDescriptor,
    PreCompiledDescriptor,
    TensorInfo,
)
from armnn_py.layers.control import ControlFlowBase
from armnn_py.layers.conversion import (
    CastDescriptor,
    ConvertFp16ToFp32Descriptor,
    ConvertFp32ToFp16Descriptor,
    DequantizeDescriptor,
)
from armnn_py.layers.debug import DebugDescriptor
from armnn_py.optimizer import passes
from armnn_py.optimizer.partition import partition
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import blocked_layers
from armnn_py.optimizer.substitution import checked_answer, substitute

_PASSIVE = (InputDescriptor, OutputDescriptor, ConstantDescriptor)  # the runtime itself serves these
_CONVERSIONS = (CastDescriptor, ConvertFp16ToFp32Descriptor, ConvertFp32ToFp16Descriptor, DequantizeDescriptor)
_EXAMPLES_SHOWN = 3


class Assignment:
    """The state of one network on its way through the backends. Blocked layers, If and Loop are left without one."""

    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self._reasons: dict[int, dict[str, str]] = {}  # by guid, which substitution keeps
        self._fallbacks: dict[int, Fallback] = {}

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        return tuple(self._fallbacks.values())

    def assign_backends(self) -> Counter[str]:
        """Returns how many layers each backend got."""
        for layer in self.network:
            if not isinstance(layer.descriptor, PreCompiledDescriptor):
                layer.backend = None
        self._assign_the_unassigned()
        return Counter(layer.backend for layer in self.network if layer.backend and layer.input_slots)

    def optimize_subgraphs(self, backend: Backend) -> Counter[str]:
        """Offers a backend its layers. Those that it reports as failed go on to the next backend."""
        views = partition(self.network, backend.id) if hasattr(backend, "optimize_subgraph") else []
        pairs: list[SubstitutionPair] = []
        failed: list[AnyLayer] = []
        for view in views:
            answer: OptimizationViews = backend.optimize_subgraph(view, self._settings.options)
            answer = checked_answer(backend.id, view, answer)
            pairs += answer.substitutions
            failed += [layer for part in answer.failed for layer in part.layers if layer.input_slots]
        for layer in failed:
            layer.backend = None
            self._reasons.setdefault(layer.guid, {})[backend.id] = "its optimize_subgraph failed on the layer"
        if pairs:
            self.network = substitute(self.network, pairs, backend.id)
        if failed:
            self._assign_the_unassigned()
        return +Counter(subgraphs=len(views), substitutions=len(pairs), failed_layers=len(failed))

    def finish(self) -> Network:
        """The network, with inputs, outputs and constants on the backends of their neighbours."""
        default = next(iter(self._settings.backends))
        for layer in self.network:
            if isinstance(layer.descriptor, OutputDescriptor):
                layer.backend = layer.inputs[0].layer.backend or default
            elif isinstance(layer.descriptor, _PASSIVE):
                layer.backend = next((each.layer.backend for each in layer.output.consumers), None) or default
        return self.network

    def _assign_the_unassigned(self) -> None:
        blocked = blocked_layers(self.network)

        def unassigned() -> list[AnyLayer]:
            layers = [layer for layer in self.network if layer.backend is None and layer not in blocked]
            return [layer for layer in layers if not isinstance(layer.descriptor, (*_PASSIVE, ControlFlowBase))]

        layers = unassigned()
        widened = [layer for layer in layers if self._choose(layer)]
        if widened:
            for layer in widened:
                passes.wrap_in_fp32(self.network, layer)
            passes.cancel_conversions(
                self.network, [layer for layer in unassigned() if layer.guid not in self._reasons]
            )
            layers = [layer for layer in dict.fromkeys([*layers, *unassigned()]) if layer in self.network]
            for layer in unassigned():
                self._choose(layer, may_widen=False)
        self._refuse_if_any([layer for layer in layers if layer.backend is None])
        for layer in layers:
            self._take_constants(layer)
            if (reasons := self._reasons.get(layer.guid)) and layer.backend:
                self._fallbacks[layer.guid] = Fallback(layer.name, layer.type, layer.backend, reasons, layer.sources)

    def _choose(self, layer: AnyLayer, may_widen: bool = True) -> bool:
        """Sets the layer's backend if there is one, and says whether that takes it only in float32."""
        if isinstance(layer.descriptor, DebugDescriptor):
            layer.backend = "CpuRef"
            return False
        for backend in self._settings.backends.values():
            if backend.id in self._reasons.get(layer.guid, ()):
                continue
            reason = backend.refusal(layer)
            if reason is None or (may_widen and _uses_fp16(layer) and backend.refusal(_in_fp32(layer)) is None):
                layer.backend = backend.id
                return reason is not None
            self._reasons.setdefault(layer.guid, {})[backend.id] = str(reason)
        return False

    def _take_constants(self, layer: AnyLayer) -> None:
        """Gives the layer constants of its own, on its backend, so that they can sit in its subgraph."""
        backend = self._settings.backend(layer.backend or "")
        for slot in layer.input_slots:
            constant = slot.source.layer
            if not isinstance(constant.descriptor, ConstantDescriptor):
                continue
            if len(slot.source.consumers) > 1:
                constant = self.network.add_layer(constant.descriptor, [], [slot.source.info], constant.name)
                self.network.reconnect(slot, constant.output)
            constant.backend = backend.id if backend.refusal(constant) is None else None

    def _refuse_if_any(self, layers: Iterable[AnyLayer]) -> None:
        groups: dict[tuple[str, str], list[str]] = {}
        for layer in layers:
            groups.setdefault((layer.type, list_reasons(self._reasons[layer.guid])), []).append(layer.name)
        problems = []
        for (kind, reasons), names in groups.items():
            shown = [repr(name) for name in names[:_EXAMPLES_SHOWN] if name]
            more = ", ..." if len(names) > len(shown) else ""
            examples = f" {', '.join(shown)}{more}" if shown else ""
            problems.append(f"{len(names)} x {kind}{examples} ({reasons})")
        if problems:
            remedy = "" if "CpuRef" in self._settings.backends else '. Add "CpuRef" to the backends to fall back on it'
            raise UnsupportedError(f"no backend can run {', nor '.join(problems)}{remedy}")


def _uses_fp16(layer: AnyLayer) -> bool:
    is_half = any(slot.info.dtype.char == "e" for slot in (*layer.inputs, *layer.outputs))
    return is_half and not isinstance(layer.descriptor, _CONVERSIONS)


def _in_fp32(layer: AnyLayer) -> AnyLayer:
    """A stand-alone float32 twin of a layer, to ask a backend about."""

    def widened(info: TensorInfo) -> TensorInfo:
        return info.with_type("float32") if info.dtype.char == "e" else info

    network, inputs = Network(), []
    for slot in layer.inputs:
        info = widened(slot.info)
        if slot.is_constant:
            values = slot.read().astype(info.dtype, copy=False)
            inputs.append(network.add_constant(values, info.quantization, copy=False))
        else:
            inputs.append(network.add_input(info))
    return network.add_layer(layer.descriptor, inputs, [widened(slot.info) for slot in layer.outputs], layer.name)
