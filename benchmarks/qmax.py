"""Qmax beside Essentia's, or beside librosa's `rqa` where Essentia cannot be imported.

    python -m benchmarks.qmax AUDIO_FOLDER [--tracks 12]

Both alignments get the same binary plots, those of all pairs of the tracks, and must give the same Qmax. A whole pair
adds the transposition, the distances and the neighbours; Essentia's has the paper's constants too, but its own rule
for thresholds. One thread is timed in CPU seconds and all cores in wall-clock seconds, as the best of three rounds,
after compiling. Essentia is under the AGPL, so csi does not depend on it. To measure it:

    pip install --target /tmp/essentia --no-deps essentia six
    PYTHONPATH=/tmp/essentia python -m benchmarks.qmax AUDIO_FOLDER
"""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row
from csi.cores import cores
from csi.corpus.tracks import Track
from csi.evaluation.recurrence import GAP_EXTENSION, GAP_OPENING, MATCH, NEIGHBOURS, STACKED, longest_trace, qmax
from csi.features.chroma import chroma_frames
from csi.features.compute import compute
from csi.settings import Recipe

OPENING, EXTENSION = GAP_OPENING / MATCH, GAP_EXTENSION / MATCH


def plot_of(query, track):
    distances = cdist(*(sliding_window_view(each, STACKED, 0).reshape(-1, 12 * STACKED) for each in (query, track)))
    across, down = (distances <= np.quantile(distances, NEIGHBOURS, axis, keepdims=True) for axis in (1, 0))
    plot = across & down
    plot[:2] = plot[:, :2] = False  # only librosa lets a trace start there
    return plot


def baseline():
    """Its name, its alignment of a float32 plot, and its whole pair if it has one."""
    try:
        from essentia.standard import ChromaCrossSimilarity, CoverSongSimilarity
    except ImportError:
        from librosa.sequence import rqa

        gaps = {"gap_onset": OPENING, "gap_extend": EXTENSION}
        return "librosa's rqa", lambda plot: rqa(plot, backtrack=False, **gaps).max(), None
    align = CoverSongSimilarity(disOnset=OPENING, disExtension=EXTENSION, distanceType="symmetric")
    cross = ChromaCrossSimilarity(frameStackSize=STACKED, binarizePercentile=NEIGHBOURS)
    return "Essentia", lambda plot: align(plot)[1], lambda query, track: align(cross(query, track))[1]


def measured(function, inputs, clock=time.process_time, mapping=map):
    """The results, and the milliseconds for each."""
    function(*inputs[0])
    seconds = []
    for _ in range(3):
        begun = clock()
        results = list(mapping(function, *zip(*inputs, strict=True)))
        seconds.append(clock() - begun)
    return results, 1e3 * min(seconds) / len(inputs)


def as_float(inputs):
    return [[array.astype(np.float32) for array in each] for each in inputs]


def main():
    parser = arguments(__doc__, tracks=12)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    found = (compute(Track("", "", path), ["cqt"], Recipe()) for path in spread(options.folder, options.tracks))
    tracks = [chroma_frames(each["cqt"]["cqt"]) for each in found]
    pairs = list(combinations([track for track in tracks if len(track) > STACKED + 2], 2))
    if not pairs:
        parser.error("it needs two recordings of 7 seconds or more")
    plots, (name, align, whole) = [(plot_of(*pair),) for pair in pairs], baseline()

    (expected, theirs), (traces, ours) = measured(align, as_float(plots)), measured(longest_trace, plots)
    times = {"their alignment": theirs, "alignment": ours, "pair": measured(qmax, pairs)[1]}
    with ThreadPoolExecutor(cores()) as pool:
        times["alignment, all cores"] = measured(longest_trace, plots * 10, time.perf_counter, pool.map)[1]
        times["pair, all cores"] = measured(qmax, pairs * 10, time.perf_counter, pool.map)[1]
    same = traces == expected
    checks = {"least": 3, "condition": "identical" if same else "DIFFERENT", "holds": same}
    rows = [
        row("Qmax's alignment, one thread", name, theirs / ours, **checks),
        row(f"Qmax's alignment, {cores()} cores", f"{name} on one", theirs / times["alignment, all cores"], **checks),
    ]
    if whole:
        times["their pair"] = measured(whole, as_float(pairs))[1]
        rows.append(row("Qmax's whole pair, one thread", name, times["their pair"] / times["pair"], least=3))
    frames = round(np.mean([len(track) for track in tracks]))
    report(rows, pairs=len(pairs), frames=frames, milliseconds={key: round(each, 3) for key, each in times.items()})


if __name__ == "__main__":
    main()
