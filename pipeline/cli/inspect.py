"""`streamtag inspect`: say what was read."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.output import AsJson, show, show_json, show_table
from pipeline.cli.reading import Reading, open_catalogued, with_reading
from pipeline.corpus.reader import open_corpora
from pipeline.corpus.source import list_files
from pipeline.corpus.statistics import MOST_EXAMPLES, Statistics


@with_reading
def inspect(
    files: Annotated[list[Path], typer.Argument(help="Labelled files or folders, or catalogue names.")],
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Show a corpus's format, counts and labels, and what in it deserves a second look."""
    findings = _findings(list(dict.fromkeys(list_files(files))), reading)
    if as_json:
        show_json(findings)
    else:
        _show_contents(findings)
        _show_doubts(findings)


def _findings(paths: list[str], reading: Reading) -> dict[str, Any]:
    named = {path: stream for path in paths if (stream := open_catalogued(path))}
    opened = iter(open_corpora([path for path in paths if path not in named], **reading))
    streams = [named.get(path) or next(opened) for path in paths]
    statistics = Statistics()
    files = []
    for path, stream in zip(paths, streams, strict=True):
        sentences, tokens = statistics.add(path, stream.sentences)
        kind = {"format": stream.format, "scheme": stream.scheme}
        files.append({"file": path, **kind, "sentences": sentences, "tokens": tokens})
    disagreements = [conflict for stream in streams for conflict in stream.conflicts]
    has_spans = any(stream.scheme != "plain" for stream in streams)
    return {
        "format": ", ".join(dict.fromkeys(stream.format for stream in streams)),
        "scheme": ", ".join(dict.fromkeys(stream.scheme for stream in streams)),
        "sentences": statistics.sentences,
        "tokens": statistics.tokens,
        "longest_sentence": statistics.longest,
        "labels": {label: count for label, count in statistics.labels.most_common() if label},
        "unknown_labels": statistics.labels[None],
        "repairs": sum((stream.repairs for stream in streams), Counter[str]()),
        "set_aside": [fault for stream in streams for fault in stream.set_aside],
        "repeated_sentences": statistics.repeated,
        "conflicting_sentences": len(statistics.conflicting) + len(disagreements),
        "conflicts": [*disagreements, *statistics.conflicts][:MOST_EXAMPLES],
        "possible_typos": list(statistics.typos(has_spans=has_spans)),
        "overlap": list(statistics.overlaps()),
        "files": files,
    }


def _show_contents(found: dict[str, Any]) -> None:
    show(f"{found['sentences']:,} sentences, {found['tokens']:,} tokens, {len(found['labels']):,} labels")
    show(f"Longest sentence: {found['longest_sentence']:,} tokens")
    rows = [(f["file"], f["format"], f["scheme"], f"{f['sentences']:,}", f"{f['tokens']:,}") for f in found["files"]]
    show_table("", ["file", "format", "scheme", "sentences", "tokens"], rows, left=3)
    counts = found["labels"] | ({"_ (unknown)": found["unknown_labels"]} if found["unknown_labels"] else {})
    shares = [(label, f"{count:,}", f"{count / found['tokens']:.1%}") for label, count in counts.items()]
    show_table("", ["label", "tokens", "share"], shares)


def _show_doubts(found: dict[str, Any]) -> None:
    show(f"\nRepairs: {found['repairs'].total():,}")
    for repair, count in found["repairs"].items():
        show(f"  {repair}: {count:,}")
    if found["set_aside"]:
        show("Set aside by --skip-bad:")
        for fault in found["set_aside"][:MOST_EXAMPLES]:
            show(f"  {fault}")
        if len(found["set_aside"]) > MOST_EXAMPLES:
            show("  ... (--json lists more)")
    show(f"Repeated sentences: {found['repeated_sentences']:,}")
    show(f"Sentences labelled two ways: {found['conflicting_sentences']:,}")
    for conflict in found["conflicts"][:5]:
        show("  {token} is {first_label} in {first_place} but {label} in {place}".format(**conflict))
    show(f"Rare labels that may be typos: {len(found['possible_typos']):,}")
    for typo in found["possible_typos"]:
        show("  {label} ({times}x, first at {place}) resembles {resembles}".format(**typo))
    if len(found["files"]) > 1:
        show(f"Pairs of files that share sentences: {len(found['overlap']):,}")
        for overlap in found["overlap"]:
            show("  {file} has {sentences:,} that are also in {other}".format(**overlap))
