"""A working model's options: which of them a command changes, and what is worth a note."""

import json
from collections.abc import Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.corpus import Corpus
from pipeline.errors import StreamtagError, notify
from pipeline.features import Words
from pipeline.labelling.text_search import pattern_for, searchable
from pipeline.learners import Tagger
from pipeline.learners.tagger import CHANGEABLE
from pipeline.vectors.classes import WordClasses

LEAST_COVERAGE, COVERAGE_SENTENCES = 0.5, 1_000  # vectors that know less of so many sentences get a note
OR_NEW_MODEL = "leave that out, or name a new model"


def changed_options(model: Path, tagger: Tagger, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those that differ from the model's. Repeating its own is harmless, so one command line serves always."""
    old = tagger.options
    asked = tagger.clone(dict(options)).options if options else old
    changed = {name: asked[name] for name in options if _differs(asked[name], old[name])}
    for name in changed.keys() - CHANGEABLE:
        problem = f"{model} was created with {name}={_shown(old[name]):.60}, which cannot change"
        raise StreamtagError(f"{problem}: {OR_NEW_MODEL}")
    return changed


def _differs(new: object, old: object) -> bool:
    """Word classes are shown as their file's path, but are equal if its content is."""
    return new != old if isinstance(new, WordClasses) else _shown(new) != _shown(old)


def _shown(option: object) -> str:
    return json.dumps(option, default=str, ensure_ascii=False)


def warn_if_vectors_miss(tagger: Tagger, corpora: list[Corpus]) -> None:
    classes = tagger.options.get("vectors")
    sample = [sentence.tokens for sentence in islice(chain.from_iterable(corpora), COVERAGE_SENTENCES)]
    if sample and isinstance(classes, WordClasses) and (share := classes.coverage(Words(sample))) < LEAST_COVERAGE:
        notify(f"note: {classes.path.name} has vectors for only {share:.0%} of these tokens; is it of their language?")


def warn_if_in_options(tagger: Tagger, text: str) -> None:
    for name in "gazetteers", "allowed_tags":
        if pattern_for(text).search(searchable(_shown(tagger.options.get(name) or ""))):
            notify(f"note: the model's {name} hold that text too; change them with `learn --set {name}=...`")
