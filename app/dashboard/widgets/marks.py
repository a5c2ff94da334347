"""Captions as HTML with their mistakes marked, each kind by a colour and by a style of underline."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from html import escape

import numpy as np

from analysis.audit.marks import MISTAKES, NOT_FOUND, UNBACKED, Mark
from analysis.data.dataset import Dataset
from analysis.metrics.families.paragraphs import part_of
from analysis.text.wordlists import WORD

HALLUCINATED = MISTAKES["object"]
CLASSES = {HALLUCINATED: "hallucinated", "wrong gender": "wrong-gender", UNBACKED: "unbacked", NOT_FOUND: "not-found"}


def legend(dataset: Dataset, checked: bool) -> str:
    """Write the key to the kinds of mark that a dataset's captions can have, once they are `checked` or before."""
    referenced = not dataset.references.empty
    possible = {HALLUCINATED: referenced or dataset.objects is not None, NOT_FOUND: checked}
    marks = [f'<mark class="{css}">{kind}</mark>' for kind, css in CLASSES.items() if possible.get(kind, referenced)]
    return f'<p class="caplens-legend">{" ".join(marks)}</p>'


def marked_caption(caption: str, marks: Iterable[Mark], focus: Collection[str] = ()) -> str:
    """Write a caption as HTML with the `marks` of `Audit.marks`. Words that count as a lemma in `focus` are bold."""
    pieces, position = [], 0
    for mark in marks:
        word = escape(caption[mark.start : mark.end])
        if any(lemma in focus for lemma in (mark.lemma, *mark.lemmas)):
            word = f"<b>{word}</b>"
        if mark.kind:
            word = f'<mark class="{CLASSES[mark.kind]}" title="{mark.kind}">{word}</mark>'
        pieces += [escape(caption[position : mark.start]), word]
        position = mark.end
    return "".join(pieces) + escape(caption[position:]) or "<i>(empty caption)</i>"


def marked_part(caption: str, marks: Sequence[Mark], focus: Collection[str], part: str) -> str:
    """Write a caption as `marked_caption` does, with all but one of its `PARTS` in pale type."""
    starts = np.array([word.start() for word in WORD.finditer(caption) if word[0][0].isalnum()] + [len(caption)])
    words = len(starts) - 1
    inside = np.flatnonzero(part_of(part, np.arange(words), words))
    if not len(inside):
        return marked_caption(caption, marks, focus)

    def border(word: int) -> int:
        """Find where a word begins, or else the end of a phrase that runs over that place."""
        return max([int(starts[word]), *(mark.end for mark in marks if mark.start < starts[word])])

    def piece(start: int, end: int) -> str:
        own = [mark for mark in marks if start <= mark.start < end]
        moved = [replace(mark, start=mark.start - start, end=mark.end - start) for mark in own]
        return marked_caption(caption[start:end], moved, focus) if end > start else ""

    start, end = border(inside[0]), border(inside[-1] + 1)
    pale = '<span class="outside">{}</span>'
    return pale.format(piece(0, start)) + piece(start, end) + pale.format(piece(end, len(caption)))


def with_phrase(caption: str, marks: list[Mark], phrase: str) -> list[Mark]:
    """Add a mark for every word of a typed phrase, listed or not, with the phrase as its lemma."""
    by_start = {mark.start: mark for mark in marks}
    for found in re.finditer(rf"\b{re.escape(phrase)}\b", caption, re.IGNORECASE):
        for word in re.compile(r"\w+").finditer(caption, *found.span()):
            around = (mark for mark in marks if mark.start < word.end() and word.start() < mark.end)
            mark = next(around, Mark(*word.span(), "", "", ""))
            by_start[mark.start] = replace(mark, lemma=phrase)
    return [by_start[start] for start in sorted(by_start)]
