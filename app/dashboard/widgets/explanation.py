"""Why one model said one word: its regions on the picture, and its triples and keywords."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np
import streamlit as st

from analysis.data.pictures import Picture
from app.dashboard import inference
from app.dashboard.widgets.viewer import CONFIG, Box, picture_figure

if TYPE_CHECKING:
    from dic_models.captioning.captioner import Description, RegionCaptioner

ATTENTION, GRADIENTS = "Attention", "Integrated gradients"
READINGS = {
    ATTENTION: "The three regions that each model weighted most as it wrote the word. All its weights sum to 100%.",
    GRADIENTS: "The three regions that moved the word's log-probability most, against a picture of average features.",
}
TOP_REGIONS = 3
LEAST_WEIGHT = 0.0005  # Less would print as 0.0%.
DICTIONARIES = {"Z": "Commonsense triples", "C": "Commonsense triples", "S": "Keywords", "D": "Object concepts"}


def show_regions(
    captioner: "RegionCaptioner",
    description: "Description",
    position: int,
    view: str,
    picture: Picture,
    colour: str,
    width: int,
) -> None:
    if view == GRADIENTS:
        weights, form = inference.gradients(captioner, description, position), "+z.2f"
    else:
        weights, form = description.attention[position], ".0%"
    shares, regions = np.abs(weights) / max(np.abs(weights).sum(), 1e-9), description.regions
    boxes = [
        Box(regions.boxes[row].tolist(), f"{regions.labels[row]} {weights[row]:{form}}", colour, float(shares[row]))
        for row in np.argsort(-shares)[:TOP_REGIONS]
    ]
    st.plotly_chart(
        picture_figure(picture.image, boxes, width),
        key=f"regions-{captioner.name}",
        theme=None,
        config=CONFIG,
        alt=f"Top regions for {description.words[position]}: {', '.join(box.label for box in boxes)}",
    )


def show_entries(captioner: "RegionCaptioner", description: "Description", position: int) -> None:
    from dic_models.captioning.explain import entries_drawn_on

    drawn = entries_drawn_on(captioner, description, position)
    if drawn:
        st.caption("The dictionary entries it weighted most, often unrelated to the word.")
    else:
        st.caption("No dictionaries: it draws on the regions alone.")
    sizes = {str(name): weights.shape[1] for name, weights in description.drawn.items()}
    for name, entries in drawn.items():
        rows = "".join(
            f'<tr><td>{escape(text)}</td><td class="figure">{share:.1%}</td></tr>'
            for text, share in entries
            if share >= min(LEAST_WEIGHT, entries[0][1])
        )
        title = f"{DICTIONARIES[name]} <small>of&nbsp;{sizes[name]:,}</small>"
        heading = f'<tr><th>{title}</th><th class="figure">Weight</th></tr>'
        st.html(f'<div class="caplens-table"><table><thead>{heading}</thead><tbody>{rows}</tbody></table></div>')
