"""Hallucination: CHAIR (Rohrbach et al. 2018), with the object recall and the length that it must be read beside."""

from dataclasses import replace
from functools import partial

import numpy as np

from analysis.base.arrays import cells
from analysis.base.notes import counted
from analysis.metrics.captions import ModelCaptions, Need
from analysis.metrics.metric import Merit, Metric, Unfit
from analysis.metrics.sums import Score, Sums

TOO_FEW_OBJECTS = "too few objects named"
NO_LISTED_OBJECT = (
    "No object of the word lists is in the captions, the references or the annotations, so no hallucination could be "
    "found. Choose word lists that name the things in these pictures."
)


def _count_objects(captions: ModelCaptions, images: np.ndarray) -> dict[str, np.ndarray]:
    objects = captions.lists.columns("object")
    image, named = cells(captions.used[:, objects])
    image_of_concept = captions.truth.concept_places[0]
    if not len(named) and not len(image_of_concept):
        raise Unfit(NO_LISTED_OBJECT)
    repeats = captions.mentions("object")[image, named]
    absent = captions.wrong[image, named]
    hallucinated = np.bincount(image, repeats * absent, len(images))
    return {
        "mentions": np.bincount(image, repeats, len(images)),
        "hallucinated": hallucinated,
        "hallucinating": hallucinated > 0,
        "concepts": np.bincount(image_of_concept, minlength=len(images)),
        "recalled": np.bincount(image, ~absent, len(images)),
    }


def _count_words(captions: ModelCaptions, images: np.ndarray) -> dict[str, np.ndarray]:
    return {"words": captions.overlap("length")}


def _count_failures(captions: ModelCaptions, images: np.ndarray) -> dict[str, np.ndarray]:
    return {"failed": captions.table.empty[captions.rows]}


def _score_chair_i(sums: Sums) -> Score:
    """Score CHAIRi as published. Naming a true object again lowers that, so it is also scored with each named once."""
    once_each = replace(sums, dense={**sums.dense, "mentions": sums["hallucinated"] + sums["recalled"]})
    published, unpadded = (each.pooled_share("hallucinated", "mentions") for each in (sums, once_each))
    return replace(published, unpadded=unpadded)


_metric = partial(Metric, family="Hallucination", needs=Need.OBJECTS, count=_count_objects, margin=0.02)
_chair = partial(
    _metric,
    needs=Need.OBJECTS | Need.CAPTION,
    english_only=True,
    read_with={"object_recall": False, "no_caption": True},
)

METRICS = [
    _chair(
        name="chair_s",
        label="CHAIRs",
        meaning="Share of captions that name an object which is not there.",
        better="lower",
        score=lambda sums: sums.share("hallucinating"),
        in_slices=True,
        merit=Merit(
            of=lambda counts: -counts["hallucinating"],
            text=lambda merit: "hallucinates" if merit else "does not hallucinate",
        ),
    ),
    _chair(
        name="chair_i",
        label="CHAIRi",
        meaning="Share of object mentions that name an object which is not there.",
        better="lower",
        score=_score_chair_i,
        too_few=TOO_FEW_OBJECTS,
        margin=0.01,
        merit=Merit(
            of=lambda counts: -counts["hallucinated"],
            text=lambda merit: counted(round(-merit), "hallucinated object"),
        ),
    ),
    _metric(
        name="object_recall",
        label="Object recall",
        meaning="Share of the images' object classes that the captions name.",
        better="higher",
        score=lambda sums: sums.pooled_share("recalled", "concepts"),
        merit=Merit(of=lambda counts: counts["recalled"], text=lambda merit: counted(round(merit), "recalled object")),
        in_findings=False,  # Any model that says more has a lead.
        english_only=True,
    ),
    _metric(
        name="caption_length",
        label="Length",
        meaning="Words in a caption. A model that says little hallucinates little.",
        better="",
        scale=1,
        margin=0.5,
        needs=Need.CAPTION,
        count=_count_words,
        score=lambda sums: sums.mean("words"),
    ),
    _metric(
        name="no_caption",
        label="No caption",
        meaning="Share of texts that are empty, an error or a refusal.",
        better="lower",
        headline=False,
        needs=Need.NOTHING,
        count=_count_failures,
        score=lambda sums: sums.share("failed"),
        margin=0.01,
        per_caption=False,
    ),
]
