"""A chart and a table: what a page shows and an export writes."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import altair as alt
import pandas as pd

from analysis.audit.audit import Audit
from analysis.audit.verdicts import Remark
from analysis.charts.evidence import Evidence, Mark
from analysis.charts.names import shown_names, with_shown_names
from analysis.charts.palette import Style
from analysis.stats.intervals import TOO_FEW

INK = "currentColor"  # The page's text colour, light or dark, and black in a file.
FAINT = "rgba(128,128,128,0.25)"
GREY = "#8A8F98"
UNSEEN = "transparent"  # For marks that only catch clicks.
PICK = "pick"
UNLIKE = "images of each model"  # A key of the provenance, where the models did not caption the same ones.
LEGEND_LETTERS, AXIS_LETTERS = 36, 24  # On one line of a name. A longer name goes on over more lines.
LETTER_PIXELS, LINE_PIXELS = 6.5, 14
COLUMN_LEGEND_PIXELS = 300  # The width of a legend in one column of a paper.
MOST_OVERLAID = 5  # More lines than this, with their intervals, cannot be followed in one plot.
LONGEST_STEM = 120

alt.data_transformers.disable_max_rows()


@dataclass(frozen=True, eq=False)
class Exhibit:
    """An exhibit is a chart or a table, with the data that it shows.

    `reading` is one line on how to read it. `provenance` names its data, models, word lists and seed.
    """

    title: str
    reading: str
    data: pd.DataFrame
    provenance: Mapping[str, object]

    @property
    def stem(self) -> str:
        """The stem is its file's name, without an extension."""
        stem = "-".join(re.findall(r"[^\W_]+", self.title.lower())) or "caplens"
        if len(stem) <= LONGEST_STEM:
            return stem
        # Long names may differ only in the part that is cut.
        return f"{stem[: LONGEST_STEM - 9]}-{hashlib.sha256(stem.encode()).hexdigest()[:8]}"

    def noting(self, sentences: str) -> Self:
        """Add sentences, if there are any, to the line on how to read it."""
        return replace(self, reading=f"{self.reading} {sentences}".strip())

    @property
    def source(self) -> str:
        return "; ".join(" ".join(f"{name}: {value}".split()) for name, value in self.provenance.items())


@dataclass(frozen=True, eq=False)
class Chart(Exhibit):
    """A chart is an Altair specification, with the way to the images behind each mark.

    Leave the width of `spec` unset: it fills its place on a page, and one column in print (two if `wide`).
    `evidence` takes the `pick` fields of a clicked mark, and gives the searches that find what the mark counts.
    `explain` says how the mark's value is made, where that is not one search's share of another.
    `key` names any unusual marks, under the title of a file. A page has the whole `reading` there.
    """

    spec: alt.TopLevelMixin
    wide: bool = False
    print_height: int | None = None
    evidence: Callable[[Mark], Evidence] | None = None
    explain: Callable[[Audit, Mark], str] | None = None
    key: str = ""

    def vega_lite(self, legend_room: str = "width + 40") -> dict[str, Any]:
        """Make the Vega-Lite specification. `legend_room` is a Vega expression for the pixels of a legend's row."""
        spec = self.spec.to_dict(validate=False)
        spec["params"] = [*spec.get("params", []), {"name": "legend_room", "expr": legend_room}]
        spec["config"] = _config()
        spec["description"] = f"{self.title}. {self.reading}"
        if "mark" in spec or "layer" in spec:
            spec.setdefault("autosize", {"type": "fit-x", "contains": "padding"})
        return spec


class Cell(NamedTuple):
    text: str
    note: str = ""  # In small type, such as an interval.
    bold: bool = False


