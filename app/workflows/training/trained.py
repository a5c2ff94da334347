"""What training has left in a workspace: learning curves and sweeps. Reading them imports no torch."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from analysis.charts.chart import Table
from app.workspace.checkpoints import Outline
from app.workspace.workspace import Workspace
from assets import ASSETS
from dic_models.captioning.config import name_of

SWEEP = "sweep.json"
TABLE_1, AGAINST_STEREOTYPES = "Saved figures: table 1 on coco-small", "Saved figures: against stereotypes"
BUNDLED_SWEEPS = {TABLE_1: "table1", AGAINST_STEREOTYPES: "counter"}
REMARKS = {  # What a reader must know that a bundled sweep's figures do not show.
    AGAINST_STEREOTYPES: "These runs used only the pictures of coco-small whose references have one gender, so each "
    "trained on a quarter of what the bundled models did."
}


def sweep_folder(workspace: Workspace, name: str) -> Path:
    return workspace.root / "sweeps" / name


def sweeps(workspace: Workspace) -> dict[str, Path]:
    """List each sweep's name and file: the workspace's own, then the bundled ones."""
    own = {path.parent.name: path for path in sorted(workspace.root.glob(f"sweeps/*/{SWEEP}"))}
    return own | {name: ASSETS / "sweeps" / folder / SWEEP for name, folder in BUNDLED_SWEEPS.items()}


def epoch_rows(cards: Mapping[str, Outline]) -> pd.DataFrame:
    """Tabulate the learning curves, with a row for each model and epoch.

    A self-critical epoch's loss is left out: it only serves to give gradients, and measures nothing.
    """
    rows = [
        (model, number, "cross-entropy", epoch.val_cider_d, epoch.loss, None)
        if epoch.reward is None
        else (model, number, "self-critical", epoch.val_cider_d, None, epoch.reward)
        for model, (card, _) in cards.items()
        for number, epoch in enumerate(card.history, 1)
    ]
    return pd.DataFrame(rows, columns=["model", "epoch", "stage", "val_cider_d", "loss", "reward"])


def checkpoint_table(cards: Mapping[str, Outline]) -> Table:
    rows = [
        {
            "Model": model,
            "Variant": name_of(card.variant),
            "Trained on": f"{card.dataset}, {pictures:,} images",
            "Training": "cross-entropy, then self-critical" if card.self_critical else "cross-entropy",
            "Epochs": str(card.epochs) if card.finished else f"{len(card.history)} of {card.epochs} so far",
            "Seed": card.seed,
            "Val CIDEr-D": None if card.kept is None else 100 * card.history[card.kept].val_cider_d,
        }
        for model, (card, pictures) in cards.items()
    ]
    reading = "The bundled models and those trained in this workspace. Val scores compare only within one dataset."
    return Table("Checkpoints", reading, pd.DataFrame(rows), {"models": ", ".join(cards)}, decimals=1)
