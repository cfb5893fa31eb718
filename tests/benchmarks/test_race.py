from xml.etree import ElementTree

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.cli.inputs import random_inputs
from benchmarks import architectures, chart, race, start
from benchmarks.contestant import Contestant, ContestantError
from benchmarks.engines import ENGINES
from benchmarks.job import Job
from benchmarks.results import Results, Row
from benchmarks.tflite_graph import TfliteGraph
from tests.support.tflite import mobilenet


def test_the_table_and_the_chart_show_the_figures_and_keep_names_as_text():
    rows = [
        Row("a_b|<i>", 1, {"armnn-py": 1.0, "LiteRT": 4.0, "OpenVINO": 8.0}),
        Row("c", 1, {"armnn-py": 2, "LiteRT": 2}),
    ]
    results = Results("CPU", dict.fromkeys(("armnn-py", "LiteRT", "OpenVINO"), "1"), "method", rows)
    assert r"| a_b\|\<i\> | 1 | **1.00** | 4.00 | 8.00 | 4.00 |" in results.to_markdown()
    assert "| **Geometric mean** | 1 |  |  |  | **2.00** |" in results.to_markdown()
    texts = set(ElementTree.fromstring(chart.draw(Results.from_json(results.to_json()))).itertext())
    assert {"a_b|<i>", "1.00 ms · 4.00×", "1 thread: 2.00× on average"} <= texts


def test_it_races_a_users_model_and_reports_a_bad_one(tmp_path):
    (tmp_path / "good.tflite").write_bytes(mobilenet(batch=-1))
    (tmp_path / "bad.tflite").write_bytes(b"")
    models = [f"{tmp_path}/good.tflite@2,32,32,3", f"{tmp_path}/bad.tflite"]
    assert race.main([*models, "--threads=1", "--rounds=1", "--seconds=0", f"--output={tmp_path}"]) == 1
    good, bad = Results.from_json((tmp_path / "results.json").read_text()).rows
    assert good.milliseconds["armnn-py"] > 0
    assert good.start_milliseconds["armnn-py"] > 0
    assert good.megabytes["armnn-py"] > 1
    assert good.remarks == {}
    assert "empty" in bad.remarks["armnn-py"]


def test_starts_are_timed_with_and_without_a_cache(tmp_path, capsys):
    pytest.importorskip("ai_edge_litert")
    (tmp_path / "small.tflite").write_bytes(mobilenet())
    start.main([str(tmp_path), "--rounds=1"])
    name, *times = capsys.readouterr().out.splitlines()[2].strip("| ").split(" | ")
    assert (name, [float(each) > 0 for each in times]) == ("small.tflite", [True] * 3)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_activations_of_the_built_in_models_neither_die_nor_saturate(dtype):
    network = ann.read_network(architectures.mobilenet_v2(TfliteGraph(dtype), size=32))
    assert len(np.unique(ann.load(network).run(random_inputs(network))[0])) > 20


def test_we_and_onnx_runtime_carry_the_decoders_cache_from_call_to_call_until_a_reset(tmp_path):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    from benchmarks.transformers import Decoder

    job, passes = Decoder(blocks=1, vocabulary=16).token_job(tmp_path / "decoder.onnx"), []
    for engine in ("armnn-py", "ONNX Runtime"):
        run, reset = ENGINES[engine].start(job, 1)
        for _ in range(2):
            passes.append(np.concatenate([run(inputs)[0] for inputs in job.calls], axis=1))
            reset()
    assert passes[0].shape == (1, 48, 16)
    np.testing.assert_array_equal(passes[0], passes[1])
    np.testing.assert_array_equal(passes[2], passes[3])
    np.testing.assert_allclose(passes[0], passes[2], atol=0.02 * np.abs(passes[2]).max())


def test_a_runtime_that_cannot_start_says_why(tmp_path):
    with pytest.raises(ContestantError, match="FileNotFoundError"):
        Contestant("armnn-py", Job(tmp_path / "missing.tflite", [[]]), 1)
