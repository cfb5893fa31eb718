"""Reads TensorFlow Lite (LiteRT) models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from armnn_py.errors import InvalidArgumentError, LayerValidationError, ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.importer import Scope, SubgraphImporter, stand_in_info
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.tensors import declared_shape, tensor_info
from armnn_py.formats.tflite.variables import ModelVariables
from armnn_py.graph import OPEN, Network, OutputSlot, Shape


def read(file: ModelFile, *, signature: str | None = None, stand_in_for_unsupported: bool = False) -> Network:
    """The graph of one signature, or the file's first graph. Its constants are views of the file's bytes."""
    if signature is not None and signature not in file.signatures:
        known = ", ".join(map(repr, file.signatures)) or "none"
        raise InvalidArgumentError(f"the model has no signature {signature!r}; it has {known}")
    subgraph = 0 if signature is None else file.signatures[signature]["subgraph"]
    return import_subgraph(file, subgraph, stand_in_for_unsupported=stand_in_for_unsupported)


def import_subgraph(
    file: ModelFile,
    index: int,
    *,
    shapes: Mapping[int, Shape] | None = None,
    more_inputs: Sequence[int] = (),
    more_outputs: Sequence[int] = (),
    stand_in_for_unsupported: bool = False,
) -> Network:
    """`shapes` replaces the shapes of input tensors, and the others add inputs and outputs. All go by tensor index."""
    graph, network = file.subgraph(index), Network()
    variables = ModelVariables(network)
    scope = Scope(file, variables, resized=bool(shapes))
    inputs = [
        _add_input(scope, network, file.tensor(index, i), (shapes or {}).get(i)) for i in graph["inputs"].tolist()
    ]
    importer = SubgraphImporter(scope, variables, index)
    for tensor in more_inputs:
        importer.bind(tensor, _add_input(scope, network, file.tensor(index, tensor), (shapes or {}).get(tensor)))
    importer.run(inputs)
    outputs = [*graph["outputs"].tolist(), *more_outputs]
    results = list(map(importer.slot, outputs))
    if variables.has_state:
        _keep_variables(scope, variables)
    if not stand_in_for_unsupported:
        scope.refuse_missing()
    for tensor, result in zip(outputs, results, strict=True):
        network.add_output(result, file.tensor(index, tensor)["name"])
    network.prune()
    network.metadata["subgraph_count"] = len(file.subgraphs)
    network.metadata["signatures"] = {
        key: {side: _positions(signature, graph, side) for side in ("inputs", "outputs")}
        for key, signature in file.signatures.items()
        if signature["subgraph"] == index
    }
    return network


def _add_input(scope: Scope, network: Network, tensor: Fields, shape: Shape | None) -> OutputSlot:
    shape, default = declared_shape(tensor) if shape is None else shape, tensor["shape"].tolist()
    try:
        info = tensor_info(tensor, shape)
    except UnsupportedError as reason:
        info = stand_in_info(tensor)
        scope.missing[f"input ({reason})"] += 1
    if OPEN not in shape or len(default) != len(shape):
        return network.add_input(info, tensor["name"])
    default_shape = tuple(max(given, 1) if size == OPEN else size for size, given in zip(shape, default, strict=True))
    return network.add_input(info, tensor["name"], default_shape=default_shape)


def _keep_variables(scope: Scope, variables: ModelVariables) -> None:
    # Variable tensors belong to their subgraph, but any signature can assign to a resource.
    for index, graph in enumerate(scope.file.subgraphs if scope.reads_resources else ()):
        names = [scope.file.code(operator)["name"] for operator in graph["operators"]]
        if index not in scope.assigning_subgraphs and (count := names.count("ASSIGN_VARIABLE")):
            scope.missing["ASSIGN_VARIABLE (state shared between signatures)"] += count
    try:
        variables.finish()
    except LayerValidationError as error:
        raise UnsupportedError(f"a variable cannot be kept: {error}") from None


def _positions(signature: Fields, graph: Fields, side: str) -> dict[str, int]:
    position = {tensor: position for position, tensor in enumerate(graph[side].tolist())}
    if any(entry["tensor"] not in position for entry in signature[side]):
        raise ParseError(f"the file is damaged: the {side} of signature {signature['key']!r} are not its graph's")
    return {entry["name"]: position[entry["tensor"]] for entry in signature[side]}
