"""Tables as Markdown and LaTeX, in which every name stays text."""

import re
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


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    paragraphs = [_laid_out(table, "pipe", _markdown) for table in tables]
    paragraphs += [f"{_markdown(note)}\n" for note in notes]
    return "\n".join(paragraphs)


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """Each table and each note is a paragraph, so the whole can be input into a `table`."""
    paragraphs = [f"{{\\footnotesize\n{_latex_table(table)}\\par}}\\medskip\n" for table in tables]
    paragraphs += [f"{{\\footnotesize\\noindent {_latex(note)}\\par}}\n" for note in notes]
    return "\n".join(["% Needs \\usepackage{booktabs}.\n", *paragraphs])


def _latex_table(table: Table) -> str:
    # tabulate's own booktabs format leaves some marks unescaped, such as a row's first "[".
    text = _laid_out(table, "latex_raw", _latex)
    for rule in r"\toprule", r"\midrule", r"\bottomrule":
        text = text.replace(r"\hline", rule, 1)
    return text


def _laid_out(table: Table, style: str, escape: Callable[[str], str]) -> str:
    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    alignment = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(rows, header, style, disable_numparse=True, colalign=alignment) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # Or TeX would join them.
