"""A searchable library: what `csi.Library` can be asked."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from csi.audio import EXTENSIONS
from csi.channels.calibration import ENOUGH_TRACKS
from csi.channels.channel import Task, channels_for, model_for
from csi.channels.fusion import check_rate
from csi.channels.lyrics.channel import Lyrics, lyrics_facts
from csi.channels.lyrics.phrases import find_phrase
from csi.channels.melody.channel import melody_facts
from csi.channels.query import Query, read_queries
from csi.channels.reading import reading
from csi.corpus.inputs import AUDIO_OR_MIDI, Names, as_path, existing, listed, named_tracks
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.library import columns
from csi.library.answers import Question
from csi.library.cells import remember
from csi.library.changes import changes_for, named_listings
from csi.library.cue_sheets import check_setlist_file, write_setlist
from csi.library.decided import decided_tracks, decision_rows
from csi.library.deciding import store_decisions
from csi.library.decisions import Decisions
from csi.library.folder import Folder, ModelSource
from csi.library.following import decided_spans, sign_decided
from csi.library.grouping import Links, as_decided, group_rows, links
from csi.library.indexing import Indexer, outdated_tracks, rehearse
from csi.library.listings import known_as
from csi.library.naming import Directory
from csi.library.review.page import Command, Page, page_for
from csi.library.reviewing import group_pairs, setlist_pairs, show_groups
from csi.library.search import Search
from csi.library.setlist import setlist_rows
from csi.settings import RATE

if TYPE_CHECKING:
    from csi.models.model import Model

MOST_HITS = 1_000
HELD = 150_000  # tracks, whose 400 MB of codes a single query may read while the model loads
AT_ONCE = 500  # tracks that are listed in one transaction, so that a slow reader holds up no writer

Rows: TypeAlias = list[dict[str, Any]]

log = logging.getLogger(__name__)


class QueryKind(NamedTuple):
    task: Task
    command: Command
    endings: Collection[str]  # of the files that are taken from a folder
    columns: list[str]


RECORDING = QueryKind("recording", "query", AUDIO_OR_MIDI, columns.HIT)
HUM = QueryKind("hum", "query --hum", EXTENSIONS, columns.HUM_HIT)


def _check_hits(k: int) -> None:
    if not 1 <= k <= MOST_HITS:
        raise CsiError(f"k must be from 1 to {MOST_HITS:,}, not {k}.")


class FolderLibrary:
    """`csi.Library`, for a model that is loaded, built in or at a path."""

    decodes_meanwhile = False  # a command sets it, since its process has yet to load PyTorch

    def __init__(self, folder: str | Path, model: "ModelSource | None" = None) -> None:
        self._folder = Folder(as_path(folder), model)
        self._searches: dict[Task, Search] = {}

    def __len__(self) -> int:
        if not self._folder.has_store:
            return 0
        with (store := self._folder.store(may_migrate=False)).reading():
            return store.count()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The rows of `list`, as they are read."""
        store = self._folder.store()

        def rows(last: int) -> Iterator[dict[str, Any]]:
            while True:
                with store.reading():
                    listings = store.listings_after(last, AT_ONCE)
                if not listings:
                    return
                yield from map(columns.list_row, listings.values())
                last = max(listings)

        return rows(0)

    @property
    def model(self) -> "Model":
        return self._folder.model

    def index(
        self,
        audio: Names = (),
        *,
        prune: bool = False,
        force: bool = False,
        dry_run: bool = False,
        solo: bool = False,
        melody: bool | None = None,
        lyrics: bool | str | Path | None = None,
    ) -> dict[str, int]:
        """Add the new tracks of files, folders or manifests, and refresh those that changed. Returns counts.

        Audio that the library knows is not embedded again, though it was moved, copied or given other tags.
        `prune` drops tracks whose file is gone or has turned unusable, and those that a folder or manifest named here
        lists no longer. If a whole indexed folder is missing, it changes nothing unless `force` is true.
        A track that cannot be read is logged and skipped. One whose descriptors are out of date is read again.
        `dry_run` changes nothing, and says what would be done.

        MIDI files are tracks too, and their melodies are indexed. So are those of recordings that sound like one voice
        or instrument, or that `solo` says are such. `melodies` then counts the tracks that gained some.
        With `melody`, every other recording gains the line of its lead singer. The library keeps that choice until
        it is given False, after which the lines that it has are still searched.

        With `lyrics`, each track's words are read or heard once all the music is indexed, and are counted too. It may
        name a Whisper model or its folder. The library keeps that choice until it is given another, or False.
        """
        folder = self._folder
        named, sources = named_listings(audio, may_be_empty=prune, solo=solo)
        chosen = self._lyrics_facts(lyrics, dry_run) | dict(melody_facts(melody))
        if dry_run and named and folder.is_new():
            channels = channels_for(None, chosen, lambda: self.model)
            return rehearse(None, channels, changes_for({}, set(), named, sources, prune, force), None, prune)
        with nullcontext(folder.store(may_migrate=False)) if dry_run else folder.writing(bool(named)) as store:
            run = folder.run if folder.wanted is None else folder.model.run  # which refuses another model
            with store.reading():
                channels = channels_for(None, store.facts() | chosen, lambda: self.model)
                listings = store.listings()
                outdated = outdated_tracks(store, channels, listings)
            changes = changes_for(listings, outdated, named, sources, prune, force)
            if dry_run:
                return rehearse(store, channels, changes, run.recipe, prune)
            if chosen:
                with store.writing():
                    store.note(**chosen)
            return Indexer(store, channels, changes, prune).update()

    def _lyrics_facts(self, choice: bool | str | Path | None, dry_run: bool) -> dict[str, Any]:
        """Those that are to change. True keeps a model that was named before."""
        if choice is None or (choice is True and self._has_lyrics()):
            return {}
        return dict(lyrics_facts(choice, may_fetch=not dry_run))

    def _has_lyrics(self) -> bool:
        if not self._folder.has_store:
            return False
        with (store := self._folder.store(may_migrate=False)).reading():
            return Lyrics.is_on(store.facts())

    def remove(self, tracks: Names, *, dry_run: bool = False) -> Rows:
        """Drop tracks, named by id or path, and return their rows. Their files stay, and so does what was decided.

        If one name is not in the library, nothing is dropped. `dry_run` drops nothing in any case.
        """
        with nullcontext(self._folder.store(may_migrate=False)) if dry_run else self._folder.writing() as store:
            with store.reading():
                listings = store.listings()
            directory = Directory(listings)
            ids = sorted({number for name in listed(tracks) for number in directory.to_remove(name)})
            if not dry_run:
                with store.writing():
                    sign_decided(store)
                    store.drop(ids)
        return [columns.list_row(listings[number]) for number in ids]

    def decide(self, file: str | Path, *, force: bool = False) -> dict[str, int]:
        """Store a table of `a`, `b` and `decision`: same, different, or empty to take one back. Returns counts.

        `a` and `b` are ids or paths. If the table has a mistake or a contradiction, none of it is stored. A row that
        names no track and no file is logged and `skipped`, and also counts as `unknown` if the library has never had
        that name. One that would undo a newer decision is logged and `outdated`, unless `force` is true. Each decision
        that is `reversed` or `taken_back` is logged too.
        """
        table = existing(file)
        with self._folder.writing() as store:
            return store_decisions(store, table, force)

    def decisions(self) -> Rows:
        """All that is stored, as rows that `decide` reads."""
        return decision_rows(self._folder.store())

    def query(
        self,
        audio: Names,
        k: int = 10,
        *,
        rate: float = RATE,
        on_error: Callable[[CsiError], object] | None = None,
        exclude_self: bool = False,
        html: str | Path | None = None,
        limit: int | None = None,
        force: bool = False,
        hum: bool = False,
    ) -> Rows:
        """The `k` best tracks for each query, best first. A query with no music has one row, whose `rank` is None.

        `match` is true where a song that is not in the library would do as well less often than `rate`, and None if
        the model has no calibration. Times are seconds in each file. `relation`, `semitones` and `tempo_ratio` are as
        `compare(query, track)` gives them. Unreadable audio raises `CsiError`, unless `on_error` is there to take it.
        Where a person has `decided`, `match` says what they said. `exclude_self` leaves out a query's own file.

        With `hum`, each query is a few seconds of singing, humming or whistling, and is sought among the library's
        melodies. Its rows also have the `part` of a MIDI file that matched, and that `part_name`.
        In a library with lyrics, a recording's rows also name their `evidence`: music, words or music+words.
        """
        kind = HUM if hum else RECORDING
        page = page_for(kind.command, html, limit, force)
        _check_hits(k)
        check_rate(rate)
        tracks = named_tracks(listed(audio), endings=kind.endings)
        if page:
            hits = min(k, len(self))
            page.expect(len(tracks) * hits, f"This search gives {len(tracks) * hits:,} pairs, {hits:,} a query (-k)")
        decisions, rows = self._decisions(page), list[dict[str, Any]]()
        keys = [*kind.columns, columns.EVIDENCE] if self._has_lyrics() and not hum else kind.columns
        for search, track, query in self._queries(kind.task, tracks):
            if not isinstance(query, CsiError):
                rows += Question(search, decisions, track, query, exclude_self).rows(keys, k, rate, page)
            elif on_error:
                on_error(query)
                if page:
                    page.add_unreadable(track, query)
            else:
                raise query
        if page and (rows or (page.queries and not page.path.exists())):  # if none could be read, an earlier page stays
            self._write(page, rate, kind.task)
        return rows

    def query_text(self, text: str, k: int = 10) -> Rows:
        """The `k` tracks whose lyrics come closest to some remembered words, best first. It needs no model.

        `score` is the share of the text's letters that a track has in one place. `words` are its lines there, and
        `start` and `end` their seconds in the file, or None in lyrics that have no times.
        """
        _check_hits(k)
        with (store := self._folder.store()).reading():
            if not store.has_terms():
                raise CsiError(f"{self._folder.path} has no lyrics yet. Run `csi index {self._folder.path} --lyrics`.")
            places = find_phrase(Lyrics(store.facts(), lambda: self.model), store, text, k)
            listings = store.listings(list(places))
        return [columns.text_row(text, rank, listings[each], places[each]) for rank, each in enumerate(places, 1)]

    def groups(
        self,
        *,
        rate: float = RATE,
        decided: bool = False,
        html: str | Path | None = None,
        limit: int | None = None,
        force: bool = False,
    ) -> Rows:
        """A manifest's rows, with a `work` for each group of tracks that match. An earlier label is `listed_work`.

        What people have decided comes before any match. With `decided`, the rows hold that alone.
        """
        page = page_for("groups", html, limit, force)
        folder, store, decisions = self._folder, self._folder.store(), self._decisions(page)
        if decided:
            if page:
                page.expect(len(decisions.stored), f"{folder.path} holds {len(decisions.stored):,} decisions")
                with store.reading():
                    inside = store.listings_known_as(decisions.names())
                group_pairs(self._search("recording", held=False), decisions, inside, [], {}, rate, page)
            listings = decided_tracks(store, decisions)
            expected: Links = {}
            groups = as_decided(listings, expected, rate, decisions)
        else:
            if page:
                page.expect(len(self), f"{folder.path} has {len(self):,} tracks, with about a link for each")
            search = self._with_verdicts("be grouped", rate)
            with store.reading():
                listings = store.listings()
            expected = links(search, listings, rate)
            groups = as_decided(listings, expected, rate, decisions)
            if page:
                group_pairs(search, decisions, listings, groups, expected, rate, page)
        if page:
            show_groups(decisions, listings, groups, expected, page)
            self._write(page, rate)
        return group_rows(listings, groups, decisions)

    def setlist(
        self,
        audio: str | Path,
        *,
        rate: float = RATE,
        output: str | Path | None = None,
        html: str | Path | None = None,
        limit: int | None = None,
        force: bool = False,
    ) -> Rows:
        """What is played when in a recording of any length: a row for each passage that matches a track.

        `rate` is the share of minutes of other sound that may get a false row. `output` is a file to write too: `.csv`,
        `.cue` for a cue sheet, or `.txt` for Audacity's labels.
        """
        recording, target = existing(audio), as_path(output) if output else None
        if recording.is_dir():
            raise CsiError(f"{audio} is a folder. Name one long recording.")
        if target:
            check_setlist_file(target, recording, columns.SETLIST, force)
        page = page_for("setlist", html, limit, force)
        search, decisions = self._with_verdicts("give a set list", rate), self._decisions(page)
        whole = Track(str(recording), "", recording)
        spans = decided_spans(search.store, decisions, whole)
        numbered = setlist_rows(search, self.model, decisions, whole, spans, rate)
        rows = [row for _, row in numbered]
        if target:
            write_setlist(target, columns.SETLIST, rows, recording)
        if page:
            setlist_pairs(search, decisions, whole, spans, numbered, rate, page)
            self._write(page, rate)
        return rows

    def _decisions(self, page: Page | None) -> Decisions:
        with (store := self._folder.store()).reading():
            decisions = Decisions.of_store(store)
            if page:
                page.decisions, page.seen = decisions, set(store.changes())
        return decisions

    def _write(self, page: Page, rate: float, task: Task = "recording") -> None:
        """A page leaves out where its files are, and `groups --decided` needs to find those outside the library."""
        folder, sides = self._folder, {side.known_as: side.track for pair in page.pairs for side in (pair.a, pair.b)}
        with (store := folder.store()).reading():
            inside = {known_as(*each) for each in store.listings_known_as(sides).items()}
            page.namesakes = store.files_named({track.path.name for track in page.tracks() if track.path})
        remember(folder.path, {audio: track for audio, track in sides.items() if audio not in inside})
        page.write(folder.model_name(task), task == "hum" or self.model.aligns, rate, folder.path)

    def _queries(self, task: Task, tracks: Sequence[Track]) -> Iterator[tuple[Search, Track, Query | CsiError]]:
        """The tracks are decoded while the search and its model load."""
        needs_model = any(each.reads == "cqt" for each in self._folder.channels(self._folder.store(), task))
        with reading(self._folder.run, tracks, self.decodes_meanwhile) if needs_model else nullcontext() as begun:
            search = self._search(task, held=len(tracks) > 1 or len(self) <= HELD)
            if not search.calibrated:
                log.warning("No verdicts: %s", self._uncalibrated())
            for track, query in zip(tracks, read_queries(search.channels, tracks, begun), strict=True):
                yield search, track, query

    def _search(self, task: Task, held: bool) -> Search:
        """It is loaded again only after a change to the library."""
        search = self._searches.pop(task, None)
        if not (search and search.is_current and (search.held or not held)):
            del search  # its memory is free for the next
            channels = self._folder.channels(store := self._folder.store(), task)
            with ThreadPoolExecutor(1) as pool:  # the indexes are read while PyTorch loads
                loading = pool.submit(Search, store, channels, held)
                model_for(channels)
            search = loading.result()
        self._searches[task] = search
        return search

    def _with_verdicts(self, purpose: str, rate: float) -> Search:
        check_rate(rate)
        search = self._search("recording", held=True)
        if not search.calibrated:
            raise CsiError(f"{self._folder.path} cannot {purpose}: {self._uncalibrated()}")
        return search

    def _uncalibrated(self) -> str:
        return (
            f"{self.model.name} comes with no calibration, and a library needs {ENOUGH_TRACKS} tracks "
            "of music to make its own."
        )

    def list(self) -> Rows:
        """A row for each track, oldest first, with its tags. `missing` is true if its file is gone."""
        return [*self]
