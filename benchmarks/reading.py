"""Reading corpora: against NLTK, as files grow, and when a file has to be refused."""

import io
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import nltk
from nltk.corpus.reader import ConllCorpusReader

from benchmarks.harness import CORPORA, Row, process_cost, seconds, split
from pipeline.corpus import read_corpus, stream_batches, stream_corpus
from pipeline.corpus.sentence import MAX_LABELS
from pipeline.corpus.writers import write_conll

MEMORY_CAP = 256 << 20

PUBLISHED = {
    "splits/sinhala-ner/train.conll": ("words", "pos"),
    "splits/swahili-ner/train.conll": ("words", "pos"),
    "splits/english-pos/train.conll": ("words", "pos"),
    "samples/FIN5.txt": ("words", "ignore", "ignore", "pos"),
}
# A name, what the file starts with, and what it repeats for half a gigabyte.
HOPELESS = {
    "no sentence breaks": ("a.conll", "", "word\tO\n"),
    "no line breaks": ("a.conll", "", "word\tO "),
    "a word for every label": ("a.conll", "", "".join(f"x\tword{i}\n\n" for i in range(2 * MAX_LABELS))),
    "one sentence id": ("a.csv", "sentence_id,word,tag\n", "1,word,O\n"),
    "one endless JSON record": ("a.json", '{"tokens": [', '"word", '),
}


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        yield from _against_nltk()
        yield from _growth(Path(name))
        yield from _for_tagging(Path(name))
        yield from _refusals(Path(name))


def _against_nltk() -> Iterator[Row]:
    nltk.data.path.append(str(CORPORA))  # NLTK reads only below the folders on this list
    for name, columns in PUBLISHED.items():
        path = CORPORA / name
        reader = ConllCorpusReader(str(path.parent), [path.name], columns)
        # list() would ask NLTK's view for its length first, and so read the file twice.
        theirs = seconds(lambda reader=reader: list(iter(reader.tagged_sents())), repeats=5)
        ours = seconds(lambda path=path: read_corpus(path), repeats=5)
        yield Row(f"`read_corpus` against NLTK, {name}", theirs / ours, at_least=2)


def _copies(folder: Path, tokens: int) -> tuple[Path, int]:
    """Write the Sinhala NER training file over and over, to about so many tokens."""
    size = sum(map(len, split("sinhala-ner").train.tokens))
    path, times = folder / f"{tokens}.conll", round(tokens / size)
    path.write_bytes((CORPORA / "splits/sinhala-ner/train.conll").read_bytes() * times)
    return path, size * times


def _growth(folder: Path) -> Iterator[Row]:
    (small, few), (large, many) = _copies(folder, 10**6), _copies(folder, 10**7)
    for read in read_corpus, stream_corpus:
        short, long = (seconds(lambda p=path, read=read: deque(read(p), 0)) for path in (small, large))
        what = f"`{read.__name__}`, time per token at ten million tokens over one million"
        yield Row(what, (long / many) / (short / few), at_most=1.5, detail=f"{long:.1f} s for ten million")
    script = "import sys, pipeline.corpus as c\nfor _ in c.stream_corpus(sys.argv[1]): pass"
    low, high = (process_cost(["-c", script, path]).peak_megabytes for path in (small, large))
    yield Row("`stream_corpus`, peak memory at the same two sizes", high / low, at_most=1.1, detail=f"{high:.0f} MB")


def _for_tagging(folder: Path) -> Iterator[Row]:
    columns, tokens = _copies(folder, 10**6)
    text = folder / "raw.txt"
    text.write_text("\n".join(map(" ".join, read_corpus(columns).tokens)), "utf-8")

    def read_and_write(path: Path) -> None:
        for batch in stream_batches(path, columns=0):
            for sentence in batch:
                sentence.labels = ["O"] * len(sentence.tokens)
            write_conll(batch, io.TextIOWrapper(io.BytesIO(), "utf-8"))

    for what, path in ("CoNLL", columns), ("raw text", text):
        rate = tokens / seconds(lambda path=path: read_and_write(path), repeats=3) / 1e6
        yield Row(f"{what} in and CoNLL out, as `tag` does", rate, "million tokens/s")


def _refusals(folder: Path) -> Iterator[Row]:
    for what, (name, start, repeated) in HOPELESS.items():
        with (folder / name).open("w", encoding="utf-8") as file:
            file.write(start)
            file.writelines([repeated * (2**20 // len(repeated))] * 512)
        begun = time.perf_counter()
        outcome = subprocess.run(
            [sys.executable, "-m", "pipeline", "inspect", folder / name],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        if not outcome.stderr.startswith("error: "):
            raise RuntimeError(f"{what} was not refused: {outcome.stderr}")
        yield Row(f"refusing 512 MB with {what}, under a 256 MB cap", time.perf_counter() - begun, "s", at_most=2)
        (folder / name).unlink()
