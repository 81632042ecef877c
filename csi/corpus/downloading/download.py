"""The download step: every wanted video, one at a time, resuming wherever the last run ended.

A video is given up when the site says that it is gone or restricted, or when it keeps failing between two videos
that arrive. A throttle, a block, a full disk or a broken set-up is never recorded as a dead link.
"""

import logging
import shlex
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from csi.corpus.downloading import ledger
from csi.corpus.downloading.attempts import Downloader, Video
from csi.corpus.downloading.audio_files import audio_files, locate
from csi.corpus.downloading.failures import DEAD, DOUBTFUL, classify
from csi.corpus.downloading.ledger import Attempt
from csi.corpus.downloading.videos import video_names
from csi.corpus.downloading.ytdlp import Client
from csi.corpus.inventory import listed_entries
from csi.corpus.manifest import seconds
from csi.corpus.sources import source_tracks
from csi.corpus.tracks import Entry
from csi.errors import CsiError
from csi.settings import Download, Selection, Source
from csi.storage.addresses import HIDDEN
from csi.storage.video_ids import on_youtube, video_id

log = logging.getLogger(__name__)

PAUSES = 7  # throttles in a row to wait out, each wait twice the last
SUSPICIOUS = 10  # doubtful failures with no arrival among them, after which the fault may be ours
CANARIES = 3  # of the latest arrivals, since one or two may have died
CONFIRMATIONS = 2  # failures between two arrivals, since one may be a moment's outage
TURNS = 20  # for a doubted video in one run; then it is left to the next
_FREEZE = "Run again to go on, or set download.enabled: false to use what has arrived."


def _online(manifest: Path) -> list[Entry]:
    return [entry for entry in listed_entries(manifest) if entry.track.url]


def _worth_asking(url: str, record: Attempt | None, settings: Download) -> bool:
    """A masked address is asked for again, since a site may answer an expired token as it does a dead link."""
    return not record or record.is_open(settings) or (HIDDEN in url and not on_youtube(url))


def _pending(
    entries: list[Entry], wanted: list[Selection], source: Source, audio: Path, settings: Download
) -> list[Video]:
    """What is left to fetch. Held-out parts come first, so that a set frozen early can still be scored."""
    held, records = audio_files(source, audio), ledger.read_ledger(audio)
    trained = [each for each in wanted if each.part == "train"]
    entries = sorted((entry for entry in entries if entry.within(*wanted)), key=lambda entry: entry.within(*trained))
    videos: dict[str, Video] = {}
    for track in (entry.track for entry in entries if not locate(entry.track, held)):
        name = video_id(track.url)
        if _worth_asking(track.url, records.get(name), settings):
            video = videos.setdefault(name, Video(name, track.url))
            with suppress(ValueError):  # no such column, or one that holds no time
                video.duration = max(video.duration, seconds(track.columns.get("duration", "")))
    return sorted(videos.values(), key=lambda video: video.name in records)


def in_doubt(manifest: Path, wanted: list[Selection], source: Source, audio: Path) -> bool:
    """Whether a wanted video failed without that being confirmed, so that a finished download should run again."""
    records = ledger.read_ledger(audio)
    doubted = {name for name, record in records.items() if record.outcome in DOUBTFUL and not record.confirmed}
    if not doubted or not manifest.exists():
        return False
    return any(video.name in doubted for video in _pending(_online(manifest), wanted, source, audio, Download()))


def _arrived(entries: list[Entry], audio: Path) -> list[Video]:
    """The listed videos that earlier runs fetched."""
    urls = {video_id(entry.track.url): entry.track.url for entry in entries}
    names = [name for name, record in ledger.read_ledger(audio).items() if record.outcome == "ok"]
    return [Video(name, urls[name]) for name in names if name in urls]


def _unmask(hidden: list[Video], listed: Sequence[str], audio: Path) -> None:
    """Give the videos their whole addresses, which only the user's own list has."""
    names = video_names(listed, ledger.read_ledger(audio))
    whole = {video_id(url): url for url in names} | {name: url for url, name in names.items()}
    for video in hidden:
        if video.name not in whole:
            raise CsiError(f"The data set's list has no whole address for {video.url}. Put it there, and run again.")
        video.url = whole[video.name]


