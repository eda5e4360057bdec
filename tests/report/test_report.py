import base64
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from pipeline.cli import main
from pipeline.experiment.findings import Findings, Run
from pipeline.experiment.results import Results
from pipeline.report import style
from pipeline.report.answers import answers
from pipeline.report.blocks import Example, Piece
from pipeline.report.final_plots import confusion_matrix
from pipeline.report.opening import bands
from pipeline.report.plots import band

# Any warning from matplotlib, such as that of a missing glyph, is a fault.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TAGS = ["<script>", "$x_1$", "=1+1", "$\\frac$", "a|*b*", "නාම", "\U0010fffd"]
EXPERIMENT = """
name: <script>alert(1)</script>
data: {path: tags.conll, credit: "[me](javascript:x) <img src=x>"}
stream: {steps: 4, order: file}
learners: [{type: crf, name: "=1+1"}, {type: unigram, name: _$x_1$ නම}]
seeds: [0, 1]
forecast: {target: 99}
show_examples: true
"""


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The report on awkward names, and a corpus whose words change their tags in the last quarter."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    sentences = [
        "".join(f"<i>{word}\t{TAGS[(word + (i >= 150)) % len(TAGS)]}\n" for word in rng.integers(40, size=10))
        for i in range(200)
    ]
    (folder / "tags.conll").write_text("\n".join(sentences), "utf-8")
    (folder / "e.yaml").write_text(EXPERIMENT, "utf-8")
    with pytest.raises(SystemExit) as stop:
        main(["run", str(folder / "e.yaml"), "--out", str(folder / "out")])
    assert not stop.value.code
    return folder / "out"


def pages(out):
    markdown = MarkdownIt("commonmark").enable("table").render((out / "report.md").read_text("utf-8"))
    return Page((out / "report.html").read_text("utf-8")), Page(markdown)


def test_names_and_labels_stay_text_in_both_pages(out):
    for page in pages(out):
        assert not page.tags & {"script", "i", "em"}
        assert {*TAGS, "=1+1", "_$x_1$ නම", "<script>alert(1)</script>"} <= set(page.texts)
        assert all(link.startswith(("#", "data:image/svg+xml", "plots/")) for link in page.links)
        assert any("No installed font can draw" in text for text in page.texts)
    assert not re.search(r"(?<!\\)\$", (out / "report.md").read_text("utf-8"))


def test_no_cell_is_a_formula(out):
    for name in "steps.csv", "curve.csv":
        cells = pd.read_csv(out / name, header=None, dtype=str).fillna("").to_numpy().ravel()
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_the_page_holds_every_plot(out):
    html, markdown = pages(out)
    inlined = [base64.b64decode(link.partition(",")[2]) for link in html.links if link.startswith("data:")]
    assert inlined == [(out / link).with_suffix(".svg").read_bytes() for link in markdown.links]
    assert all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in inlined)
    assert "(plots/per_type.png)" in (out / "report.md").read_text("utf-8")
    wanted = "score_by_step time_per_step time_cumulative forecast per_type confusion retention drift loss"
    assert {path.stem for path in out.glob("plots/*.png")} >= {*wanted.split(), "score_against_time"}
    assert markdown.links[0] == "plots/overview.png"
    assert all((out / link).with_suffix(".pdf").read_bytes().startswith(b"%PDF") for link in markdown.links)


def test_every_table_is_written_as_latex(out):
    assert len(list(out.glob("tables/*.tex"))) == (out / "report.html").read_text("utf-8").count("<table>")
    assert r"\_\$x\_1\$ නම & online & 2 &" in (out / "tables" / "scores.tex").read_text("utf-8")


def test_the_answers_come_from_saved_results_alone_and_agree_with_the_table(out, tmp_path):
    shutil.copytree(out / "steps", tmp_path / "steps")
    shutil.copy(out / "config.json", tmp_path)
    findings = Findings(Results(tmp_path))
    said = {answer.question: answer.statements for answer in answers(findings)}
    assert {text for statements in said.values() for text in statements} <= set(pages(out)[0].texts)

    table = pd.read_csv(out / "steps.csv").query('learner == "\'=1+1"')
    final = 100 * table[table.step == 4].groupby("regime").score.mean()
    closeness = said["How close did online learning come to retraining?"][0]
    assert f"ended at {final['online']:.1f} accuracy and retraining at {final['batch']:.1f}" in closeness
    assert 100 * findings.contests[0].gap.estimate == pytest.approx(final["online"] - final["batch"])
    assert [list(run.drifts) for run in findings.online] == [[4], [4]]
    by_majority = findings.online[1].retention
    assert by_majority[3].round().tolist() == [1, 1, 1, 0]
    assert np.isnan(by_majority[0, 1:]).all()


def test_the_log_fit_is_that_of_the_steps(out):
    table = pd.read_csv(out / "steps.csv")
    forecasts = json.loads((out / "forecast.json").read_text("utf-8"))["forecasts"]
    for forecast, (_, rows) in zip(forecasts, table.groupby(["learner", "regime"], sort=False), strict=True):
        slope, intercept = np.polyfit(np.log(rows.sentences_seen), rows.score, 1)
        assert (forecast["log_fit"]["slope"], forecast["log_fit"]["intercept"]) == pytest.approx((slope, intercept))


def run_of(*seeds):
    return Run("crf", "online", "shuffled", list(seeds))


def test_seeds_give_a_t_interval():
    scores = [0.70, 0.74, 0.71]
    low, high = stats.t.interval(0.95, 2, np.mean(scores), stats.sem(scores))
    assert run_of(*([{"score": score}] for score in scores)).margin("score") == pytest.approx([(high - low) / 2])


def test_tokens_to_reach_a_score_are_interpolated_at_the_first_crossing():
    run = run_of([{"tokens_seen": 100 * i, "score": s} for i, s in enumerate([0.2, 0.6, 0.3, 0.8], 1)])
    assert [run.tokens_to_reach(goal) for goal in (0.1, 0.5, 0.9)] == [100, pytest.approx(175), None]


def test_the_time_of_skipped_steps_is_interpolated():
    run = Run("crf", "batch", "shuffled", [[{"train_seconds": 3}, {"train_seconds": 6}]], steps=[3, 6])
    assert (run.skips_steps, run.total_seconds) == (True, 1 + 2 + 3 + 4 + 5 + 6)


def test_confusions_are_by_type():
    run = run_of([{"pairs": [["O", "O", 9], ["B-X", "I-X", 2], ["I-X", "B-Y", 1]]}])
    names, counts = confusion_matrix(run, has_spans=True)
    assert (names, counts.tolist()) == (["O", "X", "Y"], [[9, 0, 0], [0, 2, 1], [0, 0, 0]])


def test_an_example_marks_the_spans_that_differ():
    example = Example.of(list("abcd"), ["B-X", "I-X", "O", "B-Y"], ["B-X", "O", "O", "B-Y"], has_spans=True)
    assert example.gold == [Piece("a b", "X", True), Piece("c", None, False), Piece("d", "Y", False)]


def test_a_character_that_no_font_has_is_spelt_out():
    assert style.legible("a\U0010fffd") == "a<U+10FFFD>"


def test_the_band_of_two_seeds_runs_from_one_to_the_other():
    run = run_of([{"score": 0.7}], [{"score": 0.6}])
    assert band(run).tolist() == [[0.6], [0.7]]
    assert "from one seed to the other" in bands([run])
