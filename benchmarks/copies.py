"""Finding the source of a ten-second clip, among many tracks and among few, and beside Chromaprint.

    python -m benchmarks.copies AUDIO_FOLDER [--tracks 100000] [--keep FOLDER]

The libraries are those of `benchmarks.large_library`, whose made tracks hold nothing of the sources. Each source gives
a clean clip, one with noise at 10 dB, and one that is 3% fast. A clip counts if its source is called a copy.

Chromaprint needs `fpcalc`. It searches the folder's recordings alone, and a clip counts if its source has the fewest
wrong bits at any offset, however many those are. Speed is the CPU time from a file to its fingerprint.
"""

import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

import csi
from benchmarks.large_library import library_in, recordings_in
from benchmarks.rows import arguments, report, row, stopwatch, timed
from benchmarks.search_data import SAMPLES, samples_of, share, ten_seconds
from csi.corpus.tracks import Track
from csi.features.compute import compute
from csi.features.fingerprints import bits_of
from csi.settings import Recipe

FEW = 2_000
FPCALC = "fpcalc", "-raw", "-json", "-length", "0"


def clips_of(sources, scratch):
    """Yields each clip's kind, its file and its source."""
    random = np.random.default_rng(0)
    for number, source in enumerate(sources):
        for kind, samples in ten_seconds(samples_of(Track("", "", source)), random)[1].items():
            soundfile.write(path := scratch / f"{number} {kind}.wav", samples, SAMPLES, "FLOAT")
            yield kind, path, source


def ours(folder, clips):
    """Whether each kind's clips were found, and a query's median seconds."""
    library, found, seconds = csi.Library(folder), defaultdict(list), []
    for kind, path, source in clips:
        [best], spent = stopwatch(library.query, path, 1)
        found[kind].append(best["relation"] == "same-recording" and best["path"] == str(source.resolve()))
        seconds.append(spent)
    return found, np.median(seconds)


def chromaprint(path):
    printed = subprocess.run([*FPCALC, path], stdout=subprocess.PIPE, check=False).stdout  # an MP3's end may fail it
    return np.array(json.loads(printed)["fingerprint"], np.uint32)


def theirs(paths, clips):
    prints, found = {path: chromaprint(path) for path in paths}, defaultdict(list)
    for kind, path, source in clips:
        clip = chromaprint(path)
        wrong = {
            each: np.bitwise_count(sliding_window_view(own, len(clip)) ^ clip).sum(1).min()
            for each, own in prints.items()
        }
        found[kind].append(min(wrong, key=wrong.get) == source)
    return found


def fingerprinting(paths):
    begun = time.process_time()
    for path in paths:
        bits_of(compute(Track("", "", path), ["cqt"], Recipe())["cqt"]["cqt"])
    return time.process_time() - begun


def main():
    parser = arguments(__doc__, tracks=100_000)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which the libraries stay, for the next run")
    options, found, seconds = parser.parse_args(), {}, {}
    _, sources, others = recordings_in(options.folder)
    with tempfile.TemporaryDirectory() as scratch:
        clips = list(clips_of(sources, Path(scratch)))
        for tracks in FEW, options.tracks:
            library = library_in(Path(options.keep or scratch), options.folder, tracks)
            found[tracks], seconds[tracks] = ours(library, clips)
        if shutil.which(FPCALC[0]):
            found["Chromaprint"] = theirs([*sources, *others], clips)
    recall = {name: np.mean([*kinds.values()]) for name, kinds in found.items()}
    work = f"finding the source of a 10 s clip among {options.tracks:,} tracks"
    many, few = recall[options.tracks], recall[FEW]
    rows = [row(work, f"among {FEW:,}", many / few, least=0.97, condition=f"recall {many:.3f} and {few:.3f}")]
    if "Chromaprint" in found:
        ratio = sum(timed(*FPCALC, "-ignore-errors", path)[1] for path in sources) / fingerprinting(sources)
        condition = f"its recall is {recall['Chromaprint']:.3f}"
        rows.append(row("fingerprinting", "Chromaprint", ratio, least=1, condition=condition))
    counts = {name: {kind: share(flags) for kind, flags in kinds.items()} for name, kinds in found.items()}
    report(rows, found=counts, seconds_a_query=seconds)


if __name__ == "__main__":
    main()
