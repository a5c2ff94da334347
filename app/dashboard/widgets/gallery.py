"""A paged grid of pictures with their marked captions. An image with no picture shows its captions alone."""

import io
import math
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import NamedTuple

import streamlit as st

from analysis.audit.audit import Audit
from analysis.audit.marks import UNBACKED, first_fault
from analysis.audit.report import HUMAN, REFERENCES
from analysis.audit.search import Found
from analysis.base.errors import CapLensError
from analysis.charts.palette import Style
from analysis.data.pictures import Picture, stamp
from analysis.metrics.registry import METRICS
from analysis.text.wordlists import GENDERS, WORD_FAMILIES, WordLists
from app.dashboard.navigation import show_link
from app.dashboard.widgets.choices import choose_page, pager_width
from app.dashboard.widgets.marks import legend, marked_caption, marked_part, with_phrase
from app.dashboard.widgets.text import model_label, plain

COLUMNS = 3
PAGE = 12
THUMBNAIL = (480, 480)
MISTAKE_OF = "mistake-of"  # In the address of Confounders: the model whose stored caption's mistake is asked about.


class _Card(NamedTuple):
    html: str
    mistaken: str = ""  # The first model that makes a mistake, and the words of that.
    mistake: str = ""


def show_gallery(
    audit: Audit,
    found: Found,
    styles: Mapping[str, Style],
    filters: Mapping[str, str],
    key: str,
    in_address: bool = False,
) -> None:
    """Draw a page of the images that `filters` found. The filters' words are bold, and their model comes first.

    `in_address` keeps the page number in the address. A drawer keeps its own.
    """
    image_ids = found.image_ids
    selection = audit.dataset.name, len(image_ids), *audit.models, *filters.items()
    key = f"{key}-{abs(hash(selection))}"  # Another selection starts at its first page.
    with st.container(horizontal=True, vertical_alignment="center"):
        if audit.models:
            st.html(legend(audit.dataset, audit.grounding is not None))
        if filters.get("like") and not filters.get("worst"):
            st.caption("The best match comes first.", width="content")
        elif found.merits:
            st.caption(f"The {'worst' if filters.get('worst') else 'widest gap'} comes first.", width="content")
        pages = math.ceil(len(image_ids) / PAGE)
        if in_address:
            page = choose_page(pages)
        else:
            page = st.pagination(pages, key=f"{key}-page", width=pager_width(pages)) if pages > 1 else 1
    shown = list(enumerate(image_ids[(page - 1) * PAGE : page * PAGE]))
    for start in range(0, len(shown), COLUMNS):
        for column, (number, image_id) in zip(st.columns(COLUMNS), shown[start : start + COLUMNS], strict=False):
            with column.container(border=True, height="stretch", key=f"card-{key}-{number}", gap="xsmall"):
                card = _card(audit, image_id, styles, filters, found)
                st.html(card.html)
                _show_links(image_id, card, bool(audit.dataset.images.at[image_id, "path"]))


def _show_links(image_id: str, card: _Card, has_picture: bool) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        show_link("compare", "Open in Compare", {"picture": image_id}, icon=":material/compare:")
        if card.mistake and has_picture:
            choices = {"picture": image_id, MISTAKE_OF: card.mistaken}
            show_link("confounders", plain(f"Why “{card.mistake}”?"), choices, icon=":material/ink_eraser:")


