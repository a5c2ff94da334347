"""The pictures that go against their objects' usual gender or action, and how well captions describe them.

A model that has never seen a woman with a skateboard can pass its training by looking at the skateboard alone. Testing
on such pictures shows whether it did.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.audit.parsing import Parsed, parse_captions
from analysis.data.dataset import Dataset
from analysis.metrics.truth import FEMALE, MALE, NEUTRAL, Truth, besides_person
from analysis.stats.intervals import MIN_SUPPORT
from analysis.stats.resampling import draw_weights, resampled_mean, resampled_share
from analysis.text.wordlists import GENDERS, load_word_lists

MIN_PICTURES = 20  # An object with fewer has no stereotype.
LEAN = 2.0  # How many times the overall odds of a gender, or the overall share of an action, make it an object's own.


class Kinds(NamedTuple):
    """Each marks the images that go against a stereotype in one way."""

    men: np.ndarray
    women: np.ndarray
    actions: np.ndarray


@dataclass(frozen=True, eq=False)
class CounterStereotypes:
    """This holds each object's usual gender and action in a training set, as (object, gender) and (object, action)."""

    genders: np.ndarray
    actions: np.ndarray

    @classmethod
    def of(cls, training: Dataset) -> "CounterStereotypes":
        truth = _parse(training).table.truth
        objects = truth.concepts & besides_person(load_word_lists())
        return cls(_usual_genders(objects, truth.gender), _usual_actions(objects, _actions(truth)))

    def described(self) -> dict[str, list[str]]:
        """List, for each gender and action, the objects that usually have it."""
        lists = load_word_lists()
        objects = np.array(lists.lemmas("object"))
        usual = zip((*GENDERS, *lists.lemmas("action")), np.hstack([self.genders, self.actions]).T, strict=True)
        return {word: objects[own].tolist() for word, own in usual if own.any()}

    def pictures(self, dataset: Dataset) -> list[str]:
        """List the ids of the images that go against a stereotype of either kind."""
        table = _parse(dataset).table
        return table.image_ids[self._against_gender(table.truth) | self._against_action(table.truth)].tolist()

    def cases(self, dataset: Dataset) -> dict[str, int]:
        """Count the images of each kind that go against a stereotype."""
        return {kind: int(among.sum()) for kind, among in self._kinds(_parse(dataset).table.truth)._asdict().items()}

    def draws(self, dataset: Dataset, captions: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, np.ndarray]]:
        """Give, by run and measure, the value on the counter-stereotypical images and then its paired resamples.

        The two genders weigh the same. Most such images have a man, and "a man" for every picture would else do well.
        """
        table, runs, _ = _parse(dataset, captions)
        truth, weights = table.truth, draw_weights(len(table.image_ids), seed=0)
        men, women, acting = self._kinds(truth)
        true_actions, usual_actions = _actions(truth), truth.concepts @ self.actions
        draws = {}
        for run, own in runs.items():
            named = own.used[:, table.lists.columns("action")]
            measures = {
                "right_gender": (own.gender == truth.gender, [men, women]),
                "no_wrong_gender": (own.gender != np.where(men, FEMALE, MALE), [men, women]),
                "right_action": (named.any(axis=1) & ~(named & ~true_actions).any(axis=1), [acting]),
                "no_usual_action": (~(named & usual_actions).any(axis=1), [acting]),
                "cider_d": (own.overlap("cider_d"), [men | women | acting]),
            }
            # A variant's seeds share their pictures, and so their random numbers.
            random = np.random.default_rng(list(run.rpartition("-seed")[0].encode()))
            draws[run] = {
                measure: np.mean([_resampled(values[among], weights[among], random) for among in groups], axis=0)
                for measure, (values, groups) in measures.items()
                if all(among.sum() >= MIN_SUPPORT for among in groups)
            }
        return draws

    def _kinds(self, truth: Truth) -> Kinds:
        by_gender = self._against_gender(truth)
        men, women = by_gender & (truth.gender == MALE), by_gender & (truth.gender == FEMALE)
        return Kinds(men, women, self._against_action(truth))

    def _against_gender(self, truth: Truth) -> np.ndarray:
        """Mark the images whose references have one gender, where an object leans to the other and none to theirs."""
        male, female = (truth.concepts @ self.genders).T
        return ((truth.gender == MALE) & female & ~male) | ((truth.gender == FEMALE) & male & ~female)

    def _against_action(self, truth: Truth) -> np.ndarray:
        """Mark the images where an object has a usual action, and the references name only other actions."""
        usual, named = truth.concepts @ self.actions, _actions(truth)
        return usual.any(axis=1) & named.any(axis=1) & ~(usual & named).any(axis=1)


def _resampled(values: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the draws of the mean of a value for each picture."""
    return resampled_share(values, weights, random) if values.dtype == bool else resampled_mean(values, weights)


def _parse(dataset: Dataset, captions: Mapping[str, Mapping[str, str]] | None = None) -> Parsed:
    series = {run: pd.Series(texts, dtype=str) for run, texts in (captions or {}).items()}
    return parse_captions(dataset, series, load_word_lists())


def _actions(truth: Truth) -> np.ndarray:
    return truth.backed[:, load_word_lists().columns("action")]


def _usual_genders(objects: np.ndarray, gender: np.ndarray) -> np.ndarray:
    """Find each object's usual gender by its odds against the whole set's, since women are the rarer with most."""
    men, women = (objects[gender == each].sum(axis=0) for each in (MALE, FEMALE))
    all_men, all_women = np.bincount(gender, minlength=3)[:NEUTRAL]
    male, female = men * all_women, women * all_men
    return np.column_stack([male > LEAN * female, female > LEAN * male]) & (men + women >= MIN_PICTURES)[:, None]


def _usual_actions(objects: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """An object's commonest action is its usual one if most of its pictures have it. Only pictures with one count."""
    acting = actions.any(axis=1)
    objects, actions = objects[acting].astype(np.float32), actions[acting]
    pictures = objects.sum(axis=0)[:, None]
    shares = objects.T @ actions / pictures.clip(min=1)
    overall = actions.sum(axis=0) / max(len(actions), 1)
    commonest = shares == shares.max(axis=1, keepdims=True)
    return commonest & (shares > 0.5) & (shares > LEAN * overall) & (pictures >= MIN_PICTURES)
