"""Libraries of formats 1, 2 and 3, as today's tables.

Format 1 had each track's segments and their codes. Format 2 added `details` (a solo flag, a fingerprint's bits, chroma
and frames), the audio that a track is known by, and decisions. Format 3 added melodies, in two tables, and weights.

The same SELECTs either fill today's tables or, where the file cannot be written, stand in for them as temporary views.
A row that fails its old CRC gets one that fails too, so damage is neither hidden nor spread.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from csi.storage.migrations.calibrations import calibration_of

ROOM = 1.25  # times a library's size must be free: SQLite journals each page that is reused, and the file may grow
AT_ONCE = 32  # tracks that are moved before their pages are freed for the next
OLD_TABLES = "facts", "tracks", "segments", "blocks", "details", "decisions", "melodies", "searchable", "weights"
DAMAGED = -1  # no CRC is negative


class Rows(NamedTuple):
    """Some rows of one of today's tables."""

    table: str
    columns: str
    source: str  # an old table, or two that are joined


def _descriptors(channel: str, version: str, stored: str, intact: str, source: str) -> Rows:
    """With the casts, all parts of a view have the same types, and SQLite reads only the rows and cells asked for."""
    crc = f"CASE WHEN {intact} THEN crc32({stored}) ELSE {DAMAGED} END"
    columns = f"id, '{channel}', CAST({version} AS INTEGER), CAST({crc} AS INTEGER), CAST({stored} AS BLOB)"
    return Rows("descriptors", columns, source)


def _rows(found: int, old: str) -> list[Rows]:
    """Version 0 has a track read again by the next `index`: those releases misread some MIDI files and melodies,
    and kept no melody of a solo that the user had not named as one.

    `old` stands before the name of each old table.
    """
    rows = [
        Rows("tracks", f"id, place, draw, listing, crc, {'audio' if found >= 2 else 'NULL'}", f"{old}tracks"),
        Rows("codes", "'segments', id, crc, owners, codes", f"{old}blocks"),
        _descriptors("segments", "1", "vectors", "crc = crc32(vectors)", f"{old}segments"),
    ]
    if found >= 2:  # a MIDI file had empty bits, and a model that does not align gave empty frames
        details = "crc = crc32(solo, bits, chroma, frames)", f"{old}details"
        rows += [
            _descriptors("frames", "1", "nullif(frames, x'')", *details),
            _descriptors("copies", "1", "nullif(bits, x'')", *details),
            _descriptors("chroma", "length(bits) > 0 AND solo = x'00'", "joined(solo, chroma)", *details),
        ]
    if found >= 3:
        stored = "melodies(notes, steps, windows, codes, names)"
        intact = "shown.crc = crc32(notes, names) AND searched.crc = crc32(steps, windows, codes)"
        both = f"{old}melodies AS shown JOIN {old}searchable AS searched USING (id)"
        rows.append(_descriptors("melody", "0", stored, intact, both))
        rows.append(Rows("weights", "'segments', id, crc, weight", f"{old}weights"))
    else:
        rows.append(
            Rows("weights", "'segments', id, crc32(mean_weight(vectors)), mean_weight(vectors)", f"{old}segments")
        )
    return rows


def _joined(*cells: Any) -> bytes:
    """Damage may change a cell's type."""
    return b"".join(cell for cell in cells if isinstance(cell, bytes))


def _melodies(*cells: Any) -> bytes:
    return struct.pack("<4I", *(len(_joined(cell)) for cell in cells[:4])) + _joined(*cells)


