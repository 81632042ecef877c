"""What indexing would change in a library. Working that out writes nothing, and needs no model."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from csi.audio.contents import READER
from csi.corpus.inputs import AUDIO_OR_MIDI, MANIFEST_SUFFIXES, Names, as_path, listed, tracks_by_name
from csi.corpus.recordings import recordings_under
from csi.corpus.tracks import grouped
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError, UnusableAudio
from csi.library.albums import with_works
from csi.library.identities import audio_of, identify, read_files
from csi.library.listings import Listing, place
from csi.notes import is_midi

Named = dict[str, Listing]  # by place


class Arrival(NamedTuple):
    """A track whose entry has to be written."""

    listing: Listing
    earlier: int | None  # the entry that it replaces
    outcome: str  # added, refreshed or upgraded


@dataclass
class Changes:
    old: Mapping[int, Listing]
    outdated: Collection[int]  # entries that have to be read again
    relisted: dict[int, Listing] = field(default_factory=dict)  # the same audio, with another path, stamp or label
    dropped: list[int] = field(default_factory=list)
    arrivals: list[Arrival] = field(default_factory=list)
    unusable: list[tuple[Arrival, UnusableAudio]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # of the tracks that are no arrivals
    folders: Counter[str] = field(default_factory=Counter)  # how many were taken for different songs, and for one work


def named_listings(audio: Names, may_be_empty: bool, solo: bool) -> tuple[Named, Collection[str]]:
    """The tracks, and the files, folders and manifests that named them."""
    named: Named = {}
    sources = {str(as_path(name).resolve()): name for name in listed(audio)}
    for source, tracks in zip(sources, tracks_by_name(sources.values(), may_be_empty, AUDIO_OR_MIDI), strict=True):
        for track in tracks:
            assert track.path
            track = replace(track, path=settled(track.path))
            stamp = size_and_time(track.path or "")
            named.setdefault(place(track), Listing(track, 0, stamp, source, solo=solo and not is_midi(track.path)))
    return named, sources


def settled(path: Path) -> Path:
    """As a library writes it: absolute, and with no link among its folders."""
    return path.parent.resolve() / path.name


def from_manifest(listing: Listing) -> bool:
    return listing.source.lower().endswith(MANIFEST_SUFFIXES) and not os.path.isdir(listing.source)  # noqa: PTH112


def continued(old: Listing, new: Listing) -> Listing:
    """An entry's listing once its audio is found as `new`. A folder around a manifest's files relabels nothing."""
    moved = place(old.track) != place(new.track)
    if not from_manifest(new) and (from_manifest(old) or not moved):
        labels = old.track if from_manifest(old) else new.track
        track = replace(old.track, path=new.track.path, work=labels.work, columns=labels.columns)
        new = new._replace(track=track, source=old.source)
    first_place = old.first_place or (place(old.track) if moved else "")
    return new._replace(
        seconds=old.seconds, first_place=first_place, solo=old.solo or new.solo, heard_solo=old.heard_solo
    )


def _missing_folder(source: Path | None, files: list[Path]) -> Path | None:
    """The folder that has gone, or is left empty as the place of an unplugged disk is, if a source's files were in one.

    A manifest or a link may lead anywhere, so there it takes most of the files. Fewer are a deleted album, and so is a
    folder beside which files remain.
    """
    if any(source in file.parents for file in files) and source and not any(recordings_under(source, AUDIO_OR_MIDI)):
        return source
    elsewhere = [file.parent for file in files if source not in file.parents]
    remaining = {folder for file in files if file.exists() for folder in file.parents}
    lonely = {folder for folder in elsewhere if folder.parent not in remaining}
    gone = {folder for folder in lonely if not folder.is_dir() or (len(files) > 1 and not any(walk(folder)))}
    if 2 * sum(folder in gone for folder in elsewhere) > len(files):
        return Path(os.path.commonpath(list(gone)))
    return None


def _source(listing: Listing) -> Path | None:
    """The folder or manifest that named a track. Files that were named one by one share None."""
    source = Path(listing.source)
    return None if source == listing.track.path else source


def _check_folders(old: Mapping[int, Listing], moved: Collection[int], named: Collection[str]) -> None:
    """Before pruning, which would take an unplugged disk, or a folder that moved out of sight, for deleted music."""
    sources = grouped(old, lambda number: _source(old[number]))
    indexed = [Path(source) for source in (*sources, *named) if source]
    holding_music = {source for source in indexed if any(recordings_under(source, AUDIO_OR_MIDI))}
    for source, ids in sources.items():
        files = [old[number].path for number in ids if number not in moved]
        if 2 * len(files) < len(ids) or all(file.exists() for file in files):
            continue
        folder = _missing_folder(source, files)
        if folder and holding_music.isdisjoint(folder.parents):  # else it is an album of another indexed folder
            raise CsiError(
                f"The indexed folder {folder} is missing or empty, so nothing was pruned. "
                "Plug its disk in, move it back or name its new place, or use --force to drop its tracks."
            )


def _identified(named: Named, known: Mapping[str, Listing]) -> tuple[Named, dict[str, UnusableAudio]]:
    """The tracks with their audio and tags, and why the others cannot be used. Only new and changed files are read."""
    read = {where for where in named.keys() & known if known[where].audio and known[where].reader == READER}
    same = {where for where in read if known[where].stamp == named[where].stamp}
    files = read_files(new.path for where, new in named.items() if where not in same)
    found, unusable = {}, {}
    for where, new in named.items():
        if where in same:
            found[where] = new._replace(audio=known[where].audio, tags=known[where].tags, reader=READER)
        elif isinstance(contents := files[new.path], UnusableAudio):
            unusable[where] = contents
        else:
            found[where] = new._replace(audio=audio_of(new.track, contents), tags=contents.tags, reader=READER)
    return found, unusable


def _holds(old: Listing, new: Listing) -> bool:
    """Whether an entry is of the audio now at its place. If its audio is not known, the file's size and time tell."""
    return old.audio == new.audio if old.audio else old.stamp == new.stamp


