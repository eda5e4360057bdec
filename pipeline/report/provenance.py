"""Where the data came from, and how the figures were made: what a reader needs to cite or repeat a run."""

from collections.abc import Iterator
from typing import Any

from pipeline.experiment.findings import Findings
from pipeline.experiment.results import Results
from pipeline.report import tables
from pipeline.report.blocks import Block
from pipeline.report.style import undrawable
from pipeline.scoring.wording import counted, listed

_HELD_OUT = {"documents": " from other documents", "stretches": " from long stretches that were held out"}
_ORDERS = {
    "shuffled": "shuffled anew for each seed",
    "documents": "as whole documents or stretches, in a new order for each seed",
    "file": "in file order",
}


def overview(results: Results) -> str:
    data = results.data
    n_seeds = {len(learner.get("seeds") or results.settings["seeds"]) for learner in results.settings["learners"]}
    seeds = ("up to " if len(n_seeds) > 1 else "") + counted(max(n_seeds), "seed")
    held_out = _HELD_OUT.get(data.get("basis"), "")
    size = (
        f"{data['title']}: {data['sizes'][-1]:,} training sentences in {counted(results.n_steps, 'step')}, "
        f"tested on {data['parts']['test']['sentences']:,}{held_out}, with {seeds}."
    )
    credit = data["credit"] and f"Data credit: {data['credit'].rstrip('.')}."
    return " ".join(filter(None, [size, credit, results.settings["note"]]))


def data_notes(data: dict[str, Any]) -> list[str]:
    """Return what was left out of the data or changed in it."""
    notes = [f"Repeated sentences removed: {data['repeats']:,}."]
    if data["overlap"]:
        notes.append(f"Sentences left out of train or dev because dev or test has them too: {data['overlap']:,}.")
    if data["unused"]:
        notes.append(f"Sentences of `data` not trained on, since stream.files gives the batches: {data['unused']:,}.")
    return notes + [f"{repair[:1].upper()}{repair[1:]}: {count:,}." for repair, count in data["repairs"].items()]


def data_blocks(findings: Findings) -> Iterator[Block]:
    data = findings.results.data
    facts = {"Data": "title", "Source": "source", "Licence": "licence", "Credit": "credit"}
    yield (" ".join(f"{name}: {data[key].rstrip('.')}." for name, key in facts.items() if data.get(key)))
    yield (" ".join(data_notes(data)))
    yield tables.parts(findings)


def method_blocks(findings: Findings) -> Iterator[Block]:
    results = findings.results
    seeds = sorted({step.seed for step in results.plan})
    records = results.records.values()
    order = _ORDERS[findings.runs[0].order]
    headline = "micro F1 over exact spans, as conlleval counts it" if findings.metric == "F1" else "token accuracy"
    yield (
        f"The training sentences arrive in {counted(results.n_steps, 'step')}, {order}. The online regime "
        "hands each new batch to the same tagger; the batch regime trains a fresh one on everything so far. "
        f"All share one test set, from which none learns. The score is {headline}. "
        f"Seeds: {', '.join(map(str, seeds))}."
    )
    yield _intervals(findings)
    yield tables.learners(findings)
    workers = max(record["workers"] for record in records)
    sharing = ""
    if workers > 1:
        sharing = " Steps that share a machine slow each other, so take times to quote from a run with one worker."
    machines = " and ".join(sorted({record["machine"] for record in records}))
    yield (
        f"Times are wall-clock, from token strings to a trained tagger. The run used "
        f"{counted(workers, 'worker')}, with {counted(results.settings['threads'], 'thread')} a step, "
        f"on {machines}.{sharing}"
    )
    versions = listed([f"{name} {version}" for name, version in results.config["versions"].items()])
    yield (f"Started on {results.config['started'][:10]}, with {versions}.")
    yield from font_notes(findings)


def _intervals(findings: Findings) -> str:
    documents = findings.results.data.get("test_documents")
    resampled = (
        f"{len(set(documents)):,} test documents, or stretches in their place" if documents else "test sentences"
    )
    bootstrap = f"The interval of a gap between two runs comes from a paired bootstrap over the {resampled}"
    if all(len(run.records) == 1 for run in findings.runs):
        return f"{bootstrap}. With one seed, it leaves out how much training varies."
    return f"{bootstrap}, and from the variation over seeds. It is a t interval on the sum of the two variances."


def font_notes(findings: Findings) -> list[str]:
    names = [name for name in (*findings.learners, *findings.results.data["types"]) if undrawable(name)]
    note = f"No installed font can draw {', '.join(names[:3])}, so the plots give codes such as <U+0D85>."
    return [f"{note} Install one (Noto has most), clear matplotlib's font cache and run again."] if names else []
