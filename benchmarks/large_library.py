"""A whole `csi query` on 100,000 tracks, and a hum among 2,000 MIDI files, beside `python -c "import torch"`.

    python -m benchmarks.large_library AUDIO_FOLDER [--tracks 100000] [--midi FOLDER] [--files 2000] [--keep FOLDER]

The query is the folder's recording that is nearest to four minutes long. The others are indexed, and the library is
then filled up with four-minute tracks that are made from half of them, which takes 9 GB of TMPDIR. The hum is
synthetic, and lasts eight seconds. The commands take turns, and each figure is a median of wall-clock time.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from tqdm import tqdm

from benchmarks.recordings import midi_files, spread
from benchmarks.rows import arguments, report, row, timed
from csi import audio
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chromagram
from csi.channels.melody import mistakes
from csi.channels.melody.melodies import as_melody
from csi.corpus.tracks import Track
from csi.library.folder import STORE, Folder
from csi.library.indexing import add_tracks
from csi.library.listings import Listing
from csi.library.store import BLOCK
from csi.notes import read_midi
from csi.synthesis.voice.melodies import as_line, singable_parts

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


def hum_query(parent, folder, count):
    """The command. Its library is built if it is not there."""
    files, library = midi_files(folder, count), parent / f"midi-{count}"
    timed(CSI, "index", library, *files)
    line = as_melody(*as_line(next(part for file in files for part in singable_parts(read_midi(file)))).T)
    soundfile.write(hum := parent / "hum.wav", mistakes.hum(line, 8, 55, np.random.default_rng(0)), mistakes.RATE)
    return CSI, "query", library, hum, "--hum"


def main():
    parser = arguments(__doc__, tracks=100_000, files=2_000, repeats=7)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--midi", type=Path, help="a folder of MIDI files; without it, the hum is left out")
    parser.add_argument("--keep", type=Path, help="a folder in which the library stays, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parent, song = Path(options.keep or scratch), recordings_in(options.folder)[0]
        library = library_in(parent, options.folder, options.tracks)
        queries = {f"a whole `csi query` on {options.tracks:,} tracks": (CSI, "query", library, song)}
        if options.midi:
            work = f"a whole `csi query --hum` on {options.files:,} files"
            queries[work] = hum_query(parent, options.midi, options.files)
        commands = (sys.executable, "-c", "import torch"), *queries.values()
        importing, *ours = np.median([[timed(*each) for each in commands] for _ in range(options.repeats)], axis=0)
        kilobytes = round((library / STORE).stat().st_size / options.tracks / 1e3)
    rows = [
        row(work, "importing torch", wall / importing[0], most=1.3, condition=f"{wall:.1f} s and {peak:.0f} MB")
        for work, (wall, _, peak) in zip(queries, ours, strict=True)
    ]
    report(rows, kilobytes_a_track=kilobytes)


if __name__ == "__main__":
    main()
