import csv
import io
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace

import altair as alt
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from pypdf import PdfReader

from analysis.audit.report import Report
from analysis.charts import bias
from analysis.charts.chart import Cell, Chart, Table, by_model
from analysis.charts.cooccurrence import cooccurrence_chart
from analysis.charts.palette import model_styles
from analysis.charts.view import View
from analysis.export import figures
from analysis.export.figures import chart_pdf, chart_png, chart_svg
from analysis.export.report import report_zip
from analysis.export.tables import safe_csv, table_html, table_latex, table_text
from tests.analysis.audit.test_report import of_a_later_release, of_an_earlier_release
from tests.analysis.charts.planted import ODD, planted_report
from tests.conftest import unavailable

TEXT = st.text(st.sampled_from("=+-@\t\r\n ,\"'&%$#_{}~^\\<>[*aé1"), min_size=1)


@pytest.fixture(scope="module")
def radar():
    return bias.accuracy_chart(View.of(planted_report()), "gender", bias.Choice())


@pytest.fixture(scope="module")
def heatmap():
    return cooccurrence_chart(View.of(planted_report()), "gender", "biased", minus=True)


def records_its_making(text):
    return all(part in text for part in ("planted", "biased", planted_report().provenance["word_lists"], "seed: 7"))


def test_a_pdf_is_one_column_or_two_with_real_text(radar, heatmap):
    narrow, wide = (PdfReader(io.BytesIO(chart_pdf(chart))) for chart in (radar, replace(heatmap, wide=True)))
    assert [float(pdf.pages[0].mediabox.width) / 72 for pdf in (narrow, wide)] == [3.25, 6.875]
    assert "horse" in narrow.pages[0].extract_text()
    assert records_its_making(narrow.metadata.subject)


def test_a_legend_under_a_plot_that_long_labels_have_narrowed_keeps_its_last_row():
    rows = pd.DataFrame({"model": [f"captioner {n:02}" for n in range(4)], "label": "a long label beside the plot"})
    spec = alt.Chart(rows).mark_point().encode(y="label:N", **by_model(model_styles(rows["model"])))
    image = Image.open(io.BytesIO(chart_png(Chart("Title", "", rows, {}, spec.encode(x="count()")))))
    pixels = {colour for _, colour in image.crop((0, image.height - 100, *image.size)).getcolors(10**6)}
    assert ImageColor.getrgb(model_styles(rows["model"])["captioner 03"].colour) in pixels


def test_a_png_is_600_dots_an_inch(radar):
    image = Image.open(io.BytesIO(chart_png(radar)))
    assert (image.width, round(image.info["dpi"][0])) == (1950, 600)
    assert records_its_making(image.text["Description"])


def test_an_svg_has_only_colours_that_any_drawing_program_reads(radar, heatmap):
    for svg in map(chart_svg, (radar, heatmap)):
        assert not re.search("rgba|currentColor|transparent", svg)
        assert records_its_making(svg) and "<i>" not in svg


def test_the_pdf_looks_like_the_png(heatmap):
    """Scaling a PDF's page leaves its gradients behind, which made the legend lie."""
    tool = shutil.which("pdftoppm") or unavailable("needs pdftoppm")
    drawn = subprocess.run([tool, "-r", "600", "-png"], input=chart_pdf(heatmap), capture_output=True).stdout
    pdf, png = (Image.open(io.BytesIO(file)).convert("L").resize((60, 16)) for file in (drawn, chart_png(heatmap)))
    assert max(abs(a - b) for a, b in zip(pdf.tobytes(), png.tobytes(), strict=True)) < 16


@given(TEXT)
def test_csv_keeps_text_and_starts_no_formula(text):
    content = safe_csv(pd.DataFrame({"text": [text], "number": [-1.5]})).decode("utf-8-sig")
    _, (cell, number) = csv.reader(io.StringIO(content, newline=""))
    assert cell in (text, f"'{text}") and number == "-1.5"
    assert not cell.lstrip().startswith(tuple("=+-@"))


@given(TEXT)
def test_text_adds_no_markup_to_latex_or_html(text):
    def table(words):
        return Table(words, words, pd.DataFrame(), {"seed": words}, pd.DataFrame({words: [Cell(words, words)]}))

    def latex_markup(words):
        body = table_latex(table(words)).split("\n", 1)[1]
        return re.findall(r"[&%$#_{}~^\\]", re.sub(r"\\[&%$#_{}]|\\text(?!bf)\w+\{\}|\{[\[*]\}", "", body))

    assert latex_markup(text) == latex_markup("a")
    assert re.findall(r"<[^ >]*", table_html(table(text))) == re.findall(r"<[^ >]*", table_html(table("a")))


def test_plain_text_lines_up():
    table = Table("", "", pd.DataFrame({"model": ["ud", "aoa-dic"], "n": [1200, 7], "p": [0.5, None]}), {})
    assert table_text(table) == "model        n     p\nud       1,200  0.50\naoa-dic      7     –"


def test_everything_is_exported_and_the_web_page_stands_alone(monkeypatch):
    monkeypatch.setattr("analysis.export.figures.PNG_DPI", 20)
    archive = zipfile.ZipFile(io.BytesIO(report_zip(View.of(planted_report(), models=["biased"]))))
    names = set(archive.namelist())
    assert {f"charts/gender-accuracy.{kind}" for kind in ("pdf", "svg", "png", "csv")} | {"tables/scores.tex"} <= names
    assert all(records_its_making(archive.read(name).decode()) for name in names if name.endswith((".csv", ".tex")))
    assert Report.from_bytes(archive.read("report.caplens")).scores.equals(planted_report().scores)

    page = archive.read("report.html").decode()
    assert page.count("<img") == sum(name.endswith(".svg") for name in names) > 10
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<script" not in page and "url(" not in page and ODD not in page
    assert planted_report().findings["sentence"][0] in page and "seed 7" in page


@pytest.mark.parametrize(
    ("save", "said"), [(of_a_later_release, "the metric humour"), (of_an_earlier_release, "without")]
)
def test_a_report_of_another_release_is_exported(monkeypatch, save, said):
    monkeypatch.setattr("analysis.export.formats.chart_pdf", lambda chart: b"")
    monkeypatch.setattr("analysis.export.formats.chart_png", lambda chart: b"")
    monkeypatch.setattr(figures.Converter, "svg", lambda converter, spec: '<svg width="1" height="1"/>')
    report = Report.from_bytes(save(planted_report()))
    with zipfile.ZipFile(io.BytesIO(report_zip(View.of(report)))) as archive:
        assert said in archive.read("report.html").decode()
        assert b"biased" in archive.read("tables/scores.csv")
