"""Late types, the gate, taking back, and the cost and safety of the store."""

import multiprocessing
import random
import shutil
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from ctypes import c_int
from itertools import combinations, cycle, pairwise, product
from pathlib import Path

import numpy as np

from benchmarks.harness import CORPORA, Row, process_cost, seconds, split
from benchmarks.support.trials import fresh, gain
from pipeline import Tagger, WorkingModel, load, read_corpus
from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.labelling.gate import HarmfulUpdateError
from pipeline.labelling.renaming import Renaming
from pipeline.scoring import Scores, Tally, score

NER = ("sinhala-ner", "tamil-ner", "swahili-ner")
CORPORA_OF = {"crf": NER, "bilstm-crf": NER[:2]}  # for whole streams, where Swahili would take a network minutes
N_BAD = 150
KILLS = 200


def renamed(sentences: Sequence[Sentence], renames: Mapping[str, str]) -> Corpus:
    renaming = Renaming(renames, are_spans=True)
    return Corpus(Sentence(sentence.tokens, renaming.labels(sentence.labels)) for sentence in sentences)


def parts_of(sentences: Sequence[Sentence], n: int) -> list[Corpus]:
    return [Corpus(sentences[a:b]) for a, b in pairwise(len(sentences) * i // n for i in range(n + 1))]


def written(sentences: Sequence[Sentence], path: Path) -> Path:
    rows = ("".join(map("{}\t{}\n".format, sentence.tokens, sentence.labels)) for sentence in sentences)
    path.write_text("\n".join(rows), "utf-8")
    return path


def taught(tagger: Tagger, batches: Sequence[Corpus]) -> Tagger:
    """Return a copy that has learnt these too."""
    tagger = deepcopy(tagger)
    for batch in batches:
        tagger.learn_many(batch.tokens, batch.labels)
    return tagger


def scores_of(tagger: Tagger, test: Corpus) -> Scores:
    return score(test.labels, tagger.predict_many(test.tokens))


def late_types(learner: str) -> Iterator[Row]:
    """Each type in turn is O in the first three of four batches. The others are set against its never coming."""
    leads, others = [], []
    for name in CORPORA_OF[learner]:
        train, _, test = split(name)
        *early, last = parts_of(train, 4)
        alone = scores_of(taught(fresh(learner), [last]), test)
        for type in sorted(train.types):
            before = taught(fresh(learner), [renamed(batch, {type: "O"}) for batch in early])
            late, never = (scores_of(taught(before, [batch]), test) for batch in (last, renamed(last, {type: "O"})))
            leads.append(100 * (late.by_type[type].f1 - alone.by_type[type].f1))
            rest = [np.subtract(each.total, each.by_type[type]) for each in (late, never)]
            others.append(100 * (Tally(*rest[0]).f1 - Tally(*rest[1]).f1))
    detail = f"from {min(leads):+.1f} to {max(leads):+.1f} over {len(leads)} types"
    yield Row(f"{learner}: a late type over its own quarter alone", statistics.fmean(leads), "points", 0, detail=detail)
    detail = f"the worst is {min(others):+.1f}"
    yield Row(f"{learner}: the other types", statistics.fmean(others), "points", -0.5, detail=detail)


def is_stopped(model: WorkingModel, file: Path, dev: Path | None) -> bool:
    try:
        model.learn(file, dev=dev)
    except HarmfulUpdateError:
        return True
    return False


def ordinary_streams(learner: str) -> Iterator[tuple[Corpus, Corpus]]:
    """Yield a stream and its dev set: the splits, and the two multiNER corpora in their own order."""
    for name in CORPORA_OF[learner]:
        yield split(name).train, split(name).dev
    for name in "multiner-si", "multiner-ta":
        corpus = fetch_corpus(name, mirrors=[CORPORA])
        yield Corpus(sentence for i, sentence in enumerate(corpus) if i % 10), Corpus(corpus[::10])


def good_batches(learner: str, steps: Sequence[int], folder: Path) -> Row:
    stopped = []
    for i, ((train, dev), n_steps, has_dev) in enumerate(product(ordinary_streams(learner), steps, (False, True))):
        model = WorkingModel(folder / f"good-{learner}-{i}", learner)
        dev_file = written(dev, folder / "dev.conll") if has_dev else None
        for step, batch in enumerate(parts_of(train, n_steps)):
            file = written(batch, folder / f"{step}.conll")
            stopped.append(is_stopped(model, file, dev_file))
            if stopped[-1]:
                model.learn(file, force=True)
    detail = f"{sum(stopped)} of {len(stopped)}"
    return Row(f"{learner}: good batches stopped", 100 * statistics.fmean(stopped), "%", at_most=0.5, detail=detail)


def copy_of(model: WorkingModel, name: str) -> WorkingModel:
    copy = WorkingModel(model.path.with_name(name))
    shutil.copy(model.path, copy.path)
    shutil.copy(model.store_path, copy.store_path)
    return copy


def bad_batches(learner: str, folder: Path) -> Iterator[Row]:
    """Each bad batch comes after 600 or 1,800 good sentences."""
    stopped: dict[tuple[str, bool], list[bool]] = {}
    for name, n_good in product(NER, (600, 1_800)):
        train, dev, _ = split(name)
        model = WorkingModel(folder / f"bad-{learner}-{name}-{n_good}", learner)
        model.learn(written(train[:n_good], folder / "good.conll"))
        dev_file, types = written(dev, folder / "dev.conll"), sorted(train.types)
        faults = [("two types swapped", {a: b, b: a}) for a, b in combinations(types, 2)]
        faults += [("all spans missing", dict.fromkeys(types, "O"))] * 2
        for i, (fault, renames) in enumerate(faults):
            start = n_good + i * 100
            file = written(renamed(train[start : start + N_BAD], renames), folder / "bad.conll")
            for has_dev in False, True:
                outcome = is_stopped(copy_of(model, "trial"), file, dev_file if has_dev else None)
                stopped.setdefault((fault, has_dev), []).append(outcome)
    for (fault, has_dev), outcomes in stopped.items():
        what = f"{learner}: {fault}, {'with' if has_dev else 'no'} dev: stopped"
        yield Row(what, 100 * statistics.fmean(outcomes), "%", 90, detail=f"{sum(outcomes)} of {len(outcomes)}")


def taking_back(learner: str, name: str, folder: Path) -> Iterator[Row]:
    train, _, test = split(name)
    *good, extra = parts_of(train, 5)
    files = [written(batch, folder / f"{i}.conll") for i, batch in enumerate(good)]

    def points(model: WorkingModel) -> float:
        return 100 * score(test.labels, model.load().predict_many(test.tokens)).headline

    clean, swapped, misnamed = (WorkingModel(folder / f"{learner}-{name}-{i}", learner) for i in range(3))
    clean.learn(files)
    bad = written(renamed(extra[:N_BAD], {"LOC": "ORG", "ORG": "LOC"}), folder / "bad.conll")
    swapped.learn([*files[:2], bad, *files[2:]], force=True)
    swapped.unlearn(bad)
    yield gain(f"{learner}, {name}: after unlearn, over never having had it", points(swapped), points(clean), -0.3)
    misnamed.learn([*files[:3], written(renamed(good[3], {"LOC": "PLACE"}), folder / "place.conll")], force=True)
    misnamed.relabel({"PLACE": "LOC"})
    yield gain(f"{learner}, {name}: after relabel, likewise", points(misnamed), points(clean), -0.3)


def store_cost(folder: Path) -> Iterator[Row]:
    """Whole commands, on a model of all the Icelandic UPOS data: a million tokens."""
    parts = [CORPORA / "long" / f"icepahc-{part}.conll.gz" for part in ("train", "dev", "test")]
    corpus = read_corpus(parts, label_column=4, label_kind="plain")
    big, small = written(corpus[:-100], folder / "big.conll"), parts_of(corpus[-100:], 5)
    first, later = [], []
    for name, store in ("with", None), ("without", False):
        model = WorkingModel(folder / name, store=store)
        first.append(seconds(lambda model=model: model.learn(big)))
        files = [written(batch, folder / f"small-{i}.conll") for i, batch in enumerate(small)]
        later.append(statistics.median(process_cost(["-m", "pipeline", "learn", model.path, f]).seconds for f in files))
    for what, (own, bare), most in ("20 sentences", later, 1.2), ("the million tokens", first, None):
        detail = f"{own:.2f} s against {bare:.2f} s"
        yield Row(f"learn of {what}: time with a store over without", own / bare, at_most=most, detail=detail)
    yield Row("unlearn on that model", seconds(lambda: WorkingModel(folder / "with").unlearn(last=True)), "s")


def round_of_changes(model: WorkingModel, file: Path) -> list[Callable[[], object]]:
    return [
        lambda: model.learn(file, force=True),
        lambda: model.relabel({"LOC": "ORG", "ORG": "LOC"}),
        lambda: model.unlearn(file),
    ]


def count_until_killed(steps: Sequence[Callable[[], object]], delay: float) -> int:
    """Repeat the steps in another process, and return how many it finished. It is forked, which spares starting up."""
    n_done = multiprocessing.RawValue(c_int)

    def repeat() -> None:
        for step in cycle(steps):
            step()
            n_done.value += 1

    process = multiprocessing.get_context("fork").Process(target=repeat, daemon=True)
    process.start()
    time.sleep(delay)
    process.kill()
    process.join()
    if process.exitcode != -signal.SIGKILL:
        raise RuntimeError("the process ended before it was killed")
    return n_done.value


def kills(folder: Path) -> Iterator[Row]:
    """A process learns, relabels and unlearns in a loop, and is killed at a random moment."""
    train, rng = split("sinhala-ner").train, random.Random(0)
    base, extra = written(train[:60], folder / "base.conll"), written(train[60:80], folder / "extra.conll")
    start = WorkingModel(folder / "start")
    start.learn(base)

    def contents(model: WorkingModel) -> tuple[object, object]:
        stored, remembered = read_corpus(model.store_path), load(model.path).trainer.rehearsal.examples
        in_model = sorted((list(each.tokens), list(each.labels)) for each in remembered)
        return sorted(zip(stored.tokens, stored.labels, strict=True)), in_model

    # The loop repeats after six operations, so these are all the states that it passes through.
    states, oracle = [], copy_of(start, "oracle")
    for step in round_of_changes(oracle, extra) * 2:
        states.append(contents(oracle)[0])
        step()
    n_wrong = n_ahead = 0
    for _ in range(KILLS):
        model = copy_of(start, "killed")
        n_done = count_until_killed(round_of_changes(model, extra), rng.uniform(0, 0.5))
        in_store, in_model = contents(model)
        n_ahead += in_store != in_model
        model.learn(base)  # which it has had, so this only opens the two
        in_store, in_model = contents(model)
        n_wrong += in_store != in_model or in_store not in (states[n_done % 6], states[(n_done + 1) % 6])
    yield Row(f"of {KILLS} kills, those that lost anything or left the two at odds", n_wrong, "", at_most=0)
    yield Row("those that left the store ahead until the next command", n_ahead, "")


def measure() -> Iterator[Row]:
    fresh("crf")  # so that no clock runs while a kernel is compiled
    with tempfile.TemporaryDirectory() as name:
        yield from store_cost(Path(name))


def scores() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from kills(folder)  # first, while the process is small and has no threads
        for learner, steps in ("crf", (8, 32)), ("bilstm-crf", (10,)):
            yield from late_types(learner)
            yield good_batches(learner, steps, folder)
            yield from bad_batches(learner, folder)
            for corpus in CORPORA_OF[learner]:
                yield from taking_back(learner, corpus, folder)
