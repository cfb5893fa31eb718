import json
import pickle
import tempfile

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from tests.support.command import report
from tests.support.shared import SHARED, needs_shared
from tests.support.small_networks import NEGATE, mobilenet, noise, on_each_backend, one_layer
from tests.support.toy_backends import Picky

IMAGE = noise(1, 16, 16, 3)


def for_backend(backend_id, **values):
    return ann.OptimizerOptions(model_options=[ann.BackendOptions(backend_id, values)])


def test_everything_is_off_by_default_and_str_lists_it():
    options = ann.OptimizerOptions()
    assert [name for name, value in options.fields().items() if value] == ["shape_inference_method"]
    assert all(f"{name}: " in str(options) for name in options.fields())
    assert "VALIDATE_ONLY" in str(options)


def test_options_compare_and_pickle():
    options = for_backend("CpuAcc", NumberOfThreads=2).replace(keep_fp32="stem")
    assert options.keep_fp32 == ("stem",)
    assert {pickle.loads(pickle.dumps(options))} == {options}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fp16": True}, "no field 'fp16', only: reduce_fp32_to_fp16"),
        ({"model_options": {"CpuAcc": {}}}, "sequence of BackendOptions"),
        ({"keep_fp32": [3]}, "sequence of str"),
        ({"shape_inference_method": "guess"}, "cannot be 'guess'"),
        ({"debug_to_file": 1.5}, "or a folder"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.OptimizerOptions(**arguments)


@on_each_backend
@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_fp16_changes_the_answer_only_slightly(backends):
    (exact,) = ann.load(mobilenet(), backends=backends).run(IMAGE)
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    (reduced,) = ann.load(mobilenet(), backends=backends, options=options).run(IMAGE)
    assert reduced.dtype == np.float32
    assert 0 < abs(reduced - exact).max() < 0.01 * abs(exact).max()


@needs_shared
@pytest.mark.parametrize("name", ["mobilenet_v1_025_224", "mlperf_tiny_resnet8", "mlperf_tiny_vww"])
@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_fp16_keeps_the_top_class_of_real_models(name):
    for photo in ("parrot.jpg", "cat.png", "coffee.png", "grace_hopper.bmp"):
        command = "run", SHARED / "models" / f"{name}_float.tflite", SHARED / "models" / photo
        exact, reduced = (report(*command, *flags)["outputs"][0]["top"][0][0] for flags in ([], ["--fp16"]))
        assert reduced["class"] == exact["class"]


@pytest.mark.parametrize("isa", available_instruction_sets())
def test_without_fp16_arithmetic_only_matrices_are_reduced(isa, monkeypatch):
    monkeypatch.setenv("ARMNN_PY_ISA", isa)
    network, image, matrix = ann.Network(), noise(1, 8, 8, 4), noise(512, 256, seed=1)
    x = network.add_input(ann.TensorInfo(image.shape))
    x = network.add(ann.Convolution2dDescriptor(data_layout="NHWC"), x, noise(8, 1, 1, 4, seed=2))
    network.add_output(x)
    network.add_output(network.add(ann.FullyConnectedDescriptor(), x, matrix, name="matrix"))
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    plain, reduced = ann.load(network), ann.load(network, options=options)
    (features, exact), (reduced_features, result) = plain.run(image), reduced.run(image)

    assert reduced.packed_bytes < 0.6 * plain.packed_bytes
    is_native = isa in ("dotprod", "i8mm")
    assert np.array_equal(reduced_features, features) != is_native
    if not is_native:
        np.testing.assert_allclose(result, features.reshape(1, -1) @ np.float32(np.float16(matrix)), atol=1e-3)
        kept = ann.load(network, options=options.replace(keep_fp32=["matrix"]))
        np.testing.assert_array_equal(kept.run(image)[1], exact)


@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_fp16_halves_the_packed_weights():
    network, options = mobilenet(channels=64), ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    assert 0.4 < ann.load(network, options=options).packed_bytes / ann.load(network).packed_bytes < 0.65


@on_each_backend
@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_keep_fp32_mends_an_overflow(backends):
    network, x = one_layer(ann.ActivationDescriptor("square"), (1,)), np.float32([1000])
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    assert ann.load(network, backends=backends, options=options).run(x)[0] == np.inf
    assert ann.load(network, backends=backends, options=options.replace(keep_fp32=["layer"])).run(x)[0] == 1e6
    with pytest.raises(ann.InvalidArgumentError, match="keep_fp32 names no layer of the network: 'lyer'"):
        ann.load(network, backends=backends, options=options.replace(keep_fp32=["lyer"]))


@pytest.mark.parametrize("backend", ["CpuRef", "CpuAcc"])
def test_debug_prints_every_tensor(backend, capsys):
    model = ann.load(one_layer(NEGATE, (2,)), backends=backend, options=ann.OptimizerOptions(debug=True))
    assert model.run(np.float32([1, 2]))[0].tolist() == [-1, -2]
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["layerName"], line["min"], line["data"]) for line in lines] == [
        ("x", 1, [1, 2]),
        ("layer", -2, [-1, -2]),
    ]


