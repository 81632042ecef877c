"""A library's tracks in one SQLite file. Every change is a transaction, so a kill leaves it as it was or as it will be.

Segments are kept twice: as int8 with a scale for matching, and as one bit a direction for finding candidates. The bits
of `BLOCK` consecutive tracks lie together, so that a search streams through them and reads no track but its candidates.
Each track and block carries a CRC.

Format 2 adds a track's details (its fingerprint, and its frames if the model has any), the audio that it is known by,
its tags, and people's decisions. Format 1 is read as it is, until a writer upgrades it. Its tracks get the rest when
they are next indexed, so one whose file is gone has none of it.

Format 3 adds the melodies of MIDI files and solo recordings. They too are kept twice: as notes to show, and in the
form that a search holds in memory. It also adds the mean weight of each track's segments, which the bits do not show.
A library of format 2 has no melodies, and is searched more slowly until a writer upgrades it.

Format 4 adds what keeps decisions safe: the ids of all changes to them, the signatures of their recordings, which
audio is a copy of those, and digests of the names of dropped tracks. Earlier decisions get their signatures from
the next writer.
"""

import errno
import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi.channels.embedded import Embedded, Kept
from csi.channels.frames.vectors import PACKED
from csi.channels.melody.indexed import STEP, WINDOW, Melodies, Searchable
from csi.channels.melody.melodies import MELODY_NOTE
from csi.corpus.tracks import Track, grouped
from csi.errors import CsiError, Damaged
from csi.features.fingerprints import Fingerprint
from csi.models.contour import BITS, NEWEST
from csi.notes import is_midi
from csi.storage.atomic import check_format, replacing
from csi.storage.faults import unwritable, why_not

FORMAT = 4
BLOCK = 256
PATIENCE = 600  # seconds to wait for another process's transaction
AMONG = "id IN (SELECT value FROM json_each(?))"  # takes a list of any length, as JSON
SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE tracks (id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, draw INTEGER, listing TEXT, crc INTEGER);
CREATE INDEX draws ON tracks (draw);
CREATE TABLE segments (id INTEGER PRIMARY KEY, crc INTEGER, vectors BLOB);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, crc INTEGER, owners BLOB, codes BLOB);
"""
DETAILS = np.dtype("?"), np.dtype("<u8"), np.dtype("(12,)i1"), PACKED  # what that table's blobs hold
TO_FORMAT_2 = [
    "CREATE TABLE details (id INTEGER PRIMARY KEY, crc INTEGER, solo BLOB, bits BLOB, chroma BLOB, frames BLOB)",
    "ALTER TABLE tracks ADD COLUMN audio TEXT",
    "CREATE INDEX audios ON tracks (audio)",
    "CREATE TABLE decisions (a TEXT, b TEXT, decision TEXT, crc INTEGER, PRIMARY KEY (a, b))",
]
TO_FORMAT_3 = [
    "CREATE TABLE melodies (id INTEGER PRIMARY KEY, crc INTEGER, notes BLOB, names BLOB)",
    "CREATE TABLE searchable (id INTEGER PRIMARY KEY, crc INTEGER, steps BLOB, windows BLOB, codes BLOB)",
    "CREATE TABLE weights (id INTEGER PRIMARY KEY, crc INTEGER, weight BLOB)",
]
TO_FORMAT_4 = [
    "CREATE TABLE changes (id TEXT PRIMARY KEY, a TEXT, b TEXT) WITHOUT ROWID",
    "CREATE TABLE dropped (name TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE signatures (audio TEXT PRIMARY KEY, signature TEXT, crc INTEGER)",
    "CREATE TABLE copies (a TEXT, b TEXT, PRIMARY KEY (a, b))",
]
SEARCHABLE = STEP, WINDOW, np.dtype((np.uint8, BITS // 8))  # what that table's blobs hold


class Listing(NamedTuple):
    track: Track
    seconds: float
    stamp: str  # the file's size and time when it was read
    source: str  # the file, folder or manifest that named it
    audio: str = ""  # what it is known by: see `identities`
    tags: Mapping[str, str] | None = None  # its file's
    first_place: str = ""  # if it has moved since
    solo: bool = False  # the user said that it is one voice or instrument
    reader: int = 0  # the `READER` that gave its audio and tags

    @property
    def path(self) -> Path:
        assert self.track.path
        return self.track.path

    @property
    def has_melodies(self) -> bool:
        return self.solo or is_midi(self.path)

    @property
    def missing(self) -> bool:
        return not os.path.isfile(self.path)  # noqa: PTH113 (Path's raises in a folder that may not be read)


class Decision(NamedTuple):
    """What a person said of two recordings."""

    a: str  # as `known_as` gives it; a sorts before b
    b: str
    decision: str  # same or different
    a_name: str  # its path when this was decided
    b_name: str
    changes: Sequence[str] = ()  # see `deciding`

    @property
    def made_by(self) -> Sequence[str]:
        """Its changes. An earlier release gave them no ids."""
        return self.changes or [change_id(self.decision, self.a + self.b)]


def change_id(decision: str, seed: str) -> str:
    """Its first letter tells whether a table's decision was edited since."""
    return (decision or "undecided")[0] + hashlib.sha256(seed.encode()).hexdigest()[:12]


