"""A table as LaTeX, for a paper that loads booktabs."""

import math
import re
from collections.abc import Sequence

from pipeline.report.blocks import Table, printable

# A column with a longer cell than this is set as a paragraph.
LONGEST_CELL = 40
# A float cannot break across pages, so a table with more rows than this is continued in another.
MOST_ROWS = 36
_COMMANDS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # LaTeX's default text font has no straight quotation mark
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # The report's own signs, which pdfLaTeX does not all know.
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≈": r"$\approx$",
}


def latex_table(table: Table) -> str:
    columns = zip(table.header, *table.rows, strict=True)
    layout = "".join(_alignment(cells, is_text=i < table.left) for i, cells in enumerate(columns))
    n_parts = max(math.ceil(len(table.rows) / MOST_ROWS), 1)
    length = math.ceil(len(table.rows) / n_parts)
    lines = [r"% Needs \usepackage{booktabs,graphicx}. Scripts other than Latin need XeLaTeX or LuaLaTeX, and a font."]
    heading = [rf"\caption{{{escaped(table.caption)}}}", rf"\label{{tab:{table.name}}}"]
    for i in range(n_parts):
        lines += _float(heading, layout, table.header, table.rows[i * length : (i + 1) * length])
        heading = [rf"\tablename~\ref{{tab:{table.name}}}, continued\par"]
    return "\n".join(lines) + "\n"


def _float(heading: list[str], layout: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [
        r"\begin{table}",
        r"\centering",
        *heading,
        r"\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrinks it only if it is too wide
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        _row(header),
        r"\midrule",
        *map(_row, rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]


def escaped(text: str) -> str:
    r"""Return LaTeX that shows the text as it is.

    >>> print(escaped(r"-- \input{x} 5% PRP$"))
    -{}- \textbackslash{}input\{x\} 5\% PRP\$
    """
    commands = printable(text).translate(str.maketrans(_COMMANDS))
    return re.sub(r"([-,])(?=\1)", r"\1{}", commands)  # doubled, each would join into another sign


def _alignment(cells: Sequence[str], is_text: bool) -> str:
    if max(map(len, cells)) > LONGEST_CELL:
        return r"p{0.55\linewidth}"
    return "l" if is_text else "r"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"
