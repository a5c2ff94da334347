"""`caplens features`, `train`, `reinforce` and `evaluate`. Each also runs under torchrun."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from analysis.base.progress import silent
from app.cli.options import DatasetArgument, DeviceOption, JsonOption, WorkspaceOption, open_workspace
from app.terminal import progress_bar, warn

if TYPE_CHECKING:
    from app.workflows.training.splits import Splits
    from dic_models.captioning.card import Epoch

VARIANT_HELP = (
    "ud, ud-bd, ud-bd-s, ud-bd-cc, ud-fd-cor, ud-fd, ud-fd-ex, ud-dic, aoa or aoa-dic; for sizes, ud-4lstm or "
    "ud-dic-{1lstm,4lstm,small-x,large-x,small-z,large-z}. Add -balanced to train on gender-balanced references."
)
PresetOption = Annotated[str, typer.Option(help="small, or paper for the paper's sizes and schedule.")]
OutOption = Annotated[Path | None, typer.Option(help="Write the checkpoint here, not in the workspace.")]
ConceptNetOption = Annotated[
    Path | None, typer.Option(help="ConceptNet's dump, or a table of triples. Default: the bundled models'.")
]
EpochsOption = Annotated[int | None, typer.Option(min=1, help="Default: the preset's.")]
RateOption = Annotated[float | None, typer.Option(min=1e-9, help="Default: the preset's.")]
BatchOption = Annotated[int | None, typer.Option(min=1, help="Over all processes. Default: the preset's.")]
DetectOption = Annotated[bool, typer.Option("--detect", help="Train on detected boxes, not annotated ones.")]
FeaturesOption = Annotated[
    list[Path] | None,
    typer.Option(help="Bottom-up or clip features in place of pictures: a file or folder; repeat for more."),
]
SplitOption = Annotated[str, typer.Option(help="The split to score.")]
FrequenciesOption = Annotated[
    Literal["training", "batch"],
    typer.Option(case_sensitive=False, help="Whose references give the reward's document frequencies."),
]


def features(
    dataset: DatasetArgument,
    split: Annotated[str | None, typer.Option(help="Only this split.")] = None,
    annotated: Annotated[bool, typer.Option("--annotated", help="Use the dataset's boxes, as training does.")] = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Extract a dataset's regions into the cache. Run it again to resume."""
    with open_splits(workspace, dataset, None, device) as splits:
        store = splits.store(splits.dataset.split(split) if split else splits.dataset, annotated)
    if splits.processes.leads:
        print(f"The regions of {len(store.ids):,} pictures are in the cache.")


