"""Fine-tuning and tagging with all 12 layers of XLM-R, against a plain transformers loop. It needs a GPU."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch

from benchmarks.harness import Row, split
from benchmarks.support.plain_transformers import PlainTransformers
from benchmarks.support.trials import fresh, gain, speed_up, trial

CORPUS, EPOCHS = "sinhala-ner", 4


def against_plain_loop(encoder: str, n_layers: int, device: str) -> Iterator[Row]:
    """Both sides run twice and the second run counts, since a GPU picks its kernels when it first meets a shape."""
    labels = sorted(set(chain.from_iterable(split(CORPUS).train.labels)))

    def ours(seed: int) -> Any:
        options = {"encoder": encoder, "encoder_layers": n_layers, "fine_tune": True, "epochs": EPOCHS}
        return fresh("transformer-crf", seed, device=device, **options)

    def theirs(_: int) -> Any:
        return PlainTransformers(encoder, labels, EPOCHS, device)

    *_, own, peer = (trial(CORPUS, make) for make in (ours, theirs) * 2)
    yield speed_up("fine-tuning, over the plain loop", own.train_seconds, peer.train_seconds, 2)
    yield speed_up("tagging, over the plain loop", own.tag_seconds, peer.tag_seconds, 1.5)
    yield gain("score, over the plain loop", own.points, peer.points)


def measure() -> Iterator[Row]:
    if torch.cuda.is_available():
        yield from against_plain_loop("FacebookAI/xlm-roberta-base", 12, "cuda")
    else:
        yield Row("GPUs found", 0, "", detail="so nothing is measured")
