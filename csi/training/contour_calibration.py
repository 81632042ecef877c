"""A contour encoder's calibration: how well synthetic hums match the short tunes of other works.

Whole arrangements give fewer false matches than such tunes, so the stated rate holds for them too.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import tqdm

from csi.channels.calibration import fit_tail
from csi.channels.melody.contours import contour_of
from csi.channels.melody.hums import hum_of
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import lines_of, slots_of
from csi.channels.melody.mistakes import hum
from csi.channels.melody.search import MelodyIndex
from csi.errors import CsiError
from csi.models.calibration import Calibration
from csi.models.contour import Encoder

SEARCHED, HUMMED = 1_000, 800  # tunes; a smaller set is divided in the same proportion
FEWEST = 18  # tunes in all
NOTES = 56  # of a tune


def _is_singable(line: np.ndarray) -> bool:
    if len(line) <= 2 * NOTES or np.median(line["pitch"]) <= 54:
        return False
    return 0.2 < np.median(slots_of(line)) < 0.7 and 0.8 < np.abs(np.diff(line["pitch"])).mean() < 3


def _variety(line: np.ndarray) -> int:
    return len(np.unique(sliding_window_view(line["pitch"], 3), axis=0))


def _tune_of(melodies: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    """Some of a track's most varied part that could be sung, as a folk archive holds a tune."""
    lines = [melodies[place] for place in lines_of(melodies) if _is_singable(melodies[place])]
    if not lines:
        return None
    line = max(lines, key=_variety)
    tune = line[random.integers(len(line) - NOTES) :][:NOTES]
    return tune if np.ptp(tune["pitch"]) <= 19 and np.ptp(tune["pitch"][:12]) >= 3 else None


def tunes_in(works: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One from each work whose melodies have one, until there are enough."""
    random = np.random.default_rng(0)
    tunes = [tune for melodies in works if (tune := _tune_of(melodies, random)) is not None]
    if len(tunes) < FEWEST:
        found = f"{len(tunes)} training works have a long part that could be sung"
        raise CsiError(f"Only {found}, and calibrating a contour encoder takes {FEWEST}. Give it more MIDI files.")
    return tunes[: SEARCHED + HUMMED]


def calibrate(encoder: Encoder, tunes: Sequence[np.ndarray]) -> Calibration:
    random, searched = np.random.default_rng(0), len(tunes) * SEARCHED // (SEARCHED + HUMMED)
    index = MelodyIndex(enumerate(melodies_from(tune, [], encoder) for tune in tunes[:searched]), encoder)
    statistics: list[float] = []
    for tune in tqdm(tunes[searched:], unit="hum", disable=None):
        samples = hum(tune, seconds=random.uniform(3, 10), middle=random.uniform(45, 70), random=random)
        if (sung := hum_of(contour_of(samples))) and (found := [each.statistic for each in index.search(sung)]):
            statistics += found + [min(found)] * (searched - len(found))
    tracks = round((2 * len(statistics)) ** 0.5)  # so many would have as many pairs
    return Calibration((), *fit_tail(np.array(statistics), tracks), searched)
