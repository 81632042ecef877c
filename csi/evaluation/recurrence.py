"""The compiled loops of Qmax: distances between states, mutual nearest neighbours, and the longest trace through them.

Chroma is (frames, 12) uint8. A state is `STACKED` frames in a row. Squared distances between states are whole numbers
below 2**24, which float32 holds exactly, so no result depends on the order of a sum or on the processor.

The cross recurrence plot is never held whole. Each row is made, used and dropped, so memory grows with the tracks'
lengths and not with their product, and a song's arrays stay in the processor's nearest cache.
"""

import numpy as np

from csi.features.chroma import CLASSES, LEVELS
from csi.storage.compiling import compiled

STACKED = 10  # the paper's m, with a delay of one frame
NEIGHBOURS = 0.1  # its kappa: the share of the other track's states that are a state's neighbours
MATCH, GAP_OPENING, GAP_EXTENSION = 2, 10, 1  # in halves: its 1, gamma_o = 5 and gamma_e = 0.5

FAR = STACKED * CLASSES * LEVELS**2 + 1  # beyond any distance
LANES = 64  # rows are padded to a multiple of this, so that whole loops run on vector instructions


@compiled
def _padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@compiled
def _neighbours(states: int) -> int:
    return max(1, int(NEIGHBOURS * states + 0.5))


@compiled
def _workspace(query: np.ndarray, track: np.ndarray) -> tuple[np.ndarray, ...]:
    """The arrays of `_add_frame`."""
    width = _padded(len(track))
    classes = np.zeros((CLASSES + 1, width), np.float32)  # the last row is each frame's squared length
    for frame in range(len(track)):
        for pitch in range(CLASSES):
            value = np.float32(track[frame, pitch])
            classes[pitch, frame] = value
            classes[CLASSES, frame] += value * value
    states = len(track) - STACKED + 1
    padding = np.zeros(_padded(states), np.float32)
    padding[states:] = FAR
    recent, diagonals = np.zeros((STACKED, width), np.float32), np.zeros(len(query) + width + STACKED, np.float32)
    return query.astype(np.float32), classes, padding, recent, diagonals, np.empty_like(padding)


@compiled
def _add_frame(frame: int, workspace: tuple[np.ndarray, ...]) -> None:
    """Take the query's next frame. The workspace's last array gets the distances of the state that ends with it.

    A distance between states is a sum of distances between frames along a diagonal, so each diagonal keeps a running
    sum: the newest frame is added, and the oldest taken away.
    """
    query, classes, padding, recent, diagonals, distances = workspace
    own, square = query[frame], np.float32(0)
    for pitch in range(CLASSES):
        square += own[pitch] * own[pitch]
    newest, start = recent[frame % STACKED], len(query) - frame
    sums = diagonals[start:]
    for column in range(len(newest)):
        product = np.float32(0)
        for pitch in range(CLASSES):
            product += own[pitch] * classes[pitch, column]
        newest[column] = square + classes[CLASSES, column] - (product + product)
    for column in range(len(newest)):
        sums[column] += newest[column]
    if frame >= STACKED - 1:
        sums, oldest = diagonals[start + STACKED - 1 :], recent[(frame + 1) % STACKED]
        for column in range(len(distances)):
            distances[column] = sums[column] + padding[column]
            sums[column] -= oldest[column]


@compiled
def _count_below(distances: np.ndarray, radius: int) -> int:
    count, bound = np.int32(0), np.float32(radius)
    for column in range(len(distances)):
        count = np.int32(count + (distances[column] < bound))
    return int(count)


@compiled
def _radius(distances: np.ndarray, wanted: int, guess: int) -> int:
    """A bound below which lie the `wanted` least distances; or fewer, if the last of them ties with the next.

    Counting is far quicker than sorting, and the last state's radius is a good `guess`, so a few counts find it.
    """
    low, high, below_low, below_high = 0, FAR + 1, -1, -1
    probe, tries = guess, 0
    while high - low > 1:
        probe = min(max(probe, low + 1), high - 1)
        count = _count_below(distances, probe)
        if count == wanted:
            return probe
        if count < wanted:
            low, below_low = probe, count
        else:
            high, below_high = probe, count
        tries += 1
        if tries > 8:
            probe = (low + high) // 2
        elif below_low < 0 or below_high < 0:
            probe += int(probe * 0.2 * tries * (wanted - count) / (wanted + count))
        else:
            probe = low + int((high - low) * (wanted - below_low) / (below_high - below_low))
    return low


