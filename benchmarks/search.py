"""Search with `starter`: its calibration, what it finds, and its speed. Each command prints JSON.

    python -m benchmarks.search ship      WORK --lakh ARCHIVE --manifest MANIFEST --model RUN
    python -m benchmarks.search find      WORK --lakh ARCHIVE --manifest MANIFEST --covers FOLDER
    python -m benchmarks.search copies    WORK --covers FOLDER        (after `find`, in its library)
    python -m benchmarks.search speed     WORK --covers FOLDER        (after `find`, from its library)

ARCHIVE is Lakh's clean subset, and MANIFEST the listing of it that `workflow/configs/starter.yaml` writes to
`results/data/lakh/manifest.csv`. FOLDER is Covers80 or a part of it. `ship` finishes a run of that config again,
as `starter` was, into WORK/finished.safetensors. It calibrates on half of the held-out works; `find` reports on the
other half, and on the recordings.
"""

import json
import os
import shutil
import sys
from collections import Counter, defaultdict
from dataclasses import asdict, replace
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
from tqdm import tqdm

import csi
from benchmarks.rows import arguments, timed
from benchmarks.search_data import TRACKS, held_out, rendered_cqts, rendered_segments, trained_on
from csi import audio
from csi.corpus.inputs import labelled_tracks
from csi.corpus.tracks import Entry, Track
from csi.embedding.recordings import Heard
from csi.embedding.segments import grid, segment_vectors
from csi.features.compute import compute
from csi.features.layout import FRAME_SECONDS
from csi.library.candidates import encode
from csi.library.indexing import refit
from csi.library.library import STORE
from csi.library.retrieval import Searcher
from csi.library.store import BLOCK, Listing, Store
from csi.matching.comparison import compare_heard
from csi.matching.evaluation import evaluate_set
from csi.matching.scores import Stack, length, segment_scores
from csi.matching.verdicts import chances
from csi.models.files import identity, save_model
from csi.settings import RATE, fingerprint
from csi.training.finishing import finish

EXCERPT = round(20 / FRAME_SECONDS)
CSI = str(Path(sys.executable).with_name("csi"))


def fitted(track):
    return int(fingerprint("calibration", track.work), 16) % 2 == 0


def one_name_a_song(entries):
    """A title that holds another is taken for the same work, as "Can't Get Enough of Your Love" is in Lakh."""
    titles = sorted(
        {track.work for track, *_ in entries if len(track.work) >= 8}, key=lambda title: (len(title), title)
    )
    return [
        (replace(track, work=next((title for title in titles if title in track.work), track.work)), *rest)
        for track, *rest in entries
    ]


def excerpt(model, stored, place=0.5):
    first = max(0, round(place * len(stored)) - EXCERPT // 2)
    return segment_vectors(model, stored[first : first + EXCERPT])


def recordings(model, options):
    """Each recording with its CQT and segments."""
    found = []
    for track in tqdm(labelled_tracks(options.covers), "recordings", disable=None):
        path = options.work / "segments" / identity(model) / f"{fingerprint(track.path)}.npz"
        if not path.exists():
            stored = compute(track, ["cqt"], model.run.recipe)["cqt"]["cqt"]
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, stored, segment_vectors(model, stored))
        found.append((track, *np.load(path).values()))
    return found


def library_of(folder, model, entries):
    """A library of (track, vectors), written as `csi index` writes it but with no audio to read."""
    shutil.rmtree(folder, ignore_errors=True)
    works = {}
    with csi.Library(folder, model)._as_writer() as (store, _), store.writing():
        for track, vectors in entries:
            seconds = grid(model).span(0, len(vectors) - 1, np.inf)[1]
            named = Track(track.track, track.work, track.path or Path("/rendered", track.track))
            works[store.add(Listing(named, seconds, "", ""), vectors)] = track.work
        refit(store)
    return store, works


def share(flags):
    return f"{sum(flags)} of {len(flags)}"


def ship(options):
    """The product's own step, on works rendered to audio."""
    model, starter = csi.load_model(options.model).cpu(), csi.load_model().cpu()
    rendered = islice(rendered_cqts(held_out(options.manifest), options.lakh, options.work), TRACKS)
    validation = [Entry(track, {}) for track, _ in one_name_a_song([each for each in rendered if fitted(each[0])])]

    def segments(entries):
        found = rendered_segments(model, options.lakh, [entry.track for entry in entries], options.work)
        return [(track, vectors) for track, _, vectors in found]

    finish(model, [Entry(track, {}) for track in trained_on(options.manifest)], validation, segments)
    for weight in model.parameters():
        weight.data = weight.data.half() if weight.ndim > 1 else weight.data
    save_model(model, options.work / "finished.safetensors")
    return {
        name: {"cohort": len(each.commonplace.cohort), **asdict(each.calibration)}
        for name, each in (("finished", model), ("starter", starter))
    }


