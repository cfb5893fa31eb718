import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends.accelerated import instruction_set
from armnn_py.cli import flags
from tests.support.command import armnn_py, refusal, report

COMMANDS = ["run", "inspect", "bench", "profile", "compare", "convert"]


def test_the_version_names_the_instruction_set(monkeypatch):
    assert f"{ann.__version__} (instruction set {instruction_set()};" in armnn_py("--version").out
    monkeypatch.setenv("ARMNN_PY_ISA", "portable")
    assert "instruction set portable" in armnn_py("--version").out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"example:\n  armnn-py {command} " in armnn_py(command, "--help").out


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", ["cut", "empty", "foreign", "missing"])
def test_a_bad_model_gives_one_line_that_names_it(command, kind):
    content = {"cut": Path("float.tflite").read_bytes()[:3000], "empty": b"", "foreign": b"<html>Not found</html>"}
    if kind in content:
        Path("bad.tflite").write_bytes(content[kind])
    assert refusal(command, "bad.tflite").startswith("armnn-py: error: bad.tflite: ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--thread 1", "unrecognized arguments"),
        ("--threads 0", "positive whole number"),
        ("--backends NpuAcc", "no backend 'NpuAcc'"),
        ("--input-shape big", "not like 1,3,320,320"),
        ("--input-shape 1,8,8,3", "only a -1 can change"),
        ("--input-shape z=1,32,32,3", "names 'z'; the inputs are: 'image'"),
        ("--input-shape 2x32x32x3", "by --input-shape"),
        ("--model-option CpuAcc.Turbo=1", "no option 'Turbo'"),
        ("--fp16 --keep-fp32 nobody", "'nobody'"),
        ("--mean nan", "not a number"),
        ("--limit speed=1", "names no limit"),
        ("--output nowhere/y.npz", "no folder nowhere"),
        ("--output x.npy", "would replace"),
        ("--colour", "unrecognized arguments"),
    ],
)
def test_a_bad_flag_gives_one_line_with_the_cause(arguments, cause):
    assert cause in refusal("run", "float.tflite", "x.npy", *arguments.split())


def test_every_optimizer_option_has_a_flag():
    parser = flags.Parser()
    flags.add_optimizer(parser)
    assert flags.optimizer_options(parser.parse_args([])) == ann.OptimizerOptions()
    line = """--fp16 --keep-fp32 a --reduce-fp32-to-bf16 --debug --debug-to-file d --allow-expanded-dims
        --import-enabled --export-enabled --profiling-enabled --shape-inference-method infer_and_validate
        --fast-math --model-option B.n=2"""
    options = flags.optimizer_options(parser.parse_args(line.split()))
    assert all(value != getattr(ann.OptimizerOptions, name) for name, value in options.fields().items())
    assert [each.options for each in options.model_options] == [{"FastMathEnabled": True}, {"n": 2}]


def test_a_limit_can_be_changed(monkeypatch):
    monkeypatch.setattr(ann.limits, "layers", 3)
    assert "over the limit" in refusal("run", "float.tflite", "x.npy")
    assert report("run", "float.tflite", "x.npy", "--limit", "layers=1000")["outputs"]


def test_debug_layers_and_pass_times_stay_out_of_the_json():
    result = armnn_py("run", "float.tflite", "x.npy", "--json", "--debug", "--profiling-enabled")
    assert len(result.records) == 1
    assert "layerName" in result.err
    assert "pass assign_backends" in result.err


def test_a_reader_that_leaves_early_causes_no_traceback():
    Path("many").mkdir()
    for index in range(200):
        np.save(f"many/{index}.npy", np.load("x.npy"))
    command = [sys.executable, "-m", "armnn_py", "run", "float.tflite", "many"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


def test_a_limit_names_the_flag_that_raises_it(monkeypatch):
    monkeypatch.setattr(ann.limits, "layers", 2)
    assert refusal("inspect", "float.tflite").endswith("with --limit layers=N")
