"""Which of a data set's tracks can be had: their audio is on disk, or it can be downloaded or rendered.

It uses no network and opens no audio. A list that has yet to be fetched or rendered is estimated from its usual size.
"""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

from csi.audio import EXTENSIONS
from csi.corpus.downloading.audio_files import audio_files, locate
from csi.corpus.downloading.fetch import NotFetched, offline
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.inventory import listed_entries
from csi.corpus.sources import kind_of, list_tracks
from csi.corpus.tracks import Entry, Track
from csi.corpus.walk import walk
from csi.planning import places
from csi.planning.plan import Plan
from csi.settings import CROPS_A_SONG, Download, Run, Selection, Source
from csi.storage.video_ids import video_id

USUAL_PARTS = ("train", "test", "val") + ("train",) * 7  # in this order, so that a small set has each

Standing = Literal["on_disk", "to_download", "unobtainable"]


class Shelf:
    """What a set's folders and its ledger say of a track."""

    def __init__(self, source: Source, audio: Path, settings: Download) -> None:
        self.held, self.ledger, self.settings = audio_files(source, audio), read_ledger(audio), settings

    def standing(self, track: Track) -> Standing:
        if path := locate(track, self.held):
            return "on_disk" if path != track.path or path.is_file() else "unobtainable"
        record = self.ledger.get(video_id(track.url))
        is_open = track.url and self.settings.enabled and (not record or record.is_open(self.settings))
        return "to_download" if is_open else "unobtainable"


@dataclass
class Supply:
    """Of one data set."""

    entries: list[Entry]
    listed: bool  # else the entries are made up, as many as the set usually has
    standings: list[Standing]  # of each entry
    own_files: list[str] = field(default_factory=list)  # the recordings in the set's `audio` folder
    matched: int | None = None  # how many of those are a listed track's

    def within(self, *selections: Selection, standing: Standing | None = None) -> list[Entry]:
        """The tracks of these parts that have that standing or, without one, all that can be had."""
        kept = (standing,) if standing else ("on_disk", "to_download")
        pairs = zip(self.entries, self.standings, strict=True)
        return [entry for entry, its in pairs if its in kept and entry.within(*selections)]

    def videos_to_download(self, *selections: Selection) -> int:
        due = self.within(*selections, standing="to_download")
        return len({video_id(entry.track.url) for entry in due}) if self.listed else len(due)


def stored_entries(name: str) -> list[Entry] | None:
    return listed_entries(places.manifest(name)) if places.manifest(name).exists() else None


def local_entries(plan: Plan, name: str) -> list[Entry] | None:
    """The set's tracks under today's settings, where they can be listed at once; else as the last run listed them."""
    dataset = plan.config.datasets[name]
    if not kind_of(dataset).rendered:
        exclude = [path for path in map(places.manifest, dataset.exclude) if path.exists()]
        with tempfile.TemporaryDirectory() as scratch, offline(), suppress(NotFetched):
            manifest = Path(scratch, "manifest.csv")
            list_tracks(dataset.source, places.cache(name), exclude, manifest, places.audio(plan.config, name))
            return listed_entries(manifest)
    return stored_entries(name)


def usual_entries(plan: Plan, name: str) -> list[Entry]:
    size = plan.config.datasets[name].usual_size or 0
    folds = plan.splits.folds(name)
    usual = [
        dict.fromkeys(("official", "unseen", "seen"), part)
        | {each: "test" if each == own else "train" for each in folds}
        for own in folds or [""]
        for part in USUAL_PARTS
    ]
    return list(islice(cycle(Entry(Track("", ""), parts) for parts in usual), size))


def _guessed(count: int, files: int, settings: Download) -> Iterable[Standing]:
    """Until a list of videos is known, every file is taken to be one of its tracks."""
    rest: Standing = "to_download" if settings.enabled else "unobtainable"
    return ("on_disk" if number < files else rest for number in range(count))


def supply_of(plan: Plan, name: str, listed: list[Entry] | None) -> Supply:
    source, settings = plan.config.datasets[name].source, plan.config.download
    kind, entries = kind_of(source), listed or usual_entries(plan, name)
    if kind.rendered or not (listed or kind.videos):  # it is played, or comes whole in an archive
        return Supply(entries, bool(listed), ["on_disk" for _ in entries])
    shelf = Shelf(source, places.audio(plan.config, name), settings)
    own = {file.path: relative for relative, file in walk(source.audio, EXTENSIONS)} if source.audio else {}
    if not listed:
        standings = _guessed(len(entries), len(own) + len(shelf.held.downloaded), settings)
        return Supply(entries, False, list(standings), list(own.values()))
    matched = len({locate(entry.track, shelf.held) for entry in entries} & set(map(Path, own))) if own else 0
    return Supply(entries, True, [shelf.standing(entry.track) for entry in entries], list(own.values()), matched)


def training_tracks(plan: Plan, supplies: dict[str, Supply]) -> dict[str, int]:
    """For each run that trains, the crops of each length in an epoch."""
    counted: dict[tuple[str, Selection, str], int] = {}

    def count(run: Run) -> int:
        assert run.train and run.split
        key = _, part, source = run.train, Selection(run.split, "train"), run.training.input
        if key not in counted and source == "notes":
            counted[key] = CROPS_A_SONG * sum(entry.within(part) for entry in usual_entries(plan, run.train))
        elif key not in counted:
            counted[key] = len(supplies[run.train].within(part))
        return counted[key]

    return {name: count(run) for name, run in plan.runs.items() if run.trains}
