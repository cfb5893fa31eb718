"""The window attributes that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from armnn_py.formats.onnx.builder import Ints
from armnn_py.layers.shapes import require
from armnn_py.layers.window import Padding, Window, slide

AutoPad: TypeAlias = Literal["NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"]

_PADDINGS: Final = {"SAME_UPPER": Padding.SAME_UPPER, "SAME_LOWER": Padding.SAME_LOWER}
_AXES: Final = (("z", "front", "back"), ("y", "top", "bottom"), ("x", "left", "right"))


class Geometry(NamedTuple):
    """Each field but `padding` has an entry per spatial axis."""

    strides: Ints
    dilations: Ints
    before: Ints
    after: Ints
    padding: Padding

    @classmethod
    def of(cls, rank: int, auto_pad: AutoPad, pads: Ints, strides: Ints, dilations: Ints) -> Geometry:
        require(rank > 0, "there is no spatial axis")
        strides, dilations, pads = strides or (1,) * rank, dilations or (1,) * rank, pads or (0,) * 2 * rank
        fits = len(strides) == len(dilations) == rank and len(pads) == 2 * rank
        require(fits, f"the strides, dilations and pads do not fit {rank} spatial axes")
        require(min(strides + dilations) > 0, "strides and dilations must be positive")
        if auto_pad not in ("NOTSET", ""):
            pads = (0,) * 2 * rank
        return cls(strides, dilations, pads[:rank], pads[rank:], _PADDINGS.get(auto_pad, Padding.EXPLICIT))

    def along(self, axes: slice) -> Geometry:
        return Geometry(self.strides[axes], self.dilations[axes], self.before[axes], self.after[axes], self.padding)

    def fields(self) -> dict[str, Any]:
        """As the descriptors name them. A single axis is the width."""
        fields: dict[str, Any] = {"padding": self.padding, "stride_y": 1}
        for (axis, start, end), *values in zip(_AXES[-len(self.strides) :], *self[:4], strict=True):
            fields.update(
                zip((f"stride_{axis}", f"dilation_{axis}", f"pad_{start}", f"pad_{end}"), values, strict=True)
            )
        return fields

    def windows(self, lengths: Sequence[int], kernel: Ints, *, ceil: bool = False) -> list[Window]:
        return [
            slide(length, size, stride, dilation, (before, after), self.padding, ceil=ceil)
            for length, size, stride, dilation, before, after in zip(lengths, kernel, *self[:4], strict=True)
        ]