def _card(audit: Audit, image_id: str, styles: Mapping[str, Style], filters: Mapping[str, str], found: Found) -> _Card:
    """Make one image's card: its picture, its captions, its references, its objects and its labels."""
    focus = _bold_words(filters, audit.word_lists)
    typed = "" if filters.get("family") else filters.get("word", "").lower()
    asks_for_wording = bool({filters.get("mistake"), filters.get("family")} & {"any", *WORD_FAMILIES})
    models = sorted(audit.models, key=lambda model: (model != filters.get("model"), model != filters.get("other")))
    captions = {model: text for model in models if (text := audit.caption(model, image_id)) is not None}
    written = audit.dataset.references_of(image_id)
    listed = audit.marks_of([*captions.values(), *written], image_id)
    marks = {text: with_phrase(text, words, typed) for text, words in listed.items()}

    path = audit.dataset.images.at[image_id, "path"]
    parts = [_picture(path, image_id) if path else "", f'<p class="image-id">{escape(image_id)}</p>']
    if filters.get("model") == HUMAN and (held_out := audit.caption(HUMAN, image_id)) is not None:
        judged = audit.marks_of([held_out], image_id, held_out=True)[held_out]
        parts.append(_caption("<b>Held-out reference</b>", marked_caption(held_out, judged, focus)))
    for model, caption in captions.items():
        own = marks[caption]
        if audit.writes_paragraphs(model) and not asks_for_wording:  # No short reference could back most of them.
            own = [replace(mark, kind="") if mark.kind == UNBACKED else mark for mark in own]
        if "within" in filters and filters.get("model", model) == model:
            marked = marked_part(caption, own, focus, filters["within"])
        else:
            marked = marked_caption(caption, own, focus)
        by = model_label(model, styles[model])
        if model in found.merits and not math.isnan(merit := float(found.merits[model][image_id])):
            by += f" · {METRICS[found.metric].merit_text(merit)}"
        parts.append(_caption(by, marked))
    references = [marked_caption(text, [replace(mark, kind="") for mark in marks[text]], focus) for text in written]
    passed = set(found.references[found.references.index == image_id])
    if counted := [html for text, html in zip(written, references, strict=True) if text in passed]:
        title = f"References counted: {len(counted)} of {len(written)}"
        parts.append(_references(title, counted, [html for html in references if html not in counted]))
    elif references:
        first, *others = sorted(references, key=lambda html: -html.count("<b>"))
        opened = not path and (filters.get("model") == REFERENCES or not audit.models)
        parts.append(_references("Reference", [first], others, opened))
    if (objects := audit.dataset.objects_of(image_id)) is not None:  # What "hallucinated" is judged against.
        parts.append(_objects("Annotated", objects.labels))
    elif audit.grounding and (detected := audit.grounding.detected_in(image_id)) is not None:
        parts.append(_objects("Detected", detected))
    if image_id in (groups := audit.dataset.groups).index:
        labels = " · ".join(f"{column}: {label}" for column, label in groups.loc[image_id].items() if label)
        parts.append(f'<p class="annotated">{escape(labels)}</p>')
    html = f'<div class="caplens-card">{"".join(parts)}</div>'
    if fault := first_fault(captions, listed.__getitem__):
        model, mark = fault
        return _Card(html, model, captions[model][mark.start : mark.end])
    return _Card(html)


def _objects(title: str, labels: Sequence[str]) -> str:
    counts = sorted(Counter(labels).items())
    listed = ", ".join(f"{label}\u00a0×{n}" if n > 1 else label for label, n in counts) or "nothing"
    return f'<p class="annotated">{title}: {escape(listed)}</p>'


def _bold_words(filters: Mapping[str, str], lists: WordLists) -> set[str]:
    """Collect the lemmas that the filters asked for."""
    words = {filters.get(name, "").lower() for name in ("word", "named", "concept", "annotated", "thing")}
    words.update(filters.get("word", "").split(", "))
    words.discard("")
    if filters.get("gender") or filters.get("mistake") == "gender":  # So that the reference on show has a gender.
        words.discard("person")
        words.update(GENDERS)
    if filters.get("boxes"):
        words.update(set(lists.lemmas("quantifier")) - {"one", "many"})
    return words


def _caption(by: str, html: str) -> str:
    return f'<p class="caption"><span class="by">{by}</span>{html}</p>'


def _references(title: str, shown: list[str], folded: list[str], opened: bool = False) -> str:
    html = _caption(f"<b>{title}</b>", "".join(f'<span class="reference">{text}</span>' for text in shown))
    if folded:
        items = "".join(f"<li>{text}</li>" for text in folded)
        html += f"<details{' open' * opened}><summary>{len(folded)} more</summary><ul>{items}</ul></details>"
    return html


def _picture(path: str, image_id: str) -> str:
    try:
        return f'<img src="data:image/jpeg;base64,{_thumbnail(path, stamp(path))}" alt="Picture {escape(image_id)}">'
    except CapLensError as error:
        return f'<p class="missing">{escape(str(error))}</p>'


@st.cache_data(max_entries=500, show_spinner=False)
def _thumbnail(path: str, version: str) -> str:
    image = Picture.open(path).image
    image.thumbnail(THUMBNAIL)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=82)
    return b64encode(file.getvalue()).decode()
