"""The workflow's extraction step on two cores against one, from files to shards.

    python -m benchmarks.cores AUDIO_FOLDER [--tracks N]

Times are wall-clock, with each worker's start included, so the machine must be idle. Linux only.
"""

import os
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row, stopwatch
from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.features.extract import extract
from csi.settings import Recipe, Selection


def seconds_on(cores, paths, tracks):
    """A file stands for several tracks if there are too few."""
    os.sched_setaffinity(0, cores)
    entries = [
        Entry(Track(str(number), "work", path), {"unseen": "train"}, f"key{number}")
        for number, path in zip(range(tracks), cycle(paths))
    ]
    needs = {feature: [Selection("unseen", "all")] for feature in ("cqt", "f0", "timbre")}
    with tempfile.TemporaryDirectory() as scratch:
        catalogue, stamp = Path(scratch, "catalogue.csv"), Path(scratch, "stamp")
        write_catalogue(catalogue, entries)
        return stopwatch(extract, catalogue, needs, Recipe(), Path(scratch), 0, 1, len(cores), stamp)[1]


def main():
    parser = arguments(__doc__, tracks=160)
    parser.add_argument("folder", type=Path)
    options, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("it needs two cores")
    paths = spread(options.folder, options.tracks)
    seconds_on(cores, paths, 2)  # brings the libraries into the page cache
    one, two = (seconds_on(cores[:count], paths, options.tracks) for count in (1, 2))
    rows = [row("whole extraction, 2 cores", "our own on one", one / two, least=1.8)]
    report(rows, tracks=options.tracks, seconds={"one": round(one, 1), "two": round(two, 1)})


if __name__ == "__main__":
    main()
