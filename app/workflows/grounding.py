"""Checking captions against their pictures, which needs no references, and finding pictures by a phrase."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.audit.audit import Audit
from analysis.base.errors import CapLensError, UnreadablePicture
from analysis.base.notes import Note, Quotation, counted
from analysis.base.progress import Progress
from analysis.data.dataset import Dataset
from analysis.data.grounding import SIGLIP, Grounding, name_unless_built_in
from analysis.data.pictures import Picture
from analysis.metrics.support import siglip_calibration
from analysis.text.things import ALSO_MEANS, things_in
from analysis.text.wordlists import WordLists
from app.jobs.job import Job
from app.models import matching
from app.workflows.audits import audit_of, chosen_results
from app.workspace.library import open_word_lists
from app.workspace.workspace import Workspace

TOGETHER = 16  # Pictures. An interrupted run loses the work on at most these.
LONGEST_PHRASE = 300
THING_TYPES = {"row": int, "thing": str, "start": int, "end": int, "found": bool}


class _Checked(NamedTuple):
    """One caption's check. Each of `things` is a thing, its start and end, and whether it was found."""

    image_id: str
    caption: str
    match: float
    things: list[tuple[str, int, int, bool]]


def checked(audit: Audit, checker: matching.Checker) -> Audit:
    """Check an audit's captions against their pictures, and return the audit with the scores that this adds."""
    return audit.with_grounding(*check_captions(audit.dataset, audit.checkable(), audit.word_lists, checker))


def check_captions(
    dataset: Dataset, pairs: pd.DataFrame, lists: WordLists, checker: matching.Checker
) -> tuple[Grounding, list[Note]]:
    """Check each `image_id` and `caption` of a table. A picture that cannot be read is left out, with a note."""
    captions = {str(image_id): list(own) for image_id, own in pairs.groupby("image_id", sort=False)["caption"]}
    if not captions:
        raise CapLensError(f"No captioned image of {dataset.name} has a picture. Give the folder that holds them.")
    rows: list[_Checked] = []
    seen: dict[str, matching.Seen] = {}
    unreadable: list[str] = []
    for pictures in _readable(dataset, list(captions), checker, unreadable):
        looks = dict(zip(pictures, checker.look(list(pictures.values())), strict=True))
        own = [(image_id, caption) for image_id in pictures for caption in captions[image_id]]
        rows += _check(own, pictures, looks, lists, checker)
        seen |= {image_id: look._replace(regions=look.regions[:1].copy()) for image_id, look in looks.items()}
    if not seen:
        raise CapLensError(f"No picture of {dataset.name} could be read. {unreadable[0]}")
    wording = f"Left {counted(len(unreadable), 'unreadable picture')} out of the check.$first"
    notes = [Note("unreadable pictures", wording, first=Quotation(f" {first}")) for first in unreadable[:1]]
    return _as_tables(checker.network, rows, seen, lists), notes


def grounding_job(
    workspace: Workspace,
    dataset: str,
    split: str | None,
    network: str | None,
    device: str | None,
    word_lists: Path | None = None,
) -> Job:
    """Describe the job that checks every model's captions. With no `network`, it is that of the stored check."""
    stored = workspace.grounding(workspace.key(dataset))
    network = matching.network_named(network or (stored.network if stored else SIGLIP))
    title = f"Check the captions of {dataset} against the pictures"
    job = Job.of(workspace, title, "check pictures", dataset=dataset, split=split, network=network, device=device)
    if word_lists:
        open_word_lists(word_lists)  # A bad file is refused now.
    return job.with_arguments(word_lists=str(word_lists.resolve())) if word_lists else job


