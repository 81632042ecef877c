"""What a page says of its files, and each pair's cells of the CSV that it saves. None of it holds a full path."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from csi.corpus.tracks import Track
from csi.library.cells import identity
from csi.library.decisions import Decisions
from csi.library.naming import name_of
from csi.library.pairs import Pair, Side
from csi.library.review.words import clock
from csi.library.signatures import read_bits, signature_of
from csi.storage.tables import printable, stream_csv


def short_paths(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each file's name, with only as many of its folders as tell it from the others."""
    short, waiting, depth = dict[Path, Path](), set(paths), 1
    while waiting:
        uses = Counter(path.parts[-depth:] for path in waiting)
        short |= {path: Path(*path.parts[-depth:]) for path in waiting if uses[path.parts[-depth:]] == 1}
        waiting, depth = waiting - short.keys(), depth + 1
    return short


def _as_csv(cells: list[str]) -> str:
    """They are written here so that they are guarded as every table is."""
    stream_csv(text := io.StringIO(), "ab", [cells])
    return text.getvalue().split("\n", 1)[1].removesuffix("\n")


def _key(pair: Iterable[str]) -> str:
    return hashlib.sha256(repr(sorted(pair)).encode()).hexdigest()[:16]


class Rows:
    def __init__(self, tracks: Iterable[Track], namesakes: Iterable[Path], decisions: Decisions) -> None:
        self._decisions = decisions
        self._short = short_paths([*namesakes, *(track.path for track in tracks if track.path)])

    def file(self, track: Track) -> str:
        assert track.path
        return printable(str(self._short[track.path]))

    def label(self, track: Track) -> str:
        """Its file, and its span if it has one."""
        span = f", {clock(track.start or 0)} to {clock(track.end) if track.end else 'the end'}"
        return self.file(track) + (span if track.start or track.end else "")

    def title(self, track: Track, tags: Mapping[str, str]) -> str:
        return tags.get("title") or self.label(track)

    def name(self, side: Side) -> str:
        """For the CSV."""
        assert side.track.path
        return printable(name_of(replace(side.track, path=self._short[side.track.path])))

    def _identity(self, side: Side, audio: str) -> str:
        signature = self._decisions.signatures.get(audio, "")
        if not signature and audio == side.known_as:
            bits = side.bits if side.bits is not None or side.changed else read_bits([side.track])[0]
            signature = str((bits is not None and signature_of(bits)) or "")
        return identity(self.name(side), side.stand_in or audio, signature)

    def data(self, pair: Pair) -> dict[str, Any]:
        """It has a key for each two copies of its recordings, and none if there is nothing to decide."""
        decisions, a, b = self._decisions, pair.a.known_as, pair.b.known_as
        standing = decisions.standing_for(a, b)
        copies = [(a, b)] if b in decisions.copies(a) else product(decisions.copies(a), decisions.copies(b))
        return {
            "keys": [] if a == b or name_of(pair.a.track) == name_of(pair.b.track) else list(map(_key, copies)),
            "ends": [_key([each]) for each in standing],
            "names": _as_csv([self.name(pair.a), self.name(pair.b)]),
            "identities": _as_csv(list(map(self._identity, (pair.a, pair.b), standing))),
            "stored": pair.stored,
            "changes": [change for each in decisions.on(a, b) for change in each.changes],
        }

    def decided_around(self, pairs: Iterable[Pair]) -> list[dict[str, Any]]:
        """The stored decisions that a choice on these pairs could contradict. They name no file."""
        decisions = self._decisions
        songs = {decisions.song(side.known_as) for pair in pairs for side in (pair.a, pair.b)}
        return [
            {"ends": [_key([audio]) for audio in decisions.standing_for(each.a, each.b)], "decision": each.decision}
            for each in decisions.stored
            if {decisions.song(each.a), decisions.song(each.b)} <= songs
        ]
