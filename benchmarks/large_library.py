"""A whole `csi query` on 100,000 tracks, beside `python -c "import torch"`.

    python -m benchmarks.large_library AUDIO_FOLDER [--tracks 100000] [--keep FOLDER]

The query is the folder's recording that is nearest to four minutes long. The others are indexed, and the library is
then filled up with four-minute tracks that are made from them, which takes 9 GB of TMPDIR. The two commands take
turns, and each figure is a median of wall-clock time.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row, timed
from csi import audio
from csi.channels.embedded import Embedded, Kept
from csi.corpus.tracks import Track
from csi.features.fingerprints import Fingerprint
from csi.library.candidates import encode
from csi.library.library import STORE
from csi.library.store import BLOCK, Listing, Store

CSI = str(Path(sys.executable).with_name("csi"))
SEGMENTS, FRAMES, CQT_FRAMES = 41, 130, 1_034  # in four minutes


def enlarge(folder, tracks):
    """The library's own entries, joined two by two, with noise added to their segments."""
    store, random = Store(folder / STORE), np.random.default_rng(0)
    with store.writing():
        entries, count, centre = list(store.kept(store.listings()).values()), store.count(), store.centre()
        noise = random.normal(0, 0.02, (50_000, store.size)).astype(np.float32)
        for first in tqdm(range(count, tracks, BLOCK), "enlarging", disable=None):
            codes = {}
            for number in range(first, min(tracks, first + BLOCK)):
                two = [entries[each] for each in random.integers(count, size=2)]
                parts = zip(*((*each.embedded, *each.fingerprint[:2]) for each in two), strict=True)
                rows, frames, bits, chroma = (
                    np.concatenate(part).take(range(size), 0, mode="wrap")
                    for part, size in zip(parts, (SEGMENTS, FRAMES, CQT_FRAMES, CQT_FRAMES), strict=True)
                )
                rows += noise[random.integers(len(noise), size=SEGMENTS)]
                listing = Listing(Track(f"copy {number}", "copies", Path(f"/copies/{number}")), 240, "", "")
                kept = Kept(240, Embedded(rows, frames), Fingerprint(bits, chroma, False))
                codes[store.add(listing, kept)] = encode(rows, centre)
            store.recode(codes)


def build(library, paths, tracks):
    """Returns how many times as fast as real time the recordings were indexed."""
    shutil.rmtree(unfinished := library.with_name("unfinished"), ignore_errors=True)
    seconds = timed(CSI, "index", unfinished, *paths)[0]
    speed = sum(each.seconds for each in Store(unfinished / STORE).listings().values()) / seconds
    enlarge(unfinished, tracks)
    unfinished.rename(library)
    return speed


def main():
    parser = arguments(__doc__, tracks=100_000, repeats=7)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which the library stays, for the next run")
    options, details = parser.parse_args(), {}
    song, *others = sorted(spread(options.folder, 80), key=lambda path: abs(audio.measure(path) - 240))
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(options.keep or scratch, f"library-{options.tracks}")
        if not library.exists():
            details["index, times real time"] = round(build(library, others, options.tracks))
        commands = [sys.executable, "-c", "import torch"], [CSI, "query", library, song]
        importing, query = np.median([[timed(*each) for each in commands] for _ in range(options.repeats)], axis=0)
        details["kilobytes a track"] = round((library / STORE).stat().st_size / options.tracks / 1e3)
    work, condition = f"a whole `csi query` on {options.tracks:,} tracks", f"{query[0]:.1f} s and {query[2]:.0f} MB"
    report([row(work, "importing torch", query[0] / importing[0], most=1.5, condition=condition)], **details)


if __name__ == "__main__":
    main()
