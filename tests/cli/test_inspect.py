import os
import re
import shutil
import subprocess
from html import unescape
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.cli.page.layout import NODE_HEIGHT, NODE_WIDTH, lay_out
from armnn_py.cli.survey import count_macs
from scripts.tflite_builder import ModelBuilder
from tests.support.command import armnn_py, refusal, report

HOSTILE = '</script><img src=x onerror="document.title=1">&lt;\\N $title'


def write_partly_unsupported():
    builder = ModelBuilder()
    x = builder.operator("RELU", [builder.input((1, 4), name="x")], [builder.tensor((1, 4), name=HOSTILE)])
    x = builder.operator("Mystery", [x], [builder.tensor((1, 4))], custom=b"")
    Path("odd.tflite").write_bytes(builder.finish(builder.operator("TANH", [x], [builder.tensor((1, 4))])))


def test_it_counts_parameters_and_macs():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((1, 6, 6, 2)), "x")
    x = network.add(ann.Convolution2dDescriptor(data_layout="NHWC"), x, np.ones((5, 3, 3, 2), np.float32), name="conv")
    x = network.add(ann.DepthwiseConvolution2dDescriptor(data_layout="NHWC"), x, np.ones((1, 3, 3, 5), np.float32))
    network.add_output(network.add(ann.FullyConnectedDescriptor(), x, np.ones((20, 7), np.float32)), "y")
    ann.write_network(network, "small.armnn")
    facts = report("inspect", "small.armnn")
    assert (facts["parameters"], facts["macs"]) == (90 + 45 + 140, 16 * 90 + 4 * 45 + 140)
    assert facts["arena_bytes"] > 0
    assert [row["backend"] for row in facts["layers"] if row["macs"]] == ["CpuAcc"] * 3


def test_it_counts_the_macs_of_an_integer_product():
    network = ann.Network()
    a, b = network.add_input(ann.TensorInfo((2, 3, 5), "uint8")), np.ones((5, 7), np.int8)
    assert count_macs(network.add(ann.MatMulIntegerDescriptor(), a, b, np.uint8(0), np.int8(0)).layer) == 2 * 3 * 5 * 7


def test_open_dimensions_follow_input_shape():
    assert (
        report("inspect", "float.tflite", "--input-shape", "3,32,32,3")["macs"]
        == 3 * report("inspect", "float.tflite")["macs"]
    )
    assert "no backend 'Nope'" in refusal("inspect", "float.tflite", "--backends", "Nope")


def test_it_says_why_a_layer_falls_back():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((1,) * 9), "x")
    network.add_output(network.add(ann.ActivationDescriptor("relu"), x, name="deep"), "y")
    ann.write_network(network, "deep.armnn")
    assert re.search(r"CpuRef +deep +\(CpuAcc: .*dimensions\)", armnn_py("inspect", "deep.armnn").out)


def test_it_marks_unsupported_operators_and_plans_the_rest():
    write_partly_unsupported()
    facts = report("inspect", "odd.tflite", "--backends", "CpuRef")
    assert [row["backend"] for row in facts["layers"][1:-1]] == ["CpuRef", "unsupported", "CpuRef"]
    assert "Mystery" in facts["problems"][0]
    assert re.search("UNSUPPORTED +Mystery", armnn_py("inspect", "odd.tflite").out)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_names_as_they_are():
    write_partly_unsupported()
    report("inspect", "odd.tflite", "--dot", "odd.dot")
    drawing = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg", "odd.dot"]))
    texts = [text.strip() for text in drawing.itertext()]
    assert HOSTILE in texts
    assert texts.count("[1,4]") == 4


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_a_click_shows_the_layer_and_its_name_stays_text(tmp_path):
    write_partly_unsupported()
    report("inspect", "odd.tflite", "--html", "odd.html")
    click = '<script>document.querySelectorAll("#before .node")[1].dispatchEvent(new Event("click"))</script>'
    Path("clicked.html").write_text(Path("odd.html").read_text("utf-8") + click, "utf-8")
    offline = "--disable-quic --disable-background-networking --disable-component-update --disable-sync --no-first-run"
    command = ["chromium", "--headless", "--disable-gpu", *offline.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--dump-dom", (tmp_path / "clicked.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<img" not in page
    assert len(re.findall(r'class="node [^"]*selected', page)) == 2
    assert page.count('class="node unsupported') == 2
    assert unescape(re.search("<dt>name</dt><dd>(.*?)</dd>", page)[1]) == HOSTILE


@given(st.lists(st.lists(st.integers(0, 1000), max_size=3), max_size=25))
def test_boxes_never_overlap_and_edges_point_down(choices):
    parents = [sorted({each % node for each in picks}) if node else [] for node, picks in enumerate(choices)]
    layout = lay_out(parents)
    assert all(0 <= x <= layout.width - NODE_WIDTH and 0 <= y <= layout.height - NODE_HEIGHT for x, y in layout.corners)
    assert all(y != v or abs(x - u) >= NODE_WIDTH for (x, y), (u, v) in combinations(layout.corners, 2))
    assert all(
        layout.corners[each][1] < layout.corners[node][1] for node, feeds in enumerate(parents) for each in feeds
    )
