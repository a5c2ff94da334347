"""What tells one captioner from another. No torch here, so a checkpoint can be described without it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from analysis.base.errors import CapLensError

Dictionary = Literal["Z", "S", "X", "D", "C"]
"""Commonsense triples, keywords, visual features, object concepts, and triples as a confounder (the paper's D_C)."""

PAPER_TRIPLES = 9_590
BALANCED = "-balanced"


@dataclass(frozen=True)
class Variant:
    """An architecture: one row of the paper's tables.

    `atoms` and `triples` scale the usual dictionaries, so that one row serves every preset and dataset.
    """

    attention: Literal["top-down", "attention-on-attention"]
    output: Literal["lstm", "glu"]  # The layer that the paper calls g.
    expectations: tuple[Dictionary, ...]
    lstms: int | None = None  # Query LSTMs, in place of the preset's number.
    atoms: float = 1.0
    triples: float = 1.0
    gender_balanced: bool = False  # Trained on the resampled references of appendix D.1.

    def uses(self, *names: Dictionary) -> bool:
        return any(name in self.expectations for name in names)


_UD = Variant("top-down", "lstm", ())
_DIC = replace(_UD, expectations=("Z", "S", "X"))
_AOA = Variant("attention-on-attention", "glu", ())

VARIANTS = {
    # Table 1.
    "ud": _UD,
    "ud-bd": replace(_UD, expectations=("D",)),
    "ud-bd-s": replace(_UD, expectations=("S",)),
    "ud-bd-cc": replace(_UD, expectations=("C",), triples=20_932 / PAPER_TRIPLES),
    "ud-fd-cor": replace(_UD, expectations=("Z",)),
    "ud-fd": replace(_UD, expectations=("Z", "X")),
    "ud-fd-ex": replace(_UD, expectations=("Z", "X"), triples=14_590 / PAPER_TRIPLES),
    "ud-dic": _DIC,
    # Table 3.
    "ud-4lstm": replace(_UD, lstms=4),
    "ud-dic-1lstm": replace(_DIC, lstms=1),
    "ud-dic-4lstm": replace(_DIC, lstms=4),
    "ud-dic-small-x": replace(_DIC, atoms=0.5),
    "ud-dic-large-x": replace(_DIC, atoms=1.5),
    "ud-dic-small-z": replace(_DIC, triples=5_000 / PAPER_TRIPLES),
    "ud-dic-large-z": replace(_DIC, triples=15_000 / PAPER_TRIPLES),
    # Table 4.
    "aoa": _AOA,
    "aoa-dic": replace(_AOA, expectations=_DIC.expectations),
}


@dataclass(frozen=True)
class Sizes:
    feature: int = 768
    width: int = 256
    attention_width: int = 128
    heads: int = 8
    separate_queries: bool = False  # An LSTM for the attention and one for each dictionary, or one for them all.
    visual_atoms: int = 512
    dropout: float = 0.25
    standardised_dictionaries: bool = True  # See `Dictionaries`. False in checkpoints of versions 1 and 2.


@dataclass(frozen=True)
class Schedule:
    epochs: int = 6
    batch_pictures: int = 16  # Over all processes. Each picture brings all its references.
    learning_rate: float = 3e-3
    decay: Literal["one-cycle", "steps"] = "one-cycle"
    weight_decay: float = 0.1
    label_smoothing: float = 0.1


@dataclass(frozen=True)
class SelfCritical(Schedule):
    """The schedule of self-critical training.

    `frequencies` says whose references are CIDEr-D's documents: the whole training set's, or one batch's.
    """

    epochs: int = 1
    learning_rate: float = 2e-4
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    frequencies: Literal["training", "batch"] = "training"
    samples: int = 5  # For each picture.
    temperature: float = 1.0
    hallucination_penalty: float = 0.0  # Taken from the reward of a caption that names an absent object.


class Preset(NamedTuple):
    sizes: Sizes
    schedule: Schedule
    self_critical: SelfCritical


PRESETS = {
    "small": Preset(Sizes(), Schedule(), SelfCritical(temperature=0.5)),
    "paper": Preset(
        Sizes(width=1000, attention_width=512, separate_queries=True, visual_atoms=10_000, dropout=0.5),
        Schedule(epochs=35, batch_pictures=20, learning_rate=5e-4, decay="steps", weight_decay=0, label_smoothing=0),
        SelfCritical(epochs=65, batch_pictures=20, learning_rate=5e-4 * 0.8**7, decay="steps"),
    ),
}


def spelled(name: str) -> str:
    """Turn a variant's name as the paper writes it, such as UD-BD/S, into ours."""
    return name.lower().replace("/", "-")


def variant_named(name: str) -> Variant:
    """Look a variant up by its name.

    >>> variant_named("UD-BD/S").expectations, variant_named("ud-balanced").gender_balanced
    (('S',), True)
    """
    row = spelled(name).removesuffix(BALANCED)
    if row not in VARIANTS:
        raise CapLensError(
            f"There is no variant {name!r}. Use one of {', '.join(VARIANTS)}; each can end in {BALANCED}."
        )
    return replace(VARIANTS[row], gender_balanced=row != spelled(name))


def name_of(variant: Variant) -> str:
    row = replace(variant, gender_balanced=False)
    name = next((name for name, known in VARIANTS.items() if known == row), "custom")
    return name + BALANCED * variant.gender_balanced


def described(variant: Variant) -> str:
    """Spell a variant's name out.

    >>> described(VARIANTS["aoa-dic"]), described(VARIANTS["ud"])
    ('Attention on Attention, with Deconfounded Image Captioning', 'Up-Down')
    """
    backdoor, front_door = variant.uses("D", "S", "C"), variant.uses("X")
    adjustments = {
        (True, True): ", with Deconfounded Image Captioning",
        (True, False): ", with the backdoor adjustment",
        (False, True): ", with the front-door adjustment",
    }
    base = "Up-Down" if variant.attention == "top-down" else "Attention on Attention"
    return base + adjustments.get((backdoor, front_door), "")


def preset_named(name: str) -> Preset:
    if name.lower() not in PRESETS:
        raise CapLensError(f"There is no preset {name!r}. Use one of {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]
