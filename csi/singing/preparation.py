"""The steps that turn a singing set into shards and a catalogue: download, separate, change the voice, standardise."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from tqdm import tqdm

from csi.audio import decode
from csi.audio.level import level_of, standardised
from csi.corpus.clips import Clip, Simulation, SungSource
from csi.corpus.downloading.audio_files import audio_files, locate
from csi.corpus.downloading.download import download
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.downloading.videos import without_secrets
from csi.corpus.manifest import write_manifest
from csi.corpus.tracks import Track
from csi.corpus.voices import fetch_voices
from csi.errors import CsiError, UnusableAudio
from csi.settings import Download, Selection, Source, stable_hash
from csi.singing import praat
from csi.singing.catalogue import SIMULATED, STEMS, Catalogue, Listed, open_clips, write_sung_catalogue
from csi.singing.listing import list_clips
from csi.singing.separation import separated
from csi.storage.atomic import file_digest
from csi.storage.shards import ShardStore
from csi.synthesis.instruments import sampler
from csi.synthesis.voice import formants, songs, speech, vocoder
from csi.workers import Job, isolated

LATE = 1.0  # seconds past the audio's end at which a note may still start
TIMEOUT = 1_800  # seconds for one clip

log = logging.getLogger(__name__)


class Preparation(NamedTuple):
    """How one stored clip is made."""

    clip: Clip
    change: Simulation | None
    listed: Listed


def obtain(source: SungSource, cache: Path, audio: Path, settings: Download) -> None:
    """Download the mixes of the clips that have no local audio."""
    if videos := [Track(clip.track, clip.track, url=clip.url) for clip in list_clips(source, cache)[0] if clip.url]:
        manifest, whole = cache / "videos.csv", [Selection("official", "all")]
        write_manifest(manifest, without_secrets(videos, read_ledger(audio)))
        download(manifest, whole, Source("manifest"), audio, settings, addresses=[each.url for each in videos])


def rendered(clip: Clip, words: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """Samples and notes. `words` are the files of the speech to sing, if there is any."""
    notes, seeds = clip.labels.notes, clip.voice or (0, 0)
    if words:
        return vocoder.sing_words(notes, [speech.read_speech(path) for path in words], *seeds)
    return formants.sing(notes, *seeds, clip.airy), notes


def song_arrays(clip: Clip, rate: int, words: Sequence[Path], bank: Path) -> dict[str, np.ndarray]:
    """Its stems are kept apart, so that training can mix them afresh for each piece."""
    assert clip.accompaniment and clip.voice
    voices = [speech.read_speech(path) for path in words]
    stems, notes = songs.record(clip.labels.notes, clip.accompaniment, voices, bank, *clip.voice)
    stored = (soxr.resample(each, formants.RATE, rate).astype(np.float16) for each in stems)
    return dict(zip(STEMS, stored, strict=True)) | {"notes": notes, "spread": np.ones(1), "sharp": np.zeros(1)}


def stored_arrays(
    clip: Clip, change: Simulation | None, rate: int, words: Sequence[Path], bank: Path
) -> dict[str, np.ndarray]:
    if clip.accompaniment:
        return song_arrays(clip, rate, words, bank)
    if clip.path:
        (samples, own), notes = decode(clip.path), clip.labels.notes
    else:
        (samples, notes), own = rendered(clip, words), formants.RATE
    if notes[-1, 0] > len(samples) / own + LATE:
        raise UnusableAudio(f"its last note starts at {notes[-1, 0]:g} s, and it lasts {len(samples) / own:.1f} s")
    errors = praat.label_errors(samples, own, notes) if clip.path else np.zeros(0)
    sharp = np.median(errors) if len(errors) else 0.0
    if change:
        samples, notes = praat.changed_voice(samples, own, notes, change)
    samples = soxr.resample(samples, own, rate)
    mean, spread = level_of(lambda: [samples], rate)
    stored = standardised(samples, mean, spread).astype(np.float16)
    return {"samples": stored, "notes": notes, "spread": np.array([spread]), "sharp": np.array([sharp])}


def why_unusable(clip: Clip) -> str:
    if clip.voice or (clip.path and clip.path.is_file()):
        return "" if len(clip.labels.notes) else "it has no notes"
    if clip.path:
        return f"there is no file at {clip.path}"
    return "not downloaded" if clip.url else "it has no audio"


def preparations(source: SungSource, clips: list[Clip], audio: Path) -> Iterator[Preparation]:
    """With `simulate` a clip gives two, and the first goes through the same resynthesis unchanged."""
    held, videos = audio_files(Source("manifest"), audio), without_secrets(clips, read_ledger(audio))
    clips = [replace(clip, path=locate(video, held)) for clip, video in zip(clips, videos, strict=True)]
    parts: dict[str, str] = {}  # where each recording was first met
    versions = (formants.VERSION, speech.VERSION, vocoder.VERSION) if source.words else (formants.VERSION,)
    simulated = list(zip(SIMULATED, (Simulation(0, 1), source.simulate), strict=True))
    train_first = sorted(clips, key=lambda clip: clip.split != "train")
    for clip in tqdm(train_first, "separate", disable=None if source.separate else True):
        content, problem = stable_hash(clip.voice, *versions), why_unusable(clip)
        if clip.accompaniment:
            content = stable_hash(content, songs.VERSION, sampler.signature())
        if clip.path and clip.path.is_file():
            content = file_digest(clip.path)
            if (part := parts.setdefault(content, clip.split)) != clip.split:
                problem = f"the same audio is in the {part} part"
            if source.separate and not problem and not clip.separated:
                vocals = separated(clip.path, content, source.separate, audio / "vocals")
                clip, content = replace(clip, path=vocals, mixed=False), content + source.separate
        for group, change in simulated if source.simulate else [(clip.group, None)]:
            key = "" if problem else stable_hash(content, clip.labels.notes.tolist(), change)
            name = f"{clip.track} ({group})" if change else clip.track
            yield Preparation(clip, change, Listed(name, clip.singer, group, clip.split, key, problem, clip.mixed))


def fill(
    store: ShardStore, wanted: list[Preparation], rate: int, workers: int, words: Sequence[Path], bank: Path
) -> None:
    keyed = {each.listed.key: each for each in wanted if each.listed.key}
    keys = store.lacking(keyed)
    lacking = (keyed[key] for key in keys)
    jobs = (
        Job(each.listed.clip, stored_arrays, (each.clip, each.change, rate, words, bank), TIMEOUT) for each in lacking
    )
    with closing(isolated(jobs, workers)) as results:
        store.fill(tqdm(keys, "prepare", unit="clip", disable=None), results)


def outcomes(store: ShardStore, wanted: list[Preparation]) -> list[Listed]:
    """A clip and its changed copy are lost together."""
    failed = {each.clip.track: why for each in wanted if each.listed.key and (why := store.failure(each.listed.key))}
    return [
        replace(each.listed, key="", problem=failed[each.clip.track]) if each.clip.track in failed else each.listed
        for each in wanted
    ]


def prepare(
    source: SungSource,
    cache: Path,
    audio: Path,
    features: Path,
    rate: int,
    max_lost: float,
    output: Path,
    threads: int = 1,
) -> None:
    clips, official = list_clips(source, cache)
    for report in (report for clip in clips for report in clip.labels.impossible):
        log.warning("%s. The note is left out.", report)
    wanted = list(preparations(source, clips, audio))
    words = [speech.speech_file(name, *files) for name, files in fetch_voices(cache).items()] if source.words else []
    with open_clips(features, rate) as store:
        fill(store, wanted, rate, threads, words, cache / "bank")
        listed = outcomes(store, wanted)
    lost = [clip for clip, each in zip(listed, wanted, strict=True) if clip.problem and not each.clip.url]
    for clip in lost:
        log.warning("The clip %s is left out: %s.", clip.clip, clip.problem)
    if len(lost) > max(1, max_lost * len(listed)):
        raise CsiError(
            f"{len(lost)} of the {len(listed)} clips of {source.path} cannot be used, such as {lost[0].clip}: "
            f"{lost[0].problem}. Mend them, or raise features.max_lost."
        )
    write_sung_catalogue(output, Catalogue(tuple(listed), official))
