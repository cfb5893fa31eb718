"""The speech and chat examples, on made-up models whose answers show what they were fed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.onnx import onnx

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")

soundfile = pytest.importorskip("soundfile")
for package in ("huggingface_hub", "jinja2", "soxr", "tokenizers"):
    pytest.importorskip(package)


def example(name, *arguments, typed="", status=0):
    command = [sys.executable, EXAMPLES / name, *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout.splitlines()


def save_model(path, text):
    path.parent.mkdir(exist_ok=True)
    onnx.save(onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 18]>' + text), path)


def save_tokenizer(folder, words):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": at, "content": word, **flags} for at, word in enumerate(words) if word[0] == "<"],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(words)}, "unk_token": words[0]},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def summing_decoder(cache, modulus, vocabulary, start="zero"):
    """Nodes that add the tokens to a cache, and favour the token that is the sum of `start` and all those in it."""
    return f"""
        zero = Constant<value_float = 0.0>()  size = Constant<value_int = {vocabulary}>()
        modulus = Constant<value_int = {modulus}>()
        column = Constant<value_ints = [1, 1, -1, 1]>()  matrix = Constant<value_ints = [1, 1]>()
        marks = Constant<value_floats = [0.0, 1.0]>()
        numbers = Cast<to = 1>(input_ids)  new = Reshape(numbers, column)
        "present.{cache}" = Concat<axis = 2>("past_key_values.{cache}", new)
        sum = ReduceSum<keepdims = 0>("present.{cache}")  total = Add(sum, {start})  whole = Cast<to = 7>(total)
        next = Mod(whole, modulus)  place = Reshape(next, matrix)  logits = OneHot(place, size, marks)"""


@pytest.fixture
def chat_folder(tmp_path):
    save_model(
        tmp_path / "model.onnx",
        f"""decoder (int64[1, n] input_ids, float[1, 1, p, 1] "past_key_values.0.key")
        => (float[1, 1, 7] logits, float[1, 1, t, 1] "present.0.key") {{ {summing_decoder("0.key", 7, 7)} }}""",
    )
    save_tokenizer(tmp_path, ["<end>", "one", "two", "three", "four", "five", "six"])
    template = "{% for message in messages %}{{ message.content }} {{ eos_token }} {% endfor %}"
    settings = {"chat_template": template, "eos_token": "<end>", "model_max_length": 20}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    return tmp_path


def test_chat_remembers_the_conversation(chat_folder):
    answers = example("chat.py", "--model", chat_folder, "--max-tokens", "3", typed="one two\n\nfive\none\n")
    assert answers == ["three six five", "one two four", "two four one"]


def test_chat_stops_at_the_end_token_and_at_the_models_limit(chat_folder):
    assert example("chat.py", "three four", "--model", chat_folder) == [""]
    assert "longer than the model's 20 tokens" in example("chat.py", "one " * 20, "--model", chat_folder, status=1)


def test_transcribe_resamples_and_starts_afresh_for_each_window(tmp_path):
    save_model(
        tmp_path / "onnx/encoder_model.onnx",
        """loudest_band (float[1, 80, 3000] input_features) => (float[1, 1, 1] last_hidden_state) {
            time = Constant<value_ints = [2]>()  levels = ReduceMax(input_features, time)
            band = ArgMax<axis = 1>(levels)  last_hidden_state = Cast<to = 1>(band) }""",
    )
    save_model(
        tmp_path / "onnx/decoder_model_merged.onnx",
        f"""decoder (int64[1, n] input_ids, float[1, 1, 1] encoder_hidden_states, bool[1] use_cache_branch,
            float[1, 1, p, 1] "past_key_values.0.decoder.key", float[1, 1, e, 1] "past_key_values.0.encoder.key")
        => (float[1, 1, 16] logits, float[1, 1, t, 1] "present.0.decoder.key",
            float[1, 1, 1, 1] "present.0.encoder.key") {{
            axis = Constant<value_ints = [0]>()  "present.0.encoder.key" = Unsqueeze(encoder_hidden_states, axis)
            heard = ReduceSum<keepdims = 0>("past_key_values.0.encoder.key")
            {summing_decoder("0.decoder.key", 11, 16, "heard")} }}""",
    )
    specials = ["endoftext", "startoftranscript", "en", "translate", "transcribe", "notimestamps"]
    save_tokenizer(tmp_path, [*"abcdefghij", *(f"<|{name}|>" for name in specials)])
    seconds = np.arange(31 * 22050) / 22050
    tones = np.sin(2 * np.pi * np.where(seconds < 30, 300, 900) * seconds) * np.sin(np.pi * seconds) ** 2 / 2
    soundfile.write(tmp_path / "tones.wav", np.stack([tones, tones], 1), 22050, "PCM_24")
    # The prompt's tokens add up to 52, and the tones are in bands 7 and 23.
    assert example("transcribe.py", tmp_path / "tones.wav", "--model", tmp_path) == ["e i f", "j h d g b c e i f"]
    assert "tokenizer.json: Format not recognised" in example("transcribe.py", tmp_path / "tokenizer.json", status=2)


@needs_espeak
def test_speak_frames_the_phonemes_of_each_sentence(tmp_path):
    save_model(
        tmp_path / "voice.onnx",
        """echo (int64[1, n] input, int64[1] input_lengths, float[3] scales) => (float[1, n] output) {
            numbers = Cast<to = 1>(input)  step = Constant<value_float = 0.125>()  output = Mul(numbers, step) }""",
    )
    settings = {
        "audio": {"sample_rate": 10},
        "espeak": {"voice": "en"},
        "inference": {"noise_scale": 0, "length_scale": 1, "noise_w": 0},
        "phoneme_id_map": {sound: [number] for number, sound in enumerate("_^$.?bn", 1)},
    }
    (tmp_path / "voice.onnx.json").write_text(json.dumps(settings))
    example("speak.py", "Ben. No?", "--voice", tmp_path, "--output", tmp_path / "said.wav")
    samples, rate = soundfile.read(tmp_path / "said.wav")
    assert (rate, "".join(" _^$.?bn"[round(8 * each)] for each in samples)) == (10, "^_b_n_._$  ^_n_?_$  ")


@needs_espeak
@pytest.mark.skipif(not os.getenv("ARMNN_PY_TEST_DOWNLOADS"), reason="set ARMNN_PY_TEST_DOWNLOADS=1 to fetch models")
def test_whisper_hears_what_piper_says(tmp_path):
    example("speak.py", "Turn on the kitchen lights.", "--output", tmp_path / "said.wav")
    assert "kitchen lights" in example("transcribe.py", tmp_path / "said.wav")[0].lower()
