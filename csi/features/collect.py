"""The step after extraction: the catalogue that models read, and the list of lost tracks."""

import logging
from dataclasses import replace
from pathlib import Path

from csi.corpus.tracks import Entry, read_catalogue, write_catalogue
from csi.errors import CsiError
from csi.features.layout import array_of, open_store
from csi.features.prepared import PREPARED_FILE, Prepared, write_prepared
from csi.features.stamps import FeatureNeeds, wanted
from csi.settings import Feature, Recipe
from csi.storage.shards import ShardStore
from csi.storage.tables import write_csv

log = logging.getLogger(__name__)


def collect(
    catalogue: Path,
    needs: FeatureNeeds,
    recipe: Recipe,
    folder: Path,
    max_lost: float,
    output: Path,
    lost: Path,
    prepared: Prepared | None = None,
) -> None:
    """Fail if over `max_lost` of the needed tracks that should have audio are lost. Dead links do not count."""
    entries = [entry if wanted(needs, entry) else replace(entry, key="") for entry in read_catalogue(catalogue)]
    for feature in wanted(needs):
        with open_store(folder, feature, recipe) as store:
            for index, entry in enumerate(entries):
                if entry.key and feature in wanted(needs, entry):
                    entries[index] = _after_extraction(entry, feature, store)

    rows = [
        {"track": entry.track.track, "work": entry.track.work, "path": entry.track.path or "", "reason": entry.problem}
        for entry in entries
        if entry.lost and wanted(needs, entry)
    ]
    write_csv(lost, ["track", "work", "path", "reason"], rows)
    if rows:
        expected = len(rows) + sum(1 for entry in entries if entry.key)
        first = f"{rows[0]['path'] or rows[0]['track']} ({rows[0]['reason']})"
        summary = f"{len(rows)} of {expected} tracks cannot be used, such as {first}; {lost} lists them."
        if len(rows) / expected > max_lost:
            raise CsiError(f"{summary}\nMend or remove them, or raise features.max_lost, now {max_lost:g}.")
        log.warning(summary)
    write_catalogue(output, entries)
    if prepared:
        write_prepared(output.with_name(PREPARED_FILE), prepared)


def _after_extraction(entry: Entry, feature: Feature, store: ShardStore) -> Entry:
    """The entry marked as lost if the feature failed. The CQT also tells its duration."""
    if reason := store.failure(entry.key):
        return replace(entry, key="", problem=reason, lost=True)
    store.length(entry.key, array_of(feature))  # raises if the shard lacks it
    if feature != "cqt":
        return entry
    seconds = float(store.read(entry.key, "seconds")[0])
    return replace(entry, track=replace(entry.track, columns={**entry.track.columns, "seconds": f"{seconds:.3f}"}))
