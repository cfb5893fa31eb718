"""Chats with a small language model, printing each answer as it is made.

python examples/chat.py "Why is the sky blue?"
python examples/chat.py --model my_export/

Without a question it reads one from each line of its input. The model is a decoder with a cache of keys and values, as
Optimum or ONNX Runtime's model builder exports it. The first run downloads SmolLM2-135M-Instruct from Hugging Face.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

import armnn_py as ann


class Decoder:
    """A model that keeps its cache, and the tokens that are in it."""

    def __init__(self, path: Path) -> None:
        names = [layer.name for layer in ann.read_network(path).inputs]
        caches = {name: name.replace("past_key_values", "present") for name in names if name.startswith("past_key_")}
        self.model = ann.load(path, state=caches, outputs=["logits"])
        self.seen: list[int] = []

    def scores_after(self, tokens: list[int]) -> np.ndarray:
        """The score of each token that could come next. Only what the cache lacks is computed."""
        if len(tokens) <= len(self.seen) or tokens[: len(self.seen)] != self.seen:
            self.model.reset_state()
            self.seen = []
        known = {
            "input_ids": np.array([tokens[len(self.seen) :]]),
            "position_ids": np.arange(len(self.seen), len(tokens))[None],
            "attention_mask": np.ones((1, len(tokens)), np.int64),
        }
        (logits,) = self.model.run({each.name: known[each.name] for each in self.model.inputs})
        self.seen = list(tokens)
        return logits[0, -1]

    def continuation(self, prompt: list[int], end: int, most: int, temperature: float) -> Iterator[int]:
        tokens, random = list(prompt), np.random.default_rng()
        for _ in range(most):
            scores = self.scores_after(tokens)
            # The largest score after Gumbel noise is a draw from the softmax.
            token = int(np.argmax(scores + temperature * random.gumbel(size=len(scores)) if temperature else scores))
            if token == end:
                return
            tokens.append(token)
            yield token


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", nargs="?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or a repository")
    parser.add_argument("--file", help="the model within it (default: onnx/model_q4.onnx, or else model.onnx)")
    parser.add_argument("--max-tokens", type=int, default=256, help="in each answer")
    parser.add_argument("--temperature", type=float, default=0, help="0 always takes the likeliest token")
    args = parser.parse_args()

    files, folder = [args.file] if args.file else ["onnx/model_q4.onnx", "model.onnx"], Path(args.model)
    if not folder.is_dir():
        patterns = ["tokenizer*.json", "chat_template.jinja", *(f"{name}*" for name in files)]
        folder = Path(snapshot_download(args.model, allow_patterns=patterns))
    if not (found := [folder / name for name in files if (folder / name).is_file()]):
        parser.error(f"{args.model} has no {' or '.join(files)}; give --model an ONNX export, or name its --file")
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    template = settings.get("chat_template") or (folder / "chat_template.jinja").read_text("utf-8")
    render = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(template).render
    tokenizer, decoder = Tokenizer.from_file(str(folder / "tokenizer.json")).compile(), Decoder(found[0])

    messages, end = [], tokenizer.token_to_id(settings["eos_token"])
    for question in filter(None, map(str.strip, sys.stdin)) if args.question is None else [args.question]:
        messages.append({"role": "user", "content": question})
        text = render(settings, messages=messages, add_generation_prompt=True)
        prompt = [int(each) for each in tokenizer.encode(text, add_special_tokens=False).ids]
        if (room := settings["model_max_length"] - len(prompt)) <= 0:
            sys.exit(f"the conversation is longer than the model's {settings['model_max_length']} tokens")
        stream, answer = tokenizer.decode_stream(), ""
        for token in decoder.continuation(prompt, end, min(args.max_tokens, room), args.temperature):
            answer += (piece := stream.step(token) or "")
            print(piece, end="", flush=True)
        print()
        messages.append({"role": "assistant", "content": answer})


if __name__ == "__main__":
    main()
