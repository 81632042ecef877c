"""What the search benchmarks share: rendered Lakh works and real recordings, embedded, and libraries of them.

All are kept in a work folder, the embeddings under the model's checksum, so a stopped benchmark continues.
"""

import pickle
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from csi import audio
from csi.channels.channel import Decoded, Descriptors, channels_for, describe, first_facts
from csi.channels.query import Query
from csi.channels.vectors import embed_cqts
from csi.cores import cores
from csi.corpus.inputs import labelled_tracks, named_tracks
from csi.corpus.inventory import listed_entries
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import Track, grouped
from csi.errors import UnusableAudio
from csi.features import cqt
from csi.features.compute import compute
from csi.features.layout import FRAME_SECONDS
from csi.library.folder import Folder
from csi.library.indexing import add_tracks
from csi.library.listings import Listing
from csi.library.search import Search
from csi.models.headers import checksum
from csi.notes import varied
from csi.settings import Source, stable_hash
from csi.storage.atomic import replacing
from csi.synthesis.instruments.casting import recast
from csi.synthesis.instruments.sampler import RATE, synthesise

TRACKS, SECONDS = 2_000, 120
SAMPLES = 16_000  # a second, of the audio that benchmarks make


class Song(NamedTuple):
    track: Track
    cqt: np.ndarray
    descriptors: Descriptors

    def as_query(self, channels):
        return Query(channels, self.descriptors, Decoded(self.track, self.descriptors.seconds, self.cqt, None))


def samples_of(track):
    return np.concatenate(list(audio.resampled(track.path, SAMPLES)))


def ten_seconds(samples, random):
    """Where a clip begins, and the clip under several names."""
    start = random.uniform(0.1, 0.8) * len(samples) / SAMPLES
    ten = samples[round(start * SAMPLES) :][: 10 * SAMPLES]
    return start, {
        "10 s": ten,
        "10 s, noise at 10 dB": ten + random.normal(0, ten.std() / 10**0.5, len(ten)).astype(np.float32),
        "10 s, 3% fast": soxr.resample(ten, 1.03 * SAMPLES, SAMPLES),
    }


def held_out(manifest):
    """The test works, then the validation works, in an order that depends on nothing else."""
    entries = [entry for entry in listed_entries(manifest) if entry.parts["unseen"] != "train"]
    entries.sort(key=lambda entry: (entry.parts["unseen"], stable_hash(entry.track.work)))
    return [entry.track for entry in entries]


def trained_on(manifest):
    """One track of each training work."""
    tracks = {entry.track.work: entry.track for entry in listed_entries(manifest) if entry.parts["unseen"] == "train"}
    return [tracks[work] for work in sorted(tracks, key=stable_hash)]


def one_name_a_song(tracks):
    """A title that holds another is taken for the same work, as "Can't Get Enough of Your Love" is in Lakh."""
    titles = sorted({track.work for track in tracks if len(track.work) >= 8}, key=lambda title: (len(title), title))
    return [
        replace(track, work=next((title for title in titles if title in track.work), track.work)) for track in tracks
    ]


def rendered_cqts(tracks, archive: Path, work: Path, take=0):
    """Yields each track that lasts 30 s or more, with its stored CQT. A later `take` is played in another way."""
    source = Source("midi", archive, seconds=SECONDS)
    for track in tqdm(tracks, "rendered tracks", disable=None):
        path = work / "cqt" / f"{track.columns['digest']}{take or ''}.npy"
        if not path.exists():
            try:
                notes = midi.notes(track, source, work / "sources")
                if take:
                    notes = varied(recast(notes, path.stem, path.stem), tempo=1 + 0.1 * take)
                samples = synthesise(notes, work / "sources" / "bank", SECONDS)
            except UnusableAudio:
                continue
            if len(samples) < 30 * RATE or not samples.any():
                continue
            with replacing(path) as temporary:
                np.save(temporary, cqt.stored(cqt.fast(samples, RATE)))
        yield track, np.load(path)


def channels_of(model):
    return channels_for("recording", first_facts(model), lambda: model)


def described(model, stored):
    track, [embedded] = Track("", ""), embed_cqts(model, [stored], model.search_matching)
    return describe(channels_of(model), track, Decoded(track, len(stored) * FRAME_SECONDS, stored, embedded))


def cached(path, make):
    if not path.exists():
        with replacing(path) as temporary:
            temporary.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def songs(model, work, with_cqts):
    """Each (track, CQT) as a `Song`."""
    folder = work / "descriptors" / checksum({name: each.contiguous() for name, each in model.state_dict().items()}, "")

    def song(track, stored):
        return Song(track, stored, cached(folder / str(zlib.crc32(stored)), lambda: described(model, stored)))

    with threadpool_limits(1), ThreadPoolExecutor(cores(), initializer=torch.set_num_threads, initargs=(1,)) as pool:
        return list(pool.map(lambda each: song(*each), with_cqts))


def distractors(model, options):
    rendered = rendered_cqts(held_out(options.manifest), options.lakh, options.work)
    return songs(model, options.work, islice(rendered, TRACKS))


def recordings(model, tracks, work):
    def stored(track):
        name = stable_hash(track.path)
        return cached(work / "cqt" / name, lambda: compute(track, ["cqt"], model.run.recipe)["cqt"]["cqt"])

    return songs(model, work, ((track, stored(track)) for track in tracks))


def real_sets(model, options):
    """The first and second version of each work; the other recordings to index, and those that stay strangers."""
    works = grouped(recordings(model, labelled_tracks(options.covers), options.work), lambda song: song.track.work)
    first, second = zip(*works.values(), strict=True)
    tracks = [replace(track, work=track.track) for track in named_tracks([options.others])]
    others = recordings(model, tracks, options.work)
    return first, second, others[::2], others[1::2]


def library_of(folder, model, entries):
    """The search of a library of songs, written as `csi index` writes it but with no audio to read."""
    shutil.rmtree(folder, ignore_errors=True)
    with (library := Folder(folder, model)).writing(may_create=True) as store:
        channels = library.channels(store, "recording")
        with store.writing():
            for track, _, descriptors in entries:
                path = track.path or Path("/rendered", f"{track.track}.wav")  # it is audio, and no MIDI file any more
                named = Track(track.track, track.work, path)
                add_tracks(store, channels, [(Listing(named, 0, "", ""), descriptors)])
            for channel in channels:
                channel.index(store).refit()
    return Search(store, library.channels(store, "recording"), held=True)


def share(flags):
    return f"{sum(flags)} of {len(flags)}"
