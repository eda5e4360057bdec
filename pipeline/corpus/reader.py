"""From paths to sentences: the one way in for every command and experiment."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pipeline.corpus.formats.detect import format_of, read_batches
from pipeline.corpus.formats.frames import frame_format
from pipeline.corpus.formats.input_file import Batches, InputFile
from pipeline.corpus.labels import PREFIXLESS, LabelCounts, Relabelling, decide
from pipeline.corpus.options import ReadOptions
from pipeline.corpus.schemes import types_of
from pipeline.corpus.sentence import MISSING_BREAKS, Sentence
from pipeline.corpus.source import STANDARD_INPUT, Paths, Source, list_files
from pipeline.corpus.text import LONGEST_SENTENCE, Split, split_text
from pipeline.errors import notify, require


class Corpus(list[Sentence]):
    """Sentences, with the scheme that their labels were written in and what had to be repaired."""

    def __init__(
        self, sentences: Iterable[Sentence] = (), scheme: str = "plain", repairs: Counter[str] | None = None
    ) -> None:
        super().__init__(sentences)
        self.scheme = scheme
        self.repairs = Counter(repairs)

    @property
    def tokens(self) -> list[list[str]]:
        return [sentence.tokens for sentence in self]

    @property
    def labels(self) -> list[list[Any]]:
        return [sentence.labels or [None] * len(sentence.tokens) for sentence in self]

    @property
    def types(self) -> list[str]:
        """The types of span that its labels mark, in order of appearance. Plain tags have no types to ask for."""
        return types_of(chain.from_iterable(self.labels))


@dataclass
class Stream:
    """Files that have been checked from end to end, and whose sentences can now be gone through once."""

    sentences: Iterator[Sentence]
    format: str
    scheme: str
    repairs: Counter[str]
    conflicts: list[dict[str, Any]] = field(default_factory=list)  # texts whose annotations disagree
    set_aside: list[str] = field(default_factory=list)  # the place and fault of what `skip_bad` left out


def read_corpus(paths: Paths, *, labelled: bool = True, **options: Any) -> Corpus:
    """Read a file, a folder, a DataFrame, a Hugging Face dataset or a list of them into memory.

    Span labels come back as IOB2, and unknown ones as None. With `labelled=False`, raw text and
    files of bare tokens are read too, and no labels are. `options` are those of `ReadOptions`, and `split`:
    a function like `split_text`, which then cuts all raw and span-labelled text.
    """
    if not labelled:
        return Corpus(stream_corpus(paths, labelled=False, **options))
    return read_corpora([paths], **options)[0]


def read_corpora(groups: Iterable[Paths], **options: Any) -> list[Corpus]:
    """Read corpora that belong together, such as train, dev and test, so that their labels mean the same."""
    streams = open_corpora(groups, in_memory=True, **options)
    return [Corpus(stream.sentences, stream.scheme, stream.repairs) for stream in streams]


def stream_corpus(paths: Paths, *, labelled: bool = True, **options: Any) -> Iterator[Sentence]:
    """Yield what `read_corpus` would return, in flat memory."""
    if not labelled:
        return chain.from_iterable(stream_batches(paths, **options))
    return open_corpora([paths], **options)[0].sentences


def stream_batches(
    paths: Paths,
    *,
    labelled: bool = False,
    columns: int | None = None,
    split: Split = split_text,
    keep_fields: bool = False,
    keep_rows: bool = False,
    known_tags: Collection[str] = (),
    **options: Any,
) -> Batches:
    """Yield sentences to be tagged, as many at a time as have been read, with `columns` extra columns.

    With `keep_fields`, a sentence has its record's other `fields`, and with `keep_rows` its `original` rows.
    The model's `known_tags` decide which column of a CoNLL-U row will take its tags.
    """
    require(not labelled, "labelled sentences come from stream_corpus")
    settings = ReadOptions.from_keywords(options)
    repairs: Counter[str] = Counter()
    for given in _inputs(paths):
        file = _open(
            given,
            settings,
            labelled=False,
            columns=columns,
            split=split,
            keeps_fields=keep_fields,
            keeps_rows=keep_rows,
            known_tags=known_tags,
        )
        yield from filter(None, read_batches(file, format_of(file)))
        repairs += file.repairs
    notify_repairs(Corpus(repairs=repairs))


def open_corpora(
    groups: Iterable[Paths],
    *,
    in_memory: bool = False,
    split: Split = split_text,
    known_tags: Collection[str] = (),
    **options: Any,
) -> list[Stream]:
    """Go through labelled files once, since what a label means can depend on the very last line.

    `known_tags` are the labels of the model that the files are for. They settle whether an export has spans or tags,
    and which columns of CoNLL-U are read.
    """
    settings = ReadOptions.from_keywords(options)
    check = partial(_CheckedFile, options=settings, in_memory=in_memory, split=split, known_tags=known_tags)
    grouped = [list(map(check, _inputs(paths))) for paths in groups]
    require(all(grouped), "no file to read was given")
    relabellings = iter(decide([file.counts for files in grouped for file in files], settings, known_tags))
    return [_stream([(file, next(relabellings)) for file in files]) for files in grouped]


def is_running_text(path: str, **options: Any) -> bool:
    return format_of(_open(path, ReadOptions.from_keywords(options))) == "text"


def _inputs(paths: Any) -> list[Any]:
    """Return the paths of files, and the tables in memory."""
    if isinstance(paths, str | os.PathLike):
        return list_files(paths)
    given = [paths] if frame_format(paths) else list(paths)
    if not any(map(frame_format, given)):
        return list_files(given)
    return [found for item in given for found in ([item] if frame_format(item) else list_files(item))]


def _open(given: Any, options: ReadOptions, *, labelled: bool = True, **how: Any) -> InputFile:
    if isinstance(given, str):
        return InputFile(Source(given, options.encoding, is_live=not labelled), options, labelled, **how)
    return InputFile(Source(str(frame_format(given))), options, labelled, frame=given, **how)


def notify_repairs(corpus: Corpus | Stream) -> None:
    if PREFIXLESS in corpus.scheme:
        notify("note: each run of a label other than O is read as one span; see --label-kind")
    for repair, count in corpus.repairs.items():
        notify(f"note: {repair}: {count:,}")


def _stream(files: Sequence[tuple["_CheckedFile", Relabelling]]) -> Stream:
    batches = (relabelling.apply(batch) for file, relabelling in files for batch in file.again())
    schemes = [relabelling.scheme for _, relabelling in files if relabelling.names]
    return Stream(
        chain.from_iterable(batches),
        ", ".join(dict.fromkeys(file.format for file, _ in files)),
        ", ".join(dict.fromkeys(schemes)) or "plain",
        sum((file.repairs + relabelling.repairs for file, relabelling in files), Counter[str]()),
        [conflict for file, _ in files for conflict in file.conflicts],
        [fault for file, _ in files for fault in file.set_aside],
    )


class _CheckedFile:
    """A labelled file after its first reading. What cannot be read twice, such as a pipe, is kept."""

    def __init__(
        self, given: Any, options: ReadOptions, in_memory: bool, split: Split, known_tags: Collection[str]
    ) -> None:
        self._open = partial(_open, given, options, split=split, known_tags=known_tags)
        file = self._open()
        self.format = format_of(file)
        self.repairs = file.repairs
        self.conflicts = file.conflicts
        self.set_aside = file.faults.set_aside
        self.counts = LabelCounts(file.source.name, options)
        is_kept = in_memory or not isinstance(given, str) or given == STANDARD_INPUT or not Path(given).is_file()
        is_kept |= self.format == "xlsx"  # which is slow to read, and has a bounded number of rows
        self.kept: list[list[Sentence]] = []
        spellings: dict[Any, Any] = {}
        last = None
        for batch in read_batches(file, self.format):
            if is_kept:
                self.kept.append(_share_strings(batch, spellings))
            self.counts.add(batch)
            last = batch[-1] if batch else last
        self.counts.has_regions = file.has_regions
        if last is None:
            raise file.error(None, "; ".join(["there are no labelled sentences", *file.repairs]))
        if self.counts.endings.total() == 1 and len(last.tokens) > LONGEST_SENTENCE:
            stops = sum(map(last.tokens.count, ".?!।。"))
            if stops > 10:
                problem = f"the whole file is one sentence of {len(last.tokens):,} tokens, with {stops} full stops"
                raise file.error(last.line, f"{problem}; {MISSING_BREAKS}")

    def again(self) -> Iterable[list[Sentence]]:
        return self.kept or read_batches(self._open(), self.format)


def _share_strings(batch: list[Sentence], spellings: dict[Any, Any]) -> list[Sentence]:
    """Keep one copy of each word and label, which takes a fraction of the memory."""
    for sentence in batch:
        for values in sentence.tokens, sentence.labels or []:
            values[:] = map(spellings.setdefault, values, values)
    return batch
