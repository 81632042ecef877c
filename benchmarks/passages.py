"""How true the key, the tempo and the passages of a pair are. It prints JSON.

    python -m benchmarks.passages WORK --lakh ARCHIVE --manifest MANIFEST --covers FOLDER

The options are those of `benchmarks.search`. A rendered pair is a minute of a Lakh arrangement that `starter` never
saw, and the same minute on other instruments, in another key and at a tempo that drifts. In every second pair, both
lie between other songs. Real pairs have no known answer, so they are only held against themselves.
"""

import json
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

import csi
from benchmarks.rows import arguments
from benchmarks.search_data import cached, channels_of, held_out, recordings, share, songs
from csi.channels.query import Query
from csi.corpus.inputs import labelled_tracks
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import grouped
from csi.errors import UnusableAudio
from csi.features import cqt
from csi.notes import opening, varied
from csi.settings import Source
from csi.synthesis.instruments.casting import recast
from csi.synthesis.instruments.sampler import RATE, synthesise

FROM, SECONDS = 20, 60  # of an arrangement
FASTEST, DRIFT = 1.6, 0.03  # a cover's tempo, or one over it, and how far it swings around that
CHANNELS = {"frames": ("segments", "frames", "chroma"), "segments only": ("segments", "chroma")}


class Truth(NamedTuple):
    semitones: int
    tempo_ratio: float
    times: tuple  # as a passage's


def arrangements(options):
    """One of each work, if it has pitched notes in every two seconds."""
    source = Source("midi", options.lakh, seconds=2 * SECONDS)
    for track, *_ in grouped(held_out(options.manifest), lambda track: track.work).values():
        try:
            notes = midi.notes(track, source, options.work / "sources")
        except UnusableAudio:
            continue
        notes = opening(notes[notes["onset"] >= FROM], SECONDS)
        if len(set(notes["onset"][~notes["drum"]] // 2)) == SECONDS // 2:
            yield track, notes


def rendered_pair(number, notes, others, bank):
    """The stored CQTs of a song and its cover, and how they differ."""
    random = np.random.default_rng(number)
    semitones, tempo = int(random.integers(-5, 7)), FASTEST ** random.uniform(-1, 1)
    cover = recast(notes, str(number), "")
    cover["pitch"] = notes["pitch"]
    for end in "onset", "offset":
        cover[end] += DRIFT * SECONDS / (2 * np.pi) * np.sin(2 * np.pi * cover[end] / SECONDS)
    cqts, times = [], []
    for played, seconds, other in (
        (notes, SECONDS, others[0]),
        (varied(cover, semitones, tempo), SECONDS / tempo, others[1]),
    ):
        before, after = (random.uniform(5, 15, 2) * RATE * (number % 2)).astype(int)
        around = synthesise(opening(other, 30), bank, 30)
        samples = np.concatenate([around[:before], synthesise(played, bank, seconds), around[before : before + after]])
        cqts.append(
            cqt.stored(cqt.fast(samples + random.normal(0, samples.std() / 10, len(samples)).astype("f4"), RATE))
        )
        times += [before / RATE, before / RATE + seconds]
    return cqts, (semitones, tempo, tuple(times))


def rendered_pairs(model, options):
    found = list(islice(arrangements(options), options.first + options.pairs + 2))
    for number in tqdm(range(options.first, len(found) - 2), "rendered pairs", disable=None):
        (track, notes), (_, one), (_, other) = found[number : number + 3]
        made = number, notes, (one, other), options.work / "sources" / "bank"
        cqts, truth = cached(options.work / "pairs" / str(number), lambda made=made: rendered_pair(*made))
        yield *songs(model, options.work, [(track, each) for each in cqts]), Truth(*truth)


def alignment_of(channels, names, *pair):
    query, track = (
        song.descriptors._replace(channels={name: song.descriptors.channels[name] for name in names}) for song in pair
    )
    return Query([each for each in channels if each.name in names], query).matches({0: track})[0].alignment


def rendered(channels, names, pairs):
    counts = defaultdict(list)
    for first, second, truth in pairs:
        alignment = alignment_of(channels, names, first, second)
        (semitones, ratio), best = alignment.differences(), next(alignment.passages(), [np.nan] * 4)
        counts["right key"].append(semitones == truth.semitones)
        counts["tempo within 5%"].append(abs((ratio or 0) / truth.tempo_ratio - 1) <= 0.05)
        counts["all four ends within 2 s"].append(np.abs(np.subtract(best, truth.times)).max() <= 2)
    return {name: share(flags) for name, flags in counts.items()}


def real(channels, names, pairs):
    counts, told = defaultdict(list), {}
    for pair in pairs:
        both = [alignment_of(channels, names, *order) for order in (pair, pair[::-1])]
        ratios = told[pair[0].track.work] = [each.differences()[1] for each in both]
        counts["the two orders agree within 2%"].append(abs(np.prod(ratios) - 1) <= 0.02)
        for alignment, ratio in zip(both, ratios, strict=True):
            slopes = np.array([(end - start) / (last - first) for start, end, first, last in alignment.passages()])
            counts["every passage within 10% of the tempo"].append(np.abs(slopes / ratio - 1).max() <= 0.1)
    return {name: share(flags) for name, flags in counts.items()} | {"tempo_ratio": told}


if __name__ == "__main__":
    parser = arguments(__doc__, first=100, pairs=40)  # the settings were chosen on the first 100
    parser.add_argument("work", type=Path)
    for name in "lakh", "manifest", "covers":
        parser.add_argument(f"--{name}", type=Path, required=True)
    options, model = parser.parse_args(), csi.load_model()
    made, channels = list(rendered_pairs(model, options)), channels_of(model)
    covers = grouped(recordings(model, labelled_tracks(options.covers), options.work), lambda song: song.track.work)
    results = {
        kind: {"rendered": rendered(channels, names, made), "real": real(channels, names, covers.values())}
        for kind, names in CHANNELS.items()
    }
    print(json.dumps(results, indent=1))
