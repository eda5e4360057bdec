"""What each command, call and route costs beyond the tagging or training within it, and how that grows.

The text is Icelandic (IcePaHC) and Tamil news. Commands run in this process, so their start is timed apart.
"""

import compileall
import gc
import gzip
import io
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
import spacy

import pipeline
from benchmarks.commands import streamtag
from benchmarks.harness import CORPORA, Row, process_cost, seconds, split
from benchmarks.support.page_routes import route_seconds
from pipeline import CRFTagger, load, read_corpus
from pipeline.cli import main
from pipeline.cli.writing import write_sentences
from pipeline.corpus import Corpus, Sentence
from pipeline.spacy import Component

TIMES = 8  # the large input over the small
SENTENCES, TABLE_SENTENCES, ARTICLES, ANSWERS = 1_000, 125, 200, 125  # in the small input
FILE_SENTENCES = 20
MOST_GROWTH = 1.5

Timings = dict[str, float]  # the first is what the others are set against


@cache
def icelandic(part: str) -> Corpus:
    return read_corpus(CORPORA / "long" / f"icepahc-{part}.conll.gz", label_column=4)


def written(sentences: Sequence[Sentence], name: str) -> str:
    write_sentences(sentences, Path(name), "conll", "plain")
    return name


def as_spans(sentences: Sequence[Sentence], tags: Sequence[str]) -> list[Sentence]:
    """Make a span of each word that has one of these tags."""
    return [replace(s, labels=[f"B-{tag}" if tag in tags else "O" for tag in s.labels or ()]) for s in sentences]


def command(line: str) -> float:
    """Return the seconds that a command takes once it has started."""
    output = io.StringIO()

    def run() -> None:
        try:
            main(line.split())
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"{line}: {stop.code}\n{output.getvalue()}") from None

    with redirect_stdout(output), redirect_stderr(output):
        return seconds(run)


def on_copy(verb: str, arguments: str) -> float:
    for suffix in "", ".annotations":
        shutil.copy(f"model{suffix}", f"copy{suffix}")
    return command(f"{verb} copy {arguments}")


def training(scale: int) -> Timings:
    train, dev = Corpus(icelandic("train")[: scale * SENTENCES]), icelandic("dev")
    times = {"`learn_many`": seconds(partial(CRFTagger().learn_many, train.tokens, train.labels))}
    times["`learn`"] = command(f"learn model {written(train, 'train.conll')}")
    command(f"learn model {written(dev[:FILE_SENTENCES], 'last.conll')}")
    times["`unlearn --last`"] = on_copy("unlearn", "--last")
    times["`unlearn FILE`"] = on_copy("unlearn", "last.conll")
    times["`unlearn --containing`"] = on_copy("unlearn", "--containing konungur")
    times["`relabel`"] = on_copy("relabel", "PROPN=NOUN")
    command(f"learn spans {written(as_spans(dev[:500], ['PROPN']), 'names.conll')}")
    numbers = written(as_spans(train, ["NUM"]), "numbers.conll")
    times["`learn --marks --force`, a late type"] = command(f"learn spans {numbers} --marks NUM --force")
    times["`forecast --test`"] = command(f"forecast train.conll --test {written(dev[:500], 'test.conll')}")
    return times


def many_files(scale: int) -> Timings:
    train = icelandic("train")[: scale * SENTENCES]
    batches = [Corpus(train[i : i + FILE_SENTENCES]) for i in range(0, len(train), FILE_SENTENCES)]
    Path("files").mkdir()
    for i, batch in enumerate(batches):
        written(batch, f"files/{i:04}.conll")
    tagger = CRFTagger()
    updates = (tagger.learn_many(batch.tokens, batch.labels) for batch in batches)
    return {
        "`learn_many` of each": seconds(partial(deque, updates, 0)),
        f"`learn`, files of {FILE_SENTENCES} sentences": command("learn model files --force"),
        "`unlearn`, the first of those files": command("unlearn model files/0000.conll"),
    }


def scoring(scale: int) -> Timings:
    command(f"learn model {written(icelandic('dev')[:2_000], 'train.conll')}")
    tagger, test = load("model"), Corpus(icelandic("train")[: scale * SENTENCES])
    evaluate = f"evaluate model {written(test, 'test.conll')}"
    times = {"`predict_many`": seconds(partial(tagger.predict_many, test.tokens), 3)}
    for options in "--errors", "--page errors.html", "--from-text":
        times[f"`evaluate {options.split()[0]}`"] = command(f"{evaluate} {options}")
    command("tag model test.conll -o tagged.conll")
    times["`score --agreement --errors`"] = command("score test.conll tagged.conll --agreement --errors")
    return times


