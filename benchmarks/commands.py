"""Each model command as a whole process, beside the script that a CRFsuite user would write."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Cost, Row, process_cost, seconds, split
from pipeline import load
from pipeline.corpus import Sentence, read_corpus
from pipeline.corpus.writers import write_conll
from pipeline.files import replacing

SCRIPT = Path(__file__).parent / "support" / "crfsuite_script.py"
SIZES = {"one sentence": 0, "a corpus": 1, "ten times it": 10}
LARGE = 100  # copies of the corpus, enough that starting up is a small part of tagging them


def streamtag(*arguments: object, repeats: int = 1) -> Cost:
    return process_cost(["-m", "pipeline", *arguments], repeats)


def write_copies(folder: Path, copies: int) -> Path:
    """Write the Sinhala NER training set so many times over, or for none, its first sentence."""
    train, path = split("sinhala-ner").train, folder / f"{copies}.conll"
    sentences: list[Sentence] = train * copies or train[:1]
    with replacing(path) as out:
        write_conll(sentences, out)
    return path


def versus(what: str, ours: Cost, peer: Cost) -> Row:
    costs = (f"{cost.seconds:.2f} s and {cost.peak_megabytes:.0f} MB" for cost in (ours, peer))
    return Row(f"{what}: speed over the script", peer.seconds / ours.seconds, detail=" against ".join(costs))


def each_command(folder: Path) -> Iterator[Row]:
    files = {size: write_copies(folder, copies) for size, copies in SIZES.items()}
    for command in ("learn", "evaluate"):  # compile first
        streamtag(command, folder / "warm", files["one sentence"])
    for size, file in files.items():
        ours, peer = file.with_suffix(".model"), file.with_suffix(".crfsuite")
        yield versus(f"learn, {size}", streamtag("learn", ours, file), process_cost([SCRIPT, "learn", peer, file]))
    ours, peer = folder / "1.model", folder / "1.crfsuite"
    for command in ("tag", "evaluate", "score"):
        for size, file in files.items():
            first, peer_first = (file, file) if command == "score" else (ours, peer)
            costs = streamtag(command, first, file), process_cost([SCRIPT, command, peer_first, file])
            yield versus(f"{command}, {size}", *costs)
    yield versus("info", streamtag("info", ours), process_cost([SCRIPT, "info", peer]))
    cost = streamtag("export", ours, folder / "export")
    yield Row("export", cost.seconds, "s", detail=f"{cost.peak_megabytes:.0f} MB")


def tagging(folder: Path, model: Path) -> Iterator[Row]:
    small = streamtag("tag", model, write_copies(folder, 0), repeats=5)
    numba = process_cost(["-c", "import numba"], 5)
    detail = f"{small.seconds:.2f} s against {numba.seconds:.2f} s"
    yield Row("tag, one sentence: time over `import numba`", small.seconds / numba.seconds, at_most=3, detail=detail)

    medium, large = write_copies(folder, 10), write_copies(folder, LARGE)
    tagger, tokens = load(model), read_corpus(medium, labelled=False).tokens
    tagger.predict_many(tokens[:10])
    in_python = seconds(lambda: tagger.predict_many(tokens), 3) * LARGE / 10
    one, two = (streamtag("tag", model, large, "--threads", threads) for threads in (1, 2))
    n_tokens = sum(map(len, tokens)) * LARGE / 10
    detail = f"{n_tokens / 1e6:.1f}M tokens in {one.seconds:.2f} s against {in_python:.2f} s"
    yield Row("tag, a large file: speed over `predict_many`", in_python / one.seconds, at_least=0.5, detail=detail)
    yield Row("tag, a large file: two threads over one", one.seconds / two.seconds)
    tenth = streamtag("tag", model, medium).peak_megabytes
    detail = f"{one.peak_megabytes:.0f} MB against {tenth:.0f} MB"
    yield Row("tag, a large file: memory over a tenth of it", one.peak_megabytes / tenth, at_most=1.1, detail=detail)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from each_command(folder)
        yield from tagging(folder, folder / "1.model")
