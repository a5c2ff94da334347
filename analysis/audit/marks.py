"""The words of a caption that the audit counts, and which of them it counts as mistakes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from analysis.metrics.truth import Truth
from analysis.text.mentions import Mention, caption_gender
from analysis.text.wordlists import WordLists

UNBACKED = "not in the references"
NOT_FOUND = "not found in the picture"
MISTAKES = {
    "object": "hallucinated",
    "gender": "wrong gender",
    "action": UNBACKED,
    "attribute": UNBACKED,
    "quantifier": UNBACKED,
}


@dataclass(frozen=True)
class Mark:
    """A mark says that `caption[start:end]` counts as `lemma`, and its `kind` of mistake, or "" if it is none.

    A word such as "man" counts in two families. `lemmas` has every lemma that it counts as.
    """

    start: int
    end: int
    family: str
    lemma: str
    kind: str
    lemmas: tuple[str, ...] = ()


def mark(mentions: list[Mention], truth: Truth, image: int, lists: WordLists) -> list[Mark]:
    """Give each span one mark, from left to right. `image` is a row of `truth`, or -1 if nothing is known."""
    checked = {family: image >= 0 and truth.can_judge(family)[image] for family in MISTAKES}
    if caption_gender(mentions) == "neutral":  # A caption with both genders claims neither.
        checked["gender"] = False
    marks: dict[int, Mark] = {}
    for mention in mentions:
        family, lemma = mention.family, mention.lemma
        wrong = checked[family] and not truth.backed[image, lists.terms.index((family, lemma))]
        if mention.start not in marks or not marks[mention.start].kind:  # A word's first mistake is the gravest.
            kind = MISTAKES[family] if wrong else ""
            lemmas = tuple(other.lemma for other in mentions if other.start == mention.start)
            marks[mention.start] = Mark(mention.start, mention.end, family, lemma, kind, lemmas)
    return list(marks.values())


def with_not_found(marks: list[Mark], missing: Iterable[tuple[str, int, int]]) -> list[Mark]:
    """Add a mark for each thing, with its start and end, that was not found. A graver mistake keeps its own mark."""
    for thing, start, end in missing:
        inside = [mark for mark in marks if mark.start < end and start < mark.end]
        if not any(mark.kind and mark.kind != UNBACKED for mark in inside):
            same = next(
                (mark for mark in inside if mark.start == start), Mark(start, end, "object", thing, "", (thing,))
            )
            marks = [*(mark for mark in marks if mark not in inside), replace(same, end=end, kind=NOT_FOUND)]
    return sorted(marks, key=lambda mark: mark.start)


def first_fault(captions: Mapping[str, str], marks_of: Callable[[str], Iterable[Mark]]) -> tuple[str, Mark] | None:
    """Find the first model whose caption has a mistake, with its mark. A word that references merely lack is none."""
    marks = ((model, mark) for model, caption in captions.items() for mark in marks_of(caption))
    return next(((model, mark) for model, mark in marks if mark.kind not in ("", UNBACKED)), None)


def kind_at(marks: Iterable[Mark], start: int, end: int) -> str:
    """Give the kind of mistake of the word in this span, or ""."""
    return next((mark.kind for mark in marks if mark.start < end and start < mark.end), "")