def _has_left(old: Listing, found: Named) -> bool:
    """Whether its audio is no longer at its place."""
    if there := found.get(place(old.track)):
        return there.audio != old.audio
    if place(replace(old.track, path=settled(old.path))) in found:  # its folder has become a link to the new one
        return True
    return size_and_time(old.path) != old.stamp and identify(old.track) != old.audio


def _shared_parts(one: Path, other: Path) -> list[bool]:
    """From the file's name upwards."""
    return [a == b for a, b in zip(reversed(one.parts), reversed(other.parts), strict=False)]


def _stamp_and_span(listing: Listing) -> tuple[str, float | None, float | None]:
    """A move keeps these, so they find an entry whose audio is not known."""
    return listing.stamp, listing.track.start, listing.track.end


def _moves(old: Mapping[int, Listing], found: Named, staying: Collection[str], doomed: set[int]) -> dict[str, int]:
    """For each place that audio has moved to, its entry. Among copies, the one whose path ends most alike."""
    arrived = [where for where in found if where not in staying]
    by_audio = grouped(arrived, lambda where: found[where].audio)
    by_stamp = grouped(arrived, lambda where: _stamp_and_span(found[where]))
    moves: dict[str, int] = {}
    for number, listing in old.items():
        alike = (
            by_audio.get(listing.audio) if listing.audio else listing.missing and by_stamp.get(_stamp_and_span(listing))
        )
        places = [where for where in alike or () if where not in moves]
        if places and (number in doomed or not listing.audio or _has_left(listing, found)):
            best = max(places, key=lambda where: _shared_parts(listing.path, found[where].path))
            moves[best] = number
    return moves


def _superseded(old: Mapping[int, Listing], named: Named) -> set[int]:
    """Entries that a cue sheet now divides otherwise, such as an album that was indexed whole."""
    files = grouped((each for each in named.values() if not from_manifest(each)), lambda each: each.path)
    return {
        number
        for number, each in old.items()
        if each.path in files and not from_manifest(each) and place(each.track) not in named
        if any(each.track.overlaps(new.track) for new in files[each.path])
    }


def _with_works(listings: Named, others: Collection[Listing], folders: Counter[str]) -> Named:
    """These, and the `others` in their folders, with the work that each folder gives. A manifest's works stay."""
    unlabelled = {where: each for where, each in listings.items() if not from_manifest(each)}
    return listings | with_works(unlabelled, [each for each in others if not from_manifest(each)], folders)


def changes_for(
    old: Mapping[int, Listing], outdated: set[int], named: Named, sources: Collection[str], prune: bool, force: bool
) -> Changes:
    """Those of the `outdated` entries whose file is there count as named."""
    changes, ids = Changes(old, outdated), {place(listing.track): number for number, listing in old.items()}
    doomed = {
        number
        for where, number in (ids.items() if prune else ())
        if (old[number].source in sources and where not in named) or not old[number].path.exists()
    }
    superseded = _superseded(old, named)
    present = [old[number] for number in sorted(outdated - doomed - superseded) if old[number].path.is_file()]
    unnamed = {place(each.track): each._replace(stamp=size_and_time(each.path)) for each in present}
    named = named | {where: each for where, each in unnamed.items() if where not in named}
    found, unusable = _identified(named, {where: old[number] for where, number in ids.items()})
    unread = {named[where].path for where in unusable}
    doomed |= {number for number in superseded if old[number].path not in unread}

    staying = {where: ids[where] for where, new in found.items() if where in ids and _holds(old[ids[where]], new)}
    moves = _moves(old, found, staying, doomed)
    entries, moved = staying | moves, set(moves.values())
    if prune and not force:
        _check_folders(old, moved, sources)
    displaced = {ids[where] for where in moves if where in ids}
    changes.dropped = sorted((doomed | displaced) - moved)
    gone = moved.union(changes.dropped)
    ids = {where: number for where, number in ids.items() if number not in gone} | moves

    changes.unusable = [(Arrival(named[where], ids.get(where), ""), reason) for where, reason in unusable.items()]
    found = {where: continued(old[ids[where]], new) if where in ids else new for where, new in found.items()}
    others = [old[number] for where, number in ids.items() if where not in found]
    for where, new in _with_works(found, others, changes.folders).items():
        if where in found and where not in entries:
            changes.arrivals.append(Arrival(new, ids.get(where), "refreshed" if where in ids else "added"))
            continue
        before = old[number := ids[where]]
        if new != before:
            changes.relisted[number] = new
        if where in moves:
            changes.counts["moved"] += 1
        if where in found and number in outdated:
            changes.arrivals.append(Arrival(new, number, "upgraded"))
        elif where not in moves and (new.track, new.tags) != (before.track, before.tags):
            changes.counts["relabelled"] += 1
        elif where in staying:
            changes.counts["unchanged"] += 1
    return changes
