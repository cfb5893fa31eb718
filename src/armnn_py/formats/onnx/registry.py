"""Which function translates which operator, and how a node's inputs and attributes become its arguments.

A function's signature is the whole declaration. After the Builder come the operator's inputs: a `Slot` is any
tensor, and another type asks for the input's value, or takes the attribute of that name which older versions had.
Keyword-only parameters are attributes, as are the keys of a TypedDict for `**`. Whatever else a node has is refused.
"""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Final, Literal, NamedTuple, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from armnn_py.errors import LayerValidationError, UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot
from armnn_py.formats.onnx.tensors import Foreign
from armnn_py.formats.waiting import known_array, known_numbers
from armnn_py.graph import OPEN, Array, TensorInfo

NEWEST_VERSIONS: Final = {"": 29, "ai.onnx.ml": 5, "com.microsoft": 1}

# Imported in this order until one has the operator, so that common models start sooner.
_MODULES: Final = (
    *("elementwise", "movement", "convolution", "pooling", "matmul", "normalization", "reduction", "indexing"),
    *("quantization", "resize", "generators", "qoperator", "integer", "recurrent", "control", "einsum", "sampling"),
    *("loops", "signal", "attention", "fused", "fused_attention", "blocks"),
    *("features", "trees", "linear_models", "transposed", "noise", "withdrawn", "losses"),
)
# The commonest operators name their module, so that a start does not import those before it.
_SHORTCUTS: Final = {
    **{"Conv": "convolution", "Resize": "resize", "Gather": "indexing", "ReduceMean": "reduction"},
    **{"Gemm": "matmul", "MatMul": "matmul", "Softmax": "normalization"},
    **{"QuantizeLinear": "quantization", "DequantizeLinear": "quantization"},
}

Results: TypeAlias = Slot | Sequence[Slot | None]
Outline: TypeAlias = Callable[[Builder], Sequence[TensorInfo]]
"""Says what is known of an operator's outputs while its translation has to wait."""

F = TypeVar("F", bound=Callable[..., Results])


def same_type(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info.with_shape(None)] * len(op.wanted)


def same_rank(op: Builder) -> Sequence[TensorInfo]:
    shape = op.first.info.shape
    return [op.first.info.with_shape(None if shape is None else [OPEN] * len(shape))] * len(op.wanted)


def same_shape(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info] * len(op.wanted)


class _Parameter(NamedTuple):
    name: str
    type: Any
    has_default: bool
    is_nullable: bool


class Translator:
    """A function that translates an operator from version `since` on.

    Tensors reach it as plain integers, unless it `keeps_quantization`: then they may carry one scale.
    With `takes_nibbles`, constants of four bits reach it as `Nibbles`.
    """

    def __init__(
        self,
        function: Callable[..., Results],
        since: int,
        outline: Outline,
        keeps_quantization: bool,
        takes_nibbles: bool,
    ) -> None:
        self.function, self.since, self.outline = function, since, outline
        self.keeps_quantization, self.takes_nibbles = keeps_quantization, takes_nibbles

    @functools.cached_property
    def _signature(self) -> tuple[list[_Parameter], bool, dict[str, _Parameter]]:
        """The inputs, whether more may follow, and the attributes."""
        hints, inputs, attributes, is_variadic = get_type_hints(self.function), [], {}, False
        for name, each in list(inspect.signature(self.function).parameters.items())[1:]:
            if each.kind is each.VAR_POSITIONAL:
                is_variadic = True
            elif each.kind is each.VAR_KEYWORD:
                shared = get_type_hints(get_args(hints[name])[0])
                attributes.update({key: _Parameter(key, hint, True, False) for key, hint in shared.items()})
            else:
                is_nullable = type(None) in get_args(hints[name])
                kind = get_args(hints[name])[0] if is_nullable else hints[name]
                parameter = _Parameter(name, kind, each.default is not each.empty, is_nullable)
                if each.kind is not each.KEYWORD_ONLY:
                    inputs.append(parameter)
                if kind is not Slot:
                    attributes[name] = parameter
        return inputs, is_variadic, attributes

    @functools.cached_property
    def _required(self) -> list[str]:
        inputs, _, attributes = self._signature
        return [each.name for each in (*inputs, *attributes.values()) if not (each.has_default or each.is_nullable)]

    def value_operands(self, op: Builder) -> list[Slot]:
        """The inputs whose values the signature asks for."""
        return [
            slot for each, slot in zip(self._signature[0], op.inputs, strict=False) if slot and each.type is not Slot
        ]

    def __call__(self, op: Builder) -> Results:
        inputs, is_variadic, attributes = self._signature
        arguments: dict[str, Any] = {}
        for name, value in op.attributes.items():
            if name not in attributes:
                raise UnsupportedError(f"the attribute {name!r}")
            arguments[name] = _attribute(attributes[name], value)
        given = {each.name: slot for each, slot in zip(inputs, op.inputs, strict=False) if slot}
        extra = [slot for slot in op.inputs[len(inputs) :] if slot]
        if extra and not is_variadic:
            raise UnsupportedError(f"more than {len(inputs)} input(s)")
        for name in self._required:
            if name not in given and name not in arguments:
                raise LayerValidationError(f"{name!r} is missing")
        for each in inputs:
            if slot := given.get(each.name):
                if each.name in arguments:
                    raise LayerValidationError(f"{each.name!r} is both an input and an attribute")
                arguments[each.name] = slot if each.type is Slot else _operand(each, slot)
        arguments = {each.name: None for each in inputs if each.is_nullable} | arguments
        leading = [arguments.pop(each.name) for each in inputs] if is_variadic else []
        return self.function(op, *leading, *extra, **arguments)


