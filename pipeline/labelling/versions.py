"""Telling a corrected file from a new one, and putting it in the place of what it corrects."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from pipeline.corpus import Corpus
from pipeline.corpus.schemes import types_of
from pipeline.labelling.changes import Batch, Changes
from pipeline.labelling.incoming import is_cut_by_model
from pipeline.labelling.store import Row, key_of, page_keys, text_key_of

MOST_REMOVED = 0.75  # a version that takes out more is likelier to be another file under the same name


class Correction(NamedTuple):
    """What a file does to the rows of earlier files, and to the labelling page's answers."""

    version: Batch | None  # the same file as it was
    replaced: list[Row]  # the rows of sentences that it has too
    relabelled: list[Row]  # those of them that it gives other labels
    removed: list[Row]  # the rows of `version` whose sentences it lacks
    outdated: set[int]  # the keys of sentences that it leaves as they were, which the page or a later file has labelled
    removes_most: bool


def find_correction(changes: Changes, corpus: Corpus, batch: Batch, is_learnt: Callable[[Row], bool]) -> Correction:
    labels = {key_of(sentence.tokens): sentence.labels for sentence in corpus if any(sentence.labels or ())}
    stored = list(filter(changes.is_by_person, changes.rows_with_keys(labels.keys())))
    recut = _rows_with_same_text(changes, corpus, batch) if is_cut_by_model(corpus) else []
    version = _earlier_version(changes, [*stored, *recut], batch, len(labels))
    own = _rows_of_file(changes, version) if version else []
    removed = [row for row in own if row.key not in labels]
    latest = {row.key: row.labels for row in stored if row.replaced_by is None}
    unchanged = {key for key, old in {row.key: row.labels for row in own}.items() if old == labels.get(key)}
    outdated = {key for key in unchanged if latest.get(key, labels[key]) != labels[key]}

    answered = [row for row in stored if is_learnt(row) and page_keys([row.annotation])]
    is_download = 2 * len({row.key for row in stored}) >= len(labels)
    outdated |= {row.key for row in answered if row.labels == labels[row.key]} - {row.key for row in own}

    shared = [row for row in stored if row.batch and row.replaced_by is None and row.key not in outdated]
    corrected = _corrected_batches(changes, shared, batch, len(labels))
    own_rows = set(own)
    replaced = [row for row in shared if row.batch in corrected or row in own_rows]
    if is_download:
        replaced += [row for row in answered if row.key not in outdated and _marks_all(batch.marks, row.marks)]
    old_labels = {row.key: row.labels for row in replaced}
    relabelled = [row for row in replaced if old_labels[row.key] != labels[row.key]]
    removes_most = len(set(removed) - set(recut)) > MOST_REMOVED * len(own)
    return Correction(version, replaced, relabelled, removed, outdated, removes_most)


def apply_correction(changes: Changes, correction: Correction, batch: Batch) -> None:
    """The old rows stay out of sight, for `unlearn --last` to restore."""
    if correction.version:
        correction.version.next_version = batch.id
        versions = {version.id for version in versions_of(changes, correction.version)}
        for row in changes.rows_with_keys({row.key for row in correction.removed}):
            if row.replaced_by in versions and row.batch not in versions:  # another file still has the sentence
                changes.edit(row, replaced_by=None)
    for row in [*correction.replaced, *correction.removed]:
        changes.edit(row, replaced_by=batch.id)


def versions_of(changes: Changes, batch: Batch) -> list[Batch]:
    """Return a batch and the earlier versions of its file, the latest first."""
    earlier = [other for other in changes.batches.values() if other.next_version == batch.id]
    return [batch, *(version for other in earlier for version in versions_of(changes, other))]


def _rows_with_same_text(changes: Changes, corpus: Corpus, batch: Batch) -> list[Row]:
    """The model may have cut this file's texts into other tokens when it last learnt it."""
    texts = set(map(text_key_of, corpus.tokens))
    earlier = [other for other in changes.batches.values() if batch.path and other.path == batch.path]
    return [row for other in earlier for row in changes.rows_of(other) if text_key_of(row.tokens) in texts]


def _earlier_version(changes: Changes, stored: Sequence[Row], batch: Batch, size: int) -> Batch | None:
    """The name alone says nothing: it may be used again every week."""
    for earlier in reversed(changes.batches.values()):
        if batch.path is None or earlier.path != batch.path or earlier.next_version:
            continue
        versions = {version.id for version in versions_of(changes, earlier)}
        n_shared = len({row.key for row in stored if row.batch in versions})
        if n_shared and _overlaps(n_shared, size, changes.count_sentences(earlier)):
            types = types_of(chain.from_iterable(row.labels or () for row in changes.rows_of(earlier)))
            is_pass_for_other_types = batch.marks is not None and not set(types) <= set(batch.marks)
            if not is_pass_for_other_types:
                return earlier
    return None


def _rows_of_file(changes: Changes, version: Batch) -> list[Row]:
    """Return the rows of a file as it was last learnt, even those that another file has replaced."""
    versions = versions_of(changes, version)
    ids = {each.id for each in versions}
    return [row for each in reversed(versions) for row in changes.rows_of(each) if row.replaced_by not in ids]


def _corrected_batches(changes: Changes, shared: Sequence[Row], batch: Batch, size: int) -> set[str]:
    """A file corrects earlier ones if it is mostly made of their sentences, or holds most of one's.

    A few sentences in common are just repeats.
    """
    is_mostly_known = 2 * len({row.key for row in shared}) >= size
    n_shared = Counter(str(id) for id, _ in {(row.batch, row.key) for row in shared})
    return {
        id
        for id, count in n_shared.items()
        if marks_as_much(batch, changes.batches[id])
        and (is_mostly_known or _overlaps(count, size, changes.count_sentences(changes.batches[id])))
    }


def _overlaps(n_shared: int, size: int, other_size: int) -> bool:
    return 2 * n_shared >= min(size, other_size)


def marks_as_much(batch: Batch, earlier: Batch) -> bool:
    return _marks_all(batch.marks, earlier.marks)


def _marks_all(marks: list[str] | None, earlier: list[str] | None) -> bool:
    return marks is None or (earlier is not None and set(earlier) <= set(marks))
