"""False matches in libraries of one kind of sound, for `python -m benchmarks.search kinds`.

Each kind has up to `--tracks`. It makes a library alone, and another in which `FEW` of them are a minority among
`SONGS` songs. Each track is a query, with its own work taken out. `compare` gets the pairs of a track of the kind with
one of the library. For `setlist`, tracks from the kind's end are joined and taken out of the library.
"""

import json
import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import soundfile
from scipy.stats import binomtest

import csi
from benchmarks.search_data import SAMPLES, Song, cached, channels_of, library_of, real_sets, samples_of
from csi.channels.channel import describe
from csi.channels.query import Query
from csi.channels.recordings import embed_files
from csi.corpus.inputs import named_tracks
from csi.corpus.tracks import Track, grouped
from csi.settings import RATE, stable_hash
from csi.storage.atomic import write_json

FEW, SONGS = 10, 30
CLIP, PADDING, HISS = 30, 20, 3e-4  # seconds of music, and of nothing on either side; the level of faint hiss
OF_LONGER, OF_SHORTER = 0.6, 0.85  # the shares of their notes from which two clips of SSVD may be of one exercise
SOLO_PAIRS = 1  # with other tracks of its kind, for each solo, since two melodies take long to compare


def named(folder, *words):
    """Each file is a work of its own."""
    tracks = [track for track in named_tracks([folder]) if not words or track.path.name.startswith(words)]
    return [replace(track, work=track.track) for track in tracks]


def hummed(folder):
    """One query of each tune, with the singers taking turns."""
    tunes = grouped(sorted(folder.glob("queries/*/*.wav")), lambda path: path.stem)
    chosen = [paths[number % len(paths)] for number, paths in enumerate(tunes.values())]
    return [Track(str(path), path.stem, path) for path in chosen]


def one_exercise(one, other):
    """By the longest common subsequence of two rows of pitches, in the best of nine keys."""
    shifts = np.arange(-2, 2.1, 0.5)[:, None] + one.mean() - other.mean()
    lengths = np.zeros((len(shifts), len(other) + 1))
    for pitch in one:
        steps = np.maximum(lengths[:, 1:], lengths[:, :-1] + (np.abs(pitch - other - shifts) < 0.8))
        lengths[:, 1:] = np.maximum.accumulate(steps, axis=1)
    shorter, longer = sorted([len(one), len(other)])
    return lengths.max() >= min(OF_LONGER * longer, OF_SHORTER * shorter)


def sight_sung(folder, count):
    """One clip of each exercise. SSVD does not name them, so its notes tell them apart."""
    kept = {}
    for track in named(folder):
        pitches = np.loadtxt(track.path.with_suffix(".txt"))[:, 2].clip(30, 90)
        if len(kept) < count and not any(one_exercise(pitches, other) for _, other in kept.values()):
            kept[track.track] = track, pitches
    return [track for track, _ in kept.values()]


def padded(folder, work):
    """Pop and rock, with silence and faint hiss around them in turn."""
    (work / "padded").mkdir(exist_ok=True)
    for number, track in enumerate(named(folder, "pop", "rock")[::2]):
        if not (path := work / "padded" / f"{track.path.stem}.flac").exists():
            before, after = np.random.default_rng(number).normal(0, HISS * (number % 2), (2, PADDING * SAMPLES))
            clip = samples_of(track)[: CLIP * SAMPLES].clip(-1, 1)
            soundfile.write(path, np.concatenate([before, clip, after]), SAMPLES)
    return named(work / "padded")


KINDS = {
    "classical": lambda options: named(options.others, "classical"),
    "electronic": lambda options: named(options.others, "electronic"),
    "padded": lambda options: padded(options.others, options.work),
    "speech": lambda options: named(options.speech),
    "hums": lambda options: hummed(options.hums),
    "sight-singing": lambda options: sight_sung(options.ssvd, options.tracks),
}


def read(model, tracks, work):
    """Each as a library holds it, and as a query."""
    channels, path = channels_of(model), work / "decoded" / stable_hash(model.name, [each.track for each in tracks])
    for decoded in cached(path, lambda: list(embed_files(model, tracks, model.search_matching))):
        song = Song(decoded.track, decoded.cqt, describe(channels, decoded.track, decoded))
        yield song, Query.of(channels, decoded.track, decoded)


def concert(path, songs, minutes):
    """Writes the last of the songs, for about so long. Returns how many those are, and their minutes."""
    totals = list(accumulate(song.descriptors.seconds / 60 for song in songs[::-1]))
    count = min(len(songs) // 2, 1 + int(np.searchsorted(totals, minutes)))
    soundfile.write(path, np.concatenate([samples_of(song.track) for song in songs[-count:]]).clip(-1, 1), SAMPLES)
    return count, round(totals[count - 1])


def false_matches(model, work, minutes, kind, held, songs):
    """For each command, the mistakes and the trials, with the first `held` of the `kind` among the `songs`."""
    folder, own = work / "library", [song for song, _ in kind]
    search = library_of(folder, model, [*own[:held], *songs])
    ids = {listing.track.work: number for number, listing in search.store.listings().items()}
    queries, pairs = [], []
    for number, (song, query) in enumerate(kind):
        answer = search.answer(query, 10, [ids[song.track.work]] if song.track.work in ids else [])
        queries.append(any(hit.match.verdict(RATE, answer.tracks) for hit in answer.hits))
        if number < held:
            earlier = own[:number][-SOLO_PAIRS:] if "melody" in query.own.channels else own[:number]
            others = dict(enumerate(each.descriptors for each in [*earlier, *songs]))
            matches = query.matches(others)
            pairs += [each in matches and matches[each].verdict(RATE) for each in others]
    works = grouped(csi.Library(folder).groups(), lambda row: row["work"])
    joined = sum(len(rows) for rows in works.values() if len(rows) > 1)

    played, minutes = concert(work / "concert.wav", own, minutes)
    library_of(folder, model, [*own[:-played][:held], *songs])
    rows = csi.Library(folder).setlist(work / "concert.wav")
    counts = {"query": (sum(queries), len(queries)), "groups": (joined, len(ids))}
    return counts | {"setlist": (min(len(rows), minutes), minutes), "compare": (int(sum(pairs)), len(pairs))}


def with_interval(mistakes, trials):
    """Clopper and Pearson's. Pairs that share a track are not independent, so that of `compare` is too narrow."""
    low, high = binomtest(mistakes, trials).proportion_ci()
    return f"{mistakes} of {trials}: {mistakes / trials:.1%} ({low:.1%} to {high:.1%})"


def kinds(options):
    """Each kind's counts are kept in `WORK/kinds`, and are not measured again while they are there."""
    model, table, pooled = csi.load_model(), {}, defaultdict(partial(np.zeros, 2, int))
    songs = real_sets(model, options)[0][:SONGS]
    for name in options.only or KINDS:
        if not (path := options.work / "kinds" / f"{name}.json").exists():
            kind = list(read(model, KINDS[name](options)[: options.tracks], options.work))
            measure = partial(false_matches, model, path.with_suffix(""), options.minutes, kind)
            write_json(path, {"alone": measure(len(kind), []), "among songs": measure(FEW, songs)})
            print(name, path.read_text(), file=sys.stderr)
        for library, counts in json.loads(path.read_text()).items():
            table[f"{name}, {library}"] = {command: with_interval(*each) for command, each in counts.items()}
            for command, each in counts.items():
                pooled[command] += each
    return table | {"pooled": {command: with_interval(*each.tolist()) for command, each in pooled.items()}}
