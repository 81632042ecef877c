"""What hums and recordings find among MIDI files, how often they are wrong, and how fast. Each command prints JSON.

    python -m benchmarks.humming hums    WORK --lakh ARCHIVE --manifest MANIFEST --hums FOLDER
    python -m benchmarks.humming pop     WORK ...the same... --pop FOLDER
    python -m benchmarks.humming scores  WORK ...the same...
    python -m benchmarks.humming speed   WORK ...the same...

ARCHIVE and MANIFEST are as for `benchmarks.search`. `--hums` has MIR-QBSH's `tunes/<tune>.mid` and
`queries/<singer>/<tune>.wav`. The library holds those tunes and 2,000 Lakh arrangements that no model trained on.
`--pop` has `<song>/<number>.opus`, the hums of QbH-Demo. Of MIR-QBSH's queries, one in `--every` is used.
"""

import json
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import soundfile
from tqdm import tqdm

import csi
from benchmarks.rows import arguments
from benchmarks.search_data import SECONDS, TRACKS, held_out, share, trained_on
from csi.channels.channel import Descriptors, channels_for
from csi.channels.melody.contours import contour_in
from csi.channels.melody.hums import hum_of
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import melodies_of
from csi.corpus.inventory import listed_entries
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import Track, grouped
from csi.library.folder import Folder
from csi.library.listings import Listing
from csi.notes import read_midi
from csi.settings import RATE, Source
from csi.synthesis.instruments import sampler

CUTS = 0, 1.5, 3  # seconds that are cut from a query, after its first sung sound
WORKS, TIMED = 200, 30
POP = {
    "across": "Across the Universe",
    "obladi": "Ob-La-Di",
    "sweethome": "Sweet Home Alabama",
    "wishyouw": "Wish You Were Here",
}


def files_of(tracks, options):
    return [midi.file_of(track, Source("midi", options.lakh), options.work / "sources") for track in tracks]


def melodies(tracks, options):
    return [melodies_of(read_midi(file)) for file in files_of(tracks, options)]


def library_of(options):
    lakh = held_out(options.manifest)[:TRACKS]
    library = csi.Library(options.work / "library")
    library.index([options.hums / "tunes", *files_of(lakh, options)])
    return library, lakh


def cut(path, start, folder):
    samples, rate = soundfile.read(path)
    soundfile.write(folder / "cut.wav", samples[round(start * rate) :], rate)
    return folder / "cut.wav"


def ranking(ranks):
    ranks = np.array(ranks)
    scores = {"top-1": (ranks == 1).mean(), "top-10": (ranks <= 10).mean(), "MRR": (1 / ranks).mean()}
    return {"queries": len(ranks)} | {name: round(value, 3) for name, value in scores.items()}


def searched(library, query, tune):
    """The tune's rank and whether it is a match; and the best other track's score, with the tune taken out."""
    rows = library.query(query, 50, hum=True)
    own = next((row for row in rows if row["path"] == str(tune)), {"rank": np.inf, "match": False})
    return own["rank"], own["match"], next((row["score"] or 0 for row in rows if row is not own), 0)


def hums(options):
    """A voice is low or high by the middle of its singer's queries, against the middle singer's."""
    large, small = library_of(options)[0], csi.Library(options.work / "tunes")
    small.index(options.hums / "tunes")
    queries = {
        path: hum_of(contour_in(path)) for path in sorted(options.hums.glob("queries/*/*.wav"))[:: options.every]
    }
    singers = grouped((path for path in queries if queries[path]), lambda path: path.parent.name)
    pitch = {name: np.median([np.median(queries[path].pitch) for path in paths]) for name, paths in singers.items()}
    results = {"pitch of each singer": {name: round(value, 1) for name, value in pitch.items()}}
    for name, library, seconds in [*(("with Lakh", large, each) for each in CUTS), ("alone", small, CUTS[1])]:
        groups = defaultdict(list)
        for path, hum in tqdm(queries.items(), disable=None):
            query = cut(path, hum.start + seconds if seconds and hum else 0, options.work)
            found = searched(library, query, (options.hums / "tunes").resolve() / f"{path.stem}.mid")
            voice = "low" if pitch[path.parent.name] <= np.median(list(pitch.values())) else "high"
            for group in "all", voice, path.parent.name:
                groups[group].append(found)
        _, matches, strangers = np.array(groups["all"]).T
        expected = (1 - strangers) ** 10 * (len(library) - 1)
        results[f"{name}, less {seconds} s"] = {
            **{group: ranking([rank for rank, *_ in found]) for group, found in sorted(groups.items())},
            "the tune is a match": share(matches > 0),
            **{f"false match at {rate:.0%}": share(expected <= rate) for rate in (RATE, 10 * RATE)},
        }
    return results


