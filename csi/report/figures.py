"""A study's figure as PDF and PNG, with its points as CSV."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.figure import Figure

from csi.planning import places
from csi.report.tables import Record
from csi.storage.atomic import replacing
from csi.storage.tables import write_csv


@contextmanager
def plain_text() -> Iterator[None]:
    """Whatever text a figure holds stays text, if it is drawn and saved within this."""
    with rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        yield


def save_figure(name: str, figure: Figure, columns: list[str], points: list[Record]) -> None:
    as_pdf, as_png, as_csv = places.figure(name)
    for path, metadata in ((as_pdf, {"CreationDate": None}), (as_png, {})):
        with replacing(path) as temporary:
            figure.savefig(temporary, dpi=150, metadata=metadata)
    write_csv(as_csv, columns, points)
