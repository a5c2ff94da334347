import re
import subprocess
import sys
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

from app.dashboard.widgets.marks import marked_caption, marked_part, with_phrase
from app.workspace.library import add_report, add_word_lists
from tests.analysis.audit.prose import random_prose
from tests.analysis.audit.scenes import dataset_of
from tests.analysis.audit.test_report import of_a_later_release, of_an_earlier_release
from tests.analysis.charts.planted import add_planted, planted, planted_audit, planted_report
from tests.conftest import REPOSITORY

VIEWS = [
    ("overview", {}),
    ("browse", {}),
    ("bias", {}),
    ("bias", {"view": "Gender error"}),
    ("bias", {"view": "Mistakes by word"}),
    ("bias", {"view": "Hallucination and length"}),
    ("cooccurrence", {}),
    ("cooccurrence", {"as": "Count", "against": "Gender"}),
    ("cooccurrence", {"plot": "Long tails"}),
]


def script(name):
    from importlib import import_module

    from app.dashboard import address
    from app.dashboard.session import choose
    from app.workspace.workspace import Workspace

    address.settle(name)
    import_module(f"app.dashboard.pages.{name}").render(choose(Workspace.locate(), None))


def visit(name, choices):
    page = AppTest.from_function(script, args=[name], default_timeout=120)
    page.query_params.update(choices)
    assert not page.run().exception
    return page


def labelled(widgets, label):
    (widget,) = (widget for widget in widgets if widget.label == label)
    return widget


def html(page):
    return "".join(element.proto.body for element in page.get("html"))


@pytest.mark.parametrize(("save", "said"), [(of_a_later_release, "does not know"), (of_an_earlier_release, "without")])
def test_a_report_of_another_release_is_drawn_with_a_notice(workspace, save, said):
    add_report(workspace, save(planted_report()), "other")
    for name, choices in VIEWS:
        if name != "browse":
            page = visit(name, choices | {"report": "Saved: other"})
            assert said in page.info[0].value


@pytest.mark.parametrize(("name", "count"), [("overview", 0), ("bias", 4), ("cooccurrence", 1)])
def test_first_run_is_full_of_saved_figures(workspace, name, count):
    page = visit(name, {})
    assert any("Saved figures" in text.value for text in page.markdown)
    assert len(page.get("vega_lite_chart")) == count and not page.info


@pytest.mark.parametrize("references", [True, False])
def test_one_image_gives_every_page(workspace, references):
    dataset, captions = planted()
    one = dataset.subset(["horse-woman-0"])
    workspace.add_dataset(one if references else replace(one, references=one.references[:0]))
    workspace.put_results("planted", "biased", captions["biased"][:1], "results.json")
    pages = [visit(name, choices | {"dataset": "planted"}) for name, choices in VIEWS]
    assert "horse-woman-0" in html(pages[0]) and ('"wrong gender">man<' in html(pages[0])) == references
    reason, charts = ("Too few images", 4) if references else ("This view needs references", 1)
    assert [info.value.startswith(reason) for info in pages[2].info] == [True] * charts


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"split": "test"}, 48),
        ({"concept": "horse", "gender": "female"}, 12),
        ({"mistake": "the wrong gender"}, 12),
        ({"word": " Dog "}, 24),
        ({"word": "riding", "family": "action"}, 24),
        ({"disagreement": "anything"}, 36),
        ({"word": "dog", "model": "References"}, 0),
    ],
)
def test_browse_filters(workspace, filters, count):
    add_planted(workspace)
    page = visit("browse", filters | {"dataset": "planted"})
    assert len(page.session_state["browsed"].image_ids) == count
    assert html(page).count("caplens-card") == min(count, 12) and "<i>50%" not in html(page)


def test_a_lost_picture_leaves_its_captions(workspace, tmp_path):
    add_planted(workspace, tmp_path / "gone.jpg")
    assert html(visit("browse", {"dataset": "planted"})).count("Cannot read") == 12


def test_own_word_lists_change_the_audit(workspace):
    add_planted(workspace)
    choices = {"dataset": "planted", "mistake": "a hallucinated object"}
    assert len(visit("browse", choices).session_state["browsed"].image_ids) == 24
    choices["word-lists"] = add_word_lists(workspace, "no dogs.txt", b"kite\nhorse")
    assert visit("browse", choices).session_state["browsed"].image_ids == []


def test_choosing_a_dataset_leaves_the_saved_figures(workspace):
    add_planted(workspace)
    page = visit("overview", {})
    labelled(page.selectbox, "Dataset").select("planted").run()
    assert labelled(page.selectbox, "Figures from").value == "Dataset: planted" and "biased" in html(page)


@given(
    st.lists(st.sampled_from(["a man", "dog", "<b>", "&lt;", "riding", '"', "İ", "hot dog"]), min_size=1).map(" ".join)
)
def test_marking_leaves_the_text_as_it_was(caption):
    for phrase in ("", "dog", "a man hot"):
        marks = with_phrase(caption, planted_audit().marks(caption, "horse-woman-0"), phrase)
        assert unescape(re.sub("<[^>]*>", "", marked_caption(caption, marks, {phrase}))) == caption
        for part in ("quarter 1", "quarter 3", "first 10 words"):
            assert unescape(re.sub("<[^>]*>", "", marked_part(caption, marks, {phrase}, part))) == caption


def test_every_word_that_counts_as_the_object_is_bold():
    caption = "a man, a girl and a player on a horse"
    marked = marked_caption(caption, planted_audit().marks(caption, "horse-woman-0"), {"person"})
    assert re.findall("<b>(.*?)</b>", marked) == ["man", "girl", "player"]


