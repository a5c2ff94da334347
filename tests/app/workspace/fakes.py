"""A small dataset on disk, a captioner with no weights, and tasks for jobs to run."""

import io
import json
import time

from PIL import Image

from analysis.base.errors import CapLensError
from app.models.erasing_tools import open_eraser
from app.workflows.captioning.dataset import caption_dataset
from app.workspace.removals import removals_of
from app.workspace.trials import Trials


def write_coco(folder, **splits):
    """COCO's layout. Image N is N pixels wide, with two references and one dog."""
    (folder / "annotations").mkdir(parents=True)
    for split, ids in splits.items():
        (folder / split).mkdir()
        images = [{"id": n, "file_name": f"{n:012}.jpg", "width": n, "height": 10} for n in ids]
        for image in images:
            Image.new("RGB", (image["id"], 10), "teal").save(folder / split / image["file_name"])
        captions = [{"image_id": n, "caption": f"A dog {verb}."} for n in ids for verb in ("sits", "waits")]
        boxes = [{"image_id": n, "category_id": 18, "bbox": [0, 0, n, 5]} for n in ids]
        for kind, annotations in {"captions": captions, "instances": boxes}.items():
            document = {"images": images, "annotations": annotations, "categories": [{"id": 18, "name": "dog"}]}
            (folder / f"annotations/{kind}_{split}.json").write_text(json.dumps(document))
    return folder


def upload(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


class WidthCaptioner:
    def __init__(self, name="widths", digest="1", training=()):
        self.name, self.digest, self.training, self.seen = name, digest, training, []

    def trained_on(self, image_id, picture):
        return image_id in self.training

    def caption(self, pictures):
        self.seen += [picture.image.width for picture in pictures]
        return [f"{picture.image.width} wide" for picture in pictures]


def gated_captioning(workspace, progress, dataset):
    """Logs each picture it captions, and stalls before picture 20 until the file `go` exists."""

    class Gated(WidthCaptioner):
        def caption(self, pictures):
            while any(p.image.width == 20 for p in pictures) and not (workspace.root / "go").exists():
                (workspace.root / "stalled").touch()
                time.sleep(0.05)
            with (workspace.root / "seen").open("a") as log:
                log.writelines(f"{picture.image.width}\n" for picture in pictures)
            return super().caption(pictures)

    return caption_dataset(workspace, dataset, [Gated()], progress=progress)


def retrained_captioning(workspace, progress, dataset, replace=False):
    return caption_dataset(workspace, dataset, [WidthCaptioner(digest="retrained")], "val", progress, replace)


def failing(workspace, progress, expected):
    raise CapLensError("Mend *the* file.") if expected else ZeroDivisionError("a bug")


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def finished(job):
    wait_for(lambda: job.state().status != "running")
    return job.state()


def trials_of(workspace, dataset):
    """The trials that the default tools would have made."""
    return Trials(removals_of(workspace, dataset), open_eraser(workspace).method)
