"""Tables as CSV, LaTeX, HTML and plain text. In each, a user's text stays text."""

import math
import textwrap
from html import escape
from itertools import pairwise, product

import pandas as pd

from analysis.audit.verdicts import Remark
from analysis.charts.chart import Cell, Exhibit, Table

PAGE_LINES = 56  # Of a table in LaTeX, which makes about 8 inches.
PAGE_LETTERS = 172  # Across a table in LaTeX. It is then shrunk to about 70%, at which it can still be read.
ROOMY_COLUMNS = 13  # With more, a table in HTML is set tighter so that it fits a laptop's screen.
OPEN_REMARKS = 2  # Of many, so that they do not push the rest of a page out of sight.
NOTE_SIZE = 0.8  # Of small type, to the table's own.
_FORMULA_STARTS = ("=", "+", "-", "@")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[*"}  # At the start of a row they would join the `\\` above.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "''", "–": "--"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "×": r"$\times$", "±": r"$\pm$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "†": r"\dag{}", "“": "``", "”": "''"}
)


def safe_csv(table: pd.DataFrame) -> bytes:
    """Write CSV for Excel: UTF-8 with its mark, and an apostrophe before any text that would run as a formula."""
    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_defuse))
    return safe.rename(columns=_defuse).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def data_csv(exhibit: Exhibit) -> bytes:
    """Write an exhibit's rows as CSV. Its provenance is a last column, since a comment line would trip most readers."""
    return safe_csv(exhibit.data.reset_index(drop=True).assign(provenance=pd.Series([exhibit.source])))


