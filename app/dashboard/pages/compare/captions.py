"""The captions on Compare: those that models write now, as words to click, and those that are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from textwrap import shorten
from typing import NamedTuple

import numpy as np
import streamlit as st

from analysis.audit.marks import first_fault, kind_at
from analysis.base.progress import Progress
from analysis.data.contract import Ability, Continuation, CutShort, continuations_of
from analysis.data.pictures import Picture
from analysis.text.alignment import SENTENCE_WORDS, word_meanings
from app.dashboard import address
from app.dashboard.audits import mistakes_in
from app.dashboard.background import Work, ask, await_quick, show_unfinished
from app.dashboard.session import Session
from app.dashboard.widgets.caption_words import Word, show_caption_words
from app.dashboard.widgets.marks import legend, marked_caption
from app.dashboard.widgets.picture_choice import Chosen
from app.dashboard.widgets.text import model_label
from app.models.model import Model
from app.models.registry import PROMPT
from app.workflows.explaining import counterpart_of

LONGEST_PROMPT = 60  # Characters.
FOCUS = "focus"  # The clicked word, in the address: its model, a colon, and its place in the caption from 1.


class Written(NamedTuple):
    text: str
    trained_on: bool  # Whether the model had the picture in training.


@dataclass(eq=False)
class ShownCaption:
    """One model's caption of the chosen picture, as it stood when this run of the page began to draw."""

    model: Model
    picture: Picture
    writing: Work[Written]
    written: Written | None
    scoring: Work[np.ndarray] | None = None

    @property
    def text(self) -> str:
        return self.written.text if self.written else ""

    @cached_property
    def continuations(self) -> list[Continuation]:
        return continuations_of(self.text)

    @property
    def words(self) -> list[str]:
        return [continuation.word for continuation in self.continuations]

    @property
    def is_paragraph(self) -> bool:
        return len(self.continuations) > SENTENCE_WORDS

    @property
    def probabilities(self) -> np.ndarray | None:
        return self.scoring.result if self.scoring else None


@dataclass(frozen=True)
class Focus:
    """The word that is explained, and the place of its counterpart in each model's caption."""

    word: str
    positions: Mapping[str, int]
    clicked: bool


def live_captions(session: Session, chosen: Chosen) -> list[ShownCaption]:
    """Set every chosen model to caption the picture, and then to score its words. Slow ones come back unfinished."""
    if (picture := chosen.picture) is None:
        return []
    subject = picture.key, chosen.image_id
    models = session.open_models()
    works = [ask(model, "caption", subject, partial(_write, model, picture, chosen.image_id)) for model in models]
    await_quick(works)
    captions = [ShownCaption(model, picture, work, work.result) for model, work in zip(models, works, strict=True)]
    for caption in captions:
        if caption.words and caption.model.can(Ability.SCORE):
            score = partial(caption.model.word_probabilities, picture, caption.text)
            caption.scoring = ask(caption.model, "probabilities", (picture.key, caption.text), score)
    await_quick(caption.scoring for caption in captions if caption.scoring)
    return captions


def find_focus(session: Session, chosen: Chosen, captions: Sequence[ShownCaption]) -> Focus | None:
    """Find the clicked word, or else the first mistake or the first object, and its counterpart in each caption."""
    worded = {caption.model.name: caption.words for caption in captions if caption.words}
    texts = {caption.model.name: caption.text for caption in captions if caption.words}
    clicked = address.get(FOCUS) or ""
    model, _, place = clicked.rpartition(":")
    if not worded or any(caption.model.name == model and not caption.written for caption in captions):
        clicked = ""  # The word can be looked for once its caption is written.
    if not worded:
        return None
    if clicked:
        if place not in map(str, range(1, len(worded.get(model, ())) + 1)):
            raise address.Missing("the word", FOCUS, [clicked], "The captions on show have no such word.")
        position = int(place) - 1
    elif fault := first_fault(texts, partial(mistakes_in, session, chosen.image_id)):
        model, mark = fault
        position = sum(len(prefix) < mark.end for prefix, _ in continuations_of(texts[model])) - 1
    else:
        model = next(iter(worded))
        meanings = enumerate(word_meanings(worded[model]))
        position = next((place for place, meaning in meanings if "object" in dict(meaning)), 0)
    positions = {name: counterpart_of(worded[model], position, words) for name, words in worded.items()}
    return Focus(worded[model][position], positions, bool(clicked))


