"""A library's tracks: a listing for each, and its descriptors as (track, channel, version, bytes).

The bytes are NULL where a channel has found nothing in a track. A channel's index may also keep a weight and binary
codes for each. The codes of `BLOCK` consecutive tracks lie together, so that a search streams through them.
It may also post a track's terms to the full-text index, whose table is made when the first are posted.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from csi.channels.channel import Channel, Descriptors
from csi.channels.music.sifting import sifted
from csi.corpus.tracks import Track, grouped
from csi.library.database import crc_of
from csi.library.decision_tables import DecisionTables
from csi.library.listings import Listing, known_as, place
from csi.notes import is_midi
from csi.storage.atomic import check_format

BLOCK = 256
AMONG = "IN (SELECT value FROM json_each(?))"  # takes a list of any length, as JSON
TERMS = "CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(text, tokenize=ascii, detail=none, columnsize=0)"


def _digest(name: str) -> str:
    return hashlib.sha256(json.dumps(name).encode()).hexdigest()[:16]


class Store(DecisionTables):
    """What is asked for by ids is given of those that still exist, since a writer may drop some at any time."""

    def count(self) -> int:
        return self._run("SELECT count(*) FROM tracks").fetchone()[0]

    def sample(self, count: int) -> list[int]:
        """Ids in an order that is random, and mostly stays as the library grows."""
        return [number for (number,) in self._run("SELECT id FROM tracks ORDER BY draw LIMIT ?", count)]

    def listings(self, ids: Sequence[int] | None = None) -> dict[int, Listing]:
        return self._listings("") if ids is None else self._listings(f"WHERE id {AMONG}", json.dumps(list(ids)))

    def listings_after(self, number: int, count: int) -> dict[int, Listing]:
        return self._listings("WHERE id > ? ORDER BY id LIMIT ?", number, count)

    def listings_at(self, track: Track) -> dict[int, Listing]:
        return self._listings("WHERE place = ?", place(track))

    def listings_known_as(self, names: Collection[str]) -> dict[int, Listing]:
        found = self.listings([int(name[1:]) for name in names if name.startswith("#")])
        found |= self._listings(f"WHERE audio {AMONG}", json.dumps(list(names)))
        return dict(sorted(found.items()))

    def files_named(self, names: Collection[str]) -> list[Path]:
        """Those that have one of these names, in any folder."""
        paths = (json.loads(text)[0] for (text,) in self._run("SELECT place FROM tracks"))
        return [Path(path) for path in paths if path.rpartition("/")[2] in names]

    def _listings(self, condition: str, *values: Any) -> dict[int, Listing]:
        found = {}
        for number, text in self._checked(f"SELECT id, crc, listing FROM tracks {condition}", *values, keys=1):
            track, *rest = json.loads(text)
            found[number] = Listing(Track(**track | {"path": Path(track["path"])}), *rest)
        return found

    def works(self, ids: Sequence[int]) -> list[str]:
        listings = self.listings(ids)
        return [listings[number].track.work for number in ids]

    def add(self, listing: Listing, channels: Sequence[Channel], track: Descriptors, number: int | None = None) -> int:
        """Returns its id. If it takes the `number` of an entry, what other channels have found in that stays."""
        first = next((each.pack(track.channels[each.name]) for each in channels if each.name in track.channels), None)
        values = number, place(listing.track), crc_of(first)  # its draw, which is the same in any library
        self._run("DELETE FROM tracks WHERE id = ?", number)
        number = self._run("INSERT INTO tracks (id, place, draw) VALUES (?, ?, ?)", *values).lastrowid
        assert number
        self._write(number, listing._replace(seconds=track.seconds))
        for channel in channels:
            self.describe(number, channel, track.channels.get(channel.name))
        return number

    def _write(self, number: int, listing: Listing) -> None:
        text = json.dumps([asdict(listing.track), *listing[1:]], default=str)
        values = place(listing.track), listing.audio, text, crc_of(text), number
        self._run("UPDATE tracks SET place = ?, audio = ?, listing = ?, crc = ? WHERE id = ?", *values)

    def relist(self, listings: Mapping[int, Listing]) -> None:
        """Together, since two tracks may have swapped places. Decisions follow a track whose audio becomes known."""
        old = self.listings([number for number, listing in listings.items() if listing.audio])
        learnt = {known_as(number, each): listings[number].audio for number, each in old.items() if not each.audio}
        self._run(f"UPDATE tracks SET place = NULL WHERE id {AMONG}", json.dumps(list(listings)))
        for number, listing in listings.items():
            self._write(number, listing)
        if learnt:
            self.rename(learnt)

    def drop(self, ids: Collection[int]) -> None:
        for each in self.listings(list(ids)).values():
            for name in filter(None, [each.track.track, str(each.path), place(each.track), each.first_place]):
                self._run("INSERT OR IGNORE INTO dropped VALUES (?)", _digest(name))
        for table, key in ("tracks", "id"), ("descriptors", "track"), ("weights", "track"):
            self._run(f"DELETE FROM {table} WHERE {key} {AMONG}", json.dumps(list(ids)))
        for (channel,) in self._run("SELECT DISTINCT channel FROM codes").fetchall():
            self.recode(channel, dict.fromkeys(ids))
        if self.has_terms():
            self._run(f"DELETE FROM terms WHERE rowid {AMONG}", json.dumps(list(ids)))

    def has_dropped(self, name: str) -> bool:
        """Whether a track with this id, path or place was once in the library."""
        return bool(self._run("SELECT 1 FROM dropped WHERE name = ?", _digest(name)).fetchone())

    def describe(self, number: int, channel: Channel, descriptor: Any) -> None:
        """In place of any earlier descriptor."""
        self._run("DELETE FROM descriptors WHERE track = ? AND channel = ?", number, channel.name)
        stored = None if descriptor is None else channel.pack(descriptor)
        values = number, channel.name, channel.version, crc_of(stored), stored
        self._run("INSERT INTO descriptors VALUES (?, ?, ?, ?, ?)", *values)

    def forget(self, channel: str, ids: Collection[int]) -> None:
        """So that the channel describes these tracks again."""
        for table in "descriptors", "weights":
            self._run(f"DELETE FROM {table} WHERE channel = ? AND track {AMONG}", channel, json.dumps(list(ids)))
        self.recode(channel, dict.fromkeys(ids))

    def versions(self, channel: Channel) -> dict[int, int]:
        """For each track that it has described, even if it found nothing."""
        return dict(self._run("SELECT track, version FROM descriptors WHERE channel = ?", channel.name))

    def solos(self, channel: Channel) -> list[int]:
        """Among the tracks that it has described. Any that it described in an older version may be one."""
        versions = self.versions(channel)
        listings = self.listings(list(versions))
        return [number for number, each in listings.items() if each.is_solo or versions[number] < channel.version]

    def packed(self, channel: str, number: int, newest: int) -> bytes | None:
        """One descriptor, if its version is no later than the `newest`."""
        query = "SELECT version, crc, bytes FROM descriptors WHERE track = ? AND channel = ?"
        for version, stored in list(self._checked(query, number, channel, keys=1)):
            check_format(self.path, version, newest)
            return stored
        return None

    def descriptors(self, channel: Channel, ids: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """In the order given, of the tracks that have this channel."""
        for number in ids:
            if (stored := self.packed(channel.name, number, channel.version)) is not None:
                yield number, channel.unpack(stored)

    def revise(self, channel: Channel, descriptors: Mapping[int, Any]) -> None:
        """With what will do until the tracks are read again, which version 0 asks for."""
        update = "UPDATE descriptors SET version = 0, crc = ?, bytes = ? WHERE track = ? AND channel = ?"
        for number, stored in zip(descriptors, map(channel.pack, descriptors.values()), strict=True):
            self._run(update, crc_of(stored), stored, number, channel.name)

    def unsifted(self) -> int:
        """Tracks up to this id were stored with their talk and noise. `csi.library.sifting` takes those out."""
        return int(self._run("SELECT coalesce(max(value), 0) FROM facts WHERE name = 'unsifted'").fetchone()[0])

    def described(self, channels: Sequence[Channel], ids: Sequence[int]) -> dict[int, Descriptors]:
        """In the order given."""
        last, tracks = self.unsifted(), self.as_stored(channels, ids)
        return {number: sifted(each, channels) if number <= last else each for number, each in tracks.items()}

    def as_stored(self, channels: Sequence[Channel], ids: Sequence[int]) -> dict[int, Descriptors]:
        listings, found = self.listings(ids), {}
        for number in filter(listings.__contains__, ids):
            own = {each.name: descriptor for each in channels for _, descriptor in self.descriptors(each, [number])}
            found[number] = Descriptors(listings[number].seconds, own, is_midi(listings[number].path))
        return found

    def weights(self, channel: str, ids: Sequence[int]) -> np.ndarray:
        """0 for a track that is gone."""
        query = f"SELECT track, crc, weight FROM weights WHERE track {AMONG} AND channel = ?"
        found: dict[int, bytes] = dict(self._checked(query, json.dumps(list(ids)), channel, keys=1))
        return np.frombuffer(b"".join(found.get(number, bytes(4)) for number in ids), "<f4")

    def weigh(self, channel: str, weights: Mapping[int, float]) -> None:
        for number, weight in weights.items():
            stored = np.array(weight, "<f4").tobytes()
            self._run("REPLACE INTO weights VALUES (?, ?, ?, ?)", channel, number, crc_of(stored), stored)

    def codes(self, channel: str, block: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Block by block: the track of each code, and the codes."""
        query = "SELECT crc, owners, codes FROM codes WHERE channel = ?"
        rows = (
            self._checked(query, channel) if block is None else self._checked(f"{query} AND block = ?", channel, block)
        )
        for owners, codes in rows:
            ids = np.frombuffer(owners, "<i4")
            yield ids, np.frombuffer(codes, np.uint8).reshape(len(ids), -1)

    def recode(self, channel: str, codes: Mapping[int, np.ndarray | None]) -> None:
        """Replace these tracks' codes; None removes them."""
        for block, ids in grouped(codes, lambda number: number // BLOCK).items():
            parts = []
            for old_owners, old_codes in self.codes(channel, block):
                kept = ~np.isin(old_owners, ids)
                parts.append((old_owners[kept], old_codes[kept]))
            parts += [(np.full(len(new), each), new) for each in ids if (new := codes[each]) is not None]
            owners = b"".join(part.astype("<i4").tobytes() for part, _ in parts)
            bits = b"".join(part.tobytes() for _, part in parts)
            self._run("DELETE FROM codes WHERE channel = ? AND block = ?", channel, block)
            if owners:
                self._run(
                    "INSERT INTO codes VALUES (?, ?, ?, ?, ?)", channel, block, crc_of(owners, bits), owners, bits
                )

    def has_terms(self) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = 'terms'").fetchone())

    def post(self, number: int, terms: Iterable[str]) -> None:
        """Replace a track's terms, which are of small letters and digits."""
        self._run(TERMS)
        self._run("REPLACE INTO terms (rowid, text) VALUES (?, ?)", number, " ".join(terms))

    def having(self, term: str, most: int) -> np.ndarray:
        """The ids of the tracks with this term, or of so many of them."""
        query = "SELECT group_concat(rowid, ' ') FROM (SELECT rowid FROM terms WHERE terms MATCH ? LIMIT ?)"
        ids = self._run(query, f'"{term}"', most).fetchone()[0] if self.has_terms() else None
        return np.fromstring(ids or "", int, sep=" ")
