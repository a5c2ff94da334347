"""A whole report as a web page, a folder or a zip file."""

import io
import textwrap
import zipfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from html import escape
from itertools import combinations, count
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from analysis.audit.findings import NO_FINDING
from analysis.audit.report import REFERENCES, SUFFIX, Report
from analysis.base.errors import CapLensError
from analysis.base.files import write_whole
from analysis.base.progress import Progress, silent
from analysis.charts import (
    bias,
    cooccurrence,
    groups,
    paragraphs,
    picture_check,
    scores,
    shortcuts,
    slices,
    steps,
    tails,
)
from analysis.charts.chart import MOST_OVERLAID, Chart, Exhibit, Table
from analysis.charts.names import shown_name, with_shown_names
from analysis.charts.view import View
from analysis.data.runs import final_checkpoints, on_their_own, runs_of
from analysis.export.figures import SVG, CannotDraw, chart_svg
from analysis.export.formats import Files, files_of, make_files, write_files
from analysis.export.tables import data_csv, table_html, table_latex
from analysis.text.wordlists import GENDER_NOTE
from assets import ASSETS

DIFFERENCES = "Differences between models"
Sections = dict[str, list[Chart | Table]]


def export_report(report: Report, folder: Path | str, progress: Progress = silent) -> None:
    """Write report.caplens, report.html, charts/ and tables/. Files with those names are replaced, others kept.

    Where charts cannot be drawn, all the rest is written before the error is raised.
    """
    write_files(Path(folder), _report_files(View.of(report)), progress)


def writer_for(out: Path) -> Callable[[Report, Path, Progress], None]:
    """Return the function that writes a report in the form that this name asks for."""
    if out.suffix.lower() == SUFFIX:
        return lambda report, path, _: report.save(path)
    if out.suffix.lower() in (".html", ".htm"):
        return lambda report, path, _: _write_web_page(report, path)
    if out.is_file() or out.suffix.lower() in (".pdf", ".svg", ".png", ".csv", ".tex", ".json", ".zip"):
        raise CapLensError(f"A report cannot be written as {out}. Give a {SUFFIX} file, an .html file or a folder.")
    return export_report


def report_zip(view: View) -> bytes:
    """Pack the files of `export_report` in a zip file."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        left_out = {}
        for name, content in make_files(_report_files(view)):
            if isinstance(content, CannotDraw):
                left_out[name] = content
            else:
                archive.writestr(name, content)
        if left_out:
            reason = next(iter(left_out.values()))
            archive.writestr("charts/NOT DRAWN.txt", "\n".join([str(reason), *left_out]))
    return file.getvalue()


def _write_web_page(report: Report, path: Path) -> None:
    page, failure = _web_page(View.of(report))
    write_whole(path, page)
    if failure:
        raise CannotDraw(f"Wrote {path}, with each chart's figures as CSV in place of its drawing. {failure}")


def _report_files(view: View) -> Files:
    findings = Exhibit("", "", view.findings.drop(columns="evidence"), view.provenance)
    files: dict[str, Callable[[], bytes | str]] = {
        f"report{SUFFIX}": view.report.to_bytes,
        "tables/findings.csv": partial(data_csv, findings),
    }
    sections = sections_of(view)
    taken: set[str] = set()
    for exhibit in (exhibit for section in sections.values() for exhibit in section):
        # Models named "a_b" and "a-b" give one stem.
        stems = (exhibit.stem + (f"-{number}" if number > 1 else "") for number in count(1))
        stem = next(stem for stem in stems if stem not in taken)
        taken.add(stem)
        subfolder = "charts" if isinstance(exhibit, Chart) else "tables"
        for extension, make in files_of(exhibit).items():
            files[f"{subfolder}/{stem}.{extension}"] = make
    return files | {"report.html": partial(report_html, view, sections)}


def sections_of(view: View) -> Sections:
    """Return each page's charts and tables as it first opens, without those that have too few images.

    Of many checkpoints, only the scores and the curves show all. The rest show those by which each method is judged.
    """
    choice, compared = bias.Choice(), on_their_own(view.models)
    every, view = view, _with_final_checkpoints(view)
    drafts: dict[str, list[Chart | Table | None]] = {
        "Scores": [scores.headline_table(every), scores.full_table(every)],
        "Not found": [*picture_check.exhibits_of(view), bias.not_found_chart(view, choice)],
        "Checkpoints": steps.exhibits_of(every),
        DIFFERENCES: [scores.differences_table(view, b, a) for a, b in combinations(compared, 2)],
        "Groups": groups.exhibits_of(view),
        "Weak slices": slices.exhibits_of(view),
        "Shortcuts": [*shortcuts.exhibits_of(shortcuts.SearchTables.of(view))],
        "Hallucination and length": [
            paragraphs.position_chart(view),
            paragraphs.counts_chart(view),
            *(paragraphs.length_chart(view, label) for label in paragraphs.MEASURES),
            *(paragraphs.recall_chart(view, label) for label in paragraphs.MEASURES),
            paragraphs.length_table(view),
        ],
        "Word accuracy by concept": [bias.accuracy_chart(view, family, choice) for family in bias.RADAR_FAMILIES],
        "Gender error": [bias.gender_error_table(view), *bias.gender_error_charts(view, choice).values()],
        "Mistakes by word": [bias.word_chart(view, family, choice) for family in bias.MISTAKES if family != "gender"],
        "Co-occurrence": [*_heatmaps(view)],
        "Long tails": [tails.word_tail(view), tails.object_tail(view), tails.gender_by_object(view)],
    }
    sections = {name: [item for item in items if item and len(item.data)] for name, items in drafts.items()}
    return {name: exhibits for name, exhibits in sections.items() if exhibits}


def _with_final_checkpoints(view: View) -> View:
    if len(view.models) <= MOST_OVERLAID:
        return view
    final = {model for models in final_checkpoints(runs_of(view.models)).values() for model in models}
    return replace(view, styles={model: style for model, style in view.styles.items() if model in final})


def _heatmaps(view: View) -> Iterator[Chart]:
    """Draw every source's heatmaps, without those in which only one object has enough images."""
    for family in cooccurrence.HEATMAP_FAMILIES:
        for source in (REFERENCES, *view.models):
            chart = cooccurrence.cooccurrence_chart(
                view, family, source, minus=_against_references(view, family, source)
            )
            if chart and chart.data.dropna(subset="value")["object"].nunique() > 1:
                yield chart


