"""`caplens data`: what the Data page does, from a terminal."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analysis.base.errors import CapLensError
from app.cli.options import (
    CaptionColumnsOption,
    DatasetName,
    DeviceOption,
    IdColumnOption,
    JsonOption,
    MatchModelOption,
    ModelColumnOption,
    ModelsOption,
    PromptOption,
    QuestionsOption,
    ResultsArgument,
    SplitOption,
    TrustOption,
    WorkspaceOption,
    YesOption,
    open_workspace,
)
from app.terminal import progress_bar, warn

if TYPE_CHECKING:
    from app.jobs.job import Job
    from app.workspace.workspace import Outcome

cli = typer.Typer(
    help="Add, caption, check, list, rename and remove the workspace's datasets, results and labels.",
    no_args_is_help=True,
)

ReplaceOption = Annotated[
    bool, typer.Option("--replace", help="Drop captions by other weights that this run does not make again.")
]
BackgroundOption = Annotated[bool, typer.Option("--background", help="Run as a job; see `caplens data jobs`.")]


@cli.command()
def add(
    path: Annotated[Path, typer.Argument(help="A references file, a dataset's folder or a folder of pictures.")],
    instances: Annotated[Path | None, typer.Option(help="A COCO instances file, for object boxes.")] = None,
    pictures: Annotated[Path | None, typer.Option(help="The pictures' folder, if it is not beside PATH.")] = None,
    name: Annotated[str, typer.Option(help="Default: the name of the file or folder.")] = "",
    workspace: WorkspaceOption = None,
) -> None:
    """Add a dataset: COCO, Karpathy, Flickr, VisualCOMET, VCR, VATEX, a table, Parquet or just pictures."""
    from app.workflows.data.importing import add_dataset

    _report(add_dataset(open_workspace(workspace), path, instances, pictures, name))


@cli.command()
def add_results(
    dataset: DatasetName,
    results: ResultsArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Replace results that have the same name.")] = False,
    id_column: IdColumnOption = None,
    caption_column: CaptionColumnsOption = None,
    model_column: ModelColumnOption = None,
    questions: QuestionsOption = None,
    trust: TrustOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add any model's captions of a dataset."""
    from analysis.readers.options import ReadOptions
    from analysis.readers.results import name_models
    from app.workflows.data import importing

    home, files = open_workspace(workspace), name_models(results)
    options = ReadOptions(id_column, tuple(caption_column or ()), model_column, questions, trust)
    for added in importing.add_results(home, dataset, files, replace, options=options):
        _report(added)


