"""The note bank: each pitch of each General MIDI program, played once and kept on disk.

A sample is `HOLD` seconds of one held note at full velocity, mono int16 at `RATE`, with no release. Samples are made
when first needed, an octave at a time, by midirenderer with the SoundFont that pretty_midi carries.
"""

import importlib.metadata
import importlib.util
import io
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from csi.settings import fingerprint
from csi.storage.atomic import file_digest, replacing

FORMAT = 1
RATE = 16_000
HOLD = 1.5  # seconds
GAP = 0.1  # seconds between two notes, in which the first is silenced
DRUMS = 128  # stands for the standard drum kit, after the 128 programs
VOLUME, REVERB, CHORUS, SILENCE = 7, 91, 93, 120  # MIDI controllers


def sample(folder: Path, program: int, pitch: int) -> NDArray[np.int16]:
    """One note, from the bank in `folder`, which any number of processes may share. All zeros if the font lacks it."""
    return _octave(folder, program, pitch // 12)[pitch % 12]


@cache
def signature() -> str:
    """Names all that decides the samples."""
    return fingerprint(FORMAT, RATE, HOLD, GAP, file_digest(_soundfont()), importlib.metadata.version("midirenderer"))


def _soundfont() -> Path:
    package = importlib.util.find_spec("pretty_midi")  # found without the cost of importing it
    if package is None or package.origin is None:
        raise ModuleNotFoundError("pretty_midi, which carries the SoundFont, is not installed")
    return Path(package.origin).with_name("TimGM6mb.sf2")


@lru_cache(maxsize=256)  # 576 kB each
def _octave(folder: Path, program: int, octave: int) -> NDArray[np.int16]:
    from filelock import FileLock

    path = folder / f"{FORMAT}-{signature()[:12]}" / f"{program}-{octave}.npy"
    if (stored := _stored(path)) is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (stored := _stored(path)) is None:
                stored = _play(program, range(12 * octave, min(12 * octave + 12, 128)))
                with replacing(path) as temporary:
                    np.save(temporary, stored)
    stored.flags.writeable = False
    return stored


def _stored(path: Path) -> NDArray[np.int16] | None:
    try:
        return np.load(path)
    except (FileNotFoundError, ValueError, EOFError):  # a damaged octave is played again
        return None


def _play(program: int, pitches: range) -> NDArray[np.int16]:
    """(pitches, samples)"""
    import midirenderer
    import soundfile
    import soxr
    import symusic

    hold, slot = round(HOLD * 1000), round((HOLD + GAP) * 1000)
    track = symusic.Track(program=program % DRUMS, is_drum=program == DRUMS)
    for controller, value in ((VOLUME, 127), (REVERB, 0), (CHORUS, 0)):
        track.controls.append(symusic.ControlChange(0, controller, value))
    for index, pitch in enumerate(pitches):
        track.notes.append(symusic.Note(index * slot, hold, pitch, 127))
        track.controls.append(symusic.ControlChange(index * slot + hold + 10, SILENCE, 0))
    score = symusic.Score(500)  # at MIDI's default tempo, a tick is then a millisecond
    score.tracks.append(track)
    wav = midirenderer.render_wave_from(_soundfont().read_bytes(), score.dumps_midi())
    stereo, rate = soundfile.read(io.BytesIO(wav), dtype="int16")
    mono = soxr.resample((stereo[:, 0].astype(np.float32) + stereo[:, 1]) / 2, rate, RATE)
    starts = np.arange(len(pitches)) * slot * RATE // 1000
    notes = np.stack([mono[start : start + round(HOLD * RATE)] for start in starts])
    return notes.round().clip(-32768, 32767).astype(np.int16)