def _against_references(view: View, family: str, source: str) -> bool:
    """Tell whether a source's heatmap can be drawn as its difference from the references."""
    possible = source != REFERENCES and REFERENCES in view.with_references
    return possible and not cooccurrence.why_withheld(view, family, source, minus=True)


def report_html(view: View, sections: Sections | None = None) -> str:
    return _web_page(view, sections)[0]


def _web_page(view: View, sections: Sections | None = None) -> tuple[str, CannotDraw | None]:
    """Make the page as one HTML file with no script and nothing to fetch.

    If charts cannot be drawn, each has a notice in its place, and the reason is returned beside the page.
    """
    failure = None

    def drawing(chart: Chart) -> str:
        nonlocal failure
        try:
            return _notice(chart, failure) if failure else chart_svg(chart)
        except CannotDraw as error:
            failure = error
            return _notice(chart, error)

    templates = Environment(
        loader=FileSystemLoader(ASSETS / "theme"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.tests["chart"] = lambda exhibit: isinstance(exhibit, Chart)
    templates.filters |= {
        "svg": lambda chart: _embedded("image/svg+xml", drawing(chart).encode()),
        "csv": lambda exhibit: _embedded("text/csv", data_csv(exhibit)),
        "tex": lambda table: _embedded("application/x-tex", table_latex(table).encode()),
        "table": lambda table: Markup(table_html(table)),
        "shown_name": shown_name,
        "with_shown_names": partial(with_shown_names, models=view.models),
    }
    page = templates.get_template("report.html").render(
        view=replace(view, report=view.report.shareable()),
        findings=view.findings.to_dict("records"),
        sections=sections or sections_of(view),
        metrics=list(view.report.metrics.values()),
        gender_note=GENDER_NOTE,
        no_finding=NO_FINDING,
        folded={DIFFERENCES},
    )
    return page, failure


def _notice(chart: Chart, failure: CannotDraw) -> str:
    lines = [*textwrap.wrap(f"{chart.title}: not drawn.", 50), *textwrap.wrap(str(failure), 50)]
    texts = "".join(f'<text x="8" y="{18 * row}">{escape(line)}</text>' for row, line in enumerate(lines, 1))
    size = f'width="340" height="{18 * len(lines) + 10}"'
    return f'<svg xmlns="{SVG}" {size} font-family="sans-serif" font-size="12" fill="grey">{texts}</svg>'


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
