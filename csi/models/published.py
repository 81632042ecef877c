"""What is known of the checkpoints that other authors published. `csi.models.checkpoints` reads them, with PyTorch."""

from pathlib import Path
from typing import NamedTuple

from csi.settings import Run, Selection

SET_TITLES = {"shs100k": "SHS100K", "discogs-vi": "Discogs-VI", "da-tacos": "Da-TACOS"}


class Published(NamedTuple):
    title: str
    encoder: str
    objective: str  # ours that is nearest to its own, for fine-tuning
    sets: tuple[str, ...]  # the kinds of data set whose works it learnt from
    learnt_tests: bool = False  # not from their official training parts alone


PUBLISHED = {
    "cqtnet": Published("CQTNet", "cqtnet", "classification", ("shs100k",)),
    "vinet": Published("Discogs-VINet", "vinet", "triplet", ("discogs-vi",)),
    "vinet-mirex": Published("Discogs-VINet-MIREX", "vinet", "triplet", tuple(SET_TITLES), learnt_tests=True),
    "clews": Published("CLEWS", "clewsnet", "clews", ("shs100k", "discogs-vi")),  # there is one for each set
}


def is_checkpoint(path: Path) -> bool:
    """PyTorch writes a zip archive, and used to write pickles. In a safetensors file, the ninth byte opens JSON."""
    with path.open("rb") as file:
        start = file.read(9)
    return start.startswith((b"PK\x03\x04", b"\x80")) and start[8:] != b"{"


def leak_warning(run: Run, kind: str | None = None, tested: Selection | None = None) -> str | None:
    """If the run's published weights learnt from test works. Without a `kind`, the test set may be any."""
    known = PUBLISHED.get(run.published or "")
    if not known or (kind and kind not in known.sets):
        return None
    if known.learnt_tests:
        return (
            f"{known.title} was trained on the test works of Discogs-VI, which include nearly all those of SHS100K "
            "and Da-TACOS. Its scores on these sets are too high, and cannot be compared with others."
        )
    if not tested or tested in (Selection("official", "test"), Selection("official", "val")):
        return None
    sets = " or ".join(SET_TITLES[each] for each in known.sets)
    return (
        f"{known.title} was trained on the official training part of {sets}. "
        "Any test on that set but the official one holds works that it has learnt, so its scores there are too high."
    )
