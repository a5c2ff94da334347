"""Each model's verdict on each thing of one picture, shown as they come."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape

import streamlit as st
from PIL import ImageOps

from analysis.causal.leaning import Leaning, Verdict, what_matters
from analysis.causal.words import Followed
from analysis.charts.palette import Style
from analysis.erasing.scene import Target
from app.dashboard.background import Work, ask, await_quick, show_unfinished
from app.dashboard.session import Session
from app.dashboard.widgets.text import model_label
from app.dashboard.widgets.viewer import preview
from app.models.model import Model
from app.workflows.removal.picture import Inspection

THUMBNAIL = (190, 150)  # The most pixels across and down.
WORDINGS = {Verdict.LEANS: "Leans on it", Verdict.DOES_NOT_LEAN: "Does not lean on it"}


@dataclass
class Verdicts:
    """What has been measured so far, by model and target, and the work that each unfinished model is at."""

    leanings: dict[str, dict[Target, Leaning]] = field(default_factory=dict)
    unfinished: dict[str, Work[Leaning]] = field(default_factory=dict)

    def mattering(self) -> list[str]:
        """List the classes that the word leans on, by the models that have judged them all."""
        finished = [own for model, own in self.leanings.items() if model not in self.unfinished]
        return what_matters([leaning for own in finished for target, leaning in own.items() if target.is_one_class])


def measure(inspection: Inspection, models: Sequence[Model], words: Mapping[str, Followed], chosen: Target) -> Verdicts:
    """Have each model judge one target after another. The first that takes long goes on beside the page."""
    verdicts = Verdicts({model.name: {} for model in models})
    for target in inspection.targets(chosen):
        works = {}
        for model in (model for model in models if model.name not in verdicts.unfinished):
            task = partial(inspection.leaning, model, words[model.name], target)
            works[model.name] = ask(model, "leaning", (inspection.key, words[model.name], target), task)
        await_quick(works.values())
        for name, work in works.items():
            if work.result is None:
                verdicts.unfinished[name] = work
            else:
                verdicts.leanings[name][target] = work.result
    return verdicts


def show_summary(session: Session, verdicts: Verdicts, unwritten: Collection[str]) -> None:
    """Say in one line for each model what its word leans on. The `unwritten` ones did not put it in their caption."""
    lines = []
    for model, own in verdicts.leanings.items():
        names = {target: f"{each.label} together" if target.labels[1:] else each.label for target, each in own.items()}
        found = {verdict: [names[target] for target in own if own[target].verdict == verdict] for verdict in Verdict}
        parts = [
            f"{_badge(verdict, short=True)} {escape('; '.join(labels))}" for verdict, labels in found.items() if labels
        ]
        for word in {each.word for each in own.values()}:
            said = escape(word.label) + (" <small>(not in its caption)</small>" if model in unwritten else "")
            lines.append(f"<p>{model_label(model, session.styles[model])} {said}: {' &ensp;'.join(parts)}</p>")
    if lines:
        st.html(f'<div class="verdict-summary">{"".join(lines)}</div>')


def show_progress(session: Session, verdicts: Verdicts) -> None:
    for name, work in verdicts.unfinished.items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(model_label(name, session.styles[name]), width="content")
            with st.container():
                show_unfinished(work, f"leaning-{name}")


def show_verdicts(session: Session, inspection: Inspection, verdicts: Verdicts) -> None:
    """Give each thing a row: the picture without it, and each model's verdict with its reason."""
    for number, target in enumerate(dict.fromkeys(target for own in verdicts.leanings.values() for target in own)):
        lines = [
            verdict_line(model, session.styles[model], own[target].verdict, own[target].reason)
            for model, own in verdicts.leanings.items()
            if target in own
        ]
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"verdicts-{number}"):
            small = ImageOps.contain(preview(inspection.erased(target).erasure.picture), THUMBNAIL)
            st.container(width=THUMBNAIL[0]).image(small, alt=f"Without the {target.name}")
            st.html(f'<div class="verdicts"><b>Without the {escape(target.name)}</b>{"".join(lines)}</div>')


def verdict_line(model: str, style: Style, verdict: Verdict, reason: str) -> str:
    """Write a model's verdict and its reason as a paragraph of HTML."""
    return f"<p>{model_label(model, style)} {_badge(verdict)} {escape(reason)}</p>"


def _badge(verdict: Verdict, short: bool = False) -> str:
    wording = WORDINGS.get(verdict, verdict.capitalize())
    return f'<span class="verdict {verdict.name.lower()}">{wording.removesuffix(" it") if short else wording}</span>'
