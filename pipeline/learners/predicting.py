"""The questions that a tagger answers, for any sentences that a caller may have."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from pipeline.corpus.blocks import in_blocks
from pipeline.corpus.sentence import Sentence, checked_sentences
from pipeline.corpus.text import split_in_chunks
from pipeline.errors import require
from pipeline.features import Words
from pipeline.learners.breaks import Splitter
from pipeline.learners.confidence import predictions
from pipeline.learners.tagged_text import TaggedText
from pipeline.learners.text_tagging import BLOCK_CHARACTERS, blocks_of, check_text, tag_together
from pipeline.model import Labelling, LabelSet, Model, Prediction, Tagset
from pipeline.model.blocks import BLOCK_FLOATS, BLOCK_TOKENS, by_block
from pipeline.model.model import require_paths
from pipeline.model.tagset import Pins
from pipeline.transaction import Locks

T = TypeVar("T")
Given = Iterable[Sequence[str]]


class Predicting:
    """Predicting changes nothing, and is safe on many threads. With no model yet, the answer is O throughout."""

    model: Model | None
    tagset: Tagset
    splitter: Splitter
    columns: int
    _locks: Locks

    @property
    def labels(self) -> LabelSet:
        return self.tagset.labels

    def predict_one(self, tokens: Sequence[str], *, pinned: Labelling | None = None) -> list[str]:
        return self.predict_many([tokens], pinned=None if pinned is None else [pinned])[0]

    def predict_many(self, sentences: Given, *, pinned: Pins = None, threads: int = 1) -> list[list[str]]:
        """Return each sentence's best labels. Those in `pinned` that are not None are taken as given."""
        return self._ask(Model.best_labels, sentences, lambda n: ["O"] * n, pinned, threads)

    def predict_proba_one(self, tokens: Sequence[str], *, pinned: Labelling | None = None) -> list[dict[str, float]]:
        """Return each token's probability of each label."""
        [marginals] = self.marginals([tokens], pinned=None if pinned is None else [pinned])
        names = self.labels.names or ["O"]  # an update on another thread may have added to them since
        return [dict(zip(names, row, strict=False)) for row in marginals.tolist()]

    def marginals(self, sentences: Given, *, pinned: Pins = None, threads: int = 1) -> list[np.ndarray]:
        """Return a (tokens, labels) array of probabilities for each sentence."""
        return self._ask(Model.marginals, sentences, lambda n: np.ones((n, len(self.labels) or 1)), pinned, threads)

    def iter_marginals(self, sentences: Given) -> Iterator[np.ndarray]:
        """Yield what `marginals` returns, in bounded memory however many the sentences and the labels."""
        block_tokens = min(BLOCK_TOKENS, BLOCK_FLOATS // (len(self.labels) + 1))
        return chain.from_iterable(map(self.marginals, in_blocks(sentences, len, block_tokens)))

    def predict_nbest(
        self, tokens: Sequence[str], n: int, *, pinned: Labelling | None = None
    ) -> list[tuple[list[str], float]]:
        """Return the n likeliest labellings, best first, each with its probability."""
        require(n > 0, "n must be at least 1")

        def n_best(model: Model, words: Words, pins: Pins) -> list[list[tuple[list[str], float]]]:
            paths = model.n_best_paths(words, pins, n)
            require_paths(np.array([0.0 if paths else -np.inf]), words)
            return [[(model.tagset.decode(np.array(path), words.starts)[0], chance) for path, chance in paths]]

        pins = None if pinned is None else [pinned]
        return self._ask(n_best, [tokens], lambda length: [(["O"] * length, 1.0)], pins)[0]

    def predict_with_confidence(self, sentences: Given, *, pinned: Pins = None, threads: int = 1) -> list[Prediction]:
        def default(n: int) -> Prediction:
            return Prediction(["O"] * n, [1.0] * n, [], 1.0)

        return self._ask(predictions, sentences, default, pinned, threads)

    def tag_text(self, text: str) -> TaggedText:
        """Cut a text as the model's corpus was cut, and tag it. Offsets count the text's own characters."""
        [tagged] = self.tag_texts([text])
        return tagged

    def tag_texts(self, texts: Iterable[str]) -> Iterator[TaggedText]:
        """Yield `tag_text` of each text, in order. They are read a block ahead, so there may be any number."""
        require(not isinstance(texts, str), "give tag_texts several texts, or give this one to tag_text")
        is_named = isinstance(texts, Mapping) or hasattr(texts, "columns")  # iterating would give the names
        require(isinstance(texts, Iterable) and not is_named, "give tag_texts the texts themselves, such as one column")
        require(not self.columns, f"the model uses {self.columns} extra column(s), which running text lacks")
        return chain.from_iterable(map(self._tag_together, blocks_of(texts)))

    def split_text(self, text: str, source: str = "text") -> Iterator[Sentence]:
        """Yield a text's sentences as `tag_text` cuts them. This is what readers take as `split`."""
        check_text(text)
        if len(text) > BLOCK_CHARACTERS:
            return split_in_chunks(text, source, self._split_whole)
        return iter(self._split_whole(text, source))

    def transition_weights(self) -> np.ndarray | None:
        """Return the (previous label, label) scores, if this learner has any."""
        with self._locks.reading():
            return self.model.transition_weights() if self.model else None

    def _tag_together(self, texts: list[str]) -> list[TaggedText]:
        with self._locks.reading():
            return tag_together(texts, self.splitter, self.model)

    def _split_whole(self, text: str, source: str) -> list[Sentence]:
        with self._locks.reading():
            return self.splitter.split(text, source)

    def _ask(
        self,
        question: Callable[..., list[T]],
        sentences: Given,
        default: Callable[[int], T],
        pins: Pins = None,
        threads: int = 1,
    ) -> list[T]:
        """`default` answers, by their length, for empty sentences and for all if there is no model."""
        sentences = checked_sentences(sentences, self.columns)
        require(pins is None or [*map(len, pins)] == [*map(len, sentences)], "give one pin, or None, for each token")
        with self._locks.reading():
            if self.model is None:
                return [default(len(tokens)) for tokens in sentences]
            answer, floats = partial(question, self.model), self.model.floats_per_token(with_pairs=False)
            return by_block(sentences, answer, partial(default, 0), pins=pins, threads=threads, floats_per_token=floats)
