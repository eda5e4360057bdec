"""`streamtag evaluate --from-text`: the scores of a model that must cut the text for itself."""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.output import show, show_json
from pipeline.cli.score_tables import points, show_scores

if TYPE_CHECKING:
    from pipeline.corpus import Corpus
    from pipeline.learners import Tagger

FromText = Annotated[
    bool, typer.Option("--from-text", help="Give the model running text, to cut into sentences and tokens itself.")
]


def show_from_text(tagger: "Tagger", corpus: "Corpus", on_given_tokens: float, as_json: bool) -> None:
    from pipeline.labelling.from_text import score_from_text

    labels, tokens, sentences = score_from_text(tagger, corpus)
    if as_json:
        breaks = {"tokens": tokens.as_dict(), "sentences": sentences.as_dict()}
        show_json(labels.as_dict() | {"breaks": breaks, "on_given_tokens": on_given_tokens})
        return
    show_scores(labels)
    show(f"Cut from text: token F1 {points(tokens.f1)}   sentence F1 {points(sentences.f1)}")
    show(f"On the file's own tokens: {labels.headline_name} {points(on_given_tokens)}")
