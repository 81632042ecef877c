"""Bringing a library's store up to date with the files that were named."""

import logging
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csi.corpus.inputs import MANIFEST_SUFFIXES, Names, listed, named_tracks
from csi.corpus.walk import stamp
from csi.errors import UnusableAudio
from csi.library.candidates import encode
from csi.library.retrieval import refit
from csi.library.store import Listing, Store, place

if TYPE_CHECKING:
    from csi.models.model import Model

Named = dict[str, Listing]  # by place
Waiting = list[tuple[int, Listing]]  # tracks to hear, each with the id of its earlier entry, or 0

log = logging.getLogger(__name__)


def named_listings(audio: Names, may_be_empty: bool) -> tuple[Named, Collection[str]]:
    """The tracks, and the files, folders and manifests that named them."""
    named: Named = {}
    sources = {str(Path(name).expanduser().resolve()): name for name in listed(audio)}
    for source, name in sources.items():
        for track in named_tracks([name], may_be_empty=may_be_empty):
            assert track.path
            path = track.path.parent.resolve() / track.path.name
            track = replace(track, path=path)
            named.setdefault(place(track), Listing(track, 0, stamp(path), source))
    return named, sources


def _gone(stored: dict[int, Listing], named: Named, sources: Collection[str]) -> set[int]:
    return {
        number
        for number, old in stored.items()
        if not (old.track.path and old.track.path.exists()) or (old.source in sources and place(old.track) not in named)
    }


def _changed(store: Store, stored: dict[int, Listing], named: Named) -> Waiting:
    """The new and changed tracks. The others take their labels from a manifest that names them."""
    known, waiting = {place(old.track): (number, old) for number, old in stored.items()}, []
    for where, new in named.items():
        number, old = known.get(where, (0, None))
        if not old or old.stamp != new.stamp:
            waiting.append((number, new))
            continue
        new = new._replace(seconds=old.seconds)
        # A path typed in another way, or a folder around a manifest's files, relabels nothing.
        if new != old and Path(new.source).suffix.lower() in MANIFEST_SUFFIXES:
            store.relist(number, new)
    return waiting


def update(store: Store, model: "Model", named: Named, sources: Collection[str], prune: bool) -> dict[str, int]:
    """Each track is one transaction. Returns counts."""
    from threadpoolctl import threadpool_limits

    from csi.embedding.recordings import hear

    with store.writing():
        stored = store.listings()
        gone = _gone(stored, named, sources) if prune else set()
        for number in sorted(gone):
            log.info("Dropped %s", stored[number].track.path)
        store.drop(gone)
        waiting, centre = _changed(store, stored, named), np.array(store.facts()["centre"], np.float32)
    counts = Counter(added=0, refreshed=0, unchanged=len(named) - len(waiting), dropped=len(gone), skipped=0)
    # Every core has a track, and NumPy's spare threads would spin after each small product.
    with threadpool_limits(1, "blas"), closing(hear(model, [new.track for _, new in waiting])) as results:
        for (number, new), heard in zip(waiting, results, strict=True):
            earlier = {number} - {0} - gone
            with store.writing():
                if isinstance(heard, UnusableAudio):
                    kept = ". Its earlier entry stays until pruned." if earlier and not prune else ""
                    log.warning("Skipped %s: %s%s", new.track.path, heard, kept)
                    store.drop(earlier if prune else ())
                    counts.update(skipped=1, dropped=len(earlier) * prune)
                else:
                    store.drop(earlier)
                    added = store.add(new._replace(seconds=heard.seconds), heard.vectors)
                    store.recode({added: encode(heard.vectors, centre)})
                    counts["refreshed" if number else "added"] += 1
    with store.writing():
        refit(store)
        return {"tracks": store.count(), **counts}
