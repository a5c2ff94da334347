"""The menus in a page's top bar: the audit's split and settings, opening a saved report, and exporting."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from analysis.audit.report import MAX_MEGABYTES, SUFFIX
from analysis.charts.view import View
from analysis.export.report import report_html, report_zip
from analysis.text.wordlists import BUILT_IN
from app.dashboard import address
from app.dashboard.audits import COMMON_IMAGES, WORD_LISTS, differ_in_images
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_optional, choose_pills, choose_switch
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.uploaders import take_uploads
from app.workspace.library import WORD_LIST_MEGABYTES, add_report, add_word_lists, word_list_files
from app.workspace.workspace import Workspace

SPLIT = "split"
SCORERS = {"METEOR": "meteor", "SPICE": "spice", "LIC": "lic", "Weak slices": "slices"}


def choose_split(session: Session) -> str | None:
    splits = session.dataset.splits
    if len(splits) < 2 and not address.get(SPLIT):
        return None
    return choose_optional("Split", splits, SPLIT, placeholder="All splits", width=125, **UNLABELLED)


def choose_common_images(session: Session, split: str | None) -> None:
    """Offer to score all the chosen models on the same images, if theirs differ."""
    if differ_in_images(session, split):
        meaning = "The chosen models captioned different images. Keep only those that they all captioned."
        choose_switch("Common images only", COMMON_IMAGES, help=meaning)


def settings_menu(session: Session, scorers: bool) -> tuple[str, ...]:
    """Draw the menu of word lists and, with `scorers`, of what is made on request. Return what was chosen."""
    with st.popover("Settings", icon=":material/tune:"), st.container(width=400):
        names = list(word_list_files(session.workspace))
        choose_optional("Word lists", names, WORD_LISTS, placeholder="Built in")
        own = "Add your own: TOML like the built-in lists, or CHAIR's synonyms.txt"
        keep = partial(add_word_lists, session.workspace)
        _take_file(own, keep, lambda name: address.change({WORD_LISTS: name}), WORD_LIST_MEGABYTES)
        st.download_button(
            "The built-in lists, to edit",
            BUILT_IN.read_bytes,
            BUILT_IN.name,
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
        if not scorers:
            return ()
        label = "Add to the report. METEOR and SPICE are slow and need pycocoevalcap and Java; SPICE needs CoreNLP too."
        chosen = choose_pills(label, SCORERS, "scorers")
    return tuple(name for label, name in SCORERS.items() if label in chosen)


def open_menu(workspace: Workspace, opened: Callable[[str], None]) -> None:
    """Draw the menu that uploads a saved report. `opened` gets the name that the workspace lists it under."""

    def keep(name: str, content: bytes) -> str:
        return add_report(workspace, content, Path(name).stem, name)

    with st.popover("Open", icon=":material/folder_open:"), st.container(width=380):
        _take_file(f"A saved report ({SUFFIX}). The workspace keeps a copy.", keep, opened, MAX_MEGABYTES)


def export_menu(view: View) -> None:
    """Draw the menu that downloads the whole report."""
    files = (
        ("Web page", ".html", partial(report_html, view), "The whole audit in one file, to read or send."),
        ("Saved report", SUFFIX, view.report.to_bytes, "Opens here again, without the dataset."),
        ("Everything", ".zip", partial(report_zip, view), "Both, with each chart and table. Takes half a minute."),
    )
    with st.popover("Export", icon=":material/ios_share:"):
        for label, suffix, make, meaning in files:
            name = f"audit of {view.report.provenance['dataset']}{suffix}"
            with st.container(gap="xxsmall"):
                st.download_button(f"{label} ({suffix})", make, name, on_click="ignore", width="stretch")
                st.caption(meaning)


def _take_file(label: str, keep: Callable[[str, bytes], str], then: Callable[[str], None], megabytes: int) -> None:
    """Draw an uploader of one file. `then` gets the name that `keep` stored it under."""
    for refusal in take_uploads(label, keep, lambda names: then(names[0]), max_upload_size=megabytes):
        st.error(plain(refusal))