def _mean_weight(vectors: Any, size: int) -> bytes:
    row = np.dtype([("scale", "<f4", (1,)), ("values", "i1", (size,))])
    rows = np.frombuffer(stored := _joined(vectors), row, len(stored) // row.itemsize)
    weights = np.linalg.norm(rows["scale"] * rows["values"], axis=1)
    return np.array(weights.sum() / max(1, np.count_nonzero(weights)), "<f4").tobytes()


def _add_decision(database: Connection, a: str, b: str, text: Any, crc: int) -> None:
    """With the change that made it. Its id is not random, since a read-only library gets it anew at each opening."""
    if crc == zlib.crc32(str(text).encode()):
        decision = json.loads(text)
        change = decision[2][0] + hashlib.sha256((a + b).encode()).hexdigest()[:12]
        database.execute("INSERT INTO changes VALUES (?, ?, ?)", (change, a, b))
        text = json.dumps([*decision, [change]])
        crc = zlib.crc32(text.encode())
    else:
        crc = DAMAGED
    database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?)", (a, b, text, crc))


def _fill_small_tables(database: Connection, found: int, old: str) -> None:
    """And define the functions that the SELECTs of the large ones call."""
    facts = {name: json.loads(value) for name, value in database.execute(f"SELECT name, value FROM {old}facts")}
    facts.pop("awaits_index", None)
    facts.setdefault("contour_encoder", "contour-v1")
    if found >= 2:  # their talk and noise can be told by their chroma and fingerprints
        [(facts["unsifted"],)] = database.execute(f"SELECT coalesce(max(id), 0) FROM {old}tracks")
    facts["calibration"] = facts["calibration"] and calibration_of(facts["calibration"])
    database.executemany("INSERT INTO facts VALUES (?, ?)", ((name, json.dumps(each)) for name, each in facts.items()))
    if found >= 2:
        for stored in database.execute(f"SELECT a, b, decision, crc FROM {old}decisions ORDER BY rowid"):
            _add_decision(database, *stored)
    database.create_function("crc32", -1, lambda *cells: zlib.crc32(_joined(*cells)))
    database.create_function("joined", -1, _joined)
    database.create_function("melodies", -1, _melodies)
    database.create_function("mean_weight", 1, lambda vectors: _mean_weight(vectors, facts["size"]))


def migrate(database: Connection, found: int, tables: Mapping[str, str], indexes: list[str]) -> None:
    """Within the caller's transaction. `tables` has the definition of each of today's, and `indexes` are statements."""
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    old_tables = [name for name in OLD_TABLES if name in present]
    database.execute("PRAGMA secure_delete = OFF")  # or each freed page would be written twice
    for index in "draws", "audios":
        database.execute(f"DROP INDEX IF EXISTS {index}")
    for name in old_tables:
        database.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
    for statement in *(f"CREATE TABLE {name} {definition}" for name, definition in tables.items()), *indexes:
        database.execute(statement)
    database.execute("UPDATE sqlite_sequence SET name = 'tracks'")  # so that no dropped track's id is used again
    _fill_small_tables(database, found, "old_")
    [(highest,)] = database.execute("SELECT coalesce(max(id), 0) FROM old_tracks")
    rows = _rows(found, "old_")
    moves = [f"INSERT INTO {table} SELECT {columns} FROM {source} WHERE id = ?" for table, columns, source in rows]
    for number in range(highest + 1):  # a track's rows fill pages better together than each kind does apart
        for move in moves:
            database.execute(move, (number,))
        if number % AT_ONCE == 0:
            for name in old_tables:
                database.execute(f"DELETE FROM old_{name} WHERE rowid <= ?", (number,))
    for name in old_tables:
        database.execute(f"DROP TABLE old_{name}")


def view(database: Connection, found: int, tables: Mapping[str, str]) -> None:
    """For this connection alone, and without writing to the file. A temporary table hides the file's of its name."""
    for name, definition in tables.items():
        database.execute(f"CREATE TEMP TABLE {name} {definition}")
        parts = [each for each in _rows(found, "main.") if each.table == name]
        if selects := [f"SELECT {columns} FROM {source}" for _, columns, source in parts]:
            names = ", ".join(column for _, column, *_ in database.execute(f"PRAGMA temp.table_info({name})"))
            database.execute(f"DROP TABLE temp.{name}")
            database.execute(f"CREATE TEMP VIEW {name} ({names}) AS {' UNION ALL '.join(selects)}")
    _fill_small_tables(database, found, "main.")
