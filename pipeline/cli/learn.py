"""`streamtag learn`: create a model, or continue it."""

import json
import time
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.logbook import Logbook, fingerprint
from pipeline.cli.models import check_fit, score_on, warn_if_learnt
from pipeline.cli.output import AsJson, say, show, show_json, show_table
from pipeline.cli.reading import Reading, say_repairs, with_reading
from pipeline.cli.score_tables import headline_name, points
from pipeline.corpus import Corpus, read_corpora
from pipeline.corpus.sentence import quote
from pipeline.corpus.source import list_files
from pipeline.corpus.store import POSITIONS, positions_in
from pipeline.errors import StreamtagError, error_at, require

if TYPE_CHECKING:
    from pipeline.learners import Tagger

MIN_EVIDENCE = 200  # tokens of familiar words, below which another tag set cannot be told from new labels


@with_reading
def learn(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model file to create or continue.")],
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders; a file is a batch.")
    ],
    learner: Annotated[str | None, typer.Option(help="The kind of model to create. crf by default.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="A new model's option. Repeatable.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out labels, to score before and after.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Learn files that were learnt before, too.")] = False,
    merge_tags: Annotated[
        bool, typer.Option("--merge-tags", help="Learn a file that seems to use another tag set.")
    ] = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Create a model or continue it. Each file is scored first, which gives an honest running score."""
    from pipeline.learners.storage import locked

    options = dict(map(_parse_setting, settings or ()))
    paths = _batch_files(files, apart={path.resolve() for path in (model, dev) if path})
    positions = positions_in(paths)  # taken first, since a server may go on adding to its store
    batches = read_corpora([*paths, *([dev] if dev else [])], **reading)
    held_out = batches.pop() if dev else None
    say_repairs(Corpus(repairs=sum((batch.repairs for batch in batches), Counter[str]())))
    with locked(model):
        tagger = _open(model, learner, options)
        before = _dev_score(tagger, held_out)
        wanted, skipped = _choose(tagger, batches, again)
        require(wanted or tagger.labels, f"{files[0]}: every label is unknown, so there is nothing to learn")
        groups = [[pair] for pair in wanted] if tagger.online else [wanted] * bool(wanted)
        updates = [_update(tagger, group, held_out, merge_tags) for group in groups]
        after = _dev_score(tagger, held_out) if updates else before
        if updates:
            if positions:
                tagger.notes.setdefault(POSITIONS, {}).update(positions)
            tagger.save(model)
    if held_out:
        warn_if_learnt(tagger, held_out)
    result = {
        "learner": tagger.name,
        "metric": headline_name(tagger.labels.has_spans).lower(),
        "updates": updates,
        "skipped": skipped,
        "sentences_seen": tagger.sentences_seen,
        "running_score": Logbook.of(tagger).running_score,
        "dev": held_out and {"before": before, "after": after},
    }
    if as_json:
        show_json(result)
    else:
        _show(model, result, headline_name(tagger.labels.has_spans))


def _batch_files(files: list[Path], apart: set[Path]) -> list[str]:
    """Open the folders, in which the model and the dev file may be kept too without being batches."""
    paths = [path for path in list_files(files) if Path(path) in files or Path(path).resolve() not in apart]
    require(paths, f"{files[0]}: the folder holds no files to learn")
    return paths


def _parse_setting(setting: str) -> tuple[str, Any]:
    """Leave values as text for the learner to convert, but for null and JSON lists and objects."""
    name, equals, value = (part.strip() for part in setting.partition("="))
    require(equals, f"--set needs OPTION=VALUE, such as replay=0, not {quote(setting)}")
    is_json = value.startswith(("[", "{")) or value == "null"
    try:
        return name.replace("-", "_"), json.loads(value) if is_json else value
    except json.JSONDecodeError as error:
        raise StreamtagError(f"--set {name}: this is not valid JSON ({error.msg})") from None


def _open(model: Path, learner: str | None, options: dict[str, Any]) -> "Tagger":
    """Repeating a model's own settings is harmless, so that one command line serves every week."""
    from pipeline.learners import load, make_tagger

    if not model.exists():
        return make_tagger(learner or "crf", **options)
    tagger = load(model)
    require(not tagger.exported, f"{model} was exported for tagging only: continue the working model instead")
    advice = "leave that out, or name a new model"
    require(learner in (None, tagger.name), f"{model} is a {tagger.name} model, not {learner}: {advice}")
    asked = make_tagger(tagger.name, **options) if options else tagger
    for name in options:
        has, wants = (json.dumps(getattr(side, name), default=str, ensure_ascii=False) for side in (tagger, asked))
        require(has == wants, f"{model} was created with {name}={has:.60}, which cannot change: {advice}")
    return tagger


def _choose(tagger: "Tagger", batches: list[Corpus], again: bool) -> tuple[list[tuple[str, Corpus]], list[str]]:
    """Return the batches to learn, each after its fingerprint, and the names of the others."""
    wanted, skipped, known = [], [], set(Logbook.of(tagger).learnt)
    for batch in batches:
        key, name = fingerprint(batch), batch[0].source
        if not any(map(any, batch.labels)):
            say(f"Skipped {name}: every label is unknown.")
        elif key in known and not again:
            say(f"Skipped {name}: its content was already learnt. --again learns it once more.")
        else:
            known.add(key)
            wanted.append((key, batch))
            continue
        skipped.append(name)
    return wanted, skipped


def _update(tagger: "Tagger", group: list[tuple[str, Corpus]], dev: Corpus | None, merge_tags: bool) -> dict[str, Any]:
    keys, corpora = zip(*group, strict=True)
    batch = Corpus((sentence for corpus in corpora for sentence in corpus), corpora[0].scheme)
    name, book = ", ".join(corpus[0].source for corpus in corpora), Logbook.of(tagger)
    check_fit(tagger, batch)
    if not merge_tags:
        _check_tag_set(tagger, batch)
    findings = book.examine(tagger, batch)
    say(f"Learning {name} ({len(batch):,} sentences)")
    start = time.perf_counter()
    try:
        tagger.learn_many(batch.tokens, batch.labels, dev=(dev.tokens, dev.labels) if dev else None)
    except StreamtagError as error:
        raise error_at(name, None, str(error)) from None
    sizes = {key: tagger.history[-1][key] for key in ("update", "sentences", "tokens", "new_labels")}
    entry = {"file": name, **sizes, **findings, "seconds": round(time.perf_counter() - start, 3)}
    book.record(entry, list(keys))
    return entry


def _check_tag_set(tagger: "Tagger", batch: Corpus) -> None:
    """New labels are welcome, but if most familiar words get one, as chunks give them, the task differs."""
    labels = batch.labels
    strangers = set().union(*labels) - {None, *tagger.labels}
    if not (strangers and tagger.labels):
        return
    pairs = zip(chain.from_iterable(labels), chain.from_iterable(tagger.unseen(batch.tokens)), strict=True)
    familiar = Counter(label for label, is_unseen in pairs if label and not is_unseen)
    strange = Counter({label: count for label, count in familiar.items() if label in strangers})
    if familiar.total() >= MIN_EVIDENCE and 2 * strange.total() > familiar.total():
        examples = ", ".join(label for label, _ in strange.most_common(3))
        problem = f"most words that the model knows have labels that it does not ({examples})"
        advice = "a different task or tag set needs a model of its own (or give --merge-tags)"
        raise error_at(batch[0].source, None, f"{problem}: {advice}")


def _dev_score(tagger: "Tagger", dev: Corpus | None) -> float | None:
    if dev is None:
        return None
    check_fit(tagger, dev)
    return score_on(tagger, dev).headline if tagger.labels else None


def _show(model: Path, result: dict[str, Any], metric: str) -> None:
    if updates := result["updates"]:
        rows = [
            (u["file"], u["update"], f"{u['sentences']:,}", points(u["score"]), points(u["running_score"]))
            for u in updates
        ]
        show_table("", ("file", "update", "sentences", f"{metric} before learning", f"running {metric}"), rows)
        show()
    for update in updates:
        if update["update"] > 1 and update["new_labels"]:
            show(f"New labels in {update['file']}: {', '.join(update['new_labels'])}")
        if drift := update["drift"]:
            rise = f"token errors rose from {drift['before']:.1%} in recent batches to {drift['after']:.1%}"
            show(f"Drift in {update['file']}: {rise}. Has the domain or the way of labelling changed?")
    if dev := result["dev"]:
        show(f"Dev {metric}: {points(dev['before'])} before, {points(dev['after'])} after")
    size = f"{result['learner']}, {result['sentences_seen']:,} sentences learnt"
    show(f"Saved {model} ({size})." if updates else f"{model} is unchanged ({size}).")
