"""A study's figure as PDF and PNG, with its points as CSV. Whatever text it holds stays text."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from csi.planning import places
from csi.storage.atomic import replacing
from csi.storage.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(
    name: str, draw: Callable[[], "Figure"], columns: Sequence[str], points: Iterable[dict[str, Any]]
) -> None:
    from matplotlib import rc_context

    as_pdf, as_png, as_csv = places.figure(name)
    with rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure = draw()
        for path, metadata in ((as_pdf, {"CreationDate": None}), (as_png, {})):
            with replacing(path) as temporary:
                figure.savefig(temporary, dpi=150, metadata=metadata)
    write_csv(as_csv, columns, points)