@dataclass(frozen=True, eq=False)
class Table(Exhibit):
    """A table's `data` goes to CSV. A page and LaTeX show `cells` (text or `Cell`s) if given, else `data` rounded."""

    cells: pd.DataFrame | None = None
    decimals: int = 2
    styles: Mapping[str, Style] = field(default_factory=dict)  # Headings and cells that name a model get its marker.
    meanings: Mapping[str, str] = field(default_factory=dict)  # A page shows them on hover over that heading or cell.
    remarks: Sequence[Remark] = ()  # They stand under the table.
    plain_names: Mapping[str, str] = field(default_factory=dict)  # They lead, with that heading or cell in small type.

    @property
    def headings(self) -> list[str]:
        return [self._spelled(str(name)) for name in self._shown.columns]

    @property
    def shown_remarks(self) -> list[Remark]:
        return [Remark(*(with_shown_names(part, self.styles) for part in remark)) for remark in self.remarks]

    def style_of(self, text: str) -> Style | None:
        """Find the style of the model that a heading or a cell names, if it names one."""
        return next((style for model, style in self.styles.items() if self._spelled(model) == text), None)

    @property
    def rows(self) -> list[list[Cell]]:
        return [[self._cell(value) for value in row] for row in self._shown.itertuples(index=False)]

    @property
    def numeric(self) -> list[bool]:
        """It tells which columns hold figures, and so line up on the right."""
        return [
            pd.api.types.is_numeric_dtype(column) or (place > 0 and any(isinstance(value, Cell) for value in column))
            for place, (_, column) in enumerate(self._shown.items())
        ]

    @property
    def stacked(self) -> bool:
        """With many columns, notes go under their figures and not beside them."""
        return len(self.headings) > 5

    @property
    def _shown(self) -> pd.DataFrame:
        return self.data if self.cells is None else self.cells

    @cached_property
    def _names(self) -> dict[str, str]:
        return shown_names(self.styles)

    def _spelled(self, text: str) -> str:
        return self._names.get(text, text)

    def _cell(self, value: Any) -> Cell:
        if isinstance(value, Cell):
            return value._replace(text=self._spelled(value.text))
        if pd.isna(value):
            return Cell("–")
        if pd.api.types.is_float(value):
            return Cell(f"{value:z,.{self.decimals}f}")
        return Cell(f"{value:,}" if pd.api.types.is_integer(value) else self._spelled(str(value)))


def pick(*fields: str) -> alt.Parameter:
    """Make the selection by which a page returns these fields of a clicked mark, for one layer's `add_params`."""
    # By default a double click would clear the selection that its first click made.
    return alt.selection_point(name=PICK, fields=list(fields), toggle=False, clear=False)


def by_model(
    styles: Mapping[str, Style], shape: bool = True, column: str = "model", with_legend: bool = True
) -> dict[str, Any]:
    """Make the colour and marker channels for these models, with one legend: `encode(**by_model(styles))`."""
    names = list(styles)
    columns = alt.ExprRef(f"clamp(floor(legend_room / {_entry_width(names)}), 1, {len(names)})")
    labels = _whole_names(shown_names(names), LEGEND_LETTERS)
    legend = alt.Legend(title=None, orient="bottom", columns=columns, labelExpr=labels) if with_legend else None
    shapes = alt.Scale(domain=names, range=[style.shape for style in styles.values()])
    channels: dict[str, Any] = {"color": model_colour(styles, column, legend)}
    if shape:
        channels["shape"] = alt.Shape(f"{column}:N", scale=shapes, legend=legend)
    return channels


