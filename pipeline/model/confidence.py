"""Best paths, with how sure a model is of each label and span on them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import join_label, spans_of
from pipeline.corpus.sentence import Span
from pipeline.features import Words
from pipeline.model.labels import by_sentence
from pipeline.model.model import Model
from pipeline.model.tagset import Pins


class Prediction(NamedTuple):
    """A best path, with the probability of each of its labels, of each of its spans, and of the whole."""

    labels: list[str]
    confidences: list[float]
    spans: list[tuple[Span, float]]
    probability: float


def predictions(model: Model, words: Words, pins: Pins) -> list[Prediction]:
    states = model.tagset.states
    lattice = model.lattice(words, pins)
    paths = model.best_paths(words, pins, lattice)
    posterior = model.posterior(lattice, words, per_token=True)
    labellings = model.tagset.decode(paths, words.starts)
    spans = [spans_of(labels) if states.has_spans else [] for labels in labellings]

    # A segment is a start, a stop and a last state. In IOB2, a span's labels are also how a longer span
    # begins, so the chance of that longer segment is taken off.
    wholes, segments, longer, can_go_on = [], [], [], []
    for (start, stop), own in zip(pairwise(words.starts.tolist()), spans, strict=True):
        wholes.append((start, stop, paths[stop - 1]))
        for span in own:
            segments.append((start + span.start, start + span.end, paths[start + span.end - 1]))
            can_go_on.append(states.scheme == "IOB2" and start + span.end < stop)
            if can_go_on[-1]:
                longer.append((start + span.start, start + span.end + 1, states.ids[join_label("I", span.type)]))
    chances = lattice.segment_probabilities(posterior, paths, np.array(wholes + segments + longer))
    of_wholes, of_spans, of_longer = np.split(chances, [len(wholes), len(wholes) + len(segments)])
    of_spans[np.array(can_go_on, bool)] -= of_longer
    span_chances = iter(of_spans.clip(0, 1).tolist())

    of_tokens = states.by_label(posterior.marginals)[np.arange(len(paths)), states.label_of[paths]]
    confidences = by_sentence(of_tokens.clip(0, 1).tolist(), words.starts)
    scored_spans = [[(span, next(span_chances)) for span in own] for own in spans]
    return list(map(Prediction, labellings, confidences, scored_spans, of_wholes.clip(0, 1).tolist()))
