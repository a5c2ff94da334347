"""Why one model said one word: where on the picture it looked."""

from collections.abc import Sequence
from functools import partial
from html import escape

import numpy as np
import streamlit as st
from PIL import Image

from analysis.base.notes import listed
from analysis.charts.names import shown_name
from analysis.data.contract import Ability, RegionWeights
from app.dashboard.background import ask, await_quick, show_unfinished
from app.dashboard.pages.compare.captions import Focus, ShownCaption
from app.dashboard.session import Session
from app.dashboard.widgets.choices import UNLABELLED, choose_one
from app.dashboard.widgets.text import model_label, plain
from app.dashboard.widgets.viewer import CONFIG, Box, picture_figure
from app.workflows.explaining import Occlusion, occlude

ATTENTION, GRADIENTS, OCCLUSION = "Attention", "Integrated gradients", "Occlusion"
NEEDS = {ATTENTION: Ability.ATTENTION, GRADIENTS: Ability.GRADIENTS, OCCLUSION: Ability.SCORE}
READINGS = {
    ATTENTION: "The three regions that each model weighted most as it wrote the word. All its weights sum to 100%.",
    GRADIENTS: "The three regions that moved the word's log-probability most, against a picture of average features.",
    OCCLUSION: "Parts of the picture are covered in turn. The brighter a place, the more the word's probability falls.",
}
TOP_REGIONS = 3
DIMMEST = 0.4  # The brightness of a place whose covering does not lower the word's probability.


def can_explain(caption: ShownCaption) -> bool:
    return bool(caption.words) and any(map(caption.model.can, NEEDS.values()))


def choose_view(captions: Sequence[ShownCaption]) -> str:
    """Offer the views. The usual one is the first that some model can give."""
    given = [any(caption.model.can(ability) for caption in captions) for ability in NEEDS.values()]
    if not any(map(can_explain, captions)):
        return OCCLUSION
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_one("View", NEEDS, "explanation", given.index(True), **UNLABELLED)
        st.caption(plain(READINGS[view] + _exceptions(captions, view)))
    return view


def _view_of(caption: ShownCaption, chosen: str) -> str | None:
    """Return the chosen view if the model can give it, else occlusion if it can give that."""
    return next((view for view in (chosen, OCCLUSION) if caption.model.can(NEEDS[view])), None)


def _exceptions(captions: Sequence[ShownCaption], view: str) -> str:
    """Name the models that cannot give this view and are shown by occlusion."""
    others = [shown_name(caption.model.name) for caption in captions if _view_of(caption, view) not in (view, None)]
    return f" Occlusion stands in for this view with {listed(others)}." if others else ""


def show_explanation(session: Session, caption: ShownCaption, focus: Focus, view: str, width: int) -> None:
    """Draw the chosen view of the word in focus. A model that cannot give it is shown by occlusion, if it can be."""
    model, position = caption.model, focus.positions[caption.model.name]
    given = _view_of(caption, view)
    panel = _Panel(caption, position, session.styles[model.name].colour, width)
    with st.container(gap="xsmall", key=f"explanation-{model.name}"):
        st.html(f"{model_label(model.name, session.styles[model.name])} {_heading(caption, position)}")
        if given is None:
            panel.draw(remark="It cannot score words, so where it looked is unknown.")
        elif given != OCCLUSION:
            panel.show_regions(given)
        elif focus.clicked:  # Occlusion runs the model on 16 pictures, so it waits to be asked for.
            panel.show_occlusion()
        else:
            panel.draw(remark="Click a word to see where it looked.")
        if focus.word.lower() not in map(str.lower, caption.words):
            st.html(f"<small>It did not write “{escape(focus.word)}”.</small>")


def _heading(caption: ShownCaption, position: int) -> str:
    chance = "" if caption.probabilities is None else f" <small>{caption.probabilities[position]:.0%} likely</small>"
    return f"on “{escape(caption.words[position])}”{chance}"


class _Panel:
    """The picture, with what one model made of one word drawn on it."""

    def __init__(self, caption: ShownCaption, position: int, colour: str, width: int) -> None:
        self.caption, self.position, self.colour, self.width = caption, position, colour, width
        self.model, self.picture = caption.model, caption.picture
        self.subject = caption.picture.key, caption.text, position

    def show_regions(self, view: str) -> None:
        if view == GRADIENTS:
            task = partial(self.model.gradients, self.picture, self.caption.continuations[self.position])
            work = ask(self.model, view, self.subject, task)
        else:
            work = ask(
                self.model, view, self.subject[:2], partial(self.model.attention, self.picture, self.caption.text)
            )
        await_quick([work])
        if work.result is None:
            self.draw()
            show_unfinished(work, f"explanation-{self.model.name}")
            return
        regions, weights = work.result
        if view == GRADIENTS:
            boxes = self._top_boxes(RegionWeights(regions, weights), "+z.2f")
        else:
            boxes = self._top_boxes(RegionWeights(regions, weights[self.position]), ".0%")
        self.draw(boxes, remark="No object was detected, so this is its only region." if len(regions) == 1 else "")

    def show_occlusion(self) -> None:
        task = partial(occlude, self.model, self.picture, self.caption.text, self.position)
        work = ask(self.model, OCCLUSION, self.subject, task)
        await_quick([work])
        if (found := work.result) is None:
            self.draw()
            show_unfinished(work, f"explanation-{self.model.name}")
        elif found.is_clear:
            fall = f"{_percent(found.whole)} to {_percent(found.lowest)}"
            remark = f"Brighter parts matter more. Covering the box takes the word from {fall}."
            self.draw([Box(found.window, fall, self.colour)], _spotlit(self.picture.image, found), remark)
        else:
            self.draw(
                remark=f"No one part matters much. Whichever is covered, the word stays at "
                f"{_percent(found.lowest)} or more."
            )

    def draw(self, boxes: Sequence[Box] = (), image: Image.Image | None = None, remark: str = "") -> None:
        labels = ", ".join(box.label for box in boxes)
        st.plotly_chart(
            picture_figure(image or self.picture.image, boxes, self.width),
            key=f"regions-{self.model.name}",
            theme=None,
            config=CONFIG,
            alt=f"Top regions for {self.caption.words[self.position]}: {labels}" if boxes else "The chosen picture",
        )
        if remark:
            st.caption(remark)

    def _top_boxes(self, weighted: RegionWeights, form: str) -> list[Box]:
        regions, weights = weighted
        shares = np.abs(weights) / max(np.abs(weights).sum(), 1e-9)
        return [
            Box(regions.boxes[row].tolist(), f"{regions.labels[row]} {weights[row]:{form}}", self.colour, shares[row])
            for row in np.argsort(-shares)[:TOP_REGIONS]
        ]


def _spotlit(image: Image.Image, found: Occlusion) -> Image.Image:
    """Darken the picture where covering it matters less."""
    falls = found.falls.clip(min=0)
    brightness = DIMMEST + (1 - DIMMEST) * falls / max(falls.max(), 1e-12)
    mask = Image.fromarray((255 * brightness).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    return Image.composite(image, Image.new("RGB", image.size), mask)


def _percent(probability: float) -> str:
    return f"{probability:.0%}" if probability >= 0.095 else f"{probability:.1%}"
