"""The step after extraction: the catalogue that models read, and the list of lost tracks."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from csi.corpus.tracks import Entry, read_catalogue, write_catalogue
from csi.errors import CsiError
from csi.features.layout import open_store
from csi.features.stamps import wanted
from csi.settings import Recipe, Selection
from csi.storage.tables import write_csv

log = logging.getLogger(__name__)


def collect(
    catalogue: Path,
    needs: dict[str, list[Selection]],
    recipe: Recipe,
    folder: Path,
    max_lost: float,
    output: Path,
    lost: Path,
) -> None:
    """Fail if over `max_lost` of the needed tracks that should have audio are lost. Dead links do not count."""
    failures: dict[str, str] = {}  # by track
    seconds: dict[str, float] = {}
    for feature in wanted(needs):
        with open_store(folder, feature, recipe) as store:
            for entry in read_catalogue(catalogue):
                if not entry.key or feature not in wanted(needs, entry):
                    continue
                if reason := store.failure(entry.key):
                    failures.setdefault(entry.track.track, reason)
                elif feature == "cqt":
                    seconds[entry.key] = float(store.read(entry.key, "seconds")[0])
                else:
                    store.length(entry.key, feature)  # raises if the shard lacks it

    def final() -> Iterator[Entry]:
        for entry in read_catalogue(catalogue):
            track = entry.track
            if not wanted(needs, entry):
                yield replace(entry, key="")
            elif track.track in failures:
                yield replace(entry, key="", problem=failures[track.track], lost=True)
            elif entry.key in seconds:
                columns = {**track.columns, "seconds": f"{seconds[entry.key]:.3f}"}
                yield replace(entry, track=replace(track, columns=columns))
            else:
                yield entry

    rows, usable = [], 0
    for entry in final():
        usable += bool(entry.key)
        if entry.lost and wanted(needs, entry):
            track = entry.track
            rows.append({"track": track.track, "work": track.work, "path": track.path or "", "reason": entry.problem})
    write_csv(lost, ["track", "work", "path", "reason"], rows)
    if rows:
        expected = usable + len(rows)
        first = f"{rows[0]['path'] or rows[0]['track']} ({rows[0]['reason']})"
        summary = f"{len(rows)} of {expected} tracks cannot be used, such as {first}; {lost} lists them."
        if len(rows) / expected > max_lost:
            raise CsiError(f"{summary}\nMend or remove them, or raise features.max_lost, now {max_lost:g}.")
        log.warning(summary)
    write_catalogue(output, final())
