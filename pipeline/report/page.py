"""From a folder of finished results to its report."""

from pipeline.experiment.findings import Findings
from pipeline.experiment.results import write_json
from pipeline.files import replacing
from pipeline.report.blocks import Plot, render
from pipeline.report.provenance import overview
from pipeline.report.sections import sections
from pipeline.report.style import drawing

WIDTH = 7.2  # inches: a two-column page


def write_report(findings: Findings) -> None:
    """Write forecast.json, plots/, report.html and report.md beside the results."""
    results = findings.results
    folder, content = results.folder, sections(findings)
    write_json(folder / "forecast.json", findings.forecasts_json())
    for plot in [block for section in content for block in section.blocks if isinstance(block, Plot)]:
        paths = [folder / "plots" / f"{plot.name}.{suffix}" for suffix in ("png", "svg")]
        with drawing(paths, (WIDTH, plot.height)) as figure:
            plot.draw(figure)
    for name in "report.md", "report.html":
        with replacing(folder / name) as stream:
            stream.write(render(name, results.settings["name"], overview(results), content, folder))
