"""Choosing the word to follow: by a click in any model's caption, or by typing it."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape

import streamlit as st

from analysis.audit.marks import Mark
from analysis.base.errors import CapLensError
from analysis.causal.words import Followed, Word, first_word, word_at
from analysis.data.contract import continuations_of
from analysis.text.alignment import SENTENCE_WORDS
from app.dashboard import address
from app.dashboard.audits import mistakes_in
from app.dashboard.background import ask, await_quick, show_unfinished
from app.dashboard.session import Session
from app.dashboard.widgets import caption_words
from app.dashboard.widgets.choices import choose_text
from app.dashboard.widgets.marks import first_mistake, kind_at
from app.dashboard.widgets.text import model_label, plain
from app.models.model import Model
from app.workflows.removal.picture import Inspection

TYPED, FOCUS = "event", "focus"  # In the address. The second is a model, a colon, and a word's place from 1.


def choose_followed(
    session: Session, models: Sequence[Model], inspection: Inspection, image_id: str | None
) -> tuple[dict[str, str], dict[str, Followed]]:
    """Show each model's caption, and return those that are written, with the word to follow in each."""
    marks_of = partial(mistakes_in, session, image_id)
    works = {
        model.name: ask(model, "whole caption", inspection.key, partial(inspection.caption, model)) for model in models
    }
    await_quick(works.values())
    captions = {name: work.result for name, work in works.items() if work.result is not None}
    owner, followed, problem = "", None, ""
    if typed := (address.get(TYPED) or "").strip():
        try:
            followed = Followed(Word.typed(typed))
        except CapLensError as error:
            problem = str(error)
    else:
        owner, followed = _clicked(captions, set(works), marks_of)
    for name, work in works.items():
        with st.container(gap=None, key=f"caption-{name}"):
            st.html(model_label(name, session.styles[name]))
            if name in captions:
                _show_caption(session, name, captions[name], marks_of(captions[name]), followed, name == owner)
            else:
                show_unfinished(work, f"caption-{name}")
    forms = plain(followed.word.describe_forms()) if followed else ""
    choose_text(
        "Click a word above, or type any word", TYPED, placeholder="Such as woman, then Enter", help=forms or None
    )
    if problem:
        st.warning(plain(problem))
    if followed is None:
        return captions, {}
    return captions, {name: followed if name == owner else Followed(followed.word) for name in captions}


def _clicked(
    captions: dict[str, str], models: set[str], marks_of: Callable[[str], list[Mark]]
) -> tuple[str, Followed | None]:
    """Find the clicked word and its model or, before any click, the first mistake or the most telling word."""
    if not (clicked := address.get(FOCUS)):
        if mistake := first_mistake(captions, marks_of):
            return mistake[0], Followed(word_at(captions[mistake[0]], mistake[1]))
        firsts = ((name, first_word(caption)) for name, caption in captions.items())
        return next(((name, word) for name, word in firsts if word), ("", None))
    name, _, place = clicked.rpartition(":")
    if name in models and name not in captions:
        return name, None
    if place not in map(str, range(1, len(continuations_of(captions.get(name, ""))) + 1)):
        raise address.Missing("the word", FOCUS, [clicked], "The captions on show have no such word.")
    return name, Followed(word_at(captions[name], int(place) - 1), int(place) - 1)


def _show_caption(
    session: Session, name: str, caption: str, marks: list[Mark], followed: Followed | None, is_owner: bool
) -> None:
    if not (places := continuations_of(caption)):
        st.html(escape(caption.strip()) or "<i>(empty caption)</i>")
        return
    spans = followed.word.places_in(caption) if followed else []
    selected = spans[0].start if spans else -1
    if is_owner and followed and followed.position is not None:
        selected = followed.position
    ends = [(len(prefix), len(prefix) + len(word)) for prefix, word in places]
    words = [caption_words.Word(*span, None, kind_at(marks, *span)) for span in ends]

    def remember(position: int) -> None:
        address.change({FOCUS: f"{name}:{position + 1}", TYPED: None})

    colour, is_paragraph = session.styles[name].colour, len(places) > SENTENCE_WORDS
    caption_words.show_caption_words(caption, words, selected, colour, is_paragraph, name, remember)
