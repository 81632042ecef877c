"""A tune, the chords that follow from it, and seeded arrangements of the two as a small band would cover them.

The chords, their voicing and the pace depend on the tune alone, so its arrangements share them.
A tune's times are in quarter notes. Every range that an arrangement draws from is a constant below.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, pairwise
from random import Random

import numpy as np

from csi.notes import Notes, as_notes, opening

NOTE_RATES = (0.6, 2.4)  # melody notes a second, at a tune's middle tempo
COLOURS = (3, 5, 7, 9, 10, 12, 14, 15, 17, 19, 21)  # semitones over a chord's root; 3 and 15 stand for its third
TEMPO = 1.15  # a version is at most this many times faster or slower
CHORD_SECONDS = 1.5  # a bar is split if that brings its chords nearer this length, at the middle tempo
HOME = 0.1  # the pull towards triads of the tune's commonest notes; more makes all tunes' chords alike
CHORD_CHANGE = 0.03  # what changing chord costs, as a share of the melody under one chord
MELODY_CENTRE = (60, 77)  # MIDI pitch of the melody's median; this sets the key too
CHORD_FLOOR = (48, 55)  # the lowest root of the chords
BASS_FLOOR = 36
FORMS = ("AB", "AB", "AAB", "ABB", "BA", "AABB")  # the tune's halves, repeated until the track is full
INTRO_CHORDS = (0, 0, 2, 4)  # chords played before the melody enters
INTRO_SHARE = 0.12  # of the track, at most
WITH_BASS, WITH_DRUMS = 0.8, 0.5  # the share of versions
LEADS = (0, 11, 24, 40, 56, 68, 71, 73)  # piano, vibraphone, guitar, violin, trumpet, oboe, clarinet, flute
BACKINGS = (0, 4, 19, 24, 46, 48)  # piano, electric piano, organ, guitar, harp, strings
BASSES = (32, 33, 42)  # double bass, bass guitar, cello
FIGURES = ("held", "struck", "broken")  # how a chord is played
LEAD_VELOCITY, BACKING_VELOCITY, BASS_VELOCITY, DRUM_VELOCITY = (85, 105), (85, 105), (65, 85), (55, 85)
KICK, SNARE, HAT = 36, 38, 42

TRIADS = [(root, (root + third) % 12, (root + 7) % 12) for root in range(12) for third in (4, 3)]

Row = tuple[float, float, int, int, int, int, bool]


@dataclass(frozen=True)
class Tune:
    melody: list[tuple[float, float, int]]  # start, end, pitch
    bars: list[float]  # where each bar starts, and the last ends
    pulses: int  # 2 or 3: what a bar divides into

    @property
    def quarter(self) -> float:
        """Seconds a quarter note, at the middle tempo."""
        slowest, fastest = NOTE_RATES
        rate = slowest * (fastest / slowest) ** Random(self._contour).random()
        return len(self.melody) / rate / self.bars[-1]

    @property
    def voicing(self) -> list[int]:
        """The notes that this tune's chords have over their roots."""
        return sorted(Random(f"voicing {self._contour}").sample(COLOURS, 3))

    @property
    def _contour(self) -> str:
        """Seeds what all versions of a tune share."""
        return str([after[2] - before[2] for before, after in pairwise(self.melody)])


@dataclass(frozen=True)
class Chord:
    start: float
    end: float
    classes: tuple[int, int, int]  # root, third, fifth


