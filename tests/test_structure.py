"""The shape of the package: which way imports point, and what is public."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import armnn_py as ann

PACKAGE = Path(ann.__file__).parent
DOCS = Path(__file__).parents[1] / "docs"
ORDER = [
    *("errors", "lazy", "sizes", "integers", "record", "atomic", "pages", "limits", "options", "graph", "layers"),
    *(
        "formats",
        "backends",
        "optimizer",
        "export",
        "cache",
        "runtime",
        "quantizer",
        "__init__",
        "gpu",
        "compat",
        "cli",
        "__main__",
    ),
]
PUBLIC = """
    ArmnnError InvalidArgumentError LayerValidationError OutOfMemoryError ParseError UnsupportedError
    load Model Binding StepProfile Fallback read_network write_network quantize with_quantized_io to_dot limits
    Network Layer InputSlot OutputSlot TensorInfo Quantization Strategy
    Descriptor ConstantDescriptor InputDescriptor OutputDescriptor PreCompiledDescriptor
    optimize OptimizedNetwork PassProfile OptimizerOptions BackendOptions ShapeInferenceMethod
    Backend SubgraphView SubstitutionPair OptimizationViews register_backend get_backend available_backends
    CompiledWorkload Window
"""
# Attributes that the package's own modules share. They lack an underscore, but no page promises them.
INTERNAL = {
    "Backend": "takes_traced_sizes",
    "Binding": "of with_sizes",
    "Descriptor": "input_count output_count output_shapes output_types with_sizes",
    "TensorInfo": "with_sizes",
    "Layer": "inferred_shapes",
    "Network": "added_after lazy_metadata newest prune reconnect redirect remove_output state_inputs state_outputs "
    "turn_into_state",
    "OptimizerOptions": "debug_folder with_sizes",
    "Quantization": "along broadcast",
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.".split(".")
                if package == "armnn_py":
                    yield part if part in ORDER else "__init__"


def test_imports_point_one_way():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
        if ORDER.index(part) > ORDER.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert wrong == []


def test_the_gpu_backend_uses_only_the_public_interface_and_two_helpers():
    parts = {part for path in PACKAGE.glob("gpu/**/*.py") for part in imported_parts(path)}
    assert parts == {"__init__", "gpu", "atomic", "integers"}


def imports_at_run_time(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            yield from ((child.module, f"{child.module}.{alias.name}") for alias in child.names)
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from imports_at_run_time(child)


def test_no_modules_import_each_other_in_a_circle():
    names = {path: ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in PACKAGE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): ast.parse(path.read_text()) for path, name in names.items()}
    needs = {
        name: {inner if inner in modules else outer for outer, inner in imports_at_run_time(tree)}
        for name, tree in modules.items()
    }
    assert set(graphlib.TopologicalSorter(needs).static_order()) >= set(modules)


def test_the_public_names_are_these_and_the_layers():
    assert sorted(ann.__all__) == sorted([*PUBLIC.split(), *ann.layers.__all__])
    assert all(hasattr(ann, name) for name in ann.__all__)


def test_the_api_page_has_every_public_name():
    words = set(re.findall(r"\w+", (DOCS / "api.md").read_text("utf-8")))
    assert [name for name in ann.__all__ if name not in words and name.removesuffix("Descriptor") not in words] == []


def test_each_attribute_of_the_main_classes_is_documented_or_known_to_be_internal():
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("api.md", "backends.md"))
    documented = {word for code in re.findall(r"`([^`\n]+)`", pages) for word in re.findall(r"\w+", code)}
    network = ann.Network()
    network.add_output(network.add_input(ann.TensorInfo((1,))))
    classes = "Backend Binding Descriptor InputSlot Layer OutputSlot Quantization Strategy SubgraphView TensorInfo"
    values = [network, ann.load(network), ann.OptimizerOptions(), *(getattr(ann, name) for name in classes.split())]
    for value in values:
        name = getattr(value, "__name__", type(value).__name__)
        unlisted = {each for each in dir(value) if not each.startswith("_")} - documented
        assert unlisted == set(INTERNAL.get(name, "").split()), name


@pytest.mark.skipif("site-packages" not in PACKAGE.parts, reason="a build in place has debug symbols")
def test_the_installed_files_take_under_5_mb():
    assert sum(path.stat().st_size for path in PACKAGE.rglob("*.*") if path.suffix != ".pyc") < 5e6


def modules_after(program):
    program = f"import sys, numpy; before = set(sys.modules); {program}; print(*set(sys.modules) - before)"
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return {name.removeprefix("armnn_py.") for name in finished.stdout.split()}


def test_importing_loads_nothing_that_can_wait():
    assert modules_after("import armnn_py") - {"__future__"} == {"armnn_py", "lazy", "limits", "errors"}


def test_running_a_saved_plan_imports_neither_formats_nor_the_optimizer(tmp_path):
    """`tests/cache` holds the same for open shapes, stages, loops and state."""
    network = ann.Network()
    network.add_output(network.add(ann.FloorDescriptor(), network.add_input(ann.TensorInfo((3,)))))
    ann.write_network(network, path := tmp_path / "model.armnn")
    program = (
        f"import armnn_py; armnn_py.load({str(path)!r}, cache={str(tmp_path / 'cache')!r}).run(numpy.ones(3, 'f'))"
    )
    first, second = ({name.partition(".")[0] for name in modules_after(program)} for _ in range(2))
    compiling = {"formats", "optimizer", "layers", "graph", "sizes", "hashlib", "pathlib"}
    assert (first & compiling, second & compiling) == (compiling, set())
