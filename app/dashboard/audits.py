"""Audits and reports, cached so that a click does not count the captions again. All visitors share them.

They are kept in memory, and in the workspace for the first visit after a restart.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import streamlit as st

from analysis.audit.audit import Audit
from analysis.audit.marks import Mark
from analysis.audit.report import Report
from analysis.base.errors import CapLensError
from analysis.base.packing import pack_json, through_cache, unpack_json
from analysis.data.dataset import Dataset
from analysis.text.wordlists import WordLists, load_word_lists
from app.dashboard import address
from app.dashboard.session import Session
from app.dashboard.widgets.choices import switched_on
from app.workflows.audits import narrowed_to
from app.workflows.cached_audits import cache_of, cached_audit, pack_report, report_name, unpack_report
from app.workflows.removal.search_results import Searches, stored_searches, with_searches
from app.workspace.counts import CountCache
from app.workspace.library import open_word_lists, word_list_files
from app.workspace.workspace import StoredResults, Workspace

WORD_LISTS, COMMON_IMAGES, MASK = "word-lists", "common-images", "mask"  # Their names in the address.
AFTER_PAGE = "after the page"  # The name of the threads that do what no page has to wait for.
PAGE_SECONDS = 5  # How long such a thread lets the page go first.


@dataclass(frozen=True)
class _Scope:
    """A scope holds all that an audit depends on, and so is its key in the caches."""

    workspace: Workspace
    dataset_key: str
    revision: str
    results: tuple[StoredResults, ...]
    split: str | None
    word_lists: str
    common_images: bool


def chosen_lists(session: Session) -> Path | None:
    """Find the file of the word lists that were chosen in place of the built-in ones."""
    if not (name := address.get(WORD_LISTS)):
        return None
    if (path := word_list_files(session.workspace).get(name)) is None:
        raise address.Missing("the word lists", WORD_LISTS, [name])
    return path


def current_word_lists(session: Session) -> WordLists:
    path = chosen_lists(session)
    return _word_lists(path, path.stat().st_mtime_ns) if path else load_word_lists()


def current_audit(session: Session, split: str | None = None) -> Audit:
    """Audit the chosen models' captions of the chosen dataset. `audit.models` may be empty."""
    scope = _scope(session, split)
    audit = _audit(_counted(scope, session), session.dataset, current_word_lists(session))
    return audit if scope.common_images else narrowed_to(audit, scope.results, split)


def current_report(session: Session, split: str | None, extras: tuple[str, ...]) -> Report:
    """Score the chosen models' captions, and add what searches for their shortcuts found.

    `extras` names what is made on request: some metrics, and "slices".
    """
    scope, masked = _scope(session, split), (address.get(MASK) or "") if "lic" in extras else ""
    report = _report(scope, extras, masked, session, current_audit(session, split))
    if not (searches := stored_searches(session.workspace, session.dataset.name, split, session.hidden)):
        return report
    return _with_searches(scope, extras, masked, tuple(run.number for run in searches.values()), report, searches)


def count_unchecked(session: Session, split: str | None, audit: Audit) -> int:
    """Count the captions of `current_audit` that have a picture, and have not been checked against it."""
    return _unchecked(_scope(session, split), session, audit)


def differ_in_images(session: Session, split: str | None) -> bool:
    """Tell whether one of the chosen models lacks an image that another captioned."""
    captioned = _captioned(session, split)
    return bool((captioned != captioned.any(axis=0)).any())


def image_audit(session: Session, image_id: str) -> Audit:
    """Audit one image with no model, which is enough to mark any caption of it."""
    lists = current_word_lists(session)
    return _image_audit(
        session.workspace, session.dataset_key, session.revision, image_id, lists.name, session.dataset, lists
    )


def mistakes_in(session: Session, image_id: str | None, caption: str) -> list[Mark]:
    """Mark what is wrong with any caption of one of the dataset's images. An upload has nothing to be judged by."""
    return [mark for mark in image_audit(session, image_id).marks(caption, image_id) if mark.kind] if image_id else []


def saved_report(path: Path) -> Report:
    return _saved(path, path.stat().st_mtime_ns)


def _scope(session: Session, split: str | None) -> _Scope:
    results = tuple(session.results.values())
    lists = current_word_lists(session)
    common = switched_on(COMMON_IMAGES) and differ_in_images(session, split)
    if common and not _captioned(session, split).all(axis=0).any():
        raise CapLensError("These models have no image in common. Leave one out, or switch off “Common images only”.")
    return _Scope(session.workspace, session.dataset_key, session.revision, results, split, lists.name, common)


