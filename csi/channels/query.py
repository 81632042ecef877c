"""One track against others, in every channel that both have. `compare`, a library and `evaluate` all ask here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tqdm import tqdm

from csi.channels.channel import Channel, Decoded, Descriptors, Found, describe, model_for
from csi.channels.fusion import Evidence, Match
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.compute import Outcome

LONG = 480  # seconds; a longer recording is likely to hold several songs
SILENT = "silent"  # the reason that `compute` gives


class Query(NamedTuple):
    channels: Sequence[Channel]
    own: Descriptors
    decoded: Decoded | None = None  # a library's own track has none

    @classmethod
    def of(cls, channels: Sequence[Channel], track: Track, decoded: Decoded | None) -> "Query":
        return cls(channels, describe(channels, track, decoded, as_query=True), decoded)

    def matches(self, tracks: Mapping[int, Descriptors], found: Mapping[str, Found] | None = None) -> dict[int, Match]:
        """Of the tracks that any channel has evidence on. In a library, each index has `found` something first."""
        evidence: dict[int, dict[str, Evidence]] = {number: {} for number in tracks}
        for channel in sorted(self.channels, key=lambda channel: not channel.refines):
            finer = {each.name for each in self.channels if each.refines == channel.name}
            asked = {number: track for number, track in tracks.items() if finer.isdisjoint(evidence[number])}
            for number, each in self.evidence(channel, asked, (found or {}).get(channel.name, Found())).items():
                evidence[number][channel.name] = each
        return {number: Match(each.values()) for number, each in evidence.items() if each}

    def evidence(self, channel: Channel, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        rivals = [each for each in self.channels if channel.name in each.replaces]
        having = {
            number: track
            for number, track in tracks.items()
            if channel.name in track.channels and not any(each.takes(self.own, track) for each in rivals)
        }
        return channel.score(self, having, found) if having and channel.name in self.own.channels else {}


def read_queries(
    channels: Sequence[Channel], tracks: Sequence[Track], begun: Iterator[Outcome] | None = None
) -> Iterator[Query | CsiError]:
    """Silence is no error here: it matches nothing. `begun` is the tracks' `reading`, if the caller has started it."""
    sources: Iterable[Decoded | UnusableAudio | None]
    if model := model_for(channels):
        from csi.channels.recordings import embed_files

        sources = embed_files(model, tracks, model.search_matching, begun)
    else:
        sources = tqdm([None] * len(tracks), unit="query", disable=None if len(tracks) > 2 else True, leave=False)
    for track, source in zip(tracks, sources, strict=True):
        yield _query(channels, track, source)


def _query(channels: Sequence[Channel], track: Track, source: Decoded | UnusableAudio | None) -> Query | CsiError:
    if isinstance(source, UnusableAudio) and str(source) != SILENT:
        return CsiError(f"{track.path}: {source}")
    try:
        return Query.of(channels, track, source if isinstance(source, Decoded) else None)
    except UnusableAudio as reason:
        return CsiError(f"{track.path}: {reason}")
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        return CsiError(f"{track.path}: {error.strerror}")