def grounding_task(
    workspace: Workspace,
    progress: Progress,
    dataset: str,
    split: str | None,
    network: str,
    device: str | None,
    word_lists: str = "",
) -> list[str]:
    """Check a dataset or one split. Other splits keep their check, which the caches give again at little cost."""
    key, whole = workspace.key(dataset), workspace.dataset(dataset)
    lists = open_word_lists(Path(word_lists)) if word_lists else None
    audit = audit_of(workspace, whole, chosen_results(workspace, dataset, ()), split, lists)
    if not audit.models:
        raise CapLensError(f"No model has a caption in the {split} split of {dataset}. Choose another split.")
    pairs = audit.checkable()
    if stored := workspace.grounding(key):
        elsewhere = stored.captions[~stored.captions["image_id"].isin(audit.image_ids)]
        pairs = pd.concat([pairs, elsewhere[["image_id", "caption"]]])
    checker = matching.Checker(workspace, network, device, progress)
    grounding, notes = check_captions(whole, pairs, audit.word_lists, checker)
    workspace.put_grounding(dataset, key, grounding)
    captions = counted(len(grounding.captions), "distinct caption")
    return [f"Checked {captions} against {counted(len(grounding.embeddings), 'picture')}.", *notes]


def pictures_like(workspace: Workspace, grounding: Grounding, phrase: str, device: str | None) -> pd.Index:
    """Order a dataset's checked pictures by how well they match a typed phrase, the best first."""
    if len(phrase) > LONGEST_PHRASE:
        raise CapLensError(f"The phrase has {len(phrase):,} characters, and the limit is {LONGEST_PHRASE}. Shorten it.")
    return grounding.ranked_by(matching.Checker(workspace, device=device).phrases([phrase])[phrase])


def _readable(
    dataset: Dataset, image_ids: Sequence[str], checker: matching.Checker, unreadable: list[str]
) -> Iterator[dict[str, Picture]]:
    """Yield the pictures a few at a time, and add to `unreadable` the reason for each one that is left out."""
    for start in range(0, len(image_ids), TOGETHER):
        checker.progress("Checking captions against pictures", start, len(image_ids))
        pictures = {}
        for image_id in image_ids[start : start + TOGETHER]:
            try:
                picture = dataset.picture(image_id)
                pictures[image_id] = picture.decoded() if checker.needs_pixels(picture) else picture
            except UnreadablePicture as error:
                unreadable.append(str(error))
        if pictures:
            yield pictures


def _check(
    pairs: Sequence[tuple[str, str]],
    pictures: dict[str, Picture],
    seen: dict[str, matching.Seen],
    lists: WordLists,
    checker: matching.Checker,
) -> Iterator[_Checked]:
    image_ids, captions = zip(*pairs, strict=True)
    matches = checker.matches([pictures[each] for each in image_ids], [seen[each] for each in image_ids], captions)
    mentions, calibration = things_in(captions, lists), siglip_calibration()
    vectors = checker.phrases([mention.lemma for own in mentions for mention in own])
    for image_id, caption, match, own in zip(image_ids, captions, matches, mentions, strict=True):
        look, things = seen[image_id], []
        for mention in own:
            found = calibration.is_found(mention.lemma, vectors[mention.lemma], look.regions, look.presence)
            found |= ALSO_MEANS.get(caption[mention.start : mention.end].lower()) in look.labels
            things.append((mention.lemma, mention.start, mention.end, found))
        yield _Checked(image_id, caption, match, things)


def _as_tables(network: str, rows: Sequence[_Checked], seen: dict[str, matching.Seen], lists: WordLists) -> Grounding:
    things = [(number, *thing) for number, row in enumerate(rows) for thing in row.things]
    detections = [(image_id, label) for image_id, look in seen.items() for label in look.labels]
    vectors = np.array([look.regions[0] for look in seen.values()], np.float16)
    return Grounding(
        network,
        pd.DataFrame(rows).drop(columns="things"),
        pd.DataFrame(things, columns=list(THING_TYPES)).astype(THING_TYPES),
        pd.DataFrame(detections, columns=["image_id", "label"], dtype=str),
        pd.DataFrame(vectors, pd.Index(list(seen), name="image_id")),
        name_unless_built_in(lists),
    )
