"""`streamtag audit`: the labels most likely to be mistakes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.output import AsJson, say, show, show_json
from pipeline.cli.reading import Reading, with_reading
from pipeline.corpus import read_corpus
from pipeline.corpus.grouping import SplitBy
from pipeline.corpus.reader import notify_repairs
from pipeline.corpus.sentence import UNKNOWN

if TYPE_CHECKING:
    from pipeline.labelling.audit import Dispute

CONTEXT_TOKENS = 6


@with_reading
def audit(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders.")],
    n: Annotated[int, typer.Option("-n", "--count", min=1, help="How many disputes to list.")] = 20,
    folds: Annotated[int, typer.Option(min=2, max=100, help="How many models to train.")] = 5,
    learner: Annotated[str, typer.Option(help="The kind of model.")] = "crf",
    split: Annotated[SplitBy, typer.Option(help="What a fold keeps whole.")] = "documents",
    seed: Annotated[int, typer.Option(min=0, help="Fixes the folds and the models.")] = 0,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """List the labels that models trained on the rest of the corpus most confidently dispute."""
    from pipeline.labelling.audit import find_disputes
    from pipeline.learners import make_tagger

    untrained = make_tagger(learner, seed=seed)
    corpus = read_corpus(files, **reading)
    notify_repairs(corpus)
    say(f"Cross-validating on {len(corpus):,} sentences")
    disputes = find_disputes(corpus, untrained.clone, folds, seed, split)
    if as_json:
        show_json({"sentences": len(corpus), "total": len(disputes), "disputes": list(map(_record, disputes[:n]))})
        return
    for dispute in disputes[:n]:
        _show(dispute)
    say(f"Listed {len(disputes[:n]):,} of {len(disputes):,} disputes. The models make mistakes too.")


def _record(dispute: "Dispute") -> dict[str, Any]:
    sentence, start, end, proposed, confidence = dispute
    return {
        "file": sentence.source,
        "line": dispute.line,
        "start": start,
        "end": end,
        "tokens": sentence.tokens[start:end],
        "given": dispute.given,
        "proposed": proposed,
        "confidence": confidence,
        "sentence": sentence.tokens,
    }


def _show(dispute: "Dispute") -> None:
    """The first line begins with file:line:, as a compiler's does, so that an editor can jump to it."""
    sentence, start, end, proposed, confidence = dispute
    given, tokens = " ".join(label or UNKNOWN for label in dispute.given), sentence.tokens
    show(f"{sentence.source}:{dispute.line}: {given} may be {' '.join(proposed)} ({confidence:.1%})")
    before, after = tokens[max(start - CONTEXT_TOKENS, 0) : start], tokens[end : end + CONTEXT_TOKENS]
    show(" ".join(["   ", *before, f"[{' '.join(tokens[start:end])}]", *after]))
