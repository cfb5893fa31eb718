"""Which layers share a launch: a kernel's own, and those that kernels/epilogue.cl can do after it."""

from __future__ import annotations

import math
from typing import NamedTuple

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Fields
from armnn_py.gpu.elements import coding

UNARY = (ann.ActivationDescriptor, ann.ElementwiseUnaryDescriptor, ann.FloorDescriptor)
ARITHMETIC = (
    ann.ElementwiseBinaryDescriptor,
    ann.AdditionDescriptor,
    ann.SubtractionDescriptor,
    ann.MultiplicationDescriptor,
    ann.DivisionDescriptor,
    ann.MaximumDescriptor,
    ann.MinimumDescriptor,
)
_WITH_EPILOGUE = (
    ann.Convolution2dDescriptor,
    ann.TransposeConvolution2dDescriptor,
    ann.DepthwiseConvolution2dDescriptor,
    ann.FullyConnectedDescriptor,
    ann.BatchMatMulDescriptor,
    ann.PreluDescriptor,
    *ARITHMETIC,
)


class Function(NamedTuple):
    """A unary function of kernels/functions.cl, and its parameters."""

    name: str
    a: float = 0.0
    b: float = 0.0

    @property
    def symbol(self) -> str:
        return f"unary_{self.name}"


_RELU = Function("bounded_relu", math.inf, 0.0)


def function_of(layer: AnyLayer) -> Function:
    descriptor = layer.descriptor
    if not isinstance(descriptor, ann.ActivationDescriptor):
        return Function(descriptor.operation.value)
    if descriptor.function is ann.ActivationFunction.RELU:
        return _RELU
    return Function(descriptor.function.value, descriptor.a, descriptor.b)


class Chain(NamedTuple):
    """A layer and those that are fused to it, in order."""

    head: AnyLayer
    activation: AnyLayer | None = None
    addition: AnyLayer | None = None
    last_activation: AnyLayer | None = None

    @property
    def layers(self) -> list[AnyLayer]:
        return [layer for layer in self if layer is not None]

    @property
    def result(self) -> ann.OutputSlot:
        return self.layers[-1].output

    @property
    def residual(self) -> ann.OutputSlot | None:
        """The addition's other operand."""
        return next(slot for slot in self.addition.inputs if slot is not self._addend) if self.addition else None

    @property
    def _addend(self) -> ann.OutputSlot:
        return (self.activation or self.head).output

    def macros(self) -> Fields:
        """With no activation the program is that for ReLUs, so most networks need only one."""
        first, last = (function_of(each) if each else _RELU for each in (self.activation, self.last_activation))
        return {"ACTIVATION": first.symbol, "LAST_ACTIVATION": last.symbol}

    def epilogue(self) -> Fields:
        residual = self.residual
        addition = residual and {"is_present": 1, "input": coding(self._addend.info), "residual": coding(residual.info)}
        return {
            "activation": _activation(self.activation),
            "addition": addition,
            "last_activation": _activation(self.last_activation),
            "output": coding(self.result.info),
        }


def _activation(layer: AnyLayer | None) -> Fields | None:
    return {"is_present": 1, "input": coding(layer.inputs[0].info), **function_of(layer)._asdict()} if layer else None


def chains_of(view: ann.SubgraphView) -> list[Chain]:
    """Every layer but the constants, in an order that can run."""
    positions = {layer: position for position, layer in enumerate(view.layers)}
    unclaimed = {layer for layer in view.layers if not isinstance(layer.descriptor, ann.ConstantDescriptor)}
    results = set(view.output_slots)

    def follower(layer: AnyLayer, kinds: tuple[type, ...]) -> AnyLayer | None:
        slot, reader = layer.output, layer.output.sole_consumer
        if reader is None or reader not in unclaimed or slot in results or not isinstance(reader.descriptor, kinds):
            return None
        is_alike = all(
            (e.shape, e.info.dtype) == (slot.shape, slot.info.dtype) for e in (*reader.inputs, reader.output)
        )
        return reader if is_alike else None

    chains = []
    for head in view.layers:
        if head not in unclaimed:
            continue
        chain = Chain(head)
        if isinstance(head.descriptor, _WITH_EPILOGUE):
            chain = Chain(head, follower(head, UNARY))
            addition = follower(chain.layers[-1], ARITHMETIC)
            if addition and addition.descriptor.operation is ann.BinaryOperation.ADD:
                chain = chain._replace(addition=addition, last_activation=follower(addition, UNARY))
        unclaimed.difference_update(chain.layers)
        chains.append(chain)
    # A chain runs where its last layer stood, by when its residual has been made.
    return sorted(chains, key=lambda chain: positions[chain.layers[-1]])
