"""What a kind of model must tell CapLens. Each kind is one subclass, in one file of `providers`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict

from analysis.base.errors import CapLensError
from analysis.base.progress import Progress, silent
from analysis.data.contract import Ability, Captioner
from analysis.data.pictures import Picture
from app.models.memory import LOADED, Footprint, check_fits
from app.workspace.workspace import Workspace

RECIPE = ("prompt", "revision", "max_tokens", "temperature", "beams", "tiles", "precision")  # Settings, by name.
DEFAULT_PROMPT = "Describe this image in one sentence."
IN_SIGHT = "in_sight"  # In a setting's `json_schema_extra`, it keeps the setting out of the Models page's fold.


class Settings(BaseModel):
    """A model's settings. A field with a `title` is the user's to give; the others are what `examine` found."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Provider(ABC):
    """One model of some kind, described without loading it. A subclass needs only `prefix`, `digest` and `load`."""

    prefix: ClassVar[str]  # What stands before the colon in `--model PREFIX:SOURCE`.
    title: ClassVar[str] = ""  # The kind's name on the Models page.
    on_pages: ClassVar[bool] = False  # Whether a page may add one, which a kind that runs a user's code may not.
    source_help: ClassVar[str] = ""  # What to give as the source.
    settings_type: ClassVar[type[Settings]] = Settings

    abilities: frozenset[Ability] = frozenset()
    batch = 16  # How many pictures go into one call of the captioner.
    at_once = 1  # How many calls may be under way together.

    def __init__(self, source: str, settings: Any, workspace: Workspace, device: str | None) -> None:
        self.source, self.settings, self.workspace, self.device = source, settings, workspace, device

    @abstractmethod
    def digest(self) -> str:
        """Return a string that changes whenever the model's output could. It is "" if that cannot be told."""

    @abstractmethod
    def load(self, progress: Progress) -> Any:
        """Load the model. This is called when a picture first needs it, and again if it had to make room."""

    def is_repeatable(self) -> bool:
        """Tell whether the digest vouches for the weights, so that earlier output may be used again."""
        return bool(self.digest())

    def examine(self, progress: Progress) -> "Provider":
        """Check a source that a user has just named. Return the provider with what is to be recorded of it."""
        return self

    def short_name(self) -> str:
        """Return the model's name for when the user gives it none."""
        return self.source.rstrip("/").rpartition("/")[2]

    def destination(self) -> str:
        """Give the URL that pictures are sent to. It is "" for a model that CapLens runs itself."""
        return ""

    def details(self) -> dict[str, str]:
        """Describe the model for its user, as labels and values: by default, the settings that have a title."""
        fields = self.settings_type.model_fields
        values = {field.title: getattr(self.settings, name) for name, field in fields.items() if field.title}
        return {title: str(value) for title, value in values.items() if value not in (None, "")}

    def recipe(self) -> str:
        """Say how its captions are written, for a reader of a report. It holds no path, address or key."""
        values = {name: getattr(self.settings, name, None) for name in RECIPE}
        return ", ".join(
            f"{name.replace('_', ' ')} {value!r}" for name, value in values.items() if value not in (None, "")
        )

    def footprint(self) -> Footprint:
        return Footprint()

    def memory_key(self) -> Hashable:
        """Models with the same key share what `load` returned."""
        return self.prefix, self.source, self.settings.model_dump_json(), self.workspace, self.device

    def captioner(self, loaded: Any) -> Captioner:
        """Make the captioner from what `load` returned, for a provider whose models share weights."""
        return loaded

    def prepare(self, pictures: Sequence[Picture], progress: Progress) -> None:  # noqa: B027 (it is optional)
        """Do any slow work that these pictures need before the captioner sees them, where it can report progress."""

    def trained_on(self, image_id: str, picture: Picture) -> bool:
        return False

    @contextmanager
    def running(self, progress: Progress = silent) -> Iterator[Any]:
        """Give the captioner for the length of the block, loading it if need be."""
        footprint = self.footprint()
        check_fits(self.short_name(), footprint)

        def load() -> Any:
            loaded = self.load(progress)
            progress(f"Running {self.short_name()}", 0, 0)  # Or the last step of loading would stay on show.
            return loaded

        with LOADED.using(self.memory_key(), footprint, load, alone=self.at_once == 1) as loaded:
            yield self.captioner(loaded)


Kind = TypeVar("Kind", bound=type[Provider])
PROVIDERS: dict[str, type[Provider]] = {}


def register(kind: Kind) -> Kind:
    """Make a provider known by its prefix. Use it as a decorator of the class."""
    PROVIDERS[kind.prefix] = kind
    return kind


def changed_meanwhile(source: str) -> CapLensError:
    return CapLensError(f"The weights in {source} were replaced while they were in use. Run it again for the new ones.")
