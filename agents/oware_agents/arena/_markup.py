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
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |\n"

    parts = [
        line(t.header)
        + "| --- |"
        + " ---: |" * (len(t.header) - 1)
        + "\n"
        + "".join(map(line, t.rows))
        for t in tables
    ]
    return "\n".join([*parts, *(f"{_markdown(note)}\n" for note in notes)])


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + " \\\\\n"

    parts = [
        f"\\begin{{tabular}}{{l{'r' * (len(t.header) - 1)}}}\n\\toprule\n"
        f"{line(t.header)}\\midrule\n{''.join(map(line, t.rows))}\\bottomrule\n\\end{{tabular}}\n"
        for t in tables
    ]
    comments = (f"% {printable(note)}\n" for note in (r"Needs \usepackage{booktabs}.", *notes))
    return "\n".join(["".join(comments), *parts])


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # Or TeX would join them.
