"""Training variants over seeds. Each finished run is kept, so a sweep resumes, and grows when it is given more."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from analysis.errors import CapLensError
from analysis.export.formats import files_of
from analysis.files import write_whole
from analysis.readers.text import read_json
from analysis.sweeps.estimates import summarise
from analysis.sweeps.exhibits import tables_of
from analysis.sweeps.sweep import Run, Sweep
from app.workspace.evaluating import audit_split, caption_split, write_results
from app.workspace.splits import Splits
from app.workspace.trained import SWEEP, sweep_folder
from app.workspace.training import Recipe, model_folder, plan, plan_self_critical, run
from dic_models.captioning.captioner import load_decoder
from dic_models.captioning.card import Card, Epoch
from dic_models.captioning.config import BALANCED, VARIANTS, preset_named, spelled
from dic_models.training.loop import check_folder

Follow = Callable[[Path, Iterator[Epoch]], None]


def run_sweep(
    splits: Splits,
    name: str,
    recipe: Recipe,
    variants: Sequence[str],
    seeds: int,
    self_critical: bool,
    split: str,
    follow: Follow,
) -> Sweep:
    """Every variant's first seed comes before any second one, so that a whole table exists early."""
    cards = {spelled(variant): plan(splits, recipe, variant, 0) for variant in variants}
    jobs = [
        (
            variant,
            card.model_copy(update={"seed": seed}),
            model_folder(splits.workspace, f"{name}-{variant}-seed{seed}"),
        )
        for seed in range(seeds)
        for variant, card in cards.items()
    ]
    folder, shared = sweep_folder(splits.workspace, name), _shared(splits, recipe, self_critical, split)
    sweep = _resumed(folder, shared)
    splits.usable(split)
    for _, card, model in jobs:
        check_folder(card, model)
    for variant, card, model in jobs:
        follow(model, run(splits, card, model))
        if self_critical:
            start, model = model, model.with_name(f"{model.name}-scst")
            # With a penalty on hallucination, CHAIR would no longer test the paper's claims.
            later = replace(recipe, epochs=None, learning_rate=None, hallucination_penalty=0)
            follow(model, run(splits, plan_self_critical(splits, later, start), model, start))
        splits.part(split)  # Every process helps to extract it.
        if splits.processes.leads:
            sweep = _record(splits, folder, sweep, variant, model, split)
        splits.processes.wait()
    return sweep


def _shared(splits: Splits, recipe: Recipe, self_critical: bool, split: str) -> dict[str, str]:
    schedule = recipe.applied(preset_named(recipe.preset).schedule)
    return {
        "dataset": splits.dataset.name,
        "split": split,
        "features": splits.extractor,
        "training boxes": splits.training_boxes(recipe.detect),
        "triples": recipe.conceptnet.name if recipe.conceptnet else "bundled",
        "preset": recipe.preset.lower(),
        "schedule": ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in asdict(schedule).items()),
        "self-critical": f"with {recipe.frequencies} frequencies" if self_critical else "no",
    }


def _resumed(folder: Path, shared: dict[str, str]) -> Sweep:
    sweep = Sweep.open(folder / SWEEP) if (folder / SWEEP).exists() else Sweep(recipe=shared)
    for key, value in shared.items():
        if sweep.recipe.get(key, value) != value:
            raise CapLensError(
                f"The sweep {folder.name} was run with {key}: {sweep.recipe.get(key)}, and this is {key}: {value}. "
                "Give it another --name."
            )
    return sweep.model_copy(update={"recipe": shared})


def _record(splits: Splits, folder: Path, sweep: Sweep, variant: str, model: Path, split: str) -> Sweep:
    card = Card.read(model)
    parameters = sum(weight.numel() for weight in load_decoder(model, card, torch.device("cpu")).parameters())
    curve = [epoch.val_cider_d for epoch in card.history]
    new = Run(variant=variant, seed=card.seed, parameters=parameters, val_cider_d=curve)
    named = {each.name: each for each in [*sweep.runs, new]}
    files = {name: folder / f"captions/{name}.json" for name in named}
    if files[new.name].exists() and any((old.name, old.val_cider_d) == (new.name, curve) for old in sweep.runs):
        return sweep
    write_results(files[new.name], caption_split(splits, model, split))
    runs = sorted(
        (each for name, each in named.items() if files[name].exists()),
        key=lambda each: (list(VARIANTS).index(each.variant.removesuffix(BALANCED)), each.variant, each.seed),
    )
    captions = {
        each.name: {str(row["image_id"]): row["caption"] for row in read_json(files[each.name])} for each in runs
    }
    audit = audit_split(splits, split, captions)
    sweep = summarise(sweep.recipe, runs, audit.draws(), len(audit.image_ids))
    for stem, table in tables_of(sweep).items():
        for extension, make in files_of(table).items():
            write_whole(folder / f"{stem}.{extension}", make())
    sweep.save(folder / SWEEP)
    return sweep
