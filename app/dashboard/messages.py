"""What a form or an uploader has to say. It stays on the page until the visitor next clicks or enters something.

A page also draws itself again when a job or a model finishes. It does so with `redraw`, which keeps the messages.
"""

from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st


@dataclass
class _Messages:
    """One browser tab's messages, each by the place where it belongs."""

    contents: dict[str, Any] = field(default_factory=dict)
    shown: set[str] = field(default_factory=set)
    is_redrawing: bool = False


def leave_message(place: str, content: object) -> None:
    messages = _messages()
    messages.contents[place] = content
    messages.shown.discard(place)


def read_message(place: str) -> Any:
    """Return the message that was left at this place, or None, and count it as shown."""
    messages = _messages()
    messages.shown.add(place)
    return messages.contents.get(place)


def redraw() -> NoReturn:
    """Draw the page again, though the visitor has done nothing."""
    _messages().is_redrawing = True
    st.rerun()


def drop_shown_messages() -> None:
    """Drop the messages that have been shown, unless this run is a `redraw`. The shell calls this before each page."""
    messages = _messages()
    if not messages.is_redrawing:
        messages.contents = {place: each for place, each in messages.contents.items() if place not in messages.shown}
    messages.is_redrawing = False


def _messages() -> _Messages:
    return st.session_state.setdefault("messages", _Messages())
