"""`streamtag evaluate`: a model's labels against a file's."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.errors import Errors, Page, check_page, show_result, write_page
from pipeline.cli.from_text import FromText, show_from_text
from pipeline.cli.models import Model, Threads, load_trained
from pipeline.cli.output import AsJson
from pipeline.cli.reading import Reading, with_reading
from pipeline.corpus import read_corpora
from pipeline.corpus.reader import notify_repairs
from pipeline.errors import notify, require


@with_reading
def evaluate(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders.")],
    threads: Threads = 1,
    from_text: FromText = False,
    errors: Errors = False,
    page: Page = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data: by type, by seen and unseen words, and its commonest confusions."""
    from pipeline.labelling.evaluation import check_fit, has_upos_only, predict_as_read, score_on, warn_if_learnt
    from pipeline.labelling.mistakes import explained, find_mistakes

    check_page(page)
    require(not (from_text and (errors or page)), "--errors and --page list errors on the file's own tokens only")
    tagger = load_trained(model)
    [corpus] = read_corpora([files], known_tags=tagger.labels, split=tagger.split_text, **reading)
    check_fit(tagger, corpus)
    if upos_only := has_upos_only(tagger, corpus):
        require(not from_text, "--from-text scores the model's whole tags, but these labels have no FEATS")
        notify("note: these labels have no FEATS, so only the UPOS of the model's tags is scored")
    predicted = predict_as_read(tagger, corpus.tokens, threads, upos_only=upos_only)
    scores = score_on(tagger, corpus, by_novelty=True, predicted=predicted)
    require(scores.tokens, f"{files[0]}: every label is unknown, so there is nothing to score")
    notify_repairs(corpus)
    warn_if_learnt(tagger, corpus)
    if from_text:
        show_from_text(tagger, corpus, scores.headline, as_json)
        return
    mistakes = []
    if errors or page:
        mistakes = find_mistakes(corpus, predicted, scores.mode)
        mistakes = mistakes if upos_only else explained(mistakes, tagger)  # the weights explain whole tags
    if page:
        write_page(page, f"Errors of {model.name} on {', '.join(file.name for file in files)}", mistakes, scores)
    show_result(scores, mistakes if errors else None, as_json)
