"""What follows from people's decisions. Audio is named as `known_as` names it.

Copies of one recording, in whatever encoding, share what was decided about any of them. `same` is transitive: it joins
recordings into one song. `different` then holds between the whole of two songs.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence

from csi.corpus.tracks import grouped
from csi.library.identities import Audio
from csi.library.store import Decision, Store

Pair = tuple[str, str]  # in sorted order


class Decisions:
    """`copies` are pairs of audio that sound like one recording. Where people's decisions say otherwise, those win."""

    def __init__(
        self, stored: Sequence[Decision], copies: Iterable[Pair] = (), signatures: Mapping[str, str] | None = None
    ) -> None:
        self.stored, self.signatures = stored, signatures or {}
        self._same: dict[str, dict[str, Decision]] = {name: {} for each in stored for name in (each.a, each.b)}
        for each in stored:
            if each.decision == "same":
                self._same[each.a][each.b] = self._same[each.b][each.a] = each
        self._songs: dict[str, str] = {}
        for name in self._same:
            if name not in self._songs:
                self._songs |= dict.fromkeys(self._reached_from(name), name)
        self._members = grouped(self._songs, self.song)
        self._apart = defaultdict[str, set[str]](set)
        for each in stored:
            one, other = self.song(each.a), self.song(each.b)
            if one != other:
                self._apart[one].add(other)
                self._apart[other].add(one)
        self._copies = {name: [name] for name in self._same}
        self._add_copies(copies)
        self._said = grouped(stored, lambda each: self.pair(each.a, each.b))

    @classmethod
    def of_store(cls, store: Store) -> "Decisions":
        return cls(store.decisions(), store.copies(), store.signatures())

    def _reached_from(self, start: str) -> dict[str, str]:
        """Each recording of its song, with the one before it on a shortest chain of `same`."""
        before, waiting = {start: start}, deque([start])
        while waiting:
            name = waiting.popleft()
            for other in self._same[name]:
                if other not in before:
                    before[other] = name
                    waiting.append(other)
        return before

    def _add_copies(self, copies: Iterable[Pair]) -> None:
        """Outwards from the audio that was decided on, the earliest first."""
        alike = defaultdict(list)
        for one, other in copies:
            alike[one].append(other)
            alike[other].append(one)
        waiting = deque(self._same)
        while waiting:
            name = waiting.popleft()
            for other in alike[name]:
                if other not in self._copies:
                    self._copies[other], self._songs[other], self._members[other] = [other], other, [other]
                    waiting.append(other)
                if self._copies[other] is not self._copies[name] and self.song(other) not in self.apart(
                    self.song(name)
                ):
                    self._join_songs(self.song(name), self.song(other))
                    self._copies[name] += self._copies[other]
                    self._copies |= dict.fromkeys(self._copies[other], self._copies[name])

    def _join_songs(self, song: str, other: str) -> None:
        if song != other:
            self._songs |= dict.fromkeys(self._members[other], song)
            self._members[song] += self._members.pop(other)
            for each in self._apart.pop(other, ()):
                self._apart[each].remove(other)
                self._apart[each].add(song)
                self._apart[song].add(each)

    def names(self) -> Collection[str]:
        """All audio that a decision holds for."""
        return self._copies.keys()

    def copies(self, name: str) -> Sequence[str]:
        """All audio of its recording, itself included. The first stands for them."""
        return self._copies.get(name, [name])

    def standing_for(self, one: str, other: str) -> tuple[str, str]:
        """The audio under which a decision on these two is kept. Two copies of one recording stand for themselves."""
        ours, theirs = self.copies(one)[0], self.copies(other)[0]
        return (one, other) if ours == theirs else (ours, theirs)

    def pair(self, one: str, other: str) -> Pair:
        a, b = sorted(self.standing_for(one, other))
        return a, b

    def song(self, name: str) -> str:
        """One recording that stands for all that are the same as this one."""
        return self._songs.get(name, name)

    def apart(self, song: str) -> Collection[str]:
        return self._apart.get(song, ())

    def on(self, one: str, other: str) -> Sequence[Decision]:
        """What is stored for this very pair. There are several if each copy was decided on, and then they agree."""
        return self._said.get(self.pair(one, other), ())

    def between(self, one: str, other: str) -> str:
        """That decision, or nothing."""
        return next((each.decision for each in self.on(one, other)), "")

    def against(self, name: str) -> dict[str, str]:
        """What has been decided between this recording and each other one, directly or through others."""
        song, own = self.song(name), self.copies(name)
        different = {other: "different" for each in self.apart(song) for other in self._members[each]}
        same = (other for other in self._members.get(song, ()) if other not in own or self.on(name, other))
        return different | dict.fromkeys(same, "same")

    def of(self, name: str) -> str | None:
        """`same` if a person joined it to another recording, and `different` if they only kept it from one."""
        if name not in self._copies:
            return None
        return "same" if any(map(self._same.get, self._copies[name])) else "different"

    def spans_of(self, audio: str) -> list[Audio]:
        """The spans of this audio's file about which something has been decided."""
        return [Audio.parse(name) for name in self._copies if name.partition(" ")[0] == audio.partition(" ")[0]]

    def contradictions(self) -> list[list[Decision]]:
        """Each is a `different`, and then the chain of `same` that joins its two recordings."""
        found = []
        for each in self.stored:
            if each.decision == "different" and self.song(each.a) == self.song(each.b):
                before, name, chain = self._reached_from(each.b), each.a, [each]
                while name != each.b:
                    chain.append(self._same[name][before[name]])
                    name = before[name]
                found.append(chain)
        return found
