"""A picture with labelled boxes, to zoom into, hover over and click."""

import base64
import io
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import Image, ImageOps

from analysis.data.pictures import Picture
from app.dashboard.widgets.box_labels import Area, place_labels
from app.dashboard.widgets.choices import selection

SHOWN_SIDE = 768
TALLEST = 310
CLICK_GRID = 24
WHITE = "#FFFFFF"
CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    "toImageButtonOptions": {"filename": "caplens-regions", "scale": 4},
}


class Box(NamedTuple):
    corners: Sequence[float]  # Left, top, right and bottom, in fractions of the picture.
    label: str
    colour: str
    strength: float = 0.3  # From 0 to 1: how heavy its line is.
    tagged: bool = True  # Whether the label is always written, or only on hover.


@st.cache_resource(max_entries=64, show_spinner=False, hash_funcs={Picture: lambda picture: picture.digest})
def preview(picture: Picture) -> Image.Image:
    """Make a small copy of a picture."""
    return ImageOps.contain(picture.image, (400, 210))


def picture_figure(image: Image.Image, boxes: Sequence[Box], width: int) -> go.Figure:
    """`width` is about how many pixels the figure will have. Each box is one trace, in order."""
    across, down = image.size
    figure = go.Figure(layout={"template": "none"})
    figure.add_layout_image(
        source=_data_url(image), x=0, y=0, sizex=across, sizey=down, xref="x", yref="y", sizing="stretch", layer="below"
    )
    height = min(round(width * max(down / across, 0.4)), TALLEST)
    for box in boxes:
        left, top, right, bottom = (value * side for value, side in zip(box.corners, [across, down] * 2, strict=True))
        thickness = 1.5 + 4 * box.strength
        rim = {"color": "rgba(20,20,24,0.6)" if box.colour == WHITE else WHITE, "width": thickness + 2}
        figure.add_shape(type="rect", x0=left, y0=top, x1=right, y1=bottom, line=rim, layer="between")
        figure.add_scatter(
            x=[left, right, right, left, left],
            y=[top, top, bottom, bottom, top],
            mode="lines",
            line={"color": box.colour, "width": thickness},
            fill="toself",
            fillcolor="rgba(0,0,0,0)",
            hoveron="fills",
            hoverinfo="text",
            text=escape(box.label),
        )
    _write_labels(figure, boxes, image.size, min(width / across, height / down))
    figure.update_xaxes(visible=False, range=[0, across], constrain="domain", constraintoward="left")
    figure.update_yaxes(visible=False, range=[down, 0], scaleanchor="x", constrain="domain", constraintoward="top")
    figure.update_layout(height=height, margin={"l": 0, "r": 0, "t": 0, "b": 0}, showlegend=False)
    return figure.update_layout(paper_bgcolor="rgba(0,0,0,0)", plot_bgcolor="rgba(0,0,0,0)")


def _write_labels(figure: go.Figure, boxes: Sequence[Box], size: tuple[int, int], scale: float) -> None:
    """`scale` is how many pixels on the page each of the picture's takes."""
    shown = np.array([*size, *size]) * scale
    areas = [Area(*(shown * box.corners)) for box in boxes]
    tagged = [(area, box) for area, box in zip(areas, boxes, strict=True) if box.tagged]
    places = place_labels([(area, box.label) for area, box in tagged], areas, Area(0, 0, *shown[2:]))
    for (area, box), place in zip(tagged, places, strict=True):
        # A label's width is only an estimate, so it is pinned by the side that meets its box or the picture's edge.
        by_right = np.isclose(place.right, [area.left, area.right, shown[2]]).any()
        figure.add_annotation(
            x=(place.right if by_right else place.left) / scale,
            y=(place.top + place.bottom) / 2 / scale,
            text=escape(box.label),
            showarrow=False,
            xanchor="right" if by_right else "left",
            yanchor="middle",
            bgcolor="rgba(20,20,24,0.78)",
            bordercolor=box.colour,
            font={"color": "white", "size": 12},
        )


def _data_url(image: Image.Image) -> str:
    shown, buffer = image.copy(), io.BytesIO()
    shown.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
    shown.save(buffer, "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def clicked_box(figure: go.Figure, boxes: Sequence[Box], key: str, on_click: Callable[[int], None]) -> None:
    """Show the figure, and report the smallest box under a click. Plotly reports points, so unseen ones tile it."""
    across, down = figure.layout.images[0].sizex, figure.layout.images[0].sizey
    corners = np.array([box.corners for box in boxes])
    grid = (np.indices((CLICK_GRID, CLICK_GRID)).reshape(2, -1).T + 0.5) / CLICK_GRID
    points = np.vstack([grid, (corners[:, :2] + corners[:, 2:]) / 2])
    inside = np.asarray(((points[:, None] >= corners[:, :2]) & (points[:, None] <= corners[:, 2:])).all(2))
    owners = np.where(inside, (corners[:, 2:] - corners[:, :2]).prod(1), np.inf).argmin(1)[inside.any(1)].tolist()
    x, y = (points[inside.any(1)] * [across, down]).T.tolist()
    figure.update_traces(hoverinfo="skip")
    labels = [escape(boxes[row].label) for row in owners]
    figure.add_scatter(x=x, y=y, mode="markers", marker={"color": "rgba(0,0,0,0)"}, hoverinfo="text", text=labels)
    clicks = selection(key, "points", lambda point: on_click(owners[point["point_index"]]))
    st.plotly_chart(figure, theme=None, config=CONFIG, selection_mode="points", **clicks)


def drawn_shape(figure: go.Figure, key: str, on_draw: Callable[[list[tuple[float, float]]], None]) -> None:
    """Show the figure, and report a shape that is drawn on it, as corners in fractions of the picture."""
    across, down = figure.layout.images[0].sizex, figure.layout.images[0].sizey
    figure.update_traces(hoverinfo="skip").update_layout(dragmode="lasso")
    # Plotly offers the lasso only where there are points to select.
    figure.add_scatter(x=[0, across], y=[0, down], mode="markers", marker={"color": "rgba(0,0,0,0)"}, hoverinfo="skip")

    def report(lasso: dict[str, list[float]]) -> None:
        corners = (np.array([lasso["x"], lasso["y"]]).T / [across, down]).clip(0, 1)
        on_draw([(x, y) for x, y in corners.tolist()])

    config = CONFIG | {"displayModeBar": False}
    st.plotly_chart(figure, theme=None, config=config, selection_mode="lasso", **selection(key, "lasso", report))
