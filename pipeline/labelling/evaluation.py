"""A tagger beside a labelled corpus: whether they fit each other, and how well it scores."""

from collections import Counter
from collections.abc import Collection
from itertools import chain

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.morphology import has_features, is_universal, split_features
from pipeline.corpus.schemes import labels_of, spans_of, split_label
from pipeline.corpus.sentence import checked_sentences, quote
from pipeline.errors import StreamtagError, error_at, notify
from pipeline.learners import Tagger
from pipeline.scoring import Scores, score

MIN_EVIDENCE = 200  # tokens of familiar words, below which another tag set cannot be told from new labels


def check_fit(tagger: Tagger, corpus: Corpus) -> None:
    """Refuse a corpus of the other task, or one that lacks columns which the tagger uses."""
    found = filter(None, dict.fromkeys(chain.from_iterable(corpus.labels)))
    try:
        tagger.labels.require_task(list(found), are_spans=corpus.scheme != "plain")
    except StreamtagError as error:
        raise error_at(corpus[0].source, None, f"{error} (if the task is the same, give --label-kind)") from None
    check_columns(tagger, corpus)


def check_columns(tagger: Tagger, sentences: list[Sentence]) -> None:
    for sentence in sentences if tagger.columns else ():
        try:
            checked_sentences([sentence.tokens], tagger.columns)
        except StreamtagError as error:
            raise sentence.error(0, str(error)) from None


def check_tag_set(tagger: Tagger, corpus: Corpus) -> None:
    """New labels are welcome, but if most familiar words get one, as chunks give them, the task differs."""
    labels = corpus.labels
    new = set().union(*labels) - {None, *tagger.labels}
    if not (new and tagger.labels):
        return
    pairs = zip(chain.from_iterable(labels), chain.from_iterable(tagger.unseen(corpus.tokens)), strict=True)
    on_familiar = Counter(label for label, is_unseen in pairs if label and not is_unseen)
    new_on_familiar = Counter({label: count for label, count in on_familiar.items() if label in new})
    if on_familiar.total() >= MIN_EVIDENCE and 2 * new_on_familiar.total() > on_familiar.total():
        examples = ", ".join(label for label, _ in new_on_familiar.most_common(3))
        problem = f"most words that the model knows have labels that it does not ({examples})"
        advice = "a different task or tag set needs a model of its own (or give --merge-tags)"
        raise error_at(corpus[0].source, None, f"{problem}: {advice}")


def has_upos_only(tagger: Tagger, corpus: Corpus) -> bool:
    """Return whether the tagger gives UPOS with FEATS, but the corpus has just UPOS. Refuse another tag set."""
    if not any(map(has_features, tagger.labels)):
        return False
    tags = Counter(filter(None, chain.from_iterable(corpus.labels)))
    foreign = Counter({tag: n for tag, n in tags.items() if tag not in tagger.labels and not is_universal(tag)})
    if 2 * foreign.total() > tags.total():
        [(example, _)] = foreign.most_common(1)
        problem = f"the tag sets differ: its tags, such as {quote(example)}, are not the model's UPOS with FEATS"
        raise error_at(corpus[0].source, None, f"{problem}; give --label-column upos+feats, or upos")
    return any(map(is_universal, tags)) and not any(map(has_features, tags))


def predict_as_read(
    tagger: Tagger, tokens: list[list[str]], threads: int = 1, *, upos_only: bool = False
) -> list[list[str]]:
    """Return the tagger's labels with any spans in IOB2, which is how files are read."""
    predicted = tagger.predict_many(tokens, threads=threads)
    if upos_only:
        upos_of = {label: split_features(label)[0] for label in tagger.labels}
        return [[upos_of[label] for label in labels] for labels in predicted]
    if tagger.labels.has_spans and tagger.labels.scheme != "IOB2":
        return [labels_of(spans_of(labels), len(labels)) for labels in predicted]
    return predicted


def score_on(
    tagger: Tagger,
    corpus: Corpus,
    *,
    by_novelty: bool = False,
    types: Collection[str] | None = None,
    predicted: list[list[str]] | None = None,
) -> Scores:
    """Give `types` if the corpus marks only some. The tagger's spans of other types then count for nothing.

    `predicted` is the result of `predict_as_read`, if that is at hand.
    """
    tokens = corpus.tokens
    unseen = tagger.unseen(tokens) if by_novelty else None
    if predicted is None:
        predicted = predict_as_read(tagger, tokens)
    if types is not None and not set(tagger.labels.types) <= set(types):
        predicted = [[label if split_label(label)[1] in types else "O" for label in labels] for labels in predicted]
    return score(corpus.labels, predicted, unseen=unseen, spans=corpus.scheme != "plain")


def warn_if_learnt(tagger: Tagger, corpus: Corpus) -> None:
    if learnt := sum(tagger.has_learnt(corpus.tokens)):
        notify(f"note: the model has learnt {learnt:,} of the {len(corpus):,} sentences it is scored on")
