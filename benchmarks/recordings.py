"""The recordings and MIDI files that benchmarks run on."""

import soundfile
import soxr

from csi import audio
from csi.corpus.sources.covers import demo
from csi.settings import Source
from csi.synthesis.instruments.sampler import RATE, synthesise


def spread(folder, count, endings=audio.EXTENSIONS):
    """So many files, evenly over the folder's."""
    found = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in endings)
    if not found or count < 1:
        raise SystemExit(f"There are no tracks to take from {folder}.")
    count = min(count, len(found))
    return [found[index * len(found) // count] for index in range(count)]


def midi_files(folder, count):
    return spread(folder, count, [".mid", ".midi"])


def render_tunes(folder, works=10):
    """For those who have no recordings at hand: the demo's tunes, as four-minute MP3s at 16 kHz."""
    source = Source("demo", works=works, versions=2, seconds=240)
    for track in demo.tracks(source, folder / ".sources"):
        if not (path := folder / f"{track.track}.mp3").exists():
            samples = synthesise(demo.notes(track, source, folder / ".sources"), folder / ".sources/bank", 240)
            soundfile.write(folder / ".part.mp3", soxr.resample(samples, RATE, 16_000), 16_000)
            (folder / ".part.mp3").rename(path)
    return folder
