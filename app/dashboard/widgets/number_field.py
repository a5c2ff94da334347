"""A number field whose value is the one on screen."""

import streamlit as st


def number_field(label: str, least: int, most: int, default: int, key: str, help: str | None = None) -> int | None:
    """Return the whole number in the field. If it is empty or out of range, say so beneath it and return None.

    Streamlit is given no range and no default. With them, the browser keeps a bad entry to itself and sends the last
    good number, so the next button acts on a number that nobody sees.
    """
    st.session_state.setdefault(key, default)
    with st.container(gap="xxsmall"):
        number = st.number_input(label, value=None, step=1, key=key, help=help)
        if number is not None and least <= number <= most:
            return number
        st.markdown(f":red[:small[Give a number from {least:,} to {most:,}.]]")
    return None
