"""The one style of figures, and a figure as PDF and PNG with its points as CSV.

A chart is laid out in inches from its top left corner, and is saved at whatever size its text needs, so that no
name is cut off and no panel shrinks.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from csi.planning import places
from csi.storage.atomic import replacing, write_text
from csi.storage.tables import Record, write_csv

INK, FAINT, RULE = "#22262b", "#666d75", "#e4e7ea"
COLOURS = ["#2a6fb0", "#dd7a1b", "#1f9470", "#8462b5", "#c4453c", "#4fb0d6", "#8c6239", "#d36aa8", "#9a9d22", "#444b54"]
DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1.5, 1))]
CHANCE_LINE: dict[str, Any] = {"color": FAINT, "linewidth": 0.9, "linestyle": (0, (1, 2))}
LETTERS_AN_INCH = 16  # of a note or a legend
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "csi",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "grid.color": RULE,
}
STYLE |= dict.fromkeys(["text.color", "axes.labelcolor"], INK)
STYLE |= dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], FAINT)


@contextmanager
def plain_text() -> Iterator[None]:
    """A figure has the style, and whatever text it holds stays text, if it is drawn and saved within this."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is measured as a box
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")  # a script of such glyphs
        yield


def new_chart() -> Figure:
    return Figure((1, 1))  # so that its coordinates are inches


def add_panel(chart: Figure, left: float, top: float, width: float, height: float, title: str) -> Axes:
    axes = chart.add_axes((left, -top - height, width, height), axisbelow=True)
    axes.set_title(textwrap.fill(title, round(width * 13)), loc="left", y=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(length=2.5, width=0.6, labelsize=8)
    return axes


def line_style(number: int) -> dict[str, Any]:
    """Forty lines differ."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number // len(COLOURS) % len(DASHES)]}


def add_foot(chart: Figure, key: list[tuple[dict[str, Any], str]], notes: list[str]) -> None:
    """One legend under all the panels, and notes under that. `key` has each line's style and label."""
    box = chart.get_tightbbox()
    letters, bottom = round(max(5, box.width) * LETTERS_AN_INCH), box.y0 - 0.12
    if key:
        labels = [textwrap.fill(label, 52) for _, label in key]
        longest = max(len(line) for label in labels for line in label.splitlines())
        place: Any = {"loc": "upper left", "bbox_to_anchor": (box.x0, bottom), "borderaxespad": 0, "borderpad": 0}
        one_row = sum(len(label) + 9 for label in labels) <= letters  # a mark and its gaps take nine
        columns = len(key) if one_row else max(1, letters // (longest + 9))
        marks = [Line2D([], [], **style) for style, _ in key]
        legend = chart.legend(marks, ["."] * len(key), ncols=columns, fontsize=8, **place)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)  # matplotlib 3.9 would drop one that starts with _
        bottom = legend.get_window_extent().y0 / chart.dpi - 0.12
    lines = "\n".join(textwrap.fill(note, letters) for note in notes)
    chart.text(box.x0, bottom, lines, va="top", fontsize=7.5, color=FAINT, linespacing=1.4)


@cache
def font_with(letter: str) -> str | None:
    """The family of an installed font that has a letter, the usual one if it does."""
    usual = font_manager.findfont(font_manager.FontProperties())
    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal")
    others = sorted(font.fname for font in upright if "Last Resort" not in font.name)  # that one draws boxes
    for path in [usual, *others]:
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):  # removed since matplotlib listed it
            continue
        if font.get_char_index(ord(letter)):
            return font.family_name
    return None


def spell_out(figure: Figure, with_own_fonts: bool) -> None:
    """A letter that cannot be drawn shows its number, as in the LaTeX tables, so that two names never look alike."""

    def shown(letter: str) -> str:
        drawn = letter == "\n" or (letter.isprintable() and (not with_own_fonts or font_with(letter)))
        return letter if drawn else f"[U+{ord(letter):04X}]"

    for text in figure.findobj(Text):
        text.set_text("".join(map(shown, text.get_text())))
        if with_own_fonts and not text.get_text().isascii():
            families = filter(None, map(font_with, "a" + text.get_text().replace("\n", "")))
            text.set_fontfamily(list(dict.fromkeys(families)))


def as_svg(figure: Figure) -> str:
    spell_out(figure, with_own_fonts=False)
    figure.savefig(stream := io.StringIO(), format="svg", bbox_inches="tight", metadata={"Date": None})
    return stream.getvalue()


def save_figure(name: str, figure: Figure, columns: list[str], points: list[Record], folder: Path) -> None:
    as_pdf, as_png, as_csv = places.figure(name, folder)
    spell_out(figure, with_own_fonts=True)
    for path, metadata in ((as_pdf, {"CreationDate": None}), (as_png, {})):
        with replacing(path) as temporary:
            figure.savefig(temporary, dpi=200, bbox_inches="tight", metadata=metadata)
    write_csv(as_csv, columns, points)


def save_chart(name: str, chart: Figure, columns: list[str], points: list[Record], folder: Path) -> None:
    """Also as SVG, which the page shows."""
    write_text(places.chart(name, folder)[-1], as_svg(chart))
    save_figure(name, chart, columns, points, folder)
