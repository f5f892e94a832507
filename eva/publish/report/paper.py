"""The report for a paper: LaTeX, Markdown, and the charts as files."""

import json
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from eva.core.text import printable
from eva.publish.report.charts import Colours, sized
from eva.publish.report.methods import methods
from eva.publish.report.outline import Section, all_tables, findings
from eva.publish.report.tables import TextTable
from eva.publish.report.text import plain, shareable
from eva.results.across import Across
from eva.results.results import Results

FIGURE_WIDTH = 480  # pixels; printed one column wide, its text is about 7 points
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # they mean something after \\ or ?
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "\u201c": "``",
    "\u201d": "''",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_EMOJI = re.compile(
    "[\u203c\u2049\u20e3\u2139\u2194-\u21aa\u2300-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935"
    "\u2b00-\u2bff\u3030\u303d\u3297\u3299\ufe0f\U0001f000-\U0001faff]"
)
_OPENING = r"""% Compile this file alone, or \input it after loading booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\evaopen{}\def\evaclose{}
\else
  \def\evaopen{\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}}
  \def\evaclose{\end{document}}
\fi
\evaopen
"""
_TABLE = r"""\begin{{table}}[htbp]
\centering\small
\caption{{{caption}}}
\medskip
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{columns}}}
\toprule
{header}
\midrule
{rows}
\bottomrule
\end{{tabular}}}}
\end{{table}}"""
_LATEX_CELL = 24  # characters; a longer cell is wrapped
_LATEX_LINES = 36  # of one table, which has to fit a page


def to_latex(results: Results) -> str:
    return latex_document(results, methods(results), paper_tables(results))


def to_markdown(results: Results) -> str:
    return markdown_document(
        results.campaign.name, results, methods(results), paper_tables(results)
    )


def figures(results: Results, colours: Colours) -> Iterator[tuple[str, bytes]]:
    return chart_files(findings(results, colours))


def latex_document(results: Results | Across, method: str, tables: list[TextTable]) -> str:
    parts = [
        _OPENING,
        r"\begin{sloppypar}",
        rf"\paragraph{{Methods.}} {latex(method)}",
        rf"\paragraph{{Results.}} {latex(' '.join([results.verdict, *results.caveats]))}",
        r"\end{sloppypar}",
        *(part for table in tables for part in _latex_tables(table)),
        "\\evaclose\n",
    ]
    return "\n\n".join(parts)


def markdown_document(
    title: str, results: Results | Across, method: str, tables: list[TextTable]
) -> str:
    parts = [
        f"## {plain(title)}",
        " ".join([f"**{plain(results.decision)}**", *map(plain, results.glance.doubts)]),
        plain(results.verdict),
        *(f"> {plain(caveat)}" for caveat in results.glance.caveats),
        *markdown_tables(tables),
        f"### Methods\n\n{plain(method)}",
    ]
    return "\n\n".join(parts)


def chart_files(sections: Iterable[Section]) -> Iterator[tuple[str, bytes]]:
    """Each chart as a PDF and a PNG, with its file's name."""
    from vl_convert import vegalite_to_pdf, vegalite_to_png

    for section in sections:
        for chart in section.charts:
            spec = json.loads(_spelled(json.dumps(chart.spec, ensure_ascii=False)))
            spec = sized(spec, FIGURE_WIDTH) | {"background": "white"}
            if chart.caption:
                spec["title"] = textwrap.wrap(printable(_spelled(chart.caption)), 55)
            yield f"{chart.name}.pdf", vegalite_to_pdf(spec, allowed_base_urls=[])
            yield f"{chart.name}.png", vegalite_to_png(spec, scale=3, allowed_base_urls=[])


def paper_tables(results: Results) -> list[TextTable]:
    return [table for table in all_tables(results, explain=False) if table.main and table.rows]


def markdown_tables(found: Iterable[TextTable]) -> Iterator[str]:
    for table in found:
        rule = ["---:" if column in table.numeric else "---" for column in table.columns]
        cells = [[plain(cell) for cell in row.values()] for row in table.rows]
        lines = [[plain(column) for column in table.columns], rule, *cells]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        yield f"### {table.title}\n\n{grid}\n\n{plain(table.note)}".strip()


def latex(text: str) -> str:
    """ASCII that any engine sets as it is. A letter that LaTeX's fonts lack shows its code."""

    def escaped(character: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", character))
        if character.isascii() or character in _LATEX:
            return _LATEX.get(character, character)
        if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
        return _code(character)

    ascii_text = "".join(map(escaped, printable(shareable(text)))).replace("--", "-{}-")
    signed = re.sub(r"(?<![^ (])-(?=\d)", "$-$", ascii_text)
    return signed.replace(r"\_", r"\_\allowbreak{}")


def _spelled(text: str) -> str:
    """A PDF cannot embed a colour font, and without one all emoji would look alike."""
    return _EMOJI.sub(lambda found: _code(found[0]), text)


def _code(character: str) -> str:
    return f"(U+{ord(character):04X})"


def _latex_tables(table: TextTable) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(_latex_cell, cells)) + r" \\"

    longest = max(len(cell) for row in table.rows for cell in row.values())
    size = max(_LATEX_LINES // math.ceil(longest / _LATEX_CELL), 1)
    for start in range(0, len(table.rows), size):
        if start:
            yield r"\clearpage"  # LaTeX holds back only so many tables
        yield _TABLE.format(
            caption=latex(
                f"{table.title}, continued." if start else f"{table.title}. {table.note}"
            ),
            columns="l" * table.words + "r" * len(table.numeric),
            header=line(table.columns),
            rows="\n".join(line(row.values()) for row in table.rows[start : start + size]),
        )


def _latex_cell(text: str) -> str:
    if len(text) <= _LATEX_CELL:
        return latex(text)
    return rf"\parbox[t]{{12em}}{{\raggedright {latex(text)}\strut}}"
