"""A searchable library: a folder with a copy of its model and a store of its tracks' segments."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm import tqdm

from csi.corpus.inputs import Names, listed, named_tracks
from csi.errors import CsiError, Damaged, UnusableAudio
from csi.library.candidates import CANDIDATES
from csi.library.grouping import gathered, manifest_rows
from csi.library.indexing import named_listings, update
from csi.library.retrieval import Searcher
from csi.library.store import Store, create
from csi.matching.alignment import located, passages
from csi.matching.scores import cosines
from csi.matching.verdicts import LEAST_TRACKS, RATE, check_rate, shipped
from csi.models.encoders import MODEL_FILE
from csi.models.headers import read_header
from csi.settings import fingerprint
from csi.storage.atomic import sweep

if TYPE_CHECKING:
    from csi.models.model import Model

ModelSource: TypeAlias = "str | Path | Model"

DEFAULT_MODEL = "starter"
STORE, LOCK = "library.sqlite", "writer.lock"
HIT_COLUMNS = "query rank track work path score match query_start query_end start end".split()  # noqa: SIM905
MOST_HITS = 1_000

log = logging.getLogger(__name__)


class Library:
    """Open the library in a folder. `index` creates it, with `model` or else with `starter`.

    An existing library always uses its own copy of its model, so naming another one is a mistake.
    """

    def __init__(self, folder: str | Path, model: "ModelSource | None" = None) -> None:
        self._folder, self._wanted = Path(folder).expanduser(), model
        self._opened: tuple[Store, Model] | None = None

    def __len__(self) -> int:
        if not (self._folder / STORE).exists():
            return 0
        store = Store(self._folder / STORE)
        with store.reading():
            return store.count()

    @property
    def model(self) -> "Model":
        return self._open()[1]

    def _open(self) -> tuple[Store, "Model"]:
        if self._opened:
            return self._opened
        if not (self._folder / STORE).is_file():
            raise CsiError(f"There is no library at {self._folder}. Make one with `csi index LIBRARY AUDIO...`.")
        store, copy = Store(self._folder / STORE), self._folder / MODEL_FILE
        with store.reading():
            checksum = store.facts()["model"]

        from csi.models.files import on_device

        try:
            if not copy.is_file() or read_header(copy)["checksum"] != checksum:
                raise Damaged
            model = on_device(copy)
        except Damaged:
            raise Damaged(f"{copy} is missing or damaged. Restore it, or delete its folder and index again.") from None
        if self._wanted is not None and identity(on_device(self._wanted)) != identity(model):
            raise CsiError(
                f"{self._folder} was made with another model ({model_name(model)}). "
                "Leave the model out, or index into a new library."
            )
        self._opened = store, model
        return self._opened

    @contextmanager
    def _as_writer(self) -> Iterator[tuple[Store, "Model"]]:
        """A second writer waits, and then finds the first one's work done."""
        import filelock

        from csi.models.files import on_device, save_model

        folder, model = self._folder, None
        if not (folder / STORE).exists():
            if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not (folder / LOCK).exists()):
                raise CsiError(f"{folder} exists and is no library. Name a new folder for the library, then the audio.")
            model = on_device(DEFAULT_MODEL if self._wanted is None else self._wanted)
            folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / LOCK)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            log.info("Waiting for another process to finish indexing into %s.", folder)
            lock.acquire()
        try:
            sweep(folder)
            if model and not (folder / STORE).exists():
                save_model(model, folder / MODEL_FILE)
                calibration, size = shipped(model.run.release), model.segment_size
                facts = {"model": read_header(folder / MODEL_FILE)["checksum"], "size": size, "fitted_on": 0}
                facts |= {"centre": [0] * size, "calibration": calibration and asdict(calibration)}
                create(folder / STORE, facts | {"own_calibration": not calibration})
            yield self._open()
        finally:
            lock.release()

    def index(self, audio: Names = (), *, prune: bool = False) -> dict[str, int]:
        """Add the new tracks of files, folders or manifests, and refresh those that changed. Returns counts.

        `prune` drops tracks whose file is gone or has turned unusable, and those that a folder or manifest named here
        lists no longer. A track that cannot be read is logged and skipped.
        """
        named, sources = named_listings(audio, may_be_empty=prune)
        if not named:
            self._open()
        with self._as_writer() as (store, model):
            return update(store, model, named, sources, prune)

    def query(self, audio: Names, k: int = 10, *, rate: float = RATE) -> list[dict[str, Any]]:
        """The `k` best tracks for each query, best first. A query with no music has one row, whose `rank` is None.

        `match` is true where a song that is not in the library would do as well less often than `rate`, and None if
        the model has no calibration. Times are seconds in each file. Unreadable audio raises `CsiError`.
        """
        rows = []
        for found in self._answers(audio, k, rate):
            if isinstance(found, CsiError):
                raise found
            rows += found
        return rows

    def _answers(self, audio: Names, k: int, rate: float) -> Iterator[list[dict[str, Any]] | CsiError]:
        if not 1 <= k <= MOST_HITS:
            raise CsiError(f"k must be from 1 to {MOST_HITS:,}, not {k}.")
        check_rate(rate)
        tracks = named_tracks(listed(audio))
        store, model = self._open()

        from csi.embedding.recordings import SILENT, hear
        from csi.embedding.segments import grid

        searcher = Searcher(store, many=len(tracks) > 1)
        if not searcher.calibration:
            log.warning("No verdicts: %s", self._uncalibrated())
        for track, heard in zip(tracks, hear(model, tracks), strict=True):
            empty = dict.fromkeys(HIT_COLUMNS) | {"query": track.track, "match": False}
            if isinstance(heard, UnusableAudio):
                yield [empty] if str(heard) == SILENT else CsiError(f"{track.path}: {heard}")
                continue
            hits = searcher.search(heard.vectors, k)
            with store.reading():
                listings = store.listings([hit.id for hit in hits])
            rows = []
            for rank, hit in enumerate((hit for hit in hits if hit.id in listings), 1):
                other = listings[hit.id]
                times: Sequence[float | None] = [None] * 4
                if passage := next(passages(cosines(heard.vectors, hit.vectors)), None):
                    times = located(
                        passage, grid(model), (track.start or 0, heard.seconds), (other.track.start or 0, other.seconds)
                    )
                match = None if hit.expected is None else hit.expected <= rate
                cells = [track.track, rank, other.track.track, other.track.work, str(other.track.path)]
                rows.append(dict(zip(HIT_COLUMNS, [*cells, round(hit.score, 4), match, *times], strict=True)))
            yield rows or [empty]

    def _uncalibrated(self) -> str:
        return (
            f"{model_name(self.model)} comes with no calibration, and a library needs {LEAST_TRACKS} tracks "
            "of music to make its own."
        )

    def groups(self, *, rate: float = RATE) -> list[dict[str, Any]]:
        """A manifest's rows, with a `work` for each group of tracks that match. An earlier label is `listed_work`."""
        check_rate(rate)
        store, _ = self._open()
        searcher = Searcher(store, many=True)
        if not searcher.calibration:
            raise CsiError(f"{self._folder} cannot be grouped: {self._uncalibrated()}")
        with store.reading():
            listings = store.listings()
        links = {}
        for number in tqdm(listings, unit="track", disable=None, leave=False):
            with store.reading():
                own = store.segments([number])
            for hit in searcher.search(own[number], CANDIDATES, without=[number]) if own else ():
                if hit.id in listings and hit.expected is not None:
                    links[number, hit.id] = hit.expected
        return manifest_rows(listings, gathered(list(listings), links, rate))


def model_name(model: "Model") -> str:
    return model.run.release or model.run.encoder


def identity(model: "Model") -> str:
    from csi.models.files import checksum

    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    return checksum(weights, fingerprint(type(model.encoder).__name__, model.run.recipe.cqt))
