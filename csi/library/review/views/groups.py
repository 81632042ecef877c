"""The groups, each with its best copies and the pairs that hold it together, and the near misses between them."""

from contextlib import suppress
from statistics import mode
from typing import Any, NamedTuple

from csi.audio.encodings import Encoding, encoding_of
from csi.corpus.tracks import grouped
from csi.errors import UnusableAudio
from csi.library.listings import Listing
from csi.library.review.cards import Card, Cards, credits_of
from csi.library.review.findings import Findings, Group
from csi.library.review.rows import Rows
from csi.notes import is_midi

WHOLE = 0.95  # of the longest copy; a shorter one lacks more than some silence


class Kept(NamedTuple):
    """How well a file keeps its recording."""

    seconds: float
    encoding: Encoding | None  # none for a MIDI file, and for one that is gone


def best_first(copies: list[Kept]) -> list[int]:
    """A whole copy comes before a cut one, then a lossless one, then the higher bit rate, and then the longer."""
    longest = max((each.seconds for each in copies if each.encoding), default=0)

    def merit(at: int) -> tuple[float, ...]:
        seconds, encoding = copies[at]
        if not encoding:
            return ()
        return 1 if seconds >= WHOLE * longest else seconds / longest, encoding.lossless, encoding.bit_rate, seconds

    return sorted(range(len(copies)), key=merit, reverse=True)


def _kept(listing: Listing) -> Kept:
    with suppress(OSError, UnusableAudio):
        if not is_midi(listing.path):
            return Kept(listing.seconds, encoding_of(listing.path))
    return Kept(listing.seconds, None)


def _recording(listings: list[Listing], rows: Rows) -> list[dict[str, Any]]:
    """Its copies, the best first."""
    kept, copies = list(map(_kept, listings)), []
    for at in best_first(kept):
        track, (seconds, encoding) = listings[at].track, kept[at]
        tags = {**(listings[at].tags or {}), **track.columns}
        unread = "The file is gone" if listings[at].missing else "MIDI" if is_midi(track.path) else "Unreadable"
        copy = {"title": rows.title(track, tags), "label": rows.label(track), "credits": credits_of(track, tags)}
        copies.append(copy | {"seconds": seconds, "format": str(encoding or unread), "is_there": bool(encoding)})
    return copies


def _size(group: Group) -> int:
    return sum(map(len, group))


def _group(group: Group, rows: Rows) -> dict[str, Any]:
    """It goes by its commonest title."""
    recordings = [_recording([each.listing for each in copies], rows) for copies in group]
    titles = [copy["title"] for copies in recordings for copy in copies if copy["title"] != copy["label"]]
    return {"title": mode(titles or [recordings[0][0]["label"]]), "size": _size(group), "recordings": recordings}


def arrange(findings: Findings, cards: list[Card], maker: Cards) -> dict[str, Any]:
    """The cards come most doubtful first, and so do their groups. The limit holds for groups as it does for pairs."""
    groups, song, limit = findings.groups, findings.decisions.song, findings.limit
    group_of = {song(each.known_as): at for at, group in enumerate(groups) for copies in group for each in copies}

    def ends(card: Card) -> list[int | None]:
        return [group_of.get(song(side.known_as)) for side in (card.pair.a, card.pair.b)]

    within = grouped(cards, lambda card: ends(card)[0] if len(set(ends(card))) == 1 else None)
    between = within.pop(None, [])
    several = [at for at, group in enumerate(groups) if _size(group) > 1]
    shown = list(dict.fromkeys(at for at in [*within, *several] if at is not None))[:limit]
    numbers: dict[int | None, int] = {at: number for number, at in enumerate(shown, 1)}
    alone = [group[0][0].listing.track for group in groups if _size(group) == 1]
    return {
        "tracks": sum(map(_size, groups)),
        "group_count": len(several),
        "groups": [_group(groups[at], maker.rows) | {"cards": within.get(at, [])} for at in shown],
        "between": [(card, [numbers.get(at) for at in ends(card)]) for card in between],
        "alone_count": len(alone),
        "alone": sorted(map(maker.rows.label, alone[:limit]), key=str.casefold),
    }