@cli.command()
def add_labels(
    dataset: DatasetName,
    file: Annotated[Path, typer.Argument(help="A table that names an image in each row, with columns of labels.")],
    replace: Annotated[bool, typer.Option("--replace", help="Replace columns that have the same name.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add your own labels of a dataset's images. Each column becomes a way to group them."""
    from app.workflows.data import labels

    _report(labels.add_labels(open_workspace(workspace), dataset, file, replace))


@cli.command()
def remove_labels(
    dataset: DatasetName,
    column: Annotated[str, typer.Argument(help="The column's name.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Remove one column of a dataset's labels. Your own file stays."""
    from app.workflows.data import labels

    _report(labels.remove_labels(open_workspace(workspace), dataset, column))


@cli.command()
def check(
    dataset: DatasetName,
    split: SplitOption = None,
    match_model: MatchModelOption = None,
    word_lists: Annotated[Path | None, typer.Option(help="Your own word lists, whose objects are looked for.")] = None,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Check every model's captions against the pictures, which needs no references. Run it again to resume."""
    from app.workflows.grounding import grounding_job

    _run(grounding_job(open_workspace(workspace), dataset, split, match_model, device, word_lists), background)


@cli.command()
def caption(
    dataset: DatasetName,
    model: ModelsOption = None,
    prompt: PromptOption = None,
    split: Annotated[str | None, typer.Option(help="Caption only this split.")] = None,
    replace: ReplaceOption = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Caption a dataset's pictures. Run it again to resume, or under torchrun to share the work."""
    from app.models.registry import open_models
    from app.workflows.captioning.dataset import caption_job, caption_together, sending_notices

    home = open_workspace(workspace)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        models = open_models(home, model, device, prompt)
        for notice in sending_notices(home, dataset, models, split):
            warn(notice)
        _run(caption_job(home, dataset, [each.name for each in models], split, device, replace, models), background)
        return
    if background:
        raise CapLensError("torchrun must wait for its processes. Leave out --background.")

    from dic_models.processes import launched

    with launched(device) as processes, progress_bar() as progress:
        models = open_models(home, model, str(processes.device), prompt)
        for notice in sending_notices(home, dataset, models, split) if processes.leads else []:
            warn(notice)
        for sentence in caption_together(home, dataset, models, processes, split, progress, replace):
            print(sentence)


@cli.command()
def download(
    count: Annotated[int, typer.Option(min=1, max=5000, help="How many pictures.")] = 500,
    name: Annotated[str, typer.Option(help="The new dataset's name.")] = "coco-sample",
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Download a sample of COCO val2017. Run it again to resume."""
    from app.workflows.data.download import download_job

    _run(download_job(open_workspace(workspace), name, count), background)


@cli.command()
def coco_small(
    path: Annotated[Path, typer.Argument(help="Your copy of COCO 2014 or 2017: annotations/ and the pictures.")],
    pictures: Annotated[Path | None, typer.Option(help="The pictures' folder, if they are not found in PATH.")] = None,
    name: Annotated[str, typer.Option(help="The new dataset's name.")] = "coco-small",
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Add what is there, even if your copy lacks some images.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Build coco-small, the 10,697 images behind the bundled models and figures, from your copy of COCO."""
    from app.workflows.data.coco_small import add_coco_small

    _report(add_coco_small(open_workspace(workspace), path, name, pictures, allow_missing))


@cli.command("list")
def list_datasets(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the datasets and results, with what was skipped in each."""
    from app.workflows.data.inventory import inventory

    entries = inventory(open_workspace(workspace), check_pictures=True)
    if as_json:
        listed = [asdict(entry, dict_factory=_without_keys) for entry in entries]
        print(json.dumps({"version": 1, "datasets": listed}, indent=2))
        return
    for entry in entries:
        print(f"{entry.name}: {entry.summary}", *(f"  - {note}" for note in entry.notes), sep="\n")
        for results in entry.results:
            print(f"  {results.model}: {results.summary}", *(f"    - {note}" for note in results.notes), sep="\n")


@cli.command()
def relocate(
    dataset: DatasetName,
    folder: Annotated[Path, typer.Argument(help="The folder that holds its pictures now, at any depth.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Point a dataset at its pictures' new place. Its results stay."""
    from app.workflows.data import picture_files

    _report(picture_files.relocate(open_workspace(workspace), dataset, folder))


@cli.command()
def rename(
    dataset: DatasetName,
    model: Annotated[str, typer.Argument(help="The model's present name.")],
    name: Annotated[str, typer.Argument(help="Its new name.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Rename a model in a dataset's results, removal experiment and studies."""
    from app.workflows.data.renaming import rename_model

    _report(rename_model(open_workspace(workspace), dataset, model, name))


@cli.command()
def remove(
    dataset: DatasetName,
    model: Annotated[str | None, typer.Option(help="Remove only this model's results.")] = None,
    yes: YesOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a dataset, or one model's results. Your own files stay."""
    from app.workflows.data import importing

    home = open_workspace(workspace)
    question = importing.removal_question(home, dataset, model)
    if not yes:
        typer.confirm(question, abort=True, err=True)
    print(importing.remove(home, dataset, model))


@cli.command()
def jobs(
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Resume this job first.")] = None,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Cancel this job first.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="ID", help="Cancel this job and forget it.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """List, resume or cancel background jobs."""
    from app.jobs.job import Job, find_job, list_jobs

    home = open_workspace(workspace)
    for job_id, action in ((cancel, Job.cancel), (resume, Job.start), (remove, Job.remove)):
        if job_id:
            action(find_job(home, job_id))
    if not (found := list_jobs(home)):
        warn("There are no jobs.")
    for job in found:
        state = job.state()
        count = f" ({state.done:,} of {state.total:,})" if state.total and state.status != "done" else ""
        print(f"{job.id}  {state.status}{count}  {job.title}", *(f"  - {line}" for line in state.messages), sep="\n")


def _without_keys(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """The keys of the workspace's folders are its own affair."""
    return {name: value for name, value in fields if name != "key"}


def _report(outcome: "Outcome") -> None:
    print(outcome.summary, flush=True)
    for note in outcome.notes:
        warn(note)


def _run(job: "Job", background: bool) -> None:
    if background:
        job.start()
        print(job.id, flush=True)
        warn(f"Started: {job.title}. Follow it with `caplens data jobs` or on the Data page.")
    elif job.state().status == "running":
        raise CapLensError(f"This is already running as job {job.id}. Follow it with `caplens data jobs`.")
    else:
        try:
            with progress_bar() as progress:
                outcome = job.run(progress)
        except KeyboardInterrupt:
            warn("Stopped. Run the same command again to resume.")
            raise
        for sentence in outcome:
            print(sentence)
