"""How one kind of layer is stored. The reader and the writer both go by it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from armnn_py.formats.armnn.adapters import Adapter
from armnn_py.formats.armnn.schema import BINDABLE_BASE, CONST_TENSOR, LAYER_BASE, Target
from armnn_py.formats.flatbuffer.schema import Kind, Table
from armnn_py.graph import ConstantDescriptor, Descriptor, InputDescriptor, OutputDescriptor
from armnn_py.layers.lstm import LstmBase

_LAST_TAG_OF_20_08 = 59
_PLAIN = Adapter()


class Row:
    """`fields` is the descriptor's table, in slot order and under the descriptor's own names.

    `constants` are the layer's last inputs, which the file keeps inside the layer: directly, or for an
    LSTM in a table of their own. With `weights_as_inputs` only older files do so. A retired tag stands for
    a descriptor with some fields `fixed`. `newer` names fields that Arm NN 20.08 ignores.
    """

    def __init__(
        self,
        tag: int,
        layer_type: int,
        descriptor: type[Descriptor],
        fields: Mapping[str, Kind | None] | None = None,
        *,
        constants: Sequence[str] = (),
        weights_as_inputs: bool = False,
        adapter: Adapter = _PLAIN,
        fixed: Mapping[str, object] | None = None,
        newer: Sequence[str] = (),
        targets: Sequence[Target] = tuple(Target),
    ) -> None:
        self.tag, self.layer_type, self.descriptor, self.adapter = tag, layer_type, descriptor, adapter
        self.constants, self.weights_as_inputs, self.fixed, self.newer = (
            constants,
            weights_as_inputs,
            fixed or {},
            newer,
        )
        self.targets = targets if tag <= _LAST_TAG_OF_20_08 else (Target.NEWEST,)
        self.is_bindable = descriptor in (InputDescriptor, OutputDescriptor)
        self.nests_constants = issubclass(descriptor, LstmBase)
        self.fields = None if fields is None else Table(descriptor.__name__, **fields)
        slots: dict[str, Kind] = {"base": BINDABLE_BASE if self.is_bindable else LAYER_BASE}
        if self.fields:
            slots["descriptor"] = self.fields
        tensors = dict.fromkeys(("value",) if descriptor is ConstantDescriptor else constants, CONST_TENSOR)
        slots.update({"parameters": Table("InputParams", **tensors)} if self.nests_constants else tensors)
        self.table = Table(f"{descriptor.layer_type}Layer", **slots)

    def constant_names(self, descriptor: Descriptor) -> Sequence[str]:
        """The constants that a layer with these settings has, in the order of its inputs."""
        if isinstance(descriptor, LstmBase):
            return descriptor.parameter_names()
        return [name for name in self.constants if name != "bias" or descriptor.fields()["bias_enabled"]]

    def embedded_names(self, descriptor: Descriptor, target: Target) -> Sequence[str]:
        """The constants that are written inside the layer."""
        return () if self.weights_as_inputs and target is Target.NEWEST else self.constant_names(descriptor)
