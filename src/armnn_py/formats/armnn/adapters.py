"""The few layers whose descriptor does not match its table field for field."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armnn_py.errors import LayerValidationError, ParseError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.graph import OPEN, Layer, Shape, TensorInfo
from armnn_py.layers import ConcatDescriptor, TransposeConvolution2dDescriptor
from armnn_py.layers.shapes import normalize_axis

_STRETCH = 0xFFFFFFFF


class Adapter:
    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        """The descriptor's fields, from the table's."""
        return fields

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        """The table's fields, from the descriptor's. What is left over must be at its default, or is refused."""
        return fields


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


class Binding(Adapter):
    """The id is stored with the layer's base, and a static input needs no default shape. State is refused apart."""

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        return _without(fields, "binding_id", "default_shape", "is_state", "dimension_names")


class UnsignedAxis(Adapter):
    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        axis, rank = fields["axis"], layer.inputs[0].info.rank
        if isinstance(axis, tuple):
            return {**fields, "axis": list(dict.fromkeys(normalize_axis(each, rank) for each in axis))}
        return {**fields, "axis": normalize_axis(axis, rank)}


class Quantize(Adapter):
    """The two roundings differ only on exact ties, and then by the one step that 8-bit results may differ."""

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        return _without(fields, "rounding")


class FullyConnected(Adapter):
    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        return _without(fields, "constant_weights")

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        return {**fields, "constant_weights": all(slot.value is not None for slot in layer.inputs[1:])}


class TransposeConvolution(Adapter):
    """An explicit output shape is stored only in the output slot."""

    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        if len(inputs) < 2 or not outputs or not all(info.is_static for info in (*inputs, *outputs)):
            return fields
        try:
            usual = TransposeConvolution2dDescriptor(**fields).output_shapes([info.dims for info in inputs])[0]
        except LayerValidationError:
            usual = ()
        return fields if usual == outputs[0].shape else {**fields, "output_shape": outputs[0].dims}


class Reshape(Adapter):
    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        target = [OPEN if size == _STRETCH else size for size in fields["target_shape"].tolist()]
        return {"target_shape": () if target == [1] and outputs and outputs[0].shape == () else target}

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        return {"target_shape": layer.output.shape or (1,)}


class Slice(Adapter):
    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        return {**fields, "size": layer.output.shape}


class Stack(Adapter):
    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        return {**fields, "input_shape": ()} if inputs and inputs[0].shape == () else fields

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        axis = normalize_axis(fields["axis"], layer.output.info.rank)
        return {"axis": axis, "num_inputs": len(layer.inputs), "input_shape": layer.inputs[0].shape}


class SequenceLstm(Adapter):
    """Scales that the layer does not use need no place."""

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        is_integer = layer.inputs[0].info.quantization is not None
        unused = [] if is_integer and fields["layer_norm_enabled"] else [n for n in fields if "intermediate" in n]
        unused += [] if is_integer and fields["projection_enabled"] else [n for n in fields if "hidden_state" in n]
        return _without(fields, *unused)


def _read_views(vectors: Sequence[Fields]) -> tuple[Shape, ...]:
    return tuple(tuple(vector["data"].tolist()) for vector in vectors)


def _write_views(views: Sequence[Shape]) -> list[Fields]:
    return [{"data": view} for view in views]


def _write_origins(origins: Sequence[Shape], axis: int) -> Fields:
    return {"axis": axis, "views": len(origins), "rank": len(origins[0]), "view_origins": _write_views(origins)}


def _moving_axes(origins: Sequence[Shape]) -> list[int]:
    return [axis for axis, starts in enumerate(zip(*origins, strict=False)) if any(starts)]


class Concat(Adapter):
    """The origins decide. Where they simply follow one another along an axis, the axis alone says so."""

    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        origins = _read_views(fields["view_origins"])
        if not origins or len(origins) != len(inputs):
            raise ParseError(f"it has {len(origins)} view(s) for {len(inputs)} input(s)")
        plain = ConcatDescriptor(axis=next(iter(_moving_axes(origins)), fields["axis"]))
        if all(info.is_static for info in inputs):
            shapes = [info.dims for info in inputs]
            try:
                if plain.output_shapes(shapes) and tuple(plain.origins(shapes)) == origins:
                    return plain.fields()
            except LayerValidationError:
                pass  # the views form a grid
        return {"axis": fields["axis"], "view_origins": origins}

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        origins = layer.descriptor.origins([slot.shape for slot in layer.inputs])
        return _write_origins(origins, fields["axis"] % layer.output.info.rank)


class Splitter(Adapter):
    def read(self, fields: Fields, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> Fields:
        if fields["origins"] is None:
            raise ParseError("its views have no origins")
        origins, sizes = fields["origins"]["view_origins"], fields["view_sizes"]
        return {"view_origins": _read_views(origins), "view_sizes": _read_views(sizes)}

    def write(self, fields: Fields, layer: Layer[Any]) -> Fields:
        origins, sizes = fields["view_origins"], [slot.shape for slot in layer.outputs]
        axis = next(iter(_moving_axes(origins)), 0)
        return {"origins": _write_origins(origins, axis), "view_sizes": _write_views(sizes)}
