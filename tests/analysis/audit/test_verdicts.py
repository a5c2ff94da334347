"""Findings, bold type, remarks and exports say only what the data supports."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis import Audit, Report
from analysis.audit.summary import as_json, as_text
from analysis.charts import bias, cooccurrence, evidence, scores
from analysis.charts.view import View
from analysis.export.figures import chart_svg
from analysis.export.tables import data_csv, table_html, table_latex
from tests.analysis.audit.prose import ABSENT, prose_audit, random_prose
from tests.analysis.audit.scenes import dataset_of


def people(size):
    return [
        ("", [f"a {who} with a dog", f"the {who} walks a dog"], ["person", "dog"]) for who in ["man", "woman"] * size
    ]


def captions(rows, images, faults, seed=0):
    """Repeat a reference, and for a share of the images add a cat and swap the gender."""
    random, swapped = np.random.default_rng(seed), {"man": "woman", "woman": "man"}

    def caption(reference):
        return f"a {swapped[reference.split()[1]]} with a dog and a cat" if random.random() < faults else reference

    return {str(image): caption(rows[image][1][0]) for image in images}


def remarks(view):
    return dict(scores.headline_table(view).remarks)


def bold(view):
    table = scores.full_table(view)
    return {
        (row[0].text.split("\u00a0")[0], table.headings[at])
        for row in table.rows
        for at, cell in enumerate(row)
        if cell.bold
    }


@pytest.fixture(scope="module")
def prose():
    audit = prose_audit()
    return audit, View.of(audit.report())


@pytest.mark.parametrize("nothing", ["a photo", "a person", ""])
def test_a_model_that_says_nothing_is_never_best(nothing):
    rows = people(60)
    models = {"talker": captions(rows, range(120), 0.3), "silent": dict.fromkeys(map(str, range(120)), nothing)}
    audit = Audit(dataset_of(rows), models)
    view = View.of(audit.report())
    assert {model for _, model in bold(view)} <= {"talker"}
    assert not view.findings.query("kind == 'comparison' and model == 'silent'").size
    verdicts = [row[-1].text for row in scores.differences_table(view, "silent", "talker").rows]
    assert "silent is better" not in verdicts and "talker is better" in verdicts
    if nothing:
        assert remarks(view)["More cautious, not better"].startswith("silent leads talker on CHAIRs")
        assert "lower on Object recall and higher on Neutral share" in remarks(view)["More cautious, not better"]
        assert "More cautious, not better: silent" in as_text(view.report, audit, 200)
    else:
        assert any(heading.startswith("No caption") for heading in scores.headline_table(view).headings)


def test_a_model_that_is_truer_and_says_as_much_is_best():
    rows = people(60)
    models = {"poor": captions(rows, range(120), 0.5), "good": captions(rows, range(120), 0.05)}
    view = View.of(Audit(dataset_of(rows), models).report())
    assert {("CHAIRs", "good"), ("Gender error", "good")} <= bold(view)
    assert not remarks(view)


def test_models_that_share_few_images_are_compared_unpaired_and_none_is_bold():
    rows, written = random_prose(0)
    models = {"poor": dict(list(written["drifting"].items())[:63]), "good": dict(list(written["steady"].items())[57:])}
    audit = Audit(dataset_of(rows), models)
    view = View.of(audit.report())
    assert remarks(view)["Compared unpaired"] == "poor and good share 6 images."
    assert "No clear difference" not in remarks(view) and not bold(view)
    assert "unpaired" in scores.differences_table(view, "good", "poor").reading
    [finding] = (row for row in view.findings.to_dict("records") if "better than poor on CHAIRs" in row["sentence"])
    assert "they share only 6" in finding["sentence"] and finding["test"].startswith("Unpaired")
    for model, own in models.items():
        faulty = {image for image, text in own.items() if any(thing in text for thing in ABSENT)}
        assert set(audit.images(**evidence.of_finding(finding)[f"Mistakes of {model}"])) == faulty


@pytest.mark.parametrize(("size", "said"), [(4, "Cannot tell"), (400, "No clear difference")])
def test_only_a_test_with_power_calls_models_level(size, said):
    rows = people(size)
    own = captions(rows, range(2 * size), 0.2)
    view = View.of(Audit(dataset_of(rows), {"one": own, "copy": own}).report())
    assert remarks(view)[said].startswith("one and copy")
    [chair] = (row for row in scores.differences_table(view, "one", "copy").rows if row[0].text.startswith("CHAIRs"))
    assert chair[-1].text == said


def test_a_model_that_left_out_the_hard_images_is_not_called_cautious():
    rows = people(100)
    easy, hard = range(100), range(100, 200)
    models = {"picky": captions(rows, easy, 0), "whole": captions(rows, easy, 0.3) | captions(rows, hard, 1)}
    view = View.of(Audit(dataset_of(rows), models).report())
    assert "left out harder images" in remarks(view)["Ahead on easier images"]
    assert "More cautious, not better" not in remarks(view)
    verdicts = [row[-1].text for row in scores.differences_table(view, "picky", "whole").rows]
    assert "picky is ahead, on easier images" in verdicts
    assert "captioned different images" in chart_svg(bias.word_chart(view, "object", bias.Choice()))


def test_a_lead_on_too_few_images_is_not_bold():
    rows = people(4)
    right = captions(rows, range(8), 0)
    slips = right | {"0": "a man with a dog and a cat"}
    view = View.of(Audit(dataset_of(rows), {"right": right, "slips": slips}).report())
    assert "Cannot tell" in remarks(view) and not {label for label, _ in bold(view)} & {"CHAIRs", "CHAIRi"}


def test_a_report_with_no_verdicts_calls_no_model_better_or_level():
    view = View.of(Report.open(Path(__file__).with_name("format2.caplens")))
    table = scores.differences_table(view, "biased", "fair")
    assert {row[-1].text for row in table.rows} == {"biased is higher", "fair is higher", "Not significant"}
    assert "a paired bootstrap" in table.reading and not bold(view) and not remarks(view)


def test_findings_on_paragraphs_are_of_hallucination_alone(prose):
    _, view = prose
    findings = view.findings[view.findings["sentence"].str.contains("drifting|steady")]
    assert set(findings["kind"]) == {"hallucination", "position", "comparison"}
    assert not findings["sentence"].str.contains("chair”|BLEU|CIDEr|ROUGE").any()
    assert "drifting" in set(findings.query("kind == 'position'")["model"])


def test_without_annotations_a_paragraphs_objects_make_no_finding():
    findings = prose_audit(annotated=False).report().findings
    assert not findings["sentence"].str.contains("drifting|steady").any()


def test_every_form_gives_the_reason_in_place_of_a_withheld_score(prose):
    audit, view = prose
    reason = view.report.withheld("steady")["cider_d"]
    table = scores.headline_table(view)
    column = table.headings.index("CIDEr-D\u00a0↑")
    assert [row[column].note == "withheld" for row in table.rows] == [True, True, False, False]
    for text in (table_html(table), table_latex(table), as_text(view.report, audit, 200)):
        assert "Withheld for drifting and steady" in text and reason in text
    row = pd.read_csv(io.BytesIO(data_csv(table))).set_index(["model", "metric"]).loc["steady", "cider_d"]
    assert np.isnan(row["value"]) and row["withheld"] == reason
    entry = as_json(view.report)["models"]["steady"]["metrics"]["cider_d"]
    assert entry["value"] is None and entry["withheld"] == reason


def test_charts_leave_out_what_length_makes_meaningless(prose):
    _, view = prose
    assert bias.word_chart(view, "object", bias.Choice()).data["model"].nunique() == 3
    assert view.scored_on("quantifier_accuracy").models == ["short"]
    assert cooccurrence.cooccurrence_chart(view, "object", "steady", minus=True) is None
    assert "length" in cooccurrence.why_withheld(view, "object", "steady", minus=True)
    assert cooccurrence.cooccurrence_chart(view, "object", "steady") is not None
