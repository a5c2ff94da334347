"""The address in the browser's bar, which is the one source of what a page shows.

Pages read it with `get` and `get_all`, and alter it with `change`. The widgets in `widgets/choices.py` only mirror it.
Streamlit's own `bind="query-params"` is not used: it makes the widget the source, drops a value that is not among the
options without a word, and drops any parameter whose widget a run did not reach.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from analysis.base.errors import CapLensError

Value = str | int | Iterable[str] | None  # None, or an empty list, leaves the name out of the address.
Choices = Mapping[str, Value]

# These go along from one page to the next.
CARRIED = ("dataset", "models", "picture", "split", "common-images", "report", "its-models", "word-lists", "scorers")
PAGE_NUMBER = "page"  # Any other change starts again at the first page.
# Changing the name on the left drops those on the right, which would have lost their meaning.
DEPENDENTS = {
    "dataset": (
        "models",
        "picture",
        "split",
        "common-images",
        "report",
        "part",
        "shared",
        "method",
        "object",
        "asked",
        "group",
        "slice",
        "column",
        "metric",
        "worst",
        "like",
    ),
    "column": ("metric", "group-word"),
    "split": ("slice",),
    "other": ("better",),
    "models": ("model", "other", "in", "pair", "focus", "searched", "answerer", "group-word"),
    "report": ("its-models", "column", "metric"),
    "its-models": ("in", "pair", "concepts", "words", "objects", "with"),
    "references-only": ("model", "other", "mistake", "disagreement", "within", "boxes", "thing", "worst"),
    "picture": ("focus", "removed", "drawn"),
    "event": ("focus",),
    "object": ("followed",),
    "kind": ("words",),
    "against": ("with",),
    "words": ("y",),
    "asked": ("answerer", "size"),
    "part": ("searched", "answerer"),
    "size": ("answerer",),
    "answerer": ("setting", "wrong"),
    "sweep": ("metric",),
}


class Missing(CapLensError):
    """The address names something that is not there. The shell says so, and offers the address without it.

    `also` lists other names of the address that go with it.
    """

    def __init__(self, what: str, name: str, values: Iterable[str], cure: str = "", also: Iterable[str] = ()) -> None:
        self.name, self.values, self.also = name, list(values), list(also)
        quoted = ", ".join(f"“{value}”" for value in self.values)
        cure = cure or "There is none of that name here. It may have been removed or renamed."
        super().__init__(f"This link asks for {what} {quoted}. {cure}")


@dataclass
class _Address:
    """One browser tab's address."""

    page: str | None = None
    values: dict[str, list[str]] = field(default_factory=dict)
    changes: dict[str, list[str]] = field(default_factory=dict)  # All that were made since the visitor arrived.
    pinned: dict[str, str] = field(default_factory=dict)


def get(name: str) -> str | None:
    values = get_all(name)
    return values[-1] if values else None


def get_all(name: str) -> list[str]:
    return _address().values.get(name, [])


def whole() -> dict[str, list[str]]:
    return dict(_address().values)


def is_blank() -> bool:
    """Tell whether the visitor came to this page with no choice, and has made none."""
    return not (_address().values or _address().changes)


def change(choices: Choices) -> None:
    """Alter the address from the next run on, as one step of the browser's history. Call it from a callback."""
    _address().changes.update(_with_dependents(choices))


def pin(name: str, value: str) -> None:
    """Write a default that will not last, such as the newest study, into the address. It adds no step of history."""
    address = _address()
    if name not in address.values:
        address.values[name] = address.changes[name] = [value]
        address.pinned[name] = value


def take_pinned() -> dict[str, str]:
    """What this run has pinned. The shell sends it to the browser, since Streamlit can only add to the history."""
    address = _address()
    pinned, address.pinned = address.pinned, {}
    return pinned


def carried(choices: Choices) -> dict[str, list[str]]:
    """The parameters of a link to another page: the choices that go along, and then these."""
    values = {name: get_all(name) for name in CARRIED} | _with_dependents(choices)
    return {name: listed for name, listed in values.items() if listed}


def settle(page: str) -> None:
    """Read the browser's address, and write the callbacks' changes to it. The shell calls this before each page."""
    address, context = _address(), get_script_run_ctx()
    if page != address.page or (context and context.is_history_navigation):
        address.page = page
        address.changes.clear()
    # A quick second click is sent with the address from before the first, so earlier changes are applied again.
    arrived = {name: st.query_params.get_all(name) for name in st.query_params}
    address.values = {name: values for name, values in (arrived | address.changes).items() if values}
    if address.values != arrived:
        st.query_params.from_dict(address.values)


def _address() -> _Address:
    return st.session_state.setdefault("address", _Address())


def _with_dependents(choices: Choices) -> dict[str, list[str]]:
    listed = {name: _listed(value) for name, value in choices.items()}
    waiting = [name for name in listed if listed[name] != get_all(name)]
    dropped = [PAGE_NUMBER] if waiting else []
    while waiting:
        dependents = DEPENDENTS.get(waiting.pop(), ())
        dropped += dependents
        waiting += dependents
    return {name: [] for name in dropped} | listed


def _listed(value: Value) -> list[str]:
    if value is None:
        return []
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, str | int):
        return [str(value)]
    return list(value)