def train(
    dataset: DatasetArgument,
    variant: Annotated[str, typer.Option(help=VARIANT_HELP)] = "ud-dic",
    preset: PresetOption = "small",
    name: Annotated[str | None, typer.Option(help="Its name in the workspace. Default: VARIANT-seedN.")] = None,
    out: OutOption = None,
    conceptnet: ConceptNetOption = None,
    features: FeaturesOption = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    epochs: EpochsOption = None,
    learning_rate: RateOption = None,
    batch_pictures: BatchOption = None,
    detect: DetectOption = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Train a captioner by cross-entropy, keeping its best epoch on val. Run it again to resume."""
    from app.workflows.training.captioners import Recipe, model_folder, plan, run

    with open_splits(workspace, dataset, features, device) as splits:
        card = plan(splits, Recipe(preset, epochs, learning_rate, batch_pictures, conceptnet, detect), variant, seed)
        folder = out or model_folder(splits.workspace, name or f"{variant.replace('/', '-')}-seed{seed}")
        run_epochs(splits, folder, run(splits, card, folder))
    if splits.processes.leads:
        print(folder)


def reinforce(
    dataset: DatasetArgument,
    model: Annotated[str, typer.Option(help="The name or folder of a model that `caplens train` has finished.")],
    frequencies: FrequenciesOption = "training",
    hallucination_penalty: Annotated[
        float | None, typer.Option(min=0, help="The cost of naming an absent object. Default: 0.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The new model's name. Default: MODEL-scst.")] = None,
    out: OutOption = None,
    features: FeaturesOption = None,
    epochs: EpochsOption = None,
    learning_rate: RateOption = None,
    batch_pictures: BatchOption = None,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Go on from a trained captioner with self-critical training on CIDEr-D, as a new model. Run again to resume."""
    from app.workflows.training.captioners import Recipe, model_folder, plan_self_critical, run
    from app.workspace.checkpoints import find_weights

    with open_splits(workspace, dataset, features, device) as splits:
        start = find_weights(splits.workspace, model).absolute().parent
        recipe = Recipe(
            epochs=epochs,
            learning_rate=learning_rate,
            batch_pictures=batch_pictures,
            frequencies=frequencies,
            hallucination_penalty=hallucination_penalty,
        )
        folder = out or model_folder(splits.workspace, name or f"{start.name}-scst")
        card = plan_self_critical(splits, recipe, start)
        if splits.processes.leads and card.self_critical and (penalty := card.self_critical.hallucination_penalty):
            warn(f"The reward is CIDEr-D, less {penalty} for naming an absent object. The paper's has no such penalty.")
        run_epochs(splits, folder, run(splits, card, folder, start))
    if splits.processes.leads:
        print(folder)


def evaluate(
    dataset: DatasetArgument,
    model: Annotated[str, typer.Option(help="A model's name or folder.")],
    split: SplitOption = "test",
    features: FeaturesOption = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the captions, as COCO results.")] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Caption a split with a checkpoint, from its pictures or from features, and audit the captions."""
    from analysis.audit import summary
    from app.workflows.training.evaluating import audit_split, caption_split, write_results
    from app.workspace.checkpoints import find_weights

    with open_splits(workspace, dataset, features, device) as splits:
        folder = find_weights(splits.workspace, model).absolute().parent
        captions = caption_split(splits, folder, split)
    if not splits.processes.leads:
        return
    if out:
        write_results(out, captions)
    if seen := len(splits.usable(split)) - len(captions):
        warn(f"Left out {seen:,} of the split's images, which {folder.name} was trained on.")
    audit = audit_split(splits, split, {folder.name: captions})
    report = audit.report(only=summary.printed_tables(audit, as_json))
    for note in report.notes:
        warn(note)
    print(json.dumps(summary.as_json(report), indent=2) if as_json else summary.as_text(report, audit, sys.maxsize))


@contextmanager
def open_splits(
    workspace: Path | None, dataset: str, features: list[Path] | None, device: str | None
) -> Iterator["Splits"]:
    """Open the dataset for this process. Only the first of several reports to the user."""
    from app.workflows.data.importing import open_dataset
    from app.workflows.training.splits import Splits
    from dic_models.processes import launched

    with launched(device) as processes:
        home, leads = open_workspace(workspace), processes.leads
        images = open_dataset(home, dataset, warn if leads else lambda note: None)
        with progress_bar() if leads else nullcontext(silent) as progress:
            try:
                yield Splits(home, images, features or [], processes, progress)
            except KeyboardInterrupt:
                if leads:
                    warn("Stopped. Run the same command again to resume.")
                raise


def run_epochs(splits: "Splits", folder: Path, epochs: Iterable["Epoch"]) -> None:
    """Run the epochs, and say how each went and which one's weights are kept."""
    from dic_models.captioning.card import Card

    def describe(card: Card, place: int) -> str:
        epoch = card.history[place]
        training = f"loss {epoch.loss:.3f}" if epoch.reward is None else f"reward {100 * epoch.reward:.1f}"
        return f"epoch {place + 1} of {card.epochs}: {training}, val CIDEr-D {100 * epoch.val_cider_d:.1f}"

    for _ in epochs:
        if splits.processes.leads:
            card = Card.read(folder)
            warn(f"{folder.name} finished {describe(card, len(card.history) - 1)}")
    if not splits.processes.leads:
        return
    card = Card.read(folder)
    if card.kept is None:
        return
    warn(f"{folder.name} keeps {describe(card, card.kept)}")
    best_of_all_stages = max(epoch.val_cider_d for epoch in card.history)
    if best_of_all_stages > card.history[card.kept].val_cider_d:
        warn(f"Its starting model did better on val, with {100 * best_of_all_stages:.1f}. Try a lower --learning-rate.")
