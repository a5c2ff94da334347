"""Overview: the models in one table, and the strongest findings, each a link to its evidence."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd
import streamlit as st

from analysis.audit.audit import Audit
from analysis.audit.findings import NO_FINDING
from analysis.base.notes import counted, listed
from analysis.charts import picture_check, scores
from analysis.charts.cooccurrence import grid_of
from analysis.charts.evidence import of_finding
from analysis.charts.names import shown_names, with_shown_names
from analysis.charts.shortcuts import SearchTables, context_table
from analysis.charts.view import View
from analysis.data.samples import SAMPLES
from analysis.stats.intervals import MIN_SUPPORT
from analysis.text.wordlists import GENDER_NOTE
from app.dashboard.address import Choices
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_listed, choose_tab
from app.dashboard.widgets.evidence import show_evidence
from app.dashboard.widgets.exhibits import show_table
from app.dashboard.widgets.gallery import PAGE, show_gallery
from app.dashboard.widgets.notices import offer_check
from app.dashboard.widgets.source import Source, choose_source
from app.dashboard.widgets.text import plain

FIRST_FINDINGS = 6
TIMELINE = ":material/timeline:"
KINDS = {
    "gender": "Gender",
    "hallucination": "Hallucination",
    "position": "Hallucination",
    "word": "Wording",
    "cooccurrence": "Co-occurrence",
    "comparison": "Comparison",
    "shortcut": "Shortcut",
    "not found": "Not found",
    "gap": "Group gap",
    "group word": "Group words",
    "slice": "Weak slice",
    "method": "Method",
}


def render(session: Session) -> None:
    if (source := choose_source(session, "Overview")) is None:
        return
    report = source.view.report
    if source.audit:
        offer_check(session, source.audit)
    has_truth = (
        report.provenance["references"] or report.provenance["annotated"] or "match_network" in report.provenance
    )
    scored = has_truth and report.scores["enough"].any()
    if scored:
        show_table(scores.headline_table(source.view), "scores")
        if source.audit and session.dataset.name == SAMPLES:
            st.caption("The samples' references are model-labelled, so their baseline is not a human one.")
    elif has_truth:
        st.info(f"Too few images to score: that takes {MIN_SUPPORT}. Each caption is still checked for mistakes.")
    elif not (source.audit and source.audit.dataset.pictured):
        st.info("Scores need references or pictures, and this dataset has neither. Add its pictures on the Data page.")
    if len(report.methods):
        show_link("checkpoints", "Every checkpoint over its steps, and each method over its seeds", icon=TIMELINE)
    if notes := report.notes:
        st.expander(f"{counted(len(notes), 'note')} on the data and models", icon=":material/info:").markdown(
            _bullets(notes)
        )
    if scored or len(source.view.findings):
        _findings(source)
    if source.view.searched:
        show_table(context_table(SearchTables.of(source.view)), "context")
    if source.view.findings.empty and len((marked := picture_check.marked_table(source.view)).data):
        show_table(marked, "marked-things")
    if source.audit and (not scored or source.view.findings.empty or len(source.audit.image_ids) <= PAGE):
        _captions(source.audit, source.view)
    if scored:
        _details(source.view)
    if report.provenance["references"] or len(report.groups):
        st.caption(GENDER_NOTE)


def _captions(audit: Audit, view: View) -> None:
    """Show the captions themselves, where they are too few for findings. Those with a marked word come first."""
    found, marked = audit.search(), {model: audit.images(model=model, mistake="any") for model in view.models}
    names = shown_names(view.models)
    counts = [f"{names[model]} in {len(ids):,} of {view.report.images[model]:,}" for model, ids in marked.items()]
    if first := [image_id for ids in marked.values() for image_id in ids]:
        st.markdown(plain(f"A word is marked for {listed(counts)} pictures. Those come first."))
    ordered = replace(found, image_ids=list(dict.fromkeys([*first, *found.image_ids])))
    show_gallery(audit, ordered, view.styles, {}, "few", in_address=True)


def _findings(source: Source) -> None:
    st.subheader(
        "Strongest findings",
        anchor=False,
        help="Each family of tests is corrected by Benjamini-Hochberg. Hover over a finding for its own.",
    )
    findings = source.view.findings.to_dict("records")
    if not findings:
        st.info(NO_FINDING)
    with st.container(key="findings", gap=None):
        for number, finding in enumerate(findings[:FIRST_FINDINGS]):
            _finding(source, finding, number)
    if rest := findings[FIRST_FINDINGS:]:
        with st.expander(f"{len(rest)} more"), st.container(gap=None):
            for number, finding in enumerate(rest, FIRST_FINDINGS):
                _finding(source, finding, number)


def _finding(source: Source, finding: dict[str, Any], number: int) -> None:
    identity = f"{number}-{finding['sentence']}"  # A click from a page that is out of date opens no other finding.
    with st.container(key=f"finding-{number}", horizontal=True, wrap=False, vertical_alignment="center", gap="medium"):
        q = "q < 0.001" if finding["q"] < 0.001 else f"q = {finding['q']:.3f}"
        st.caption(KINDS.get(finding["kind"], ""), width=95)
        sentence = with_shown_names(finding["sentence"], source.view.models)
        st.markdown(plain(sentence), width="stretch", help=plain(f"{finding['test']}: {q}"))
        if finding["kind"] not in KINDS:  # A later release saved it, and has the chart.
            return
        if finding["kind"] == "shortcut":
            context = source.view.report.context
            split = context.loc[context["model"] == finding["model"], "split"].iloc[0] or "All splits"
            choices: Choices = {
                "scope": "Shortcuts",
                "searched": finding["model"],
                "part": split if source.audit else None,
            }
            show_link("confounders", "Pictures" if source.audit else "Chart", choices, icon=":material/ink_eraser:")
            return
        if finding["kind"] != "comparison":
            page, choices = _chart(source.view, finding)
            show_link(page, "Chart", choices, icon=":material/bar_chart:")
        elif st.button("Table", f"table-{identity}", type="tertiary", icon=":material/table:"):
            _against_others(source.view, finding["model"])
        if (
            source.audit
            and finding["kind"] != "method"
            and st.button("Pictures", f"pictures-{identity}", type="tertiary", icon=":material/image:")
        ):
            title = f"{KINDS.get(finding['kind'], 'A')} finding"
            show_evidence(source, of_finding(finding), title, sentence)


def _chart(view: View, finding: dict[str, Any]) -> tuple[str, Choices]:
    """Name the page that draws a finding, and the choices that bring it into view."""
    evidence = finding["evidence"]
    metric = view.report.metrics[evidence["worst"]].label if "worst" in evidence else None
    if finding["kind"] in ("gap", "group word"):
        column = evidence["group"].partition("=")[0]
        return "groups", {"column": column, "metric": metric, "view": "Words" if "word" in evidence else None}
    if finding["kind"] in ("slice", "method"):
        return "slices" if finding["kind"] == "slice" else "checkpoints", {"metric": metric}
    if finding["kind"] == "not found":
        return "bias", {"view": "Not found", "things": _in_context(evidence["thing"], view.report.not_found, "word")}
    if finding["kind"] == "gender":
        errors = view.report.gender_error
        concepts = _in_context(evidence["concept"], errors, "concept") if "concept" in evidence else []
        return "bias", {"view": "Gender error", "concepts": concepts}
    if finding["kind"] == "position":
        return "bias", {"view": "Hallucination and length"}
    if finding["kind"] == "cooccurrence":
        objects, words = grid_of(view, evidence["family"])
        return "cooccurrence", {
            "against": evidence["family"].capitalize(),
            "in": f"{finding['model']} minus the references",
            "objects": list(dict.fromkeys([evidence["named"], *objects[:7]])),
            "with": list(dict.fromkeys([evidence["word"], *words[:11]])),
        }
    uses = view.report.word_accuracy
    words = _in_context(evidence["word"], uses[uses["family"] == evidence["family"]], "word")
    return "bias", {"view": "Mistakes by word", "kind": evidence["family"], "words": words}


def _in_context(name: str, rows: pd.DataFrame, column: str) -> list[str]:
    """List the name, and the commonest others to set it against."""
    commonest = rows[rows[column] != ""].groupby(column)["n"].sum().nlargest(5).index
    return list(dict.fromkeys([name, *commonest]))


@st.dialog("Differences between models", width="large", position="right")
def _against_others(view: View, model: str) -> None:
    for number, other in enumerate(name for name in view.report.models if name != model):
        show_table(scores.differences_table(view, model, other), f"against-{number}")


def _details(view: View) -> None:
    every, differences, method = choose_tab(["All scores", "Differences between models", "How this was made"], "tab")
    with every:
        show_table(scores.full_table(view), "all-scores")
        with st.expander("What each metric means"):
            metrics = view.report.metrics.values()
            st.markdown("\n".join(f"- **{plain(metric.label)}**: {plain(metric.meaning)}" for metric in metrics))
    with differences:
        pairs = {f"{later} minus {earlier}": (later, earlier) for earlier, later in combinations(view.models, 2)}
        if pairs:
            pair = choose_listed("Pair", pairs, "pair", width=500)
            show_table(scores.differences_table(view, *pairs[pair]), "differences")
        else:
            st.info("Choose two models or more to compare them.")
    method.markdown(_bullets(view.report.describe()))


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)
