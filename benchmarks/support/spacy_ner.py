"""spaCy's default CPU entity recogniser, trained from a blank Sinhala pipeline on tokens as given."""

import random
from collections.abc import Sequence

import spacy
from spacy.tokens import Doc
from spacy.training import Example

from pipeline.corpus.schemes import labels_of, spans_of
from pipeline.corpus.sentence import Span

Sequences = Sequence[Sequence[str]]


class SpacyNER:
    def __init__(self, epochs: int, batch_size: int, dropout: float) -> None:
        spacy.util.fix_random_seed(0)
        self.epochs, self.batch_size, self.dropout = epochs, batch_size, dropout
        self.nlp = spacy.blank("si")
        self.ner = self.nlp.add_pipe("ner")

    def learn_many(self, sentences: Sequences, labels: Sequences) -> None:
        examples, rng = list(map(self._example, sentences, labels)), random.Random(0)
        self.optimiser = self.nlp.initialize(lambda: examples)
        for _ in range(self.epochs):
            rng.shuffle(examples)
            for batch in spacy.util.minibatch(examples, self.batch_size):
                self.nlp.update(batch, drop=self.dropout, sgd=self.optimiser)

    def learn_one(self, tokens: Sequence[str], tags: Sequence[str]) -> None:
        self.nlp.update([self._example(tokens, tags)], drop=self.dropout, sgd=self.optimiser)

    def predict_many(self, sentences: Sequences) -> list[list[str]]:
        docs = self.ner.pipe(map(self._doc, sentences), batch_size=256)
        return [labels_of([Span(e.start, e.end, e.label_) for e in doc.ents], len(doc)) for doc in docs]

    def _doc(self, tokens: Sequence[str]) -> Doc:
        return Doc(self.nlp.vocab, list(tokens))

    def _example(self, tokens: Sequence[str], tags: Sequence[str]) -> Example:
        gold = self._doc(tokens)
        gold.ents = [spacy.tokens.Span(gold, span.start, span.end, span.type) for span in spans_of(tags)]
        return Example(self._doc(tokens), gold)