@on_each_backend
@pytest.mark.parametrize("folder", ["chosen", None])
def test_debug_to_file_writes_a_file_per_tensor(backends, folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    options = ann.OptimizerOptions(debug=True, debug_to_file=tmp_path / folder if folder else True)
    ann.load(one_layer(), backends=backends, options=options).run(noise(2, 3))
    files = (tmp_path / (folder or "ArmNNIntermediateLayerOutputs")).iterdir()
    assert sorted(json.loads(file.read_text())["layerName"] for file in files) == ["layer", "x"]
    assert capsys.readouterr().out == ""


def test_the_default_debug_folder_is_private_and_never_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (tmp_path / "ArmNNIntermediateLayerOutputs").symlink_to(elsewhere)
    ann.load(one_layer(), options=ann.OptimizerOptions(debug=True, debug_to_file=True)).run(noise(2, 3))
    (folder,) = tmp_path.glob("ArmNNIntermediateLayerOutputs-*")
    assert (folder.stat().st_mode & 0o777, len(list(folder.iterdir())), list(elsewhere.iterdir())) == (0o700, 2, [])


def test_bf16_warns_and_turns_on_fast_math():
    backend = Picky()
    with pytest.warns(UserWarning, match="FastMathEnabled"):
        ann.optimize(one_layer(), [backend], ann.OptimizerOptions(reduce_fp32_to_bf16=True))
    assert backend.options.for_backend("Picky") == {"FastMathEnabled": True}


def test_model_options_reach_their_backend_and_the_last_wins():
    backend = Picky()
    given = [ann.BackendOptions("Picky", {"A": 1, "B": 1}), ann.BackendOptions("Picky", {"B": 2})]
    ann.optimize(one_layer(), [backend], ann.OptimizerOptions(model_options=given))
    assert (backend.options.for_backend("Picky"), backend.options.for_backend("CpuRef")) == ({"A": 1, "B": 2}, {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": for_backend("CpuAcc", Fast=True)}, "no option 'Fast'; it knows: FastMathEnabled, NumberOfThreads"),
        ({"options": for_backend("CpuRef", Fast=True)}, "CpuRef has no option 'Fast'"),
        ({"options": for_backend("CpuAcc", FastMathEnabled="no")}, "of type bool, not 'no'"),
        ({"options": for_backend("CpuAcc", NumberOfThreads=-1)}, "is positive"),
        ({"options": for_backend("CpuAc", NumberOfThreads=1)}, "no backend 'CpuAc'"),
        ({"options": {"debug": True}}, "must be an OptimizerOptions"),
        ({"threads": 0}, "threads must be a positive integer"),
        ({"threads": 1.5}, "threads must be a positive integer"),
        ({"backends": ()}, "no backend was given"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.load(one_layer(), **arguments)


@pytest.mark.parametrize(("threads", "option", "expected"), [(3, 5, 3), (None, 5, 5), (None, 0, 7)])
def test_the_thread_count_comes_from_the_argument_then_the_option_then_the_machine(
    threads, option, expected, monkeypatch
):
    monkeypatch.setattr("armnn_py.backends.threads.default_thread_count", lambda: 7)
    backend = Picky()
    backend.known_options = {"NumberOfThreads": int}
    options = for_backend("Picky", NumberOfThreads=option)
    assert ann.load(one_layer(), threads=threads, backends=[backend], options=options).threads == expected
    assert backend.options.for_backend("Picky") == {"NumberOfThreads": expected}


def test_profiling_records_each_pass_and_its_changes():
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=True)
    assert ann.optimize(one_layer(), "CpuRef", options).profile == ()
    profile = ann.optimize(one_layer(), "CpuRef", options.replace(profiling_enabled=True)).profile
    changes = {each.name: each.changes for each in profile}
    assert all(each.seconds > 0 for each in profile)
    assert changes["reduce_to_fp16"]["layers_in_fp16"] == 1
    assert changes["assign_backends"] == {"CpuRef": 3}
    compiled = ann.optimize(mobilenet(), options=ann.OptimizerOptions(profiling_enabled=True)).profile
    assert any(each.name == "CpuAcc.optimize_subgraph" and each.changes for each in compiled)


@on_each_backend
@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_all_options_work_together(backends, tmp_path):
    switches = {name: True for name, value in ann.OptimizerOptions().fields().items() if value is False}
    options = for_backend("CpuAcc", NumberOfThreads=2).replace(
        **{**switches, "debug_to_file": tmp_path}, shape_inference_method="infer_and_validate", keep_fp32=["logits"]
    )
    with pytest.warns(UserWarning, match="bf16"):
        model = ann.load(mobilenet(), backends=backends, options=options)
    (exact,) = ann.load(mobilenet(), backends="CpuRef").run(IMAGE)
    np.testing.assert_allclose(model.run(IMAGE, out=[np.empty_like(exact)])[0], exact, atol=0.02 * abs(exact).max())
    assert len(list(tmp_path.iterdir())) > 10
