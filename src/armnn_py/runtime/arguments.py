"""Turning what a caller passes into the arrays that kernels need, or saying why it cannot be done."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph.tensor import OPEN, Array, Shape, TensorInfo, fits

if TYPE_CHECKING:
    from armnn_py.graph import InputDescriptor, Layer, OutputDescriptor


class Binding(TensorInfo):
    """An input or output of a model: its TensorInfo, with a name, a binding id and the names of its dimensions."""

    __slots__ = ("binding_id", "dimension_names", "name")

    def __init__(
        self, info: TensorInfo, name: str, binding_id: int, dimension_names: Sequence[str | None] = ()
    ) -> None:
        super().__init__(info.shape, info.dtype, info.quantization)
        self.name, self.binding_id = name, binding_id
        rank = len(info.shape or ())
        self.dimension_names = tuple(dimension_names) if len(dimension_names) == rank else (None,) * rank

    @classmethod
    def of(cls, layer: Layer[InputDescriptor] | Layer[OutputDescriptor]) -> Binding:
        slot = layer.output if layer.outputs else layer.inputs[0]
        return cls(slot.info, layer.name, layer.descriptor.binding_id, layer.descriptor.dimension_names)

    def __repr__(self) -> str:
        return f"<{self.name!r}: {self}{f', {self.quantization}' if self.quantization else ''}>"


def input_arrays(given: Any, inputs: Sequence[Binding], *, in_place: bool) -> list[Array]:
    """An aligned, C-contiguous array of the right type for each input. With `in_place` none may be a copy."""
    is_one_array = len(inputs) == 1 and _spells_out_array(given, inputs[0])
    values = [given] if is_one_array else _one_each(given, inputs, "input")
    return [_input_array(value, inputs, index, in_place) for index, value in enumerate(values)]


def output_arrays(given: Any, outputs: Sequence[Binding]) -> list[Array]:
    """The arrays of `out=`, known to be writable and apart. Their shapes are checked once sizes are known."""
    arrays = _one_each(given, outputs, "output")
    for index, array in enumerate(arrays):
        problem = None
        if not isinstance(array, np.ndarray):
            problem = f"must be a numpy array, not {type(array).__name__}"
        elif not array.flags.writeable:
            problem = "is read-only"
        elif array.size and any(size > 1 and not step for size, step in zip(array.shape, array.strides, strict=True)):
            problem = "has a stride of 0, so its elements share memory"
        elif any(np.may_share_memory(array, other) and np.shares_memory(array, other) for other in arrays[:index]):
            problem = "shares memory with an earlier one; give each output its own array"
        if problem:
            raise InvalidArgumentError(f"the out= array for {_label('output', outputs, index)} {problem}")
    return arrays


def check_output_forms(out: Sequence[Array], forms: Sequence[TensorInfo | Array], outputs: Sequence[Binding]) -> None:
    for index, (array, form) in enumerate(zip(out, forms, strict=False)):
        if array.shape != form.shape or (array.dtype != form.dtype and array.dtype.newbyteorder() != form.dtype):
            raise InvalidArgumentError(
                f"{_label('output', outputs, index)} is {_form(form)}, but its out= array is {_form(array)}: "
                f"make it with np.empty({form.shape}, {form.dtype.name!r})"
            )


def can_write_in_place(out: Sequence[Array], inputs: Sequence[Array], outputs: Sequence[Binding], must: bool) -> bool:
    for index, array in enumerate(out):
        obstacle = _layout_obstacle(array)
        if obstacle is None and any(np.may_share_memory(array, other) for other in inputs):
            obstacle = "shares memory with an input"
        if obstacle is not None and must:
            raise InvalidArgumentError(
                f"the out= array for {_label('output', outputs, index)} {obstacle}, so it cannot be written in "
                "place as export_enabled demands: pass a new array from np.empty"
            )
        if obstacle is not None:
            return False
    return True


def _one_each(given: Any, bindings: Sequence[Binding], side: str) -> list[Any]:
    if isinstance(given, list | tuple) or (isinstance(given, Sequence) and not isinstance(given, _NOT_LISTS)):
        values = list(given)
    elif isinstance(given, Mapping):
        return _by_name(given, bindings, side)
    else:
        values = [given]
    if len(values) != len(bindings):
        raise InvalidArgumentError(
            f"the model has {len(bindings)} {side}(s) ({_listing(bindings)}) but was given {len(values)}: "
            f"pass a list with an array for each {side}, or a dict by name"
        )
    return values


_NOT_LISTS = (str, bytes, bytearray, memoryview)


def _by_name(given: Mapping[Any, Any], bindings: Sequence[Binding], side: str) -> list[Any]:
    names = {binding.name: None for binding in bindings}
    if len(names) < len(bindings):
        raise InvalidArgumentError(f"some of the model's {side}s share a name, so pass a list, not a dict")
    if given.keys() != names.keys():
        problems = [f"there is no {side} {name!r}" for name in given if name not in names]
        problems += [f"{side} {name!r} is missing" for name in names if name not in given]
        raise InvalidArgumentError(f"{' and '.join(problems)}; the model's {side}s are: {_listing(bindings)}")
    return [given[name] for name in names]


def _spells_out_array(given: Any, info: TensorInfo) -> bool:
    """Whether nested lists are the sole input's values, and not a list that holds that input."""
    depth = 0
    while isinstance(given, list | tuple) and given and depth < len(info.shape or ()):
        given, depth = given[0], depth + 1
    return depth > 0 and depth == len(info.shape or ()) and isinstance(given, int | float | complex | np.generic)