def searches(store, works, queries, exhaustive=False):
    """`queries` are (work, vectors, ids to leave out)."""
    searcher, counts = Searcher(store, many=True), defaultdict(list)
    for work, vectors, left_out in tqdm(queries, disable=None, leave=False):
        own = [number for number in works if works[number] == work]
        if set(own) - set(left_out):
            hits = searcher.search(vectors, 1, left_out)
            counts["first"].append(any(works[hit.id] == work for hit in hits))
            counts["first, and a match"].append(counts["first"][-1] and hits[0].expected <= RATE)
            if exhaustive:
                hits = searcher.search(vectors, 1, left_out, exhaustive=True)
                counts["first, exhaustively"].append(any(works[hit.id] == work for hit in hits))
        hits = searcher.search(vectors, 10, own)
        for rate in RATE, 10 * RATE:
            counts[f"false match at {rate:.0%}, work taken out"].append(any(hit.expected <= rate for hit in hits))
    return {name: share(flags) for name, flags in counts.items()}


def pair_verdicts(entries, calibration):
    """As `csi compare` gives them."""
    entries = sorted(entries, key=lambda each: -length(each[2]))  # the shorter of a pair asks
    stack, works = Stack.of([vectors for *_, vectors in entries]), np.array([track.work for track, *_ in entries])
    same, other = [], []
    for row, (track, _, vectors) in enumerate(entries):
        matches = (chances(calibration, segment_scores(vectors, stack), length(vectors), stack.lengths) <= RATE)[:row]
        same += matches[works[:row] == track.work].tolist()
        other += matches[works[:row] != track.work].tolist()
    return {"versions that match": share(same), "unrelated pairs that match": share(other)}


def find(options):
    model, work = csi.load_model(), options.work
    real, rendered = (
        recordings(model, options),
        rendered_segments(model, options.lakh, held_out(options.manifest), work),
    )
    by_work = defaultdict(list)
    for each in real:
        by_work[each[0].work].append(each)
    first, second = zip(*by_work.values(), strict=True)
    result = {}
    for name, indexed, asked in ("second", second, first), ("first", first, second):
        store, works = library_of(work / "library", model, [(each[0], each[2]) for each in (*indexed, *rendered)])
        whole = [(track.work, vectors, []) for track, _, vectors in asked]
        short = [(track.work, excerpt(model, stored), []) for track, stored, _ in asked]
        own = [(track.work, excerpt(model, stored), []) for track, stored, _ in indexed]
        result[f"{name} versions among distractors"] = {
            "20 s of the indexed recording": searches(store, works, own),
            "whole": searches(store, works, whole, exhaustive=True),
            "20 s": searches(store, works, short, exhaustive=True),
        }
    store, works = library_of(work / "recordings", model, [(track, vectors) for track, _, vectors in real])
    pieces = [
        (track.work, excerpt(model, stored, at), [number])
        for number, (track, stored, _) in enumerate(real, 1)
        for at in (0.25, 0.5, 0.75)
    ]
    tracks, _, segments = zip(*real, strict=True)
    result["recordings alone"] = {
        "whole": searches(store, works, [(each[0].work, each[2], [number]) for number, each in enumerate(real, 1)]),
        "20 s": searches(store, works, pieces),
        "compare": pair_verdicts(real, model.calibration),
        "map": evaluate_set(Stack.of(segments), tracks, "segments", len(real)).scores["map"],
    }
    rows = csi.Library(work / "recordings").groups()
    pairs = Counter((a["work"] == b["work"], a["listed_work"] == b["listed_work"]) for a, b in combinations(rows, 2))
    result["groups"] = {"pairs right": pairs[True, True], "wrong": pairs[True, False], "missed": pairs[False, True]}

    apart = one_name_a_song([each for each in rendered if not fitted(each[0])])
    store, works = library_of(work / "rendered", model, [(track, vectors) for track, _, vectors in apart])
    one_a_work = {each[0].work: (number, *each) for number, each in enumerate(apart, 1)}.values()
    result["rendered works apart from the calibration's"] = {
        "tracks": len(apart),
        "whole": searches(store, works, [(track.work, vectors, [number]) for number, track, _, vectors in one_a_work]),
        "20 s": searches(
            store, works, [(track.work, excerpt(model, stored), [number]) for number, track, stored, _ in one_a_work]
        ),
        "compare": pair_verdicts(apart, model.calibration),
    }
    return result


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
    model, library, path = csi.load_model(), csi.Library(options.work / "library"), options.work / "copy.wav"
    sources = list({each[0].work: each for each in reversed(recordings(model, options))}.values())
    counts, errors = defaultdict(list), []
    for number, (track, stored, vectors) in enumerate(tqdm(sources, disable=None)):
        semitones, speed = changes[number % len(changes)]
        samples, rate = audio.decode(track.path, 30, 90)
        pitch = 2 ** (semitones / 12)
        samples = soxr.resample(samples, rate * pitch, 11_025)
        soundfile.write(
            path, samples if np.isclose(speed, pitch) else stretched(samples, speed / pitch), 11_025, "FLOAT"
        )
        [best] = library.query(path, 1)
        copy = compute(Track("", "", path), ["cqt"], model.run.recipe)["cqt"]["cqt"]
        both = (
            Heard(each, len(each) * FRAME_SECONDS, rows)
            for each, rows in ((stored, vectors), (copy, segment_vectors(model, copy)))
        )
        found = compare_heard(*both, grid(model), model.calibration, RATE)
        counts["source first"].append(best["track"] == track.track)
        counts["source first, and a match"].append(best["track"] == track.track and best["match"])
        counts["right shift"].append(found.semitones == round(semitones))
        errors.append(abs((found.tempo_ratio or 0) / speed - 1))
    return {name: share(flags) for name, flags in counts.items()} | {"largest error of the ratio": max(errors)}


