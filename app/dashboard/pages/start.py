"""Start: what CapLens does, in one worked example, and the three ways on."""

from html import escape

import streamlit as st

from analysis.charts.names import shown_name
from analysis.data.opening import ERASED, Opening
from analysis.data.samples import SAMPLES, sample_dataset
from app.dashboard import address
from app.dashboard.navigation import show_link
from app.dashboard.session import Session
from app.dashboard.widgets.next_steps import ADD_PICTURES, BRING_RESULTS

WAYS_ON: list[tuple[str, str, str, address.Choices, str]] = [
    ("Add your model", "deployed_code", "models", {}, "Name a Hugging Face model, or an OpenAI-compatible endpoint."),
    ("Add your pictures", "add_photo_alternate", "data", ADD_PICTURES, "Photos are enough. They need no captions."),
    (
        "Bring a results file",
        "upload_file",
        "data",
        BRING_RESULTS,
        "Add the dataset that your model captioned, and then the file of its captions.",
    ),
]


def render(session: Session) -> None:
    st.title("Why did the captioner say that?", anchor=False)
    st.markdown("CapLens shows where an image captioner is biased, why, and what changes when the cause is removed.")
    _example(Opening.bundled())
    for column, (label, icon, page, choices, text) in zip(st.columns(len(WAYS_ON)), WAYS_ON, strict=True):
        with column.container(border=True, height="stretch", gap="xxsmall", key=f"way-on-{icon}"):
            show_link(page, f"**{label}**", choices, icon=f":material/{icon}:")
            st.caption(text)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Or look around first:", width="content")
        show_link(
            "overview", "Findings on COCO, for five small models", {"dataset": SAMPLES}, icon=":material/dashboard:"
        )


def _example(opening: Opening) -> None:
    before, after, verdict = st.container(key="example").columns([3, 3, 2], gap="medium")
    with before:
        st.image(sample_dataset().images.at[opening.image_id, "path"], width="stretch", alt="The photo")
        _caption("The model writes", opening.caption_before, opening.word)
    with after:
        st.image(ERASED, width="stretch", alt=f"The photo with the {opening.erased} erased")
        _caption(f"With the {opening.erased} erased", opening.caption_after, opening.word)
    with verdict:
        low, high = opening.controls
        st.markdown(f"**There is no {opening.word} here. The word comes from the {opening.erased}.**")
        st.markdown(
            f"Erasing the {opening.erased} takes the probability of “{opening.word}” from {opening.before:.0%} to "
            f"{opening.after:.0%}. Holes elsewhere in the photo leave it at {low:.0%} to {high:.0%}."
        )
        choices = {"dataset": SAMPLES, "picture": opening.image_id, "event": opening.word}
        show_link("confounders", "Try it yourself", choices, icon=":material/ink_eraser:")
        st.caption(f"{shown_name(opening.model)}, a bundled model. Photo: Middlebury (Scharstein et al. 2014).")


def _caption(lead: str, caption: str, word: str) -> None:
    marked = escape(caption).replace(word, f'<mark class="hallucinated"><b>{word}</b></mark>')
    st.html(f'<p class="opening"><small>{lead}</small>{marked}</p>')