def test_a_link_to_a_model_that_is_gone_says_so_under_the_whole_form(workspace):
    add_planted(workspace)
    page = AppTest.from_function(script, args=["browse"], default_timeout=120)
    page.query_params.update({"dataset": "planted", "model": "gone"})
    assert "asks for the model “gone”" in page.run().exception[0].message
    assert labelled(page.selectbox, "Models disagree on")


def test_missing_pictures_lead_to_the_data_page(workspace, tmp_path):
    (picture := tmp_path / "picture.png").touch()
    add_planted(workspace, picture)
    picture.unlink()
    page = visit("browse", {"dataset": "planted"})
    assert "missing" in page.warning[0].value and "`" not in page.warning[0].value
    assert "Find them on Data" in [link.proto.label for link in page.get("page_link")]


def test_a_typed_phrase_is_bold_whether_it_is_listed_or_not(workspace):
    add_planted(workspace)
    assert "<b>riding</b> <b>a</b> brown" in html(visit("browse", {"dataset": "planted", "word": "Riding a"}))


def test_the_first_page_appears_without_torch(workspace):
    add_planted(workspace)
    code = f"""
import sys
from streamlit.testing.v1 import AppTest
from app.dashboard.pages import {", ".join(sorted({name for name, _ in VIEWS}))}
page = AppTest.from_string(
    "from app.dashboard import application as a; a.render(a.Workspace.locate(), None)", default_timeout=120
)
for dataset in ("samples", "planted"):
    page.query_params["dataset"] = dataset
    assert "Strongest findings" in [heading.value for heading in page.run().subheader]
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY).returncode == 0


def test_a_few_scored_images_are_shown_and_do_not_make_models_level(workspace):
    dataset, captions = planted()
    workspace.add_dataset(dataset.subset(captions["biased"].index[:7]))
    for model in ("one", "same"):
        workspace.put_results("planted", model, captions["biased"][:7], "results.json")
    page = visit("overview", {"dataset": "planted"})
    assert html(page).count("caplens-card") == 7 and '<abbr title="Share of captions that name' in html(page)
    assert "<b>Cannot tell</b>: one and same" in html(page)


def test_models_that_differ_are_not_called_level(workspace):
    add_planted(workspace)
    assert "<b>No clear difference</b>" not in html(visit("overview", {"dataset": "planted"}))


def test_the_switch_for_common_images_appears_where_images_differ(workspace):
    captions = add_planted(workspace)
    choices = {"dataset": "planted", "common-images": "true"}
    assert not visit("browse", choices).toggle
    workspace.put_results("planted", "first", captions["biased"][:30], "results.json")
    workspace.put_results("planted", "last", captions["biased"][30:], "results.json")
    choices["models"] = ["biased", "first"]
    page = visit("overview", choices)
    assert labelled(page.toggle, "Common images only").value and "96 images" not in html(page)
    assert len(visit("browse", choices).session_state["browsed"].image_ids) == 30
    assert "96 images" in html(labelled(page.toggle, "Common images only").set_value(False).run())

    page = AppTest.from_function(script, args=["overview"], default_timeout=120)
    page.query_params.update(choices | {"models": ["first", "last"]})
    assert "no image in common" in page.run().exception[0].message


def test_every_page_says_why_captions_in_another_language_have_no_figure(workspace):
    dataset, captions = planted()
    workspace.add_dataset(dataset)
    german = captions["biased"].map(lambda caption: "Eine Frau und ein Mann sitzen auf der Bank mit einem Hund")
    workspace.put_results("planted", "de", german, "results.json")
    choices = {"dataset": "planted"}
    assert "another language" in html(visit("overview", choices))
    views = [view for view in VIEWS if view[0] == "bias"] + [("cooccurrence", {"in": "de"})]
    for name, view in views:
        page = visit(name, choices | view)
        assert page.info and all("another language" in info.value for info in page.info)


def test_pages_of_paragraphs_give_the_reason_in_place_of_a_chart(workspace):
    rows, captions = random_prose(0)
    dataset = dataset_of(rows)
    workspace.add_dataset(replace(dataset, objects=dataset.objects.assign(left=0.0, top=0.0, right=1.0, bottom=1.0)))
    workspace.put_results("scenes", "drifting", pd.Series(captions["drifting"]), "results.json")
    choices = {"dataset": "scenes"}
    accuracy = visit("bias", choices | {"view": "Word accuracy"})
    assert sum(info.value.startswith("Withheld for drifting") for info in accuracy.info) == 3
    assert "length" in visit("cooccurrence", choices | {"in": "drifting minus the references"}).info[0].value
    assert len(visit("bias", choices | {"view": "Hallucination and length"}).get("vega_lite_chart")) == 4
    late = html(visit("browse", choices | {"within": "quarter 4", "mistake": "a hallucinated object"}))
    assert len(re.findall('</span>a <mark class="hallucinated"', late)) == 12
    unbacked = 'title="not in the references"'
    assert unbacked not in late
    assert unbacked in html(visit("browse", choices | {"mistake": "a quantifier not in the references"}))


@pytest.mark.parametrize("name", ["overview", "browse"])
def test_a_chosen_model_with_no_captions_is_accounted_for(workspace, name):
    add_planted(workspace)
    page = visit(name, {"dataset": "planted", "models": ["biased", "ud"]})
    assert any("for want of captions of this dataset: ud." in text.value.replace("\\", "") for text in page.caption)
