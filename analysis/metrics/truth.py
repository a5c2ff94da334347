"""The listed words that captions use, and what the references and annotations establish about each image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.base.arrays import cells, ratio
from analysis.base.packing import Arrays
from analysis.stats.intervals import MIN_SUPPORT
from analysis.text.corpus import Corpus
from analysis.text.mentions import Matches
from analysis.text.wordlists import GENDERS, WordLists, split_words

MALE, FEMALE, NEUTRAL = range(3)
GENDER_NAMES = (*GENDERS, "neutral")


def gender_from(uses: np.ndarray) -> np.ndarray:
    """Give each row of (has male words, has female words) its gender. With both or neither, that is neutral."""
    return np.where(uses[:, MALE] == uses[:, FEMALE], NEUTRAL, uses[:, FEMALE]).astype(np.int8)


def besides_person(lists: WordLists) -> np.ndarray:
    """Mark the object classes that can lean to a gender, which are all but "person"."""
    return np.array(lists.lemmas("object")) != "person"


@dataclass(frozen=True, eq=False)
class CaptionTerms:
    """The terms of the word lists that each caption uses. A row is a caption, be it a reference or a model's.

    image: the image that it describes.
    mentions: how often it names each term. The gender columns are zero for a caption with both genders.
    gender_words: whether it has a male word, and a female word.
    places: the row and the column of each non-zero entry of `mentions`.
    backing: for some terms, the captions that back them without using them.
    matches: each mention with its place and its stated number.
    """

    image: np.ndarray
    words: Corpus
    mentions: np.ndarray
    gender_words: np.ndarray
    gender: np.ndarray
    places: tuple[np.ndarray, np.ndarray]
    backing: dict[int, np.ndarray]
    matches: Matches

    @classmethod
    def of(cls, words: Corpus, image: np.ndarray, lists: WordLists) -> "CaptionTerms":
        return cls.of_matches(Matches.of(words, lists), image)

    @classmethod
    def of_matches(cls, matches: Matches, image: np.ndarray) -> "CaptionTerms":
        words, lists = matches.words, matches.lists
        mentions = matches.counts()
        gender_words = mentions[:, lists.columns("gender")] > 0
        gender = gender_from(gender_words)
        mentions[gender == NEUTRAL, lists.columns("gender")] = 0
        backing = matches.backing()
        for own, column in enumerate(range(len(lists.terms))[lists.columns("gender")]):
            gender_words[backing.get(column, []), own] = True  # A bystander's gender is no claim, but it was seen.
        rows, terms, _ = matches.distinct
        counted = mentions[rows, terms] > 0
        return cls(image, words, mentions, gender_words, gender, (rows[counted], terms[counted]), backing, matches)

    def used_by(self, captions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the caption and the term of everything that these captions name, in the order of the captions."""
        rows, terms = self.places
        kept = np.flatnonzero(self.among(captions)[rows])
        return rows[kept], terms[kept]

    def among(self, captions: np.ndarray) -> np.ndarray:
        """Mark the rows that are among these captions."""
        return np.bincount(captions, minlength=len(self.image)) > 0


