"""Decisions on their way into a library from a table.

Each change of a decision has an id. A row that csi wrote lists the `changes` that its reader knew of, and last its own.
It replaces a stored decision only if it knew of all that made it, and the library remembers each change that it has
seen. So tables can be stored in any order, and twice, and no clock is needed. A typed row always replaces.
"""

import logging
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from csi.corpus.tracks import grouped
from csi.errors import CsiError, UnusableAudio
from csi.library.cells import Named, Recordings, Unknown, has_identity
from csi.library.columns import DECISION
from csi.library.decision_tables import Decision, change_id
from csi.library.decisions import Decisions, Pair
from csi.library.following import sign, sign_decided
from csi.library.store import Store
from csi.storage.delimited import named_rows
from csi.storage.tables import printable

VALUES = "same", "different", ""
COUNTS = "same", "different", "taken_back", "unchanged", "reversed", "outdated", "skipped", "unknown"
NEEDED = [{column} for column in DECISION[:3]]
MOST_NAMED = 5  # contradictions

Cells = Mapping[str, str]  # by column

log = logging.getLogger(__name__)


class Row(NamedTuple):
    line: int
    a: Named
    b: Named
    decision: str
    changes: list[str]  # none if it was typed
    edits: list[str]  # the changes that other edits of this row would have made

    def __str__(self) -> str:
        return f"{printable(self.a.name)} and {printable(self.b.name)}"


def _decision(cells: Cells) -> str:
    """Raises ValueError with the mend."""
    decision = cells.get("decision", "").lower()
    if decision not in VALUES:
        raise ValueError(f"decision must be same, different or empty, not {cells['decision']!r}.")
    if empty := [column for column in "ab" if column not in cells]:
        raise ValueError(f"{empty[0]} is empty. Fill it in, or delete the row.")
    return decision


def _row(line: int, cells: Cells, a: Named, b: Named, decision: str) -> Row:
    """Raises ValueError with the mend."""
    if a.audio == b.audio and decision == "different":
        raise ValueError(f"{cells['a']} and {cells['b']} are the very same audio, so they cannot be different.")
    changes = cells.get("changes", "").split() if has_identity(cells, "a") and has_identity(cells, "b") else []
    if not changes or changes[-1][0] == change_id(decision, "")[0]:
        return Row(line, a, b, decision, changes, [])
    edits = {each: change_id(each, changes[-1]) for each in VALUES}  # someone edited the cell, and perhaps did before
    return Row(line, a, b, decision, [*changes, edits.pop(decision)], list(edits.values()))


def _read(table: Path, lines: Mapping[int, Cells], recordings: Recordings) -> tuple[list[Row], list[Unknown]]:
    """The rows, and why the others cannot be used."""
    rows, skipped = [], []
    for line, cells in lines.items():
        try:
            decision, a, b = _decision(cells), recordings.named(cells, "a"), recordings.named(cells, "b")
            if isinstance(a, Named) and isinstance(b, Named):
                rows.append(_row(line, cells, a, b, decision))
        except (ValueError, UnusableAudio) as error:
            raise CsiError(f"{table}, line {line}: {error} Nothing was stored.") from None
        if unknown := [each for each in (a, b) if isinstance(each, Unknown)]:
            is_mistyped = "missing" not in cells and any(each.is_mistyped for each in unknown)  # `list` writes that
            skipped.append(Unknown(f"{table}, line {line}: {unknown[0].reason}", is_mistyped))
    if skipped and not rows:
        raise CsiError(f"{skipped[0].reason} Nothing was stored.")
    return rows, skipped


def _one_typed_row_a_pair(table: Path, rows: list[Row], before: Decisions) -> list[Row]:
    """One with a decision wins over an empty one."""
    typed: dict[Pair, Row] = {}
    for row in (each for each in rows if not each.changes):
        pair = before.pair(row.a.audio, row.b.audio)
        if pair not in typed or not typed[pair].decision:
            typed[pair] = row
        elif row.decision not in ("", typed[pair].decision):
            raise CsiError(
                f"{table}, lines {typed[pair].line} and {row.line} contradict each other: {row} cannot be "
                "both the same and different. Delete one. Nothing was stored."
            )
    return sorted([*typed.values(), *(each for each in rows if each.changes)], key=lambda row: row.line)


