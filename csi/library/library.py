"""A searchable library: a folder with a copy of its model and a store of what that heard in its tracks."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm import tqdm

from csi.audio import EXTENSIONS
from csi.channels.reading import reading
from csi.channels.verdicts import ENOUGH_TRACKS, check_rate
from csi.corpus.inputs import AUDIO_OR_MIDI, Names, as_path, existing, listed, named_tracks
from csi.corpus.tracks import Track
from csi.errors import CsiError, Damaged
from csi.library.cells import remember
from csi.library.changes import changes_for, named_listings
from csi.library.columns import list_row
from csi.library.decided import decided_tracks, decision_rows
from csi.library.deciding import store_decisions
from csi.library.decisions import Decisions
from csi.library.following import decided_spans, sign_decided
from csi.library.grouping import as_decided, group_rows
from csi.library.indexing import rehearse, update
from csi.library.naming import Directory
from csi.library.pairs import Shortlist
from csi.library.retrieval import Searcher
from csi.library.store import Store, create, known_as
from csi.models.encoders import MODEL_FILE
from csi.models.headers import read_header, read_run
from csi.settings import Run
from csi.storage.atomic import locked, sweep
from csi.storage.faults import explained

if TYPE_CHECKING:
    from csi.library.matching import Matcher
    from csi.library.melodies import MelodyIndex
    from csi.models.model import Model

ModelSource: TypeAlias = "str | Path | Model"

DEFAULT_MODEL = "starter"
STORE, LOCK = "library.sqlite", "writer.lock"
MOST_HITS = 1_000
HELD = 150_000  # tracks, whose 400 MB of codes a single query may read while the model loads
AT_ONCE = 500  # tracks that are listed in one transaction, so that a slow reader holds up no writer

Rows: TypeAlias = list[dict[str, Any]]

log = logging.getLogger(__name__)


def model_name(folder: str | Path, hum: bool = False) -> str:
    """Of a library's model, or of the one that finds a `hum`, without loading it. Empty if there is no library."""
    if not (as_path(folder) / STORE).is_file():
        return ""
    if hum:
        with (store := Store(as_path(folder) / STORE)).reading():
            return store.facts()["contour_encoder"]
    return read_run(as_path(folder) / MODEL_FILE).model_name


