"""Every kind of work that a device does for CapLens, set against the CPU's results. Nothing is downloaded."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from torch import Tensor

from analysis.data.contract import continuations_of
from analysis.data.dataset import Dataset
from dic_models.captioning.captioner import RegionCaptioner
from dic_models.captioning.card import Card
from dic_models.captioning.config import Schedule, SelfCritical, Sizes
from dic_models.captioning.decoder import Decoder
from dic_models.captioning.explain import attention_weights, region_gradients, word_probabilities
from dic_models.device import fast_dtype
from dic_models.events.scorers import EventScorers
from dic_models.processes import Processes
from dic_models.regions.detector import Detector
from dic_models.regions.encoder import Encoder
from dic_models.regions.extractor import BATCH, Extractor
from dic_models.regions.regions import WHOLE_PICTURE, Regions
from dic_models.regions.segmenter import Segmenter
from dic_models.regions.store import RegionStore
from dic_models.sharing import device_work
from dic_models.storage import RESUME, read_weights
from dic_models.training.data import SplitRegions
from dic_models.training.loop import train
from dic_models.training.objectives import CrossEntropy
from dic_models.training.steps import Trainer

CPU = torch.device("cpu")
# How far a result may lie from the CPU's, as a share of its length.
FLOAT32, BFLOAT16 = 0.01, 0.1
LAYER_IN_BFLOAT16 = 0.25  # Rounding alone moves one layer's gradient by up to a tenth.
SAME_CAPTIONS = 0.75  # A near tie between two wordings can fall either way.
REFERENCES = ("a man riding a horse", "two dogs on a bed", "a red bus in the street", "a plate of food on a table")


class StepResult(NamedTuple):
    passed: bool
    found: str


class DeviceCheck:
    """The steps of `caplens check` for one device.

    `models` are checkpoints' folders, `events` is the event scorers', and `scratch` is an empty folder.
    A CPU gets less work than a GPU, which needs full batches to show its speed.
    """

    def __init__(self, device: torch.device, models: Sequence[Path], events: Path, scratch: Path) -> None:
        self.device, self.models, self.events, self.scratch = device, models, events, scratch
        self.full = device.type in ("cuda", "mps")
        self.pictures = _pictures(128 if self.full else len(REFERENCES), self._captioner(models[0], CPU))

    def steps(self) -> dict[str, Callable[[], StepResult]]:
        steps: dict[str, Callable[[], StepResult]] = {}
        for model in self.models:
            steps[f"{model.name}: captions"] = partial(self.captions, model)
            steps[f"{model.name}: explanations"] = partial(self.explanations, model)
            steps[f"{model.name}: gradients"] = partial(self.gradients, model)
        return steps | {
            "training and resuming": partial(self.training, self.models[-1]),
            "event scorers": self.event_scores,
            "detector": self.detector,
            "encoder": self.encoder,
            "segmenter": self.segmenter,
        }

    def run(self) -> Iterator[tuple[str, StepResult]]:
        """Yield each step's name and result. A step that raises has failed, and the rest go on."""
        for name, step in self.steps().items():
            try:
                with device_work():
                    outcome = step()
            except Exception as error:
                outcome = StepResult(False, f"{type(error).__name__}: {error}")
            yield name, outcome

    def captions(self, model: Path) -> StepResult:
        on_device, on_cpu = self._captioner(model, self.device), self._captioner(model, CPU)
        pairs = zip(on_device.describe_regions(self.pictures), on_cpu.describe_regions(self.pictures), strict=True)
        same = [(one.probabilities, other.probabilities) for one, other in pairs if one.words == other.words]
        found = f"{len(same)} of {len(self.pictures)} are the CPU's"
        if len(same) < SAME_CAPTIONS * len(self.pictures):
            return StepResult(False, found)
        rate = _rate(partial(on_device.describe_regions, self.pictures), len(self.pictures))
        probabilities, expected = zip(*same, strict=True)
        passed, distance = _compare(np.hstack(probabilities), np.hstack(expected), FLOAT32)
        return StepResult(passed, f"{found}, with probabilities {distance}; {rate}")

    def explanations(self, model: Path) -> StepResult:
        on_device, on_cpu = self._captioner(model, self.device), self._captioner(model, CPU)
        [description] = on_cpu.describe_regions(self.pictures[:1])

        words = continuations_of(description.text)

        def explain(captioner: RegionCaptioner) -> list[float]:
            given = captioner.decoder, captioner.card.vocabulary, captioner.batch(self.pictures[:1])
            attention = attention_weights(*given, description.text).ravel()
            return [*region_gradients(*given, words[1]), *word_probabilities(*given, words), *attention]

        return _compare(explain(on_device), explain(on_cpu), FLOAT32)

    def gradients(self, model: Path) -> StepResult:
        """Compare each layer's gradient by itself, since a dead attention is a small part of the whole."""
        card, split = Card.read(model), self._split()

        def on(device: torch.device) -> dict[str, Tensor]:
            decoder = Decoder(card.variant, replace(card.sizes, dropout=0.0), card.vocabulary)
            read_weights(model, decoder)
            objective = CrossEntropy(card.schedule, decoder.to(device), card.vocabulary, split.dataset)
            Trainer(objective, decoder, split.store, Processes(device)).backward(split.ids[:16])
            by_layer = defaultdict(list)
            for name, weight in decoder.named_parameters():
                gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
                by_layer[name.split(".")[0]].append(gradient.flatten().cpu())
            return {layer: torch.cat(parts) for layer, parts in by_layer.items()}

        found, expected = on(self.device), on(CPU)
        in_float32 = fast_dtype(self.device) == fast_dtype(CPU) == torch.float32
        return _compare_parts(found, expected, FLOAT32 if in_float32 else LAYER_IN_BFLOAT16)

    def training(self, model: Path) -> StepResult:
        """Check that a run which is broken off resumes like an unbroken one, and that self-critical training runs."""
        split, processes = self._split(), Processes(self.device)
        schedule = Schedule(epochs=3, batch_pictures=16 if self.full else 2)
        afresh = {"sizes": Sizes(), "schedule": schedule, "self_critical": None, "history": []}
        card = Card.read(model).model_copy(update=afresh)
        validation = replace(split, store=replace(split.store, ids=split.ids[:2]))
        whole, broken, reinforced = (self.scratch / model.name / name for name in ("whole", "broken", "reinforced"))
        times: list[float] = []

        def run(folder: Path, epochs: int) -> list[float]:
            going = train(card, split, validation, folder, processes, lambda *_: times.append(perf_counter()))
            return [epoch.loss for epoch in islice(going, epochs)]

        losses = run(whole, 2)
        rate = schedule.batch_pictures / np.median(np.diff(times))
        resumed = run(broken, 1) + run(broken, 1)
        same_losses, _ = _compare(resumed, losses, FLOAT32)
        same_state, distance = _compare(_moments(broken), _moments(whole), BFLOAT16, "an unbroken run's")

        losses += run(whole, 1)
        later = Card.read(whole).model_copy(update={"self_critical": SelfCritical()})
        list(train(later, split, validation, reinforced, processes, start=whole))
        found = f"the loss went from {losses[0]:.2f} to {losses[-1]:.2f}; resumed, the optimiser is {distance}"
        return StepResult(
            same_losses and same_state and losses[-1] < losses[0], f"{found}; {rate:,.1f} pictures a second"
        )

    def event_scores(self) -> StepResult:
        on_device, on_cpu = (
            EventScorers.load(self.events, Extractor.identity, device) for device in (self.device, CPU)
        )
        found, expected = (each.probabilities("p_observed", self.pictures[:4]) for each in (on_device, on_cpu))
        return _compare(found, expected, FLOAT32)

    def detector(self) -> StepResult:
        torch.manual_seed(0)
        network, images = Detector.untrained(), self._images()
        on_device, on_cpu = Detector(copy.deepcopy(network), self.device), Detector(network, CPU)

        def results(detector: Detector) -> dict[str, Tensor]:
            """An untrained detector predicts nearly the same for any picture, so take its features as well."""
            outputs = []
            with detector.model.register_forward_hook(lambda _network, _inputs, output: outputs.append(output)):
                predicted = detector.predict(Detector.prepare(images[0])[None])
            features = outputs[0].encoder_last_hidden_state.float().cpu()
            return {"predictions": torch.cat(predicted, -1), "features": features}

        passed, distance = _compare_parts(results(on_device), results(on_cpu), BFLOAT16)
        if self.full:
            on_device(images)  # A GPU's first batch of each size is slow.
        return StepResult(passed, f"{distance}; {_rate(partial(on_device, images), len(images))}")

    def encoder(self) -> StepResult:
        torch.manual_seed(0)
        network, boxed = Encoder.untrained(), [(image, self.pictures[0].boxes) for image in self._images()]
        on_device, on_cpu = Encoder(copy.deepcopy(network), self.device), Encoder(network, CPU)
        passed, distance = _compare(on_device(boxed)[0], on_cpu(boxed[:1])[0], BFLOAT16)
        return StepResult(passed, f"{distance}; {_rate(partial(on_device, boxed), len(boxed))}")

    def segmenter(self) -> StepResult:
        torch.manual_seed(0)
        network, boxed = Segmenter.untrained(), (self._images()[0], self.pictures[0].boxes[:2])
        # SAM 2 swaps a doubtful mask for its best other one. Untrained, those tie, and rounding would choose.
        network.mask_decoder.dynamic_multimask_via_stability = False
        on_device, on_cpu = Segmenter(copy.deepcopy(network), self.device), Segmenter(network, CPU)
        passed, distance = _compare(on_device.predict(*boxed), on_cpu.predict(*boxed), BFLOAT16)
        on_device.model.mask_decoder.dynamic_multimask_via_stability = True
        return StepResult(passed, f"{distance}; {_rate(partial(on_device.predict, *boxed), 1)}")

    def _captioner(self, model: Path, device: torch.device) -> RegionCaptioner:
        return RegionCaptioner.load(model, Extractor(self.scratch, device))

    def _split(self) -> SplitRegions:
        regions = {str(number): picture for number, picture in enumerate(self.pictures)}
        captions = [REFERENCES[int(number) % len(REFERENCES)] for number in regions]
        references = pd.DataFrame({"image_id": list(regions) * 5, "caption": captions * 5})
        dataset = Dataset("generated", pd.DataFrame(index=list(regions)), references)
        return SplitRegions(dataset, RegionStore(list(regions), regions.__getitem__))

    def _images(self) -> list[Image.Image]:
        noise = np.random.default_rng(0).integers(256, size=(BATCH if self.full else 1, 12, 16, 3), dtype=np.uint8)
        return [Image.fromarray(pixels).resize((512, 384)) for pixels in noise]


