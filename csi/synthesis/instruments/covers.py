"""Sketches to CQT crops on the device, each played as a new cover and put through a new studio.

A crop is the sum, in power, of its notes' spectra times their envelopes. Shapes are fixed and nothing waits for the
device. B is crops, N notes, P parts, T frames. Levels are in dB, and times in steps of a sketch until they are frames.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from csi.synthesis.instruments.sketches import BACKING, BASS, CHORDS, MELODY, PARTS, SECOND_VOICE, Sketch
from csi.synthesis.instruments.timbres import BINS, SINGERS, VOWELS, Timbres

NOTES_A_FRAME = 6  # a denser crop loses notes evenly
APART = 4096  # steps between the starts of two sketches in `Songs.onset`
TEMPO = 0.3  # the most that log tempo moves
LOWEST_PITCH = 24


@dataclass(frozen=True)
class Songs:
    onset: Tensor  # (all notes,), ascending
    notes: Tensor  # (all notes, 3): part, pitch, length
    parts: Tensor  # (songs, P, 4) as in a sketch; an absent part is zeros
    step: Tensor  # (songs,) seconds


def songs_on(device: torch.device, sketches: list[Sketch]) -> Songs:
    ordered = [each.notes[np.argsort(each.notes[:, 1], kind="stable")] for each in sketches]
    arrays = (
        np.concatenate([notes[:, 1].astype(np.int32) + number * APART for number, notes in enumerate(ordered)]),
        np.concatenate([notes[:, [0, 2, 3]].astype(np.uint8) for notes in ordered]),
        np.stack([np.pad(each.parts, ((0, PARTS - len(each.parts)), (0, 0))) for each in sketches]).astype(np.int64),
        np.array([each.step for each in sketches], np.float32),
    )
    return Songs(*(torch.from_numpy(array).to(device) for array in arrays))


class Dice:
    """Random tensors whose first axis is the batch."""

    def __init__(self, crops: int, seed: int, device: torch.device) -> None:
        self.crops, self.device, self.generator = crops, device, torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.crops, *shape or (1,), device=self.device).uniform_(low, high, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.crops, *shape or (1,), device=self.device, generator=self.generator)

    def whole(self, low: int, high: int, *shape: int) -> Tensor:
        """From `low` to `high` - 1."""
        return torch.randint(low, high, (self.crops, *(shape or (1,))), device=self.device, generator=self.generator)

    def chance(self, share: float | Tensor, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < share

    def wave(self, at: Tensor, shortest: float, longest: float) -> Tensor:
        """A sine of random period and phase for each crop."""
        return torch.sin(at * 2 * math.pi / self.uniform(shortest, longest) + self.uniform(0, 2 * math.pi))


def power(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 10)


def _casting(parts: Tensor, sounds: Timbres, dice: Dice) -> dict[str, Tensor]:
    """Who plays each part, how loudly, and how it is rearranged: all (B, P)."""
    program, role, median, together = parts.unbind(2)
    melody, bass, backing = role == MELODY, role == BASS, (role == BACKING) | (role == CHORDS)
    sung = (melody & dice.chance(0.88)) | ((role == SECOND_VOICE) & dice.chance(0.5, PARTS))
    share = torch.where(melody, 0.95, torch.where(bass, 0.85, torch.where(role == CHORDS, 0.9, dice.uniform(0.1, 1))))
    playing = dice.chance(share, PARTS) & (together > 0)
    playing |= ~playing.any(1, keepdim=True) & (together > 0)
    crowd = (playing & ~melody & ~bass).sum(1, keepdim=True).clamp_min(1)
    level = torch.where(melody, dice.uniform(-7, 7), torch.where(bass, dice.uniform(-7, 6), -6 * crowd.log10() + 1))
    level = level + 4 * dice.normal(PARTS) * ~(melody | bass) - 10 * (together.clamp_min(10) / 10).log10()

    key = dice.whole(-6, 6)
    voiced, low, written = dice.uniform(53, 71), dice.uniform(33, 45), median + 5 * dice.normal(PARTS)
    register = torch.where(sung, voiced, torch.where(bass, low, written))
    on_a_bass = bass & dice.chance(0.7, PARTS)
    other = torch.where(on_a_bass, dice.whole(32, 40, PARTS), dice.whole(0, sounds.instruments, PARTS))
    usual = dice.whole(0, 2, PARTS) * 24 + dice.whole(0, 7, PARTS)  # pianos and guitars
    replaced = dice.chance(0.7, PARTS)
    program = torch.where(replaced, torch.where(backing & dice.chance(0.4, PARTS), usual, other), program)
    freedom = dice.uniform(0, 0.8)
    return {
        "sung": sung,
        "bass": bass,
        "gain": power(level) * playing,
        "shift": key + 12 * ((register - median - key) / 12).round().long(),
        "sound": torch.where(sung, sounds.instruments + VOWELS * dice.whole(0, SINGERS, PARTS), program),
        "floor": dice.whole(43, 63, PARTS) * (backing & dice.chance(freedom, PARTS)),  # of a new voicing, or 0
        "hold": 4 * dice.whole(1, 3, PARTS) * ((backing | bass) & dice.chance(freedom, PARTS)),  # steps, or 0
        "legato": torch.exp(dice.uniform(-0.3, 0.6, PARTS)),
        "damping": torch.exp(0.5 * dice.normal(PARTS)),
        "swell": dice.uniform(0, 2 * math.pi, PARTS),
        "turn": torch.where(dice.chance(0.2, PARTS) & ~melody, dice.uniform(-150, 150, PARTS), 1e9),  # enters or leaves
        "enters": dice.chance(0.5, PARTS),
    }


def _window(songs: Songs, song: Tensor, middle: Tensor, reach: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`count` places in `songs` (B, N) for the notes within `reach` steps of `middle`, and which of them hold one."""
    ends = (torch.cat([middle - reach, middle + reach], 1).clamp(0, APART - 1) + 0.5).int().clamp_max(APART - 1)
    first, last = torch.searchsorted(songs.onset, (song[:, None] * APART + ends).int()).split(1, 1)
    index = first + (torch.arange(count, device=song.device) * ((last - first) / count).clamp_min(1)).long()
    return index.clamp_max(len(songs.onset) - 1), index < last


