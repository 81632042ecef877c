"""The outputs that do not stand for the side files behind them. A run begins by removing them."""

from collections.abc import Iterator
from pathlib import Path

from csi.corpus.downloading.download import in_doubt
from csi.features.layout import NOTES_FAMILY
from csi.features.stamps import stamp_holds
from csi.planning import places
from csi.planning.jobs.sets import cover_set
from csi.planning.plan import Plan
from csi.settings import Selection, Source
from csi.singing.catalogue import open_clips, worth_retrying


def _has_changed(shards: Path, catalogue: Path) -> bool:
    return catalogue.exists() and (not shards.exists() or shards.stat().st_mtime > catalogue.stat().st_mtime)


def _of_covers(plan: Plan, name: str) -> Iterator[Path]:
    """The records of audio that has gone, and of shards that have changed or lack a feature that is needed."""
    data = cover_set(plan, name)
    if not data.has_folders:
        yield places.prepared(name)
    if not data.audio.exists():
        yield from (places.rendered(name), places.downloaded(name))
    elif in_doubt(data.manifest, plan.wanted(name), data.source, data.audio):
        yield places.downloaded(name)
    present = set(data.stamps[0].parent.glob("[0-9]*.json"))
    divided_otherwise = not present <= set(data.stamps)
    for stamp in present:
        if divided_otherwise or not stamp_holds(stamp, data.features, data.needs, data.recipe):
            yield stamp
    for each in plan.degradations.values():
        stamp = places.degraded_stamp(name, each.name)
        if not stamp_holds(stamp, each.folder(data.features), plan.degraded_needs(name), data.recipe):
            yield stamp


def _of_singing(plan: Plan, name: str, rate: int) -> Iterator[Path]:
    catalogue, sung = places.sung_catalogue(name, rate), places.sung(name)
    shards = open_clips(places.features(plan.config, sung), rate).folder
    if _has_changed(shards, catalogue) or worth_retrying(catalogue):
        yield catalogue
    videos, audio = places.cache(sung) / "videos.csv", places.audio(plan.config, sung)
    if in_doubt(videos, [Selection("official", "all")], Source("manifest"), audio):
        yield places.sung_downloaded(name)


def stale_outputs(plan: Plan) -> set[Path]:
    stale = set(filter(Path.is_file, places.FETCHED.rglob("*")))  # a cache may be emptied at any time
    for name in plan.needs:
        stale.update(_of_covers(plan, name))
    for name, rate in plan.singing.prepared:
        stale.update(_of_singing(plan, name, rate))
    for name in plan.config.datasets:
        if _has_changed(places.features(plan.config, name) / NOTES_FAMILY, places.notes(name)):
            stale.add(places.notes(name))
    return stale
