"""A note says what was skipped or could not be matched. People read its sentence, and code reads its kind."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from string import Template
from typing import Any, TypeAlias

import pandas as pd

# The kinds that are written in one place and read in another. A kind is stored, so its spelling never changes.
CAPTIONED = "captioned"  # With the fields `model` and `split`, which is None for a whole dataset.
DRAWN_BY_LAB = "drawn by the lab"
EMPTY_CAPTIONS = "empty captions"
MISSING_CAPTIONS = "missing captions"
FEWER_CONCEPTS = "fewer concepts"
SCORER_FAILED = "scorer failed"

LONGEST_EXAMPLE = 60  # Characters.

Cases: TypeAlias = "pd.Series[str] | pd.Index | Sequence[str]"


@dataclass(frozen=True)
class Quotation:
    """The part of a note that quotes the user's files. A saved report holds `redacted` in place of `text`."""

    text: str
    redacted: str = ""

    def __str__(self) -> str:
        return self.text


Field: TypeAlias = Quotation | str | int | float | None


class Note(str):
    """A sentence for the user, made from a wording and the fields that fill its `$names`.

    Whatever comes from inside the user's files goes in a `Quotation` field, which `such_as` makes. Joining a note to
    other text gives a plain string, with no kind and no fields.

    >>> note = Note("skipped", "$model: skipped 2 captions$example.", model="ud", example=such_as(["a dog", "a cat"]))
    >>> note, note.kind, note.fields["model"]
    ("ud: skipped 2 captions (such as 'a dog').", 'skipped', 'ud')
    >>> note.with_fields(model="ours").redacted()
    'ours: skipped 2 captions.'
    """

    kind: str
    wording: str
    fields: dict[str, Field]

    def __new__(cls, kind: str, wording: str, /, **fields: Field) -> "Note":
        note = super().__new__(cls, Template(wording).safe_substitute(fields))
        note.kind = kind
        note.wording = wording
        note.fields = fields
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep the kind and the fields in a copy."""
        return Note.from_stored, (self.stored(),)

    def with_fields(self, **changed: Field) -> "Note":
        return Note(self.kind, self.wording, **self.fields | changed)

    def redacted(self) -> "Note":
        """Return the note with its counts and places but no quotation, for a file that others will read."""
        quotations = {name: field for name, field in self.fields.items() if isinstance(field, Quotation)}
        return self.with_fields(**{name: quotation.redacted for name, quotation in quotations.items()})

    def stored(self) -> dict[str, Any]:
        """Return the note as JSON can hold it."""
        fields = {name: asdict(field) if isinstance(field, Quotation) else field for name, field in self.fields.items()}
        return {"kind": self.kind, "wording": self.wording, "fields": fields}

    @staticmethod
    def from_stored(stored: dict[str, Any]) -> "Note":
        fields = stored["fields"]
        quotations = {name: Quotation(**field) for name, field in fields.items() if isinstance(field, dict)}
        return Note(stored["kind"], stored["wording"], **fields | quotations)


def as_notes(sentences: Iterable[str]) -> tuple[Note, ...]:
    """Accept plain strings among notes, as a user's program may give them."""
    return tuple(each if isinstance(each, Note) else Note("plain", "$text", text=each) for each in sentences)


def notes_on_cases(subject: str, kind: str, sentence: str, noun: str, cases: Cases) -> list[Note]:
    """Make one note on a file or a model, the `subject`, or none if there are no cases.

    The number of cases takes the place of `$cases`, and the first is the example.

    >>> notes_on_cases("a.csv", "unknown ids", "skipped $cases", "caption", pd.Series(["7"]).rename_axis("line"))
    ["a.csv: skipped 1 caption ('7', line 0)."]
    """
    if not len(cases):
        return []
    wording = f"$subject: {sentence}$example."
    return [Note(kind, wording, subject=subject, cases=counted(len(cases), noun), example=such_as(cases))]


def such_as(cases: Cases) -> Quotation:
    """Quote the first case in brackets, after a space. Redacted, only its line or entry is left.

    Any case may be a caption: in a broken row, one can stand where the id should be.
    """
    lead = "such as " if len(cases) > 1 else ""
    place = _place(cases)
    return Quotation(f" ({lead}{example(cases)})", f" ({lead}{place})" if place else "")


def example(cases: Cases) -> str:
    """Quote the first case for an error message, with its place if the cases are indexed by line or entry."""
    first = cases.iloc[0] if isinstance(cases, pd.Series) else cases[0]
    if len(first) > LONGEST_EXAMPLE:
        first = first[: LONGEST_EXAMPLE - 3] + "..."
    place = _place(cases)
    return f"{first!r}, {place}" if place else repr(first)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the singular or the plural.

    >>> counted(1, "box"), counted(2, "box"), counted(5000, "image")
    ('1 box', '2 boxes', '5,000 images')
    """
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("x") else "s"
    return f"{number:,} {noun}{ending}"


def listed(names: Sequence[str]) -> str:
    """Join names as a sentence does.

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def _place(cases: Cases) -> str:
    if isinstance(cases, pd.Series) and cases.index.name in ("line", "entry"):
        return f"{cases.index.name} {cases.index[0]}"
    return ""
