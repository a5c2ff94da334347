"""Long names that differ only at the end stay apart."""

from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import Audit
from analysis.charts import bias, scores, tails
from analysis.charts.chart import Chart, name_axis, name_height, name_lines
from analysis.charts.view import View
from analysis.export.figures import chart_svg
from tests.analysis.charts.planted import ODD, planted

STARTS = ["llava-v1.5-7b-finetuned-epoch", 'a/"quoted" \\ ü-' + "x" * 110]


def written(chart):
    """The drawing's labels, each with its lines joined and no spaces."""
    texts = ElementTree.fromstring(chart_svg(chart)).iterfind(".//{*}text")
    return {"".join(text.itertext()).replace(" ", "") for text in texts}


@pytest.mark.parametrize("start", STARTS)
def test_legends_axes_and_file_names_keep_names_apart(start):
    dataset, captions = planted()
    names = [f"{start}{number}" for number in (1, 2, 3)]
    view = View.of(Audit(dataset, dict(zip(names, [captions["biased"], *[captions[ODD]] * 2], strict=True))).report())
    rows = pd.DataFrame({"model": names})
    spec = alt.Chart(rows).mark_point().encode(y=alt.Y("model:N", axis=name_axis(names)))
    on_axis = Chart("Names", "", rows, {}, spec.properties(height=alt.Step(name_height(names))))
    for chart in (bias.accuracy_chart(view, "gender", bias.Choice()), tails.object_tail(view), on_axis):
        assert {name.replace(" ", "") for name in names} <= written(chart)
    assert len({scores.differences_table(view, name, names[0]).stem for name in names[1:]}) == 2


@given(st.text("ab-_/ é", max_size=80))
def test_a_name_s_lines_fit_and_lose_no_letter(name):
    lines = name_lines(name, 24)
    assert all(len(line) <= 24 for line in lines)
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")
