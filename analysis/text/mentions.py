"""Which object classes, genders, actions, attributes and quantifiers captions name, and where."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.base.arrays import runs
from analysis.base.packing import Arrays, pack_json, unpack_json
from analysis.text.claims.reading import drop_unclaimed
from analysis.text.context import Context
from analysis.text.corpus import Corpus
from analysis.text.numbers import stated_numbers
from analysis.text.people import drop_animal_kin, drop_others_genders
from analysis.text.senses import drop_other_object_senses, drop_other_senses
from analysis.text.wordlists import FAMILIES, WORD, Phrase, WordLists, load_word_lists, split_words


@dataclass(frozen=True)
class Mention:
    """A mention says that `caption[start:end]` counts as `lemma`. An object's `number` is its stated count, or 0."""

    family: str
    lemma: str
    start: int
    end: int
    number: int = 0


@dataclass(frozen=True, eq=False)
class Matches:
    """The mentions in many captions, as flat arrays in reading order.

    tokens, lengths: each mention's first token in `words`, and its number of tokens.
    terms: its place in `lists.terms`.
    allusions: the token and the term of what was named but not claimed, such as the train of "a toy train".
    """

    words: Corpus
    lists: WordLists
    tokens: np.ndarray
    lengths: np.ndarray
    terms: np.ndarray
    allusions: list[tuple[int, int]]

    @classmethod
    def of(cls, words: Corpus, lists: WordLists) -> "Matches":
        """Find the mentions in a corpus that was split by `split_words`."""
        phrases = [phrase for phrase in lists.phrases if phrase[0] in words.numbers]
        found, lengths = _longest_phrases(words, phrases)
        narrow = np.min_scalar_type(-len(lists.terms) - 1)
        meanings = np.array([lists.phrases[phrase] for phrase in phrases], narrow).reshape(-1, len(FAMILIES))
        listed = np.flatnonzero(found >= 0)
        terms = np.full((len(FAMILIES), len(found)), -1, narrow)
        terms[:, listed] = meanings.T.take(found[listed], axis=1)
        context = Context(words, lists, terms, lengths)
        _apply_rules(context)
        families, tokens = np.divmod(np.flatnonzero(terms >= 0), max(len(found), 1))
        order = tokens.argsort(kind="stable")
        return cls(
            words,
            lists,
            tokens[order],
            lengths[tokens[order]],
            terms[families, tokens][order].astype(np.int32),
            context.allusions,
        )

    def packed(self) -> Arrays:
        return {
            "vocabulary": pack_json(self.words.vocabulary),
            "words": self.words.words,
            "caption lengths": self.words.lengths,
            "tokens": self.tokens,
            "lengths": self.lengths,
            "terms": self.terms,
            "allusions": pack_json(self.allusions),
        }

    @classmethod
    def unpacked(cls, arrays: Arrays, lists: WordLists) -> "Matches":
        """Restore what `packed` gave, with the word lists that the mentions were found by."""
        sizes = arrays["caption lengths"]
        owners = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
        words = Corpus(unpack_json(arrays["vocabulary"]), arrays["words"], owners, len(sizes))
        allusions = [(token, term) for token, term in unpack_json(arrays["allusions"])]
        return cls(words, lists, arrays["tokens"], arrays["lengths"], arrays["terms"], allusions)

    @property
    def rows(self) -> np.ndarray:
        """These are the captions that the mentions lie in."""
        return self.words.captions[self.tokens]

    @property
    def is_object(self) -> np.ndarray:
        return self.terms < len(self.lists.lemmas("object"))

    @cached_property
    def numbers(self) -> np.ndarray:
        """These are the counts stated with the objects, as in "three dogs". Any other mention has 0."""
        objects = np.flatnonzero(self.is_object)
        first = self.tokens[objects]
        numbers = np.zeros(len(self.tokens), np.int8)
        numbers[objects] = stated_numbers(self.words, first, first + self.lengths[objects] - 1)
        return numbers

    def backing(self) -> dict[int, np.ndarray]:
        """Return, for some terms, the captions that back them by an allusion or a listed phrase, with no use."""
        backed = defaultdict(list)
        for family, table in self.lists.backing.items():
            for lemma, texts in table.items():
                for text in texts:
                    backed[tuple(split_words(text))].append(self.lists.terms.index((family, lemma)))
        tokens, terms = defaultdict(list), list(backed.values())
        for starts, phrases in self.words.occurrences(list(backed)):
            for token, phrase in zip(starts.tolist(), phrases.tolist(), strict=True):
                for term in terms[phrase]:
                    tokens[term].append(token)
        for token, term in self.allusions:
            tokens[term].append(token)
        return {term: self.words.captions[own] for term, own in tokens.items()}

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """These are each caption's terms once and in order: the captions, the terms, and how often each is named."""
        columns = len(self.lists.terms)
        keys = np.sort(self.rows.astype(np.int64) * columns + self.terms)
        firsts, repeats = runs(keys)
        rows, terms = np.divmod(keys[firsts], columns)
        return rows, terms, repeats

    def counts(self) -> np.ndarray:
        """Count how often each caption (row) names each of `lists.terms` (column)."""
        rows, terms, repeats = self.distinct
        counts = np.zeros((self.words.size, len(self.lists.terms)), np.uint8)
        counts[rows, terms] = repeats.clip(max=255)
        return counts


