"""The videos of one list, under names that outlast their tokens and agree with the ledger."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from csi.corpus.downloading.ledger import Attempt
from csi.corpus.tracks import Track
from csi.storage.video_ids import has_secrets, lasting_id, stored_address, video_id


def video_names(urls: Iterable[str], ledger: Mapping[str, Attempt]) -> dict[str, str]:
    """The name of the video at each address of one list that has secrets.

    A video keeps the name that the ledger has for it. Where addresses differ only in a credential, that may be what
    picks the file, as in `/download?key=a`, so it counts.
    """
    listed = set(filter(None, urls))
    if not (secret := list(filter(has_secrets, listed))):
        return {}
    uses = Counter({video_id(url): lasting_id(url) for url in listed}.values())
    arrivals_last = sorted(ledger, key=lambda video: ledger[video].outcome == "ok")
    recorded = {lasting_id(ledger[video].url): video for video in arrivals_last}

    def name(url: str) -> str:
        exact, lasting = video_id(url), lasting_id(url)
        return exact if exact in ledger or uses[lasting] > 1 else recorded.get(lasting, lasting)

    return {url: name(url) for url in secret}


def without_secrets(tracks: Sequence[Track], ledger: Mapping[str, Attempt]) -> list[Track]:
    """The tracks of one list, as they may be stored. An id that was made from an address outlasts its token."""
    names = video_names((track.url for track in tracks), ledger)

    def stored(track: Track) -> Track:
        name = names[track.url]
        return replace(track, track=track.track.replace(video_id(track.url), name), url=stored_address(track.url, name))

    return [stored(track) if track.url in names else track for track in tracks]
