"""A singing set's settings, and its tracks, which are called clips."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from csi.corpus.tracks import Track
from csi.notes.labels import Labels
from csi.settings import Section, number

if TYPE_CHECKING:
    from csi.synthesis.voice.songs import Accompaniment


@dataclass(frozen=True)
class Simulation(Section):
    """A second group, made from every clip by Praat's voice change."""

    semitones: float = number(-12.0, least=-24, most=24)
    formants: float = number(0.85, least=0.5, most=2)  # a ratio


@dataclass(frozen=True)
class SungSource(Section):
    kind: str
    path: Path | None = None
    groups: Path | None = None  # a JSON file of labels
    separate: str | None = None  # a command with {input} and {output}
    simulate: Simulation | None = None
    clips: int | None = number(None, least=6)  # rendered sets: how many
    limit: dict[Literal["train", "val", "test"], int] = field(default_factory=dict)  # the most clips of a part
    words: bool = False  # rendered sets: sung from speech, and not to formants

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.limit.values(), default=1) < 1:
            raise ValueError("limit must be at least 1 for each part")


@dataclass(frozen=True, kw_only=True)
class Clip(Track):
    """A track of one voice. Its `track` is also its id in a file of groups."""

    labels: Labels
    work: str = ""  # its song is never needed
    singer: str = ""
    group: str = ""
    apart: bool = False  # its file of groups keeps it out of an audit's utility
    mixed: bool = False  # it is known to have accompaniment
    separated: bool = False  # its source has already removed that
    voice: tuple[int, int] | None = None  # a rendered clip's seeds: its singer's and its own
    airy: bool = False  # a rendered clip's singer is breathy, and slides
    accompaniment: "Accompaniment | None" = None  # what is played with a rendered clip

    @property
    def singer_or_clip(self) -> str:
        """A clip whose singer is unknown counts as a singer of its own."""
        return self.singer or f"clip {self.track}"
