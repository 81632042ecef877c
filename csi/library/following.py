"""How a decision follows its recording into another encoding: signatures are held against fingerprints."""

import math
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import PurePath

import numpy as np

from csi.audio import measure
from csi.corpus.tracks import Track, grouped
from csi.features.fingerprints import SPAN
from csi.features.layout import FRAME_SECONDS
from csi.library.decisions import Decisions
from csi.library.identities import Audio, identify
from csi.library.naming import file_or_span
from csi.library.signatures import SLACK, Signature, read_bits, read_long, signature_of
from csi.library.store import Decision, Store

NEAREST = 50  # in length, that are tried whatever their names
SHIFT = round(60 / FRAME_SECONDS)  # frames by which a passage may have moved in a file of another name


def latest_names(decisions: Iterable[Decision]) -> dict[str, str]:
    """The path of each recording when it was last decided on."""
    return {key: name for each in decisions for key, name in ((each.a, each.a_name), (each.b, each.b_name))}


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
        names = latest_names(decisions.stored)
        self.signed = {audio: Signature.parse(text) for audio, text in decisions.signatures.items() if audio in names}
        self.names = {audio: names[audio] for audio in self.signed}
        self._candidates = Candidates({audio: (each.length, names[audio]) for audio, each in self.signed.items()})

    def of(self, bits: np.ndarray, name: str) -> list[str]:
        """Those that this fingerprint is a copy of."""
        return [audio for audio in self._candidates.like(len(bits), name) if self.signed[audio].fits(bits)]

    def follow(self, store: Store, audio: str, bits: np.ndarray, name: str) -> None:
        store.add_copies(audio, self.of(bits, name))


originals_of = lru_cache(1)(Originals)  # one command asks it for each query


def _outside_bits(names: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The fingerprint of each audio that its named file still holds."""
    files = {audio: track for audio, name in names.items() if identify(track := file_or_span(name)) == audio}
    return dict(zip(files, read_bits(list(files.values())), strict=True))


def all_signatures(store: Store, decisions: Decisions) -> dict[str, str]:
    """With those that the next writer will keep for an earlier release's decisions. This writes nothing."""
    names = latest_names(decisions.stored)
    wanted = {audio: name for audio, name in names.items() if audio not in decisions.signatures and audio[0] != "#"}
    with store.reading():
        found = {each.audio: store.bits(number) for number, each in store.listings_known_as(wanted).items()}
    found |= _outside_bits({audio: name for audio, name in wanted.items() if audio not in found})
    return {**decisions.signatures, **{audio: str(signature_of(bits) or "") for audio, bits in found.items()}}


def sign(store: Store, names: Mapping[str, str], given: Mapping[str, str]) -> None:
    """Keep a signature of each audio that has a name and none yet, and note its copies in the library.

    It is taken from the library or from the named file. If neither has that audio, a table may have `given` one.
    """
    decisions = Decisions.of_store(store)
    wanted = {audio: name for audio, name in names.items() if audio not in decisions.signatures and audio[0] != "#"}
    if not wanted:
        return
    listings, originals = store.listings(), Originals(decisions)
    ids = {each.audio: number for number, each in listings.items() if each.audio}
    bits_of = cache(lambda audio: store.bits(ids[audio]))
    frames = {audio: listings[number].seconds / FRAME_SECONDS - SPAN + 1 for audio, number in ids.items()}
    tracks = Candidates({audio: (frames[audio], str(listings[number].path)) for audio, number in ids.items()})
    read = _outside_bits({audio: name for audio, name in wanted.items() if audio not in ids and audio not in given})
    for audio, name in wanted.items():
        if (bits := bits_of(audio) if audio in ids else read.get(audio)) is not None:
            originals.follow(store, audio, bits, name)
            signature = signature_of(bits)
        else:
            signature = Signature.parse(given[audio]) if audio in given else None
        if signature:
            store.add_signature(audio, str(signature))
            likely = tracks.like(signature.length, name)
            store.add_copies(audio, [other for other in likely if signature.fits(bits_of(other))])


def sign_decided(store: Store) -> None:
    """An earlier release kept no signatures, so this comes before any track is replaced."""
    sign(store, latest_names(store.decisions()), {})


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
        reach = len(bits) + then if _stem(originals.names[name]) == _stem(str(whole.path)) else SHIFT
        first = signature.find(bits, max(then - reach, -signature.length), min(then + reach, len(bits)))
        if first is not None:
            shift = 0 if abs(first - then) < SLACK else round((first - then) * FRAME_SECONDS, 1)
            spans.setdefault(own._replace(start=max(0, span.start + shift), end=span.end + shift), name)
    return spans
