"""Runs the Python blocks and the `armnn-py` commands of each page, top to bottom, beside a few small files."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import armnn_py as ann
from tests.support.command import armnn_py
from tests.support.tflite import mobilenet

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("armnn-py ")]


def pages_with(content):
    return pytest.mark.parametrize("page", list(filter(content, PAGES)), ids=lambda page: page.name)


def onnx_classifier():
    pytest.importorskip("onnx")
    from benchmarks.architectures import resnet8
    from benchmarks.onnx_graph import OnnxGraph

    return resnet8(OnnxGraph())


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.tflite").write_bytes(mobilenet())
    if "model.onnx" in page.read_text("utf-8"):
        Path("model.onnx").write_bytes(onnx_classifier())
    if "decoder.onnx" in page.read_text("utf-8"):
        from tests.support.decoders import spelled_out_decoder

        Path("decoder.onnx").write_bytes(spelled_out_decoder().SerializeToString())
    Path("labels.txt").write_bytes((Path(ann.__file__).parent / "demo" / "labels.txt").read_bytes())
    Path("photos").mkdir()
    for name in ("photo.jpg", "photos/a.png", "photos/b.png"):
        Image.linear_gradient("L").convert("RGB").save(name)
    np.save("input.npy", np.zeros((1, 32, 32, 3), np.float32))


@pages_with(lambda page: blocks(page, "python"))
def test_the_python_blocks_run(page, folder):
    """In a process of its own, since a page may register a backend or raise a limit."""
    Path("page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


@pages_with(commands)
def test_the_commands_run(page, folder):
    for arguments in commands(page):
        result = armnn_py(*arguments)
        assert result.status == 0, (arguments, result.err)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages_with(None)
def test_links_and_make_targets_exist(page):
    text = page.read_text("utf-8")
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
    sections = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", prose)
    assert [each for each in sections if each[1] not in anchors(page.parent / (each[0] or page.name))] == []
    targets = set(re.findall(r"^([\w-]+):", (PROJECT / "Makefile").read_text(), re.MULTILINE))
    assert set(re.findall(r"`make ([a-z][\w-]*)", text)) <= targets
    assert set(re.findall(r"^make ([a-z][\w-]*)", "".join(blocks(page, "sh")), re.MULTILINE)) <= targets
