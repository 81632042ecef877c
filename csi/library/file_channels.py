"""The last part of indexing: the channels that read a track's file, such as its melody and its lyrics, in workers."""

import logging
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NoReturn

from tqdm import tqdm

from csi.channels.channel import Channel, Facts
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.errors import UnusableAudio
from csi.features.compute import MOST_TIMEOUT
from csi.library.listings import Listing, known_as
from csi.library.store import Store
from csi.workers import Job, isolated

log = logging.getLogger(__name__)


def covers(channel: Channel, listing: Listing) -> bool:
    return channel.covers(listing.track, listing.is_solo)


def _no_model() -> NoReturn:
    raise TypeError("A channel that reads files does so in a worker, without the library's model.")


def _describe_file(kind: type[Channel], facts: Facts, earlier: Any, track: Track, solo: bool) -> Any:
    return kind(facts, _no_model).revise(earlier, track, solo)


def unread_tracks(store: Store, channel: Channel, listings: Mapping[int, Listing]) -> list[int]:
    """The tracks that a channel which reads files has yet to describe, if their files are as they were indexed."""
    done = set(store.versions(channel))
    if channel.revises:
        described = store.descriptors(channel, listings)
        done -= {number for number, each in described if not channel.is_current(each, listings[number].track)}
    return [
        number
        for number, each in listings.items()
        if number not in done and covers(channel, each) and size_and_time(each.path) == each.stamp
    ]


def read_files(store: Store, channel: Channel) -> int:
    """Of the tracks that it has yet to describe. Returns how many gained it."""
    with store.reading():
        listings = store.listings()
        wanted = unread_tracks(store, channel, listings)
        described = store.versions(channel)
    if wanted and channel.takes_long:
        log.info(
            "The music is indexed, and can be searched. Tracks whose %s follow: %d. If this stops, run it again.",
            channel.counted_as or channel.name,
            len(wanted),
        )
    quick = {number: listings[number] for number in wanted if channel.is_quick(listings[number].track)}
    # Of the others, one track of each audio goes first, so that its copies can start from what was found in it.
    originals = {known_as(number, listings[number]): number for number in (*reversed(wanted), *described)}
    original_of = {number: originals[known_as(number, listings[number])] for number in wanted}
    slow = [number for number in wanted if number not in quick]
    first = {number: listings[number] for number in slow if original_of[number] == number}
    copies = {number: listings[number] for number in slow if number not in first}
    return sum(_describe_files(store, channel, each, original_of) for each in (quick, first, copies) if each)


def _describe_files(
    store: Store, channel: Channel, wanted: Mapping[int, Listing], original_of: Mapping[int, int]
) -> int:
    """Each is a transaction."""
    gained = 0

    def job(number: int) -> Job:
        with store.reading():
            earlier = dict(store.descriptors(channel, [original_of[number]])).get(original_of[number])
        arguments = type(channel), channel.facts, earlier, wanted[number].track, wanted[number].is_solo
        return Job(str(wanted[number].path), _describe_file, arguments, MOST_TIMEOUT)

    with closing(isolated(map(job, wanted), channel.workers())) as results:
        progress = tqdm(wanted, channel.name, unit="track", disable=None, leave=False)
        for number, descriptor in zip(progress, results, strict=True):
            if isinstance(descriptor, UnusableAudio):
                log.warning("No %s could be read from %s: %s", channel.name, wanted[number].path, descriptor)
                continue
            with store.writing():
                store.describe(number, channel, descriptor)
                if descriptor is not None:
                    channel.index(store).add({number: descriptor})
                    gained += 1
    return gained
