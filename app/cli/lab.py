"""`caplens lab`: the Causal lab's experiment, for several strengths and seeds."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.options import JsonOption, WorkspaceOption, open_workspace
from app.terminal import progress_bar, warn

if TYPE_CHECKING:
    from analysis.papers.lab.results import Results


def lab(
    tie: Annotated[str, typer.Option(help="What the context object goes with: action or attribute.")] = "action",
    strength: Annotated[
        list[int] | None, typer.Option(help="How strongly, from 50 to 100 percent; repeat for more. Default: 95.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(help="Repeat for more; a result takes three. Default: 0, 1 and 2.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train four captioners on drawn scenes with a known bias, and test them where it is broken.

    They are UD, UD-BD, UD-FD and UD-DIC, and results are means over seeds. A seed takes about two minutes.
    Finished runs are kept, so the same command resumes or prints them again.
    """
    from analysis.export.tables import table_text
    from analysis.papers.lab.charts import results_table
    from analysis.papers.lab.results import MIN_SEEDS, results_of, too_few_seeds
    from analysis.papers.lab.run import Run
    from analysis.papers.lab.world import USUAL_STRENGTH, World
    from app.workflows.papers.lab import lab_job, run_path

    home = open_workspace(workspace)
    strengths = sorted(set(strength or [USUAL_STRENGTH]))
    seeds = sorted(set(seed or range(MIN_SEEDS)))
    worlds = [World(tie.lower(), share, number) for share in strengths for number in seeds]
    with progress_bar() as progress:
        for share in strengths:
            for sentence in lab_job(home, World(tie.lower(), share), seeds).run(progress):
                warn(sentence)
    runs = [Run.open(run_path(home, world)) for world in worlds]
    if not (settings := results_of(runs)):
        warn(f"{too_few_seeds(runs[: len(seeds)])} Name more with --seed.")
    if as_json:
        print(json.dumps({"version": 2, "results": [_as_json(results) for results in settings]}, indent=2))
    elif settings:
        table = results_table(settings, {})
        print(table.reading, table_text(table), sep="\n")
        for results in settings:
            print(f"\nAt {results.worlds[0].strength}%: {results.verdict}")


def _as_json(results: "Results") -> dict[str, Any]:
    from analysis.papers.lab.charts import accuracy_of, estimates_of, in_percent

    world = results.worlds[0]
    tables = {
        "accuracy": accuracy_of(results),
        "gains": in_percent(results.gains),
        "estimates": estimates_of(world, results),
    }
    return {
        "tie": world.tie,
        "strength": world.strength,
        "seeds": [each.seed for each in results.worlds],
        "datasets": [each.name for each in results.worlds],
        **{name: json.loads(table.to_json(orient="records")) for name, table in tables.items()},
        "verdict": results.verdict,
    }
