"""The extraction step: fill one job's share of the shards with what they lack.

A shard is the unit of work. It is committed as soon as its tracks are done, so a killed job repeats one shard at most.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from csi.corpus.tracks import Track, read_catalogue
from csi.errors import Damaged, UnusableAudio
from csi.features.compute import Outcome, compute_many
from csi.features.degradations import Degradation
from csi.features.layout import open_store
from csi.features.stamps import FeatureNeeds, wanted, write_stamp
from csi.settings import Feature, Recipe
from csi.storage.shards import SHARDS, ShardStore, shard_of

log = logging.getLogger(__name__)

Stores = dict[Feature, ShardStore]
Pending = dict[str, tuple[Track, set[Feature]]]  # by key; tracks with the same audio share one


def extract(
    catalogue: Path,
    needs: FeatureNeeds,
    recipe: Recipe,
    folder: Path,
    job: int,
    jobs: int,
    threads: int,
    stamp: Path,
    degradation: Degradation | None = None,
) -> None:
    """Extract into the shards whose number is `job` modulo `jobs`. Only a query is given a `degradation`."""
    stores = {feature: open_store(folder, feature, recipe) for feature in wanted(needs)}
    owned = range(job, SHARDS, jobs)
    needed: dict[int, Pending] = defaultdict(dict)
    for entry in read_catalogue(catalogue):
        if degradation and entry.track.role == "reference":
            continue
        if entry.key and (number := shard_of(entry.key)) in owned:
            _, features = needed[number].setdefault(entry.key, (entry.track, set()))
            features.update(wanted(needs, entry))
    lacking = {number: _lacking(stores, number, needed[number]) for number in owned}

    queue = [(track, sorted(features)) for pending in lacking.values() for track, features in pending.values()]
    with (
        closing(compute_many(queue, recipe, threads, degradation)) as results,
        tqdm(total=len(queue), desc="extracting", unit="track", disable=None) as progress,
    ):
        for number, pending in lacking.items():
            _fill(stores, number, pending, results, progress)
    log.info("decoded %d tracks", len(queue))
    write_stamp(stamp, folder, needs, recipe, owned)


def _fill(stores: Stores, number: int, pending: Pending, results: Iterator[Outcome], progress: tqdm) -> None:
    """Write the next result for each pending track into one shard of each of its features."""
    touched = sorted({feature for _, features in pending.values() for feature in features})
    with ExitStack() as stack:
        writers = {feature: stack.enter_context(stores[feature].extending(number)) for feature in touched}
        for key, (track, features) in pending.items():
            result = next(results)
            if isinstance(result, UnusableAudio):
                log.warning("skipped %s: %s", track.path, result)
            for feature in features:
                writers[feature].add(key, result if isinstance(result, UnusableAudio) else result[feature])
            progress.update()


def _lacking(stores: Stores, number: int, needed: Pending) -> Pending:
    """What is not settled in one shard. A damaged file is removed, and so lacks all."""
    lacking: Pending = {}
    for feature, store in stores.items():
        with store:
            try:
                store.verify(number)
            except Damaged:
                log.warning("%s is damaged; rebuilding it", store.path(number))
                store.forget(number)
                store.path(number).unlink(missing_ok=True)
            for key, (track, features) in sorted(needed.items()):
                if feature in features and not store.settled(key):
                    lacking.setdefault(key, (track, set()))[1].add(feature)
    return lacking
