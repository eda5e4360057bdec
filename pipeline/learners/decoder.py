"""The predicting half of the tagger contract: everything that follows from a lattice of scores."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from river.base import Estimator

from pipeline.corpus.schemes import join_label, spans_of
from pipeline.corpus.sentence import Span
from pipeline.errors import StreamtagError, require
from pipeline.features import Words
from pipeline.garbage import rare_collections
from pipeline.lattice import Lattice, Posterior
from pipeline.learners.labels import Labelling, LabelSet
from pipeline.learners.lesson import Sentences
from pipeline.learners.lexicon import Rules
from pipeline.learners.states import States

T = TypeVar("T")
Pins = Sequence[Labelling] | None

BLOCK_TOKENS = 2**15
BLOCK_PAIRS = 2**23  # the most transition scores or counts to hold at once, where each token has its own


class Prediction(NamedTuple):
    """A best path, with the probability of each of its labels, of each of its spans, and of the whole."""

    labels: list[str]
    confidences: list[float]
    spans: list[tuple[Span, float]]
    probability: float


class Decoder(Estimator):
    """Predicting changes nothing, and is safe on many threads. An untrained tagger answers O throughout."""

    labels: LabelSet
    states: States  # the lattice and its paths are over these
    columns: int
    _rules: Rules

    @abstractmethod
    def _scores(self, words: Words) -> Lattice:
        """Return the model's scores, in arrays that the caller may write to; `_constrained` adds the rules."""

    def predict_one(self, tokens: Sequence[str], *, pinned: Labelling | None = None) -> list[str]:
        return self.predict_many([tokens], pinned=None if pinned is None else [pinned])[0]

    def predict_many(
        self, sentences: Iterable[Sequence[str]], *, pinned: Pins = None, threads: int = 1
    ) -> list[list[str]]:
        """Return each sentence's best labels. Those in `pinned` that are not None are taken as given."""

        def predict(words: Words, pins: Pins) -> list[list[str]]:
            return self._named(self._paths(words, pins), words)

        return self._by_block(sentences, predict, lambda n: ["O"] * n, pinned, threads)

    def predict_proba_one(self, tokens: Sequence[str], *, pinned: Labelling | None = None) -> list[dict[str, float]]:
        """Return each token's probability of each label."""
        marginals = self.marginals([tokens], pinned=None if pinned is None else [pinned])[0]
        return [dict(zip(self.labels.names or ["O"], row, strict=True)) for row in marginals.tolist()]

    def marginals(
        self, sentences: Iterable[Sequence[str]], *, pinned: Pins = None, threads: int = 1
    ) -> list[np.ndarray]:
        """Return a (tokens, labels) array of probabilities for each sentence."""

        def predict(words: Words, pins: Pins) -> list[np.ndarray]:
            marginals = self.states.by_label(self._posterior(self._lattice(words, pins), words).marginals)
            return [marginals[start:stop] for start, stop in pairwise(words.starts.tolist())]

        return self._by_block(sentences, predict, lambda n: np.ones((n, len(self.labels) or 1)), pinned, threads)

    def predict_nbest(
        self, tokens: Sequence[str], n: int, *, pinned: Labelling | None = None
    ) -> list[tuple[list[str], float]]:
        """Return the n likeliest labellings, best first, each with its probability."""
        require(n > 0, "n must be at least 1")

        def predict(words: Words, pins: Pins) -> list[list[tuple[list[str], float]]]:
            paths = self._n_best(words, pins, n)
            self._require_paths(np.array([0.0 if paths else -np.inf]), words)
            return [[(self._named(np.array(path), words)[0], chance) for path, chance in paths]]

        pins = None if pinned is None else [pinned]
        return self._by_block([tokens], predict, lambda length: [(["O"] * length, 1.0)], pins)[0]

    def predict_with_confidence(
        self, sentences: Iterable[Sequence[str]], *, pinned: Pins = None, threads: int = 1
    ) -> list[Prediction]:
        def untrained(n: int) -> Prediction:
            return Prediction(["O"] * n, [1.0] * n, [], 1.0)

        return self._by_block(sentences, self._predictions, untrained, pinned, threads, per_token_pairs=True)

    def _paths(self, words: Words, pins: Pins, lattice: Lattice | None = None) -> np.ndarray:
        """Return the predicted states. `lattice` is `_lattice(words, pins)`, if it is already at hand."""
        paths, scores = (lattice or self._lattice(words, pins)).best_paths()
        self._require_paths(scores, words)
        return paths

    def _named(self, paths: np.ndarray, words: Words) -> list[list[str]]:
        return self.labels.decode(self.states.label_of.take(paths), words.starts)

    def _n_best(self, words: Words, pins: Pins, n: int) -> list[tuple[list[int], float]]:
        return self._lattice(words, pins).tempered(self._temperature()).n_best(n)

    def _lattice(self, words: Words, pins: Pins = None) -> Lattice:
        return self._constrained(self._scores(words), words, pins)

    def _constrained(self, lattice: Lattice, words: Words, pins: Pins = None) -> Lattice:
        """Forbid illegal sequences, what the lexicon forbids, and whatever contradicts the pins."""
        emissions = lattice.emissions[:, : lattice.n_labels]
        self.states.restrict_ends(emissions, words.starts)
        self._rules.restrict(emissions, words)
        lattice.transitions[..., : lattice.n_labels] += self._rules.follows
        if pins is None:
            return lattice
        strangers = set(chain.from_iterable(pins)) - self.labels.ids.keys()
        require(not strangers, f"cannot pin {min(map(repr, strangers), default='')}: the model has no such label")
        ids = np.array([self.labels.ids[label] for label in chain.from_iterable(pins)])
        emissions += self.states.agrees[self.states.any_state(ids)]
        return lattice

    def _posterior(self, lattice: Lattice, words: Words, *, per_token: bool = False) -> Posterior:
        posterior = lattice.tempered(self._temperature()).posterior(per_token=per_token)
        self._require_paths(posterior.log_partitions, words)
        return posterior

    def _predictions(self, words: Words, pins: Pins) -> list[Prediction]:
        lattice = self._lattice(words, pins)
        paths, posterior = self._paths(words, pins, lattice), self._posterior(lattice, words, per_token=True)
        labellings, bounds = self._named(paths, words), list(pairwise(words.starts.tolist()))
        spans = [spans_of(labels) if self.labels.has_spans else [] for labels in labellings]
        # In IOB2, a span's labels are also how a longer span begins; that chance is taken off.
        segments, longer, is_extendable = [], [], []
        for (start, stop), own in zip(bounds, spans, strict=True):
            for span in own:
                segments.append((start + span.start, start + span.end, paths[start + span.end - 1]))
                is_extendable.append(self.states.scheme == "IOB2" and start + span.end < stop)
                if is_extendable[-1]:
                    longer.append(
                        (start + span.start, start + span.end + 1, self.states.ids[join_label("I", span.type)])
                    )
        wholes = [(start, stop, paths[stop - 1]) for start, stop in bounds]
        chances = lattice.segment_probabilities(posterior, paths, np.array(wholes + segments + longer))
        of_wholes, of_spans, of_longer = np.split(chances, [len(wholes), len(wholes) + len(segments)])
        of_spans[np.array(is_extendable, bool)] -= of_longer
        span_chances = iter(of_spans.clip(0, 1).tolist())
        marginals = self.states.by_label(posterior.marginals)
        confidences = marginals[np.arange(len(paths)), self.states.label_of[paths]].clip(0, 1).tolist()
        return [
            Prediction(labels, confidences[start:stop], [(span, next(span_chances)) for span in own], min(whole, 1.0))
            for labels, (start, stop), own, whole in zip(labellings, bounds, spans, of_wholes.tolist(), strict=True)
        ]

    def _temperature(self) -> float:
        """Return what to divide scores by, for their probabilities to be right as often as they say."""
        return 1.0

    def _require_paths(self, scores: np.ndarray, words: Words) -> None:
        if not scores.min() > -np.inf:
            opening = " ".join(words.sentences[int(scores.argmin())][:6])
            raise StreamtagError(
                f"no legal labelling of the sentence {opening!r} fits the pinned labels and the lexicon"
            )

    def _pairs_per_token(self, *, counted: bool) -> int:
        """Return how many transition scores, or counts if they are `counted` for each, a token needs to itself."""
        return len(self.states) ** 2 if counted else 0

    def _checked(self, sentences: Iterable[Sequence[str]]) -> Sentences:
        sentences = sentences if isinstance(sentences, list) else list(sentences)
        if not set(map(type, sentences)) <= {list, tuple}:
            for tokens in sentences:
                is_list = hasattr(tokens, "__len__") and not isinstance(tokens, str | bytes | dict)
                require(is_list, f"a sentence must be a list of tokens, not {type(tokens).__name__}")
        for tokens in sentences if self.columns else ():
            lengths = [len(column) for column in getattr(tokens, "columns", ())[: self.columns]]
            is_whole = len(tokens) == 0 or lengths == [len(tokens)] * self.columns
            require(is_whole, f"this tagger uses {self.columns} extra column(s) beside the words, but they are missing")
        return sentences

    def _by_block(
        self,
        sentences: Iterable[Sequence[str]],
        predict: Callable[[Words, Pins], list[T]],
        default: Callable[[int], T],
        pinned: Pins = None,
        threads: int = 1,
        *,
        per_token_pairs: bool = False,
    ) -> list[T]:
        """Predict a bounded number of tokens at a time. Empty sentences, and untrained taggers, get the default."""
        sentences = self._checked(sentences)
        lengths = list(map(len, sentences))
        require(pinned is None or list(map(len, pinned)) == lengths, "give one pin, or None, for each token")
        if not (self.labels and any(lengths)):
            return [default(n) for n in lengths]
        full = sentences if all(lengths) else [tokens for tokens in sentences if len(tokens)]
        pins = None if pinned is None else [labels for labels in pinned if len(labels)]
        size = min(BLOCK_TOKENS, BLOCK_PAIRS // (self._pairs_per_token(counted=per_token_pairs) + 1) + 1)
        cuts = [0, len(full)]
        if sum(lengths) > size:
            blocks = np.cumsum([n for n in lengths if n]) // size
            cuts[1:1] = (np.flatnonzero(np.diff(blocks)) + 1).tolist()

        def run(start: int, stop: int) -> list[T]:
            return predict(words_of(full[start:stop]), pins and pins[start:stop])

        with rare_collections():
            if threads > 1:
                with ThreadPoolExecutor(threads) as pool:
                    results = chain.from_iterable(list(pool.map(run, cuts, cuts[1:])))
            else:
                results = chain.from_iterable(list(map(run, cuts, cuts[1:])))
        return list(results) if full is sentences else [next(results) if n else default(0) for n in lengths]


def words_of(sentences: Sentences) -> Words:
    try:
        return Words(sentences)
    except TypeError:
        stranger = next(token for token in chain.from_iterable(sentences) if not isinstance(token, str))
        raise StreamtagError(f"a token must be text, not {type(stranger).__name__}") from None
