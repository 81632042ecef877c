"""Training batches: pieces cut anywhere in the clips, as a function of the seed, epoch and step."""

import math
from collections.abc import Sequence

import numpy as np

from csi.singing.augmentation import hiss, mastered, plain_tones, played_faster, recorded_elsewhere, speed_of
from csi.singing.catalogue import BACKING, BAND, LEAD, Stored
from csi.singing.frames import label_frames
from csi.singing.transcriber import Transcriber

UNSUNG = 0.02  # of augmented pieces: a clip in which nobody sings is noise, standardised like any other
# What is heard in a song's augmented pieces.
MIXES = {"singer": 0.26, "tones": 0.03, "band": 0.07, "own band": 0.42, "another band": 0.22}
SOLO_GAIN = 1.6  # brings one stem to about the spread of a standardised clip


class Pieces:
    def __init__(self, model: Transcriber, clips: Sequence[Stored], compared: Sequence[str]) -> None:
        self.model, self.clips, training = model, clips, model.run.training
        self.frames = max(1, round(training.seconds * model.frame_rate))
        self.songs = [clip for clip in clips if clip.has_band]
        self.lengths = np.array([clip.length for clip in clips])
        self.groups = [compared.index(each.group) if each.group in compared else 0.5 for each in clips]
        weights = self.lengths.astype(float)
        if model.run.rebalance:
            _, group = np.unique([each.group for each in clips], return_inverse=True)
            weights /= np.bincount(group, weights)[group]
        self.shares = weights / weights.sum()
        a_step = self.frames * model.encoder.hop * training.batch_size
        self.steps = training.steps or math.ceil(self.lengths.sum() / a_step)

    def _heard(self, clip: Stored, start: int, stop: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Samples and notes. Augmenting mixes a song afresh, and sometimes leaves out its band or its singer."""
        if not (clip.has_band and self.model.run.training.augment):
            return clip.samples(start, stop), clip.notes.copy()
        kind = random.choice(list(MIXES), p=list(MIXES.values()))
        if kind == "singer":
            return SOLO_GAIN * clip.stem(LEAD, start, stop), clip.notes.copy()
        if kind == "tones":
            return plain_tones(clip.notes, np.arange(start, stop) / self.model.rate, random), clip.notes.copy()
        players = self.songs[random.integers(len(self.songs))] if kind == "another band" else clip
        band = players.stem(BAND, start, stop)
        if kind == "band":
            return SOLO_GAIN * band, clip.notes[:0].copy()
        voices = clip.stem(LEAD, start, stop) + random.uniform(0, 1.2) * clip.stem(BACKING, start, stop)
        return mastered(voices, band, random), clip.notes.copy()

    def piece(self, number: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        model, clip = self.model, self.clips[number]
        shift = int(random.integers(-model.run.pitch_shift, model.run.pitch_shift + 1))
        speed, span = speed_of(shift), model.span(self.frames)
        sung = math.ceil(self.frames * model.encoder.hop * speed)
        first = int(random.integers(-(sung // 2), max(1, clip.length - sung // 2)))  # the sample under frame 0
        start = first - round(model.encoder.context * speed)
        samples, notes = self._heard(clip, start, start + math.ceil(span * speed), random)
        samples = played_faster(samples, speed)[:span]
        if model.run.training.augment:
            if random.random() < UNSUNG:
                samples, notes = hiss(span, random), notes[:0]
            samples = recorded_elsewhere(samples, model.rate, random)
        notes[:, :2] = (notes[:, :2] - first / model.rate) / float(speed)
        notes[:, 2] += shift - clip.sharp if model.heads[0].fractional else shift
        onset, pitch = label_frames(notes, self.frames, model.frame_rate)
        return {"samples": samples, "onset": onset, "pitch": pitch, "group": np.array(self.groups[number])}

    def batch(self, epoch: int, step: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng([self.model.run.seed, epoch, step])
        numbers = random.choice(len(self.clips), self.model.run.training.batch_size, p=self.shares)
        cut = [self.piece(number, random) for number in numbers]
        return {name: np.stack([each[name] for each in cut]).astype(np.float32) for name in cut[0]}