def legend_height(names: Iterable[str]) -> int:
    """Estimate the pixels that the legend of `by_model` takes in one column of a paper."""
    names = list(names)
    lines = sum(len(name_lines(name, LEGEND_LETTERS)) for name in names)
    columns = max(1, COLUMN_LEGEND_PIXELS // _entry_width(names))
    return math.ceil(lines / columns) * (LINE_PIXELS + 1)


def _entry_width(names: Iterable[str]) -> int:
    lines = [line for name in names for line in name_lines(name, LEGEND_LETTERS)]
    return round(LETTER_PIXELS * max(map(len, lines), default=0)) + 28


def name_axis(names: Iterable[str], **style: Any) -> alt.Axis:
    """Make a vertical axis of names, none of which is cut short. Give each row `name_height` pixels or more."""
    names = list(names)
    lines = _whole_names({name: with_shown_names(name, names) for name in names}, AXIS_LETTERS)
    centred = alt.ExprRef(f"-{LINE_PIXELS / 2} * (length({lines}) - 1)")
    return alt.Axis(labelExpr=lines, labelLimit=0, labelLineHeight=LINE_PIXELS, labelOffset=centred, **style)


def name_height(names: Iterable[str]) -> int:
    return LINE_PIXELS * max((len(name_lines(name, AXIS_LETTERS)) for name in names), default=1) + 8


def name_lines(name: str, letters: int) -> list[str]:
    """Break a name into lines of at most so many letters, after a space or punctuation where that can be done.

    Names often differ only at the end, so none may be cut short.

    >>> name_lines("llava-v1.5-7b-finetuned-epoch1", 24)
    ['llava-v1.5-7b-finetuned-', 'epoch1']
    """
    last_line = rf".{{1,{letters}}}$"
    up_to_a_break = rf".{{{letters // 3},{letters - 1}}}[-_/: ]"
    cut_anywhere = rf".{{{letters}}}"
    line = f"{last_line}|{up_to_a_break}|{cut_anywhere}"
    return [found.strip() for found in re.findall(line, name, re.MULTILINE)]


def _whole_names(labels: Mapping[str, str], letters: int) -> str:
    """Write a Vega expression for the lines of each value's label."""
    lines = [name_lines(label, letters) for label in labels.values()]
    return f"({json.dumps(lines)}[indexof({json.dumps(list(labels))}, datum.value)] || [datum.label])"


def with_names(rows: pd.DataFrame, column: str = "model") -> pd.DataFrame:
    """Add the spelling of each row's model that `name_tooltip` shows."""
    return rows.assign(shown_name=rows[column].map(shown_names(rows[column].unique())))


def name_tooltip(title: str = "model") -> alt.Tooltip:
    return alt.Tooltip("shown_name:N", title=title)


def model_colour(styles: Mapping[str, Style], column: str = "model", legend: alt.Legend | None = None) -> alt.Color:
    colours = alt.Scale(domain=list(styles), range=[style.colour for style in styles.values()])
    return alt.Color(f"{column}:N", scale=colours, legend=legend)


def interval_text(rows: pd.DataFrame) -> list[str]:
    ends = zip(rows["low"], rows["high"], strict=True)
    return [TOO_FEW if pd.isna(low) else f"[{low:.1f}, {high:.1f}]" for low, high in ends]


def estimate_tooltip(column: str, more: Sequence[str]) -> list[alt.Tooltip]:
    """Make the tooltip for rows from `with_names` that have `value`, `n` and an `interval` from `interval_text`."""
    return [
        name_tooltip(),
        alt.Tooltip(f"{column}:N"),
        alt.Tooltip("value:Q", title="%", format=".1f"),
        alt.Tooltip("interval:N", title="95% interval"),
        *(alt.Tooltip(f"{name}:Q", format=",") for name in ("n", *more)),
    ]


def _config() -> dict[str, Any]:
    text = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 400}
    legend = {"orient": "bottom", "labelLimit": 0, "symbolOpacity": 1, "padding": 0, "rowPadding": 3}
    return {
        "view": {"stroke": None},
        "axis": text | {"gridColor": FAINT, "domainColor": GREY, "tickColor": GREY, "titlePadding": 8},
        "axisY": {"labelFlush": False},  # Streamlit's theme would push the top label off its row.
        "legend": text | legend | {"layout": {"anchor": "middle", "offset": 10}},
        "header": text,
        "text": {"color": INK, "fontSize": 12},
    }
