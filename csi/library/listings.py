"""What a library knows of a track besides its descriptors."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from csi.corpus.tracks import Track


class Listing(NamedTuple):
    track: Track
    seconds: float
    stamp: str  # the file's size and time when it was read
    source: str  # the file, folder or manifest that named it
    audio: str = ""  # what it is known by: see `identities`. Empty until its file has been read for that
    tags: Mapping[str, str] | None = None  # its file's
    first_place: str = ""  # if it has moved since
    solo: bool = False  # the user said that it is one voice or instrument
    reader: int = 0  # the `READER` that gave its audio and tags
    heard_solo: bool = False  # it sounds like one voice or instrument

    @property
    def is_solo(self) -> bool:
        return self.solo or self.heard_solo

    @property
    def path(self) -> Path:
        assert self.track.path
        return self.track.path

    @property
    def missing(self) -> bool:
        return not os.path.isfile(self.path)  # noqa: PTH113 (Path's raises in a folder that may not be read)


def known_as(number: int, listing: Listing) -> str:
    """Its audio. Until that is known, its entry stands in."""
    return listing.audio or f"#{number}"


def place(track: Track) -> str:
    """The file and the span. A library has one entry for each."""
    return json.dumps([str(track.path), track.start or 0, track.end])
