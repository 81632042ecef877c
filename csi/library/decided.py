"""Decisions on their way out of a library, as a table or as tracks to learn from."""

import logging
from typing import Any

from csi.corpus.tracks import grouped
from csi.corpus.walk import size_and_time
from csi.errors import UnusableAudio
from csi.library.cells import identity
from csi.library.decisions import Decisions
from csi.library.following import all_signatures
from csi.library.identities import audio_of, is_unknown, read_files
from csi.library.listings import Listing, known_as
from csi.library.naming import file_or_span, name_of
from csi.library.store import Store

log = logging.getLogger(__name__)


def _has_left(store: Store, name: str) -> bool:
    """Whether audio that is no track is no longer at this path either, as far as that shows without reading it."""
    track = file_or_span(name)
    return bool(store.listings_at(track)) or not size_and_time(track.path or "")


def _tracks_for(store: Store, decisions: Decisions) -> dict[str, tuple[int, Listing]]:
    """For each audio that was decided on, the oldest of its tracks whose file is there. If it is gone, a copy's."""
    listings = store.listings_known_as(decisions.names())
    worst_first = sorted(listings.items(), key=lambda each: (each[1].missing, each[0]), reverse=True)
    own = {known_as(*each): each for each in worst_first}
    found = {}
    for audio, name in decisions.paths.items():
        copies = [each for each in decisions.copies(audio) if not decisions.on(audio, each)]
        tracks = [own[each] for each in (audio, *copies) if each in own]
        if tracks and (audio in own or _has_left(store, name)):
            found[audio] = min(tracks, key=lambda each: each[1].missing)
    return found


def decision_rows(store: Store) -> list[dict[str, Any]]:
    with store.reading():
        decisions, changes = Decisions.of_store(store), store.changes()
        tracks = _tracks_for(store, decisions)
        gone = {audio for audio, name in decisions.paths.items() if audio not in tracks and _has_left(store, name)}
    gone |= {audio for audio, (_, listing) in tracks.items() if listing.missing}
    names = decisions.paths | {audio: name_of(listing.track) for audio, (_, listing) in tracks.items()}
    standing = {change for each in decisions.stored for change in each.changes}
    history = grouped(sorted(changes.keys() - standing), lambda change: decisions.pair(*changes[change]))
    signatures = all_signatures(store, decisions)

    def identity_of(audio: str) -> str:
        return "" if is_unknown(audio) else identity(names[audio], audio, signatures.get(audio, ""))

    # A pair without a decision has no row, so the others share what tells another library of it.
    undone = ["+".join(ids) for pair, ids in history.items() if not decisions.on(*pair)]
    rows = []
    for number, each in enumerate(decisions.stored):
        a, b = sorted([each.a, each.b], key=names.__getitem__)
        row = {"a": names[a], "b": names[b], "decision": each.decision, "missing": a in gone or b in gone}
        row["changes"] = " ".join([*history.get(decisions.pair(a, b), ()), *each.changes])
        row |= {"a_identity": identity_of(a), "b_identity": identity_of(b)}
        rows.append(row | {"taken_back": " ".join(undone[number :: len(decisions.stored)])})
    return rows


def decided_tracks(store: Store, decisions: Decisions) -> dict[int, Listing]:
    """A track for each recording that people have decided on. Unchanged files outside the library count."""
    with store.reading():
        inside = _tracks_for(store, decisions)
    listings = {number: listing for number, listing in sorted(dict(inside.values()).items()) if not listing.missing}
    lost = sum(listing.missing for _, listing in inside.values())
    outside = {key: file_or_span(name) for key, name in decisions.paths.items() if key not in inside}
    files = read_files(track.path for track in outside.values())
    for number, (key, track) in enumerate(outside.items(), max(listings, default=0) + 1):
        contents = files[track.path]
        if not isinstance(contents, UnusableAudio) and audio_of(track, contents) == key:
            listings[number] = Listing(track, 0, "", "", key, contents.tags)
        else:
            lost += 1
    if lost:
        log.warning("Left out %d of the recordings that were decided on, since their files are gone or changed.", lost)
    return listings
