"""Widgets that show a choice in the address, and change it. Each returns what the address says.

`name` is the choice's name in the address, and `style` goes to Streamlit's widget. A value that is not on offer raises
`Missing`, so a page never shows something other than its link asks for.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import streamlit as st

from analysis.charts.names import shown_names
from app.dashboard import address
from app.dashboard.address import PAGE_NUMBER, Missing
from app.dashboard.widgets.forms import is_within, typed_number
from app.dashboard.widgets.text import plain

UNLABELLED: dict[str, Any] = {"label_visibility": "collapsed"}


def mirror(name: str, value: object, write: Callable[[Any], address.Value]) -> dict[str, Any]:
    """Return the `key` and `on_change` of a widget that starts at `value`. `write` turns its value into the address's.

    When the address has moved without the widget, as after Back, the widget gets a new key. Setting its value would not
    do: a click that the browser sent meanwhile brings the old value back, which would pass for a new choice.
    """
    turn = st.session_state.get(f"choice-{name}", 0)
    if st.session_state.get(f"choice-{name}-{turn}", ...) != value:
        turn = st.session_state[f"choice-{name}"] = turn + 1
    key = f"choice-{name}-{turn}"

    def on_change() -> None:
        # The browser may still send a widget that has been replaced. Unless it was touched, that is no choice.
        if st.session_state.get(f"choice-{name}", 0) == turn or st.session_state[key] != value:
            address.change({name: write(st.session_state[key])})

    return {"key": key, "on_change": on_change}


def selection(key: str, part: str, on_select: Callable[[Any], object]) -> dict[str, Any]:
    """Return the `key` and `on_select` of a chart that reports the first item in this part of a selection, once.

    A chart keeps its selection, and would ignore a second click on the same mark. So each report gives it a new key.
    """
    reports = st.session_state.get(f"{key}-reports", 0)

    def report() -> None:
        is_replaced = st.session_state.get(f"{key}-reports", 0) != reports  # The browser may still send it.
        if not is_replaced and (items := st.session_state[f"{key}-{reports}"].selection.get(part)):
            on_select(items[0])
            st.session_state[f"{key}-reports"] = reports + 1

    return {"key": f"{key}-{reports}", "on_select": report}


def choose_one(label: str, options: Iterable[str], name: str, start: int = 0, **style: Any) -> str:
    """Offer a few options side by side, and return the chosen one."""
    options = list(options)
    chosen = address.get(name) or options[start]
    _require(f"the {label.lower()}", name, [chosen], options)
    widget = mirror(name, chosen, _unless(options[start]))
    st.segmented_control(label, options, default=chosen, required=True, **widget, **_spelled(options) | style)
    return chosen


def choose_tab(labels: Sequence[str], name: str) -> Sequence[st.delta_generator.DeltaGenerator]:
    """Draw tabs, and keep the open one in the address."""
    chosen = address.get(name) or labels[0]
    _require("the tab", name, [chosen], labels)
    widget = mirror(name, chosen, _unless(labels[0]))
    st.session_state.setdefault(widget["key"], chosen)  # Another `default` would make new tabs, and empty their forms.
    return st.tabs(labels, **widget)


def choose_word(label: str, options: Iterable[str], name: str) -> str:
    """Offer some lower-case words, shown with a capital, and return the chosen one."""
    return choose_one(label, [option.capitalize() for option in options], name, size="large").lower()


def choose_listed(label: str, options: Iterable[str], name: str, start: int = 0, what: str = "", **style: Any) -> str:
    """Offer a drop-down list. `what` names a value in the message that it is missing, as "the dataset" does."""
    options = list(options)
    chosen = address.get(name) or options[start]
    listed = _including(options, [chosen])
    st.selectbox(
        label,
        listed,
        listed.index(chosen),
        **mirror(name, chosen, _unless(options[start])),
        **_spelled(options) | style,
    )
    _require(what or f"the {label.lower()}", name, [chosen], options)
    return chosen


def choose_optional(label: str, options: Iterable[str], name: str, what: str = "", **style: Any) -> str | None:
    """Offer a drop-down list that may be left empty. With `accept_new_options`, any text will do."""
    options = list(options)
    chosen = address.get(name) or None
    asked = [chosen] if chosen else []
    widget = mirror(name, chosen, _unless(None))
    st.session_state[widget["key"]] = chosen  # A list can be cleared only if it has no default.
    st.selectbox(label, _including(options, asked), index=None, **widget, **_spelled(options) | style)
    if not style.get("accept_new_options"):
        _require(what or f"the {label.lower()}", name, asked, options)
    return chosen


def choose_several(label: str, options: Iterable[str], name: str, what: str = "", **style: Any) -> list[str]:
    """Offer a list from which any number of options can be chosen."""
    options = list(options)
    chosen = _draw_several(label, options, name, **style)
    _require(what or f"the {label.lower()}", name, chosen, options)
    return chosen


def choose_some(label: str, options: Iterable[str], name: str, placeholder: str = "The commonest") -> list[str]:
    """Offer the terms that a chart can draw. Other models or splits may lack some, so that is only remarked on."""
    options = sorted(options)
    with st.container(gap="xxsmall"):
        chosen = _draw_several(label, options, name, placeholder=placeholder)
        if absent := [term for term in chosen if term not in options]:
            st.caption(plain(f"Not in these figures: {', '.join(absent)}."))
    if absent and absent == chosen:
        raise Missing(f"the {label.lower()}", name, absent, "These figures have no such row or column.")
    return [term for term in chosen if term in options]


def choose_pills(label: str, options: Iterable[str], name: str, usual: Sequence[str] = (), **style: Any) -> list[str]:
    """Offer a few options side by side, of which any number can be chosen. A choice outlasts the usual ones."""
    options = list(options)
    chosen = chosen_pills(name, usual)
    _require("the choice", name, chosen, options)
    st.pills(label, options, selection_mode="multi", default=chosen, **mirror(name, chosen, pills_value), **style)
    return chosen


def chosen_pills(name: str, usual: Sequence[str]) -> list[str]:
    values = address.get_all(name)
    return [value for value in dict.fromkeys(values) if value] if values else list(usual)


def pills_value(picked: Sequence[str]) -> address.Value:
    """Write a choice of pills for the address. An empty value means none, since no value means the usual ones."""
    return list(picked) or ""


def choose_switch(label: str, name: str, usual: bool = False, **style: Any) -> bool:
    on = switched_on(name, usual)
    st.toggle(label, on, **mirror(name, on, _unless(usual)), **style)
    return on


def switched_on(name: str, usual: bool = False) -> bool:
    text = (address.get(name) or str(usual)).lower()
    if text not in ("true", "false"):
        raise Missing(name, name, address.get_all(name), "It takes true or false.")
    return text == "true"


def choose_text(label: str, name: str, **style: Any) -> str:
    text = address.get(name) or ""
    st.text_input(label, text, **mirror(name, text, _unless("")), **style)
    return text


def choose_number(label: str, name: str, low: int, high: int, usual: int, step: int = 1, **style: Any) -> int:
    """Ask for a whole number. One out of range stays in the field, and stops the page with a message."""
    typed = _number(label, name, usual)
    widget = mirror(name, typed, lambda number: None if number in (usual, None) else f"{number:.15g}")
    typed_number(label, typed, step, **widget, **style)
    return _in_range(label, name, typed, low, high)


def choose_on_slider(label: str, name: str, low: int, high: int, usual: int, **style: Any) -> int:
    number = _in_range(label, name, _number(label, name, usual), low, high)
    st.slider(label, low, high, number, **mirror(name, number, _unless(usual)), **style)
    return number


def choose_page(pages: int) -> int:
    """Offer the pages of a long list, and return the chosen one, counted from 1."""
    page = _in_range("Page", PAGE_NUMBER, _number("Page", PAGE_NUMBER, 1), 1, max(pages, 1))
    if pages > 1:
        st.pagination(pages, default=page, width=pager_width(pages), **mirror(PAGE_NUMBER, page, _unless(1)))
    return page


def pager_width(pages: int) -> int:
    """Return the width in pixels that a pager needs. Left to itself, Streamlit's shrinks to "1 … 4"."""
    return 40 * (min(pages, 7) + 3)


