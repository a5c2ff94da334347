"""The top of every page that draws a report: where its figures come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from analysis.audit.audit import Audit
from analysis.audit.report import PARTS_MISSING, PARTS_UNKNOWN
from analysis.base.notes import SCORER_FAILED, counted
from analysis.charts.view import View
from analysis.data.samples import SAMPLES
from analysis.text.wordlists import GENDER_NOTE
from app.dashboard import address, audits
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_listed, choose_one, choose_several
from app.dashboard.widgets.menus import choose_common_images, choose_split, export_menu, open_menu, settings_menu
from app.dashboard.widgets.notices import note_models_left_out, show_notice, warn_of_changes
from app.dashboard.widgets.text import plain
from app.workspace.library import BUNDLED, saved_reports

KEY = "report"
SAVED = "Saved: "
FEW_IMAGES = 100
EXAMPLE = "women-also-snowboard"
REMARKS = {SAVED + BUNDLED["bundled-models"]: "They are of one seed; Training has more."}


@dataclass(frozen=True)
class Source:
    """The figures that a page draws, and the audit behind them."""

    view: View
    audit: Audit | None  # None for a saved report, which has no captions to drill down to.


def choose_source(session: Session, title: str, also: Sequence[str] = (), needs_captions: bool = True) -> Source | None:
    """Draw a page's title and top bar, and return the chosen figures. If there are none, say why and return None.

    `also` names what the page needs of the things that a report has only on request. A page that can do without
    captions opens on saved figures until the dataset has some, as every page does for the samples.
    """
    saved = _saved_reports(session)
    has_own_figures = session.results or (needs_captions and session.dataset.name != SAMPLES)
    options = [*([f"Dataset: {session.dataset.name}"] if has_own_figures else []), *saved]
    bar = st.container(key="top", horizontal=True, vertical_alignment="center")
    with bar:
        st.title(title, anchor=False, width="content")
        st.space("stretch")
        chosen = choose_listed("Figures from", options, KEY, what="the figures", width=325, **UNLABELLED)
        # This comes before the audit, which may be slow or fail: an upload is taken only by a run that reaches it.
        open_menu(session.workspace, lambda name: address.change({KEY: SAVED + name}))
    source: Source | None
    if chosen in saved:
        source = _saved(session, saved[chosen], bar)
        _explain(session, source, REMARKS.get(chosen, ""))
    else:
        source = _live(session, bar, also)
    if source:
        with bar:
            export_menu(source.view)
    return source


def offer_example() -> None:
    """Offer the bundled report that has groups, leakage and weak slices."""
    choices = {KEY: SAVED + BUNDLED[EXAMPLE]}
    st.button("See an example: Women Also Snowboard, by age", on_click=address.change, args=[choices], type="tertiary")


def chosen_saved_report(session: Session) -> tuple[str, Path]:
    """Return the saved report that the address names, with its file. With none, the file is the first report's."""
    saved = _saved_reports(session)
    name = address.get(KEY) or ""
    return (name, saved[name]) if name in saved else ("", next(iter(saved.values())))


def _saved_reports(session: Session) -> dict[str, Path]:
    return {SAVED + BUNDLED.get(name, name): path for name, path in saved_reports(session.workspace).items()}


def _live(session: Session, bar: st.delta_generator.DeltaGenerator, also: Sequence[str]) -> Source | None:
    if not session.results:
        show_notice(session, "", True)
        return None
    with bar:
        split = choose_split(session)
        extras = tuple(sorted({*settings_menu(session, scorers=True), *also}))
    choose_common_images(session, split)
    audit = audits.current_audit(session, split)
    if not audit.models:
        show_notice(session, "", True, split)
        return None
    note_models_left_out(session)
    warn_of_changes(session)
    report = audits.current_report(session, split, extras)
    for note in report.notes:
        if note.kind == SCORER_FAILED and note.fields.get("metric") not in also:
            st.warning(plain(note))
    return Source(View.of(report, session.styles), audit)


def _saved(session: Session, path: Path, bar: st.delta_generator.DeltaGenerator) -> Source:
    report = audits.saved_report(path)
    with bar:
        style = {"placeholder": "All its models", "width": 170, "wrap": False, **UNLABELLED}
        models = choose_several("Its models", report.models, "its-models", "the model", **style)
    return Source(View.of(report, session.styles, models), None)


def _explain(session: Session, source: Source, remark: str) -> None:
    made = source.view.report.provenance
    scope = plain(f"{made['dataset']}, {counted(made['images'], 'image')}")
    show_notice(session, f"**Saved figures** ({scope}), with no pictures behind them. {remark}", not session.results)
    for note in source.view.report.notes:
        if note.kind in (PARTS_MISSING, PARTS_UNKNOWN):
            st.info(plain(note), icon=":material/info:")


def choose_view(
    source: Source, views: Mapping[str, Callable[[Source], None]], key: str, start: int = 0, closing: str = GENDER_NOTE
) -> None:
    """Switch between a page's views, and draw the chosen one above the `closing` note."""
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = choose_one("View", list(views), key, start, **UNLABELLED)
        if source.audit:
            st.caption(":material/touch_app: Click a point, bar or cell to see the pictures behind it.")
    if source.audit and (images := len(source.audit.image_ids)) < FEW_IMAGES:
        st.caption(f"With {counted(images, 'image')}, few single words or objects have enough cases for a chart.")
    views[chosen](source)
    if closing:
        st.caption(closing)
