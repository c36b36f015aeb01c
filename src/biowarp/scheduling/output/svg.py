"""A drawing as SVG that needs no script, style sheet or other file."""

from html import escape

from biowarp.scheduling.output.drawing import Box, Drawing, Line, Text, printable


def as_svg(drawing: Drawing) -> bytes:
    width, height = f"{drawing.width:.0f}", f"{drawing.height:.0f}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif">',
        f"<desc>{_escaped(drawing.title)}</desc>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<g shape-rendering="crispEdges">',  # or tasks thinner than a pixel would fade
        *map(_line, drawing.grid),
        *map(_box, drawing.boxes),
        '</g><g pointer-events="none">',  # so that a task's label does not hide its title
        *map(_line, drawing.marks),
        *map(_text, drawing.texts),
        "</g></svg>\n",
    ]
    return "\n".join(parts).encode()


def _escaped(text: str) -> str:
    return escape(printable(text), quote=False)


def _box(box: Box) -> str:
    start = (
        f'<rect x="{box.x:.3f}" y="{box.y:.1f}" width="{box.width:.3f}" '
        f'height="{box.height:.1f}" fill="{box.colour}"'
    )
    title = "\n".join(map(_escaped, box.title))
    return f"{start}><title>{title}</title></rect>" if title else f"{start}/>"


def _line(line: Line) -> str:
    dashes = f' stroke-dasharray="{" ".join(map(str, line.dashes))}"' if line.dashes else ""
    return (
        f'<path d="M{line.x:.2f} {line.top:.1f}V{line.bottom:.1f}" stroke="{line.colour}" '
        f'stroke-width="{line.width}"{dashes}/>'
    )


def _text(text: Text) -> str:
    weight = ' font-weight="bold"' if text.bold else ""
    return (
        f'<text x="{text.x:.1f}" y="{text.baseline:.1f}" font-size="{text.size:g}" '
        f'fill="{text.colour}" text-anchor="{text.anchor}"{weight}>{_escaped(text.content)}</text>'
    )