class FolderLibrary:
    """`csi.Library`, less the methods that may write a report, for a model that is loaded, built in or at a path."""

    def __init__(self, folder: str | Path, model: "ModelSource | None" = None) -> None:
        self._folder, self._wanted = as_path(folder), model
        self._opened: tuple[Store, Model] | None = None
        self._melodies: tuple[Store, object, MelodyIndex] | None = None  # with the store's revision when they were read

    def __len__(self) -> int:
        if not (self._folder / STORE).exists():
            return 0
        store = Store(self._folder / STORE)
        with store.reading():
            return store.count()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The rows of `list`, as they are read."""
        store = self._store()

        def rows(last: int) -> Iterator[dict[str, Any]]:
            while True:
                with store.reading():
                    listings = store.listings_after(last, AT_ONCE)
                if not listings:
                    return
                yield from map(list_row, listings.values())
                last = max(listings)

        return rows(0)

    @property
    def model(self) -> "Model":
        return self._open()[1]

    def _store(self) -> Store:
        if self._opened:
            return self._opened[0]
        if not (self._folder / STORE).is_file():
            raise CsiError(f"There is no library at {self._folder}. Make one with `csi index LIBRARY AUDIO...`.")
        return Store(self._folder / STORE)

    @contextmanager
    def _own_model(self, store: Store) -> Iterator[Path]:
        """The file of the library's model. Damage to it is named, here or as it is loaded."""
        copy = self._folder / MODEL_FILE
        with store.reading():
            checksum = store.facts()["model"]
        try:
            if not copy.is_file() or read_header(copy).checksum != checksum:
                raise Damaged
            yield copy
        except Damaged:
            raise Damaged(f"{copy} is missing or damaged. Restore it, or delete its folder and index again.") from None

    def _run(self) -> Run:
        """The settings of the library's model, without loading it."""
        if self._opened:
            return self._opened[1].run
        with self._own_model(self._store()) as copy:
            return read_run(copy)

    def _open(self) -> tuple[Store, "Model"]:
        if self._opened:
            return self._opened
        store = self._store()
        with self._own_model(store) as copy:
            from csi.models.files import identity, on_device

            model = on_device(copy)
        if self._wanted is not None and identity(on_device(self._wanted)) != identity(model):
            raise CsiError(
                f"{self._folder} was made with another model ({model.name}). "
                "Leave the model out, or index into a new library."
            )
        self._opened = store, model
        return self._opened

    def _is_new(self) -> bool:
        folder = self._folder
        if (folder / STORE).exists():
            return False
        if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not (folder / LOCK).exists()):
            raise CsiError(f"{folder} exists and is no library. Name a new folder for the library, then the audio.")
        return True

    @contextmanager
    def _writing(self, may_create: bool = False) -> Iterator[Store]:
        """A second writer waits, and then finds the first one's work done."""
        folder, model = self._folder, None
        if not (may_create and self._is_new()):
            self._store()
        else:
            from csi.models.files import on_device

            model = on_device(DEFAULT_MODEL if self._wanted is None else self._wanted)
            model.check_matching("segments")
            with explained(folder):
                folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / LOCK, f"Waiting for another process to finish writing to {folder}."):
            sweep(folder)
            if model and not (folder / STORE).exists():
                self._create(model)
            yield self._store()

    def _create(self, model: "Model") -> None:
        from csi.models.files import save_model

        save_model(model, self._folder / MODEL_FILE)
        calibration = model.calibration
        facts = {
            "model": read_header(self._folder / MODEL_FILE).checksum,
            "size": model.segment_size,
            "centre": [0] * model.segment_size,
            "fitted_on": 0,
            "calibration": calibration and asdict(calibration),
            "own_calibration": not calibration or (calibration.tracks or ENOUGH_TRACKS) < ENOUGH_TRACKS,
        }
        create(self._folder / STORE, facts)

    def index(
        self, audio: Names = (), *, prune: bool = False, force: bool = False, dry_run: bool = False, solo: bool = False
    ) -> dict[str, int]:
        """Add the new tracks of files, folders or manifests, and refresh those that changed. Returns counts.

        Audio that the library knows is not embedded again, though it was moved, copied or given other tags.
        `prune` drops tracks whose file is gone or has turned unusable, and those that a folder or manifest named here
        lists no longer. If a whole indexed folder is missing, it changes nothing unless `force` is true.
        A track that cannot be read is logged and skipped. Tracks from an earlier release are brought up to date.
        `dry_run` changes nothing, and says what would be done.

        MIDI files are tracks too, and their melodies are indexed. So are those of recordings that are named with
        `solo`, which says that each is one voice or instrument. `melodies` then counts the tracks that gained some.
        """
        named, sources = named_listings(audio, may_be_empty=prune, solo=solo)
        if dry_run and named and self._is_new():
            return rehearse(changes_for({}, set(), named, sources, prune, force), (), None, prune)
        with nullcontext(self._store()) if dry_run else self._writing(may_create=bool(named)) as store:
            recipe = self._run().recipe
            if self._wanted is not None:
                self._open()  # refuses another model
            with store.reading():
                listings, outdated = store.listings(), set(store.without_details())
            # Earlier releases misread some notes and melodies, and kept nothing that tells which.
            outdated |= {number for number, each in listings.items() if not each.reader and each.has_melodies}
            changes = changes_for(listings, outdated, named, sources, prune, force)
            if dry_run:
                return rehearse(changes, outdated, recipe, prune)
            return update(store, lambda: self.model, changes, prune)

    def remove(self, tracks: Names, *, dry_run: bool = False) -> Rows:
        """Drop tracks, named by id or path, and return their rows. Their files stay, and so does what was decided.

        If one name is not in the library, nothing is dropped. `dry_run` drops nothing in any case.
        """
        with nullcontext(self._store()) if dry_run else self._writing() as store:
            with store.reading():
                listings = store.listings()
            directory = Directory(listings)
            ids = sorted({number for name in listed(tracks) for number in directory.to_remove(name)})
            if not dry_run:
                with store.writing():
                    store.upgrade()
                    sign_decided(store)
                    store.drop(ids)
        return [list_row(listings[number]) for number in ids]

    def decide(self, file: str | Path, *, force: bool = False) -> dict[str, int]:
        """Store a table of `a`, `b` and `decision`: same, different, or empty to take one back. Returns counts.

        `a` and `b` are ids or paths. If the table has a mistake or a contradiction, none of it is stored. A row that
        names no track and no file is logged and `skipped`, and also counts as `unknown` if the library has never had
        that name. One that would undo a newer decision is logged and `outdated`, unless `force` is true. Each decision
        that is `reversed` or `taken_back` is logged too.
        """
        table = existing(file)
        with self._writing() as store:
            return store_decisions(store, table, force)

    def decisions(self) -> Rows:
        """All that is stored, as rows that `decide` reads."""
        return decision_rows(self._store())

    def _decisions(self, shortlist: Shortlist | None) -> Decisions:
        store = self._store()
        with store.reading():
            decisions = Decisions.of_store(store)
            if shortlist:
                shortlist.decisions, shortlist.seen = decisions, set(store.changes())
        return decisions

    def _remember_outside(self, shortlist: Shortlist) -> None:
        """A page leaves out where its files are, and `groups --decided` needs to find those outside the library."""
        sides = {side.known_as: side.track for pair in shortlist.pairs for side in (pair.a, pair.b)}
        with (store := self._store()).reading():
            inside = {known_as(*each) for each in store.listings_known_as(sides).items()}
        remember(self._folder, {audio: track for audio, track in sides.items() if audio not in inside})

    def _query(
        self,
        audio: Names,
        k: int,
        rate: float,
        on_error: Callable[[CsiError], object] | None,
        exclude_self: bool,
        shortlist: Shortlist | None,
        hum: bool,
    ) -> Rows:
        if not 1 <= k <= MOST_HITS:
            raise CsiError(f"k must be from 1 to {MOST_HITS:,}, not {k}.")
        check_rate(rate)
        tracks = named_tracks(listed(audio), endings=EXTENSIONS if hum else AUDIO_OR_MIDI)
        if shortlist:
            hits = min(k, len(self))
            shortlist.expect(
                len(tracks) * hits, f"This search gives {len(tracks) * hits:,} pairs, {hits:,} a query (-k)"
            )
        rows: Rows = []
        decisions = self._decisions(shortlist)
        for answer in (self._hum_answers if hum else self._answers)(
            tracks, decisions, k, rate, exclude_self, shortlist
        ):
            if not isinstance(answer, CsiError):
                rows += answer
            elif on_error:
                on_error(answer)
            else:
                raise answer
        return rows

    def _answers(self, tracks: Sequence[Track], decisions: Decisions, *options: Any) -> Iterator[Rows | CsiError]:
        with reading(self._run(), tracks) as begun:
            held = len(tracks) > 1 or (not self._opened and len(self) <= HELD)
            matcher = self._matcher(held)

            from csi.channels.recordings import hear_or_silence
            from csi.library.answers import query_rows

            if not matcher.calibrated:
                log.warning("No verdicts: %s", self._uncalibrated())
            for track, heard in zip(tracks, hear_or_silence(self.model, tracks, matcher.matching, begun), strict=True):
                yield heard if isinstance(heard, CsiError) else query_rows(matcher, decisions, track, heard, *options)

    def _hum_answers(self, tracks: Sequence[Track], decisions: Decisions, *options: Any) -> Iterator[Rows | CsiError]:
        store, index = self._melody_index()

        from csi.library.hum_answers import hum_rows, read_hum

        for track in tqdm(tracks, unit="hum", disable=None if len(tracks) > 2 else True, leave=False):
            hum = read_hum(track)
            yield hum if isinstance(hum, CsiError) else hum_rows(store, index, decisions, track, hum, *options)

    def _melody_index(self) -> tuple[Store, "MelodyIndex"]:
        """It is read again only after a change to the library."""
        store = self._melodies[0] if self._melodies else self._store()
        with store.reading():
            revision = store.revision()
        if not self._melodies or self._melodies[1] != revision:
            from csi.library.melodies import MelodyIndex

            self._melodies = None
            if not (index := MelodyIndex.of(store)):
                raise CsiError(
                    f"{self._folder} holds no melody to search. Index MIDI files, or recordings of one voice or "
                    "instrument with --solo."
                )
            self._melodies = store, revision, index
        return store, self._melodies[2]

    def _matcher(self, held: bool) -> "Matcher":
        if self._opened:
            searcher, model = Searcher(self._store(), held), self.model
        else:
            with ThreadPoolExecutor(1) as pool:  # the codes are read while PyTorch loads, on a connection of their own
                loading, model = pool.submit(Searcher, self._store(), held), self.model
            searcher = loading.result()

        from csi.library.matching import Matcher

        matcher = Matcher(searcher, model)
        if not matcher.searcher.has_details:
            log.info("An earlier csi made this library. `csi index %s` brings it up to date.", self._folder)
        return matcher

    def _with_verdicts(self, task: str, rate: float) -> "Matcher":
        check_rate(rate)
        matcher = self._matcher(held=True)
        if not matcher.calibrated:
            raise CsiError(f"{self._folder} cannot {task}: {self._uncalibrated()}")
        return matcher

    def _uncalibrated(self) -> str:
        return (
            f"{self.model.name} comes with no calibration, and a library needs {ENOUGH_TRACKS} tracks "
            "of music to make its own."
        )

    def _setlist(self, recording: Path, rate: float, shortlist: Shortlist | None) -> Rows:
        from csi.library.answers import setlist_rows
        from csi.library.reviewing import setlist_pairs

        matcher, decisions = self._with_verdicts("give a set list", rate), self._decisions(shortlist)
        whole = Track(str(recording), "", recording)
        spans = decided_spans(matcher.store, decisions, whole)
        rows = setlist_rows(matcher, decisions, whole, spans, rate)
        if shortlist:
            setlist_pairs(matcher, decisions, whole, spans, rows, shortlist)
        return [row for _, row in rows]

    def _groups(self, rate: float, shortlist: Shortlist | None) -> Rows:
        if shortlist:
            shortlist.expect(len(self), f"{self._folder} has {len(self):,} tracks, with about a link for each")

        from csi.library.answers import links
        from csi.library.reviewing import group_pairs

        matcher, decisions = self._with_verdicts("be grouped", rate), self._decisions(shortlist)
        with matcher.store.reading():
            listings = matcher.store.listings()
        expected = links(matcher, listings, rate)
        groups = as_decided(listings, expected, rate, decisions)
        if shortlist:
            group_pairs(matcher, decisions, listings, groups, expected, rate, shortlist)
        return group_rows(listings, groups, decisions)

    def _decided_groups(self, rate: float, shortlist: Shortlist | None) -> Rows:
        store, decisions = self._store(), self._decisions(shortlist)
        if shortlist:
            from csi.library.reviewing import group_pairs

            shortlist.expect(len(decisions.stored), f"{self._folder} holds {len(decisions.stored):,} decisions")
            with store.reading():
                inside = store.listings_known_as(decisions.names())
            group_pairs(self._matcher(held=False), decisions, inside, [], {}, rate, shortlist)
        listings = decided_tracks(store, decisions)
        return group_rows(listings, as_decided(listings, {}, rate, decisions), decisions)

    def list(self) -> Rows:
        """A row for each track, oldest first, with its tags. `missing` is true if its file is gone."""
        return [*self]
