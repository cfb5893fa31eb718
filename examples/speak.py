"""Speaks a text into a WAV file with a Piper voice.

python examples/speak.py "Good morning. The kettle is on."
python examples/speak.py "Good morning." --voice en_GB-cori-high --output morning.wav

It needs the espeak-ng program. The first run downloads the voice (60 MB) from Hugging Face.
"""

import argparse
import json
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download

import armnn_py as ann

PAUSE_SECONDS = 0.2


def phonemes(sentence: str, language: str) -> str:
    """espeak-ng gives a line for each clause and drops the punctuation, from which a voice takes its tune."""
    command = ["espeak-ng", "-q", "--ipa", "-b", "1", "-v", language, "--stdin"]
    spelt = subprocess.run(command, input=sentence, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    clauses = filter(None, map(str.strip, re.sub(r"\(.*?\)", "", spelt).splitlines()))  # (fr) switches the language
    sounds = unicodedata.normalize("NFD", ", ".join(clauses))
    return sounds and sounds + (sentence[-1] if sentence[-1] in "?!" else ".")


def synthesize(model: ann.Model, voice: dict[str, Any], sounds: str) -> np.ndarray:
    """The length of the input is open, and that of the result depends on what the model computes."""
    table, settings = voice["phoneme_id_map"], voice["inference"]
    ids = [number for sound in f"^{sounds}" if sound in table for number in table[sound] + table["_"]] + table["$"]
    known = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.float32([settings["noise_scale"], settings["length_scale"], settings["noise_w"]]),
        "sid": np.array([0]),  # the speaker, if the voice has several
    }
    return model.run({each.name: known[each.name] for each in model.inputs})[0].ravel()


def voice_files(voice: str) -> list[Path]:
    """A voice's model and its settings."""
    if name := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", voice):
        stem = "/".join([*name.group(2, 1, 3, 4), voice])
        return [Path(hf_hub_download("rhasspy/piper-voices", stem + end)) for end in (".onnx", ".onnx.json")]
    model = min(Path(voice).rglob("*.onnx"), default=Path(voice))
    return [model, Path(f"{model}.json")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text")
    parser.add_argument("--voice", default="en_US-ljspeech-medium", help="a name, an .onnx file, or a folder with one")
    parser.add_argument("--output", type=Path, default="speech.wav")
    args = parser.parse_args()
    if not shutil.which("espeak-ng"):
        parser.error("espeak-ng is not installed; on Debian, run: apt install espeak-ng")
    files = voice_files(args.voice)
    if missing := [file for file in files if not file.is_file()]:
        parser.error(f"there is no file {missing[0]}")

    model, voice = ann.load(files[0]), json.loads(files[1].read_bytes())
    sentences = filter(None, re.split(r"(?<=[.?!])\s+", args.text.strip()))
    spoken = [sounds for sentence in sentences if (sounds := phonemes(sentence, voice["espeak"]["voice"]))]
    if not spoken:
        parser.error("the text has nothing to say")
    rate = voice["audio"]["sample_rate"]
    samples = np.concatenate(
        [np.pad(synthesize(model, voice, each), (0, int(PAUSE_SECONDS * rate))) for each in spoken]
    )
    soundfile.write(args.output, samples.clip(-1, 1), rate, format="WAV")
    print(f"wrote {args.output} ({len(samples) / rate:.1f} s)")


if __name__ == "__main__":
    main()
