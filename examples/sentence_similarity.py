"""Ranks sentences by how close their meaning is to the first one's.

python examples/sentence_similarity.py
python examples/sentence_similarity.py "How do I cool my Pi?" "Fit a heat sink." "Bake for an hour."

The first run downloads all-MiniLM-L6-v2 (90 MB, or 23 MB with --quantized) from Hugging Face.
"""

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import armnn_py as ann

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The small computer gets too hot.",
    "We had soup for lunch.",
    "My Raspberry Pi is overheating.",
    "The train leaves at noon.",
]


def embed(model: ann.Model, tokenizer: CompiledTokenizer, sentences: list[str]) -> np.ndarray:
    """A unit vector for each sentence: the mean over its tokens. The batch size and the length are both open."""
    encodings = tokenizer.encode_batch(sentences, padding=Padding(), truncation=Truncation(256))
    ids = np.array([each.ids for each in encodings], np.int64)
    mask = np.array([each.attention_mask for each in encodings], np.int64)
    (tokens,) = model.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (tokens * mask[..., None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--quantized", action="store_true", help="use the 8-bit model")
    args = parser.parse_args()
    if len(args.sentences) < 2:
        parser.error("give at least two sentences")

    model = ann.load(hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx" if args.quantized else "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()

    vectors = embed(model, tokenizer, args.sentences)
    print(args.sentences[0])
    for similarity, sentence in sorted(zip(vectors[1:] @ vectors[0], args.sentences[1:], strict=True), reverse=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
