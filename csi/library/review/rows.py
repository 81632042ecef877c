"""What a page says of its files, and each pair's cells of the CSV that it saves. None of it holds a full path."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from csi.library.cells import identity
from csi.library.decisions import Decisions
from csi.library.naming import name_of
from csi.library.pairs import Pair, Side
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
    def __init__(self, pairs: Iterable[Pair], decisions: Decisions) -> None:
        self._decisions = decisions
        self._short = short_paths(side.track.path for pair in pairs for side in (pair.a, pair.b) if side.track.path)

    def name(self, side: Side) -> str:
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
            "names": _as_csv([self.name(pair.a), self.name(pair.b)]),
            "identities": _as_csv(list(map(self._identity, (pair.a, pair.b), standing))),
            "stored": pair.stored,
            "changes": [change for each in decisions.on(a, b) for change in each.changes],
        }