class Storing:
    """The rows of one table, applied in turn. `notes` are for the user, by line."""

    def __init__(self, store: Store, before: Decisions, force: bool) -> None:
        self._store, self._before, self._force = store, before, force
        self._seen = store.changes()  # each with its pair
        self._held = grouped(before.stored, lambda each: before.pair(each.a, each.b))
        self._by_names = grouped(before.stored, lambda each: frozenset([each.a_name, each.b_name]))
        self._names = dict(before.paths)
        self.counts, self.notes = Counter(dict.fromkeys(COUNTS, 0)), list[tuple[int, str]]()
        self.lines: dict[Pair, int] = {}  # that changed each pair

    def _see(self, pair: Pair, changes: Iterable[str]) -> None:
        self._store.add_changes(new := [each for each in changes if each not in self._seen], pair)
        self._seen |= dict.fromkeys(new, pair)

    def _refuse(self, row: Row, reason: str) -> None:
        self.counts["outdated"] += 1
        self.notes.append((row.line, f"{reason} The row was not stored; --force stores it."))

    def _has_moved(self, decision: Decision, row: Row) -> bool:
        """Whether one of its recordings is a track by another name than the row gives."""
        named = {*self._before.copies(row.a.audio), *self._before.copies(row.b.audio)}
        others = {*self._before.copies(decision.a), *self._before.copies(decision.b)} - named
        return any(each.audio for each in self._store.listings_known_as(others).values())

    def apply(self, row: Row) -> None:
        pair = self._before.pair(row.a.audio, row.b.audio)
        if row.changes or self._held.get(pair):
            self._apply_to(pair, row)
            return
        # A typed row may be an old one, whose names have passed to other audio since it was stored.
        namesakes = self._by_names.get(frozenset([row.a.name, row.b.name]), [])
        if any(each.decision == row.decision for each in namesakes) and not self._force:
            self._refuse(row, f"{row} were called {row.decision} when one of those names held other audio.")
        elif not row.decision and (nameless := [each for each in namesakes if not self._has_moved(each, row)]):
            self._apply_to(self._before.pair(nameless[-1].a, nameless[-1].b), row)  # no other name can take it back
        else:
            self._apply_to(pair, row)

    def _apply_to(self, pair: Pair, row: Row) -> None:
        held = self._held.get(pair, [])
        now = held[0].decision if held else ""
        known = row.changes + row.edits
        newer = [change for each in held for change in each.changes if known and change not in known]
        is_repeated = bool(row.changes) and row.changes[-1] in self._seen
        self._see(pair, row.changes[:-1])
        if pair[0] == pair[1] or row.decision == now:
            self.counts["unchanged"] += 1
            self._see(pair, row.changes)
            if held and row.changes and not is_repeated:  # a second person's word, which the first cannot take back
                self._replace(pair, row, [*newer, row.changes[-1]])
        elif (is_repeated or newer) and not self._force:
            what = f"calls {row} {now}" if now else f"took back the decision on {row}"
            self._refuse(row, f"a newer decision {what}.")
        else:
            self.counts[row.decision or "taken_back"] += 1
            self._replace(pair, row, row.changes[-1:] or [change_id(row.decision, uuid.uuid4().hex)])
            self.lines[pair] = row.line
            if now and row.decision:
                self.counts["reversed"] += 1
            if now:
                self.notes.append((row.line, f"{row} were {now}, and are now {row.decision or 'undecided'}."))

    def carry_taking_back(self, line: int, changes: list[str]) -> None:
        """Of a pair that a listed library had left undecided after these changes."""
        if all(each in self._seen for each in changes):
            return
        # Where this library knows none of them, their pair is not known either, and an id stands in.
        pair = next((self._seen[each] for each in changes if each in self._seen), (changes[0], changes[0]))
        pair = self._before.pair(*pair)
        self._see(pair, changes)
        if (held := self._held.get(pair)) and all(set(each.changes) <= set(changes) for each in held):
            self._take_back(pair)
            self.counts["taken_back"] += 1
            names = f"{printable(held[0].a_name)} and {printable(held[0].b_name)}"
            self.notes.append((line, f"{names} were {held[0].decision}, and are now undecided."))

    def _take_back(self, pair: Pair) -> None:
        for old in self._held.pop(pair, []):
            self._store.take_back(old.a, old.b)

    def _replace(self, pair: Pair, row: Row, changes: list[str]) -> None:
        self._take_back(pair)
        self._see(pair, changes)
        if row.decision:
            self._names |= {each.audio: each.name for each in (row.a, row.b)}
            self._held[pair] = [Decision(*pair, row.decision, self._names[pair[0]], self._names[pair[1]], changes)]
            self._store.decide(self._held[pair][0])


def _refuse_contradictions(table: Path, decisions: Decisions, lines: Mapping[Pair, int]) -> None:
    def told(each: Decision) -> str:
        where = f"line {lines[each.a, each.b]}" if (each.a, each.b) in lines else "stored earlier"
        verb = "is the same as" if each.decision == "same" else "is different from"
        return f"{printable(each.a_name)} {verb} {printable(each.b_name)} ({where})"

    chains = [chain for chain in decisions.contradictions() if any((each.a, each.b) in lines for each in chain)]
    if chains:
        named = [f"{told(first)}, but {' and '.join(map(told, rest))}." for first, *rest in chains[:MOST_NAMED]]
        more = [f"There are {len(chains) - MOST_NAMED:,} more."] if chains[MOST_NAMED:] else []
        mend = "Change one decision of each contradiction, or take it back with an empty cell."
        raise CsiError("\n".join([f"{table} has contradictions, so nothing was stored. {mend}", *named, *more]))


def store_decisions(store: Store, table: Path, force: bool) -> dict[str, int]:
    """In one transaction. The caller holds the writer's lock."""
    recordings = Recordings(store, table)
    lines = {
        line: {column.replace(" ", "_"): cell for column, cell in cells.items()}  # "A Identity" is a_identity
        for line, cells in named_rows(table, NEEDED)
    }
    rows, skipped = _read(table, lines, recordings)
    named = [each for row in rows for each in (row.a, row.b)]
    with store.writing():
        store.relist(recordings.identified)
        sign_decided(store)
        signatures = {each.audio: each.signature for each in named if each.signature}
        sign(store, {each.audio: each.name for each in named}, signatures)
        before = Decisions.of_store(store)
        storing = Storing(store, before, force)
        for line, cells in lines.items():
            for changes in cells.get("taken_back", "").split():
                storing.carry_taking_back(line, changes.split("+"))
        for row in _one_typed_row_a_pair(table, rows, before):
            storing.apply(row)
        now = store.decisions()
        _refuse_contradictions(table, Decisions(now), storing.lines)
    for line, note in storing.notes:
        log.warning("%s, line %d: %s", table, line, note)
    for each in skipped:
        log.warning("Skipped %s", each.reason)
    mistyped = sum(each.is_mistyped for each in skipped)
    return {"decisions": len(now), **storing.counts, "skipped": len(skipped), "unknown": mistyped}
