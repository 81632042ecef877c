"""Two recordings and what was found about them, as a review page shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csi.audio.contents import Contents
from csi.channels.comparison import Compared
from csi.channels.fusion import Relation
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.library.cells import stand_in
from csi.library.changes import settled
from csi.library.columns import about
from csi.library.identities import audio_of, identify, read_files
from csi.library.listings import Listing, known_as


class Side(NamedTuple):
    track: Track  # its path is absolute
    tags: Mapping[str, str]
    known_as: str  # what decisions know it by
    changed: bool = False  # its file holds other audio than was indexed
    bits: np.ndarray | None = None  # of its fingerprint, if they are at hand
    stand_in: str = ""  # for a table, if its audio is not known


@dataclass(frozen=True)
class Pair:
    a: Side
    b: Side
    found: Compared
    score: float  # as in the command's table
    match: bool | None  # the search's own verdict, whatever people have decided
    relation: Relation | None = None
    decided: str | None = None  # it may follow from decisions on other pairs
    stored: str = ""  # the decision on this very pair
    rank: int | None = None  # of a query's hit
    grouped: bool | None = None  # whether `groups` put both into one work, unless people did
    among: int = 1  # tracks that were searched

    @property
    def same(self) -> bool | None:
        """The command's answer."""
        if self.decided:
            return self.decided == "same"
        return self.match if self.grouped is None else self.grouped


def library_side(number: int, listing: Listing) -> Side:
    touched = not listing.missing and size_and_time(listing.path) != listing.stamp
    changed = touched and identify(listing.track) != listing.audio
    return Side(
        listing.track,
        about(listing),
        known_as(number, listing),
        changed,
        stand_in="" if listing.audio else stand_in(listing),
    )


def file_side(track: Track) -> Side:
    """Of a recording that need not be in a library."""
    assert track.path
    track = replace(track, path=settled(track.path))
    contents = read_files([track.path])[track.path]
    if not isinstance(contents, Contents):  # gone since it was read
        contents = Contents(f"gone{hash(track.path) % 2**64}", {})
    return Side(track, {**contents.tags, **track.columns}, audio_of(track, contents))