def find_mentions(caption: str, lists: WordLists | None = None) -> list[Mention]:
    """Find the mentions of one caption, from left to right. A word such as "man" is both an object and a gender.

    >>> [(mention.lemma, mention.start) for mention in find_mentions("Two hot dogs near a baby elephant")]
    [('two', 0), ('hot dog', 4), ('elephant', 25)]
    """
    return mentions_in([caption], lists or load_word_lists())[0]


def mentions_in(captions: Sequence[str], lists: WordLists) -> list[list[Mention]]:
    spans = [match.span() for caption in captions for match in WORD.finditer(caption)]
    matches = Matches.of(Corpus.of(captions).split(split_words), lists)
    columns = (matches.rows, matches.tokens, matches.lengths, matches.terms, matches.numbers)
    found: list[list[Mention]] = [[] for _ in captions]
    for row, token, length, term, number in zip(*(column.tolist() for column in columns), strict=True):
        family, lemma = lists.terms[term]
        found[row].append(Mention(family, lemma, spans[token][0], spans[token + length - 1][1], number))
    return found


def mention_table(captions: Sequence[str], lists: WordLists | None = None) -> pd.DataFrame:
    """Make a row for each mention in many captions: the `caption`'s position, the `family` and the `lemma`."""
    lists = lists or load_word_lists()
    matches = Matches.of(Corpus.of(captions).split(split_words), lists)
    table = pd.DataFrame(lists.terms, columns=["family", "lemma"]).iloc[matches.terms].reset_index(drop=True)
    return table.assign(caption=matches.rows)[["caption", "family", "lemma"]]


def count_mentions(words: Corpus, lists: WordLists) -> np.ndarray:
    """Count how often each caption (row) names each of `lists.terms` (column), in a corpus split by `split_words`."""
    return Matches.of(words, lists).counts()


def caption_gender(mentions: Iterable[Mention]) -> str:
    """Give a caption's gender: male or female when its words are of that list only, and otherwise neutral."""
    genders = {mention.lemma for mention in mentions if mention.family == "gender"}
    return genders.pop() if len(genders) == 1 else "neutral"


def _apply_rules(context: Context) -> None:
    """Run the rules of context. Each step reads what the earlier ones left, so their order matters."""
    drop_other_senses(context)
    if not context.lists.as_published:
        drop_other_object_senses(context)
        drop_unclaimed(context)
    drop_animal_kin(context)
    drop_others_genders(context)


def _longest_phrases(words: Corpus, phrases: Sequence[Phrase]) -> tuple[np.ndarray, np.ndarray]:
    """Find the longest phrase that starts at each token (or -1), and its length."""
    found, lengths = np.full(len(words.words), -1, np.int32), np.zeros(len(words.words), np.int8)
    for length, (tokens, numbers) in enumerate(words.occurrences(phrases), 1):
        found[tokens], lengths[tokens] = numbers, length

    # A phrase swallows whatever starts inside it.
    reached = 0
    long = np.flatnonzero(lengths > 1)
    for start, end in zip(long.tolist(), (long + lengths[long]).tolist(), strict=True):
        if start >= reached:
            found[start + 1 : end] = -1
            reached = end
    return found, lengths
