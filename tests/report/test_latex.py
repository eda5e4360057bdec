import shutil
import subprocess

import pytest

from pipeline.report.blocks import Table
from pipeline.report.latex import escaped, latex_table

AWKWARD = ["PRP$", r"\input{secret}", "a&b", "50%", "#1", "[x]", "*", "<b>", "a|b", "--", '"']
TABLE = Table("t", "Scores & times", ["tag", "F1"], [[tag, "−1.0 ± 0.2"] for tag in AWKWARD])


def test_no_cell_adds_a_column_or_a_command():
    rows = [line for line in latex_table(TABLE).splitlines() if line.endswith(r"\\")]
    assert [row.replace(r"\&", "").count("&") for row in rows] == [1] * (len(AWKWARD) + 1)
    assert r"\input" not in latex_table(TABLE)
    assert escaped("x_1^2~\n") == r"x\_1\textasciicircum{}2\textasciitilde{}\textbackslash{}n"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and poppler")
def test_latex_prints_the_cells_as_they_are(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{latex_table(TABLE)}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(
        ["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, check=True, capture_output=True
    ).stdout.decode()
    assert set(AWKWARD) <= set(text.split())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_long_table_is_continued_and_fits_its_pages(tmp_path):
    text = latex_table(Table("t", "Tags", ["tag", "F1"], [[f"T{i}", "1.0"] for i in range(107)]))
    assert (text.count("& 1.0"), text.count("continued"), text.count(r"\label")) == (107, 2, 1)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{text}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert b"too large" not in done.stdout
