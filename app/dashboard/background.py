"""Running models beside a page, so that a slow one shows its progress and holds up nothing else.

A page asks for the same work on every run. It starts the first time, and its result is remembered for all visitors.
"""

import logging
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import streamlit as st

from analysis.base.errors import CapLensError
from analysis.base.memory import settle_imports
from analysis.base.progress import Progress
from app.dashboard.messages import redraw
from app.dashboard.widgets.text import plain
from app.models.model import Model

REMEMBERED = 512
QUICK_SECONDS = 1.5  # A page waits this long for new work, since a bar that comes and goes would only flicker.
REFRESH_SECONDS = 1
UNWATCHED_SECONDS = 10  # Work that no page has asked about for this long stops at its next step.

Result = TypeVar("Result")


class _Unwatched(BaseException):
    """Stops work that no page waits for. It is no `Exception`, so that no model takes it for a fault of its own."""


class Work(Generic[Result]):
    """One piece of a model's work. When it has finished, it has a `result` or a `problem`."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.result: Result | None = None
        self.problem = ""
        self.position = ("Waiting for the model", 0, 0)
        self.started = self.watched = time.monotonic()
        self.finished = threading.Event()

    def run(self, task: Callable[[Progress], Result], queue: threading.Lock) -> None:
        try:
            with queue:
                self._report("Starting", 0, 0)
                self.result = task(self._report)
        except _Unwatched:
            _forget(self)
        except CapLensError as error:
            self.problem = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A model's work failed")
            self.problem = f"The model stopped on {type(error).__name__}. The server's terminal has the details."
        finally:
            self.finished.set()

    def _report(self, doing: str, done: int, total: int) -> None:
        if time.monotonic() - self.watched > UNWATCHED_SECONDS:
            raise _Unwatched
        self.position = (doing, done, total)


_LOCK = threading.Lock()
_works: OrderedDict[Hashable, Work[Any]] = OrderedDict()
_queues: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)


def ask(model: Model, purpose: str, subject: Hashable, task: Callable[[Progress], Result]) -> Work[Result]:
    """Start `task` in a thread, unless the model has it under way or done for this purpose and subject.

    A model's work for one purpose queues up, so what a visitor has clicked past is dropped before it starts.
    """
    key = (model.identity, purpose, subject)
    with _LOCK:
        if key not in _works:
            _works[key] = Work(key)
            threading.Thread(target=_works[key].run, args=[task, _queues[key[:2]]], daemon=True).start()
        _works.move_to_end(key)
        while len(_works) > REMEMBERED:
            _works.popitem(last=False)
        _works[key].watched = time.monotonic()
        return _works[key]


def await_quick(works: Iterable[Work[Any]]) -> None:
    """Give work that has only just started a moment to finish."""
    for work in list(works):
        work.finished.wait(max(0, work.started + QUICK_SECONDS - time.monotonic()))


def show_unfinished(work: Work[Any], key: str) -> None:
    """Show the progress of work that has no result, and draw the page again when it ends. Or show why it failed."""
    if not work.problem:
        with st.container(key=f"working-{key}"):
            _show_progress(work)
        return
    st.warning(plain(work.problem), icon=":material/error:")
    st.button("Try again", key=f"again-{key}", on_click=_forget, args=[work], icon=":material/refresh:")


@contextmanager
def working(task: str) -> Iterator[Progress]:
    """Show a spinner for work that the page cannot go on without, and a bar if it can count its steps."""
    bar = st.empty()  # Emptying a container that holds a spinner can blank the whole page.

    def report(step: str, done: int, total: int) -> None:
        bar.progress(min(done / total, 1), plain(f"{step}: {done:,} of {total:,}"))

    try:
        with st.spinner(task, show_time=True):
            yield report
    finally:
        bar.empty()


@st.fragment(run_every=REFRESH_SECONDS)
def _show_progress(work: Work[Any]) -> None:
    if work.finished.is_set():
        redraw()
    settle_imports()  # Or collecting after each refresh takes most of the time from work that is importing torch.
    work.watched = time.monotonic()
    doing, done, total = work.position
    count = f": {done:,} of {total:,}" if total > 1 else ""
    st.progress(
        min(done / total, 1.0) if total else 0.0, plain(f"{doing}{count} ({work.watched - work.started:.0f} s)")
    )


def _forget(work: Work[Any]) -> None:
    with _LOCK:
        if _works.get(work.key) is work:
            del _works[work.key]
