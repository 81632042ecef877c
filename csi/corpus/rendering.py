"""The audio of the rendered sources, `demo` and `midi`: one FLAC file a track, named from all that decides its sound.

A rendered source's module has `notes(track, source, cache)`, and its tracks' columns `digest` and, if there is one,
`variation` change when their notes do. Worker processes render, so a parser's crash or hang costs one track.
"""

import logging
import re
from contextlib import closing
from pathlib import Path

from csi.corpus.manifest import read_manifest
from csi.corpus.splits import parts
from csi.corpus.tracks import Entry, Track
from csi.errors import UnusableAudio
from csi.settings import Selection, Source, stable_hash
from csi.storage.atomic import replacing, sweep
from csi.workers import Job, isolated

BITS = 12  # of the 16 in a sample; FLAC stores nothing for the rest, and the noise lies 72 dB below full scale
TIMEOUT = 600  # seconds for a track, which may first have to sample its instruments

log = logging.getLogger(__name__)


def _cast(track: Track) -> tuple[str, str]:
    return track.columns["timbre_seed"], track.columns["register_seed"]


def rendered_path(audio: Path, source: Source, track: Track) -> Path:
    """Where a track's audio lies, directly in the folder `audio`, once it is rendered."""
    from csi.synthesis.instruments import casting
    from csi.synthesis.instruments.sampler import signature

    readable = re.sub(r"[^a-z0-9]+", "-", track.track.lower())[-60:].strip("-") or "track"
    seconds = source.seconds and float(source.seconds)
    played = track.columns["digest"], track.columns.get("variation")
    key = stable_hash(signature(), BITS, source.kind, seconds, track.track, played)
    if source.recast:
        key = stable_hash(key, _cast(track), casting.INSTRUMENTS, casting.BASSES, casting.REGISTERS)
    return audio / f"{readable}-{key[:16]}.flac"


def render(manifest: Path, wanted: list[Selection], source: Source, cache: Path, audio: Path, threads: int) -> None:
    """Render the wanted tracks that are missing. A track that cannot be rendered is logged and stays absent."""
    from tqdm import tqdm

    from csi.corpus.sources import kind_of

    tracks = read_manifest(manifest, "work")
    needed = (entry.track for entry in map(Entry, tracks, parts(tracks)) if entry.within(*wanted))
    missing = [track for track in needed if not rendered_path(audio, source, track).exists()]
    audio.mkdir(parents=True, exist_ok=True)
    sweep(audio)
    libraries = ["soundfile", "csi.synthesis.instruments.sampler", kind_of(source).module]
    jobs = (Job(track.track, _render_track, (track, source, cache, audio), TIMEOUT, libraries) for track in missing)
    with closing(isolated(jobs, threads)) as results:
        for track, failure in zip(tqdm(missing, desc="rendering", unit="track", disable=None), results, strict=True):
            if failure:
                log.warning("%s is not rendered: %s", track.track, failure)


def _render_track(track: Track, source: Source, cache: Path, audio: Path) -> None:
    import soundfile

    from csi.corpus.sources import kind_of
    from csi.synthesis.instruments.casting import recast
    from csi.synthesis.instruments.sampler import RATE, synthesise

    notes = kind_of(source).function("notes")(track, source, cache)
    if source.recast:
        notes = recast(notes, *_cast(track))
    sound = synthesise(notes, cache / "bank", source.seconds)
    samples = (sound * 2 ** (BITS - 1)).round().astype("int16") << (16 - BITS)
    if not samples.any():
        raise UnusableAudio("it has no audible notes")
    with replacing(rendered_path(audio, source, track)) as temporary:
        soundfile.write(temporary, samples, RATE, compression_level=0)
