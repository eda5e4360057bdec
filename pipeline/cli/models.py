"""What the commands that take a model share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.output import say
from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.schemes import labels_of, spans_of
from pipeline.corpus.sentence import columns_of
from pipeline.errors import error_at

if TYPE_CHECKING:
    from pipeline.learners import Tagger
    from pipeline.scoring import Scores

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Threads = Annotated[int, typer.Option(min=1, max=256, help="Threads to tag on. The result is the same.")]


def load_trained(path: Path) -> "Tagger":
    from pipeline.learners import load

    tagger = load(path)
    if not tagger.labels:
        raise error_at(path, None, "the model has learnt nothing yet")
    return tagger


def check_fit(tagger: "Tagger", corpus: Corpus) -> None:
    """Refuse a corpus of the other task, or one that lacks columns which the tagger uses."""
    first = next((s for s in corpus if any(s.labels or ())), None)
    if first and tagger.labels.scheme and tagger.labels.has_spans != (corpus.scheme != "plain"):
        theirs, ours = ("plain tags", "spans") if tagger.labels.has_spans else ("spans", "plain tags")
        found = dict.fromkeys(label for labels in corpus.labels[:100] for label in labels if label)
        raise error_at(
            first.source,
            None,
            f"its labels are {theirs} ({', '.join([*found][:4])}), but the model's are {ours} "
            f"({', '.join(tagger.labels[:4])}): a different task needs a model of its own "
            "(if the task is the same, give --label-kind)",
        )
    check_columns(tagger, corpus)


def check_columns(tagger: "Tagger", sentences: list[Sentence]) -> None:
    for sentence in sentences if tagger.columns else ():
        if (found := len(columns_of(sentence.tokens))) < tagger.columns:
            problem = f"the model uses {tagger.columns} extra column(s) beside the words, but there are {found}"
            raise sentence.error(0, problem)


def score_on(tagger: "Tagger", corpus: Corpus, *, by_novelty: bool = False, threads: int = 1) -> "Scores":
    from pipeline.scoring import score

    tokens = corpus.tokens
    unseen = tagger.unseen(tokens) if by_novelty else None
    predicted = tagger.predict_many(tokens, threads=threads)
    if tagger.labels.has_spans and tagger.labels.scheme != "IOB2":  # which is how files are read
        predicted = [labels_of(spans_of(labels), len(labels)) for labels in predicted]
    return score(corpus.labels, predicted, unseen=unseen, spans=corpus.scheme != "plain")


def warn_if_learnt(tagger: "Tagger", corpus: Corpus) -> None:
    if learnt := sum(tagger.has_learnt(corpus.tokens)):
        say(f"note: the model has learnt {learnt:,} of the {len(corpus):,} sentences it is scored on")