def pop(options):
    """Lakh's arrangements of these songs join a copy of the library. A match with any other track is false."""
    library_of(options)
    library = csi.Library(shutil.copytree(options.work / "library", options.work / "pop", dirs_exist_ok=True))
    tracks = [entry.track for entry in listed_entries(options.manifest)]
    library.index(files_of([each for each in tracks if Path(each.track).name.startswith((*POP.values(),))], options))
    results = {}
    for song, title in POP.items():
        ranks, right, false = [], 0, 0
        for path in tqdm(sorted((options.pop / song).glob("*.opus")), song, disable=None):
            rows = library.query(path, 50, hum=True)
            own = [row for row in rows if Path(row["path"] or "").name.startswith(title)]
            ranks.append(own[0]["rank"] if own else np.inf)
            right += any(row["match"] for row in own)
            false += any(row["match"] for row in rows if row not in own)
        results[song] = ranking(ranks) | {"its song is a match": right, "another is a match": false}
    return results


def scores(options):
    """Synthetic: one arrangement is rendered in another key, tempo and scoring. Its own file does not count."""
    library, lakh = library_of(options)
    works = dict(zip((str(file.resolve()) for file in files_of(lakh, options)), lakh, strict=True))
    alike = grouped(works, lambda path: (works[path].work, Path(path).parent))
    asked = {works[paths[0]].work: paths[0] for paths in alike.values() if len(paths) > 1}
    source, counts = Source("midi", options.lakh, seconds=SECONDS), defaultdict(list)
    for work, path in tqdm(list(islice(asked.items(), WORKS)), disable=None):
        notes = midi.notes(works[path], source, options.work / "sources")
        sound = sampler.synthesise(notes, options.work / "sources" / "bank", SECONDS)
        soundfile.write(options.work / "rendered.wav", sound, sampler.RATE)
        rows = [row for row in library.query(options.work / "rendered.wav", 20) if row["path"] != path]
        right = [row["path"] in works and works[row["path"]].work == work for row in rows]
        counts["another arrangement first"].append(right[0])
        counts["first, and a match"].append(right[0] and rows[0]["match"])
        counts["a match of another title"].append(
            any(row["match"] and not own for row, own in zip(rows, right, strict=True))
        )
    return {name: share(flags) for name, flags in counts.items()}


def tenfold(options, count):
    """Lakh's melodies, and then the same upside down and backwards in pitch. It has nothing else to search by."""
    library = csi.Library(options.work / "tenfold")
    if len(library) < count:
        written = melodies([*held_out(options.manifest), *trained_on(options.manifest)], options)
        with (folder := Folder(options.work / "tenfold")).writing(may_create=True) as store, store.writing():
            [melody] = channels_for("hum", store.facts(), lambda: folder.model)
            for number in tqdm(range(count), disable=None):
                notes = written[number % len(written)].copy()
                notes["pitch"] = [notes["pitch"], 127 - notes["pitch"], notes["pitch"][::-1]][number // len(written)]
                listing = Listing(Track(str(number), "", Path(f"/made/{number}.mid")), 0, "", "")
                store.add(listing, [melody], Descriptors(0, {melody.name: melodies_from(notes, [], melody.encoder)}))
    return options.work / "tenfold"


def seconds_of(function, *given, **named):
    start = time.perf_counter()
    function(*given, **named)
    return time.perf_counter() - start


def timed(folder, queries):
    library = csi.Library(folder)
    first, *others = (seconds_of(library.query, query, hum=True) for query in queries)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"tracks": len(library), "first query, s": first, "query, s": np.median(others), "peak GB": peak}


def speed(options):
    library, queries = library_of(options)[0], sorted(options.hums.glob("queries/*/*.wav"))
    rows = []
    for folder in options.work / "library", tenfold(options, 10 * len(library)):
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            rows.append(fresh.submit(timed, folder, queries[:: len(queries) // TIMED]).result())
    torch = np.median([seconds_of(subprocess.run, [sys.executable, "-c", "import torch"]) for _ in range(5)])
    return {
        "libraries": rows,
        "over import torch": round(rows[0]["query, s"] / torch, 2),
        "tenfold over the first": round(rows[1]["query, s"] / rows[0]["query, s"], 2),
    }


if __name__ == "__main__":
    commands, parser = {"hums": hums, "pop": pop, "scores": scores, "speed": speed}, arguments(__doc__, every=1)
    parser.add_argument("command", choices=commands)
    parser.add_argument("work", type=Path)
    for name in "lakh", "manifest", "hums":
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--pop", type=Path)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print(json.dumps(commands[options.command](options), indent=1))
