"""Forms that change the workspace, and the fields for paths and numbers."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from analysis.base.errors import CapLensError
from app.dashboard.actions import action_button
from app.dashboard.messages import leave_message, read_message
from app.dashboard.widgets.text import plain
from app.dashboard.widgets.uploaders import release
from app.workspace.workspace import Outcome


class Form:
    """A form that is emptied when it succeeds, and keeps what was entered when it fails.

    A `quiet` one reports only failures, because its success takes the visitor elsewhere.
    """

    def __init__(self, name: str, quiet: bool = False) -> None:
        self.name, self._quiet = name, quiet
        self._round = st.session_state.get(f"{name}-round", 0)
        self._uploaders: list[str] = []

    def key(self, field: str) -> str:
        """Return a widget's key. Only a new key empties a widget, so it changes with each success."""
        return f"{self.name}-{field}-{self._round}"

    def uploader(self, label: str, field: str, **style: Any) -> Any:
        self._uploaders.append(self.key(field))
        return st.file_uploader(label, key=self.key(field), **style)

    def show_outcome(self) -> None:
        """Say what the last press did."""
        outcome: Sequence[Outcome] | str = read_message(self.name) or []
        with st.container():
            if isinstance(outcome, str):
                st.error(plain(outcome), icon=":material/error:")
                return
            for done in outcome:
                st.success(plain(done.summary), icon=":material/check:")
                if done.notes:
                    st.warning("\n".join(f"- {plain(note)}" for note in done.notes))

    def submit(
        self,
        label: str,
        subject: object,
        action: Callable[[], Sequence[Outcome]],
        then: Callable[[Sequence[Outcome]], object] | None = None,
        button: Callable[..., bool] = st.form_submit_button,
        **style: Any,
    ) -> None:
        """Draw the submit button. The arguments are those of `action_button`."""

        def succeeded(outcomes: Sequence[Outcome]) -> None:
            for key in self._uploaders:
                release(st.session_state.get(key))
            leave_message(self.name, [] if self._quiet else outcomes)
            st.session_state[f"{self.name}-round"] = self._round + 1
            if then:
                then(outcomes)

        def failed(error: CapLensError) -> None:
            leave_message(self.name, str(error))

        with st.spinner("Working"):
            action_button(label, subject, action, succeeded, failed, button, type="primary", **style)


def typed_path(typed: str) -> Path | None:
    """Read the path in a text field, without the quotation marks that Windows's "Copy as path" adds."""
    text = typed.strip().strip("\"'")
    return Path(os.path.expanduser(text)) if text else None


def typed_number(label: str, start: float, step: int, key: str, **style: Any) -> float | None:
    """Draw a number field, and return whatever it holds, or None if it is empty.

    Streamlit is given no range, no default and no whole-number type. With them, the browser keeps a bad entry to itself
    and sends the last good number, so the next button acts on a number that nobody sees.
    """
    st.session_state.setdefault(key, float(start))
    return st.number_input(label, value=None, step=float(step), format="%.15g", key=key, **style)


def is_within(number: float, least: int, most: int) -> bool:
    """Tell whether a number is whole and in range."""
    return least <= number <= most and number == int(number)


def number_field(label: str, least: int, most: int, default: int, key: str, help: str | None = None) -> int | None:
    """Return the whole number in a form's field. If it has none in range, say so beneath it and return None."""
    with st.container(gap="xxsmall"):
        number = typed_number(label, default, 1, key, help=help)
        if number is not None and is_within(number, least, most):
            return int(number)
        st.markdown(f":red[:small[Give a whole number from {least:,} to {most:,}.]]")
    return None
