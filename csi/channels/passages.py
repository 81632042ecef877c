"""A pair's key, tempo and passages, all from the one alignment of `held_paths`.

It is tried roughly at every tempo, and then traced finely at the one that gains most. The stated tempo is the slope
of the best passage, so the two cannot disagree.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from csi.audio.interpolation import rows_at
from csi.channels.alignment import Grid, Route
from csi.channels.held_paths import Cells, Path, Scale, best_path
from csi.features.layout import FRAME_SECONDS

# Lengths are in frames of chroma, 0.23 s each.
RATIOS = 2 ** np.linspace(-1, 1, 21)  # half to double speed, in steps of 7%
# For a first track of up to so many frames, the rough scale and the fine one. A short one has to be heard more closely.
SCALES = {
    130: (Scale(1, 8, 0.3), Scale(1, 8, 0.15)),
    400: (Scale(4, 4, 0.4), Scale(1, 8, 0.15)),
    np.inf: (Scale(4, 4, 0.4), Scale(2, 8, 0.15)),
}
STEADY = 33  # what lasts so long tells no moment from the next
FLOOR, SHARE = 0.05, 0.5  # a path pays for each block at least so much, and this share of the pair's usual cell
WITHIN, BEYOND = 40, 28  # how far from its path's end a passage may end
SHARP = 6  # on that, a model whose cells are so long has as much say as the chroma; with longer cells, it has less
SHORTEST = 40  # of any passage but the best, and of other music that parts a passage in two
TELLING = 0.25  # over the floor, a gain or a loss that chance seldom brings about
HELD = 0.08  # how far any passage's slope may be from the best one's
MOST_PASSAGES = 20
USED = -1e3  # the gain of a cell that no later path may cross


def _changes(chroma: np.ndarray) -> np.ndarray:
    """Less its moving mean."""
    sums = np.pad(chroma, ((STEADY // 2 + 1, STEADY // 2), (0, 0)), "symmetric").cumsum(0)
    return chroma - (sums[STEADY:] - sums[:-STEADY]) / STEADY


class Passages:
    """Of two stretches of chroma. The model's `likeness` begins where they do, and is about 0 for unrelated music.

    Of the `keys`, which are the second's semitones above the first, the one with the best path is taken.
    """

    def __init__(self, likeness: np.ndarray, grid: Grid, chroma: Sequence[np.ndarray], keys: Sequence[int]) -> None:
        first, second = (each.astype(np.float32) for each in chroma)
        changes = _changes(first), _changes(second)
        scale, self._scale = SCALES[min(most for most in SCALES if len(first) <= most)]
        rough = Cells(likeness, grid, changes, scale)
        # A lower ratio cuts the same music into more blocks. With the root, both tracks' seconds count alike.
        gains = [rough.best_gains(RATIOS, key, FLOOR) * np.sqrt(RATIOS) for key in keys]
        key, ratio = divmod(int(np.argmax(gains)), len(RATIOS))
        self.key, self._ratio = keys[key], RATIOS[ratio]
        cells = rough.at(self._ratio, self.key)
        blocks, places, _ = best_path(cells - FLOOR, scale)
        self._floor = max(FLOOR, SHARE * float(np.median(cells[blocks, places])))
        blocks, places, _ = self._path(cells - self._floor, scale)
        if len(blocks) > 2:
            self._ratio *= scale.block / np.polyfit(blocks, places, 1)[0]
        self._fine = Cells(likeness, grid, changes, self._scale)
        self._cells = self._fine.at(self._ratio, self.key)
        self._say = SHARP * FRAME_SECONDS / (grid.frames * grid.frame_seconds)
        self._first, self._second = np.roll(first, self.key, 1), second

    def routes(self, side: int) -> Iterator[Route]:
        """Best first. They do not overlap in one track: the first if `side` is 0, and the second if it is 1."""
        gains, told = self._cells - self._floor, list[Route]()
        size = self._scale.block
        for _ in range(MOST_PASSAGES):
            path = self._path(gains, self._scale)
            if path.gains.sum() <= (TELLING / self._floor if told else 0):
                return
            route = self._route(path, side, [each.points[[0, -1], side] / FRAME_SECONDS for each in told])
            if route and (not told or self._belongs(route, told[0], side)):
                told.append(route)
                yield route
            if side:
                gains[:, max(0, path.places[0] - size + 1) : path.places[-1] + size] = USED
            else:
                gains[path.blocks] = USED

    def _path(self, gains: np.ndarray, scale: Scale) -> Path:
        blocks = SHORTEST / (scale.pool * scale.block)
        return best_path(gains, scale).unbroken(max(TELLING / self._floor, blocks * self._floor))

    @staticmethod
    def _belongs(route: Route, best: Route, side: int) -> bool:
        lasts = np.ptp(route.points[:, side]) >= SHORTEST * FRAME_SECONDS
        return bool(lasts and abs(np.log(route.tempo_ratio / best.tempo_ratio)) <= HELD)

    def _votes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each pair of frames: above 0 if they are more like the rest of the passage than like other music.

        The chroma is sharp, but agrees by chance with music in its key. The model is sure, but hears from afar.
        """
        ours, theirs = rows_at(self._first, first), self._second[second]
        chroma = np.einsum("ij,ij->i", ours, theirs) - max(0, ours.mean(0) @ theirs.mean(0))
        model = self._fine.likeness_along(first, second)
        sharp, sure = (each / each.mean() - SHARE if each.mean() > 0 else 0 * each for each in (chroma, model))
        return sharp + sure * self._say

    def _route(self, path: Path, side: int, taken: Sequence[np.ndarray]) -> Route | None:
        """Through the blocks' middles. Its ends are then placed frame by frame."""
        pool, size, _ = self._scale
        middles, places = (path.blocks + 0.5) * size * pool * self._ratio, path.places * pool
        second = np.arange(max(0, places[0] - BEYOND), min(len(self._second), places[-1] + BEYOND) + 1)
        first = np.interp(second, places, middles) + (second - second.clip(places[0], places[-1])) * self._ratio
        free, own = (first >= 0) & (first <= len(self._first)), (first, second)[side]
        for start, end in taken:
            free &= own >= end if start + end < own[0] + own[-1] else own <= start
        first, second = first[free], second[free]
        if len(second) < 2:
            return None
        sums = np.r_[0, self._votes(first[:-1], second[:-1]).cumsum()]
        reach = min(BEYOND + WITHIN, (len(second) + 1) // 3)
        kept = np.isin(second, places)
        start, end = sums[:reach].argmin(), len(second) - 1 - sums[::-1][:reach].argmax()
        kept[:start], kept[end:], kept[[start, end]] = False, False, True
        strengths = np.interp(second[kept], places, self._cells[path.blocks, path.places])
        return Route(np.column_stack([first, second])[kept] * FRAME_SECONDS, strengths)
