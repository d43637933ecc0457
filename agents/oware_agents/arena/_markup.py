"""Tables as Markdown and LaTeX, in which every name stays text."""

import re
from collections.abc import Sequence

from oware_agents.arena._text import Table
from oware_env._support.text import printable

# What could format, link, mention, or end a cell.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$!#@^]|:(?=//|\w+:)|(?<=www)\.")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
    }
)


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    paragraphs = [_markdown_table(table) for table in tables]
    paragraphs += [f"{_markdown(note)}\n" for note in notes]
    return "\n".join(paragraphs)


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    notes = [r"Needs \usepackage{booktabs}.", *notes]
    comments = "".join(f"% {printable(note)}\n" for note in notes)
    return "\n".join([comments, *map(_latex_table, tables)])


def _markdown_table(table: Table) -> str:
    header, *rows = ([_markdown(cell) for cell in row] for row in (table.header, *table.rows))
    alignment = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, alignment, *rows))


def _latex_table(table: Table) -> str:
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.header, *table.rows))
    alignment = "l" + "r" * (len(table.header) - 1)
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # Or TeX would join them.
