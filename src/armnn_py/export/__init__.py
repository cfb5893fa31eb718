"""Networks out to files. An exporter may run the optimizer's passes, so it lies above them and above the formats."""

from __future__ import annotations

import os
from pathlib import Path

from armnn_py.atomic import write_atomically
from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.export.armnn import to_armnn
from armnn_py.export.tosa import to_tosa
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import Network
from armnn_py.graph.network import require_network
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import InputShapes


def write_network(
    network: Network,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    input_shapes: InputShapes | None = None,
) -> None:
    """Writes a .armnn file in the newest schema, or with `target="20.08"` for that Arm NN.

    With `target="tosa"`, or with no target and a path that ends in .tosa, it writes TOSA 1.0.
    The formats have no open dimensions: they take `input_shapes`, or else the file's default, or 1.
    The file appears whole or not at all.
    """
    require_network(network, "write_network")
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgumentError(f"write_network writes to a path, not to {type(path).__name__}")
    suffix = Path(path).suffix.lower()
    if target is None and suffix == ".tosa":
        target = "tosa"
    if target not in (None, *Target, "tosa"):
        raise InvalidArgumentError(
            f"the target is {', '.join(repr(each.value) for each in Target)} or 'tosa', not {target!r}"
        )
    if suffix in (".tflite", ".onnx"):
        raise InvalidArgumentError(f"only .armnn and .tosa files can be written, so the output cannot be {path}")
    if suffix == (".armnn" if target == "tosa" else ".tosa"):
        raise InvalidArgumentError(f"the target {target!r} does not make a {suffix} file; rename {path}")
    try:
        with collect_once_afterwards():
            data = to_tosa(network, input_shapes) if target == "tosa" else to_armnn(network, target, input_shapes)
    except LayerValidationError as error:
        if input_shapes or all(layer.output.info.is_static for layer in network.inputs):
            raise
        raise LayerValidationError(f"{error}; the inputs have open sizes, so choose them with input_shapes") from None
    write_atomically(Path(path), data)
