import subprocess
import sys
from pathlib import Path

import numpy as np

import armnn_py as ann
from scripts import train_demo_model
from tests.support.litert import assert_agree, invoke, litert_interpreter

DEMO = Path(ann.__file__).parent / "demo"


def accuracy(path, count):
    model = ann.load(path)
    images, digits = train_demo_model.draw_digits(count, np.random.default_rng(12345))
    return np.mean([model.run(image[None])[0].argmax() for image in images] == digits)


def test_it_is_small_and_reads_fresh_digits():
    assert (DEMO / "model.tflite").stat().st_size < 100_000
    assert accuracy(DEMO / "model.tflite", 500) > 0.96


def test_the_sample_is_a_seven():
    (probabilities,) = ann.load(DEMO / "model.tflite").run(np.load(DEMO / "seven.npy"))
    assert (DEMO / "labels.txt").read_text().split()[probabilities.argmax()] == "seven"


def test_litert_gives_the_same_answer():
    model, sample = (DEMO / "model.tflite").read_bytes(), np.load(DEMO / "seven.npy")
    assert_agree(ann.load(model).run(sample), invoke(litert_interpreter(model), [sample]), tolerance=0.02)


def test_a_short_training_run_learns(tmp_path):
    command = [sys.executable, "-m", train_demo_model.__name__, "--folder", tmp_path, "--steps", "120"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[1])
    assert accuracy(tmp_path / "model.tflite", 100) > 0.6
