"""No command writes over a file that it reads, and no file that it cannot write costs the others."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.command import armnn_py, refusal
from tests.support.onnx import Fed, floats, model, node, onnx

WRITERS = ["convert -o", "inspect --html", "inspect --dot", "profile row.npy --trace", "run row.npy --output"]


@pytest.fixture(autouse=True)
def model_with_external_data(folder):
    proto = model([node("Add", "x w", "y")], {"x": Fed(floats(1, 2)), "w": floats(1, 2)})
    onnx.save(proto, "m.bin", save_as_external_data=True, location="m.data", size_threshold=0)
    np.save("row.npy", floats(1, 2))
    Path("labels").write_text("a\nb")
    Path("rows").mkdir()
    for name in "abc":
        np.save(f"rows/{name}.npy", floats(1, 2))


def command(text, *more):
    name, *rest = text.split()
    return name, "m.bin", *rest, *more


def assert_kept(source, arguments):
    before = Path(source).read_bytes()
    assert "which this command reads" in refusal(*arguments)
    assert Path(source).read_bytes() == before


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("writer", "source"),
    [
        *((writer, source) for writer in WRITERS for source in ("m.bin", "m.data")),
        *((writer, "row.npy") for writer in WRITERS[3:]),
        ("run row.npy --labels labels --output", "labels"),
    ],
)
def test_a_source_is_kept_under_any_name(writer, source, link):
    if link:
        link(Path("other"), source)
    assert_kept(source, command(writer, "other" if link else source))


@pytest.mark.parametrize("source", ["m.bin", "m.data", "labels", "rows/c.npy"])
@pytest.mark.parametrize(("flag", "name"), [("--output", "a.npy.npz"), ("--debug-to-file", "x_1_0.numpy")])
def test_a_folder_of_results_holds_no_source(source, flag, name):
    Path("results").mkdir()
    Path("results", name).hardlink_to(source)
    assert_kept(source, command("run rows --labels labels", flag, "results"))


def test_weights_of_a_type_that_is_not_read_are_kept_too():
    proto = onnx.load("m.bin", format="protobuf", load_external_data=False)
    proto.graph.initializer[0].data_type = onnx.TensorProto.FLOAT8E5M2
    Path("m.bin").write_bytes(proto.SerializeToString())
    assert_kept("m.data", command("inspect --dot m.data"))


def test_two_flags_cannot_write_one_file():
    assert "both write" in refusal(*command("inspect --dot page --html ./page"))


@pytest.mark.parametrize("words", [*WRITERS, "run", "run rows --output", "run row.npy --labels"])
def test_a_loop_of_links_is_one_line(words):
    Path("loop").symlink_to("loop")
    assert "loop" in refusal(*command(words, "loop"))


def test_a_result_that_cannot_be_written_fails_alone():
    Path("results/b.npy.npz").mkdir(parents=True)
    Path("rows/loop").symlink_to("loop")
    result = armnn_py(*command("run rows --output results"))
    assert (result.status, ["error" in record for record in result.records]) == (1, [False, True, False, True])
    assert Path("results/c.npy.npz").is_file()
