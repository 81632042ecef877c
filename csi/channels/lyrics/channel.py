"""The channel of lyrics. It is on where the fact `lyrics` names a Whisper model."""

import json
import logging
import math
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from csi.channels.channel import Channel, Descriptors, Facts, Found, Index, Stored
from csi.channels.fusion import ROOM, Evidence, score_of
from csi.channels.lyrics.alignment import WordAlignment
from csi.channels.lyrics.hearing import NoWhisper, check_packages, model_folder, model_name, transcribe
from csi.channels.lyrics.scores import Words, words_chance
from csi.channels.lyrics.words import Transcript, terms_of
from csi.channels.lyrics.written import lrc_beside, written_lyrics
from csi.channels.query import Query
from csi.cores import cores
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.notes import is_midi

CANDIDATES = 150  # tracks that the full-text index offers to be scored
POSTINGS = 1_000_000  # entries of that index that one query may read. A term that needs more than its share is common
UNRELATED, ENOUGH = 50, 20  # the track of this rank must be unrelated, in a library of at least so many
ON_A_GPU = 2  # workers, each of which holds the model

log = logging.getLogger(__name__)


def _has_sound(track: Track) -> bool:
    return not (is_midi(track.path) or Path(track.path or "").suffix.lower() in (".npy", ".h5"))


def _must_be_heard(track: Track) -> bool:
    return _has_sound(track) and not written_lyrics(track)


def lyrics_facts(choice: bool | str | Path, tracks: Iterable[Track] = (), may_fetch: bool = True) -> Facts:
    """Those that turn the channel on or off. A model is fetched now if it was named, or if the `tracks` need it."""
    if not choice:
        return {"lyrics": ""}
    check_packages()
    name, present = model_name(choice), (track for track in tracks if track.path and track.path.is_file())
    if may_fetch and (choice is not True or any(map(_must_be_heard, present))):
        model_folder(name)
    return {"lyrics": name}


def sharing_terms(library: Stored, terms: Sequence[str], count: int, without: Collection[int] = ()) -> list[int]:
    """The tracks that have the most and the rarest of these terms, best first."""
    most, tracks = POSTINGS // max(1, len(terms)), library.count()
    having = [ids for term in terms if 0 < len(ids := library.having(term, most + 1)) <= most]
    if not having:
        return []
    rarities = [np.full(len(ids), math.log(1 + tracks / len(ids))) for ids in having]
    totals = np.bincount(np.concatenate(having), np.concatenate(rarities))
    best = np.argsort(-totals, kind="stable")[: count + len(without)].tolist()
    return [number for number in best if totals[number] and number not in without][:count]


def cohort_of(chances: Collection[float], tracks: int) -> dict[float, float]:
    """For a share of a library's tracks, the chance that they reach with a query."""
    rank = min(UNRELATED, tracks // 2)
    return {rank / tracks: sorted(chances)[rank - 1]} if tracks >= ENOUGH and len(chances) >= rank else {}


def tempering(cohort: Mapping[float, float]) -> float:
    """The power that makes a query's chances true of a library whose lyrics share more than is usual. At most 1."""
    return min((math.log(share) / math.log(chance) for share, chance in cohort.items() if chance < share), default=1)


class Lyrics(Channel):
    """A descriptor is `Words`. It has no lines if the track has none."""

    name, reads, revises = "lyrics", "file", True
    _is_deaf = False  # its model could not be had

    @classmethod
    def is_on(cls, facts: Facts) -> bool:
        return bool(facts.get(cls.name))

    def workers(self) -> int:
        from csi.models.devices import automatic_device

        return min(cores(), ON_A_GPU) if automatic_device().type == "cuda" else cores()

    def _stamp(self, track: Track) -> str:
        assert track.path
        return f"{size_and_time(track.path)} {size_and_time(lrc_beside(track.path) or '')} {self.facts[self.name]}"

    def is_current(self, descriptor: Words, track: Track) -> bool:
        return descriptor.stamp == self._stamp(track)

    def is_quick(self, track: Track) -> bool:
        return not _must_be_heard(track)

    def describe(self, source: Track) -> Words:
        return self.revise(None, source, solo=False)

    def revise(self, earlier: Words | None, track: Track, solo: bool) -> Words:
        """What this model has heard of the same audio is not heard again."""
        stamp, name = self._stamp(track), self.facts[self.name]
        if written := written_lyrics(track):
            return Words(written, stamp)
        if earlier and earlier.transcript.source == name:
            return Words(earlier.transcript, stamp)
        return Words(transcribe(track, name) if _has_sound(track) else Transcript((), name), stamp)

    def describe_query(self, source: Track) -> Words | None:
        """A library whose model cannot be had is still searched by its music."""
        if self._is_deaf:
            return Words(written) if (written := written_lyrics(source)) else None
        try:
            return self.describe(source)
        except NoWhisper as error:
            log.warning("The words are not heard, so this search is by the music. %s", error)
            self._is_deaf = True
            return None

    def pack(self, descriptor: Words) -> bytes:
        return zlib.compress(json.dumps([descriptor.transcript, descriptor.stamp]).encode())

    def unpack(self, stored: bytes) -> Words:
        transcript, stamp = json.loads(zlib.decompress(stored))
        return Words(Transcript.from_json(transcript), stamp)

    def index(self, library: Stored) -> Index:
        return LyricsIndex(self, library)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        own, power, evidence = query.own.channels[self.name], tempering(found.cohort or {}), {}
        for number, track in tracks.items():
            if (chance := words_chance(own, track.channels[self.name]) ** power) < ROOM:
                alignment = WordAlignment(own, track.channels[self.name])
                evidence[number] = Evidence(chance, score_of(chance), alignment, kind="words")
        return evidence


class LyricsIndex(Index):
    def add(self, descriptors: Mapping[int, Words]) -> None:
        for number, words in descriptors.items():
            self.library.post(number, terms_of(line.text for line in words.transcript.lines))

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        own = query.own.channels[self.channel.name]
        with self.library.reading():
            tracks = self.library.count() - len(without)
            ids = sharing_terms(self.library, terms_of(line.text for line, _ in own.sung), CANDIDATES, without)
            others = dict(self.library.descriptors(self.channel, ids))
        chances = {number: words_chance(own, words) for number, words in others.items()}
        power = tempering(cohort := cohort_of(chances.values(), tracks))
        best = sorted((number for number in chances if chances[number] ** power < ROOM), key=chances.__getitem__)
        return Found(dict.fromkeys(best[:count]), tracks, cohort)
