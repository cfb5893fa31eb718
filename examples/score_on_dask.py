"""Scores a data set on a Dask cluster. A Model pickles, so it is sent to each worker once and compiled there.

python examples/score_on_dask.py
python examples/score_on_dask.py model.tflite items.npy --scheduler tcp://HOST:8786 --output scores.npy

The first form starts two workers on this machine, and scores noisy copies of the package's sample digit.
"""

import argparse
from pathlib import Path

import numpy as np
from distributed import Client

import armnn_py as ann

DEMO = Path(ann.__file__).parent / "demo"


def score_chunk(items: np.ndarray, model: ann.Model) -> np.ndarray:
    """Runs on a worker, whose threads share one model. Items go one at a time, as most files fix the batch at 1."""
    return np.concatenate([model.outputs[0].dequantize(model.run(item[None])[0]) for item in items])


def score(client: Client, model: ann.Model, items: np.ndarray, chunk_size: int = 64) -> np.ndarray:
    """The model's first output for each item, in order."""
    shared = client.scatter(model, broadcast=True, hash=False)
    chunks = client.scatter(
        [np.array(items[at : at + chunk_size]) for at in range(0, len(items), chunk_size)], hash=False
    )
    return np.concatenate(client.gather(client.map(score_chunk, chunks, model=shared)))


def noisy_sevens(count: int) -> np.ndarray:
    seven = np.load(DEMO / "seven.npy")
    return (seven + np.random.default_rng(0).normal(0, 0.05, (count, *seven.shape[1:]))).clip(0, 1).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", type=Path, default=DEMO / "model.tflite")
    parser.add_argument("items", nargs="?", type=Path, help="a .npy file whose first axis counts the inputs")
    parser.add_argument("--scheduler", help="the address of a running cluster whose workers have armnn-py")
    parser.add_argument("--output", type=Path, help="a .npy file for the scores")
    args = parser.parse_args()

    model = ann.load(args.model, threads=1)  # Dask runs a task on each core already
    items = np.load(args.items, mmap_mode="r") if args.items else noisy_sevens(1000)
    local = {} if args.scheduler else {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(args.scheduler, **local) as client:
        scores = score(client, model, items)
    if args.output:
        np.save(args.output, scores)
    for kind, count in zip(*np.unique(scores.reshape(len(items), -1).argmax(axis=1), return_counts=True), strict=True):
        print(f"class {kind}: {count} of {len(items)} items")


if __name__ == "__main__":
    main()