def _number(label: str, name: str, usual: int) -> float:
    try:
        number = float(address.get(name) or usual)
    except ValueError:
        number = float("nan")
    if not abs(number) < 2**53:  # The browser holds no larger number exactly.
        raise Missing(label.lower(), name, address.get_all(name), "That is not a number that it takes.")
    return number


def _in_range(label: str, name: str, number: float, low: int, high: int) -> int:
    if not is_within(number, low, high):
        cure = f"{label} takes a whole number from {low:,} to {high:,}."
        raise Missing(label.lower(), name, address.get_all(name), cure)
    return int(number)


def _draw_several(label: str, options: Sequence[str], name: str, **style: Any) -> list[str]:
    chosen = chosen_pills(name, ())
    st.multiselect(
        label, _including(options, chosen), chosen, **mirror(name, chosen, list), **_spelled(options) | style
    )
    return chosen


def _spelled(options: Sequence[str]) -> dict[str, Any]:
    """Make the style that shows an option which is one of the papers' models in their spelling."""
    names = shown_names(options)
    return {"format_func": lambda option: names.get(option, option)}


def _unless(usual: object) -> Callable[[Any], address.Value]:
    """Make the function that writes a widget's value for the address, and leaves the `usual` value out."""
    return lambda value: None if value == usual else value


def _including(options: Sequence[str], chosen: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*options, *chosen]))


def _require(what: str, name: str, chosen: Sequence[str], options: Sequence[str]) -> None:
    if absent := [value for value in chosen if value not in options]:
        raise Missing(what, name, absent)