def show_caption(session: Session, chosen: Chosen, caption: ShownCaption, focus: Focus | None) -> None:
    name, style = caption.model.name, session.styles[caption.model.name]
    with st.container(gap="xxsmall", key=f"caption-{name}"):
        st.html(f"{model_label(name, style)} <small>{escape('; '.join(_remarks(caption)))}</small>")
        if caption.written is None:
            show_unfinished(caption.writing, f"caption-{name}")
        elif focus is None or not caption.words:
            st.html(marked_caption(caption.text.strip(), []))
        else:
            words, remember = _words(session, chosen, caption), partial(_remember_focus, name)
            selected = focus.positions[name]
            show_caption_words(caption.text, words, selected, style.colour, caption.is_paragraph, name, remember)
        if caption.scoring and caption.probabilities is None:
            show_unfinished(caption.scoring, f"probabilities-{name}")


def show_stored_captions(session: Session, chosen: Chosen, live: Sequence[ShownCaption]) -> None:
    """Show the stored captions that are not on the page already. They are the ones that the audit scores."""
    running = {caption.model.name: caption for caption in live}
    lines = []
    for model in session.results if chosen.image_id else ():
        stored, now = session.captions(model).get(chosen.image_id), running.get(model)
        if stored is None:
            said = "" if now else "<small>has no caption of this image</small>"
        elif now and not now.writing.problem and (now.written is None or now.text == stored):
            said = ""
        else:
            remark = "stored earlier; the audit scores this one" if now and now.written else "stored"
            said = f"{marked_caption(stored, mistakes_in(session, chosen.image_id, stored))} <small>({remark})</small>"
        if said:
            lines.append(f"{model_label(model, session.styles[model])} {said}")
    if html := "<br>".join(lines):
        key = legend(session.dataset, checked="not-found" in html) if "<mark" in html else ""
        st.html(f'<div class="outcome">{html}</div>{key}')


def show_references(session: Session, chosen: Chosen) -> None:
    if chosen.image_id and (references := session.dataset.references_of(chosen.image_id)):
        title = "References (model-labelled)" if session.dataset.name == "samples" else "References"
        items = "".join(f"<li>{escape(reference)}</li>" for reference in references)
        st.html(f'<b>{title}</b><ul class="references">{items}</ul>')


def _write(model: Model, picture: Picture, image_id: str | None, progress: Progress) -> Written:
    [text] = model.require_captions([picture], progress)
    return Written(text, image_id is not None and model.trained_on(image_id, picture))


def _remarks(caption: ShownCaption) -> list[str]:
    remarks = {
        "trained on this picture": caption.written and caption.written.trained_on,
        "ends at its limit on length": isinstance(caption.text, CutShort),
        "gives no probabilities": not caption.model.can(Ability.SCORE),
    }
    prompt = shorten(getattr(caption.model.provider.settings, PROMPT, ""), LONGEST_PROMPT, placeholder="…")
    return [f"asked “{prompt}”"] * bool(prompt) + [remark for remark, applies in remarks.items() if applies]


def _remember_focus(model: str, position: int) -> None:
    address.change({FOCUS: f"{model}:{position + 1}"})


def _words(session: Session, chosen: Chosen, caption: ShownCaption) -> list[Word]:
    marks, probabilities = mistakes_in(session, chosen.image_id, caption.text), caption.probabilities
    words = []
    for position, (prefix, word) in enumerate(caption.continuations):
        start, end = len(prefix), len(prefix) + len(word)
        mistake = kind_at(marks, start, end)
        words.append(Word(start, end, None if probabilities is None else float(probabilities[position]), mistake))
    return words
