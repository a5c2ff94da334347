"""Groups of images, from the user's own labels. CapLens never works a label out from a picture or a caption."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.base.notes import Field, Note, counted, notes_on_cases, such_as

MOST_COLUMNS = 20
UNKNOWN_CODES = (-1, -9, -99, -999, -9999)
MOST_NUMBERS = 10  # A column with more different numbers than this is binned. Monk's scale of skin tones has ten.
QUARTERS_FROM = 40  # Fewer images are binned in halves.
UNIQUE = 0.8  # Where this share of the labels differ, they name images and not groups.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "-", "–", "?"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # A spreadsheet's errors.
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_ID_NAME = re.compile(r"(?:^|[\W_])(?:id|ids|index|idx|uuid)$|(?-i:[a-z]I[dD])$", re.IGNORECASE)


class Groups(NamedTuple):
    """Each column of `labels` is one way to group images. It is indexed by `image_id`, with "" for no label."""

    labels: pd.DataFrame
    notes: list[Note]


def no_groups() -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index([], dtype=str, name="image_id"))


def group_name(column: str, label: str) -> str:
    """Name a group as filters, options and charts do."""
    return f"{column}={label}"


def in_order(labels: "pd.Series[str]") -> list[str]:
    """List a column's groups as a person would: by their numbers, and otherwise by the alphabet.

    >>> in_order(pd.Series(["10 to 19", "", "old", "2 to 9", "Adult"]))
    ['2 to 9', '10 to 19', 'Adult', 'old']
    """

    def place(label: str) -> tuple[float, str]:
        number = _NUMBER.match(label)
        return float(number[0].replace(",", ".")) if number else np.inf, label.casefold()

    return sorted(set(labels) - {""}, key=place)


def make_groups(cells: pd.DataFrame, source: str) -> Groups:
    """Turn columns of text into groups. `cells` is indexed by `image_id`, and an image may have several rows."""
    columns, notes = {}, []
    for header in cells:
        column = " ".join(str(header).replace("=", " ").split())
        labels, its_notes = _column(cells[header], source, column)
        notes += its_notes
        if len(labels):
            columns[column] = labels
    sentence = f"left out $cases past the limit of {MOST_COLUMNS}"
    notes += notes_on_cases(source, "too many columns", sentence, "column", list(columns)[MOST_COLUMNS:])
    if not columns:
        return Groups(no_groups(), notes)
    table = pd.DataFrame(dict(list(columns.items())[:MOST_COLUMNS]), dtype=str)
    return Groups(table.fillna("").rename_axis("image_id"), notes)


def _column(cells: "pd.Series[str]", source: str, column: str) -> tuple["pd.Series[str]", list[Note]]:
    """Give each labelled image its group, or give none if the column cannot group images."""

    def note(kind: str, sentence: str, **fields: Field) -> Note:
        return Note(kind, f"$subject: the column $column {sentence}.", subject=source, column=repr(column), **fields)

    def refused(reason: str) -> tuple["pd.Series[str]", list[Note]]:
        return cells[:0], [note("not a group", f"is not used to group images: {reason}")]

    labels = _one_spelling(cells)
    labels = labels[~labels.reset_index().duplicated().to_numpy()]
    clashing = labels.index[labels.index.duplicated()].unique()
    if len(clashing) > labels.index.nunique() / 2:
        return refused("it differs between the rows of one image")
    labels, notes = labels.drop(clashing), []
    if len(clashing):
        sentence = f"has two labels for {counted(len(clashing), 'image')}$example, which therefore get none"
        notes.append(note("two labels", sentence, example=such_as(clashing)))
    if labels.nunique() < 2:
        return refused("it has one label only" if len(labels) else "it is empty")

    numbers = _numbers(labels) if not _ID_NAME.search(column) else None
    if numbers is not None and numbers.nunique() > min(MOST_NUMBERS, len(numbers) / 2) and len(numbers) > 2:
        bins = _binned(numbers)
        notes.append(note("binned", f"holds numbers, which were put into {bins.nunique()} bins of like size"))
        if len(others := labels.drop(numbers.index)):
            sentence = f"has no number for {counted(len(others), 'image')}$example. Such labels are groups of their own"
            notes.append(note("not a number", sentence, example=such_as(others.unique())))
        labels = bins.reindex(labels.index).fillna(labels)
    elif labels.nunique() > max(UNIQUE * len(labels), 2):
        return refused("nearly every image has its own value there, as with ids")
    return labels, notes


def _one_spelling(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Drop the cells that say nothing, and write labels that differ only in case or spacing in their commonest way."""
    tidied = {cell: " ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells.unique()}
    commonest_first = cells.map(tidied).value_counts().index
    codes = [text for text in commonest_first if re.fullmatch("[A-Z]{2}", text)]
    is_namibia = len(codes) > max(len(commonest_first) / 2, 1)  # Among codes of countries or continents, NA is one too.
    spellings: dict[str, str] = {}
    for text in commonest_first:
        is_missing = text.casefold() in MISSING and not (text == "NA" and is_namibia)
        spellings.setdefault(text.casefold(), "" if is_missing else text)
    labels = cells.map({cell: spellings[text.casefold()] for cell, text in tidied.items()}).astype(str)
    return labels[labels != ""].rename("label")


def _numbers(labels: "pd.Series[str]") -> "pd.Series[float] | None":
    """Read the labels that are numbers, if most are and they do not merely count the rows.

    >>> [_numbers(pd.Series(cells)).tolist() for cells in (["68,579", "979"], ["68,579", "9,5"])]
    [[68579.0, 979.0], [68.579, 9.5]]

    A survey's code for "unknown" is no number, unless there are other negative ones.

    >>> [_numbers(pd.Series(cells)).tolist() for cells in (["31", "-1", "64"], ["31", "-1", "-4"])]
    [[31.0, 64.0], [31.0, -1.0, -4.0]]
    """
    labels = labels.str.normalize("NFKC")  # Full-width digits are digits.
    with_commas = labels[labels.str.fullmatch(r"[-+\d.,]+") & labels.str.contains(",")]
    if with_commas.str.fullmatch(_THOUSANDS).all():
        labels = labels.str.replace(",", "")
    numeric = labels[labels.str.fullmatch(_NUMBER.pattern, case=False)]
    numbers = numeric.str.replace(",", ".").astype(float)
    if numbers[numbers < 0].nunique() == 1 and numbers.min() in UNKNOWN_CODES:
        numbers = numbers[numbers >= 0]
    counts_rows = len(numbers) > MOST_NUMBERS and (numbers.diff().iloc[1:] == 1).all() and numbers.iloc[0] in (0, 1)
    return numbers if len(numbers) > len(labels) / 2 and not counts_rows else None


def _binned(numbers: "pd.Series[float]") -> "pd.Series[str]":
    """Put numbers into quarters, each named by its least and its greatest.

    >>> _binned(pd.Series([3.0, 61, 18, 25.5])).tolist()
    ['3 to 18', '25.5 to 61', '3 to 18', '25.5 to 61']
    """
    parts = 4 if len(numbers) >= QUARTERS_FROM else 2
    edges = np.unique(np.sort(numbers)[[(len(numbers) - 1) * step // parts for step in range(1, parts)]])
    edges = (
        edges[edges < numbers.max()]
        if edges[0] < numbers.max()
        else numbers[numbers < numbers.max()].nlargest(1).to_numpy()
    )
    bins = numbers.groupby(np.searchsorted(edges, numbers))
    least, greatest = (bins.transform(end).map("{:.12g}".format) for end in ("min", "max"))
    return least.where(least == greatest, least + " to " + greatest).astype(str)