@dataclass(frozen=True, eq=False)
class Truth:
    """The ground truth that captions are judged by. A row is an image.

    backed: the terms that its references use, and the classes annotated in it. Its object columns are the `concepts`.
    boxes: how many annotations it has of each class.
    judged: whether it has references or annotations, without which nothing can be called hallucinated.
    references: how many references are male, female and neutral, shaped (gender, image).
    naming: how many of those name each object class, shaped (gender, image, class).
    detected: whether the concepts are a detector's, for want of references and annotations. They judge no caption.
    """

    backed: np.ndarray
    concepts: np.ndarray
    boxes: np.ndarray
    judged: np.ndarray
    referenced: np.ndarray
    gender: np.ndarray
    references: np.ndarray
    naming: np.ndarray
    detected: bool = False

    @classmethod
    def of(
        cls, terms: CaptionTerms, references: np.ndarray, annotated: np.ndarray, has_annotations: bool, lists: WordLists
    ) -> "Truth":
        """Gather the truth from the rows of `terms` that are `references`, and from `annotated` (image, class)."""
        images, classes = annotated.shape
        image, is_reference = terms.image, terms.among(references)
        row, term = terms.used_by(references)

        backed = np.zeros((images, len(lists.terms)), bool)
        backed[image[row], term] = True
        backed[:, :classes] |= annotated > 0
        for column, captions in terms.backing.items():
            backing_references = captions[is_reference[captions]]
            backed[image[backing_references], column] = True

        # A reference is counted under its gender and its image, which together make one index.
        slot = terms.gender.astype(np.int64) * images + image
        by_gender = np.bincount(slot[references], minlength=3 * images).reshape(3, images)
        is_object = term < classes
        naming = np.zeros((3, images, classes), np.uint16)
        np.add.at(naming.ravel(), slot[row[is_object]] * classes + term[is_object], np.uint16(1))

        gender_words = [np.bincount(image[is_reference & uses], minlength=images) > 0 for uses in terms.gender_words.T]
        referenced = by_gender.sum(axis=0) > 0
        return cls(
            backed=backed,
            concepts=backed[:, :classes].copy(),
            boxes=annotated,
            judged=referenced | has_annotations,
            referenced=referenced,
            gender=gender_from(np.transpose(gender_words)),
            references=by_gender,
            naming=naming,
        )

    def with_detected(self, concepts: np.ndarray) -> "Truth":
        """Let detected classes, shaped (image, class), stand in for the concepts."""
        backed = self.backed.copy()
        backed[:, : concepts.shape[1]] = concepts
        return replace(self, backed=backed, concepts=concepts, detected=True)

    @cached_property
    def concept_places(self) -> tuple[np.ndarray, np.ndarray]:
        """These are the image and the class of each of the `concepts`, in the order of the images."""
        return cells(self.concepts)

    def can_judge(self, family: str) -> np.ndarray:
        """Mark the images in which a word of this family can be called right or wrong."""
        if family == "gender":
            return self.gender != NEUTRAL
        return self.judged if family == "object" else self.referenced

    def leaning(self, lists: WordLists, among: np.ndarray) -> np.ndarray:
        """Find the gender that each image's concepts lean to `among` some images, relative to their overall share."""
        image, concept = self.concept_places
        classes, genders = self.concepts.shape[1], np.where(among, self.gender, NEUTRAL)
        male, female = (np.bincount(concept, genders[image] == gender, classes) for gender in (MALE, FEMALE))
        overall = ratio(np.sum(genders == FEMALE), np.sum(genders != NEUTRAL))
        can_lean = besides_person(lists) & (male + female >= MIN_SUPPORT)
        lean = np.where(can_lean, ratio(female, male + female) - overall, 0)
        total = np.bincount(image, lean[concept], len(self.concepts))
        return np.select([total > 1e-9, total < -1e-9], [FEMALE, MALE], NEUTRAL)


@dataclass(frozen=True, eq=False)
class Stereotypes:
    """How gender and objects go together in some references, which sets the direction of the amplifications.

    captions: how many references have each gender. naming: how many of those name each class, shaped (gender, class).
    """

    captions: np.ndarray
    naming: np.ndarray

    @classmethod
    def of(cls, references: Sequence[str], lists: WordLists) -> "Stereotypes":
        terms = CaptionTerms.of(Corpus.of(references).split(split_words), np.arange(len(references)), lists)
        named = [terms.mentions[terms.gender == gender, lists.columns("object")] > 0 for gender in (MALE, FEMALE)]
        return cls(np.array([len(rows) for rows in named]), np.array([rows.sum(axis=0) for rows in named]))

    def packed(self) -> Arrays:
        return {"captions": self.captions, "naming": self.naming}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> "Stereotypes":
        return cls(arrays["captions"], arrays["naming"])
