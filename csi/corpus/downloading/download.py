"""The download step: every wanted video once, one at a time, resuming wherever the last run ended.

A failure is held against a video only while other videos arrive. A throttle, a block, a full disk or a broken
set-up is never recorded as a dead link.
"""

import logging
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from csi.audio import measure
from csi.corpus.downloading import ledger
from csi.corpus.downloading.failures import classify
from csi.corpus.downloading.fetch import without_password
from csi.corpus.downloading.holdings import download_path, holdings, locate
from csi.corpus.downloading.ledger import Attempt
from csi.corpus.downloading.videos import video_id
from csi.corpus.downloading.ytdlp import Client, Failed
from csi.corpus.inventory import listed_entries
from csi.corpus.manifest import seconds
from csi.errors import CsiError, UnusableAudio
from csi.settings import Download, Selection, Source
from csi.storage.atomic import locked, publish
from csi.workers import Job, isolated

log = logging.getLogger(__name__)

ATTEMPTS = 3  # at a transient failure
PAUSES = 7  # throttles in a row to wait out, each wait twice the last
SUSPICIOUS = 10  # failures in a row after which the fault may be ours
PATIENCE = 600  # seconds; hours of audio decode in less
_FREEZE = "Run again to go on, or set download.enabled: false to use what has arrived."


@dataclass
class Video:
    name: str
    url: str
    duration: float = 0  # seconds, as the manifest states


def _pending(manifest: Path, wanted: list[Selection], source: Source, audio: Path, settings: Download) -> list[Video]:
    """What is left to fetch. Held-out parts come first, so that a set frozen early can still be scored."""
    held, records = holdings(source, audio), ledger.read_ledger(audio)
    entries = [entry for entry in listed_entries(manifest) if entry.track.url and entry.within(*wanted)]
    trained = [each for each in wanted if each.part == "train"]
    entries.sort(key=lambda entry: entry.within(*trained))
    videos: dict[str, Video] = {}
    for track in (entry.track for entry in entries if not locate(entry.track, held)):
        name = video_id(track.url)
        if name not in records or records[name].outcome in ("ok", "setup", *settings.retry):
            video = videos.setdefault(name, Video(name, track.url))
            with suppress(ValueError):  # no such column, or one that holds no time
                video.duration = max(video.duration, seconds(track.columns.get("duration", "")))
    return sorted(videos.values(), key=lambda video: video.name in records)


def _checked(client: Client, video: Video) -> Path:
    """Download a video, and raise Failed unless all of it decodes."""
    file, stated = client.get(video.url)
    [found] = isolated([Job(video.name, measure, (file.absolute(),), PATIENCE, ["av"])], 1)
    if isinstance(found, UnusableAudio):
        raise Failed(f"what arrived is not usable audio ({found})")
    expected = max(stated or 0, video.duration)
    if found < 0.99 * expected - 1.5:  # sites round, and a video's sound may end before its picture
        raise Failed(f"cut off: {found:.0f} of the stated {expected:.0f} seconds decode")
    return file


def _attempt(client: Client, video: Video, audio: Path, pause: float) -> Attempt:
    """Try one video, several times if the failure is transient. Only a checked file is kept."""
    url = without_password(video.url)
    for attempt in range(ATTEMPTS):
        if attempt:
            time.sleep(min(pause, 2**attempt))
        try:
            file = _checked(client, video)
        except Failed as error:
            record = Attempt(classify(str(error), client.warnings), str(error), url)
            if record.outcome != "transient":
                break
        else:
            publish(file, download_path(audio, video.name, file.suffix))
            return Attempt("ok", "", url)
    return record


def _still_works(client: Client, audio: Path) -> bool:
    """Whether a video that arrived lately arrives again."""
    arrived = [record.url for record in ledger.read_ledger(audio).values() if record.outcome == "ok"]
    for url in reversed(arrived[-2:]):
        with suppress(Failed):
            _checked(client, Video("", url))
            return True
    return False


def _work_through(queue: deque[Video], client: Client, audio: Path, pause: float) -> None:
    from tqdm import tqdm

    throttles = 0
    suspects: dict[str, Attempt] = {}  # the failures since the site last gave a clear answer
    with tqdm(total=len(queue), desc="download", unit="video", disable=None) as progress:
        while queue:
            video = queue.popleft()
            record = _attempt(client, video, audio, pause)
            if record.outcome == "disk":
                raise OSError(record.message)
            if record.outcome == "blocked":
                mend = "Wait a day, or pass your cookies: download.options: [--cookies, FILE]."
                raise CsiError(f"The site blocks this machine: {record.message}\n{mend} {_FREEZE}")
            if record.outcome == "throttled":
                if throttles == PAUSES:
                    raise CsiError(f"Still throttled after {PAUSES} pauses: {record.message}\n{_FREEZE}")
                log.warning("Throttled; pausing for %g seconds. %s", pause * 2**throttles, record.message)
                time.sleep(pause * 2**throttles)
                throttles += 1
                queue.append(video)  # so that one link that always answers so holds up no other
                continue
            throttles = 0
            ledger.append(audio, video.name, record)
            progress.update()
            suspects[video.name] = record
            if record.outcome in ("ok", "gone", "restricted"):
                suspects = {}
            only_setup = {each.outcome for each in suspects.values()} == {"setup"}
            if len(suspects) == SUSPICIOUS or (only_setup and not queue):
                if not _still_works(client, audio):
                    for name, suspect in suspects.items():
                        ledger.append(audio, name, suspect._replace(outcome="setup"))
                    mend = "Check the network and download.options, and upgrade yt-dlp."
                    raise CsiError(f"Nothing downloads. The last error: {record.message}\n{mend} {_FREEZE}")
                suspects = {}


def download(manifest: Path, wanted: list[Selection], source: Source, audio: Path, settings: Download) -> None:
    """Fetch the audio that the `wanted` parts lack into the folder `audio`, and record each outcome in its ledger."""
    if not settings.enabled:
        return
    try:
        audio.mkdir(parents=True, exist_ok=True)
        with locked(audio / ".download.lock", f"Another run is downloading into {audio}; waiting for it."):
            if videos := _pending(manifest, wanted, source, audio, settings):
                with closing(Client(settings.options, audio / ".incoming")) as client:
                    _work_through(deque(videos), client, audio, settings.pause)
    except OSError as error:
        raise CsiError(f"Cannot write to {audio}: {error}\nFree some space or move paths.audio. {_FREEZE}") from None
    log.info("%s: %s", audio, ", ".join(f"{count} {outcome}" for outcome, count in ledger.summary(audio).items()))
