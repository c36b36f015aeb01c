"""A drawing as PNG or PDF. Only those formats import this module, and so matplotlib."""

import io
import warnings

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from biowarp.errors import BiowarpWarning
from biowarp.scheduling.output.drawing import Drawing, Line, printable

_POINTS_AN_INCH = 72  # so that a point is one of the drawing's pixels
_SHARPNESS, _TALLEST_IMAGE = 2, 16_000
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_STYLE = ["default", {"text.parse_math": False, "lines.scale_dashes": False, "pdf.fonttype": 42}]


def rendered(drawing: Drawing, extension: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.style.context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")  # one for each letter that the font lacks
        _figure(drawing).savefig(
            content,
            format=extension,
            dpi=_POINTS_AN_INCH * min(_SHARPNESS, _TALLEST_IMAGE / drawing.height),
            metadata={"CreationDate": None} if extension == "pdf" else None,
        )
    if any("Glyph" in str(warning.message) for warning in caught):
        message = "the plot's font lacks letters of some names; a plot in .svg shows them"
        warnings.warn(message, BiowarpWarning, stacklevel=2)
    return content.getvalue()


def _figure(drawing: Drawing) -> Figure:
    figure = Figure(figsize=(drawing.width / _POINTS_AN_INCH, drawing.height / _POINTS_AN_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    axes.set_axis_off()
    _draw_lines(axes, drawing.grid, layer=1)
    corners = [
        [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        for x, y, width, height, *_ in drawing.boxes
    ]
    colours = [box.colour for box in drawing.boxes]
    axes.add_collection(
        PolyCollection(corners, facecolors=colours, linewidths=0, snap=True, zorder=2)
    )
    _draw_lines(axes, drawing.marks, layer=3)
    for text in drawing.texts:
        axes.text(
            text.x,
            text.baseline,
            printable(text.content),
            size=text.size,
            color=text.colour,
            horizontalalignment=_ALIGNMENTS[text.anchor],
            weight="bold" if text.bold else "normal",
            zorder=4,
        )
    return figure


def _draw_lines(axes: Axes, lines: list[Line], layer: int) -> None:
    for x, top, bottom, colour, width, dashes in lines:
        style = (0, dashes) if dashes else "solid"
        axes.plot([x, x], [top, bottom], color=colour, lw=width, linestyle=style, zorder=layer)
