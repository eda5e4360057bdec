"""From a folder of finished results to its report."""

from itertools import chain

from pipeline.experiment.findings import Findings
from pipeline.experiment.results import write_json
from pipeline.files import replacing
from pipeline.report.blocks import Plot, Table, render
from pipeline.report.latex import latex_table
from pipeline.report.provenance import overview
from pipeline.report.sections import sections
from pipeline.report.style import drawing

WIDTH = 7.2  # inches: a two-column page


def write_report(findings: Findings) -> None:
    """Write forecast.json, plots/, tables/, report.html and report.md beside the results."""
    results = findings.results
    folder, content = results.folder, sections(findings)
    write_json(folder / "forecast.json", findings.forecasts_json())
    for block in chain.from_iterable(section.blocks for section in content):
        if isinstance(block, Plot):
            paths = [folder / "plots" / f"{block.name}.{suffix}" for suffix in ("png", "svg", "pdf")]
            with drawing(paths, (WIDTH, block.height)) as figure:
                block.draw(figure)
        elif isinstance(block, Table):
            with replacing(folder / "tables" / f"{block.name}.tex") as stream:
                stream.write(latex_table(block))
    for name in "report.md", "report.html":
        with replacing(folder / name) as stream:
            stream.write(render(name, results.settings["name"], overview(results), content, folder))
