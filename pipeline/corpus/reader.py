"""From paths to sentences: the one way in for every command and experiment."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from pipeline.corpus.formats.detect import format_of, read_batches
from pipeline.corpus.formats.job import Batches, InputFile
from pipeline.corpus.labels import PREFIXLESS, LabelCounts, Relabelling, decide
from pipeline.corpus.options import ReadOptions
from pipeline.corpus.sentence import MISSING_BREAKS, Sentence
from pipeline.corpus.source import STANDARD_INPUT, Paths, Source, list_files
from pipeline.corpus.text import LONGEST_SENTENCE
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


@dataclass
class Stream:
    """Files that have been checked from end to end, and whose sentences can now be gone through once."""

    sentences: Iterator[Sentence]
    format: str
    scheme: str
    repairs: Counter[str]


def read_corpus(paths: Paths, *, labelled: bool = True, **options: Any) -> Corpus:
    """Read a file, a folder or a list of them into memory. `options` are those of `ReadOptions`.

    Span labels come back as IOB2, and unknown ones as None. With `labelled=False`, raw text and
    files of bare tokens are read too, and no labels are.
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


def stream_batches(paths: Paths, *, labelled: bool = False, columns: int | None = None, **options: Any) -> Batches:
    """Yield sentences to be tagged, as many at a time as have been read, with `columns` extra columns."""
    require(not labelled, "labelled sentences come from stream_corpus")
    settings = ReadOptions(**options)
    for path in list_files(paths):
        file = InputFile(Source(path, settings.encoding, is_live=True), settings, labelled=False, columns=columns)
        yield from filter(None, read_batches(file, format_of(file)))


def open_corpora(groups: Iterable[Paths], *, in_memory: bool = False, **options: Any) -> list[Stream]:
    """Go through labelled files once, since what a label means can depend on the very last line."""
    settings = ReadOptions(**options)
    grouped = [[_File(path, settings, in_memory) for path in list_files(paths)] for paths in groups]
    require(all(grouped), "no file to read was given")
    relabellings = iter(decide([file.counts for files in grouped for file in files], settings))
    return [_stream([(file, next(relabellings)) for file in files]) for files in grouped]


def notify_repairs(corpus: Corpus | Stream) -> None:
    if PREFIXLESS in corpus.scheme:
        notify("note: each run of a label other than O is read as one span; see --label-kind")
    for repair, count in corpus.repairs.items():
        notify(f"note: {repair}: {count:,}")


def _stream(files: Sequence[tuple["_File", Relabelling]]) -> Stream:
    batches = (relabelling.apply(batch) for file, relabelling in files for batch in file.again())
    schemes = [relabelling.scheme for _, relabelling in files if relabelling.names]
    return Stream(
        chain.from_iterable(batches),
        ", ".join(dict.fromkeys(file.format for file, _ in files)),
        ", ".join(dict.fromkeys(schemes)) or "plain",
        sum((file.repairs + relabelling.repairs for file, relabelling in files), Counter[str]()),
    )


class _File:
    """A labelled file after its first reading. Only a pipe, which cannot be read twice, need be kept."""

    def __init__(self, path: str, options: ReadOptions, in_memory: bool) -> None:
        self.path, self.options = path, options
        file = self._open()
        self.format, self.repairs = format_of(file), file.repairs
        self.counts = LabelCounts(file.source.name, options)
        is_kept = in_memory or path == STANDARD_INPUT or not Path(path).is_file()
        self.kept: list[list[Sentence]] = []
        spellings: dict[Any, Any] = {}
        last = None
        for batch in read_batches(file, self.format):
            if is_kept:
                self.kept.append(_share_strings(batch, spellings))
            self.counts.add(batch)
            last = batch[-1] if batch else last
        if last is None:
            raise file.error(None, "; ".join(["there are no labelled sentences", *file.repairs]))
        if self.counts.endings.total() == 1 and len(last.tokens) > LONGEST_SENTENCE:
            stops = sum(map(last.tokens.count, ".?!।。"))
            if stops > 10:
                problem = f"the whole file is one sentence of {len(last.tokens):,} tokens, with {stops} full stops"
                raise file.error(last.line, f"{problem}; {MISSING_BREAKS}")

    def _open(self) -> InputFile:
        return InputFile(Source(self.path, self.options.encoding), self.options)

    def again(self) -> Iterable[list[Sentence]]:
        return self.kept or read_batches(self._open(), self.format)


def _share_strings(batch: list[Sentence], spellings: dict[Any, Any]) -> list[Sentence]:
    """Keep one copy of each word and label, which takes a fraction of the memory."""
    for sentence in batch:
        for values in sentence.tokens, sentence.labels or []:
            values[:] = map(spellings.setdefault, values, values)
    return batch