def _attribute(parameter: _Parameter, value: Any) -> Any:
    kind = parameter.type
    if type(value) is kind:
        return value
    if isinstance(value, Foreign):
        raise UnsupportedError(value.description)
    if get_origin(kind) is Literal:
        if isinstance(value, int | str) and value in get_args(kind):
            return value
        raise UnsupportedError(f"{parameter.name}={value!r:.40}")
    if kind == Array and type(value) is tuple and not (value and isinstance(value[0], str)):
        return np.array(value)
    if get_origin(kind) is tuple:
        if isinstance(value, np.ndarray) and value.ndim == 1:  # as long lists arrive
            value = tuple(value.tolist())
        fits = type(value) is tuple and all(isinstance(item, get_args(kind)[0]) for item in value)
    elif kind is bool and isinstance(value, int):
        return bool(value)
    else:
        fits = isinstance(value, np.ndarray if kind == Array else kind)
    if not fits:
        raise LayerValidationError(f"the attribute {parameter.name!r} is of the wrong type")
    return value


def _operand(parameter: _Parameter, slot: Slot) -> Any:
    kind, info = parameter.type, slot.info
    if kind == Array:
        return known_array(slot)
    if info.size > (2**20 if kind in (Ints, Floats) else 1):
        raise LayerValidationError(f"{parameter.name!r} cannot have shape {list(slot.shape)}")
    numbers = known_numbers(slot)
    if kind in (Ints, int) and info.dtype.kind not in "iu":
        raise LayerValidationError(f"{parameter.name!r} must hold integers, not {info.dtype}")
    if kind in (Ints, Floats):
        return numbers
    if not numbers:
        raise LayerValidationError(f"{parameter.name!r} cannot have shape {list(slot.shape)}")
    return numbers[0] if kind is int else kind(numbers[0])


_translators: dict[str, list[Translator]] = {}


def operator(
    *names: str,
    since: int = 1,
    outline: Outline = same_type,
    keeps_quantization: bool = False,
    takes_nibbles: bool = False,
) -> Callable[[F], F]:
    """Registers a translation. Those of one operator share a module, the oldest version first."""

    def register(function: F) -> F:
        translator = Translator(function, since, outline, keeps_quantization, takes_nibbles)
        for name in names:
            _translators.setdefault(name, []).append(translator)
        return function

    return register


def _load(module: str) -> None:
    importlib.import_module(f"armnn_py.formats.onnx.operators.{module}")


def supported_operators() -> list[str]:
    for module in _MODULES:
        _load(module)
    return sorted({part for name in _translators for part in name.split(" of ")})


def find(name: str, domain: str, version: int) -> Translator:
    """Raises UnsupportedError with the reason, which is empty if the operator is unknown."""
    if name in _SHORTCUTS and name not in _translators:
        _load(_SHORTCUTS[name])
    for module in _MODULES:
        if name in _translators:
            break
        _load(module)
    if name not in _translators:
        raise UnsupportedError("")
    usable = [each for each in _translators[name] if each.since <= version <= NEWEST_VERSIONS.get(domain, 0)]
    if not usable:
        raise UnsupportedError(f"operator set version {version}")
    return usable[-1]
