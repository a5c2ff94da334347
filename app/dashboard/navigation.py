"""The pages, and going from one to another."""

import streamlit as st

# Module under `pages` (also the URL path): title and icon. The first is the front page.
PAGES = {
    "overview": ("Overview", "dashboard"),
    "browse": ("Browse", "grid_view"),
    "compare": ("Compare", "compare"),
    "bias": ("Bias", "radar"),
    "cooccurrence": ("Co-occurrence", "grid_on"),
    "confounders": ("Confounders", "ink_eraser"),
    "human_evaluation": ("Human evaluation", "how_to_vote"),
    "training": ("Training", "monitoring"),
    "causal_lab": ("Causal lab", "science"),
    "data": ("Data", "database"),
}


def page(name: str) -> st.Page:
    """The entry for a page. The shell draws its content, so that a page's imports wait for its first visit."""
    title, icon = PAGES[name]
    return st.Page(
        lambda: None, title=title, icon=f":material/{icon}:", url_path=name, default=name == next(iter(PAGES))
    )


def go_to(name: str, **choices: object) -> None:
    """Open a page with some widgets set, by their keys. Use it as a callback: `on_click=partial(go_to, ...)`."""
    st.session_state.update(choices)
    st.switch_page(page(name))