def known_as(number: int, listing: Listing) -> str:
    """Its audio. Until that of a first release's track is known, its entry stands in."""
    return listing.audio or f"#{number}"


def place(track: Track) -> str:
    """The file and the span. A library has one entry for each."""
    return json.dumps([str(track.path), track.start or 0, track.end])


def _digest(name: str) -> str:
    return hashlib.sha256(json.dumps(name).encode()).hexdigest()[:16]


def _row_type(size: int) -> np.dtype:
    return np.dtype([("scale", "<f4", (1,)), ("values", "i1", (size,))])


def _packed(vectors: np.ndarray) -> bytes:
    rows = np.empty(len(vectors), _row_type(vectors.shape[1]))
    rows["scale"] = np.abs(vectors).max(1, keepdims=True) / 127
    rows["values"] = np.rint(vectors / rows["scale"].clip(1e-12))
    return rows.tobytes()


def create(path: Path, facts: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        database = sqlite3.connect(temporary)
        database.executescript(SCHEMA)
        with database:
            database.executemany("INSERT INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()])
        database.close()
        store = Store(temporary)
        with store.writing():
            store.upgrade(indexing=True)
        store.close()


class Store:
    """Call its methods within `reading` or `writing`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._database = sqlite3.connect(path, PATIENCE, isolation_level=None, check_same_thread=False)
        except sqlite3.OperationalError as error:
            raise self._unusable(error.sqlite_errorname) from error
        with self.reading():
            check_format(path, self._format(), FORMAT)
            self.size: int = self.facts()["size"]

    def close(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    __del__ = close

    def _format(self) -> int:
        return self._run("PRAGMA user_version").fetchone()[0]

    def has_details(self) -> bool:
        """False for a first release's library until it is indexed again, so that no other writer changes a score."""
        return self._format() >= 2 and not self._run("SELECT 1 FROM facts WHERE name = 'awaits_index'").fetchone()

    def upgrade(self, indexing: bool = False) -> None:
        if self._format() < 2:
            for statement in *TO_FORMAT_2, "PRAGMA user_version = 2":
                self._run(statement)
            self.note(awaits_index=True)
        if self._format() < 3:
            for statement in *TO_FORMAT_3, "PRAGMA user_version = 3":
                self._run(statement)
            self.note(contour_encoder=NEWEST)
            for number in sorted(self.sample(-1)):
                self._weigh(number, self.segments([number])[number])
        if self._format() < 4:
            for statement in *TO_FORMAT_4, "PRAGMA user_version = 4":
                self._run(statement)
        if indexing:
            self._run("DELETE FROM facts WHERE name = 'awaits_index'")

    def _run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        return self._database.execute(statement, values)

    def _damaged(self) -> Damaged:
        return Damaged(f"{self.path} is damaged. Restore it from a backup, or delete its folder and index again.")

    def _unusable(self, fault: str) -> Exception:
        if fault == "SQLITE_FULL":
            return unwritable(self.path, errno.ENOSPC)
        if not os.access(self.path, os.R_OK):
            return CsiError(f"{self.path} may not be read. Ask its owner for permission.")
        return unwritable(self.path, errno.EACCES if fault.startswith("SQLITE_READONLY") else why_not(self.path))

    def _checked(self, crc: int, *parts: bytes) -> None:
        if crc != _crc(*parts):
            raise self._damaged()

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        try:
            with self._database:
                self._run(f"BEGIN {kind}")
                yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
                raise self._unusable(name) from error
            if name.startswith("SQLITE_BUSY"):
                raise CsiError(f"{self.path} is in use by another process. Run again when that has ended.") from error
            raise self._damaged() from error

    def reading(self) -> Any:
        return self._transaction("DEFERRED")

    def writing(self) -> Any:
        return self._transaction("IMMEDIATE")

    def facts(self) -> dict[str, Any]:
        try:
            return {name: json.loads(value) for name, value in self._run("SELECT name, value FROM facts")}
        except ValueError as error:
            raise self._damaged() from error

    def centre(self) -> np.ndarray:
        """The point from which codes are taken."""
        return np.array(self.facts()["centre"], np.float32)

    def note(self, **facts: Any) -> None:
        for name, value in facts.items():
            self._run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def count(self) -> int:
        return self._run("SELECT count(*) FROM tracks").fetchone()[0]

    def sample(self, count: int) -> list[int]:
        """Ids in an order that is random, and mostly stays as the library grows. A count of -1 gives all."""
        return [number for (number,) in self._run("SELECT id FROM tracks ORDER BY draw LIMIT ?", count)]

    def listings(self, ids: Sequence[int] | None = None) -> dict[int, Listing]:
        """Of those that still exist."""
        return self._listings("") if ids is None else self._listings(f"WHERE {AMONG}", json.dumps(list(ids)))

    def listings_after(self, number: int, count: int) -> dict[int, Listing]:
        return self._listings("WHERE id > ? ORDER BY id LIMIT ?", number, count)

    def listings_at(self, track: Track) -> dict[int, Listing]:
        return self._listings("WHERE place = ?", place(track))

    def listings_known_as(self, names: Collection[str]) -> dict[int, Listing]:
        found = self.listings([int(name[1:]) for name in names if name.startswith("#")])
        if self._format() >= 2:
            found |= self._listings("WHERE audio IN (SELECT value FROM json_each(?))", json.dumps(list(names)))
        return dict(sorted(found.items()))

    def _listings(self, condition: str, *values: Any) -> dict[int, Listing]:
        found = {}
        for number, text, crc in self._run(f"SELECT id, listing, crc FROM tracks {condition}", *values):
            self._checked(crc, str(text).encode())
            track, *rest = json.loads(text)
            found[number] = Listing(Track(**track | {"path": Path(track["path"])}), *rest)
        return found

    def segments(self, ids: Sequence[int]) -> dict[int, np.ndarray]:
        """Of those that still exist, in the order of their ids."""
        found, kind = {}, _row_type(self.size)
        query = f"SELECT id, crc, vectors FROM segments WHERE {AMONG} ORDER BY id"
        for number, crc, vectors in self._run(query, json.dumps(list(ids))):
            self._checked(crc, vectors)
            rows = np.frombuffer(vectors, kind)
            found[number] = rows["scale"] * rows["values"]
        return found

    def _weigh(self, number: int, vectors: np.ndarray) -> None:
        weights = np.linalg.norm(vectors, axis=1)
        mean = np.array(weights.sum() / max(1, np.count_nonzero(weights)), "<f4").tobytes()
        self._run("INSERT INTO weights VALUES (?, ?, ?)", number, _crc(mean), mean)

    def weights(self, ids: Sequence[int]) -> np.ndarray | None:
        """The mean weight of each track's segments with music, and 0 if it is gone. An older format gives None."""
        if self._format() < 3:
            return None
        found = {}
        for number, crc, weight in self._run(f"SELECT * FROM weights WHERE {AMONG}", json.dumps(list(ids))):
            self._checked(crc, weight)
            found[number] = weight
        return np.frombuffer(b"".join(found.get(number, bytes(4)) for number in ids), "<f4")

    def kept(self, listings: Mapping[int, Listing]) -> dict[int, Kept]:
        """Of those that still exist."""
        ids = list(listings)
        found = {each: Kept(listings[each].seconds, Embedded(rows)) for each, rows in self.segments(ids).items()}
        query = f"SELECT id, crc, solo, bits, chroma, frames FROM details WHERE {AMONG}"
        for number, crc, *parts in self._run(query, json.dumps(ids)) if self.has_details() else ():
            self._checked(crc, *parts)
            solo, bits, chroma, frames = (np.frombuffer(part, kind) for part, kind in zip(parts, DETAILS, strict=True))
            seconds, embedded, _ = found[number]
            found[number] = Kept(seconds, embedded._replace(frames=frames), Fingerprint(bits, chroma, bool(solo[0])))
        return found

    def without_details(self) -> list[int]:
        lacking = "WHERE id NOT IN (SELECT id FROM details)" if self._format() >= 2 else ""
        return [number for (number,) in self._run(f"SELECT id FROM tracks {lacking}")]

    def with_melodies(self) -> list[int]:
        return [number for (number,) in self._run("SELECT id FROM melodies")] if self._format() >= 3 else []

    def melodies(self, ids: Sequence[int]) -> dict[int, Melodies]:
        """Of those that still exist."""
        found = {}
        for number, crc, notes, names in self._run(f"SELECT * FROM melodies WHERE {AMONG}", json.dumps(list(ids))):
            self._checked(crc, notes, names)
            found[number] = Melodies(np.frombuffer(notes, MELODY_NOTE), json.loads(names))
        return found

    def searchable(self, ids: Iterable[int]) -> Iterator[tuple[int, Searchable]]:
        """In the order given, of those that have any melody."""
        for number in ids:
            for crc, *parts in self._run("SELECT crc, steps, windows, codes FROM searchable WHERE id = ?", number):
                self._checked(crc, *parts)
                yield number, Searchable(*map(np.frombuffer, parts, SEARCHABLE))

    def add_melodies(self, number: int, melodies: Melodies, searchable: Searchable) -> None:
        shown = melodies.notes.tobytes(), json.dumps(melodies.names).encode()
        self._run("INSERT INTO melodies VALUES (?, ?, ?, ?)", number, _crc(*shown), *shown)
        if len(searchable.windows):
            parts = [each.tobytes() for each in searchable]
            self._run("INSERT INTO searchable VALUES (?, ?, ?, ?, ?)", number, _crc(*parts), *parts)

    def revision(self) -> tuple[int, int]:
        """It changes whenever this or another process has written."""
        return self._run("PRAGMA data_version").fetchone()[0], self._database.total_changes

    def blocks(self, number: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each block's track ids, one for each segment with music, and those segments' codes."""
        query = "SELECT crc, owners, codes FROM blocks"
        for crc, owners, codes in self._run(query) if number is None else self._run(f"{query} WHERE id = ?", number):
            self._checked(crc, owners, codes)
            ids = np.frombuffer(owners, "<i4")
            yield ids, np.frombuffer(codes, np.uint8).reshape(len(ids), -1)

    def add(self, listing: Listing, kept: Kept, number: int | None = None) -> int:
        """The new track's id, for `recode`. It may take the `number` of one that was dropped."""
        where, packed = place(listing.track), _packed(kept.embedded.vectors)
        number = self._run(
            "INSERT INTO tracks (id, place, draw) VALUES (?, ?, ?)", number, where, _crc(packed)
        ).lastrowid
        assert number
        self._run("INSERT INTO segments VALUES (?, ?, ?)", number, _crc(packed), packed)
        self._weigh(number, kept.embedded.vectors)
        if kept.fingerprint:
            bits, chroma, solo = kept.fingerprint
            parts = bytes([solo]), bits.tobytes(), chroma.tobytes(), kept.embedded.frames.tobytes()
            self._run("INSERT INTO details VALUES (?, ?, ?, ?, ?, ?)", number, _crc(*parts), *parts)
        self.relist({number: listing._replace(seconds=kept.seconds)})
        return number

    def relist(self, listings: Mapping[int, Listing]) -> None:
        """Together, since two tracks may have swapped places."""
        self._run(f"UPDATE tracks SET place = NULL WHERE {AMONG}", json.dumps(list(listings)))
        for number, listing in listings.items():
            text = json.dumps([asdict(listing.track), *listing[1:]], default=str)
            values = place(listing.track), listing.audio, text, _crc(text.encode()), number
            self._run("UPDATE tracks SET place = ?, audio = ?, listing = ?, crc = ? WHERE id = ?", *values)
        # `#` sorts before every digest, so a pair with a stand-in has one as `a`.
        learnt = {f"#{number}": listing.audio for number, listing in listings.items() if listing.audio}
        decided = self._decisions("WHERE a < '$'") if learnt else []
        for change, pair in self.changes("WHERE a < '$'").items() if learnt else ():
            self._run("REPLACE INTO changes VALUES (?, ?, ?)", change, *sorted(learnt.get(each, each) for each in pair))
        for old in decided:
            if old.a in learnt or old.b in learnt:
                self.take_back(old.a, old.b)
                a, b = sorted([(learnt.get(old.a, old.a), old.a_name), (learnt.get(old.b, old.b), old.b_name)])
                if a[0] != b[0]:
                    self.decide(Decision(a[0], b[0], old.decision, a[1], b[1], old.made_by))

    def decisions(self) -> list[Decision]:
        """Oldest first."""
        return self._decisions("ORDER BY rowid") if self._format() >= 2 else []

    def _decisions(self, condition: str) -> list[Decision]:
        found = []
        for text, crc in self._run(f"SELECT decision, crc FROM decisions {condition}"):
            self._checked(crc, str(text).encode())
            found.append(Decision(*json.loads(text)))
        return found

    def decide(self, decision: Decision) -> None:
        text = json.dumps(decision)
        self._run("REPLACE INTO decisions VALUES (?, ?, ?, ?)", decision.a, decision.b, text, _crc(text.encode()))

    def take_back(self, a: str, b: str) -> None:
        self._run("DELETE FROM decisions WHERE a = ? AND b = ?", a, b)

    def changes(self, condition: str = "") -> dict[str, tuple[str, str]]:
        """The id of each that the library has seen, with its pair."""
        rows = self._run(f"SELECT id, a, b FROM changes {condition}") if self._format() >= 4 else ()
        return {change: (a, b) for change, a, b in rows}

    def add_changes(self, changes: Iterable[str], pair: tuple[str, str]) -> None:
        self._database.executemany(
            "INSERT OR IGNORE INTO changes VALUES (?, ?, ?)", ((each, *pair) for each in changes)
        )

    def has_dropped(self, name: str) -> bool:
        """Whether a track with this id, path or place was once in the library."""
        return self._format() >= 4 and bool(self._run("SELECT 1 FROM dropped WHERE name = ?", _digest(name)).fetchone())

    def signatures(self) -> dict[str, str]:
        found = {}
        for audio, signature, crc in self._run("SELECT * FROM signatures") if self._format() >= 4 else ():
            self._checked(crc, str(signature).encode())
            found[audio] = signature
        return found

    def add_signature(self, audio: str, signature: str) -> None:
        self._run("REPLACE INTO signatures VALUES (?, ?, ?)", audio, signature, _crc(signature.encode()))

    def copies(self) -> list[tuple[str, str]]:
        return self._run("SELECT a, b FROM copies ORDER BY rowid").fetchall() if self._format() >= 4 else []

    def add_copies(self, audio: str, others: Iterable[str]) -> None:
        pairs = (sorted([audio, other]) for other in others if other != audio)
        self._database.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", pairs)

    def bits(self, number: int) -> np.ndarray:
        """Of a track's fingerprint, without the far larger frames. It is empty if the track has none."""
        found = self._format() >= 2 and self._run("SELECT bits FROM details WHERE id = ?", number).fetchone()
        return np.frombuffer(found[0] if found else b"", DETAILS[1])

    def drop(self, ids: Iterable[int]) -> None:
        ids = list(ids)
        for each in self.listings(ids).values():
            for name in filter(None, [each.track.track, str(each.path), place(each.track), each.first_place]):
                self._run("INSERT OR IGNORE INTO dropped VALUES (?)", _digest(name))
        for number in ids:
            for table in "tracks", "segments", "details", "melodies", "searchable", "weights":
                self._run(f"DELETE FROM {table} WHERE id = ?", number)
        self.recode(dict.fromkeys(ids))

    def recode(self, codes: dict[int, Any]) -> None:
        """Replace these tracks' codes; None removes them."""
        for block, ids in grouped(codes, lambda number: number // BLOCK).items():
            parts = []
            for old_owners, old_codes in self.blocks(block):
                kept = ~np.isin(old_owners, ids)
                parts.append((old_owners[kept], old_codes[kept]))
            parts += [(np.full(len(codes[each]), each), codes[each]) for each in ids if codes[each] is not None]
            owners = b"".join(part.astype("<i4").tobytes() for part, _ in parts)
            bits = b"".join(part.tobytes() for _, part in parts)
            self._run("DELETE FROM blocks WHERE id = ?", block)
            if owners:
                self._run("INSERT INTO blocks VALUES (?, ?, ?, ?)", block, _crc(owners, bits), owners, bits)


def _crc(*parts: bytes) -> int:
    crc = 0
    for part in parts:
        crc = zlib.crc32(part, crc) if isinstance(part, bytes) else -1  # damage may change a cell's type
    return crc
