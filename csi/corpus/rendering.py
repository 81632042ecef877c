"""The audio of the rendered sources, `demo` and `midi`: one FLAC file a track, named from all that decides its sound.

A rendered source's module has `notes(track, source, cache)`, and its tracks' columns `digest` and, if there is one,
`variation` change when their notes do. Worker processes render, so a file that crashes the MIDI parser costs one track.
"""

import logging
import multiprocessing
import os
import re
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path

from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.settings import Selection, Source, fingerprint, imported
from csi.storage.atomic import replacing, sweep

BITS = 12  # of the 16 in a sample; FLAC stores nothing for the rest, and the noise lies 72 dB below full scale

log = logging.getLogger(__name__)


def rendered_path(audio: Path, source: Source, track: Track) -> Path:
    """Where a track's audio lies, directly in the folder `audio`, once it is rendered."""
    from csi.synthesis.sampler import signature

    readable = re.sub(r"[^a-z0-9]+", "-", track.track.lower())[-60:].strip("-") or "track"
    seconds = source.seconds and float(source.seconds)
    played = track.columns["digest"], track.columns.get("variation")
    key = fingerprint(signature(), BITS, source.kind, seconds, track.track, played)
    return audio / f"{readable}-{key[:16]}.flac"


def render(manifest: Path, wanted: list[Selection], source: Source, cache: Path, audio: Path, threads: int) -> None:
    """Render the wanted tracks that are missing. A track that cannot be rendered is logged and stays absent."""
    from tqdm import tqdm

    from csi.corpus.manifest import read_manifest
    from csi.corpus.splits import parts

    tracks = read_manifest(manifest, "work")
    missing = deque(
        track
        for track, part in zip(tracks, parts(tracks), strict=True)
        if any(each.part in ("all", part.get(each.split)) for each in wanted)
        and not rendered_path(audio, source, track).exists()
    )
    audio.mkdir(parents=True, exist_ok=True)
    sweep(audio)
    with (
        tqdm(total=len(missing), desc="rendering", unit="track", disable=None) as bar,
        ThreadPoolExecutor(threads) as pool,
    ):
        try:
            for lane in [pool.submit(_drain, missing, source, cache, audio, bar.update) for _ in range(threads)]:
                lane.result()
        finally:
            missing.clear()  # after an interrupt, the lanes stop with the track in hand


def _drain(missing: deque[Track], source: Source, cache: Path, audio: Path, advance: Callable[[], object]) -> None:
    """Feed one worker process a track at a time, so that a crash names its track; then start another."""
    try:
        while missing:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent) as worker:
                worker.submit(int).result()  # a worker that cannot start is no track's fault
                with suppress(BrokenProcessPool):
                    while track := _take(missing):
                        try:
                            worker.submit(_render_track, track, source, cache, audio).result()
                        except UnusableAudio as error:
                            log.warning("%s is not rendered: %s", track.track, error)
                        except BrokenProcessPool:
                            log.warning("%s is not rendered: it crashed the process that read it", track.track)
                            raise
                        finally:
                            advance()
    finally:
        missing.clear()  # an error such as a full disk stops the other lanes too


def _take(missing: deque[Track]) -> Track | None:
    try:
        return missing.popleft()
    except IndexError:
        return None


def _end_with_parent() -> None:
    """Or the workers of a killed job would wait for tracks for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _render_track(track: Track, source: Source, cache: Path, audio: Path) -> None:
    import soundfile

    from csi.synthesis.sampler import RATE, synthesise

    notes = imported(f"csi.corpus.{source.kind}:notes")(track, source, cache)
    samples = (synthesise(notes, cache / "bank", source.seconds) * 2 ** (BITS - 1)).round().astype("int16") << 16 - BITS
    if not samples.any():
        raise UnusableAudio("it has no audible notes")
    with replacing(rendered_path(audio, source, track)) as temporary:
        soundfile.write(temporary, samples, RATE, compression_level=0)
