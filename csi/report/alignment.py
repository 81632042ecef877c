"""The picture of a comparison: how well each moment of one recording matches each of the other, and the passages."""

from pathlib import Path

import numpy as np

from csi.channels.alignment import Grid, Picture
from csi.channels.comparison import Comparison
from csi.storage.atomic import replacing

FORMATS = (".png", ".pdf", ".svg")
BLANK = Picture(np.zeros((1, 1)), Grid(1, 1, 1.0))  # for a recording without music


def draw_comparison(path: Path, names: list[str], picture: Picture | None, result: Comparison) -> None:
    from matplotlib.figure import Figure

    from csi.report.figures import plain_text

    verdict = {True: "Match", False: "No match", None: "No verdict"}[result.match]
    title = ("Same recording" if result.relation == "same-recording" else verdict) + f", score {result.score:.2f}"
    if result.semitones is not None:
        title += f". B is {result.semitones:+d} semitones from A, at {result.tempo_ratio:.2f} times its tempo"
    cosines, grid, starts = picture or BLANK
    hop, middle = grid.hop * grid.frame_seconds, grid.frames * grid.frame_seconds / 2
    a_edges, b_edges = (
        start + middle + hop * (np.arange(count + 1) - 0.5) for start, count in zip(starts, cosines.shape, strict=True)
    )
    with plain_text():
        figure = Figure((8, 6.5), layout="constrained")
        axes = figure.add_subplot(xlabel=f"A: {names[0][-70:]} (s)", ylabel=f"B: {names[1][-60:]} (s)")
        axes.set_title(title, fontsize=11)
        cells = axes.pcolormesh(a_edges, b_edges, cosines.T, cmap="Blues", vmin=0, vmax=1, rasterized=True)
        figure.colorbar(cells, label="how alike the two are there")
        for each in result.passages:
            axes.plot([each["a_start"], each["a_end"]], [each["b_start"], each["b_end"]], "o-", color="tab:orange")
        if result.passages:
            axes.legend(axes.lines[:1], ["matching passage"], loc="upper left")
        axes.set(xlim=(starts[0], None), ylim=(starts[1], None))
        with replacing(path) as temporary:
            figure.savefig(temporary, dpi=150)
