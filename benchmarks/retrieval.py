"""A library's search beside exact FAISS search, among synthetic tracks.

    python -m benchmarks.retrieval AUDIO_FOLDER [--tracks 1000000] [--queries 20]

The queries are the folder's recordings, as `starter` embeds them. None of their versions is in the library, so the ten
best tracks are close to the rest and hard to pick. A library track has the 41 segments of four minutes. Each is a
blend of the segments of two songs, in shares drawn for the track, plus noise of about half its length. The songs are
the cohort in `starter`'s weights, which are embeddings of rendered Lakh works. A million tracks take 15 GB of TMPDIR.

Recall is of the ten best by matching every track in full. The baseline is `faiss.knn` over all float32 segments, for
the first queries. They would take 42 GB, so it runs block by block, and only its calls are timed. Our time is a whole
search: candidates, reading them from disk, matching and verdicts. Both have their index in memory.
"""

import tempfile
from pathlib import Path

import faiss
import numpy as np
from tqdm import tqdm

import csi
from benchmarks.recordings import spread
from benchmarks.rows import arguments, report, row, stopwatch
from csi.corpus.tracks import Track
from csi.metrics.ranking import unit_rows
from csi.models.recordings import hear
from csi.search.candidates import NEIGHBOURS, encode
from csi.search.matching import Stack, segment_scores
from csi.search.retrieval import SETTLED, Searcher, refit
from csi.search.store import Listing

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


def fill(store, generated, queries):
    """Returns each query's true scores, by id less one, and a query's seconds by FAISS and by matching in full."""
    scores, exact, centre = [], np.zeros(2), np.zeros(store.size, np.float32)
    for rows in generated:
        with store.writing():
            names = range(len(scores) * BLOCK, len(scores) * BLOCK + len(rows))
            listings = (Listing(Track(str(name), "", Path(f"/{name}")), 240, "", "") for name in names)
            ids = [store.add(*each) for each in zip(listings, rows, strict=True)]
            store.recode(dict(zip(ids, np.split(encode(rows.reshape(-1, store.size), centre), len(ids)), strict=True)))
            if store.facts()["fitted_on"] < SETTLED:
                refit(store)
                centre = np.array(store.facts()["centre"], np.float32)
        stack = Stack(rows.reshape(-1, store.size), np.full(len(rows), SEGMENTS))
        found, seconds = zip(*(stopwatch(segment_scores, query, stack) for query in queries), strict=True)
        scores.append(found)
        for query, matching in zip(queries[:EXACT_QUERIES], seconds, strict=False):
            exact += stopwatch(faiss.knn, query, stack.vectors, NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)[1], matching
    return np.concatenate(scores, axis=1), exact / len(queries[:EXACT_QUERIES])


def main():
    parser = arguments(__doc__, tracks=1_000_000, queries=20)
    parser.add_argument("folder", type=Path)
    options, model = parser.parse_args(), csi.load_model()
    queries = [
        each.vectors for each in hear(model, [Track("", "", p) for p in spread(options.folder, options.queries)])
    ]
    weights = np.linalg.norm(np.concatenate(queries), axis=1)
    generated = blocks(
        unit_rows(model.commonplace.cohort.numpy().astype(np.float32)), weights[weights > 0], options.tracks
    )
    with tempfile.TemporaryDirectory() as scratch, csi.Library(Path(scratch, "library"))._as_writer() as (store, _):
        truth, (exact, matching) = fill(
            store, tqdm(generated, total=-(-options.tracks // BLOCK), disable=None), queries
        )
        searcher, loading = stopwatch(Searcher, store, True)
        hits, seconds = zip(*(stopwatch(searcher.search, query, K) for query in queries), strict=True)
        streamed = stopwatch(lambda: Searcher(store, many=False).search(queries[0], K))[1]
        gigabytes = store.path.stat().st_size / 1e9
    best = np.argsort(-truth)[:, :K] + 1
    recalls = [np.isin(wanted, [hit.id for hit in found]).mean() for wanted, found in zip(best, hits, strict=True)]
    ours, recall = np.mean(seconds[:EXACT_QUERIES]), np.mean(recalls)
    work, condition = f"search in {options.tracks:,} synthetic tracks", f"recall at 10 of {recall:.3f}"
    times = {
        "exact": exact,
        "matching every track": matching,
        "ours": ours,
        "ours, all queries": np.mean(seconds),
        "loading": loading,
        "one, from disk": streamed,
    }
    report(
        [row(work, "exact FAISS search", exact / ours, least=10, condition=condition, holds=recall >= 0.95)],
        seconds={name: round(value, 3) for name, value in times.items()},
        recalls=recalls,
        gigabytes=round(gigabytes, 2),
    )


if __name__ == "__main__":
    main()