def _pictures(count: int, captioner: RegionCaptioner) -> list[Regions]:
    """Draw random regions, whose features have the mean and spread of those that the captioner was trained on."""
    random, embedding = np.random.default_rng(0), captioner.decoder.regions
    pictures = []
    for regions in random.integers(2, 12, count):
        boxes = np.sort(random.random((regions, 2, 2), np.float32), axis=1).reshape(regions, 4)
        features = random.normal(embedding.mean, embedding.spread, (regions, len(embedding.mean))).astype(np.float32)
        pictures.append(Regions(boxes, (WHOLE_PICTURE, *["person"] * (regions - 1)), features, Extractor.identity))
    return pictures


def _moments(folder: Path) -> np.ndarray:
    """Read an unfinished run's running means of squared gradients, which remember every step so far."""
    stored = load_file(folder / RESUME)
    return np.concatenate([stored[name].ravel() for name in sorted(stored) if name.endswith("exp_avg_sq")])


def _distance(result: ArrayLike, expected: ArrayLike) -> float:
    found, wanted = np.asarray(result, float), np.asarray(expected, float)
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def _compare(result: ArrayLike, expected: ArrayLike, allowed: float, source: str = "the CPU's") -> StepResult:
    distance = _distance(result, expected)
    return StepResult(distance <= allowed, f"{distance:.2%} from {source}")


def _compare_parts(results: Mapping[str, Tensor], expected: Mapping[str, Tensor], allowed: float) -> StepResult:
    """Compare the part that lies furthest from the CPU's, and name it if it fails."""
    parts = list(expected)
    worst = parts[np.argmax([_distance(results[part], expected[part]) for part in parts])]  # NaN counts as furthest.
    passed, distance = _compare(results[worst], expected[worst], allowed)
    return StepResult(passed, distance if passed else f"{distance}, in {worst}")


def _rate(work: Callable[[], object], pictures: int) -> str:
    """Time `work`. It must bring its results back to the CPU, so that it waits for the device."""
    start = perf_counter()
    work()
    return f"{pictures / (perf_counter() - start):,.1f} pictures a second"
