"""Tables as Markdown and LaTeX, in which every name stays text."""

import re
import textwrap
from collections.abc import Callable, Sequence

from tabulate import tabulate

from oware_agents.arena._text import MINUS, Table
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
        MINUS: "$-$",
    }
)
_MINUS_SIGN = re.compile(r"(?:^|(?<=[ (]))-(?=\d)")
_LONGEST_HEADING = 18  # Characters. Three columns of these fit the text of an `article`.


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    paragraphs = [_laid_out(table, "pipe", _markdown, _markdown) for table in tables]
    paragraphs += [f"{_markdown(note)}\n" for note in notes]
    return "\n".join(paragraphs)


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """Each table is a paragraph, and the notes are one, so all can be input into a `table`."""
    lines = [r"% Needs \usepackage{booktabs}.", r"{\footnotesize\setlength{\tabcolsep}{4pt}"]
    for table in tables:
        for part in table.narrowed():
            lines += [r"\noindent", _latex_table(part) + r"\par\medskip"]
    lines += [r"\raggedright", *map(_latex, notes), r"\par}"]
    return "\n".join(lines) + "\n"


def _latex_table(table: Table) -> str:
    # tabulate's own booktabs format leaves some marks unescaped, such as a row's first "[".
    text = _laid_out(table, "latex_raw", _latex, _latex_heading)
    for rule in r"\toprule", r"\midrule", r"\bottomrule":
        text = text.replace(r"\hline", rule, 1)
    return text


def _latex_heading(text: str) -> str:
    """A long name is broken into lines, so that its column is no wider than its figures."""
    parts = re.split(r" (?=\()", printable(text))  # "(3 runs)" has a line of its own.
    lines = [_latex(line) for part in parts for line in textwrap.wrap(part, _LONGEST_HEADING)]
    return r"\shortstack[r]{" + r"\\".join(lines) + "}" if len(lines) > 1 else _latex(text)


def _laid_out(
    table: Table, style: str, escape: Callable[[str], str], heading: Callable[[str], str]
) -> str:
    header = [heading(name) for name in table.header]
    rows = [[escape(cell) for cell in row] for row in table.rows]
    alignment = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(rows, header, style, disable_numparse=True, colalign=alignment) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    escaped = _MINUS_SIGN.sub(MINUS, printable(text)).translate(_LATEX)
    return re.sub("-(?=-)", "-{}", escaped)  # Or TeX would join them.
