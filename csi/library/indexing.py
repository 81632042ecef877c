"""Bringing a library's store up to date with the files that were named.

A track enters with the channels that read its CQT, so it can be searched at once. Those that read its file follow.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from csi.channels.channel import Channel, Descriptors, describe, model_for
from csi.channels.melody.channel import Melody
from csi.channels.melody.solo_channel import is_heard_solo
from csi.cores import cores
from csi.corpus.tracks import grouped
from csi.errors import UnusableAudio
from csi.features.compute import compute_many
from csi.features.solos import ACCOMPANIED, one_note_share
from csi.library.changes import Arrival, Changes
from csi.library.decisions import Decisions
from csi.library.file_channels import covers, read_files, unread_tracks
from csi.library.following import Originals, fingerprint_in, sign_decided
from csi.library.listings import Listing
from csi.library.store import Store
from csi.settings import Recipe

if TYPE_CHECKING:
    from csi.models.model import Model

COUNTS = "added", "refreshed", "unchanged", "dropped", "skipped", "upgraded", "moved", "relabelled", "copied"

log = logging.getLogger(__name__)


def _of_older_version(versions: Mapping[int, int], channel: Channel) -> set[int]:
    return {number for number, version in versions.items() if version < channel.version}


def outdated_tracks(store: Store, channels: Sequence[Channel], listings: Mapping[int, Listing]) -> set[int]:
    """Those that have a descriptor of an older version, or that a channel which reads the CQT has not described."""
    outdated = set()
    for channel in channels:
        versions = store.versions(channel)
        outdated |= _of_older_version(versions, channel)
        if channel.reads == "cqt":
            outdated |= {each for each in listings.keys() - versions.keys() if covers(channel, listings[each])}
    return outdated & listings.keys()


def _begin(changes: Changes, dropping: str) -> Counter[str]:
    """Says how folders were read and what is dropped. Returns the counts so far."""
    if mixed := changes.folders["songs"]:
        log.info("Albums and other folders of different songs: %d. Each of their tracks is its own work.", mixed)
    if works := changes.folders["work"]:
        log.info(
            "Folders taken for one song's versions: %d. Their names fill the column `work`, a label for the song.",
            works,
        )
    for number in changes.dropped:
        log.info("%s %s", dropping, changes.old[number].path)
    counts = Counter(dict.fromkeys(COUNTS, 0))
    counts.update(changes.counts, dropped=len(changes.dropped))
    return counts


def _skip(store: Store | None, arrival: Arrival, reason: UnusableAudio, prune: bool) -> list[str]:
    """Returns the counts that this adds to. A dry run has no `store`."""
    new, earlier, _ = arrival
    kept = ". Its earlier entry stays until pruned." if earlier and not prune else ""
    log.warning("Skipped %s: %s%s", new.path, reason, kept)
    if not (earlier and prune):
        return ["skipped"]
    log.info("%s %s", "Dropped" if store else "Would drop", new.path)
    if store:
        store.drop([earlier])
    return ["skipped", "dropped"]


def _originals(changes: Changes) -> dict[str, int]:
    """For each audio that need not be embedded again, an entry that has it."""
    replaced = {*changes.dropped, *changes.outdated, *(each.earlier for each in changes.arrivals)}
    replaced |= {each.earlier for each, _ in changes.unusable}
    return {listing.audio: number for number, listing in changes.old.items() if number not in replaced}


def _new_solos(changes: Changes) -> list[int]:
    return [number for number, new in changes.relisted.items() if new.is_solo and not changes.old[number].is_solo]


def _file_readers(channels: Sequence[Channel], changes: Changes, entered: Sequence[Listing] = ()) -> list[Channel]:
    """Those that have any track to cover. The others have no count."""
    listings = [*chain(changes.old.values(), changes.relisted.values(), (each.listing for each in changes.arrivals))]
    listings += entered  # some may have been heard to be solos
    return [each for each in channels if each.reads == "file" and any(covers(each, one) for one in listings)]


class Indexer:
    """The model is loaded only if there is audio that the library does not know."""

    def __init__(self, store: Store, channels: Sequence[Channel], changes: Changes, prune: bool) -> None:
        self._store, self._channels, self._changes, self._prune = store, channels, changes, prune
        self._cqt_readers = [channel for channel in channels if channel.reads == "cqt"]

    def update(self) -> dict[str, int]:
        """Moves, labels and pruning are one transaction, and each new track is another. Returns counts."""
        store, changes = self._store, self._changes
        with store.writing():
            sign_decided(store)
            store.drop(changes.dropped)
            store.relist(changes.relisted)
            store.forget(Melody.name, _new_solos(changes))  # they may have been heard as songs
            counts = _begin(changes, "Dropped")
            counts.update(count for each in changes.unusable for count in _skip(store, *each, self._prune))
        originals, unknown = _originals(changes), []
        for arrival in changes.arrivals:
            if original := originals.get(arrival.listing.audio):
                with store.writing():
                    self._enter(arrival, store.described(self._cqt_readers, [original])[original])
                counts.update([arrival.outcome, "copied"])
            else:
                unknown.append(arrival)
        if unknown and (model := model_for(self._channels)):
            counts.update(self._embed(model, list(grouped(unknown, lambda each: each.listing.audio).values())))
        with store.writing():
            for channel in self._channels:
                channel.index(store).refit()
            sign_decided(store)
            self._warn()
            result = {"tracks": store.count(), **counts}
            entered = [*store.listings().values()] if changes.arrivals else []
        for channel in _file_readers(self._channels, changes, entered):
            result[channel.counted_as or channel.name] = read_files(store, channel)
        return result

    def _enter(self, arrival: Arrival, track: Descriptors) -> None:
        """Put one track in place of its earlier entry. An upgrade keeps what is current, such as a transcript."""
        store, (new, earlier, outcome) = self._store, arrival
        channels = [channel for channel in self._cqt_readers if covers(channel, new)]
        if earlier:
            store.relist({earlier: new})  # what was decided on the entry passes to its audio
            if outcome == "upgraded":
                names = {each.name for each in self._channels if each in channels or earlier in self._outdated[each]}
                if self._changes.old[earlier].is_solo != (new.solo or is_heard_solo(track)):
                    names.add(Melody.name)
                for name in names:
                    store.forget(name, [earlier])
            else:
                store.drop([earlier])
        add_tracks(store, channels, [(new, track)], earlier)

    @cached_property
    def _outdated(self) -> dict[Channel, set[int]]:
        return {channel: _of_older_version(self._store.versions(channel), channel) for channel in self._channels}

    def _embed(self, model: "Model", copies: list[list[Arrival]]) -> Counter[str]:
        """The first of each list of `copies` is read for all of them."""
        from csi.channels.recordings import embed_files

        store, counts = self._store, Counter[str]()
        with store.reading():
            decided = Originals(Decisions.of_store(store))
        with closing(embed_files(model, [alike[0].listing.track for alike in copies], model.search_matching)) as read:
            for alike, decoded in zip(copies, read, strict=True):
                if isinstance(decoded, UnusableAudio):
                    with store.writing():
                        counts.update(count for each in alike for count in _skip(store, each, decoded, self._prune))
                    continue
                new = alike[0].listing
                track = describe((each for each in self._cqt_readers if covers(each, new)), new.track, decoded)
                with store.writing():
                    for arrival in alike:
                        if (bits := fingerprint_in(track)) is not None:
                            decided.follow(store, new.audio, bits, str(arrival.listing.path))
                        self._enter(arrival, track)
                        counts[arrival.outcome] += 1
                counts["copied"] += len(alike) - 1
                if new.solo and one_note_share(decoded.cqt) < ACCOMPANIED:
                    log.warning(
                        "%s is named as a solo, but seems to have accompaniment. Its melody may be wrong.", new.path
                    )
        return counts

    def _warn(self) -> None:
        store, changes, decisions = self._store, self._changes, Decisions.of_store(self._store)
        for new, earlier, _ in changes.arrivals:
            old = changes.old[earlier].audio if earlier else ""
            if decisions.of(old) and new.audio not in decisions.copies(old):
                log.warning("%s holds another recording now. What was decided stays with the earlier one.", new.path)
        if gone := sum(listing.missing for listing in store.listings(list(changes.outdated)).values()):
            log.warning(
                "Tracks that need to be read again, and whose files are gone: %d. They may be found less well until "
                "you index their new place. If they are gone for good, --prune drops them.",
                gone,
            )


def add_tracks(
    store: Store, channels: Sequence[Channel], tracks: Sequence[tuple[Listing, Descriptors]], number: int | None = None
) -> None:
    """To the store and to each channel's index. A single track may take the `number` of an earlier entry."""
    added = {
        store.add(listing._replace(heard_solo=is_heard_solo(track)), channels, track, number): track.channels
        for listing, track in tracks
    }
    for channel in channels:
        channel.index(store).add({each: own[channel.name] for each, own in added.items() if channel.name in own})


