"""Taking what is no music out of the tracks that a library stored with it, once and without their audio."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from tqdm import trange

from csi.channels.channel import Channel, Descriptors
from csi.channels.music.sifting import sifted
from csi.errors import Damaged
from csi.library.store import Store
from csi.storage.faults import Unwritable

AT_ONCE = 64  # tracks in a transaction


def _changed(store: Store, channels: Sequence[Channel], ids: range) -> dict[int, Descriptors]:
    stored: dict[int, Descriptors] = {}
    for number in ids:
        with suppress(Damaged), store.reading():  # damage is named when the track is asked for
            stored |= store.as_stored(channels, [number])
    return {number: new for number, old in stored.items() if (new := sifted(old, channels)) is not old}


def _replace(store: Store, channels: Sequence[Channel], tracks: Mapping[int, Descriptors]) -> None:
    for channel in channels:
        own = {number: each.channels[channel.name] for number, each in tracks.items() if channel.name in each.channels}
        store.revise(channel, own)
        channel.index(store).add(own)


def sift(store: Store, channels: Sequence[Channel], highest: int) -> None:
    """From the `highest` id down. A store that cannot be written sifts each track whenever it is read instead."""
    with suppress(Unwritable):
        with store.writing():  # so that a refusal comes before the work
            pass
        for last in trange(highest, 0, -AT_ONCE, desc="finding the music", disable=None, leave=False):
            left = max(0, last - AT_ONCE)
            tracks = _changed(store, channels, range(left + 1, last + 1))
            with store.writing():
                if store.unsifted() == last:  # or another process came first
                    _replace(store, channels, tracks)
                    store.note(unsifted=left)