class _Run:
    """Decides whose turn is next, and whether a failure is the video's fault.

    A canary is a video that has arrived. Fetching it again shows whether the site serves this machine now.
    """

    def __init__(self, videos: list[Video], canaries: list[Video], downloader: Downloader) -> None:
        self.downloader, self.audio = downloader, downloader.audio
        self.queue, self.canaries = deque(videos), canaries
        self.doubted: deque[Video] = deque()  # each gets another turn straight after an arrival
        self.suspects: dict[str, Attempt] = {}  # the doubtful failures since the last arrival
        self.turns: Counter[str] = Counter()
        self.confirmations: Counter[str] = Counter()
        self.throttled: set[str] = set()
        self.throttles = 0  # in a row

    def work_through(self, show_left: Callable[[int], object]) -> None:
        arrived = False
        while self.queue or (self.doubted and self.canaries):
            arrived = self._another_turn() if arrived and self.doubted else self._advance()
            show_left(len(self.queue) + len(self.doubted))
        if {suspect.outcome for suspect in self.suspects.values()} == {"setup"} and not self.canaries:
            self._stop()

    def _advance(self) -> bool:
        """Whether the next video arrives. A canary stands in if none is queued, or after many failures."""
        if self.queue and len(self.suspects) < SUSPICIOUS:
            video = self.queue.popleft()
            record = self._turn(video)
            if record.outcome in DOUBTFUL:
                self._doubt(video)
            return record.outcome == "ok"
        probed = self._ask_canaries()
        if probed is None:
            if len(self.suspects) >= SUSPICIOUS:
                self._stop()
            return False
        if probed.outcome in DOUBTFUL:
            self._stop(probed)
        self._heed(probed)
        return probed.outcome == "ok"

    def _another_turn(self) -> bool:
        """Try a doubted video. If it fails, the next one shows whose fault that was. Whether the last one arrived."""
        video = self.doubted.popleft()
        record = self._turn(video)
        if record.outcome not in DOUBTFUL:
            return record.outcome == "ok"
        if arrived := self._advance():
            self.confirmations[video.name] += 1
        if self.confirmations[video.name] == CONFIRMATIONS:
            ledger.append(self.audio, video.name, record._replace(confirmed=True))
        else:
            self._doubt(video)
        return arrived

    def _doubt(self, video: Video) -> None:
        self.turns[video.name] += 1
        if self.turns[video.name] < TURNS:
            self.doubted.append(video)

    def _unless_alone(self, video: Video, record: Attempt) -> Attempt:
        """A throttle or block only casts doubt on this video, if another arrives. A first throttle is believed."""
        own = classify(record.message)  # without what yt-dlp only warned of
        if own == "throttled" and video.name not in self.throttled:
            self.throttled.add(video.name)
            return record
        probed = self._ask_canaries()
        if probed and probed.outcome == "ok":
            return record._replace(outcome=own if own in DOUBTFUL else "transient")
        return record

    def _turn(self, video: Video) -> Attempt:
        record = self.downloader.attempt(video)
        if record.outcome in ("throttled", "blocked"):
            record = self._unless_alone(video, record)
        self._heed(record)
        if record.outcome == "throttled":
            self.queue.append(video)  # so that one link that always answers so holds up no other
            return record
        ledger.append(self.audio, video.name, record)
        if record.outcome == "ok":
            self.canaries.append(video)
        elif record.outcome in DOUBTFUL:
            self.suspects[video.name] = record
        return record

    def _ask_canaries(self) -> Attempt | None:
        """The first answer that is not doubtful, or else the last. None if no canary is left."""
        answer = None
        while self.canaries and answer is None:
            for canary in reversed(self.canaries[-CANARIES:]):
                record = self.downloader.attempt(canary, keep=False)
                if record.outcome in DEAD:
                    self.canaries.remove(canary)
                elif record.outcome in DOUBTFUL:
                    answer = record
                else:
                    return record
        return answer

    def _heed(self, record: Attempt) -> None:
        """Act on what an answer says of the site or this machine."""
        if record.outcome == "disk":
            raise OSError(record.message)
        if record.outcome == "blocked":
            mend = "Wait a day, or pass your cookies: download.options: [--cookies, FILE]."
            raise CsiError(f"The site blocks this machine: {record.message}\n{mend} {_FREEZE}")
        if record.outcome == "ok":
            self.suspects.clear()
        if record.outcome != "throttled":
            self.throttles = 0
            return
        if self.throttles == PAUSES:
            raise CsiError(f"Still throttled after {PAUSES} pauses: {record.message}\n{_FREEZE}")
        pause = self.downloader.pause * 2**self.throttles
        log.warning("Throttled; pausing for %g seconds. %s", pause, record.message)
        time.sleep(pause)
        self.throttles += 1

    def _stop(self, probed: Attempt | None = None) -> NoReturn:
        """Nothing arrives, so the suspects are not to blame."""
        for name, suspect in self.suspects.items():
            ledger.append(self.audio, name, suspect._replace(outcome="setup"))
        last = probed or list(self.suspects.values())[-1]
        # Under `--sdm conda` this job's Python, and so its yt-dlp, is not the one that the user installed.
        upgrade = shlex.join([sys.executable, "-m", "pip", "install", "--upgrade", "yt-dlp[default,deno]"])
        mend = f"Check the network and download.options, and upgrade yt-dlp with `{upgrade}`."
        raise CsiError(f"Nothing downloads. The last error: {last.message}\n{mend} {_FREEZE}")


def _fetch_all(videos: list[Video], canaries: list[Video], audio: Path, settings: Download) -> None:
    from tqdm import tqdm

    client = Client(settings.options, audio / ".incoming")
    with (
        closing(Downloader(client, audio, settings.pause)) as downloader,
        tqdm(total=len(videos), desc="download", unit="video", disable=None) as bar,
    ):
        _Run(videos, canaries, downloader).work_through(lambda left: bar.update(len(videos) - left - bar.n))


def download(
    manifest: Path,
    wanted: list[Selection],
    source: Source,
    audio: Path,
    settings: Download,
    cache: Path = Path(),
    addresses: Sequence[str] = (),
) -> None:
    """Fetch the audio that the `wanted` parts lack into the folder `audio`, and record each outcome in its ledger.

    An address that the manifest masks is looked up in `addresses`, or else in the source's own list.
    """
    if not settings.enabled:
        return
    try:
        audio.mkdir(parents=True, exist_ok=True)
        with ledger.writing(audio):
            entries = _online(manifest)
            if videos := _pending(entries, wanted, source, audio, settings):
                canaries = _arrived(entries, audio)
                if hidden := [video for video in videos + canaries if HIDDEN in video.url]:
                    _unmask(hidden, addresses or [track.url for track in source_tracks(source, cache)], audio)
                _fetch_all(videos, canaries, audio, settings)
    except OSError as error:
        raise CsiError(f"Cannot write to {audio}: {error}\nFree some space or move paths.audio. {_FREEZE}") from None
    log.info("%s: %s", audio, ", ".join(f"{count} {outcome}" for outcome, count in ledger.summary(audio).items()))
