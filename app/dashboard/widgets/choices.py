"""Small choices that are kept in the URL."""

from collections.abc import Iterable, Sequence
from typing import Any

import streamlit as st


def choose_one(label: str, options: Sequence[str], key: str, start: int = 0, **style: Any) -> str:
    first = options[start]
    return st.segmented_control(label, options, default=first, required=True, key=key, bind="query-params", **style)


def choose_word(label: str, options: Iterable[str], key: str) -> str:
    """One of some lower-case words, which are shown with a capital."""
    return choose_one(label, [option.capitalize() for option in options], key, size="large").lower()


def choose_some(label: str, options: Iterable[str], key: str) -> list[str]:
    return st.multiselect(label, sorted(options), key=key, bind="query-params", placeholder="The commonest")
