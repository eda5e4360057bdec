"""Telling a corrected file from a new one, and putting it in the place of what it corrects."""

from collections import Counter
from typing import NamedTuple

from pipeline.corpus import Corpus
from pipeline.labelling.changes import Batch, Changes
from pipeline.labelling.store import Row, key_of


class Correction(NamedTuple):
    """What a file does to the rows of earlier files."""

    version: Batch | None  # the same file as it was
    replaced: list[Row]  # the rows of sentences that it has too
    relabelled: list[Row]  # those of them that it gives other labels
    removed: list[Row]  # the rows of `version` whose sentences it lacks


def find_correction(changes: Changes, corpus: Corpus, batch: Batch) -> Correction:
    """A file corrects earlier ones if it is mostly made of their sentences, or holds most of one's.

    A few sentences in common are just repeats. And the name alone says nothing: it may be used again every week.
    """
    labels = {key_of(sentence.tokens): sentence.labels for sentence in corpus if any(sentence.labels or ())}
    shared = [row for row in changes.rows_with(corpus.tokens) if row.batch and row.replaced_by is None]
    shared = [row for row in shared if key_of(row.tokens) in labels]
    n_shared = Counter(id for id, _ in {(row.batch, key_of(row.tokens)) for row in shared})
    is_mostly_known = 2 * len({key_of(row.tokens) for row in shared}) >= len(labels)
    version, corrected = None, set()
    for id, count in n_shared.items():
        earlier = changes.batches[str(id)]
        overlaps = 2 * count >= min(len(labels), changes.count_sentences(earlier))
        is_version = overlaps and earlier.path is not None and earlier.path == batch.path
        adds_types = batch.marks is not None and (earlier.marks is None or not {*earlier.marks} <= {*batch.marks})
        if is_version:
            version = earlier
        if is_version or ((overlaps or is_mostly_known) and not adds_types):
            corrected.add(id)
    replaced = [row for row in shared if row.batch in corrected]
    latest = {key_of(row.tokens): row.labels for row in replaced}
    relabelled = [row for row in replaced if latest[key := key_of(row.tokens)] != labels[key]]
    removed = [row for row in changes.rows_of(version) if key_of(row.tokens) not in labels] if version else []
    return Correction(version, replaced, relabelled, removed)


def apply_correction(changes: Changes, correction: Correction, batch: Batch) -> None:
    """The old labels stay out of sight, for `unlearn --last` to restore. Sentences that were taken out go for good."""
    for row in correction.replaced:
        changes.edit(row, replaced_by=batch.id)
    if correction.version:
        correction.version.next_version = batch.id
        versions = {version.id for version in versions_of(changes, correction.version)}
        for row in changes.rows_with(row.tokens for row in correction.removed):
            if row.batch in versions:
                changes.delete([row])
            elif row.replaced_by in versions:
                changes.edit(row, replaced_by=None)


def versions_of(changes: Changes, batch: Batch) -> list[Batch]:
    """Return a batch and the earlier versions of its file, the latest first."""
    earlier = [other for other in changes.batches.values() if other.next_version == batch.id]
    return [batch, *(version for other in earlier for version in versions_of(changes, other))]