@compiled
def _radii(query: np.ndarray, track: np.ndarray) -> np.ndarray:
    """For each state of the query, the radius that holds its neighbours in the track."""
    workspace, wanted = _workspace(query, track), _neighbours(len(track) - STACKED + 1)
    radii, radius = np.zeros(_padded(len(query) - STACKED + 1), np.float32), FAR // 16
    for frame in range(len(query)):
        _add_frame(frame, workspace)
        if frame >= STACKED - 1:
            radius = _radius(workspace[-1], wanted, radius)
            radii[frame - STACKED + 1] = radius
    return radii


@compiled
def _extend(traces: np.ndarray, row: int, plotted: np.ndarray) -> int:
    """Add one row of the plot to the last three rows of the paper's matrix Q, and return that row's maximum.

    `traces` is (2, 3, columns + 2) int32: Q, and Q less what a gap after that cell costs.
    Q's first two rows and columns stay zero.
    """
    now, last, before = row % 3, (row - 1) % 3, (row - 2) % 3
    q, q_last, q_before = traces[0, now, 2:], traces[0, last], traces[0, before]
    gap, gap_last, gap_before = traces[1, now, 2:], traces[1, last], traces[1, before]
    best = np.int32(0)
    for column in range(len(plotted)):
        matched = np.int32(max(q_last[column + 1], q_before[column + 1], q_last[column]) + MATCH)
        missed = max(gap_last[column + 1], gap_before[column + 1], gap_last[column], np.int32(0))
        value = matched if plotted[column] else missed
        q[column] = value
        gap[column] = value - (GAP_OPENING if plotted[column] else GAP_EXTENSION)
        best = max(best, value)
    return int(best)


@compiled
def longest_trace(plot: np.ndarray) -> float:
    """Qmax of a whole binary plot: the alignment alone, as other libraries offer it."""
    traces, best = np.zeros((2, 3, plot.shape[1] + 2), np.int32), 0
    for row in range(2, len(plot)):
        best = max(best, _extend(traces, row, plot[row, 2:]))
    return best / MATCH


@compiled
def _transposed(query: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The track in the query's key: at the shift where their summed chroma has the largest product."""
    ours, theirs = np.zeros(CLASSES, np.int64), np.zeros(CLASSES, np.int64)
    for chroma, total in ((query, ours), (track, theirs)):
        for frame in range(len(chroma)):
            for pitch in range(CLASSES):
                total[pitch] += chroma[frame, pitch]
    products = np.zeros(CLASSES, np.int64)
    for shift in range(CLASSES):
        for pitch in range(CLASSES):
            products[shift] += ours[(pitch + shift) % CLASSES] * theirs[pitch]
    shift, moved = int(products.argmax()), np.empty_like(track)
    for pitch in range(CLASSES):
        for frame in range(len(track)):
            moved[frame, (pitch + shift) % CLASSES] = track[frame, pitch]
    return moved


@compiled
def qmax(query: np.ndarray, track: np.ndarray) -> float:
    """The length, in states, of the best trace through two tracks' cross recurrence plot, less its gaps' costs."""
    if min(len(query), len(track)) < STACKED + 2:
        return 0.0
    track = _transposed(query, track)
    their_radii, workspace = _radii(track, query), _workspace(query, track)
    distances, wanted = workspace[-1], _neighbours(len(track) - STACKED + 1)
    plotted, traces = np.zeros(len(distances) + 2, np.bool_), np.zeros((2, 3, len(distances) + 2), np.int32)
    radius, best = FAR // 16, 0
    for frame in range(len(query)):
        _add_frame(frame, workspace)
        row = frame - STACKED + 1
        if row >= 2:
            radius = _radius(distances, wanted, radius)
            for column in range(len(distances)):
                plotted[column] = distances[column] < min(np.float32(radius), their_radii[column])
            best = max(best, _extend(traces, row, plotted[2:]))
    return best / MATCH
