"""Bias: accuracy and gender error by concept, mistakes by word, and hallucination by length, down to the pictures."""

import pandas as pd
import streamlit as st

from analysis.audit.report import HUMAN
from analysis.base.notes import FEWER_CONCEPTS
from analysis.charts import bias, paragraphs, picture_check
from analysis.charts.chart import MOST_OVERLAID
from analysis.stats.intervals import MIN_SUPPORT
from analysis.text.wordlists import GENDER_NOTE
from app.dashboard import address
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_listed, choose_one, choose_some, choose_switch
from app.dashboard.widgets.evidence import show_with_evidence
from app.dashboard.widgets.exhibits import BROWSE, show_missing, show_table, show_too_few
from app.dashboard.widgets.notices import offer_check
from app.dashboard.widgets.source import Source, choose_source, choose_view
from app.dashboard.widgets.text import plain


def render(session: Session) -> None:
    if source := choose_source(session, "Bias"):
        made = source.view.report.provenance
        views = {"Word accuracy": _accuracy, "Gender error": _gender_error, "Mistakes by word": _words}
        views["Hallucination and length"], start = _length, "Word accuracy"
        if all(made["models"].get(model, {}).get("paragraphs") for model in source.view.styles):
            start = "Hallucination and length"  # Most of word accuracy is withheld for paragraphs.
        if not made["references"]:
            able = ("Mistakes by word", "Hallucination and length") if made["annotated"] else ()
            views = {name: draw if name in able else _needs_references for name, draw in views.items()}
        if "match_network" in made:
            views["Not found"] = _not_found
            start = start if made["references"] else "Not found"
        if source.audit:
            offer_check(session, source.audit)
        choose_view(source, views, "view", list(views).index(start), GENDER_NOTE if made["references"] else "")


def _needs_references(source: Source) -> None:
    st.info(
        "This view needs references: people's captions of the same images. Without them, a check against the pictures "
        "shows what was not found there, and Co-occurrence shows which words go with which objects."
    )


def _accuracy(source: Source) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice = _choose(source, "Concepts", source.view.report.concept_accuracy["concept"])
        shape, intervals = "Bars", True
        if len(choice.styles(source.view)) <= MOST_OVERLAID:
            shape = choose_one("Chart", ["Radar", "Bars"], "chart", size="large")
            intervals = choose_switch("Intervals", "intervals", True, disabled=shape == "Bars")
    for note in source.view.report.notes:
        if note.kind == FEWER_CONCEPTS:
            st.info(plain(note), icon=":material/info:")
    places = [*st.columns(2, gap="large"), *st.columns(2, gap="large")]
    for place, family in zip(places, bias.RADAR_FAMILIES, strict=True):
        with place:
            chart = bias.accuracy_chart(source.view, family, choice, shape == "Bars", intervals)
            if chart is None:
                _show_why_not(source, f"{family.capitalize()} accuracy", bias.DECIDING[family])
            else:
                show_with_evidence(source, chart, f"{family}-accuracy")


def _gender_error(source: Source) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice = _choose(source, "Concepts", source.view.report.gender_error["concept"])
    charts = bias.gender_error_charts(source.view, choice)
    if not charts:
        _show_why_not(source, "Gender error by concept", "gender_error")
    for place, (gender, chart) in zip(st.columns(2, gap="large"), charts.items(), strict=False):
        with place:
            show_with_evidence(source, chart, f"{gender}-error")
    if len((table := bias.gender_error_table(source.view)).data):
        show_table(table, "gender-error")


def _words(source: Source) -> None:
    words = source.view.report.word_accuracy
    with st.container(horizontal=True, vertical_alignment="bottom"):
        family = choose_listed("Kind of word", bias.MISTAKES, "kind", width=150)
        choice = _choose(source, "Words", words.loc[words["family"] == family, "word"])
    chart = bias.word_chart(source.view, family, choice)
    if chart is None:
        _show_why_not(source, bias.MISTAKES[family][0], bias.DECIDING[family])
    else:
        show_with_evidence(source, chart, "word-mistakes")


def _not_found(source: Source) -> None:
    for place, metric in zip(st.columns(2, gap="large"), picture_check.TITLES, strict=True):
        if chart := picture_check.score_chart(source.view, metric):
            with place:
                show_with_evidence(source, chart, metric)
    if len((table := picture_check.marked_table(source.view)).data):
        show_table(table, "marked-things")
    else:
        show_missing(table.title, source.view.why_withheld("unsupported_s") or "Every thing that is named was found.")
    if len(bias.marked_things(source.view)) or address.get("things"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            choice = _choose(source, "Things", source.view.report.not_found["word"])
        if chart := bias.not_found_chart(source.view, choice):
            show_with_evidence(source, chart, "not-found")
        else:
            show_missing(bias.NOT_FOUND, f"A share needs {MIN_SUPPORT} checked captions that name the thing.")


def _length(source: Source) -> None:
    view = source.view
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = choose_one("Measure", paragraphs.MEASURES, "measure")
        human = _wants_human(source)
    charts = {
        "position": ("Hallucination by position", paragraphs.position_chart(view, human)),
        "length": (f"{label} at matched length", paragraphs.length_chart(view, label, human)),
        "recall": (f"{label} against object recall", paragraphs.recall_chart(view, label, human)),
        "counts": ("Counts against the boxes", paragraphs.counts_chart(view, human)),
    }
    places = [*st.columns(2, gap="large"), *st.columns(2, gap="large")]
    for place, (key, (title, chart)) in zip(places, charts.items(), strict=True):
        with place:
            if chart is None:
                show_missing(title, paragraphs.why_missing(view, key))
            else:
                show_with_evidence(source, chart, key)
    if len((table := paragraphs.length_table(view)).data):
        show_table(table, "matched-length")


def _show_why_not(source: Source, title: str, metric: str) -> None:
    """Say why a chart has nothing to draw: its metric is withheld, or the other models have too few images."""
    withheld = source.view.why_withheld(metric)
    if metric not in source.view.report.metrics:
        show_missing(title, "This needs references: people's captions of the same images.")
    elif source.view.scored_on(metric).models:
        show_too_few(title, withheld or BROWSE)
    else:
        show_missing(title, withheld)


def _choose(source: Source, label: str, names: pd.Series) -> bias.Choice:
    chosen = choose_some(label, set(names) - {""}, label.lower(), f"The first {bias.SHOWN}")
    order = choose_listed("Order", bias.ORDERS, "order", width=190)
    return bias.Choice(chosen, order, _wants_human(source))


def _wants_human(source: Source) -> bool:
    meaning = "One reference scored against the others."
    return HUMAN in source.view.with_human and choose_switch(HUMAN, "human", help=meaning)
