"""What a channel is. A new one is a subclass of `Channel`, and a line in `csi.channels.CHANNELS`.

It needs a `name`, `describe`, `pack`, `unpack` and `score`. With an `Index`, it also offers candidates in a library.
Tracks are known by numbers. Importing a channel must not load PyTorch.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from csi.channels import CHANNELS
from csi.channels.calibration import Cohort
from csi.channels.embedded import Embedded
from csi.channels.fusion import Evidence
from csi.channels.music.sounds import music_in
from csi.cores import cores
from csi.corpus.tracks import Track
from csi.features.solos import sounds_solo
from csi.models.calibration import Calibration
from csi.notes import is_midi
from csi.settings import imported

if TYPE_CHECKING:
    from csi.channels.query import Query
    from csi.models.model import Model

Task = Literal["recording", "hum", "evaluation"]  # the two kinds of query, and ranking a test set
Facts = Mapping[str, Any]  # what a library remembers for its channels, as JSON


@dataclass(frozen=True)
class Decoded:
    """What a channel that reads the CQT is given of a track."""

    track: Track
    seconds: float
    cqt: np.ndarray  # as stored
    embedded: Embedded  # by the model

    @cached_property
    def is_solo(self) -> bool:
        """Whether it has music, and that is one voice or instrument. Talk or applause around it makes no difference."""
        music = [self.cqt[first:stop] for first, stop in music_in(self.cqt)]
        return bool(music) and sounds_solo(np.concatenate(music), is_midi(self.track.path))


class Descriptors(NamedTuple):
    """All that is needed to match a track without its file."""

    seconds: float
    channels: Mapping[str, Any]  # by name. A track may lack any channel
    is_midi: bool = False


class Found(NamedTuple):
    """What a channel's index has learnt of a library for one query."""

    candidates: Mapping[int, Any] = MappingProxyType({})  # best first, with anything that `score` can use again
    tracks: int = 0  # that they were chosen from
    cohort: Cohort | None = None  # how the library's unrelated tracks do


