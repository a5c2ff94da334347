"""Choosing the word to follow: by a click in any model's caption, or by typing it."""

from collections.abc import Sequence
from functools import partial
from html import escape

import streamlit as st

from analysis.audit.marks import Mark, first_fault, kind_at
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
from app.dashboard.widgets.gallery import MISTAKE_OF
from app.dashboard.widgets.text import model_label, plain
from app.models.model import Model
from app.workflows.removal.picture import Inspection

TYPED, FOCUS = "event", "focus"  # In the address. The second is a model, a colon, and a word's place from 1.


def choose_followed(
    session: Session, models: Sequence[Model], inspection: Inspection, image_id: str | None
) -> tuple[dict[str, str], dict[str, Followed]]:
    """Show each model's caption, and return those that are written, with the word to follow in each."""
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
    elif not address.get(FOCUS) and (word := _marked_word(session, image_id, captions)):
        followed = Followed(word)
    else:
        owner, followed = _clicked(captions, set(works))
    for name, work in works.items():
        with st.container(gap=None, key=f"caption-{name}"):
            st.html(model_label(name, session.styles[name]))
            if name in captions:
                _show_caption(
                    session,
                    name,
                    captions[name],
                    mistakes_in(session, image_id, captions[name]),
                    followed,
                    name == owner,
                )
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


def _marked_word(session: Session, image_id: str | None, captions: dict[str, str]) -> Word | None:
    """Find the first mistake: in the stored caption that a link asks about, or else in any caption on show."""
    asked = address.get(MISTAKE_OF) or ""
    if asked in session.results and (stored := session.captions(asked).get(image_id)):
        captions = {asked: str(stored)}
    if fault := first_fault(captions, partial(mistakes_in, session, image_id)):
        model, mark = fault
        return Word.at(captions[model], mark.start, mark.end)
    return None


def _clicked(captions: dict[str, str], models: set[str]) -> tuple[str, Followed | None]:
    """Find the clicked word and its model or, before any click, the first caption's most telling word."""
    if not (clicked := address.get(FOCUS)):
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
