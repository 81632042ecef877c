"""The step that prepares a midi set for training from notes: a sketch of each work, and each note's CQT template."""

import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from csi.corpus.inventory import listed_entries
from csi.corpus.sources.covers.midi import file_of
from csi.corpus.tracks import Entry, Track, grouped, write_catalogue
from csi.errors import CsiError, UnusableAudio
from csi.features import cqt
from csi.features.layout import BINS, FRAME_SECONDS, LOWEST_PITCH, TEMPLATES, open_notes
from csi.notes import read_midi
from csi.settings import Selection, Source, stable_hash
from csi.storage.shards import Arrays
from csi.synthesis.instruments import bank
from csi.synthesis.instruments.sketches import LAST_PROGRAM, Sketch, pack, shared_passages, sketch
from csi.workers import Job, isolated

SLOT = 10  # frames for each note: its 1.5 s, and silence for the longest kernels
TIMEOUT = 600  # seconds

log = logging.getLogger(__name__)


def templates(folder: Path) -> Arrays:
    """`spectra` (programs, 84 pitches, 84 bins) and `decay` (programs, 84), of power in a frame. Drums come last."""
    spectra, decays = [], []
    starts = np.rint((np.arange(BINS) * SLOT + 1) * FRAME_SECONDS * bank.RATE).astype(int)
    for program in (*range(LAST_PROGRAM + 1), bank.DRUMS):
        signal = np.zeros(round((BINS * SLOT + 1) * FRAME_SECONDS * bank.RATE), np.float32)
        for pitch, start in enumerate(starts, LOWEST_PITCH):
            note = bank.sample(folder, program, pitch)
            signal[start : start + len(note)] = note / 2**15
        power = cqt.fast(signal, bank.RATE)[1 : 1 + BINS * SLOT].reshape(BINS, SLOT, BINS) ** 2
        spectrum, total = np.sqrt(power[:, :3].mean(1)), power.sum(2) + 1e-12
        spectra.append(spectrum / (spectrum.max(1, keepdims=True) + 1e-9))
        decays.append((np.log(total[:, :2].sum(1) / total[:, 3:5].sum(1)) / 3).clip(0, 3))
    return {"spectra": np.array(spectra, np.float16), "decay": np.array(decays, np.float16)}


def sketch_work(tracks: list[Track], source: Source, cache: Path) -> Arrays:
    sketches: list[Sketch] = []
    for track in tracks:
        try:
            file = file_of(track, source, cache)
            quarters, seconds = read_midi(file, "quarter"), read_midi(file)
        except CsiError:
            continue
        if len(quarters) and (span := np.ptp(quarters["onset"])) > 0:
            quarter = float(np.clip(np.ptp(seconds["onset"]) / span, 0.1, 4))
            if found := sketch(quarters, quarter):
                sketches.append(found)
    if not sketches:
        raise UnusableAudio("no file has half a minute of pitched notes that can be read")
    return {"sketches": pack(sketches, shared_passages(sketches))}


def _unless_templates_failed(key: str, result: Arrays | UnusableAudio) -> Arrays | UnusableAudio:
    if key == TEMPLATES and isinstance(result, UnusableAudio):
        raise CsiError(f"The note templates cannot be made: {result}.")
    return result


def prepare_notes(manifest: Path, source: Source, cache: Path, folder: Path, threads: int, output: Path) -> None:
    """Add the works that the shards lack, and write a catalogue of one entry a work. Test works are left out."""
    kept = (entry for entry in listed_entries(manifest) if not entry.within(Selection("unseen", "test")))
    works = grouped(kept, lambda entry: entry.track.work)
    jobs = {TEMPLATES: Job("the note templates", templates, (cache / "bank",), 10 * TIMEOUT)}
    entries = {}
    for work, members in works.items():
        tracks = [entry.track for entry in members]
        key = stable_hash([track.columns["digest"] for track in tracks])[:16]
        jobs[key] = Job(work, sketch_work, (tracks, source, cache), TIMEOUT)
        entries[key] = Entry(Track(key, work), {"unseen": members[0].parts["unseen"]}, key)
    with open_notes(folder) as store:
        lacking = store.lacking(jobs)
        with closing(isolated((jobs[key] for key in lacking), threads)) as results:
            store.fill(tqdm(lacking, unit="work", disable=None), map(_unless_templates_failed, lacking, results))
        failures = {key: problem for key in entries if (problem := store.failure(key))}
    for key, problem in failures.items():
        entries[key] = replace(entries[key], key="", problem=problem)
    log.info("Sketched %d works; %d of %d can be used.", len(lacking), len(entries) - len(failures), len(entries))
    write_catalogue(output, entries.values())
