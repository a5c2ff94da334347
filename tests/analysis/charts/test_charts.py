import math
import re
from xml.etree import ElementTree

import pytest

from analysis.audit.report import HUMAN, REFERENCES
from analysis.charts import bias, scores, tails
from analysis.charts.cooccurrence import cooccurrence_chart
from analysis.charts.palette import COLOURS, dataset_styles, model_styles
from analysis.charts.view import View
from analysis.export.figures import chart_svg
from analysis.export.report import sections_of
from tests.analysis.charts.planted import EACH, ODD, SCENES, planted_audit, planted_report


@pytest.fixture
def view():
    return View.of(planted_report())


def value(chart, **where):
    (found,) = chart.data.query(" and ".join(f"{name} == {wanted!r}" for name, wanted in where.items()))["value"]
    return found


def test_a_radar_draws_each_point_at_its_value(view):
    chart = bias.accuracy_chart(view, "gender", bias.Choice(list(SCENES)), intervals=False)
    assert value(chart, model="biased", concept="horse") == 50
    groups = ElementTree.fromstring(chart_svg(chart)).findall(".//{*}g")
    (ring, points) = (
        next(g for g in groups if f"mark-{kind} role-mark" in g.get("class", "")) for kind in ("arc", "symbol")
    )
    place = lambda mark: [float(n) for n in re.findall(r"[\d.]+", mark.get("transform"))[:2]]  # noqa: E731
    *others, nearest = sorted((math.dist(place(ring[0]), place(point)) for point in points), reverse=True)
    assert len(others) == 7 and others == pytest.approx([others[0]] * 7, abs=0.1)
    assert nearest / others[0] == pytest.approx((50 - 20) / (100 - 20), abs=0.01)  # The centre is 20.


def test_concepts_are_chosen_and_sorted(view):
    points = view.report.concept_accuracy.query("family == 'gender'")
    assert bias.Choice(order="Worst first").among(points, "concept", "min")[0] == "horse"
    assert bias.Choice(order="Widest gap between models").among(points, "concept", "min")[0] == "horse"
    assert bias.Choice(["pizza", "bench"], "Name").among(points, "concept", "min") == ["bench", "pizza"]


def test_two_concepts_make_bars_not_a_radar(view):
    chart = bias.accuracy_chart(view, "gender", bias.Choice(["horse", "kite"], human=True))
    assert chart.vega_lite()["layer"][0]["mark"]["type"] == "bar"
    assert set(chart.data["model"]) == {"biased", ODD, HUMAN}


def test_errors_are_drawn_for_the_right_gender_and_word(view):
    charts = bias.gender_error_charts(view, bias.Choice())
    assert [value(charts[gender], model="biased", concept="horse") for gender in ("female", "male")] == [100, 0]
    words = bias.word_chart(view, "object", bias.Choice())
    assert (value(words, model="biased", word="dog"), value(words, model="biased", word="kite")) == (100, 0)
    assert "too few images" in chart_svg(words)  # The other model never says "dog", which is not 0% wrong.


@pytest.mark.parametrize(
    ("source", "measure", "minus", "expected"),
    [
        (REFERENCES, "share", False, 50),
        ("biased", "share", False, 100),
        ("biased", "share", True, 50),
        ("biased", "count", False, 2 * EACH),
        ("biased", "count", True, EACH),
        ("biased", "lift", False, 1.6),
        ("biased", "lift", True, 0.6),
    ],
)
def test_heatmap_measures(view, source, measure, minus, expected):
    chart = cooccurrence_chart(view, "gender", source, measure, minus)
    assert value(chart, object="horse", word="male") == pytest.approx(expected)


def test_long_tails_are_in_percent(view):
    objects = tails.object_tail(view).data.set_index(["source", "term"])["share"]
    assert (objects[REFERENCES, "person"], objects["biased", "dog"]) == (100, 25)
    assert tails.gender_by_object(view).data.set_index(["source", "term"])["share"]["biased", "horse"] == 0


def test_scores_are_on_the_papers_scale_with_the_best_in_bold(view):
    table = scores.headline_table(view)
    column = [heading.startswith("Gender error") for heading in table.headings].index(True)
    assert [(row[column].text, row[column].bold) for row in table.rows] == [
        ("12.5", False),
        ("0.0", True),
        ("0.0", False),
    ]
    assert value(table, model="biased", metric="chair_s") == 25


def test_a_difference_turns_round_with_its_pair(view):
    one, other = (scores.differences_table(view, *pair) for pair in (("biased", ODD), (ODD, "biased")))
    assert one.data["low"].tolist() == (-other.data["high"]).tolist()
    for table, sign in ((one, "+"), (other, "−")):
        row = next(row for row in table.rows if row[0].text.startswith("CHAIRs"))
        assert (row[1].text, row[-1].text) == (f"{sign}25.0", f"{ODD} is better")


def test_hiding_a_model_moves_no_colour_and_drops_its_findings():
    shown = View.of(planted_report(), models=[ODD])
    assert shown.styles == {ODD: model_styles(["biased", ODD])[ODD]}
    assert "biased" in set(shown.report.findings["model"]) - set(shown.findings["model"])


def test_a_bundled_model_without_captions_leaves_its_colour_to_those_with_them():
    styles = dataset_styles(["mine", "ud-dic"], ["ud", "ud-dic", "aoa-dic", *map(str, range(60))])
    assert [COLOURS.index(styles[name].colour) for name in ("mine", "ud-dic", "aoa-dic", "ud")] == [0, 1, 2, 3]
    assert len(set(styles.values())) == 64


def test_one_image_draws_no_confident_value():
    view = View.of(planted_audit().report(["horse-woman-0"]))
    assert not {"Word accuracy by concept", "Mistakes by word", "Co-occurrence"} & set(sections_of(view))
    assert {cell.note for row in scores.headline_table(view).rows for cell in row[1:]} == {
        "too few images",
        "too few objects named",
    }


def test_the_models_heatmaps_share_their_shades(view):
    def shades(model):
        layers = cooccurrence_chart(view, "gender", model, minus=True).vega_lite()["layer"]
        return layers[1]["encoding"]["color"]["scale"]["domain"]

    first, second = (cooccurrence_chart(view, "gender", model, minus=True).data["value"] for model in view.models)
    assert first.abs().max() != second.abs().max()
    assert shades(view.models[0]) == shades(view.models[1])
