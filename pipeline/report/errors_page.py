"""A page of a tagger's errors, with both labellings of each sentence."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from pipeline.corpus import Span
from pipeline.corpus.schemes import spans_of
from pipeline.files import replacing
from pipeline.labelling.mistakes import Mistake
from pipeline.report.blocks import Block, Example, Piece, Section, pieces_of, render
from pipeline.scoring import Scores
from pipeline.scoring.wording import counted, points

CONTEXT_TOKENS = 30
MEANINGS = {
    "missed": "A gold span that no predicted span touches.",
    "spurious": "A predicted span that touches no gold span.",
    "wrong type": "The right tokens, with another type or tag.",
    "wrong edge": "Spans that overlap but start or end at different tokens, whatever their types.",
}


def write_errors_page(path: Path, title: str, mistakes: list[Mistake], scores: Scores) -> None:
    has_spans = scores.mode != "tokens"
    sections = []
    for kind, group in groupby(mistakes, lambda mistake: mistake.error.kind):
        examples: list[Block] = [_example(mistake, has_spans) for mistake in group]
        sections.append(Section(f"{kind.capitalize()} ({len(examples):,})", [MEANINGS[kind], *examples]))
    n_wrong = len({mistake.error.sentence for mistake in mistakes})
    summary = (
        f"The {scores.headline_name} is {points(scores.headline)}, with {counted(len(mistakes), 'error')} in "
        f"{n_wrong:,} of {counted(len(scores.by_sentence), 'sentence')}. Each error is underlined in orange."
    )
    if any(mistake.features for mistake in mistakes):
        summary += " Under it are the features that most favoured it, with what each added to its lead."
    with replacing(path) as stream:
        stream.write(render("report.html", title, summary, sections, path.parent))


def _example(mistake: Mistake, has_spans: bool) -> Example:
    error, tokens = mistake.error, mistake.sentence.tokens
    start, end = max(error.start - CONTEXT_TOKENS, 0), min(error.end + CONTEXT_TOKENS, len(tokens))

    def side(labels: Sequence[str | None], wrong: list[Span]) -> list[Piece]:
        """Other spans are shown for context. Every word has a plain tag, so those would bury the error."""
        spans = spans_of(labels) if has_spans else []
        before = [span for span in spans if start <= span.start and span.end <= error.start]
        after = [span for span in spans if error.end <= span.start and span.end <= end]
        pieces = pieces_of(tokens, [*before, *wrong, *after], wrong, start, end)
        cut_short = [Piece("…", None, False)]
        return [*(cut_short if start else []), *pieces, *(cut_short if end < len(tokens) else [])]

    gold, predicted = side(mistake.sentence.labels or [], error.gold), side(mistake.predicted, error.predicted)
    return Example(gold, predicted, mistake.place, mistake.reasons())
