"""Browse's filters, which are the arguments of `Audit.images`, and the images that they last found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import streamlit as st

from analysis.audit.audit import Audit
from analysis.audit.report import HUMAN, REFERENCES
from analysis.audit.search import as_lemma
from analysis.text.wordlists import FAMILIES
from app.dashboard.session import Session
from app.dashboard.widgets.choices import choose_optional, choose_text

Filters = Mapping[str, str]

MISTAKES = {
    "any": "any mistake",
    "object": "a hallucinated object",
    "gender": "the wrong gender",
    "action": "an action not in the references",
    "attribute": "an attribute not in the references",
    "quantifier": "a quantifier not in the references",
}
DISAGREEMENTS = {"any": "anything"} | {family: f"{family} words" for family in FAMILIES}
LABELS = {"mistake": MISTAKES, "disagreement": DISAGREEMENTS}
FILTERS = ("concept", "word", "gender", "mistake", "disagreement", "model", "named", "family")
EVERY_IMAGE = "references-only"  # The key of the switch that leaves the models out.


@dataclass(frozen=True)
class Browsed:
    dataset_key: str
    image_ids: list[str]
    description: str


def browsed(session: Session) -> Browsed | None:
    """What Browse last showed this visitor of the chosen dataset."""
    last = st.session_state.get("browsed")
    return last if last and last.dataset_key == session.dataset_key else None


def choose_filters(audit: Audit) -> Filters:
    objects = sorted(audit.word_lists.lemmas("object"))
    sources = [*audit.models, *([REFERENCES] if len(audit.dataset.references) else []), *audit.baselines]
    places = iter([*st.columns(4), *st.columns(4)])

    def one_of(name: str, label: str, options: Iterable[str], applies: bool = True) -> str:
        with next(places):
            chosen = choose_optional(label, options, name, "the filter", placeholder="Any", disabled=not applies)
        values = {text: value for value, text in LABELS.get(name, {}).items()}
        return values.get(chosen, chosen) if chosen and applies else ""

    def typed(name: str, label: str) -> str:
        with next(places):
            return choose_text(label, name, placeholder="Any")

    filters = {
        "concept": one_of("concept", "Object in the image", objects),
        "word": typed("word", "Word in the caption"),
        "gender": one_of("gender", "Reference gender", ["female", "male", "neutral"]),
        "mistake": one_of("mistake", "Mistake", MISTAKES.values(), bool(audit.models)),
        "model": one_of("model", "Caption by", sources),
        "named": one_of("named", "Object in the caption", objects),
        "family": one_of("family", "Kind of word in the caption", FAMILIES),
        "disagreement": one_of("disagreement", "Models disagree on", DISAGREEMENTS.values(), len(audit.models) > 1),
    }
    filters["word"] = as_lemma(filters["word"].strip().lower(), filters["family"], audit.word_lists)
    return {name: value for name, value in filters.items() if value}


def filter_choices(filters: Filters) -> dict[str, str | None]:
    """The address's choices for these filters, with every other one cleared."""
    labelled = {name: LABELS.get(name, {}).get(value, value) for name, value in filters.items()}
    return {name: labelled.get(name) for name in FILTERS}


def describe(filters: Filters) -> str:
    """The filters in words, to follow "12 images".

    >>> describe({"concept": "tie", "gender": "female", "model": "ud", "mistake": "gender"})
    'with “tie” and female references, where the caption by ud has the wrong gender'
    """
    concept, word, gender, mistake, disagreement, model, named, family = (filters.get(name) for name in FILTERS)
    image = [concept and f"“{concept}”", gender and f"{gender} references"]
    used = f"{word} words" if family == "gender" and word else word and f"“{word}”"
    if family and not word and family != mistake:
        used = f"{family} words"
    caption = [named and f"names “{named}”", used and f"uses {used}", mistake and f"has {MISTAKES[mistake]}"]
    whose = {None: "a caption", "": "a caption", REFERENCES: "a reference", HUMAN: "the held-out reference"}
    clauses = [
        any(image) and f"with {' and '.join(filter(None, image))}",
        any(caption) and f"where {whose.get(model, f'the caption by {model}')} {' and '.join(filter(None, caption))}",
        disagreement and f"where the models disagree on {DISAGREEMENTS[disagreement]}",
    ]
    return ", ".join(clause for clause in clauses if clause)
