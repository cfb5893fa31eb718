"""What an operator's translation sees, and the table of translations."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from armnn_py.errors import UnsupportedError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.waiting import known_array, known_numbers, static_shape
from armnn_py.graph import OPEN, Array, Descriptor, Network, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.graph.network import Operand
from armnn_py.layers.conversion import CastDescriptor, DequantizeDescriptor
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction
from armnn_py.layers.shapes import require
from armnn_py.limits import limits

Translate: TypeAlias = Callable[["Node"], OutputSlot | Sequence[OutputSlot]]


class Translator(NamedTuple):
    translate: Translate
    version: int
    options: str
    shape_operands: tuple[int, ...]
    updates: tuple[int, ...]
    copies: tuple[int, ...] = ()


_TRANSLATORS: dict[str, Translator] = {}

# Imported in this order until one has the operator, so that common models do not pay for the rest.
_FAMILIES = (
    "convolution",
    "elementwise",
    "movement",
    "reduction",
    "indexing",
    "detection",
    "recurrent",
    "signal",
    "sequences",
    "audio",
)


def translates(
    name: str,
    version: int = 1,
    options: str = "",
    shape_operands: tuple[int, ...] = (),
    updates: tuple[int, ...] = (),
    copies: tuple[int, ...] = (),
) -> Callable[[Translate], Translate]:
    """Registers the translation of an operator, up to `version`, whose options are the named table.

    The translation runs once its `shape_operands` are constant. After the operator's outputs it returns
    the new value of each variable input in `updates`. LiteRT takes the codes of the inputs in `copies` for
    codes of the output, whatever scales the file states.
    """

    def register(translate: Translate) -> Translate:
        _TRANSLATORS[name] = Translator(translate, version, options, shape_operands, updates, copies)
        return translate

    return register


def find_translator(name: str) -> Translator | None:
    for family in _FAMILIES:
        if name in _TRANSLATORS:
            break
        importlib.import_module(f"armnn_py.formats.tflite.operators.{family}")
    return _TRANSLATORS.get(name)


RELU = ActivationDescriptor(ActivationFunction.RELU)
RELU_N1_TO_1 = ActivationDescriptor(ActivationFunction.BOUNDED_RELU, a=1, b=-1)
RELU6 = ActivationDescriptor(ActivationFunction.BOUNDED_RELU, a=6)
TANH = ActivationDescriptor(ActivationFunction.TANH, a=1, b=1)
_FUSED_ACTIVATIONS = {1: RELU, 2: RELU_N1_TO_1, 3: RELU6, 4: TANH}


class Node:
    """One operator, with its inputs in the network. Indexing gives an input that must be present.

    `outputs` have the file's types but no shapes: files state stale ones, which LiteRT ignores too.
    A translation refuses with an UnsupportedError that holds just the missing feature.
    """

    def __init__(
        self,
        network: Network,
        name: str,
        options: Fields,
        inputs: Sequence[OutputSlot | None],
        outputs: Sequence[TensorInfo],
    ) -> None:
        self.network, self.name, self.options = network, name, options
        self.inputs, self.outputs = inputs, outputs

    def __getitem__(self, position: int) -> OutputSlot:
        slot = self.optional(position)
        require(slot is not None, f"input {position} is missing")
        assert slot is not None
        return slot

    def optional(self, position: int) -> OutputSlot | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def all_inputs(self) -> list[OutputSlot]:
        return [self[position] for position in range(len(self.inputs))]

    @property
    def output(self) -> TensorInfo:
        require(len(self.outputs) == 1, f"it must have one output, not {len(self.outputs)}")
        return self.outputs[0]

    def value(self, position: int) -> Array:
        """The data of an input, which the translation waits for."""
        return known_array(self[position])

    def integers(self, position: int, count: int | None = None) -> tuple[int, ...]:
        """The values of an input, which may be traced sizes."""
        info = self[position].info
        require(info.dtype.kind in "iu", f"input {position} must hold integers, not {info.dtype}")
        require(
            count is None or info.size in (count, OPEN), f"input {position} must hold {count} value(s), not {info.size}"
        )
        if count is None:
            limits.check_rank(info.size // 2, f"the shape in input {position}")
        return known_numbers(self[position])

    def integer(self, position: int) -> int:
        return self.integers(position, 1)[0]

    def scalar(self, position: int) -> float:
        value = self.value(position)
        require(value.size == 1 and value.dtype.kind != "c", f"input {position} must be one real number")
        return float(value.item()) if value.dtype.kind == "f" else int(value.item())

    def custom_options(self, required: Mapping[str, type], defaults: Fields) -> Fields:
        """A custom operator's options. TensorFlow's own notes, whose names start with "_", are dropped."""
        from armnn_py.formats.flatbuffer.flexbuffer import read_flexbuffer_map

        options = defaults | read_flexbuffer_map(self.options["custom"])
        types = {**required, **{name: type(value) for name, value in defaults.items()}}
        if unknown := [name for name in options if name not in types and name != "T" and not name.startswith("_")]:
            raise UnsupportedError(f"unknown option {unknown[0]!r}")
        for name, kind in types.items():
            accepted = (int, float) if kind in (int, float) else kind
            require(isinstance(options.get(name), accepted), f"its option {name!r} is missing or of the wrong type")
        return options

    def static_shape(self, position: int) -> Shape:
        return static_shape(self[position])

    def weights(self, position: int) -> OutputSlot:
        """An input, dequantised if the operator is hybrid: float, but with narrower weights."""
        slot = self[position]
        if self.outputs[0].dtype != "float32":
            return slot
        quantization = slot.info.quantization
        if slot.value is not None and slot.info.dtype == "uint8" and quantization and not quantization.zero_point:
            # The first converters stored signed hybrid weights under the type uint8.
            slot = self.network.add_constant(slot.value.view("int8"), quantization, slot.layer.name, copy=False)
        is_narrow = quantization is not None or slot.info.dtype == "float16"
        return self.step(DequantizeDescriptor(), slot) if is_narrow else slot

    def step(self, descriptor: Descriptor, *inputs: Operand, info: TensorInfo | None = None) -> OutputSlot:
        """Adds a layer on the way to the result. `info` gives its type, if that is not the layer's default."""
        name, declared = f"{self.name}:{descriptor.layer_type}", info and info.with_shape(None)
        slot: OutputSlot = self.network.add(descriptor, *inputs, name=name, output_info=declared)
        return slot

    def labelled(self, slot: OutputSlot, quantization: Quantization | None) -> OutputSlot:
        """The same codes under another quantisation."""
        if slot.info.quantization == quantization:
            return slot
        return self.step(CastDescriptor(saturate=False), slot, info=slot.info.with_type(slot.info.dtype, quantization))

    def convert(self, descriptor: Descriptor, *inputs: Operand) -> OutputSlot:
        """Adds the layer that makes the operator's output, in whatever type the file says."""
        slot: OutputSlot = self.network.add(descriptor, *inputs, name=self.name, output_info=self.output)
        return slot

    def emit(self, descriptor: Descriptor, *inputs: Operand) -> OutputSlot:
        """Adds the layer that makes the operator's output, in the layer's own type, and any fused activation."""
        return self.activated(self.emit_all(descriptor, *inputs)[0])

    def activated(self, slot: OutputSlot) -> OutputSlot:
        """After the operator's fused activation, if it has one."""
        if not (code := self.options.get("activation")):
            return slot
        activation = _FUSED_ACTIVATIONS.get(code)
        # Only a clamp gives the same answer after the result has been quantised.
        if activation is None or (activation is TANH and slot.info.dtype.kind != "f"):
            raise UnsupportedError(f"fused activation {code}")
        return self.step(activation, slot)

    def emit_all(self, descriptor: Descriptor, *inputs: Operand) -> Sequence[OutputSlot]:
        result = self.network.add(descriptor, *inputs, name=self.name, output_info=self.outputs)
        layer = (result if isinstance(result, OutputSlot) else result[0]).layer
        natural = descriptor.output_types([slot.info for slot in layer.inputs])
        for expected, declared in zip(natural, self.outputs, strict=True):
            if expected.dtype != declared.dtype:
                raise UnsupportedError(f"{declared.dtype} output from {expected.dtype}")
        return layer.outputs
