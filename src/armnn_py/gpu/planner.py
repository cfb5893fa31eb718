"""Collects the launches that the lowerings make of a subgraph, and keeps track of its tensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Array, Fields
from armnn_py.gpu.elements import type_name
from armnn_py.gpu.fusion import Chain, chains_of
from armnn_py.gpu.memory import Block, Constant, Tensor, share_buffers
from armnn_py.gpu.sources import read_source
from armnn_py.gpu.workload import Step, Workload

if TYPE_CHECKING:
    from armnn_py.gpu.device import Device


class Planner:
    def __init__(self, device: Device, view: ann.SubgraphView, cache_folder: str | None) -> None:
        self.device, self._view, self._cache_folder = device, view, cache_folder
        self._steps: list[Step] = []
        self._constants: set[Constant] = set()
        self._inputs = [Block(slot.source.info.nbytes, 0) for slot in view.input_slots]
        self._blocks = list(self._inputs)
        self._tensors = {
            slot.source: Tensor(block, slot.source.info)
            for slot, block in zip(view.input_slots, self._inputs, strict=True)
        }
        self._chain: Chain

    def compile(self, lower: Callable[[Planner, AnyLayer], None]) -> Workload:
        for chain in chains_of(self._view):
            self._chain = chain
            lower(self, chain.head)
        outputs = [self.tensor(slot) for slot in self._view.output_slots]
        for tensor in outputs:
            self._use(tensor)
        sizes = share_buffers(self._blocks)
        ann.limits.check_arena(sum(sizes))
        return Workload(self.device, self._steps, self._inputs, outputs, sizes, sum(e.size for e in self._constants))

    def tensor(self, slot: ann.OutputSlot) -> Tensor:
        """A tensor that has been made, or a constant as it is stored."""
        if slot in self._tensors:
            return self._tensors[slot]
        return Tensor(self.constant(slot, "stored", lambda: np.asarray(slot.value)), slot.info)

    def constant(self, origin: ann.OutputSlot, recipe: Hashable, make: Callable[[], Array]) -> Constant:
        """What a recipe makes of a constant. It is uploaded once, and serves every shape while the weights live."""
        descriptor = origin.layer.descriptor
        assert isinstance(descriptor, ann.ConstantDescriptor)
        key = (self.device, recipe)
        if key not in descriptor.derived:
            descriptor.derived[key] = self.device.upload(make())
        made: Constant = descriptor.derived[key]
        return made

    def temporary(self, info: ann.TensorInfo) -> Tensor:
        """A tensor that the next launch writes."""
        self._blocks.append(Block(info.nbytes, len(self._steps)))
        return Tensor(self._blocks[-1], info)

    def output(self, slot: ann.OutputSlot) -> Tensor:
        """A layer's output, which the next launch writes."""
        self._tensors[slot] = self.temporary(slot.info)
        return self._tensors[slot]

    def alias(self, slot: ann.OutputSlot, tensor: Tensor) -> None:
        """Makes a layer's output the bytes of another tensor."""
        self._tensors[slot] = Tensor(tensor.memory, slot.info)

    def launch(self, kernel: str, macros: Fields, *, macs: int = 0, **arguments: Any) -> None:
        """Adds a step, given the kernel's parameters. Each set of `macros` costs a compile, so none is a size."""
        arguments = {name: self._use(value) for name, value in arguments.items()}
        launch = self.device.prepare(read_source(kernel), macros, arguments, self._cache_folder)
        sources = tuple(dict.fromkeys(name for layer in self._chain.layers for name in layer.sources))
        self._steps.append(Step(launch, ann.StepProfile(kernel, "GpuAcc", sources, 0.0, macs)))

    def launch_with_epilogue(self, kernel: str, macros: Fields, *, macs: int = 0, **arguments: Any) -> None:
        """Adds the step that makes the layer's output, or that of the last layer fused to it."""
        chain = self._chain
        output = self.output(chain.result)
        macros = {**macros, **chain.macros(), "OUTPUT": type_name(output.info)}
        residual = self.tensor(chain.residual) if chain.residual else output  # some buffer must stand in
        self.launch(kernel, macros, macs=macs, **arguments, residual=residual, output=output, epilogue=chain.epilogue())

    def _use(self, value: Any) -> Any:
        memory = value.memory if isinstance(value, Tensor) else value
        if isinstance(memory, Block):
            memory.last_step = len(self._steps)
        elif isinstance(memory, Constant):
            self._constants.add(memory)
        return memory
