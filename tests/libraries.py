"""For tests of a library: tagged files, format 1, and commands that are killed or watched."""

import json
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import av
import numpy as np
from projects import environment
from songs import RATE

CODECS = {".mp3": "libmp3lame", ".flac": "flac", ".m4a": "aac", ".opus": "libopus", ".wav": "pcm_s16le"}

# Runs a command, and kills itself just before a writer's nth statement of one kind.
DYING = """
import os, signal, sqlite3, sys
from csi.cli.main import main

left, kind, writing, connect = int(sys.argv.pop(1)), sys.argv.pop(1), False, sqlite3.connect

def trace(statement):
    global left, writing
    writing = statement == "BEGIN IMMEDIATE" or (writing and statement != "BEGIN DEFERRED")
    left -= writing and statement.startswith(kind)
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

def traced(*given, **named):
    database = connect(*given, **named)
    database.execute("PRAGMA cache_size = 1")  # so that unfinished changes reach the file
    database.set_trace_callback(trace)
    return database

sqlite3.connect = traced
main()
"""
FORMAT_1 = """
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE tracks (id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, draw INTEGER, listing TEXT, crc INTEGER);
CREATE INDEX draws ON tracks (draw);
CREATE TABLE segments (id INTEGER PRIMARY KEY, crc INTEGER, vectors BLOB);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, crc INTEGER, owners BLOB, codes BLOB);
"""
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from csi.cli.main import main; main()"


def happened(counts):
    return {name: count for name, count in counts.items() if count}


def tagged(path, samples, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream(CODECS[path.suffix], RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def _python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], env=environment(), capture_output=True, text=True)


def killed_before(statement, number, *arguments):
    result = _python("-X", "warm", "-c", DYING, number, statement, *arguments)
    assert result.returncode == -9, result.stderr


def without_torch(*arguments):
    """What the command prints as JSON."""
    result = _python("-c", WITHOUT_TORCH, *arguments, "--json")
    assert not result.returncode, result.stderr
    return json.loads(result.stdout)


def contents(library):
    with closing(sqlite3.connect(library / "library.sqlite")) as database:
        return [database.execute("PRAGMA user_version").fetchone(), *database.iterdump()]


def as_first_release(library):
    """Rewrite a library's store in format 1, which has no details, audio or tags."""
    newer = (library / "library.sqlite").rename(library / "newer")
    with closing(sqlite3.connect(library / "library.sqlite", isolation_level=None)) as database:
        database.executescript(FORMAT_1)
        database.execute("ATTACH ? AS new", [str(newer)])
        database.execute("INSERT INTO facts SELECT * FROM new.facts WHERE name != 'contour_encoder'")
        database.execute("INSERT INTO segments SELECT track, crc, bytes FROM descriptors WHERE channel = 'segments'")
        database.execute("INSERT INTO blocks SELECT block, crc, owners, codes FROM codes WHERE channel = 'segments'")
        for *row, listing in database.execute("SELECT id, place, draw, listing FROM new.tracks").fetchall():
            text = json.dumps(json.loads(listing)[:4])
            database.execute("INSERT INTO tracks VALUES (?, ?, ?, ?, ?)", [*row, text, zlib.crc32(text.encode())])
    newer.unlink()