def enlarge(folder, tracks):
    """Fill a copy of the library with four-minute tracks: its own entries, joined two by two, with noise added."""
    store, random = Store(folder / STORE), np.random.default_rng(0)
    with store.writing():
        entries, count = list(store.segments(store.sample(-1)).values()), store.count()
        centre, noise = (
            np.array(store.facts()["centre"], np.float32),
            random.normal(0, 0.02, (50_000, store.size)).astype(np.float32),
        )
        for first in tqdm(range(count, tracks, BLOCK), "enlarging", disable=None):
            codes = {}
            for number in range(first, min(tracks, first + BLOCK)):
                rows = np.resize(
                    np.concatenate([entries[each] for each in random.integers(count, size=2)]), (41, store.size)
                )
                rows += noise[random.integers(len(noise), size=41)]
                listing = Listing(Track(f"copy {number}", "copies", Path(f"/copies/{number}")), 240, "", "")
                codes[store.add(listing, rows)] = encode(rows, centre)
            store.recode(codes)


def speed(options):
    work, tracks = options.work, labelled_tracks(options.covers)
    if not (work / "large").exists():
        shutil.copytree(work / "library", work / "enlarging", dirs_exist_ok=True)
        enlarge(work / "enlarging", 100_000)
        (work / "enlarging").rename(work / "large")
    shutil.rmtree(work / "indexed", ignore_errors=True)
    wall, cpu, megabytes = timed(CSI, "index", work / "indexed", *(track.path for track in tracks))
    store = Store(work / "indexed" / STORE)
    seconds = {listing.track.path: listing.seconds for listing in store.listings().values()}
    total, song = sum(seconds.values()), min(seconds, key=lambda path: abs(seconds[path] - 240))
    commands = [sys.executable, "-c", "import torch"], [CSI, "query", work / "large", song]
    baseline, query = np.median([[timed(*command) for command in commands] for _ in range(5)], axis=0)
    return {
        "cores": len(os.sched_getaffinity(0)),
        "load": os.getloadavg()[0],
        "index": {"times real time": total / wall, "for each CPU second": total / cpu, "megabytes": megabytes},
        "query": {"song seconds": seconds[song], "wall": query[0], "cpu": query[1], "megabytes": query[2]},
        "import torch": {"wall": baseline[0], "cpu": baseline[1]},
        "ratio": {"wall": query[0] / baseline[0], "cpu": query[1] / baseline[1]},
        "library megabytes": (work / "large" / STORE).stat().st_size / 1e6,
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    commands = {each.__name__: each for each in (ship, find, copies, speed)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("work", type=Path)
    for name in "lakh", "manifest", "covers", "model":
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    print(json.dumps(commands[options.command](options), indent=1))