def raw_text(scale: int) -> Timings:
    with gzip.open(CORPORA / "raw" / "tamil-news.txt.gz", "rt", encoding="utf-8") as file:
        articles = file.read(4_000_000).split("\n\n")[: scale * ARTICLES]
    Path("news.txt").write_text("\n\n".join(articles), "utf-8")
    command(f"learn model {written(split('tamil-ner').dev, 'train.conll')}")
    tagger, component = load("model"), Component("streamtag", "model", retokenize=True)
    sentences = [sentence.tokens for sentence in tagger.split_text("\n".join(articles))]
    docs = list(spacy.blank("xx").pipe(articles))
    return {
        "`predict_many`": seconds(partial(tagger.predict_many, sentences), 3),
        "`tag` on running text": command("tag model news.txt -o tagged.conll"),
        "`tag --to jsonl`": command("tag model news.txt -o tagged.jsonl"),
        "`tag --to csv`": command("tag model news.txt -o tagged.csv"),
        "`tag --entities`": command("tag model news.txt --entities -o entities.csv"),
        "`convert --tokenise`": command("convert news.txt tokens.conll --tokenise"),
        "the spaCy component, less spaCy's tokeniser": seconds(lambda: deque(component.pipe(docs), 0)),
        "`distil`, from a `crf`": command("distil model student news.txt"),
        "`embed`": command("embed news.txt -o news.vec"),
        "`learn --set vectors`": command("learn model --set vectors=news.vec"),
    }


def tables(scale: int) -> Timings:
    source = written(icelandic("train")[: scale * TABLE_SENTENCES], "source.conll")
    times = {"`convert` from CoNLL to CoNLL": command(f"convert {source} copy.conll")}
    for format in "csv", "xlsx":
        times[f"`convert` to {format}"] = command(f"convert {source} table.{format}")
    frame = pd.read_csv("table.csv", dtype=str, keep_default_na=False)
    frame.to_parquet("table.parquet")
    for format in "csv", "xlsx", "parquet":
        times[f"`convert` from {format}"] = command(f"convert table.{format} {format}.conll")
    return times | {"`read_corpus` of a DataFrame": seconds(partial(read_corpus, frame))}


def timed(part: Callable[[int], Timings], scale: int) -> Timings:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        gc.collect()
        gc.freeze()  # a command would not have this process's corpora to search
        try:
            return part(scale)
        finally:
            gc.unfreeze()


def compared(part: Callable[[int], Timings]) -> Iterator[tuple[Row, float]]:
    """Yield each row with its growth: the time for a token of the large input, over that for one of the small."""
    _, small, large = (timed(part, scale) for scale in (1, 1, TIMES))  # the first loads the kernels
    reference, *others = large
    for name in others:
        growth = large[name] / small[name] / TIMES
        detail = f"{large[name]:.2f} s against {large[reference]:.2f} s; {small[name]:.2f} s for the small input"
        yield Row(f"{name}: time over {reference}", large[name] / large[reference], detail=detail), growth


def routes(folder: Path) -> Iterator[Row]:
    few, many = (route_seconds(icelandic("test"), n, folder) for n in (ANSWERS, TIMES * ANSWERS))
    for name in many:
        what = f"`/page/{name}`: time with {TIMES * ANSWERS:,} answers over {ANSWERS}"
        yield Row(what, many[name] / few[name], detail=f"{1e3 * many[name]:,.1f} ms against {1e3 * few[name]:,.1f} ms")


def starting(_: int) -> Timings:
    """An installed package has its bytecode, which PYTHONDONTWRITEBYTECODE would keep a clone from saving."""
    compileall.compile_dir(Path(pipeline.__file__).parent, quiet=1)
    command(f"learn model {written(icelandic('dev')[:FILE_SENTENCES], 'few.conll')}")
    Path("text.txt").write_text("Hann fór heim.", "utf-8")
    lines = (
        "tag model text.txt",
        "evaluate model few.conll --page errors.html",
        "relabel model NOUN=NOUN",
        "score few.conll few.conll --agreement",
        "convert few.conll few.csv --force",
    )
    times = {f"`{line}`": streamtag(*line.split(), repeats=3).seconds for line in lines}
    return {"`import numba`": process_cost(["-c", "import numba"], 5).seconds} | times


def measure() -> Iterator[Row]:
    growths = {}
    for part in training, many_files, scoring, raw_text, tables:
        for row, growth in compared(part):
            growths[row.what.partition(":")[0]] = growth
            yield row
    worst = max(growths, key=growths.__getitem__)
    what = f"the most that any of those grows: time for a token of {TIMES} times the input"
    yield Row(what, growths[worst], at_most=MOST_GROWTH, detail=worst)
    with tempfile.TemporaryDirectory() as folder:
        yield from routes(Path(folder))
    (reference, numba), *times = timed(starting, 1).items()
    for name, own in times:
        yield Row(f"{name}, a whole process: time over {reference}", own / numba, detail=f"{own:.2f} s")
