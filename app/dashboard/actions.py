"""Widgets that change something. Each acts on the thing that it was drawn for, and once.

A plain `st.button` does neither. It is known by its label, so a click from a page that is out of date lands on whatever
now has that label. And a second click stops the first run half way, and starts another beside it.
"""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, Self, TypeVar

import streamlit as st

from analysis.base.errors import CapLensError
from app.dashboard.widgets.text import plain

Result = TypeVar("Result")


@dataclass
class _Actions:
    """One browser tab's actions. A run that was told to stop can still write here, but not to `st.session_state`."""

    acting: threading.Lock = field(default_factory=threading.Lock)
    turns: Counter[str] = field(default_factory=Counter)
    sequels: list[Callable[[], object]] = field(default_factory=list)


def show_failure(error: CapLensError) -> None:
    st.toast(plain(error), icon=":material/error:", duration="infinite")


@dataclass(frozen=True)
class Turn:
    """One use of a widget that acts. The next use has another key, so what the browser sends late is ignored."""

    actions: _Actions
    identity: str
    number: int

    @classmethod
    def of(cls, subject: object) -> Self:
        """Return this tab's next turn at `subject`, which is known by its `repr`."""
        identity = hashlib.sha256(repr(subject).encode()).hexdigest()[:16]
        actions = _actions()
        return cls(actions, identity, actions.turns[identity])

    @property
    def key(self) -> str:
        return f"{self.identity}-{self.number}"

    def take(
        self,
        action: Callable[[], Result],
        then: Callable[[Result], object] | None,
        failed: Callable[[CapLensError], object] = show_failure,
    ) -> NoReturn:
        """Call `action`, unless another run has taken this turn, and draw the page again. See `action_button`."""
        actions = self.actions
        with actions.acting:
            if actions.turns[self.identity] == self.number:
                actions.turns[self.identity] += 1
                try:
                    result = action()
                except CapLensError as error:
                    actions.sequels.append(partial(failed, error))
                else:
                    if then:
                        actions.sequels.append(partial(then, result))
        st.rerun()


def single_click(key: str) -> str:
    """Mark a button's key, so that the browser drops the second click of a double click on it (see dashboard.js)."""
    return f"single-click-{key}"


def action_button(
    label: str,
    subject: object,
    action: Callable[[], Result],
    then: Callable[[Result], object] | None = None,
    failed: Callable[[CapLensError], object] = show_failure,
    button: Callable[..., bool] = st.button,
    **style: Any,
) -> None:
    """Draw a button that calls `action`, and then draws the whole page again.

    `subject` identifies what it acts on, by its `repr`. A click counts only while the page still draws this label for
    this subject. `action` must not call Streamlit. Its result goes to `then`, or its error to `failed`, before the page
    is drawn again: like callbacks, these may set widgets and change the address. In a form, pass
    `button=st.form_submit_button`.
    """
    turn = Turn.of((label, subject))
    if button(label, key=single_click(turn.key), **style):
        turn.take(action, then, failed)


def finish_actions() -> None:
    """Wait for an action that an earlier run began, and call what follows it. The shell does so before each page."""
    actions = _actions()
    with actions.acting:
        while actions.sequels:
            try:
                actions.sequels[0]()  # It stays listed until it is through, in case this run is stopped too.
            except CapLensError as error:
                show_failure(error)
            except Exception:
                del actions.sequels[0]
                raise
            del actions.sequels[0]


def _actions() -> _Actions:
    return st.session_state.setdefault("actions", _Actions())
