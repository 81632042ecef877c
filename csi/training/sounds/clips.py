"""Clips of each kind of sound, as CQTs. They are kept in a work folder, so a stopped run continues."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from csi.corpus.voices import fetch_voices
from csi.errors import CsiError
from csi.features import cqt
from csi.features.layout import FRAME_SECONDS
from csi.notes import Notes, opening, read_midi
from csi.storage.atomic import replacing
from csi.synthesis import noises
from csi.synthesis.instruments.plain import plain_cqt
from csi.synthesis.instruments.sampler import synthesise
from csi.synthesis.voice import formants, melodies, speech, talk, vocoder
from csi.synthesis.voice.formants import RATE

SECONDS = 20
VOICES = "en_US-john-medium", "en_US-ljspeech-medium"
SPOKEN = 8  # clips that each of them speaks. Each is then made over into other speakers'
PHRASES = 4  # that each of them gives to be sung


def _recorded(samples: np.ndarray, random: Generator) -> np.ndarray:
    """The CQT, after any of a change of speed, a room, an overdriven amplifier and a codec."""
    samples = soxr.resample(samples.astype(np.float32), RATE * 2 ** (random.uniform(-1, 1) / 12), RATE)
    if random.random() < 0.65:
        samples = noises.in_a_room(samples, random)
    samples = samples / np.abs(samples).max()
    if random.random() < 0.2:
        samples = np.tanh(random.uniform(2, 12) * samples)
    if random.random() < 0.15:
        soundfile.write(coded := io.BytesIO(), 0.7 * samples, RATE, format="MP3", compression_level=0.9)
        samples = soundfile.read(io.BytesIO(coded.getvalue()))[0]
    return cqt.stored(cqt.fast(samples, RATE))


class Clips:
    """Each method but `of_every_kind` yields one kind for ever."""

    def __init__(self, midi: Path, work: Path) -> None:
        self.files, self.work = sorted(midi.rglob("*.mid")), work

    @cached_property
    def _speakers(self) -> list[speech.Speaker]:
        voices = fetch_voices(self.work)
        return [speech.piper(model, settings, slowness=1) for model, settings in (voices[name] for name in VOICES)]

    def _passage(self, random: Generator) -> Notes:
        while True:
            with suppress(CsiError):
                notes = read_midi(self.files[random.integers(len(self.files))])
                if len(notes) > 200:
                    return notes[random.integers(len(notes) * 2 // 3) :]

    def _played(self, random: Generator, parts: Callable[[Notes], Notes]) -> Iterator[np.ndarray]:
        """Only passages with no long rest, since that is no music."""
        while True:
            notes = opening(parts(self._passage(random)), SECONDS)
            ends = np.maximum.accumulate(np.append(0, notes["offset"]))
            is_steady = len(notes) > 5 and (np.append(notes["onset"], SECONDS) - ends).max() < 2.5
            if is_steady and (samples := synthesise(notes, self.work / "bank", SECONDS)).any():
                yield _recorded(samples, random)

    def bands(self, random: Generator) -> Iterator[np.ndarray]:
        return self._played(random, lambda notes: notes)

    def players(self, random: Generator) -> Iterator[np.ndarray]:
        """One or two."""
        return self._played(
            random,
            lambda notes: notes[np.isin(notes["part"], random.choice(np.unique(notes["part"]), random.integers(1, 3)))],
        )

    def drums(self, random: Generator) -> Iterator[np.ndarray]:
        return self._played(random, lambda notes: notes[notes["drum"]])

    def midi_files(self, random: Generator) -> Iterator[np.ndarray]:
        """As a user's are heard."""
        while True:
            notes = self._passage(random)
            if len(notes := opening(notes[~notes["drum"]], SECONDS)) > 40:
                yield cqt.stored(plain_cqt(notes, int(notes["offset"].max() / FRAME_SECONDS) + 1, FRAME_SECONDS))

    def singing(self, random: Generator) -> Iterator[np.ndarray]:
        words = [
            speech.spoken(speak, speech.VOICES[name][1], random, PHRASES)
            for name, speak in zip(VOICES, self._speakers, strict=True)
        ]
        while True:
            line = melodies.melody(self._passage(random), random)
            line = melodies.wandering(random) if line is None else line
            line[:, :2] *= random.uniform(0.6, 1)
            notes, seeds = (
                melodies.performed(line, random.uniform(45, 70), random),
                random.integers(2**30, size=2).tolist(),
            )
            if random.random() < 0.6:
                samples = vocoder.sing_words(notes, words, seeds[0], seeds[1])[0]
            else:
                samples = formants.sing(notes, seeds[0], seeds[1], airy=random.random() < 0.4)
            yield _recorded(samples[round((notes[0, 0] - 0.1) * RATE) : round((notes[-1, 1] + 0.3) * RATE)], random)

    def piper(self, random: Generator) -> Iterator[np.ndarray]:
        spoken = [talk.by_piper(speak, SECONDS, random) for speak in self._speakers for _ in range(SPOKEN)]
        speakers = spoken
        while True:
            yield from (_recorded(samples, random) for samples in speakers for _ in range(3))
            speakers = [talk.as_another_speaker(samples, random) for samples in spoken]

    def hum(self, random: Generator) -> Iterator[np.ndarray]:
        """At the very pitch of the mains, which tells it from a held bass note."""
        while True:
            yield cqt.stored(cqt.fast(noises.hum(SECONDS, random), RATE))

    def of_every_kind(self) -> dict[str, list[np.ndarray]]:
        def each(make: Callable[[float, Generator], np.ndarray]) -> Callable[[Generator], Iterator[np.ndarray]]:
            def clips(random: Generator) -> Iterator[np.ndarray]:
                while True:
                    yield _recorded(make(SECONDS, random), random)

            return clips

        kinds = {
            "piper": (self.piper, 336),
            "espeak": (each(talk.by_espeak), 48),
            "hiss": (each(noises.hiss), 30),
            "hum": (self.hum, 60),
            "whine": (each(lambda seconds, random: noises.hum(seconds, random, 70 * 30 ** random.random())), 10),
            "applause": (each(noises.applause), 20),
            "drones": (each(noises.drone), 30),
            "singing": (self.singing, 100),
            "midi files": (self.midi_files, 20),
            "drums": (self.drums, 50),
            "players": (self.players, 80),
            "bands": (self.bands, 60),
        }
        found = {}
        for seed, (kind, (make, count)) in enumerate(kinds.items()):
            if not (path := self.work / f"{kind}.npz").exists():
                with replacing(path) as temporary:
                    np.savez(temporary, *islice(make(np.random.default_rng(seed)), count))
            with np.load(path) as stored:
                found[kind] = [*stored.values()]
        return found
