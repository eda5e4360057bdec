"""`streamtag evaluate`: a model's labels against a file's."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.models import Model, Threads, check_fit, load_trained, score_on, warn_if_learnt
from pipeline.cli.output import AsJson
from pipeline.cli.reading import Reading, say_repairs, with_reading
from pipeline.cli.score_tables import show_scores
from pipeline.corpus import read_corpus
from pipeline.errors import require


@with_reading
def evaluate(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders.")],
    threads: Threads = 1,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data: by type, by seen and unseen words, and its commonest confusions."""
    tagger, corpus = load_trained(model), read_corpus(files, **reading)
    check_fit(tagger, corpus)
    scores = score_on(tagger, corpus, by_novelty=True, threads=threads)
    require(scores.tokens, f"{files[0]}: every label is unknown, so there is nothing to score")
    say_repairs(corpus)
    warn_if_learnt(tagger, corpus)
    show_scores(scores, as_json)
