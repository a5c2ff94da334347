"""`caplens sweep`: the DIC paper's tables, from variants trained over several seeds."""

from functools import partial
from typing import Annotated

import typer

from app.cli.options import DatasetArgument, DeviceOption, WorkspaceOption
from app.cli.train import (
    VARIANT_HELP,
    BatchOption,
    ConceptNetOption,
    DetectOption,
    EpochsOption,
    FeaturesOption,
    FrequenciesOption,
    PresetOption,
    RateOption,
    SplitOption,
    open_splits,
    run_epochs,
)
from app.terminal import warn

COUNTER_HELP = (
    "Train without the pictures that go against a stereotype, such as a woman with a skateboard, and score only such "
    "pictures. The first variant is the baseline, and also runs as a control. Default variants: ud and ud-dic."
)
TABLE_1 = ["ud", "ud-bd", "ud-bd-s", "ud-bd-cc", "ud-fd-cor", "ud-fd", "ud-fd-ex", "ud-dic"]


def sweep(
    dataset: DatasetArgument,
    variant: Annotated[
        list[str] | None, typer.Option(help=f"Repeat for more. Default: those of table 1 that can run. {VARIANT_HELP}")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many, from seed 0.")] = 3,
    name: Annotated[str, typer.Option(help="The sweep's name. Its models are NAME-VARIANT-seedN.")] = "sweep",
    split: SplitOption = "test",
    preset: PresetOption = "small",
    self_critical: Annotated[
        bool, typer.Option("--self-critical", help="Follow each run with the preset's self-critical training.")
    ] = False,
    counter_stereotypes: Annotated[bool, typer.Option("--counter-stereotypes", help=COUNTER_HELP)] = False,
    frequencies: FrequenciesOption = "training",
    conceptnet: ConceptNetOption = None,
    features: FeaturesOption = None,
    epochs: EpochsOption = None,
    learning_rate: RateOption = None,
    batch_pictures: BatchOption = None,
    detect: DetectOption = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Train variants over seeds and write their table with intervals. Run it again to resume, or to add more."""
    from analysis.export.tables import table_text
    from analysis.papers.sweeps.exhibits import tables_of
    from analysis.papers.sweeps.gain_exhibits import gain_sentences, gain_summary
    from app.workflows.papers.sweeps import SweepRunner
    from app.workflows.training.captioners import Recipe

    recipe = Recipe(preset, epochs, learning_rate, batch_pictures, conceptnet, detect, frequencies)
    variants = variant or (["ud", "ud-dic"] if counter_stereotypes else _table_1(has_conceptnet=bool(conceptnet)))
    with open_splits(workspace, dataset, features, device) as splits:
        runner = SweepRunner(splits, name, recipe, variants, split, self_critical, counter_stereotypes)
        done = runner.run(seeds, partial(run_epochs, splits))
    if splits.processes.leads:
        for table in tables_of(done).values():
            print(f"{table.title}. {table.reading}\n\n{table_text(table)}\n")
        if done.held_out:
            print(gain_summary(done), *gain_sentences(done), sep="\n")
        warn(f"The tables and each run's captions are in {runner.folder}.")


def _table_1(has_conceptnet: bool) -> list[str]:
    from dic_models.captioning.config import VARIANTS

    larger = [] if has_conceptnet else [name for name in TABLE_1 if VARIANTS[name].triples != 1]
    if larger:
        warn(f"Leaving out {' and '.join(larger)}, whose larger dictionaries need --conceptnet.")
    return [name for name in TABLE_1 if name not in larger]
