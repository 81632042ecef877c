"""How a decision follows its recording into another encoding: signatures are held against fingerprints."""

import math
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from pathlib import PurePath

import numpy as np

from csi.audio import measure
from csi.channels.channel import Descriptors
from csi.channels.copies.channel import Copies
from csi.corpus.tracks import Track, grouped
from csi.features.fingerprints import SPAN
from csi.features.layout import FRAME_SECONDS
from csi.library.decisions import Decisions
from csi.library.identities import Audio, identify, is_unknown
from csi.library.naming import file_or_span
from csi.library.signatures import SLACK, Signature, read_bits, read_long, signature_of
from csi.library.store import Store

NEAREST = 50  # in length, that are tried whatever their names
SHIFT = round(60 / FRAME_SECONDS)  # frames by which a passage may have moved in a file of another name


def fingerprint_in(track: Descriptors) -> np.ndarray | None:
    return track.channels.get(Copies.name)


def stored_fingerprint(store: Store, number: int) -> np.ndarray:
    """It is empty if the track has none."""
    return np.frombuffer(store.packed(Copies.name, number, Copies.version) or b"", "<u8")


def _stem(name: str) -> str:
    return PurePath(name.rpartition("@")[0] if name[-1:].isdigit() and "@" in name else name).stem.casefold()


class Candidates:
    """Recordings, each with its frames and its file's name. Trying all would take too long in a large library."""

    def __init__(self, recordings: Mapping[str, tuple[float, str]]) -> None:
        self._audio, self._lengths = list(recordings), np.array([length for length, _ in recordings.values()])
        self._stems = grouped(recordings, lambda audio: _stem(recordings[audio][1]))

    def like(self, length: int, name: str) -> list[str]:
        """Those of the same name or length, and the nearest in length."""
        apart = np.abs(self._lengths - length)
        near = np.argsort(apart, kind="stable")[: max(NEAREST, np.count_nonzero(apart <= 1.5))]
        return list(dict.fromkeys([*self._stems.get(_stem(name), ()), *(self._audio[at] for at in near)]))


class Originals:
    """The recordings that were decided on, by their signatures."""

    def __init__(self, decisions: Decisions) -> None:
        names = decisions.paths
        self.signed = {audio: Signature.parse(text) for audio, text in decisions.signatures.items() if audio in names}
        self._candidates = Candidates({audio: (each.length, names[audio]) for audio, each in self.signed.items()})

    def of(self, bits: np.ndarray, name: str) -> list[str]:
        """Those that this fingerprint is a copy of."""
        return [audio for audio in self._candidates.like(len(bits), name) if self.signed[audio].fits(bits)]

    def follow(self, store: Store, audio: str, bits: np.ndarray, name: str) -> None:
        store.add_copies(audio, self.of(bits, name))


originals_of = lru_cache(1)(Originals)  # one command asks it for each query


def _unsigned(decisions: Decisions, paths: Mapping[str, str]) -> dict[str, str]:
    return {audio: path for audio, path in paths.items() if not (audio in decisions.signatures or is_unknown(audio))}


def _from_tracks(store: Store, audio: Collection[str]) -> dict[str, np.ndarray]:
    return {each.audio: stored_fingerprint(store, number) for number, each in store.listings_known_as(audio).items()}


def _from_files(paths: Mapping[str, str], but: Collection[str]) -> dict[str, np.ndarray]:
    """The fingerprint of each audio that its file still holds."""
    named = {audio: file_or_span(path) for audio, path in paths.items() if audio not in but}
    files = {audio: track for audio, track in named.items() if identify(track) == audio}
    return dict(zip(files, read_bits(list(files.values())), strict=True))


def all_signatures(store: Store, decisions: Decisions) -> dict[str, str]:
    """With those that `sign_decided` would add. This writes nothing."""
    wanted = _unsigned(decisions, decisions.paths)
    with store.reading():
        found = _from_tracks(store, wanted)
    found |= _from_files(wanted, but=found)
    return {**decisions.signatures, **{audio: str(signature_of(bits) or "") for audio, bits in found.items()}}


def sign(store: Store, paths: Mapping[str, str], given: Mapping[str, str]) -> None:
    """Keep a signature of each of this audio that has none, and note its copies. A table may have `given` some."""
    decisions = Decisions.of_store(store)
    if not (wanted := _unsigned(decisions, paths)):
        return
    listings, originals, found = store.listings(), Originals(decisions), _from_tracks(store, wanted)
    found |= _from_files(wanted, but={*found, *given})
    ids = {each.audio: number for number, each in listings.items() if each.audio}
    bits_of = cache(lambda audio: stored_fingerprint(store, ids[audio]))
    frames = {audio: listings[number].seconds / FRAME_SECONDS - SPAN + 1 for audio, number in ids.items()}
    tracks = Candidates({audio: (frames[audio], str(listings[number].path)) for audio, number in ids.items()})
    for audio, path in wanted.items():
        if audio in found:
            originals.follow(store, audio, found[audio], path)
            signature = signature_of(found[audio])
        else:
            signature = Signature.parse(given[audio]) if audio in given else None
        if signature:
            store.add_signature(audio, str(signature))
            likely = tracks.like(signature.length, path)
            store.add_copies(audio, [other for other in likely if signature.fits(bits_of(other))])


def sign_decided(store: Store) -> None:
    """A recording's sound may not have been at hand when it was decided on. Call this before a track's is dropped."""
    sign(store, Decisions(store.decisions()).paths, {})


def decided_spans(store: Store, decisions: Decisions, whole: Track) -> dict[Audio, str]:
    """The spans of a long recording that were decided on, each with the audio that the decision names.

    That audio may be from another encoding of the recording, in which the span lay at another time.
    """
    if not (decisions.stored and (audio := identify(whole)) and whole.path):
        return {}
    own, originals = Audio.parse(audio), Originals(decisions)
    spans = {span: str(span) for span in decisions.spans_of(audio)}
    others = {name: Audio.parse(name) for name in originals.signed if name not in spans.values()}
    with store.reading():
        tracks = {each.audio for each in store.listings_known_as(others).values()}
    passages = {name: span for name, span in others.items() if math.isfinite(span.end) and name not in tracks}
    seconds = measure(whole.path) if others else 0
    if not (passages or any(originals.signed[name].could_last(seconds / FRAME_SECONDS) for name in others)):
        return spans
    bits = read_long(whole, seconds)
    for name in originals.of(bits, str(whole.path)):
        spans.setdefault(own, name)
    for name, span in passages.items():
        signature, then = originals.signed[name], round(span.start / FRAME_SECONDS)
        reach = len(bits) + then if _stem(decisions.paths[name]) == _stem(str(whole.path)) else SHIFT
        first = signature.find(bits, max(then - reach, -signature.length), min(then + reach, len(bits)))
        if first is not None:
            shift = 0 if abs(first - then) < SLACK else round((first - then) * FRAME_SECONDS, 1)
            spans.setdefault(own._replace(start=max(0, span.start + shift), end=span.end + shift), name)
    return spans
