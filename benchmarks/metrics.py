"""Exact scores, all against all, beside a full sort and a Python loop over each query's ranking.

    python -m benchmarks.metrics [--tracks 10547] [--large 100000]

The embeddings are synthetic: 300 values around a centre for each work, with about 6 versions a work and enough noise
for a MAP like a trained model's. Both sides include the product that gives the cosines, and get the same cores.
"""

import sys

import numpy as np

from benchmarks.rows import arguments, report, row, stopwatch, timed
from csi.metrics.ranking import cosine, rank

BLOCK = 1_024  # the baseline's queries in one product


def embeddings(tracks):
    random = np.random.default_rng(0)
    works = np.arange(tracks).repeat(1 + random.geometric(0.2, tracks))[:tracks]
    vectors = random.standard_normal((works[-1] + 1, 300), np.float32)[works]
    vectors += random.uniform(1, 3, (tracks, 1)).astype(np.float32) * random.standard_normal(vectors.shape, np.float32)
    return vectors, list(map(str, works))


def ours(vectors, works):
    found = rank(cosine(vectors), works, ["both"] * len(works))
    return np.stack([found.average_precision, found.precision_at_10, found.first_rank], 1)


def plain(vectors, works):
    """It takes our cosines, since two products may round differently. A tie ranks the other work first."""
    similarity, labels, scores = cosine(vectors), np.unique(works, return_inverse=True)[1], []
    for first in range(0, len(works), BLOCK):
        queries = np.arange(first, min(first + BLOCK, len(works)))
        for query, cosines in zip(queries, similarity(queries), strict=True):
            same = labels == labels[query]
            order = np.argsort(-cosines.astype(np.float64) + 1e-13 * same)
            ranks = []
            for place, relevant in enumerate(same[order[order != query]].tolist(), 1):
                if relevant:
                    ranks.append(place)
            if ranks:
                precision = sum(found / place for found, place in enumerate(ranks, 1)) / len(ranks)
                scores.append((precision, sum(place <= 10 for place in ranks) / 10, ranks[0]))
    return np.array(scores)


def main():
    options = arguments(__doc__, tracks=10_547, large=100_000).parse_args()
    script = f"from benchmarks.metrics import embeddings, ours; ours(*embeddings({options.large}))"
    large, _, megabytes = timed(sys.executable, "-c", script)  # first: a child's peak starts from its parent's size
    data = embeddings(options.tracks)
    expected, slow = stopwatch(plain, *data)
    runs = [stopwatch(ours, *data) for _ in range(5)]
    quick, same = np.median([seconds for _, seconds in runs]), np.allclose(runs[0][0], expected, 0, 1e-12)
    product = stopwatch(np.matmul, data[0], data[0].T.copy())[1]
    condition = f"{'identical' if same else 'DIFFERENT'}; {options.large:,} tracks in {megabytes:,.0f} MB"
    work, baseline = f"exact metrics, {options.tracks:,} synthetic tracks", "a full sort and a Python loop"
    seconds = {"baseline": slow, "ours": quick, "the product alone": product, "large": large}
    report(
        [row(work, baseline, slow / quick, least=20, condition=condition, holds=same and megabytes < 2_000)],
        seconds={name: round(value, 2) for name, value in seconds.items()},
        map=round(expected[:, 0].mean(), 3),
    )


if __name__ == "__main__":
    main()
