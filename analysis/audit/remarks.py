"""Notes on scores that would mislead: of models that are shown together, and of long captions."""

from collections.abc import Mapping

from analysis.audit.report import HUMAN
from analysis.metrics.accuracy import shared_cells
from analysis.metrics.catalogue import METRICS
from analysis.metrics.scores import Scores

NARROWED = "Word accuracy covers only the concepts that every model has enough images for."
LONG = 2
"""Times the references' length."""


def notes_on_sharing(results: Mapping[str, Scores]) -> list[str]:
    first, notes = next(iter(results.values())), []
    if any((scores.sums.chosen != first.sums.chosen).any() for scores in results.values()):
        notes.append(
            "The models captioned different images. Each is scored on its own, and each pair is compared on those it "
            "shares. CIDEr-D's document frequencies cover them all, so it can differ from an audit of one model."
        )
        notes += _narrowed(results)
    for family, accuracy in first.concepts.items():
        if len(accuracy.cells) or len(results) == 1:
            continue
        tallies = {model: scores.sums.accuracy[family] for model, scores in results.items()}
        if able := [model for model, tally in tallies.items() if shared_cells(family, [tally]).any()]:
            notes.append(
                f"{METRICS[f'{family}_accuracy'].label} is a mean over the concepts and words that every model has "
                f"enough images for, and there are none. Audit {able[0]} alone to see its value."
            )
    return notes


def notes_on_length(results: Mapping[str, Scores]) -> list[str]:
    lengths = {model: scores.metrics["caption_length"].value for model, scores in results.items()}
    return [
        f"{model} writes {length:.0f} words a caption, and the references {lengths[HUMAN]:.0f}. BLEU, ROUGE-L and "
        "CIDEr-D fall with such length, even if every word is true. Read CHAIR and object recall instead."
        for model, length in lengths.items()
        if HUMAN in lengths and length > LONG * lengths[HUMAN]
    ]


def _narrowed(results: Mapping[str, Scores]) -> list[str]:
    """If the model with the fewest images costs the others over half the concepts of a family."""
    smallest = min(results, key=lambda model: results[model].sums.chosen.sum())
    others = [scores for model, scores in results.items() if model != smallest]
    for family, accuracy in results[smallest].concepts.items():
        shared = shared_cells(family, [scores.sums.accuracy[family] for scores in others])
        without = shared.reshape(-1, accuracy.width).any(axis=1).sum()
        if without > 2 * len(accuracy.concepts):
            return [
                f"{NARROWED} For {METRICS[f'{family}_accuracy'].label} that is {len(accuracy.concepts)}, and "
                f"{without} without {smallest}. Leave that model out to see the others in full."
            ]
    return []
