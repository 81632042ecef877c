"""A whole `csi query` on 100,000 tracks, beside `python -c "import torch"`.

    python -m benchmarks.large_library AUDIO_FOLDER [--tracks 100000] [--keep FOLDER]

The query is the folder's recording that is nearest to four minutes long. The others are indexed, and the library is
then filled up with four-minute tracks that are made from half of them, which takes 9 GB of TMPDIR. The two commands
take turns, and each figure is a median of wall-clock time.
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
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chromagram
from csi.corpus.tracks import Track
from csi.library.folder import STORE, Folder
from csi.library.indexing import add_tracks
from csi.library.listings import Listing
from csi.library.store import BLOCK

CSI = str(Path(sys.executable).with_name("csi"))
SEGMENTS, FRAMES, CQT_FRAMES = 41, 130, 1_034  # in four minutes


def enlarge(folder, tracks):
    """The library's own entries, joined two by two, with noise in their segments and their fingerprints transposed."""
    store, random = Folder(folder).store(), np.random.default_rng(0)
    channels = Folder(folder).channels(store, "recording")
    with store.writing():
        entries = [each.channels for each in store.described(channels, list(store.listings())).values()]
        noise = random.normal(0, 0.02, (50_000, store.facts()["size"])).astype(np.float32)

        def made(number):
            two = [entries[each] for each in random.integers(len(entries), size=2)]
            parts = zip(*((x["segments"], x["frames"], x["copies"], x["chroma"].values) for x in two), strict=True)
            rows, frames, bits, chroma = (
                np.concatenate(part).take(range(size), 0, mode="wrap")
                for part, size in zip(parts, (SEGMENTS, FRAMES, CQT_FRAMES, CQT_FRAMES), strict=True)
            )
            rows += noise[random.integers(len(noise), size=SEGMENTS)]
            turn = np.uint64(random.integers(1, 64))
            bits = (bits.byteswap() << turn | bits.byteswap() >> 64 - turn).byteswap()
            own = {"segments": rows, "frames": frames, "copies": bits, "chroma": Chromagram(chroma, False)}
            track = Track(f"copy {number}", "copies", Path(f"/copies/{number}.mp3"))
            return Listing(track, 240, "", ""), Descriptors(240, own)

        for first in tqdm(range(len(entries), tracks, BLOCK), "enlarging", disable=None):
            add_tracks(store, channels, [made(number) for number in range(first, min(tracks, first + BLOCK))])


def recordings_in(folder):
    """The query; the sources of `benchmarks.copies`; and those from which tracks are made."""
    song, *others = sorted(spread(folder, 80), key=lambda path: abs(audio.measure(path) - 240))
    return song, others[::2], others[1::2]


def library_in(parent, folder, tracks):
    """It is built if it is not there."""
    if not (library := parent / f"library-{tracks}").exists():
        _, sources, others = recordings_in(folder)
        shutil.rmtree(unfinished := parent / "unfinished", ignore_errors=True)
        timed(CSI, "index", unfinished, *others)
        enlarge(unfinished, tracks - len(sources))
        timed(CSI, "index", unfinished, *sources)
        unfinished.rename(library)
    return library


def main():
    parser = arguments(__doc__, tracks=100_000, repeats=7)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which the library stays, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        library = library_in(Path(options.keep or scratch), options.folder, options.tracks)
        commands = [sys.executable, "-c", "import torch"], [CSI, "query", library, recordings_in(options.folder)[0]]
        importing, query = np.median([[timed(*each) for each in commands] for _ in range(options.repeats)], axis=0)
        kilobytes = round((library / STORE).stat().st_size / options.tracks / 1e3)
    work, condition = f"a whole `csi query` on {options.tracks:,} tracks", f"{query[0]:.1f} s and {query[2]:.0f} MB"
    rows = [row(work, "importing torch", query[0] / importing[0], most=1.3, condition=condition)]
    report(rows, kilobytes_a_track=kilobytes)


if __name__ == "__main__":
    main()
