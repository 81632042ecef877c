"""What `starter` finds, and how often it is wrong. Each command prints JSON.

    python -m benchmarks.search find     WORK --lakh ARCHIVE --manifest MANIFEST --covers FOLDER --others FOLDER
    python -m benchmarks.search concerts WORK ...the same... --speech FOLDER
    python -m benchmarks.search copies   WORK --covers FOLDER        (after `find`, in its library)
    python -m benchmarks.search versions WORK --lakh ARCHIVE --manifest MANIFEST
    python -m benchmarks.search kinds    WORK ...and a FOLDER each for --covers --others --speech --hums --ssvd

ARCHIVE is Lakh's clean subset, and MANIFEST the listing of it that `workflow/configs/starter.yaml` writes to
`results/data/lakh/manifest.csv`. `--covers` is Covers80 or a part of it, `--others` any unrelated recordings, and
`--speech` recordings of talk. A library holds one version of each work, every second of the other recordings, and
2,000 rendered works. Each count is over two libraries: one with the first versions, and one with the second.
`kinds` has libraries of its own, which `search_kinds.py` describes. It takes `--others` to be Emotify's clips, whose
names begin with their genre, and `--hums` to be MIR-QBSH as `queries/<singer>/<tune>.wav`.
"""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, cycle, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
from tqdm import tqdm

import csi
from benchmarks.rows import arguments
from benchmarks.search_data import (
    SAMPLES,
    channels_of,
    distractors,
    held_out,
    library_of,
    one_name_a_song,
    real_sets,
    rendered_cqts,
    samples_of,
    share,
    songs,
    ten_seconds,
)
from benchmarks.search_kinds import KINDS, kinds
from csi import audio
from csi.channels.query import Query
from csi.corpus.inputs import labelled_tracks, named_tracks
from csi.corpus.tracks import grouped
from csi.features import cqt
from csi.settings import RATE

VERSIONS, OTHERS = 20, 100


