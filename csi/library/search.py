"""The one search of a library: each channel offers candidates, and all channels score them as `compare` would."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from csi.channels.channel import Channel, Descriptors, Found
from csi.channels.fusion import Match
from csi.channels.query import Query
from csi.library.listings import Listing
from csi.library.store import Store


class Hit(NamedTuple):
    id: int
    listing: Listing
    track: Descriptors
    match: Match


class Answer(NamedTuple):
    hits: list[Hit]  # best first
    found: Mapping[str, Found]  # by channel

    @property
    def tracks(self) -> int:
        """That were searched."""
        return max((each.tracks for each in self.found.values()), default=0)


class Search:
    """Making one needs no model. With `held`, its indexes keep in memory what makes many queries quick."""

    def __init__(self, store: Store, channels: Sequence[Channel], held: bool) -> None:
        self.store, self.channels, self.held = store, channels, held
        with store.reading():
            self._revision = store.revision()
        self.indexes = {channel.name: channel.index(store) for channel in channels}
        for index in self.indexes.values():
            index.load(held)

    @property
    def is_current(self) -> bool:
        with self.store.reading():
            return self.store.revision() == self._revision

    @property
    def calibrated(self) -> bool:
        return any(channel.calibration for channel in self.channels)

    def query_of(self, number: int) -> Query | None:
        """One of the library's own tracks, unless a writer has dropped it."""
        own = self._described([number])
        return Query(self.channels, own[number]) if own else None

    def shortlist(self, query: Query) -> int:
        """How many of each channel's candidates are scored, however few are wanted."""
        return max((self.indexes[name].shortlist(query) for name in query.own.channels), default=0)

    def answer(self, query: Query, k: int, without: Collection[int] = ()) -> Answer:
        """The best `k` tracks, as if the library lacked those `without`."""
        indexes, count = [self.indexes[name] for name in query.own.channels], max(k, self.shortlist(query))
        reach = max([count, *(index.reach(query) for index in indexes)])
        found = {index.channel.name: index.search(query, reach, without) for index in indexes}
        offers = [list(each.candidates) for each in found.values()]
        ids = [number for offer in offers for number in offer[:count]]
        further = self._described([number for offer in offers for number in offer[count:]])
        for index in indexes:
            if index.reach(query) > count:
                ids += query.evidence(index.channel, further, found[index.channel.name])
        return Answer(self.hits(query, list(dict.fromkeys(ids)), found)[:k], found)

    def hits(self, query: Query, ids: Sequence[int], found: Mapping[str, Found] | None = None) -> list[Hit]:
        """These tracks, whether or not a search would find them. Copies come first, and then the highest scores."""
        with self.store.reading():
            listings, tracks = self.store.listings(ids), self.store.described(self.channels, ids)
        matches = query.matches(tracks, found)
        hits = [Hit(number, listings[number], tracks[number], match) for number, match in matches.items()]
        return sorted(hits, key=lambda hit: (-hit.match.agreement, -hit.match.score))

    def _described(self, ids: Sequence[int]) -> dict[int, Descriptors]:
        with self.store.reading():
            return self.store.described(self.channels, ids)
