"""The things that a caption says are in its picture: the word lists' object classes, and some 2,800 more nouns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from analysis.text.grammar import DETERMINERS, MODALS, SUBJECTS
from analysis.text.mentions import Mention, mentions_in
from analysis.text.wordlists import WORD, WordLists, split_words
from assets import ASSETS

THINGS = ASSETS / "wordlists/things.txt"
ALSO_MEANS = {"bike": "motorcycle", "bikes": "motorcycle"}  # Beside the class that the word lists give it.
_BEFORE_A_VERB = MODALS | SUBJECTS | {"to", "who"}


def things_in(captions: Sequence[str], lists: WordLists) -> list[list[Mention]]:
    """Find what each caption claims to show, from left to right. What it denies or only supposes is left out.

    >>> from analysis.text.wordlists import load_word_lists
    >>> caption = "Two men with a guitar by a stone wall look off-screen. There are no trees."
    >>> [found] = things_in([caption], load_word_lists())
    >>> [mention.lemma for mention in found]
    ['person', 'guitar', 'wall']
    """
    listed, further = mentions_in(captions, lists), mentions_in(captions, _with_things(lists))
    found = []
    for caption, own, more in zip(captions, listed, further, strict=True):
        objects = [mention for mention in own if mention.family == "object"]
        nouns = [mention for mention in more if mention.family == "object"]
        things = [
            noun
            for noun in nouns
            if noun.lemma not in lists.entries["object"]
            and not any(noun.start < other.end and other.start < noun.end for other in objects)
            and _heads_a_phrase(caption, noun, nouns)
        ]
        found.append(sorted([*objects, *things], key=lambda mention: mention.start))
    return found


@cache
def listed_things() -> tuple[str, ...]:
    lines = [line for line in THINGS.read_text("utf-8").splitlines() if not line.startswith("#")]
    return tuple(thing.strip() for thing in " ".join(lines).split(","))


@lru_cache(maxsize=4)
def _with_things(lists: WordLists) -> WordLists:
    """Add each thing as an object class of its own, so that the rules of context apply to it."""
    named = {phrase for phrase, terms in lists.phrases.items() if terms[0] >= 0}
    things: dict[str, list[str]] = {thing: [] for thing in listed_things() if tuple(split_words(thing)) not in named}
    return replace(lists, entries=lists.entries | {"object": things | lists.entries["object"]}, as_published=False)


def _heads_a_phrase(caption: str, noun: Mention, nouns: Sequence[Mention]) -> bool:
    """Tell the "wall" of "a stone wall" from the "stone", and from the verb of "a man waters the lawn"."""
    if any(other.start == noun.end + 1 and caption[noun.end] in " -" for other in nouns):
        return False
    if caption[noun.end : noun.end + 1] == "-" or caption[: noun.start].lower().endswith(("off-", "on-")):
        return False
    before = split_words(caption[max(noun.start - 12, 0) : noun.start].strip())[-1:]
    after = WORD.search(caption, noun.end)
    return not _BEFORE_A_VERB.intersection(before) and not (after and after[0].lower() in DETERMINERS)
