"""docs/operators.md says what the code does. To refresh it, run `python -m tests.layers.test_operators_page --write`.

Without `--write` that prints the sections.
"""

import re
import sys
import textwrap
from pathlib import Path

import pytest

from armnn_py import layers
from armnn_py.backends.accelerated import lowering as accelerated
from armnn_py.backends.reference import registry as reference
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.armnn.table import ROWS
from armnn_py.formats.onnx.registry import supported_operators
from armnn_py.formats.tflite import node as tflite
from armnn_py.formats.tflite.importer import CALLING_OPERATORS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "operators.md"
DESCRIPTORS = [getattr(layers, name) for name in layers.__all__ if name.endswith("Descriptor")]


def is_stored(kind, target):
    return any(row.descriptor is kind and target in row.targets and not row.fixed for row in ROWS)


def layer_table():
    rows = [("Layer", ".armnn", ".armnn 20.08", "CpuRef", "CpuAcc"), ("---",) * 5]
    for kind in sorted(DESCRIPTORS, key=lambda kind: kind.layer_type.lower()):
        marks = [is_stored(kind, target) for target in (Target.NEWEST, Target.V20_08)]
        marks += [reference.runs(kind), accelerated.find(kind) is not None]
        rows.append((kind.layer_type, *("yes" if mark else "" for mark in marks)))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def paragraph(names):
    return textwrap.fill(", ".join(sorted(names, key=str.lower)) + ".", 120)


def tflite_list():
    tflite.find_translator("")  # a search that fails imports every family
    return paragraph(re.sub(r"custom '(.*)'", r"\1", name) for name in [*tflite._TRANSLATORS, *CALLING_OPERATORS])


SECTIONS = {"layers": layer_table, "tflite": tflite_list, "onnx": lambda: paragraph(supported_operators())}


def section_pattern(name):
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=\n<!-- end -->)", re.DOTALL)


@pytest.mark.parametrize("name", SECTIONS)
def test_the_page_matches_the_code(name):
    assert section_pattern(name).search(PAGE.read_text())[0] == SECTIONS[name](), __doc__


def test_the_table_sees_both_backends():
    assert re.search(r"^\| Activation .* yes \| yes \|$", layer_table(), re.MULTILINE)


def test_every_layer_module_exports_its_descriptors():
    sources = "".join(path.read_text() for path in Path(layers.__file__).parent.glob("*.py"))
    defined = set(re.findall(r"^class ([A-Z]\w*Descriptor)\(", sources, re.MULTILINE))
    assert defined - {"DeferredDescriptor", "RangeDescriptor", "SizesDescriptor"} == {
        kind.__name__ for kind in DESCRIPTORS
    }


if __name__ == "__main__":
    for section, build in SECTIONS.items():
        if "--write" in sys.argv:
            PAGE.write_text(section_pattern(section).sub(build(), PAGE.read_text()))
        else:
            print(build(), end="\n\n")
