"""Reading MIDI files, beside symusic, whose notes are put into the same sorted array.

    python -m benchmarks.midi FOLDER [--files 2000]

FOLDER is Lakh, unpacked. Figures are CPU time for a seeded sample of its files, with the readers taken in turn.
Each reader's loading counts: importing symusic, or importing numba and loading the loops that it compiled earlier.
"""

import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.rows import arguments, report, row
from csi.notes import NOTE, read_midi


def with_symusic(path):
    import symusic

    parts = [np.zeros(0, NOTE)]
    for number, track in enumerate(symusic.Score.from_midi(path.read_bytes(), "second", sanitize_data=True).tracks):
        found = track.notes.numpy()
        parts.append(part := np.zeros(len(found["time"]), NOTE))
        part["onset"], part["offset"] = found["time"], found["time"] + found["duration"]
        part["pitch"], part["velocity"] = found["pitch"], found["velocity"]
        part["part"], part["program"], part["drum"] = number, track.program, track.is_drum
    notes = np.concatenate(parts)
    notes = notes[np.isfinite(notes["offset"]) & (notes["pitch"] < 128) & (notes["program"] < 128)]
    return notes[np.argsort(notes["onset"], kind="stable")]


def main():
    parser = arguments(__doc__, files=2_000)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    files = sorted(options.folder.rglob("*.mid"))
    files = random.Random(0).sample(files, min(options.files, len(files)))
    compiling = "import pathlib, sys, csi.notes; csi.notes.read_midi(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", compiling, files[0]], check=True)
    seconds, differing = np.zeros((len(files), 2)), []
    for number, path in enumerate(files):
        notes = []
        for side, read in enumerate((with_symusic, read_midi)):
            begun = time.process_time()
            notes.append(read(path))
            seconds[number, side] = time.process_time() - begun
        if not np.array_equal(*notes):
            differing.append(str(path))
    theirs, ours = seconds.sum(0)
    same = f"identical notes in {len(files) - len(differing):,} of {len(files):,} files"
    report(
        [row("reading MIDI", "symusic", theirs / ours, least=1, condition=same)],
        loading_seconds=dict(zip(("symusic", "csi"), seconds[0].round(2), strict=True)),
        milliseconds_a_file=dict(zip(("symusic", "csi"), (1e3 * seconds[1:].mean(0)).round(2), strict=True)),
        differing=differing[:20],
    )


if __name__ == "__main__":
    main()
