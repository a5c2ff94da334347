"""The words of a caption that the audit counts, and which of them it counts as mistakes."""

from dataclasses import dataclass

from analysis.metrics.truth import NEUTRAL, Truth
from analysis.text.mentions import Mention, caption_gender
from analysis.text.wordlists import WordLists

UNBACKED = "not in the references"
MISTAKES = {
    "object": "hallucinated",
    "gender": "wrong gender",
    "action": UNBACKED,
    "attribute": UNBACKED,
    "quantifier": UNBACKED,
}


@dataclass(frozen=True)
class Mark:
    """`caption[start:end]` counts as `lemma`. `kind` is one of `MISTAKES`, or "" for a word that is no mistake.

    A word such as "man" counts in two families. `lemmas` has every lemma that it counts as.
    """

    start: int
    end: int
    family: str
    lemma: str
    kind: str
    lemmas: tuple[str, ...] = ()


def mark(mentions: list[Mention], truth: Truth, image: int, lists: WordLists) -> list[Mark]:
    """Left to right, one mark for each span. `image` is a row of `truth`, or -1 if nothing is known."""
    checked = dict.fromkeys(MISTAKES, False)
    if image >= 0:
        checked = dict.fromkeys(MISTAKES, truth.referenced[image]) | {
            "object": truth.judged[image],
            "gender": truth.gender[image] != NEUTRAL and caption_gender(mentions) != "neutral",
        }
    marks: dict[int, Mark] = {}
    for mention in mentions:
        family, lemma = mention.family, mention.lemma
        wrong = checked[family] and not truth.backed[image, lists.terms.index((family, lemma))]
        if wrong or mention.start not in marks or not marks[mention.start].kind:
            kind = MISTAKES[family] if wrong else ""
            lemmas = tuple(other.lemma for other in mentions if other.start == mention.start)
            marks[mention.start] = Mark(mention.start, mention.end, family, lemma, kind, lemmas)
    return list(marks.values())
