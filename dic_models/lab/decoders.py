"""Training a variant on a world's scenes, with the settings that all variants share, and testing it."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_packed_sequence

from analysis.base.progress import Progress
from analysis.papers.lab.world import COLOURS, FLIERS, PEOPLE, POSES, Scene
from analysis.readers.conceptnet import Triple
from dic_models.captioning.beam import BeamSearch
from dic_models.captioning.captioner import load_decoder
from dic_models.captioning.card import Card
from dic_models.captioning.config import VARIANTS, Schedule, Sizes
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.vocabulary import split_words
from dic_models.device import choose_device
from dic_models.lab.regions import EXTRACTOR, FEATURES
from dic_models.processes import Processes
from dic_models.regions.batch import RegionBatch
from dic_models.storage import SETTINGS
from dic_models.training.data import SplitRegions
from dic_models.training.loop import train
from dic_models.training.preparation import choose_vocabulary

SIZES = Sizes(feature=FEATURES, width=48, attention_width=32, visual_atoms=32, dropout=0.0)
# With no label smoothing, a word's probability can be set beside the true one.
# With half the epochs, some decoders are still learning to see at the end, and seem to have taken a shortcut.
SCHEDULE = Schedule(epochs=8, batch_pictures=40, learning_rate=2e-2, label_smoothing=0.0)
# The mediator's dictionary. No triple links a context object to a pose or a colour, or favours one word of a pair.
TRIPLES = (
    *(Triple(person, "CapableOf", pose) for person in PEOPLE for pose in POSES),
    *(Triple("hat", "HasProperty", colour) for colour in COLOURS),
    *(Triple(person, "HasA", "hat") for person in PEOPLE),
    *(Triple(f"{flier}s", "FormOf", flier) for flier in FLIERS),
)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread. Layers this small gain nothing from more, and a seed then gives one result."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def train_variant(
    variant: str, seed: int, training: SplitRegions, validation: SplitRegions, folder: Path, progress: Progress
) -> tuple[Decoder, Card]:
    """Train a variant, going on from whatever `folder` holds of this run, and load its best epoch."""
    card = Card(
        variant=VARIANTS[variant],
        sizes=SIZES,
        schedule=SCHEDULE,
        seed=seed,
        extractor=EXTRACTOR,
        dataset=training.dataset.name,
        training_boxes="annotated",
        vocabulary=choose_vocabulary(training.dataset, VARIANTS[variant], _find_triples),
        training_pictures={},
    )
    if (folder / SETTINGS).exists() and Card.read(folder).schedule != SCHEDULE:  # An earlier release began it.
        shutil.rmtree(folder)
    for _ in train(card, training, validation, folder, Processes(choose_device("cpu")), progress):
        pass
    return load_decoder(folder, card, torch.device("cpu")).eval(), card


@torch.no_grad()
def evaluate_decoder(
    decoder: Decoder, card: Card, test: SplitRegions, scenes: Mapping[str, Scene], word: str
) -> tuple[list[str], list[float]]:
    """Caption each scene, and give the probability of `word` at the place of the reference's word for X."""
    vocabulary, ids = card.vocabulary, list(scenes)
    captions = BeamSearch(decoder, vocabulary).captions(test.store, ids)
    references = [split_words(scene.caption) for scene in scenes.values()]
    batch = RegionBatch.of(test.store.load(ids), decoder.word_bias.device)
    logits, _ = decoder(batch, [vocabulary.encode(words) for words in references], range(len(ids)))
    padded, _ = pad_packed_sequence(logits, batch_first=True)
    probabilities = padded.softmax(-1)[..., vocabulary.index[word]]
    places = [words.index(scene.word) for words, scene in zip(references, scenes.values(), strict=True)]
    return list(captions.values()), probabilities[range(len(ids)), places].tolist()


def _find_triples(keywords: Collection[str]) -> dict[Triple, float]:
    return {triple: float("inf") for triple in TRIPLES if triple.subject in keywords and triple.object in keywords}
