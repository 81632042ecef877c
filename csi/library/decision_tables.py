"""The tables that hold people's decisions, the changes to them, and the signatures and copies of their recordings."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from csi.library.database import Database, crc_of


class Decision(NamedTuple):
    """What a person said of two recordings."""

    a: str  # as `known_as` gives it; a sorts before b
    b: str
    decision: str  # same or different
    a_name: str  # its path when this was decided
    b_name: str
    changes: Sequence[str] = ()  # that made it: see `deciding`


def change_id(decision: str, seed: str) -> str:
    """Its first letter tells whether a table's decision was edited since."""
    return (decision or "undecided")[0] + hashlib.sha256(seed.encode()).hexdigest()[:12]


class DecisionTables(Database):
    def decisions(self) -> list[Decision]:
        """Oldest first."""
        rows = self._checked("SELECT crc, decision FROM decisions ORDER BY rowid")
        return [Decision(*json.loads(text)) for (text,) in rows]

    def decide(self, decision: Decision) -> None:
        text = json.dumps(decision)
        self._run("REPLACE INTO decisions VALUES (?, ?, ?, ?)", decision.a, decision.b, text, crc_of(text))

    def take_back(self, a: str, b: str) -> None:
        self._run("DELETE FROM decisions WHERE a = ? AND b = ?", a, b)

    def rename(self, names: Mapping[str, str]) -> None:
        """What was decided about each of these recordings passes to the name that it is now known by."""
        for change, pair in self.changes().items():
            if not names.keys().isdisjoint(pair):
                self._run("REPLACE INTO changes VALUES (?, ?, ?)", change, *sorted(names.get(x, x) for x in pair))
        for old in self.decisions():
            if old.a in names or old.b in names:
                self.take_back(old.a, old.b)
                sides = (names.get(old.a, old.a), old.a_name), (names.get(old.b, old.b), old.b_name)
                (a, a_name), (b, b_name) = sorted(sides)
                if a != b:
                    self.decide(Decision(a, b, old.decision, a_name, b_name, old.changes))

    def changes(self) -> dict[str, tuple[str, str]]:
        """The id of each that the library has seen, with its pair."""
        return {change: (a, b) for change, a, b in self._run("SELECT id, a, b FROM changes")}

    def add_changes(self, changes: Iterable[str], pair: tuple[str, str]) -> None:
        for change in changes:
            self._run("INSERT OR IGNORE INTO changes VALUES (?, ?, ?)", change, *pair)

    def signatures(self) -> dict[str, str]:
        return dict(self._checked("SELECT audio, crc, signature FROM signatures", keys=1))

    def add_signature(self, audio: str, signature: str) -> None:
        self._run("REPLACE INTO signatures VALUES (?, ?, ?)", audio, signature, crc_of(signature))

    def copies(self) -> list[tuple[str, str]]:
        return self._run("SELECT a, b FROM copies ORDER BY rowid").fetchall()

    def add_copies(self, audio: str, others: Iterable[str]) -> None:
        for other in others:
            if other != audio:
                self._run("INSERT OR IGNORE INTO copies VALUES (?, ?)", *sorted([audio, other]))
