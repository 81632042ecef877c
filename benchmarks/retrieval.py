"""A library's search beside exact FAISS search, among synthetic tracks.

    python -m benchmarks.retrieval AUDIO_FOLDER [--tracks 1000000] [--queries 20] [--keep FOLDER]

The queries are the folder's recordings, as `starter` embeds them. None of their versions is in the library, so the ten
best tracks are close to the rest and hard to pick. A library track has the 41 segments of four minutes. Each is a
blend of the segments of two songs, in shares drawn for the track, plus noise of about half its length. The songs are
the cohort in `starter`'s weights, which are embeddings of rendered Lakh works. A million tracks take 20 GB of TMPDIR.

Recall is of the ten best by matching every track in full. The baseline is `faiss.knn` over all float32 segments, for
the first queries. They would take 42 GB, so it runs block by block, and only its calls are timed. Our time is a whole
search by segments: candidates, reading them from disk, and matching. Both have their index in memory, and our tracks
start outside the page cache.
"""

import os
import resource
import shutil
import tempfile
import zlib
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from tqdm import tqdm

import csi
from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row, stopwatch
from csi.channels.candidates import NEIGHBOURS, encode, neighbours, sampled
from csi.channels.channel import Descriptors
from csi.channels.query import Query
from csi.channels.recordings import embed_files
from csi.channels.segments.scores import Stack, segment_scores
from csi.corpus.tracks import Track
from csi.library.folder import Folder
from csi.library.indexing import add_tracks
from csi.library.listings import Listing
from csi.metrics.ranking import unit_rows

SEGMENTS, BLOCK, K = 41, 2_048, 10
PASSAGES, NOISE = 7, 0.5  # a cohort song has about so many rows; against a segment's length
EXACT_QUERIES = 2


def blocks(cohort, weights, tracks):
    """Arrays of (tracks, segments, size). A song's passages each last three segments, and then come round again."""
    random = np.random.default_rng(0)
    noise = NOISE * unit_rows(random.standard_normal((1 << 16, cohort.shape[1])))
    for first in range(0, tracks, BLOCK):
        count = min(BLOCK, tracks - first)
        share = random.uniform(0, 1, (count, 1, 1)).astype(np.float32)
        a, b = random.integers(len(cohort) - PASSAGES, size=(2, count, 1)) + np.arange(PASSAGES)
        passages = unit_rows((share * cohort[a] + (1 - share) * cohort[b]).reshape(-1, cohort.shape[1]))
        rows = passages.reshape(count, PASSAGES, -1)[:, np.arange(SEGMENTS) // 3 % PASSAGES]
        rows += noise[random.integers(len(noise), size=(count, SEGMENTS))]
        rows *= random.choice(weights, (count, 1, 1)) / np.float32(np.hypot(1, NOISE))
        yield rows


def index_of(folder, store):
    [segments] = [channel for channel in Folder(folder).channels(store) if channel.name == "segments"]
    return segments.index(store)


def loaded(folder, store, held):
    (index := index_of(folder, store)).load(held)
    return index


def search(index, vectors):
    return list(index.search(Query([index.channel], Descriptors(240, {"segments": vectors})), K, ()).candidates)


def fill(index, generated, queries):
    """Returns the ids of each query's true ten."""
    scores, store = [], index.library
    for rows in generated:
        with store.writing():
            names = range(len(scores) * BLOCK, len(scores) * BLOCK + len(rows))
            listings = (Listing(Track(str(name), "", Path(f"/{name}.mp3")), 240, "", "") for name in names)
            tracks = [(each, Descriptors(240, {"segments": own})) for each, own in zip(listings, rows, strict=True)]
            add_tracks(store, [index.channel], tracks)
            index.refit()
        stack = Stack(rows.reshape(-1, rows.shape[2]), np.full(len(rows), SEGMENTS))
        scores.append([segment_scores(query, stack) for query in queries])
    return np.argsort(-np.concatenate(scores, axis=1))[:, :K] + 1


def exact_seconds(generated, queries):
    """A query's mean."""
    exact = partial(faiss.knn, k=NEIGHBOURS, metric=faiss.METRIC_INNER_PRODUCT)
    spent = (stopwatch(exact, query, rows.reshape(-1, query.shape[1]))[1] for rows in generated for query in queries)
    return sum(spent) / len(queries)


def forget(path):
    """Takes a file out of the page cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main():
    parser = arguments(__doc__, tracks=1_000_000, queries=20)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which the library stays, for the next run")
    options, model = parser.parse_args(), csi.load_model()
    queries = [
        each.embedded.vectors
        for each in embed_files(model, [Track("", "", p) for p in spread(options.folder, options.queries)], "segments")
    ]
    weights = np.linalg.norm(np.concatenate(queries), axis=1)
    cohort = unit_rows(model.whitening.cohort.numpy().astype(np.float32))

    def generated():
        made = blocks(cohort, weights[weights > 0], options.tracks)
        return tqdm(made, total=-(-options.tracks // BLOCK), disable=None)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch, f"{options.tracks}-{zlib.crc32(weights)}")
        if not (truth := folder / "truth.npy").exists():
            shutil.rmtree(folder, ignore_errors=True)
            with Folder(folder).writing(may_create=True) as store:
                np.save(truth, fill(index_of(folder, store), generated(), queries))
        best, store = np.load(truth), Folder(folder).store()
        exact = exact_seconds(generated(), queries[:EXACT_QUERIES])
        index, loading = stopwatch(loaded, folder, store, True)
        forget(store.path)
        hits, seconds = zip(*(stopwatch(search, index, query) for query in queries), strict=True)
        cached = [stopwatch(search, index, query)[1] for query in queries[:EXACT_QUERIES]]
        codes = [sampled(encode(query, index.centre)) for query in queries[:EXACT_QUERIES]]
        scanned = [stopwatch(neighbours, each, iter(index.blocks or ()), NEIGHBOURS)[1] for each in codes]
        forget(store.path)
        streamed = stopwatch(lambda: search(loaded(folder, store, False), queries[0]))[1]
        gigabytes = store.path.stat().st_size / 1e9
    recalls = [np.isin(wanted, found).mean() for wanted, found in zip(best, hits, strict=True)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024e-6
    ours, recall = np.mean(seconds[:EXACT_QUERIES]), np.mean(recalls)
    work, condition = (
        f"search in {options.tracks:,} synthetic tracks",
        f"recall at 10 of {recall:.3f}, in {peak:.1f} GB",
    )
    times = {
        "exact": exact,
        "ours": ours,
        "ours, again from the page cache": np.mean(cached),
        "ours, the scan of the codes alone": np.mean(scanned),
        "ours, all queries": np.mean(seconds),
        "loading": loading,
        "one, from disk": streamed,
    }
    report(
        [
            row(
                work,
                "exact FAISS search",
                exact / ours,
                least=12,
                condition=condition,
                holds=recall >= 0.95 and peak < 4,
            )
        ],
        seconds={name: round(value, 3) for name, value in times.items()},
        recalls=recalls,
        gigabytes=round(gigabytes, 2),
    )


if __name__ == "__main__":
    main()