def table_latex(table: Table) -> str:
    """Write a table as LaTeX. One that is too wide or too long for a page is continued in further floats."""
    lines = [f"% Made by CapLens from {table.source}.", r"% Needs \usepackage{booktabs,graphicx}."]
    head = [_led(Cell(heading), table) for heading in table.headings]
    rows = [[_led(cell, table) for cell in row] for row in table.rows]
    numeric, stacked = table.numeric, table.stacked
    parts = list(product(_column_parts([head, *rows], numeric, stacked), _row_parts(rows, stacked)))
    for number, (columns, part) in enumerate(parts, 1):
        caption = f"{table.title}. {table.reading}" if number == 1 else f"{table.title}, continued."
        lines += [
            r"\begin{table*}[tp]" if len(parts) > 1 else r"\begin{table*}[t]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('r' if numeric[place] else 'l' for place in columns)}}}",
            r"\toprule",
            *_latex_head([head[place] for place in columns]),
            r"\midrule",
            *(line for row in part for line in _latex_row([row[place] for place in columns], stacked)),
            r"\bottomrule",
            r"\end{tabular}}",
            *map(_latex_remark, table.shown_remarks if number == len(parts) else ()),
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def table_html(table: Table) -> str:
    # A browser would break a heading such as BLEU-4 at its hyphen.
    attributes = []
    for heading, numeric in zip(table.headings, table.numeric, strict=True):
        classes = "figure" if " " in table.plain_names.get(heading, heading) else "figure whole"
        attributes.append(f' class="{classes}"' if numeric else "")

    def row(tag: str, cells: list[str]) -> str:
        inner = (f"<{tag}{attribute}>{cell}</{tag}>" for cell, attribute in zip(cells, attributes, strict=True))
        return f"<tr>{''.join(inner)}</tr>"

    rows = table.rows
    headings = [_html_cell(Cell(heading), table) for heading in table.headings]
    for place in {place for cells in rows for place, cell in enumerate(cells) if cell.note}:
        headings[place] = f'<span class="noted">{headings[place]}</span>'
    head = row("th", headings)
    body = "".join(row("td", [_html_cell(cell, table) for cell in cells]) for cells in rows)
    remarks = [
        f'<p class="caplens-remark"><b>{escape(lead)}</b>: {escape(text)}</p>' for lead, text in table.shown_remarks
    ]
    if len(remarks) > OPEN_REMARKS + 1:
        remarks, rest = remarks[:OPEN_REMARKS], remarks[OPEN_REMARKS:]
        remarks.append(f'<details class="caplens-remark"><summary>{len(rest)} more</summary>{"".join(rest)}</details>')
    layout = " stacked" * table.stacked + " dense" * (len(headings) > ROOMY_COLUMNS)
    return (
        f'<div class="caplens-table{layout}"><table aria-label="{escape(table.title)}">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table></div>{''.join(remarks)}"
    )


def table_text(table: Table) -> str:
    """Lay a table out in aligned columns, for a terminal."""
    lines = [table.headings, *([f"{cell.text} {cell.note}".strip() for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    forms = [f"{'>' if numeric else '<'}{width}" for numeric, width in zip(table.numeric, widths, strict=True)]
    return "\n".join("  ".join(map(format, line, forms)).rstrip() for line in lines)


def _defuse(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _led(cell: Cell, table: Table) -> Cell:
    """Lead with a cell's plain name if it has one, and keep its own text for the note."""
    plain = table.plain_names.get(cell.text)
    return Cell(plain, cell.text, cell.bold) if plain else cell


def _row_parts(rows: list[list[Cell]], stacked: bool) -> list[list[list[Cell]]]:
    """Divide rows evenly among as few pages as hold them."""
    lines = 2 if stacked and any(cell.note for row in rows for cell in row) else 1
    pages = math.ceil(len(rows) * lines / PAGE_LINES) or 1
    return [rows[len(rows) * page // pages : len(rows) * (page + 1) // pages] for page in range(pages)]


def _column_parts(rows: list[list[Cell]], numeric: list[bool], stacked: bool) -> list[list[int]]:
    """Divide the columns of figures evenly among as few pages as hold them. Each repeats the columns of names."""
    head, *body = rows
    first = numeric.index(True) if True in numeric else len(numeric)
    if not all(numeric[first:]):  # Text among the figures, such as a verdict, must stay beside them.
        return [list(range(len(head)))]
    widths = []
    for place, heading in enumerate(head):
        cells = [*map(Cell, _heading_lines(heading)), *(row[place] for row in body)]
        sizes = [(len(cell.text), NOTE_SIZE * len(cell.note)) for cell in cells]
        widths.append(2 + max((max(size) if stacked else sum(size) for size in sizes), default=0))
    figures, room = list(range(first, len(head))), max(PAGE_LETTERS - sum(widths[:first]), PAGE_LETTERS / 2)
    pages = max(1, min(len(figures), math.ceil(sum(widths[first:]) / room)))
    ends = [len(figures) * page // pages for page in range(pages + 1)]
    return [[*range(first), *figures[start:end]] for start, end in pairwise(ends)]


def _heading_lines(heading: Cell) -> list[str]:
    """Break a heading that leads with plain words, so that its column stays narrow."""
    return textwrap.wrap(heading.text, 10, break_long_words=False) if heading.note else [heading.text]


def _latex_head(head: list[Cell]) -> list[str]:
    """Set the headings on as many lines as they need, level at the foot."""
    columns = [[*map(_latex, _heading_lines(cell)), *filter(None, [_latex_note(cell)])] for cell in head]
    depth = max(map(len, columns), default=0)
    padded = ([""] * (depth - len(lines)) + lines for lines in columns)
    return [" & ".join(line) + r" \\" for line in zip(*padded, strict=True)]


def _latex_note(cell: Cell) -> str:
    return cell.note and rf"{{\scriptsize {_latex(cell.note)}}}"


def _latex_row(row: list[Cell], stacked: bool) -> list[str]:
    texts = [rf"\textbf{{{_latex(cell.text)}}}" if cell.bold else _latex(cell.text) for cell in row]
    notes = list(map(_latex_note, row))
    if stacked and any(notes):
        return [" & ".join(texts) + r" \\[-2pt]", " & ".join(notes) + r" \\[2pt]"]
    return [" & ".join(f"{text} {note}".strip() for text, note in zip(texts, notes, strict=True)) + r" \\"]


def _latex_remark(remark: Remark) -> str:
    return rf"\par\smallskip{{\footnotesize\raggedright \emph{{{_latex(remark.lead)}}}: {_latex(remark.text)}\par}}"


def _html_cell(cell: Cell, table: Table) -> str:
    meaning, cell = table.meanings.get(cell.text), _led(cell, table)
    text = f"<b>{escape(cell.text)}</b>" if cell.bold else escape(cell.text)
    if meaning:
        text = f'<abbr title="{escape(meaning)}">{text}</abbr>'
    if style := table.style_of(cell.text):
        text = f'<span style="color:{style.colour}" aria-hidden="true">{style.glyph}</span>&nbsp;{text}'
    return f"{text} <small>{escape(cell.note)}</small>" if cell.note else text
