"""Which charts and tables a study has, and writing them all."""

from collections.abc import Callable, Mapping
from functools import partial

from analysis.charts.chart import Chart, Table
from analysis.charts.palette import Style
from analysis.export.formats import files_of
from analysis.export.tables import safe_csv, table_text
from analysis.studies import charts, tables
from analysis.studies.kinds import Task
from analysis.studies.results import Results


def findings(results: Results, styles: Mapping[str, Style]) -> list[Chart | Table]:
    """Those that the answers so far can support, the main table first."""
    if results.judged.empty:
        return []
    found: list[Chart | Table]
    if results.study.design.task == Task.CAUSAL:
        found = [tables.vote_table(results)]
    else:
        found = [tables.preference_table(results, styles), charts.preference_chart(results, styles)]
        found.append(charts.strength_chart(results, styles))
        if not results.metrics.empty:
            found.append(charts.metric_chart(results))
    return found if results.agreement.empty else [*found, tables.agreement_table(results)]


def answer_files(results: Results) -> dict[str, Callable[[], bytes | str]]:
    files: dict[str, Callable[[], bytes | str]] = {"answers.csv": lambda: safe_csv(results.raw)}
    if results.study.design.task == Task.CAUSAL:
        files["labels.csv"] = partial(safe_csv, results.labels)
    return files


def all_files(results: Results, styles: Mapping[str, Style]) -> dict[str, Callable[[], bytes | str]]:
    """Each file's name, and a function that makes its content."""
    exhibits = _exhibits(results, styles)
    if not results.comments.empty:
        exhibits.append(tables.comment_table(results))
    drawn = {f"{each.stem}.{extension}": make for each in exhibits for extension, make in files_of(each).items()}
    return answer_files(results) | drawn


def as_text(results: Results, styles: Mapping[str, Style]) -> str:
    """For a terminal, where a chart appears as its figures."""
    parts = [tables.caveat(results)]
    for exhibit in _exhibits(results, styles):
        if isinstance(exhibit, Table):
            figures = table_text(exhibit)
        elif exhibit.data is not results.pairs:  # The main table has already shown those.
            figures = exhibit.data.round(2).to_string(index=False, na_rep="–")
        else:
            continue
        parts.append(f"{exhibit.title}\n{exhibit.reading}\n{figures}")
    if not results.comments.empty:
        parts.append(f"Comments\n{_comment_lines(results)}")
    return "\n\n".join(filter(None, parts))


def _exhibits(results: Results, styles: Mapping[str, Style]) -> list[Chart | Table]:
    return findings(results, styles) + ([tables.rater_table(results)] if results.raters else [])


def _comment_lines(results: Results) -> str:
    """Give each comment a line. Raters wrote them, so characters that would steer a terminal are left out."""
    lines = [f"{row.rater}, item {row.item}: {row.comment}" for row in results.comments.itertuples()]
    return "\n".join("".join(letter if letter.isprintable() else " " for letter in line) for line in lines)
