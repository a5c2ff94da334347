"""A number field whose value is the one on screen."""

from typing import Any

import streamlit as st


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