def clips(model, options, whole):
    """Excerpts of songs under several names, and where each of the ten-second ones begins."""
    random, made, starts = np.random.default_rng(0), defaultdict(list), {}
    for song in whole:
        samples = samples_of(song.track)
        starts[song.track.path], cuts = ten_seconds(samples, random)
        cuts["20 s"] = samples[len(samples) // 2 - 10 * SAMPLES :][: 20 * SAMPLES]
        for name, cut in cuts.items():
            made[name].append((song.track, cqt.stored(cqt.fast(cut, SAMPLES))))
    return {name: songs(model, options.work, each) for name, each in made.items()}, starts


def ask(search, song, without=()):
    return search.answer(song.as_query(search.channels), 10, without)


def false_matches(search, asked, counts, name):
    """Each query's own work is taken out."""
    works = grouped(search.store.listings().items(), lambda each: each[1].track.work)
    for song in asked:
        answer = ask(search, song, [number for number, _ in works.get(song.track.work, ())])
        hits, tracks = answer.hits, answer.tracks
        for rate in RATE, 10 * RATE:
            counts[f"{name}: false match at {rate:.0%}"].append(any(hit.match.verdict(rate, tracks) for hit in hits))
        if hits and hits[0].match.verdict(RATE, tracks):
            counts["false pairs"].append(f"{song.track.track} = {hits[0].listing.track.track}")


def covers_found(search, asked, counts, name):
    for song in asked:
        answer = ask(search, song)
        hits, tracks = answer.hits, answer.tracks
        first = bool(hits) and hits[0].listing.track.work == song.track.work
        counts[f"{name}: first"].append(first)
        counts[f"{name}: first, and a match"].append(first and hits[0].match.verdict(RATE, tracks))
        counts[f"{name}: first, and a match at 10%"].append(first and hits[0].match.verdict(10 * RATE, tracks))
        counts[f"{name}: called the same recording"].append(any(hit.match.is_copy for hit in hits))


def copies_found(search, asked, starts, counts, name):
    for song in asked:
        hits = ask(search, song).hits
        found = bool(hits and hits[0].match.is_copy and hits[0].listing.track.path == song.track.path)
        own, _, start, _ = next(hits[0].match.alignment.passages()) if found else [np.nan] * 4
        counts[f"{name}: same recording, placed within 2 s"].append(abs(start - own - starts[song.track.path]) <= 2)


def pair_verdicts(model, asked, others):
    """Whether `csi compare` calls each pair of versions, and each unrelated pair, a match."""
    versions, unrelated, channels = [], [], channels_of(model)
    for song in asked:
        matches = Query(channels, song.descriptors).matches(dict(enumerate(each.descriptors for each in others)))
        for number, match in matches.items():
            (versions if others[number].track.work == song.track.work else unrelated).append(match.verdict(RATE))
    return {"versions": share(versions), "unrelated": share(unrelated)}


def find(options):
    model, work, counts = csi.load_model(), options.work, defaultdict(list)
    (first, second, inside, outside), rendered = real_sets(model, options), distractors(model, options)
    cut = {id(each): clips(model, options, each) for each in (first, second, outside)}
    for indexed, asked in (second, first), (first, second):
        search = library_of(work / "library", model, [*indexed, *inside, *rendered])
        for name, queries in ("whole covers", asked), ("20 s of a cover", cut[id(asked)][0]["20 s"]):
            covers_found(search, queries, counts, name)
            false_matches(search, queries, counts, name)
        pieces, starts = cut[id(indexed)]
        for name in [name for name in pieces if name.startswith("10 s")]:
            copies_found(search, pieces[name], starts, counts, name)
        false_matches(search, pieces["10 s"], counts, "10 s")
    false_matches(search, outside, counts, "strangers")
    false_matches(search, cut[id(outside)][0]["20 s"], counts, "20 s of strangers")
    small = library_of(work / "small", model, [*first, *inside])
    false_matches(small, outside, counts, "strangers, with no rendered works indexed")
    false_matches(small, cut[id(outside)][0]["20 s"], counts, "20 s of strangers, with no rendered works indexed")

    library_of(work / "recordings", model, [*first, *second])
    rows = csi.Library(work / "recordings").groups()
    pairs = Counter((a["work"] == b["work"], a["listed_work"] == b["listed_work"]) for a, b in combinations(rows, 2))
    return {name: each if name == "false pairs" else share(each) for name, each in counts.items()} | {
        "groups": {"pairs right": pairs[True, True], "wrong": pairs[True, False], "missed": pairs[False, True]},
        "compare, covers": pair_verdicts(model, first, second),
        "compare, others": pair_verdicts(model, outside, inside)["unrelated"],
    }


def versions(options):
    """Of the work with most arrangements, which are played again in other ways until there are enough."""
    model, works = csi.load_model(), grouped(one_name_a_song(held_out(options.manifest)), lambda track: track.work)
    tune = max(works.values(), key=len)
    played = (each for take in range(VERSIONS) for each in rendered_cqts(tune, options.lakh, options.work, take))
    others = rendered_cqts([each[0] for each in works.values() if each is not tune], options.lakh, options.work)
    rendered = [*islice(played, VERSIONS), *islice(others, OTHERS)]
    named = [(replace(track, track=str(number)), stored) for number, (track, stored) in enumerate(rendered)]
    library_of(options.work / "versions", model, songs(model, options.work, named))
    groups = grouped(csi.Library(options.work / "versions").groups(), lambda row: row["work"])
    sizes = [Counter(row["listed_work"] for row in rows) for rows in groups.values()]
    return {"arrangements": len(tune), "groups": [each for each in sizes if each.total() > 1 or tune[0].work in each]}


def joined(path, covers, strangers, speech):
    """Writes the covers with talk and an unknown piece after each. Returns where each cover is played."""
    played = []
    with soundfile.SoundFile(path, "w", SAMPLES, 1) as file:
        for cover in covers:
            start = file.tell() / SAMPLES
            file.write(samples_of(cover.track).clip(-1, 1))
            played.append((cover.track.work, start, file.tell() / SAMPLES))
            for track in next(speech), next(strangers).track:
                file.write(samples_of(track).clip(-1, 1))
        return played, file.tell() / SAMPLES


def concerts(options):
    """A row is right if its middle lies in a cover of its track's work. A concert has up to `--tracks` covers."""
    model, path, counts = csi.load_model(), options.work / "concert.wav", Counter()
    (first, second, inside, outside), rendered = real_sets(model, options), distractors(model, options)
    strangers, speech, false = cycle(outside), cycle(named_tracks([options.speech])), []
    for indexed, asked in (second, first), (first, second):
        library_of(options.work / "library", model, [*indexed, *inside, *rendered])
        played, seconds = joined(path, asked[: options.tracks], strangers, speech)
        rows = csi.Library(options.work / "library").setlist(path)
        counts.update(songs=len(played), hours=seconds / 3600, rows=len(rows))
        for work, start, end in played:
            right = [
                row for row in rows if row["work"] == work and start < (row["query_start"] + row["query_end"]) / 2 < end
            ]
            rows = [row for row in rows if row not in right]
            heard = sum(min(end, row["query_end"]) - max(start, row["query_start"]) for row in right)
            counts.update({"songs listed": bool(right), "their seconds": bool(right) * (end - start), "in rows": heard})
        false += rows
    return {**counts, "false rows": false}


def stretched(samples, speed):
    """Overlap-add of the best-fitting grains (WSOLA), which keeps the pitch."""
    size, reach = 512, 128
    window, played, previous = np.hanning(size + 1)[:-1], np.zeros(int(len(samples) / speed) + size, np.float32), 0
    for at in range(size, int((len(samples) - 2 * size - reach) / speed), size // 2):
        first = max(0, round(at * speed) - reach)
        follows = samples[previous + size // 2 :][:size]
        previous = first + np.correlate(samples[first : first + size + 2 * reach], follows).argmax()
        played[at : at + size] += window * samples[previous : previous + size]
    return played


def copies(options):
    """Each indexed recording's minute from 0:30, changed in one of these ways in turn."""
    changes = [(semitones, 1) for semitones in (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)]
    changes += [(0, speed) for speed in (0.8, 0.9, 1.1, 1.25)] + [(-5, 1.25), (5, 0.8)]
    changes += [(12 * np.log2(speed), speed) for speed in (0.8, 0.9, 1.12, 1.25)]  # resampled
    library, path = csi.Library(options.work / "library"), options.work / "copy.wav"
    sources = [tracks[0] for tracks in grouped(labelled_tracks(options.covers), lambda track: track.work).values()]
    counts, errors = defaultdict(list), []
    for track, (semitones, speed) in zip(tqdm(sources, disable=None), cycle(changes)):
        samples, rate = audio.decode(track.path, 30, 90)
        pitch = 2 ** (semitones / 12)
        samples = soxr.resample(samples, rate * pitch, 11_025)
        soundfile.write(
            path, samples if np.isclose(speed, pitch) else stretched(samples, speed / pitch), 11_025, "FLOAT"
        )
        [best] = library.query(path, 1)
        counts["source first, and a match"].append(best["track"] == track.track and best["match"])
        counts["right shift"].append(best["semitones"] == -round(semitones))
        errors.append(abs((best["tempo_ratio"] or 0) * speed - 1))
    return {name: share(flags) for name, flags in counts.items()} | {"largest error of the ratio": max(errors)}


if __name__ == "__main__":
    parser = arguments(__doc__, tracks=50, minutes=8)
    commands = {each.__name__: each for each in (find, concerts, copies, versions, kinds)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("work", type=Path)
    for name in "lakh", "manifest", "covers", "others", "speech", "hums", "ssvd":
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--only", nargs="+", choices=KINDS)
    options = parser.parse_args()
    print(json.dumps(commands[options.command](options), indent=1))