def _cache(scope: _Scope, dataset: Dataset, lists: WordLists) -> CountCache | None:
    key, revision = scope.dataset_key, scope.revision
    return cache_of(scope.workspace, dataset, key, revision, scope.results, scope.split, lists, scope.common_images)


def _after_page(work: Callable[[], object]) -> None:
    """Do some work in a thread of its own, once the page that is being drawn has been sent."""
    page = threading.current_thread()

    def wait_and_work() -> None:
        page.join(PAGE_SECONDS)
        with suppress(CapLensError):  # A page that needs the work will meet the same error, and show it.
            work()

    threading.Thread(target=wait_and_work, name=AFTER_PAGE, daemon=False).start()


def _captioned(session: Session, split: str | None) -> np.ndarray:
    """Mark the images of a split that each chosen model captioned, shaped (model, image), for those with any."""
    captioned = np.zeros((len(session.results), len(session.dataset)), bool)
    for own, results in zip(captioned, session.results.values(), strict=True):
        own[_rows(session.workspace, results, session.dataset)] = True
    if split:
        captioned &= (session.dataset.images["split"] == split).to_numpy()
    return captioned[captioned.any(axis=1)]


def _counted(scope: _Scope, session: Session) -> _Scope:
    """Widen a scope to the models that are counted with it. With common images, a further one could take some away."""
    return scope if scope.common_images else replace(scope, results=_counted_together(session))


def _counted_together(session: Session) -> tuple[StoredResults, ...]:
    """List the chosen models, and the usual ones that add no image and so change no score. They share one count."""
    candidates = *session.usual, *session.results.values()
    rows = {results: _rows(session.workspace, results, session.dataset) for results in candidates}
    covered = np.zeros(len(session.dataset), bool)
    for results in session.results.values():
        covered[rows[results]] = True
    return tuple(results for results in rows if covered[rows[results]].all())


@st.cache_resource(max_entries=32, show_spinner=False)
def _rows(workspace: Workspace, results: StoredResults, _dataset: Dataset) -> np.ndarray:
    return _dataset.images.index.get_indexer(workspace.captions(results).index)


@st.cache_resource(max_entries=4, show_spinner="Reading the captions")
def _audit(scope: _Scope, _dataset: Dataset, _lists: WordLists) -> Audit:
    kept = _cache(scope, _dataset, _lists)
    return cached_audit(kept, scope.workspace, _dataset, scope.results, scope.split, _lists, scope.common_images)


@st.cache_resource(max_entries=8, show_spinner="Scoring", show_time=True)
def _report(scope: _Scope, extras: tuple[str, ...], masked: str, _session: Session, _counts: Audit) -> Report:
    kept = _cache(_counted(scope, _session), _session.dataset, _counts.word_lists)
    name = report_name([results.model for results in scope.results], extras, masked)
    if kept and name and (arrays := kept.read(name)):
        _after_page(_counts.report)  # It leaves the counts and resamples that the next click may need.
        return unpack_report(arrays)
    external = [extra for extra in extras if extra != "slices"]
    report = _counts.report(external=external, slices="slices" in extras, masked=masked.split(","))
    if kept and name:
        _after_page(lambda: kept.write(name, pack_report(report)))
    return report


@st.cache_resource(max_entries=8, show_spinner=False)
def _with_searches(
    scope: _Scope, extras: tuple[str, ...], masked: str, numbers: tuple[int, ...], _report: Report, _searches: Searches
) -> Report:
    return with_searches(_report, _searches)


@st.cache_resource(max_entries=16, show_spinner=False)
def _image_audit(
    workspace: Workspace, key: str, revision: str, image_id: str, word_lists: str, _dataset: Dataset, _lists: WordLists
) -> Audit:
    audit, grounding = Audit(_dataset.subset([image_id]), {}, _lists), workspace.grounding(key)
    return audit.with_grounding(grounding) if grounding else audit


@st.cache_resource(max_entries=16, show_spinner=False)
def _unchecked(scope: _Scope, _session: Session, _counts: Audit) -> int:
    return through_cache(
        _cache(scope, _session.dataset, _counts.word_lists),
        "unchecked",
        make=lambda: len(_counts.checkable(unchecked=True)),
        pack=lambda count: {"count": pack_json(count)},
        unpack=lambda arrays: int(unpack_json(arrays["count"])),
    )


@st.cache_resource(max_entries=4, show_spinner=False)
def _saved(path: Path, modified: int) -> Report:
    return Report.open(path)


@st.cache_resource(max_entries=4, show_spinner=False)
def _word_lists(path: Path, modified: int) -> WordLists:
    return open_word_lists(path)
