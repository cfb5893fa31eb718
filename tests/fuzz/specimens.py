"""Sound model files for the fuzzer to damage, with inputs that suit them."""

import gzip
import importlib.util
import io
import tarfile
import zipfile
from functools import cache
from typing import NamedTuple

import numpy as np

from armnn_py.formats.armnn import serialize
from tests.formats.tflite import test_constants, test_control_flow
from tests.support import armnn_examples, tflite
from tests.support.tflite_case import Case

HAS_ONNX = importlib.util.find_spec("onnx") is not None

_TFLITE_FAMILIES = ("convolution", "detection", "elementwise", "indexing", "movement", "recurrent", "reduction")
_LARGEST_FILE = 1 << 16


class Specimen(NamedTuple):
    content: bytes
    inputs: tuple = ()


@cache
def _tflite_operators():
    modules = [importlib.import_module(f"tests.formats.tflite.test_{name}_operators") for name in _TFLITE_FAMILIES]
    return [each for module in modules for test in vars(module).values() for each in getattr(test, "variants", ())]


@cache
def _tflite_graphs():
    return [
        *(test_constants.sparse([0, 2, 1]), test_control_flow.branching("NEG"), test_control_flow.loop(9.0, True)),
        *(test_control_flow.composite(1), test_control_flow.accumulator([1.0, 2.0])[0].finish()),
        *(tflite.mobilenet(dtype, size=8) for dtype in ("int8", "uint8")),
    ]


def tflite_specimen(dice):
    if dice.random() < 0.1:
        return Specimen(dice.choice(_tflite_graphs()))
    build, arguments, dtypes = dice.choice(_tflite_operators())
    build(case := Case(dice.choice(dtypes), dice.getrandbits(32)), *arguments)
    return Specimen(case.finish(*case.graph["operators"][-1]["outputs"]), tuple(case.arrays))


@cache
def _armnn_file(name, target):
    return serialize(armnn_examples.EXAMPLES[name], target)


def armnn_specimen(dice):
    name = dice.choice(sorted(armnn_examples.EXAMPLES))
    return Specimen(
        _armnn_file(name, None if name in armnn_examples.REFUSED_FOR_20_08 else dice.choice((None, "20.08")))
    )


@cache
def _onnx_graphs():
    from benchmarks.transformers import encoder
    from tests.support.onnx import Fed, codes, floats, model, node

    nodes = [
        node("QuantizeLinear", "x scale zero", "q"),
        node("DequantizeLinear", "q scale zero", "image"),
        node("DequantizeLinear", "w scales", "filters", axis=0),
        node("Conv", "image filters", "sums", pads=[1] * 4, strides=[1, 2], dilations=[1, 1], group=1),
        node("QuantizeLinear", "sums scale zero", "y"),
    ]
    operands = {"x": Fed(floats(1, 3, 5, 6), [0]), "w": codes("int8", 4, 3, 3, 3), "zero": np.uint8(9)}
    operands |= {"scale": np.float32(0.05), "scales": np.float32([0.001, 0.002, 0.003, 0.004])}
    return [encoder(length=3, width=8, heads=2, blocks=1), model(nodes, operands).SerializeToString()]


def onnx_specimen(dice):
    return Specimen(dice.choice(_onnx_graphs())) if dice.random() < 0.15 else _onnx_node_test(dice)


def _onnx_node_test(dice):
    """Half the time its later inputs are constants, as in real models."""
    from tests.support.onnx import node_cases, node_families, onnx

    while True:
        cases = node_cases(dice.choice(node_families()))
        if cases and (case := dice.choice(cases)).model.ByteSize() < _LARGEST_FILE:
            inputs = case.data_sets[0][0]
            if all(hasattr(each, "nbytes") and each.nbytes < _LARGEST_FILE for each in inputs):
                break
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    if dice.random() < 0.5:
        for declared, value in zip(model.graph.input[1:], inputs[1:], strict=False):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
        del model.graph.input[1:]
    return Specimen(model.SerializeToString(), tuple(inputs))


def archive_specimen(dice):
    model, labels, file = _tflite_graphs()[1], b"no\nyes\n", io.BytesIO()
    form = dice.choice(("zip", "appended", "gzip", "tar"))
    if form == "gzip":
        return Specimen(gzip.compress(model, mtime=0))
    if form == "tar":
        with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as archive:
            (member := tarfile.TarInfo("model.tflite")).size = len(model)
            archive.addfile(member, io.BytesIO(model))
        return Specimen(file.getvalue().rstrip(b"\0") + bytes(1024))
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {"labels.txt": labels, **({"model.tflite": model} if form == "zip" else {})}.items():
            archive.writestr(zipfile.ZipInfo(name), content, dice.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)))
    return Specimen(model * (form == "appended") + file.getvalue())
