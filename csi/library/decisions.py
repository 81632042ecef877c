"""What follows from people's decisions. A recording is named by its audio, as `known_as` gives it.

Copies of one recording, in whatever encoding, share what was decided about any of them. `same` is transitive: it joins
recordings into one song. `different` then holds between the whole of two songs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from csi.corpus.tracks import grouped
from csi.library.decision_tables import Decision
from csi.library.identities import Audio
from csi.library.store import Store

Pair = tuple[str, str]  # in sorted order


def sides(decision: Decision) -> list[tuple[str, str]]:
    """Its two recordings, each as its audio and its path."""
    return [(decision.a, decision.a_name), (decision.b, decision.b_name)]


class Decisions:
    """`copies` are pairs of audio that sound like one recording. Where people's decisions say otherwise, those win."""

    def __init__(
        self, stored: Sequence[Decision], copies: Iterable[Pair] = (), signatures: Mapping[str, str] | None = None
    ) -> None:
        self.stored, self.signatures = stored, signatures or {}
        self.paths = {audio: path for each in stored for audio, path in sides(each)}  # when it was last decided on
        self._same: dict[str, dict[str, Decision]] = {}  # each audio's neighbours, with what joins them
        self._songs: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}  # of each song
        self._apart = defaultdict[str, set[str]](set)  # the songs that each song differs from
        self._copies: dict[str, list[str]] = {}  # all copies of a recording share one list
        for audio in self.paths:
            self._meet(audio)
        for each in stored:
            if each.decision == "same":
                self._same[each.a][each.b] = self._same[each.b][each.a] = each
                self._join_songs(self.song(each.a), self.song(each.b))
        for each in stored:
            one, other = self.song(each.a), self.song(each.b)
            if one != other:
                self._apart[one].add(other)
                self._apart[other].add(one)
        self._add_copies(copies)
        self._said = grouped(stored, lambda each: self.pair(each.a, each.b))

    @classmethod
    def of_store(cls, store: Store) -> "Decisions":
        return cls(store.decisions(), store.copies(), store.signatures())

    def _meet(self, audio: str) -> None:
        self._same[audio], self._songs[audio], self._members[audio], self._copies[audio] = {}, audio, [audio], [audio]

    def _add_copies(self, copies: Iterable[Pair]) -> None:
        """Outwards from the audio that was decided on, the earliest first."""
        alike = defaultdict(list)
        for one, other in copies:
            alike[one].append(other)
            alike[other].append(one)
        waiting = list(self.paths)
        for audio in waiting:
            for other in alike[audio]:
                if other not in self._copies:
                    self._meet(other)
                    waiting.append(other)
                ours, theirs = self._copies[audio], self._copies[other]
                if ours is not theirs and self.song(other) not in self.apart(self.song(audio)):
                    self._join_songs(self.song(audio), self.song(other))
                    ours += theirs
                    self._copies |= dict.fromkeys(theirs, ours)

    def _join_songs(self, song: str, other: str) -> None:
        if song != other:
            song, other = sorted([song, other], key=lambda each: -len(self._members[each]))  # the smaller one moves
            self._songs |= dict.fromkeys(self._members[other], song)
            self._members[song] += self._members.pop(other)
            for each in self._apart.pop(other, ()):
                self._apart[each].remove(other)
                self._apart[each].add(song)
                self._apart[song].add(each)

    def names(self) -> Collection[str]:
        """All audio that a decision holds for."""
        return self._copies.keys()

    def copies(self, audio: str) -> Sequence[str]:
        """All audio of its recording, itself included. The first stands for them."""
        return self._copies.get(audio, [audio])

    def standing_for(self, one: str, other: str) -> tuple[str, str]:
        """The audio under which a decision on these two is kept. Two copies of one recording stand for themselves."""
        ours, theirs = self.copies(one)[0], self.copies(other)[0]
        return (one, other) if ours == theirs else (ours, theirs)

    def pair(self, one: str, other: str) -> Pair:
        a, b = sorted(self.standing_for(one, other))
        return a, b

    def song(self, audio: str) -> str:
        """One recording that stands for all that are the same as this one."""
        return self._songs.get(audio, audio)

    def apart(self, song: str) -> Collection[str]:
        return self._apart.get(song, ())

    def on(self, one: str, other: str) -> Sequence[Decision]:
        """What is stored for this very pair. There are several if each copy was decided on, and then they agree."""
        return self._said.get(self.pair(one, other), ())

    def between(self, one: str, other: str) -> str:
        """That decision, or nothing."""
        return next((each.decision for each in self.on(one, other)), "")

    def against(self, audio: str) -> dict[str, str]:
        """What has been decided between this recording and each other one, directly or through others."""
        song, own = self.song(audio), self.copies(audio)
        different = {other: "different" for each in self.apart(song) for other in self._members[each]}
        same = (other for other in self._members.get(song, ()) if other not in own or self.on(audio, other))
        return different | dict.fromkeys(same, "same")

    def of(self, audio: str) -> str | None:
        """`same` if a person joined it to another recording, and `different` if they only kept it from one."""
        if audio not in self._copies:
            return None
        return "same" if any(map(self._same.get, self._copies[audio])) else "different"

    def spans_of(self, audio: str) -> list[Audio]:
        """The spans of this audio's file about which something has been decided."""
        return [Audio.parse(each) for each in self._copies if each.partition(" ")[0] == audio.partition(" ")[0]]

    def _chain(self, start: str, end: str) -> list[Decision]:
        """The fewest decisions of `same` that lead from one recording of a song to another."""
        chains, waiting = {end: list[Decision]()}, [end]
        for audio in waiting:
            for other, decision in self._same[audio].items():
                if other not in chains:
                    chains[other] = [decision, *chains[audio]]
                    waiting.append(other)
        return chains[start]

    def contradictions(self) -> list[list[Decision]]:
        """Each is a `different`, and then the chain of `same` that joins its two recordings."""
        different = (each for each in self.stored if each.decision == "different")
        return [[each, *self._chain(each.a, each.b)] for each in different if self.song(each.a) == self.song(each.b)]