def _input_array(value: Any, inputs: Sequence[Binding], index: int, in_place: bool) -> Array:
    info = inputs[index]
    if type(value) is np.ndarray and value.dtype is info.dtype and fits(value.shape, info.shape):
        flags = value.flags
        if flags.c_contiguous and flags.aligned:
            return value
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{_label('input', inputs, index)} is {info}, but got no array: {error}") from None
    remedies = []
    if not fits(array.shape, info.shape):
        remedies.append(_shape_remedy(array.shape, info.dims))
    if array.dtype != info.dtype and not _converts(value, array, info):
        remedies.append(_type_remedy(array, info, index))
    if remedies:
        came = _form(array) if array.dtype.kind in "biufc" else f"{type(value).__name__} without numbers"
        remedy = ", and ".join(remedies) if array.dtype.kind in "biufc" else "pass a numpy array of that form"
        raise InvalidArgumentError(f"{_label('input', inputs, index)} must be {info}, but got {came}: {remedy}")
    obstacle = _layout_obstacle(array) or (None if array.dtype == info.dtype else f"is {array.dtype}, not {info.dtype}")
    if in_place and (obstacle or isinstance(value, _PYTHON_VALUES)):
        raise InvalidArgumentError(
            f"{_label('input', inputs, index)} {obstacle or 'is not an array'}, so it cannot be read in place as "
            f"import_enabled demands: pass np.array(x, {info.dtype.name!r}, order='C')"
        )
    if obstacle is None:
        return array
    with np.errstate(over="ignore"):
        return array.astype(info.dtype, order="C")


_PYTHON_VALUES = (list, tuple, range, int, float, complex)


def _converts(value: Any, array: Array, info: TensorInfo) -> bool:
    """Whether the values can take the input's type without changing their meaning."""
    came, wanted = array.dtype.kind, info.dtype.kind
    if array.dtype.newbyteorder() == info.dtype or came + wanted in ("ff", "fc", "cc"):
        return True
    if not isinstance(value, _PYTHON_VALUES):
        return False
    if array.size == 0 or (came in "iu" and wanted in "fc"):
        return True
    if came in "iu" and wanted in "iu":
        return bool(np.iinfo(info.dtype).min <= int(array.min()) and int(array.max()) <= np.iinfo(info.dtype).max)
    return False


def _type_remedy(array: Array, info: TensorInfo, index: int) -> str:
    if info.quantization is not None:
        real = "it is quantised, so convert real values" if array.dtype.kind == "f" else "convert real values"
        return f"{real} with model.inputs[{index}].quantize(x)"
    if info.dtype.kind == "f":
        return f"convert it with x.astype({info.dtype.name!r}), scaled as the model was trained"
    return f"convert it with np.asarray(x).astype({info.dtype.name!r}) if the values fit"


def _shape_remedy(came: Shape, wanted: Shape) -> str:
    batched = (1, *came) if len(came) + 1 == len(wanted) else came
    spelling = "x" if batched is came else "x[None]"
    if fits(batched, wanted):
        return "add the batch axis with x[None]"
    if len(batched) == 4:
        for axes, change in (((0, 2, 3, 1), "NCHW to NHWC"), ((0, 3, 1, 2), "NHWC to NCHW")):
            if fits(tuple(batched[axis] for axis in axes), wanted):
                return f"go from {change} with {spelling}.transpose{axes}"
    if [size for size in came if size != 1] == [size for size in wanted if size != 1]:
        return f"use x.reshape({wanted})"
    if came and wanted[:1] == (1,) and fits(came[1:], wanted[1:]):
        return "the batch size is fixed, so run one item at a time"
    return "resize it to that shape" + (", where -1 is any size" if OPEN in wanted else "")


def _layout_obstacle(array: Array) -> str | None:
    flags = array.flags
    if not flags.c_contiguous:
        return "is not C-contiguous"
    if not flags.aligned:
        return "is not aligned"
    return None if array.dtype.isnative else "is not in native byte order"


def _label(side: str, bindings: Sequence[Binding], index: int) -> str:
    return f"{side} {bindings[index].name!r}" if bindings[index].name else f"{side} {index}"


def _listing(bindings: Sequence[Binding]) -> str:
    return ", ".join(f"{binding.name!r} {binding}" for binding in bindings) or "none"


def _form(tensor: TensorInfo | Array) -> str:
    return f"{tensor.dtype.name}{list(tensor.shape or ())}"
