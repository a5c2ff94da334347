"""The default exports of one to ten models fit a paper, tell the models apart, and spell them as the papers do."""

import io
import re
import shutil
import subprocess
from functools import cache
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

from analysis import Audit
from analysis.audit.verdicts import remarks_on_pairs
from analysis.causal.words import Word
from analysis.charts import bias, paragraphs, scores, tails
from analysis.charts.bars import bars
from analysis.charts.chart import PICK, Cell, Chart, Table
from analysis.charts.estimates import points_in_rows
from analysis.charts.palette import dataset_styles
from analysis.charts.view import View
from analysis.export import plates
from analysis.export.figures import chart_svg
from analysis.export.report import DIFFERENCES, report_html, sections_of
from analysis.export.tables import PAGE_LINES, data_csv, table_html, table_latex
from analysis.metrics.registry import METRICS
from analysis.papers.sweeps.exhibits import tables_of
from analysis.papers.sweeps.sweep import Sweep
from assets import ASSETS
from tests.analysis.charts.planted import ODD, planted
from tests.conftest import unavailable

MODELS = ["ud-dic", "aoa-dic", "Salesforce/blip-image-captioning-large", *(f"captioner-{name}" for name in "abcdefg")]


@cache
def view_of(count):
    return View.of(ten_models(), models=MODELS[:count])


@cache
def ten_models():
    dataset, captions = planted()
    return Audit(dataset, dict.fromkeys(MODELS, captions[ODD]) | {"ud-dic": captions["biased"]}).report()


def inches_high(chart):
    return float(ElementTree.fromstring(chart_svg(chart)).attrib["height"].removesuffix("in"))


def written(chart):
    return {"".join(text.itertext()) for text in ElementTree.fromstring(chart_svg(chart)).iterfind(".//{*}text")}


def clicked_fields(chart):
    return next(each["select"]["fields"] for each in chart.vega_lite()["params"] if each["name"] == PICK)


def test_ten_models_share_no_colour_and_no_marker():
    styles = dataset_styles(MODELS, ["ud", "ud-bd"])
    for part in zip(*(styles[model] for model in MODELS), strict=True):
        assert len(set(part)) == 10


@pytest.mark.parametrize("count", [2, 3, 5, 10])
def test_a_dozen_rows_fit_a_page(count):
    styles, words = view_of(count).styles, [f"word {number}" for number in range(bias.SHOWN)]
    points = pd.MultiIndex.from_product([styles, words], names=["model", "word"]).to_frame(index=False)
    points = points.assign(value=40.0, low=30.0, high=50.0, n=20)
    as_bars = bars(points, "word", words, styles, "Share (%)", 100, [])
    as_points = points_in_rows(points, "word", words, styles, METRICS["cider_d"])
    for drawing in (as_bars, as_points):
        chart = Chart("Title", "", points, {}, *drawing)
        assert inches_high(chart) <= 4.5
        assert chart.wide == (count > 5)
        assert "UD-DIC" in written(chart) and clicked_fields(chart) == ["model", "word"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda view: bias.accuracy_chart(view, "gender", bias.Choice()),
        paragraphs.position_chart,
        lambda view: paragraphs.recall_chart(view, "CHAIRi"),
        tails.word_tail,
        tails.gender_by_object,
    ],
)
def test_ten_models_fit_a_page_and_a_click_returns_what_it_does_for_two(draw):
    chart = draw(view_of(10))
    assert chart.wide and inches_high(chart) <= 4.5
    assert clicked_fields(chart) == clicked_fields(draw(view_of(2)))
    assert {"UD-DIC", "ud-dic"} & written(chart) == {"UD-DIC"}
    assert b"ud-dic," in data_csv(chart) and b"UD-DIC" not in data_csv(chart)


def test_tables_spell_names_for_people_and_keep_them_for_programs():
    view = view_of(2)
    headline, differences = scores.headline_table(view), scores.differences_table(view, "aoa-dic", "ud-dic")
    for table in (headline, scores.full_table(view), differences):
        assert "AoA-DIC" in table_html(table) and "aoa-dic" not in table_html(table)
        assert "AoA-DIC" not in data_csv(table).decode()
    assert (differences.title, differences.stem) == ("AoA-DIC minus UD-DIC", "aoa-dic-minus-ud-dic")
    assert "●</span>&nbsp;Salesforce" in table_html(scores.headline_table(view_of(3)))
    findings = report_html(view, {"Scores": [headline]}).split('id="findings"')[1].split("<h2")[0]
    assert "UD-DIC" in findings and "ud-dic" not in findings


def test_scores_lead_with_plain_words():
    table = scores.headline_table(view_of(2))
    assert "Gender accuracy by object</abbr> <small>A@Gen\u00a0↑</small>" in table_html(table)
    assert table_latex(table).index("Hallucinating") < table_latex(table).index("CHAIRs")
    assert "continued" not in table_latex(table)


def test_level_models_take_one_short_remark():
    (remark,) = (each for each in remarks_on_pairs(ten_models(), MODELS[1:]) if each.lead == "Cannot tell")
    assert remark.text.startswith("any two of these models") and len(remark.text) < 150


def test_a_large_table_is_continued_in_latex_and_loses_no_cell():
    figures = {
        model: [Cell(f"<{model}:{row}>", "[10.0, 20.0] n = 1,200") for row in range(35)] for model in "abcdefghij"
    }
    cells = pd.DataFrame({"Metric": [f"metric {row}" for row in range(35)]} | figures)
    floats = table_latex(Table("All", "", cells, {}, cells)).split(r"\begin{table*}")[1:]
    assert len(floats) == 4
    assert all(part.count("\\\\") <= PAGE_LINES and "Metric &" in part for part in floats)
    assert len(set(re.findall(r"[a-j]:\d+", "".join(floats)))) == 350


def test_a_plate_fits_a_page():
    row = plates.Row(
        "Heading", [Image.new("RGB", (30, 40))] * 3, ["Title"] * 3, ["a dog " * 30] * 3, Word.naming("dog")
    )
    with Image.open(
        io.BytesIO(plates.plate_file(plates.Plate("What ud leans on", "", [row] * 4, {}), "png", 20))
    ) as png:
        assert png.height <= 8 * 20 and png.text["Title"] == "What UD leans on"


def test_every_table_of_ten_models_compiles_in_latex_and_fits_its_page(tmp_path):
    latex = shutil.which("pdflatex") or unavailable("needs pdflatex")
    sections = sections_of(View.of(ten_models()))
    sections[DIFFERENCES] = sections[DIFFERENCES][:2]
    tables = [exhibit for exhibits in sections.values() for exhibit in exhibits if isinstance(exhibit, Table)]
    tables += [table for path in ASSETS.glob("sweeps/*/sweep.json") for table in tables_of(Sweep.open(path)).values()]
    body = "".join(table_latex(table) + r"\clearpage" for table in tables)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", "utf-8")
    done = subprocess.run([latex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Float too large" not in log and len(PdfReader(tmp_path / "paper.pdf").pages) >= len(tables)
