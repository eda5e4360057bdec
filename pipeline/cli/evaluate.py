"""`streamtag evaluate`: a model's labels against a file's."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.from_text import FromText, show_from_text
from pipeline.cli.models import Model, Threads, load_trained
from pipeline.cli.output import AsJson
from pipeline.cli.reading import Reading, with_reading
from pipeline.cli.score_tables import show_scores
from pipeline.corpus import read_corpus
from pipeline.corpus.reader import notify_repairs
from pipeline.errors import require


@with_reading
def evaluate(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders.")],
    threads: Threads = 1,
    from_text: FromText = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data: by type, by seen and unseen words, and its commonest confusions."""
    from pipeline.labelling.evaluation import check_fit, score_on, warn_if_learnt

    tagger = load_trained(model)
    corpus = read_corpus(files, split=tagger.split_text, **reading)
    check_fit(tagger, corpus)
    scores = score_on(tagger, corpus, by_novelty=True, threads=threads)
    require(scores.tokens, f"{files[0]}: every label is unknown, so there is nothing to score")
    notify_repairs(corpus)
    warn_if_learnt(tagger, corpus)
    if from_text:
        show_from_text(tagger, corpus, scores.headline, as_json)
        return
    show_scores(scores, as_json)
