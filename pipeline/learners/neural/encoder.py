"""A Hugging Face encoder, loaded without running any code of its own, and read word by word."""

import hashlib
import threading
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.corpus.sentence import Sentences
from pipeline.errors import StreamtagError, require
from pipeline.learners.neural.minibatch import by_length

MAX_WINDOW = 512
BATCH_PIECES = 1024


class Encoder:
    """A tokeniser and the first `depth` layers of its model; by default two thirds of them.

    Taggers share it and never change it. Neither part may be used by two threads at once, hence the lock.
    """

    def __init__(self, name: str, depth: int | None, device: torch.device) -> None:
        self.device, self._lock = device, threading.Lock()
        with _loading(name) as library:
            config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
            n_layers = config.num_hidden_layers
            require(not config.is_encoder_decoder, "it has a decoder too; choose one like BERT")
            require((depth or 0) <= n_layers, f"it has only {n_layers} layers")
            config.num_hidden_layers = depth or -(-2 * n_layers // 3)
            self.tokeniser = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False, add_prefix_space=True)
            # A config can also name pickled weights, or kernels for attention or quantisation to fetch and run.
            config.transformers_weights = None
            require(not hasattr(config, "quantization_config"), "it is quantised")
            self.model, report = library.AutoModel.from_pretrained(
                name,
                config=config,
                trust_remote_code=False,
                use_safetensors=True,
                attn_implementation="eager",
                dtype=torch.float32,
                output_loading_info=True,
            )
            missing = {key for key in report["missing_keys"] if not key.startswith("pooler.")}
            require(not missing, f"its weights lack {min(missing, default='')}")
        self.model.eval().requires_grad_(False).to(device)
        self.width: int = config.hidden_size
        positions = getattr(config, "max_position_embeddings", MAX_WINDOW + 2) - 2  # RoBERTa skips two
        self.window = min(self.tokeniser.model_max_length, positions, MAX_WINDOW)
        self.weights = {key: value for key, value in self.model.named_parameters() if "pooler." not in key}
        # A sample of every tensor tells apart any two trainings, without paging in all the weights.
        sample = torch.cat([weights.flatten()[-256:] for weights in self.weights.values()]).cpu().numpy()
        self.fingerprint = hashlib.sha256(sample.tobytes() + b"%d" % len(self.tokeniser)).hexdigest()

    def tunable(self) -> dict[str, Tensor]:
        """All but the table of word pieces, which is most of a multilingual model and gains little."""
        pieces = self.model.get_input_embeddings().weight
        return {key: weights for key, weights in self.weights.items() if weights is not pieces}

    def encode(self, sentences: Sentences, tuned: Mapping[str, Tensor]) -> Tensor:
        """Return (words, width): the mean of each word's pieces, or zeros for a word that has none.

        A long sentence is read in overlapping windows, and a piece in two of them counts in both.
        """
        texts = [[_well_formed(token) for token in tokens] for tokens in sentences]
        starts = np.cumsum([0, *map(len, texts)])
        with self._lock:
            windows = self.tokeniser(
                texts,
                is_split_into_words=True,
                truncation=True,
                max_length=self.window,
                stride=self.window // 4,
                return_overflowing_tokens=True,
            )
        pieces, spare = windows["input_ids"], int(starts[-1])  # the spare word takes what belongs to none
        owners = [
            [spare if word is None else starts[sentence] + word for word in windows.word_ids(i)]
            for i, sentence in enumerate(windows["overflow_to_sample_mapping"])
        ]
        lengths = np.array([len(window) for window in pieces])
        sums = torch.zeros(spare + 1, self.width, device=self.device)
        for group in by_length(lengths, np.flatnonzero(lengths), BATCH_PIECES) if lengths.any() else ():
            states = self._run([pieces[i] for i in group], tuned)
            sums = sums.index_add(0, self._padded([owners[i] for i in group], spare).flatten(), states)
        counts = np.bincount([word for window in owners for word in window], minlength=spare + 1).clip(1)
        return (sums / sums.new_tensor(counts)[:, None])[:spare]

    def _run(self, windows: Sequence[Sequence[int]], tuned: Mapping[str, Tensor]) -> Tensor:
        inputs = {
            "input_ids": self._padded(windows, self.tokeniser.pad_token_id or 0),
            "attention_mask": self._padded([[1] * len(window) for window in windows], 0),
        }
        with self._lock:
            return torch.func.functional_call(self.model, dict(tuned), (), inputs)[0].flatten(0, 1)

    def _padded(self, rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        longest = max(map(len, rows))
        return torch.tensor([[*row, *[filler] * (longest - len(row))] for row in rows], device=self.device)


open_encoder = lru_cache(2)(Encoder)


def _well_formed(token: str) -> str:
    return unicodedata.normalize("NFC", token.encode(errors="replace").decode())


def _without_bar(make_bar: Any, arguments: Any, options: Any) -> Any:
    return make_bar(*arguments, **options | {"disable": True})


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    """Yield transformers, hushed about the layers left out, and keep torch's random state from its hands."""
    try:
        import transformers
    except ImportError:
        raise StreamtagError("an encoder needs transformers: pip install 'streamtag[transformers]'") from None
    logging = transformers.logging
    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(_without_bar)
    logging.set_verbosity_error()
    try:
        with torch.random.fork_rng(devices=[]):
            yield transformers
    except (OSError, ValueError, ImportError) as error:
        raise StreamtagError(f"cannot use the encoder {name}: {str(error).strip().splitlines()[0]}") from None
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
