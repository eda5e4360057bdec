"""Reading the files that are given to a working model, and telling which batch each one is."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from pipeline.corpus import Corpus, read_corpora
from pipeline.corpus.source import Paths
from pipeline.corpus.text import GUESSED, for_learning
from pipeline.errors import notify
from pipeline.labelling.changes import Batch
from pipeline.labelling.decisions import Decisions
from pipeline.labelling.history import History, fingerprint, fingerprint_of_text
from pipeline.labelling.session import Session
from pipeline.labelling.store import path_from
from pipeline.learners import Tagger


def read_for(tagger: Tagger, decisions: Decisions, files: Sequence[Paths], reading: dict[str, Any]) -> list[Corpus]:
    """Read each file as a corpus. Texts with spans are cut as the tagger will cut the texts that it tags."""
    old_tags = () if tagger.labels.has_spans else decisions.renames  # which files may still have, after `relabel`
    corpora = read_corpora(files, known_tags=[*tagger.labels, *old_tags], split=tagger.split_text, **reading)
    for corpus in corpora:
        corpus[:] = map(for_learning, corpus)
    return corpora


def is_cut_by_model(corpus: Corpus) -> bool:
    return any((sentence.known_spacing or "").startswith(GUESSED) for sentence in corpus)


def batch_of(corpus: Corpus, session: Session) -> Batch:
    sources = list(dict.fromkeys(sentence.source for sentence in corpus))
    path = path_from(session.path, sources[0]) if len(sources) == 1 and Path(sources[0]).is_file() else None
    content = fingerprint(corpus)
    # Version 1 recorded every file by its tokens.
    if is_cut_by_model(corpus) and content not in History.of(session.tagger).learnt:
        content = fingerprint_of_text(corpus)
    return Batch(name=", ".join(sources), path=path, fingerprint=content)


def renamed(corpus: Corpus, decisions: Decisions, name: str) -> Corpus:
    """Return a corpus with the names that `relabel` has given its labels."""
    renaming = decisions.renaming()
    found = renaming.old_names_in(chain.from_iterable(corpus.labels)) if decisions.renames else []
    if not found:
        return corpus
    for old in found:
        notify(f"{name}: {old} is read as {decisions.renames[old]}. `relabel MODEL {old}={old}` ends that.")
    for sentence in corpus:
        sentence.labels = renaming.labels(sentence.labels or ())
    return Corpus(corpus, corpus.scheme)
