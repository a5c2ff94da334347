"""Every kind of work that a device does for CapLens, set against the CPU's results. Nothing is downloaded."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from PIL import Image
from safetensors.numpy import load_file

from analysis.data.dataset import Dataset
from dic_models.captioning.captioner import RegionCaptioner
from dic_models.captioning.card import Card
from dic_models.captioning.config import Schedule, SelfCritical, Sizes
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.explain import region_gradients, word_probabilities
from dic_models.events.scorers import EventScorers
from dic_models.processes import Processes
from dic_models.regions.detector import Detector
from dic_models.regions.encoder import Encoder
from dic_models.regions.extractor import BATCH, Extractor
from dic_models.regions.regions import WHOLE_PICTURE, Regions
from dic_models.regions.store import RegionStore
from dic_models.sharing import device_work
from dic_models.storage import read_weights
from dic_models.training.data import Part
from dic_models.training.loop import RESUME, train
from dic_models.training.objectives import CrossEntropy
from dic_models.training.steps import Stepper

CPU = torch.device("cpu")
# How far a result may lie from the CPU's, as a share of its length.
FLOAT32, BFLOAT16 = 0.01, 0.1
SAME_CAPTIONS = 0.75  # A near tie between two wordings can fall either way.
REFERENCES = ("a man riding a horse", "two dogs on a bed", "a red bus in the street", "a plate of food on a table")


class Outcome(NamedTuple):
    passed: bool
    found: str


class DeviceCheck:
    """`models` are checkpoints' folders, `events` is the event scorers', and `scratch` is an empty folder.

    A CPU gets less work than a GPU, which needs full batches to show its speed.
    """

    def __init__(self, device: torch.device, models: Sequence[Path], events: Path, scratch: Path) -> None:
        self.device, self.models, self.events, self.scratch = device, models, events, scratch
        self.full = device.type in ("cuda", "mps")
        self.pictures = _pictures(128 if self.full else len(REFERENCES), self._captioner(models[0], CPU))

    def steps(self) -> dict[str, Callable[[], Outcome]]:
        steps: dict[str, Callable[[], Outcome]] = {}
        for model in self.models:
            steps[f"{model.name}: captions"] = partial(self.captions, model)
            steps[f"{model.name}: explanations"] = partial(self.explanations, model)
            steps[f"{model.name}: gradients"] = partial(self.gradients, model)
        return steps | {
            "training and resuming": partial(self.training, self.models[-1]),
            "event scorers": self.event_scores,
            "detector": self.detector,
            "encoder": self.encoder,
        }

    def run(self) -> Iterator[tuple[str, Outcome]]:
        """A step that raises has failed, and the rest go on."""
        for name, step in self.steps().items():
            try:
                with device_work():
                    outcome = step()
            except Exception as error:
                outcome = Outcome(False, f"{type(error).__name__}: {error}")
            yield name, outcome

    def captions(self, model: Path) -> Outcome:
        ours, plain = self._captioner(model, self.device), self._captioner(model, CPU)
        pairs = zip(ours.describe_regions(self.pictures), plain.describe_regions(self.pictures), strict=True)
        same = [(one.probabilities, other.probabilities) for one, other in pairs if one.words == other.words]
        found = f"{len(same)} of {len(self.pictures)} are the CPU's"
        if len(same) < SAME_CAPTIONS * len(self.pictures):
            return Outcome(False, found)
        rate = _rate(partial(ours.describe_regions, self.pictures), len(self.pictures))
        passed, distance = _compare(
            np.hstack([one for one, _ in same]), np.hstack([other for _, other in same]), FLOAT32
        )
        return Outcome(passed, f"{found}, with probabilities {distance}; {rate}")

    def explanations(self, model: Path) -> Outcome:
        ours, plain = self._captioner(model, self.device), self._captioner(model, CPU)
        [description] = plain.describe_regions(self.pictures[:1])

        def explain(captioner: RegionCaptioner) -> list[float]:
            chances = word_probabilities(captioner, self.pictures[:2], description.words, description.words[1:2])
            return [*region_gradients(captioner, description, 1), *chances]

        return _compare(explain(ours), explain(plain), FLOAT32)

    def gradients(self, model: Path) -> Outcome:
        card, part = Card.read(model), self._part()

        def on(device: torch.device) -> np.ndarray:
            decoder = Decoder(card.variant, replace(card.sizes, dropout=0.0), card.vocabulary)
            read_weights(model, decoder)
            objective = CrossEntropy(card.schedule, decoder.to(device), card.vocabulary, part.dataset)
            Stepper(objective, decoder, part.store, Processes(device)).backward(part.ids[:16])
            gradients = [weight.grad for weight in decoder.parameters() if weight.grad is not None]
            return np.concatenate([gradient.flatten().cpu().numpy() for gradient in gradients])

        return _compare(on(self.device), on(CPU), BFLOAT16)

    def training(self, model: Path) -> Outcome:
        """A run that is broken off and resumed must go on like an unbroken one. Self-critical training follows."""
        part, processes = self._part(), Processes(self.device)
        schedule = Schedule(epochs=3, batch_pictures=16 if self.full else 2)
        afresh = {"sizes": Sizes(), "schedule": schedule, "self_critical": None, "history": []}
        card = Card.read(model).model_copy(update=afresh)
        validation = replace(part, store=replace(part.store, ids=part.ids[:2]))
        whole, broken, reinforced = (self.scratch / model.name / name for name in ("whole", "broken", "reinforced"))
        times: list[float] = []

        def run(folder: Path, epochs: int) -> list[float]:
            going = train(card, part, validation, folder, processes, lambda *_: times.append(perf_counter()))
            return [epoch.loss for epoch in islice(going, epochs)]

        losses = run(whole, 2)
        rate = schedule.batch_pictures / np.median(np.diff(times))
        resumed = run(broken, 1) + run(broken, 1)
        same_losses, _ = _compare(resumed, losses, FLOAT32)
        same_state, distance = _compare(_moments(broken), _moments(whole), BFLOAT16, "an unbroken run's")

        losses += run(whole, 1)
        later = Card.read(whole).model_copy(update={"self_critical": SelfCritical()})
        list(train(later, part, validation, reinforced, processes, start=whole))
        found = f"the loss went from {losses[0]:.2f} to {losses[-1]:.2f}; resumed, the optimiser is {distance}"
        return Outcome(same_losses and same_state and losses[-1] < losses[0], f"{found}; {rate:,.1f} pictures a second")

    def event_scores(self) -> Outcome:
        ours, plain = (EventScorers.load(self.events, Extractor.identity, device) for device in (self.device, CPU))
        found, expected = (each.probabilities("p_observed", self.pictures[:4]) for each in (ours, plain))
        return _compare(found, expected, FLOAT32)

    def detector(self) -> Outcome:
        torch.manual_seed(0)
        network, images = Detector.untrained(), self._images()
        ours, plain = Detector(copy.deepcopy(network), self.device), Detector(network, CPU)
        first = Detector.prepare(images[0])[None]
        found, expected = (torch.cat(each.predict(first), -1) for each in (ours, plain))
        passed, distance = _compare(found, expected, BFLOAT16)
        if self.full:
            ours(images)  # A GPU's first batch of each size is slow.
        return Outcome(passed, f"{distance}; {_rate(partial(ours, images), len(images))}")

    def encoder(self) -> Outcome:
        torch.manual_seed(0)
        network, boxed = Encoder.untrained(), [(image, self.pictures[0].boxes) for image in self._images()]
        ours, plain = Encoder(copy.deepcopy(network), self.device), Encoder(network, CPU)
        passed, distance = _compare(ours(boxed)[0], plain(boxed[:1])[0], BFLOAT16)
        return Outcome(passed, f"{distance}; {_rate(partial(ours, boxed), len(boxed))}")

    def _captioner(self, model: Path, device: torch.device) -> RegionCaptioner:
        return RegionCaptioner.load(model, Extractor(self.scratch, device))

    def _part(self) -> Part:
        regions = {str(number): picture for number, picture in enumerate(self.pictures)}
        captions = [REFERENCES[int(number) % len(REFERENCES)] for number in regions]
        references = pd.DataFrame({"image_id": list(regions) * 5, "caption": captions * 5})
        dataset = Dataset("generated", pd.DataFrame(index=list(regions)), references)
        return Part(dataset, RegionStore(list(regions), regions.__getitem__))

    def _images(self) -> list[Image.Image]:
        noise = np.random.default_rng(0).integers(256, size=(BATCH if self.full else 1, 12, 16, 3), dtype=np.uint8)
        return [Image.fromarray(pixels).resize((512, 384)) for pixels in noise]


def _pictures(count: int, captioner: RegionCaptioner) -> list[Regions]:
    """Random regions, whose features have the mean and spread of those that the captioner was trained on."""
    random, embedding = np.random.default_rng(0), captioner.decoder.regions
    pictures = []
    for regions in random.integers(2, 12, count):
        boxes = np.sort(random.random((regions, 2, 2), np.float32), axis=1).reshape(regions, 4)
        features = random.normal(embedding.mean, embedding.spread, (regions, len(embedding.mean))).astype(np.float32)
        pictures.append(Regions(boxes, (WHOLE_PICTURE, *["person"] * (regions - 1)), features, Extractor.identity))
    return pictures


def _moments(folder: Path) -> np.ndarray:
    """An unfinished run's running means of squared gradients, which remember every step so far."""
    stored = load_file(folder / RESUME)
    return np.concatenate([stored[name].ravel() for name in sorted(stored) if name.endswith("exp_avg_sq")])


def _compare(ours: ArrayLike, expected: ArrayLike, allowed: float, source: str = "the CPU's") -> Outcome:
    found, wanted = np.asarray(ours, float), np.asarray(expected, float)
    distance = np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
    return Outcome(bool(distance <= allowed), f"{distance:.2%} from {source}")


def _rate(work: Callable[[], object], pictures: int) -> str:
    """The speed of `work`, which must bring its results back to the CPU, and so waits for the device."""
    start = perf_counter()
    work()
    return f"{pictures / (perf_counter() - start):,.1f} pictures a second"