def harmonise(tune: Tune) -> list[Chord]:
    """The major and minor triads that cover most of the melody, keep to its scale and change seldom."""
    bar = float(np.median(np.diff(tune.bars)))
    pieces = min((1, tune.pulses), key=lambda count: abs(math.log(bar / count * tune.quarter / CHORD_SECONDS)))
    edges = [0.0]
    for left, right in pairwise(tune.bars):
        edges += np.linspace(left, right, max(1, round((right - left) / bar * pieces)) + 1)[1:].tolist()
    start, end, pitch = np.array(tune.melody).T
    lefts, rights = np.array(edges[:-1])[:, None], np.array(edges[1:])[:, None]
    overlap = (np.minimum(end, rights) - np.maximum(start, lefts)).clip(0) / (rights - lefts)  # (spans, notes)
    heard = (overlap * np.where(start <= lefts, 1.5, 1)) @ np.eye(12)[pitch.astype(int) % 12]  # downbeats count more
    members = np.eye(12)[TRIADS].transpose(0, 2, 1) @ [1.0, 0.9, 0.85]  # (triads, pitch classes)
    usage = heard.sum(0) / heard.sum()
    fit = heard @ members.T + HOME * members @ usage - 0.5 * (members > 0) @ (usage < 0.01).astype(float)

    for span in range(1, len(fit)):  # Viterbi: the best score of any path that ends on each triad
        fit[span] += np.maximum(fit[span - 1], fit[span - 1].max() - CHORD_CHANGE)
    path = [int(fit[-1].argmax())]
    for scores in fit[-2::-1]:
        path.append(path[-1] if scores[path[-1]] >= scores.max() - CHORD_CHANGE else int(scores.argmax()))
    return [Chord(*span, TRIADS[triad]) for span, triad in zip(pairwise(edges), reversed(path), strict=True)]


def arrange(tune: Tune, seed: str, seconds: float) -> Notes:
    """One version, `seconds` long. Its parts are melody (0), chords (1), bass (2) and drums (3)."""
    draw = Random(seed)
    quarter = tune.quarter * TEMPO ** draw.uniform(-1, 1)
    shift = draw.randint(*MELODY_CENTRE) - int(np.median([pitch for _, _, pitch in tune.melody]))
    lead, loudness, form = draw.choice(LEADS), draw.randint(*LEAD_VELOCITY), draw.choice(FORMS)
    chords = harmonise(tune)
    melody = [(start, end, pitch + shift, loudness, 0, lead, False) for start, end, pitch in tune.melody]
    band = list(_accompany(chords, tune.voicing, shift, quarter, draw))

    middle, last = tune.bars[len(tune.bars) // 2], tune.bars[-1]
    halves = {"A": (0.0, middle), "B": (middle, last)}
    rows: list[Row] = []
    now = 0.0  # quarter notes

    def play(played: list[Row], left: float, right: float) -> None:
        nonlocal now
        for row in played:
            if left <= row[0] < right:
                rows.append(((now + row[0] - left) * quarter, (now + min(row[1], right) - left) * quarter, *row[2:]))
        now += right - left

    intro = [chord.start for chord in chords[len(chords) - draw.choice(INTRO_CHORDS) :]]
    intro = [start for start in intro if (last - start) * quarter <= INTRO_SHARE * seconds]
    if intro:
        play(band, intro[0], last)
    for half in cycle(form):
        play(melody + band, *halves[half])
        if now * quarter > seconds + last * quarter / 2:  # with room for a rest at the start, which is cut
            break
    return opening(as_notes(rows), seconds)


def _accompany(chords: list[Chord], voicing: list[int], shift: int, quarter: float, draw: Random) -> Iterator[Row]:
    bassed, drummed = (draw.random() < share for share in (WITH_BASS, WITH_DRUMS))
    backing, bass, figure = draw.choice(BACKINGS), draw.choice(BASSES), draw.choice(FIGURES)
    floor = draw.randint(*CHORD_FLOOR)
    soft, low, hit = (draw.randint(*levels) for levels in (BACKING_VELOCITY, BASS_VELOCITY, DRUM_VELOCITY))
    for chord in chords:
        start, end = chord.start, chord.end
        count = max(1, round((end - start) * quarter / 0.6))  # beats of about 0.6 s
        beats = list(pairwise(start + (end - start) * beat / count for beat in range(count + 1)))
        root, major = floor + (chord.classes[0] + shift - floor) % 12, (chord.classes[1] - chord.classes[0]) % 12 == 4
        for voice, step in enumerate([0, *voicing]):
            entry = start + (end - start) * voice / 12 if figure == "broken" else start
            pitch = root + step + 1 if major and step % 12 == 3 else root + step
            for left, right in beats if figure == "struck" else [(entry, end)]:
                yield left, right, pitch, soft, 1, backing, False
        if bassed:
            yield start, end, BASS_FLOOR + (chord.classes[0] + shift - BASS_FLOOR) % 12, low, 2, bass, False
        if drummed:
            for beat, (left, right) in enumerate(beats):
                yield left, right, SNARE if beat % 2 else KICK, hit, 3, 0, True
                yield (left + right) / 2, right, HAT, hit, 3, 0, True
