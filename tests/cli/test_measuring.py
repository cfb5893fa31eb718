import json
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.command import armnn_py, refusal, report


def test_bench_reports_latency_start_and_memory():
    facts = report("bench", "float.tflite", "--runs", 7, "--warmup", 0, "--threads", 1, "--input-shape", "2,32,32,3")
    latency = facts["latency_ms"]
    assert (facts["runs"], facts["threads"]) == (7, 1)
    assert facts["preparation"] == ["inputs: seeded random float32[2, 32, 32, 3]"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["max"]
    assert facts["runs_per_second"] == pytest.approx(1e3 / latency["mean"])
    assert min(facts["start_ms"].values()) > 0
    assert facts["memory_bytes"]["peak_resident"] > facts["memory_bytes"]["arena"] > 0


def test_a_progress_bar_is_drawn_only_on_a_terminal():
    assert "\r[" in armnn_py("profile", "int8.tflite", "--runs", 2, terminal=True).err
    assert armnn_py("profile", "int8.tflite", "--runs", 2).err == ""


def test_profile_accounts_for_all_the_time_and_traces_it():
    facts = report("profile", "int8.tflite", "--runs", 3, "--sort", "time", "--trace", "trace.json")
    steps, events = facts["steps"], json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [step["ms"] for step in steps] == sorted((step["ms"] for step in steps), reverse=True)
    assert sum(step["share"] for step in steps) == pytest.approx(1)
    assert sum(kernel["ms"] for kernel in facts["kernels"]) == pytest.approx(facts["total_ms"])
    assert any(step["gmacs_per_second"] for step in steps)
    assert len(events) == len(steps)
    assert events[-1]["ts"] + events[-1]["dur"] == pytest.approx(facts["total_ms"] * 1e3)


def test_profile_shows_planning_and_names_a_layer_that_pins_a_size():
    onnx = pytest.importorskip("tests.support.onnx")
    nodes = [onnx.node("Shape", "x", "depth"), onnx.node("OneHot", "x depth values", "y")]
    nodes[1].name, operands = "hot", {"x": onnx.Fed(onnx.ints(1), [0]), "values": np.float32([0, 1])}
    Path("hot.onnx").write_bytes(onnx.model(nodes, operands).SerializeToString())
    planning = report("profile", "hot.onnx", "--input-shape", 5, "--runs", 1)["planning"]
    assert planning["pinned_by"] == ["hot"]
    assert planning["load_ms"] > 0 < planning["first_call_ms"]
    assert "planned again, because of hot" in armnn_py("profile", "hot.onnx", "--input-shape", 5, "--runs", 1).out
    assert report("profile", "int8.tflite", "--runs", 1)["planning"]["pinned_by"] == []


@pytest.mark.parametrize("model", ["float.tflite", "int8.tflite"])
def test_compare_finds_that_the_backends_agree(model):
    facts = report("compare", model)
    assert len(facts["layers"]) > 10
    assert facts["first_departure"] is None


def test_compare_names_where_fp16_hurts_and_its_advice_mends_it():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((1, 8)), "x")
    x = network.add(ann.ElementwiseUnaryDescriptor("abs"), x, name="harmless")
    x = network.add(ann.ElementwiseUnaryDescriptor("exp"), x, name="grow")
    x = network.add(ann.ElementwiseUnaryDescriptor("log"), x, name="shrink")
    network.add_output(network.add(ann.ElementwiseUnaryDescriptor("neg"), x, name="innocent"), "y")
    ann.write_network(network, "steep.armnn")
    np.save("large.npy", np.linspace(1, 14, 8, dtype=np.float32))
    command = ("compare", "steep.armnn", "large.npy", "--fp16", "--check", "--against", "CpuAcc,CpuRef")

    result = armnn_py(*command)
    verdict, advice = result.out.splitlines()[-1].split(". Try ")
    assert result.status == 3
    assert verdict == "the first layer that departs is ElementwiseUnary 'grow'"
    assert advice == "--keep-fp32=grow --keep-fp32=shrink"
    last = armnn_py(*command, "--json").records[0]["layers"][-1]
    assert (last["own"]["departs"], last["accumulated"]["error"]) == (False, "inf")
    assert armnn_py(*command, *advice.split()).status == 0


def test_the_baseline_takes_flags_of_its_own():
    same = report("compare", "float.tflite", "--fp16", "--against", "CpuAcc,CpuRef --fp16")
    assert same["outputs"][0]["error"] == 0
    assert report("compare", "float.tflite", "--fp16")["outputs"][0]["error"] > 0
    assert "unrecognized" in refusal("compare", "float.tflite", "--against", "CpuRef --fp8")
