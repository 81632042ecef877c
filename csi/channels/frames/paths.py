"""The best local alignment (Smith-Waterman) of one recording's frames with those of many others, in every key.

A path gains each pair of frames' product, less `FLOOR`, and pays `SKIP` to advance either recording by two frames.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from csi.channels.frames.vectors import in_every_key

FLOOR, SKIP = 0.07, 0.1
KEYS = 2  # of the 12 are aligned: those in which the frames find the best partners
CELLS = 1 << 21  # held at once
MARGIN = 2  # cells of zeros before the first, from which a step may come


def totals_by_row(cells: np.ndarray) -> Iterator[np.ndarray]:
    """From (rows, matrices, columns) to each row's (matrices, `MARGIN` + columns): the best gain of a path to there.

    No step stays in its row, so NumPy does a row of many matrices at once. A yielded row is soon written over.
    """
    earlier, last = np.zeros((2, cells.shape[1], MARGIN + cells.shape[2]), cells.dtype)
    for row in cells:
        totals = np.maximum(last[:, :-2], earlier[:, 1:-1])
        totals -= SKIP
        np.maximum(totals, last[:, 1:-1], out=totals)
        totals += row
        totals -= FLOOR
        earlier, last = last, earlier
        np.maximum(totals, 0, out=last[:, MARGIN:])
        yield last


def best_totals(products: np.ndarray) -> np.ndarray:
    """From (rows, matrices, columns) to the gain of each matrix's best path."""
    best = np.zeros((products.shape[1], MARGIN + products.shape[2]), np.float32)
    for totals in totals_by_row(products):
        np.maximum(best, totals, out=best)
    return best.max(1)


def best_paths(query: np.ndarray, tracks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From spectra of frames to each track's best gain, and its key there in semitones above the query's, 0 to 11."""
    rows, widths = query.shape[1], np.array([track.shape[1] for track in tracks])
    gains, keys = np.zeros(len(tracks), np.float32), np.zeros(len(tracks), int)
    waiting = np.argsort(-widths)  # tracks of about one length go together
    while len(waiting):
        widest = widths[waiting[0]]
        batch, waiting = np.split(waiting, [max(1, CELLS // (KEYS * rows * widest))])
        products = np.zeros((rows, len(batch), KEYS, widest), np.float32)  # a path only loses in the padding
        tried = np.zeros((len(batch), KEYS), int)
        for place, number in enumerate(batch):
            every = in_every_key(query, tracks[number])
            tried[place] = np.argsort(every.max(1).mean(1) + every.max(2).mean(1))[-KEYS:]
            products[:, place, :, : widths[number]] = every[tried[place]].transpose(1, 0, 2)
        totals = best_totals(products.reshape(rows, -1, widest)).reshape(-1, KEYS)
        gains[batch], keys[batch] = totals.max(1), tried[np.arange(len(batch)), totals.argmax(1)]
    return gains, keys
