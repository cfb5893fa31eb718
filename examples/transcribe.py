"""Writes down the speech in a WAV file with Whisper, a line for every 30 seconds.

python examples/transcribe.py speech.wav
python examples/transcribe.py speech.wav --model Xenova/whisper-base --language de

The first run downloads whisper-tiny (150 MB, or 40 MB with --quantized) from Hugging Face.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

import armnn_py as ann

RATE, WINDOW, FRAME, HOP, MELS, MOST_TOKENS = 16_000, 30 * 16_000, 400, 160, 80, 448


def log_mel(samples: np.ndarray) -> np.ndarray:
    """What Whisper hears of up to 30 seconds: [1, 80, 3000]."""
    padded = np.pad(np.pad(samples, (0, WINDOW - len(samples))), FRAME // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(FRAME + 1)[:-1])) ** 2
    # Slaney's scale takes 15 even steps to 1 kHz, and then 27 for each factor of 6.4.
    steps = np.linspace(0, 15 + 27 * np.emath.logn(6.4, RATE / 2000), MELS + 2)[:, None]
    corners = 1000 * np.where(steps < 15, steps / 15, 6.4 ** ((steps - 15) / 27))
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0) * 2 / (high - low)
    levels = np.log10((triangles @ power.T).clip(1e-10))
    return (levels.clip(levels.max() - 8) / 4 + 1)[None].astype(np.float32)


class Whisper:
    def __init__(self, encoder: Path, decoder: Path, tokenizer: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self.encoder = ann.load(encoder, outputs=["last_hidden_state"])  # without the large attention maps
        pasts = [layer.name for layer in ann.read_network(decoder).inputs if layer.name.startswith("past_key_values")]
        # The text's keys and values grow with each token. The sound's come from the first call, and then stay.
        caches = {name: name.replace("past_key_values", "present") for name in pasts}
        self.decoder = ann.load(decoder, state=caches, outputs=["logits"])

    def special(self, name: str) -> int | None:
        return self.tokenizer.token_to_id(f"<|{name}|>")

    def tokens(self, samples: np.ndarray, language: str | None) -> Iterator[int]:
        start, end = self.special("startoftranscript"), self.special("endoftext")
        feed = {"encoder_hidden_states": self.encoder.run(log_mel(samples))[0], "use_cache_branch": np.array([False])}
        self.decoder.reset_state()
        (logits,) = self.decoder.run(feed | {"input_ids": np.array([[start]])})
        feed["use_cache_branch"] = np.array([True])

        languages = range(start + 1, self.special("translate"))
        spoken = self.special(language) if language else languages[logits[0, -1, languages].argmax()]
        waiting = [spoken, self.special("transcribe"), self.special("notimestamps")]
        for _ in range(MOST_TOKENS - 1):
            token = waiting.pop(0) if waiting else int(logits[0, -1, : end + 1].argmax())
            if token == end:
                return
            yield token
            (logits,) = self.decoder.run(feed | {"input_ids": np.array([[token]])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sound", type=argparse.FileType("rb"), help="of any rate and number of channels")
    parser.add_argument("--model", default="Xenova/whisper-tiny", help="a multilingual one: a folder or a repository")
    parser.add_argument("--language", help="a code such as en (default: the one that the model hears)")
    parser.add_argument("--quantized", action="store_true", help="use the 8-bit model")
    args = parser.parse_args()
    try:
        channels, rate = soundfile.read(args.sound, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        parser.error(f"{args.sound.name}: {error.error_string}")
    samples = soxr.resample(channels.mean(axis=1), rate, RATE)

    suffix = "_quantized.onnx" if args.quantized else ".onnx"
    files = [f"onnx/encoder_model{suffix}", f"onnx/decoder_model_merged{suffix}", "tokenizer.json"]
    folder = args.model if Path(args.model).is_dir() else snapshot_download(args.model, allow_patterns=files)
    whisper = Whisper(*(Path(folder, name) for name in files))
    if args.language and whisper.special(args.language) is None:
        parser.error(f"the model knows no language {args.language!r}")
    for first in range(0, len(samples), WINDOW):
        tokens = list(whisper.tokens(samples[first : first + WINDOW], args.language))
        print(whisper.tokenizer.decode(tokens).strip(), flush=True)


if __name__ == "__main__":
    main()
