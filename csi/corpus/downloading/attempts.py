"""One video's turn: it is downloaded, checked and kept, or its failure is given a class."""

import time
from dataclasses import dataclass
from pathlib import Path

from csi.audio import measure
from csi.corpus.downloading.audio_files import download_path
from csi.corpus.downloading.failures import classify
from csi.corpus.downloading.ledger import Attempt
from csi.corpus.downloading.ytdlp import Client, Failed
from csi.errors import UnusableAudio
from csi.storage.atomic import publish
from csi.storage.video_ids import lasting_id, stored_address
from csi.workers import Job, Pool

ATTEMPTS = 3  # at a transient failure
TIMEOUT = 600  # seconds; hours of audio decode in less


@dataclass
class Video:
    name: str
    url: str
    duration: float = 0  # seconds, as the manifest states


class Downloader:
    def __init__(self, client: Client, audio: Path, pause: float) -> None:
        self.client, self.audio, self.pause = client, audio, pause
        self._pool = Pool()  # one worker for all videos, since starting it costs more than a check

    def _checked(self, video: Video) -> Path:
        """Download a video, and raise Failed unless all of it decodes."""
        file, stated = self.client.get(video.url)
        found = self._pool.run(Job(video.name, measure, (file.absolute(),), TIMEOUT, ["av"]))
        if isinstance(found, UnusableAudio):
            raise Failed(f"what arrived is not usable audio ({found})")
        expected = max(stated or 0, video.duration)
        if found < 0.99 * expected - 1.5:  # sites round, and a video's sound may end before its picture
            raise Failed(f"cut off: {found:.0f} of the stated {expected:.0f} seconds decode")
        return file

    def attempt(self, video: Video, keep: bool = True) -> Attempt:
        """Try one video, several times if the failure is transient. Only a checked file is kept."""
        url = stored_address(video.url, lasting_id(video.url))
        for attempt in range(ATTEMPTS):
            if attempt:
                time.sleep(min(self.pause, 2**attempt))
            try:
                file = self._checked(video)
            except Failed as error:
                record = Attempt(classify(str(error), self.client.warnings), str(error), url)
                if record.outcome != "transient":
                    break
            else:
                if keep:
                    publish(file, download_path(self.audio, video.name, file.suffix))
                return Attempt("ok", "", url)
        return record

    def close(self) -> None:
        self._pool.close()
        self.client.close()
