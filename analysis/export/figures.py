"""A chart as SVG, PDF or PNG, as wide as a paper's column, with its provenance in the file's metadata."""

import io
import re
import textwrap
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import psutil
import vl_convert
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pypdf import PdfReader, PdfWriter

from analysis.base.errors import CapLensError
from analysis.charts.chart import INK, UNLIKE, UNSEEN, Chart
from analysis.export.converter import Converter

COLUMN_INCHES = 3.25
WIDE_INCHES = 6.875
PIXELS_PER_INCH = 120  # The charts' 12-pixel text prints at 7.2 points.
AXIS_PIXELS = 90  # Left for the labels beside a plot, under which its legend is centred.
POINTS_PER_INCH = 72
PNG_DPI = 600
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # vl-convert carries the first, and all three measure the same.
SVG = "http://www.w3.org/2000/svg"
_PAINT = re.compile(
    rf'(?<=\s)(fill|stroke|stop-color)="({INK}|{UNSEEN}|rgba\((?:[\d.e-]+, ?){{3}}[\d.e-]+\))"(?=[^<]*>)'
)

_CONVERTER = Converter()

ElementTree.register_namespace("", SVG)


class CannotDraw(CapLensError):
    """The chart converter cannot run here. Tables and figures as CSV do not need it."""


def chart_svg(chart: Chart) -> str:
    return _sized(chart, 1, "in")


def chart_pdf(chart: Chart) -> bytes:
    drawn = vl_convert.svg_to_pdf(_sized(chart, POINTS_PER_INCH))
    writer = PdfWriter()
    writer.add_page(PdfReader(io.BytesIO(drawn)).pages[0])
    writer.add_metadata({"/Title": chart.title, "/Subject": _description(chart), "/Creator": "CapLens"})
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def chart_png(chart: Chart) -> bytes:
    text = PngInfo()
    text.add_itxt("Title", chart.title)
    text.add_itxt("Description", _description(chart))
    drawn = vl_convert.svg_to_png(_sized(chart, PNG_DPI))
    file = io.BytesIO()
    with Image.open(io.BytesIO(drawn)) as image:
        image.convert("RGB").save(file, "PNG", dpi=(PNG_DPI, PNG_DPI), pnginfo=text, compress_level=3)
    return file.getvalue()


def _inches(chart: Chart) -> float:
    return WIDE_INCHES if chart.wide else COLUMN_INCHES


def _description(chart: Chart) -> str:
    return f"{chart.reading} Made by CapLens from {chart.source}."


def _sized(chart: Chart, per_inch: int, unit: str = "") -> str:
    """Return the chart's SVG at its printed width, with `per_inch` units to the inch, and its description."""
    drawing = ElementTree.fromstring(_drawn(chart))
    width = _inches(chart) * per_inch
    height = width * float(drawing.attrib["height"]) / float(drawing.attrib["width"])
    drawing.attrib.update(width=f"{width:g}{unit}", height=f"{height:g}{unit}")
    ElementTree.SubElement(drawing, f"{{{SVG}}}desc").text = _description(chart)
    return ElementTree.tostring(drawing, encoding="unicode")


@lru_cache(maxsize=64)
def _drawn(chart: Chart) -> str:
    """Draw the chart as SVG, styled for paper."""
    title = {"text": textwrap.wrap(chart.title, int(_inches(chart) * 17)), "fontSize": 13, "frame": "bounds"}
    if subtitle := _subtitle(chart):
        title |= {"subtitle": subtitle, "subtitleFontSize": 10, "subtitleColor": "#555555"}
    # A file is laid out once, so a legend that wrapped to the fitted width would lose its last rows.
    spec: dict[str, Any] = chart.vega_lite(legend_room=f"{_inches(chart) * PIXELS_PER_INCH - AXIS_PIXELS}")
    spec |= {"background": "white", "padding": 3, "title": title | {"offset": 8}}
    spec["config"] |= {"font": FONT, "aria": False}
    if "autosize" in spec:
        spec.setdefault("width", _inches(chart) * PIXELS_PER_INCH)
    if chart.print_height:
        spec["height"] = chart.print_height
    for layer in spec.get("layer", []):  # Marks that only catch clicks would multiply the file's size.
        if isinstance(mark := layer.get("mark"), dict) and mark.get("color") == UNSEEN:
            layer["transform"] = [{"filter": "false"}]
    try:
        return _PAINT.sub(_on_paper, _CONVERTER.svg(spec))
    except ChildProcessError as error:
        raise CannotDraw(_cause(error)) from error


def _subtitle(chart: Chart) -> list[str]:
    """Say what a reader of the file alone must know. A page has it in the line on how to read the chart."""
    facts = [chart.key] if chart.key else []
    if "95% interval" in chart.reading:
        facts.append("With 95% intervals")
    if UNLIKE in chart.provenance:
        facts.append("The models captioned different images")
    return textwrap.wrap(". ".join(facts), int(_inches(chart) * 22))


def _cause(error: ChildProcessError) -> str:
    """Say why the converter died, and what to do about it."""
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else -1
    if limit > 0 and re.search(r"(?i)memory|\boom\b|alloc", str(error)):
        return (
            f"The chart converter cannot run with virtual memory limited to {limit / 2**30:.0f} GB (ulimit -v): it "
            "reserves far more than it uses. Lift that limit, or export on another computer."
        )
    return f"The chart converter stopped ({error}). Try again, or on another computer."


def _on_paper(paint: re.Match[str]) -> str:
    """Replace a colour that suits both light and dark pages by a plain one, since Inkscape misreads those."""
    colour = {INK: "black", UNSEEN: "none"}.get(paint[2])
    if colour is None:
        *channels, alpha = map(float, paint[2][5:-1].split(","))
        over_white = [round(255 + alpha * (channel - 255)) for channel in channels]
        colour = "#{:02x}{:02x}{:02x}".format(*over_white)
    return f'{paint[1]}="{colour}"'