def rehearse(
    store: Store | None, channels: Sequence[Channel], changes: Changes, recipe: Recipe | None, prune: bool
) -> dict[str, int]:
    """The counts that `Indexer.update` would return. Only files whose entries could be dropped are decoded."""
    counts, known = _begin(changes, "Would drop"), set(_originals(changes))
    doubtful = [each for each in changes.arrivals if prune and each.earlier]
    results = compute_many(((each.listing.track, ["cqt"]) for each in doubtful), recipe, cores()) if recipe else []
    failed = [(each, why) for each, why in zip(doubtful, results, strict=True) if isinstance(why, UnusableAudio)]
    counts.update(count for each in changes.unusable + failed for count in _skip(None, *each, prune))
    skipped = {each.earlier for each, _ in failed}
    for new, earlier, count in changes.arrivals:
        if earlier not in skipped:
            counts.update([count, "copied"] if new.audio in known else [count])
            known.add(new.audio)
    upgraded = {each.earlier for each in changes.arrivals if each.outcome == "upgraded"} - skipped
    entering = [new for new, earlier, outcome in changes.arrivals if earlier not in skipped and outcome != "upgraded"]
    leaving = {*changes.dropped, *(each.earlier for each in changes.arrivals)} - upgraded
    staying = {
        number: changes.relisted.get(number, old) for number, old in changes.old.items() if number not in leaving
    }
    for channel in _file_readers(channels, changes):
        counts[name := channel.counted_as or channel.name] = sum(covers(channel, each) for each in entering)
        if store:
            with store.reading():
                unread = set(unread_tracks(store, channel, staying))
                outdated = _of_older_version(store.versions(channel), channel) & upgraded
            unread |= {number for number in outdated if covers(channel, staying[number])}
            if channel.name == Melody.name:
                unread |= staying.keys() & _new_solos(changes)
            counts[name] += len(unread)
    return {"tracks": len(changes.old) + counts["added"] - counts["dropped"], **counts}