def _band(songs: Songs, sounds: Timbres, song: Tensor, middle: Tensor, pace: Tensor, frames: int, dice: Dice) -> Tensor:
    """The pitched notes as power (B, T, bins). `middle` (B, 1) is a step, and `pace` the frames in one."""
    count = NOTES_A_FRAME * frames
    index, real = _window(songs, song, middle, frames / 2 / pace + 16, count)
    part, pitch, length = songs.notes[index].long().unbind(2)
    onset = (songs.onset[index] - song[:, None] * APART) * real
    cast = {name: values.gather(1, part) for name, values in _casting(songs.parts[song], sounds, dice).items()}
    sung, gain = cast["sung"], cast["gain"] * real

    pitch = pitch + cast["shift"]
    revoiced = cast["floor"] + (pitch - cast["floor"]) % 12 + 12 * dice.chance(0.25, count)
    pitch = torch.where(cast["floor"] > 0, revoiced, pitch)
    liberty = dice.uniform(0, 0.3)  # singers leave the written tune
    pitch = pitch + (sung & dice.chance(liberty, count)) * dice.whole(-3, 4, count) - LOWEST_PITCH
    gain = gain * ((pitch >= 0) & (pitch < BINS)) * ~dice.chance(dice.uniform(0, 0.15), count)

    # Held parts turn figures into plain chords, and a held bass keeps only the notes on its grid.
    held, grid = cast["hold"] > 0, cast["hold"].clamp_min(1)
    start = torch.where(held, (onset + 1) // grid * grid, onset)
    span = torch.where(held, ((onset + length - start) / grid).round().clamp_min(1) * grid, length * cast["legato"])
    held_gain = torch.where(cast["bass"], (start == onset).float(), (length / span).clamp_max(1))
    gain = gain * torch.where(held, held_gain, 1)
    when = start - middle
    swell = torch.sin(when / dice.uniform(10, 60) + cast["swell"]) * dice.uniform(0, 5)
    on_stage = (cast["turn"] > 1e8) | ((when > cast["turn"]) == cast["enters"])
    gain = gain * power(swell + 2.5 * dice.normal(count)) * on_stage

    when = when + sung * (dice.uniform(0, 1.5) * dice.wave(when, 12, 50) + dice.uniform(0.1, 0.7) * dice.normal(count))
    when = when + dice.uniform(0, 2.5) * dice.wave(when, 100, 400)  # the tempo drifts
    when = when + (when > dice.uniform(-150, 150)) * dice.chance(0.2) * 8 * dice.whole(-1, 3)  # a bar is cut or added
    begin = (frames / 2 + when * pace)[:, :, None]
    end = begin + (span * pace + 0.2)[:, :, None]

    sound, pitch = cast["sound"] + sung * dice.whole(0, VOWELS, count), pitch.clamp(0, BINS - 1)
    decay = (sounds.decay[sound, pitch] * cast["damping"]).clamp_max(1)[:, :, None]
    edges = torch.arange(frames + 1, device=dice.device)
    heard = torch.clamp(edges, begin, end).sub_(begin).mul_(-(decay + 0.01)).exp_()  # the envelope's integral
    envelope = heard[:, :, :-1] - heard[:, :, 1:]
    return envelope.transpose(1, 2) @ (sounds.spectra[sound, pitch] * (gain[:, :, None] / (decay + 0.01)))


def _curve(dice: Dice, terms: int) -> Tensor:
    """A smooth random shape over the bins, (B, 1, bins), with a spread of about 1."""
    order = torch.arange(1, terms + 1, device=dice.device)[:, None]
    shapes = torch.cos(math.pi * order * torch.linspace(0, 1, BINS, device=dice.device)) / order.sqrt()
    return (dice.normal(terms) @ shapes)[:, None]


def _studio(band: Tensor, sounds: Timbres, pace: Tensor, dice: Dice) -> Tensor:
    """Add drums, noise and a room to power (B, T, bins); then detune, equalise, and return magnitudes."""
    frames = band.shape[1]
    time = torch.arange(frames, device=dice.device)
    registers = torch.linspace(0, 3, BINS, device=dice.device) - torch.arange(4, device=dice.device)[:, None]
    band = band * power((dice.uniform(0, 4.5, 1, 4) * dice.normal(frames, 4)) @ torch.exp(-2 * registers**2))  # accents
    band = band / (band / sounds.slope).sum(2).mean(1).clamp_min(1e-9)[:, None, None]

    kit = torch.cat([dice.whole(0, 2), 3 + 2 * dice.whole(0, 2), dice.whole(0, len(sounds.drums), 2)], 1)  # kick, snare
    period = (pace * 2 ** dice.whole(1, 4, 4))[:, None]
    beats = ((torch.arange(frames + 1, device=dice.device)[:, None] / period) + dice.uniform(0, 1, 1, 4)).floor()
    hits = beats.diff(dim=1) * power(3 * dice.normal(frames, 4) + dice.uniform(-24, -5, 1, 4))
    drums = (hits * dice.chance(0.8, 1, 1)) @ sounds.drums[kit] * power(3 * _curve(dice, 8))
    floor = power(dice.uniform(-28, -8, 1, 1) + 3 * _curve(dice, 6) + dice.uniform(0, 4, 1, 1) * dice.normal(frames, 1))
    mix = band + drums + floor * sounds.slope / BINS
    stranger = band.roll(1, 0).flip(1) * power(dice.uniform(-22, -8, 1, 1)) * dice.chance(0.3, 1, 1)  # fills and solos

    lag = (time[:, None] - time).float()
    tail = torch.exp(-lag.abs() / dice.uniform(0.3, 3, 1, 1)) * (lag >= 0)
    room = tail / tail.sum(2, keepdim=True) @ (mix + stranger)
    magnitude = (mix + stranger).lerp(room, dice.uniform(0, 0.7, 1, 1) ** 2).clamp_min(0).sqrt()

    off = torch.where(dice.chance(0.2, 1, 1), dice.uniform(-0.5, 0.5, 1, 1), 0.08 * dice.normal(1, 1))
    edged = torch.cat([magnitude[:, :, :1], magnitude, magnitude[:, :, -1:]], 2)
    magnitude = magnitude.lerp(torch.where(off > 0, edged[:, :, :-2], edged[:, :, 2:]), off.abs())
    bins = torch.arange(BINS, device=dice.device)
    cuts = (dice.uniform(-8, 18, 1, 1) - bins).clamp_min(0) + (bins - dice.uniform(65, 130, 1, 1)).clamp_min(0)
    colour = 3 * _curve(dice, 10) - 1.3 * cuts + dice.uniform(0, 1.5, 1, 1) * dice.normal(1, BINS)
    flutter = dice.uniform(0.7, 2.2, 1, 1) * dice.normal(frames, BINS)  # partials that meet beat against each other
    return magnitude * power((colour + flutter) / 2)


def render(
    songs: Songs, sounds: Timbres, song: Tensor, middle: Tensor, frames: int, seconds: float, seed: int
) -> Tensor:
    """(B, bins, T) around step `middle` of each `song`, in frames of `seconds`, each with a maximum of 1."""
    dice = Dice(len(song), seed, song.device)
    pace = songs.step[song, None] / seconds * torch.exp(dice.uniform(-TEMPO, TEMPO))
    band = _band(songs, sounds, song, middle[:, None] + dice.uniform(-20, 20), pace, frames, dice)
    magnitude = _studio(band, sounds, pace, dice)
    return (magnitude / magnitude.amax((1, 2), keepdim=True)).transpose(1, 2).contiguous()