class Channel:
    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when descriptors change, and `csi index` reads each track again
    # `describe` gets a `Decoded` for the CQT, and a `Track` for the file. A library reads files last, in workers.
    reads: ClassVar[Literal["cqt", "file"]] = "cqt"
    tasks: ClassVar[tuple[Task, ...]] = "recording", "evaluation"
    refines: ClassVar[str] = ""  # a channel whose evidence is part of this one's, and so is not asked for again
    replaces: ClassVar[tuple[str, ...]] = ()  # channels that are not asked about a pair which this one `takes`
    counted_as: ClassVar[str] = ""  # if it reads files: the count of `csi index` for the tracks that gain it
    revises: ClassVar[bool] = False  # if it reads files: a descriptor depends on more than the sound. See `revise`

    def __init__(self, facts: Facts, load_model: Callable[[], "Model"]) -> None:
        self.facts, self._load_model = facts, load_model

    @classmethod
    def first_facts(cls, model: "Model") -> Facts:
        """Those of a new library, and of a comparison without one."""
        return {}

    @classmethod
    def is_on(cls, facts: Facts) -> bool:
        return True

    @cached_property
    def model(self) -> "Model":
        return self._load_model()

    @property
    def own_model(self) -> str:
        """The name of its model, if that is not the library's."""
        return ""

    @property
    def calibration(self) -> Calibration | None:
        return None

    @property
    def takes_long(self) -> bool:
        """If it reads files: whether the user should be told that the rest can be searched meanwhile."""
        return self.revises

    def covers(self, track: Track, solo: bool) -> bool:
        """Whether a library should describe this track. It may have been heard to be a `solo`, or named as one."""
        return True

    def describe(self, source: Any) -> Any:
        """A track's descriptor, or None if it has nothing of the kind. It may raise `UnusableAudio`."""
        raise NotImplementedError

    def describe_query(self, source: Any) -> Any:
        return self.describe(source)

    def is_current(self, descriptor: Any, track: Track) -> bool:
        return True

    def is_quick(self, track: Track) -> bool:
        """Whether a library should describe this file before the others, which take long or may lack a model."""
        return False

    def revise(self, earlier: Any, track: Track, solo: bool) -> Any:
        """A library describes a file so. `earlier` is None, or is of the same audio: a copy's, or one not current."""
        return self.describe(track)

    def workers(self) -> int:
        """How many files it may read at once."""
        return cores()

    def pack(self, descriptor: Any) -> bytes:
        raise NotImplementedError

    def unpack(self, stored: bytes) -> Any:
        raise NotImplementedError

    def takes(self, query: Descriptors, track: Descriptors) -> bool:
        """Whether the channels that it `replaces` would misjudge this pair. Either side may lack its descriptor."""
        return False

    def score(self, query: "Query", tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        """The query and the tracks all have this channel. A track of which it has nothing to say is left out."""
        raise NotImplementedError

    def index(self, library: "Stored") -> "Index":
        return Index(self, library)


class Index:
    """A channel's way through one library. This one keeps nothing, and scores the candidates that others offer."""

    def __init__(self, channel: Channel, library: "Stored") -> None:
        self.channel, self.library = channel, library

    def add(self, descriptors: Mapping[int, Any]) -> None:
        """In the transaction that stores them."""

    def refit(self) -> None:
        """In the last transaction of indexing."""

    def load(self, held: bool) -> None:
        """Before the first search, and without the model. With `held`, it is worth keeping much in memory."""

    def search(self, query: "Query", count: int, without: Collection[int]) -> Found:
        """With at most `count` candidates, as if the library lacked those `without`."""
        return Found()

    def shortlist(self, query: "Query") -> int:
        """If its scores are costly: how many of each channel's candidates it can afford, to find a few of the best."""
        return 0

    def reach(self, query: "Query") -> int:
        """How far down the candidates it looks, beyond the shortlist, for the few of which it has something to say."""
        return 0


class Stored(Protocol):
    """A library as an index sees it. `csi.library.store.Store` explains these."""

    path: Path

    def reopened(self) -> "Stored": ...
    def reading(self) -> AbstractContextManager[None]: ...
    def facts(self) -> dict[str, Any]: ...
    def note(self, **facts: Any) -> None: ...
    def count(self) -> int: ...
    def unsifted(self) -> int: ...
    def sample(self, count: int) -> list[int]: ...
    def solos(self, channel: Channel) -> list[int]: ...
    def works(self, ids: Sequence[int]) -> list[str]: ...
    def versions(self, channel: Channel) -> dict[int, int]: ...
    def descriptors(self, channel: Channel, ids: Iterable[int]) -> Iterator[tuple[int, Any]]: ...
    def described(self, channels: Sequence[Channel], ids: Sequence[int]) -> dict[int, Descriptors]: ...
    def codes(self, channel: str) -> Iterator[tuple[np.ndarray, np.ndarray]]: ...
    def recode(self, channel: str, codes: Mapping[int, np.ndarray | None]) -> None: ...
    def weights(self, channel: str, ids: Sequence[int]) -> np.ndarray: ...
    def weigh(self, channel: str, weights: Mapping[int, float]) -> None: ...
    def post(self, number: int, terms: Iterable[str]) -> None: ...
    def having(self, term: str, most: int) -> np.ndarray: ...


def first_facts(model: "Model") -> dict[str, Any]:
    return {name: fact for each in CHANNELS for name, fact in imported(each).first_facts(model).items()}


def channels_for(task: Task | None, facts: Facts, load_model: Callable[[], "Model"]) -> list[Channel]:
    """Those that are on and serve a task, or any task."""
    kinds = (kind for kind in map(imported, CHANNELS) if kind.is_on(facts))
    return [kind(facts, load_model) for kind in kinds if not task or task in kind.tasks]


def model_for(channels: Iterable[Channel]) -> "Model | None":
    """Loaded, if any of them reads the CQT."""
    return next((channel.model for channel in channels if channel.reads == "cqt"), None)


def describe(channels: Iterable[Channel], track: Track, decoded: Decoded | None, as_query: bool = False) -> Descriptors:
    """A silent track is not `decoded`, and lacks the channels that read the CQT."""
    found = {}
    for channel in channels:
        if source := decoded if channel.reads == "cqt" else track:
            found[channel.name] = channel.describe_query(source) if as_query else channel.describe(source)
    present = {name: descriptor for name, descriptor in found.items() if descriptor is not None}
    return Descriptors(decoded.seconds if decoded else 0, present, is_midi(track.path))
