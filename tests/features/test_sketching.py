import logging

import numpy as np
import pretty_midi

from csi.corpus.inventory import listed_entries
from csi.corpus.manifest import write_manifest
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import read_catalogue
from csi.features.layout import TEMPLATES, open_notes
from csi.features.sketching import prepare_notes
from csi.settings import Source
from csi.storage.shards import shard_of


def write_song(path, seconds, seed):
    song, random = pretty_midi.PrettyMIDI(), np.random.default_rng(seed)
    song.instruments.append(pretty_midi.Instrument(73))
    for onset in np.arange(0, seconds, 0.5):
        song.instruments[0].notes.append(pretty_midi.Note(90, int(random.integers(60, 72)), onset, onset + 0.5))
    song.write(str(path))


def test_each_work_outside_the_test_part_is_sketched_once_or_says_why_not(tmp_path, caplog):
    (songs := tmp_path / "songs").mkdir()
    for number in range(20):
        write_song(songs / f"{'short' if number % 2 else 'long'} {number}.mid", 5 if number % 2 else 70, number)
    source, manifest, catalogue = Source("midi", songs), tmp_path / "manifest.csv", tmp_path / "catalogue.jsonl"
    write_manifest(manifest, midi.tracks(source, tmp_path))
    with open_notes(tmp_path) as store, store.extending(shard_of(TEMPLATES)) as writer:
        writer.add(TEMPLATES, {"decay": np.zeros(1)})  # stands in for playing every program

    with caplog.at_level(logging.INFO):
        for _ in range(2):
            prepare_notes(manifest, source, tmp_path, tmp_path, 1, catalogue)

    kept = {entry.track.work for entry in listed_entries(manifest) if entry.parts["unseen"] != "test"}
    entries = list(read_catalogue(catalogue))
    assert len(kept) < 20 and sorted(entry.track.work for entry in entries) == sorted(kept)
    assert [message.split(";")[0] for message in caplog.messages] == [f"Sketched {len(kept)} works", "Sketched 0 works"]
    with open_notes(tmp_path) as store:
        for entry in entries:
            if entry.track.work.startswith("long"):
                assert store.length(entry.key, "sketches") and not entry.problem
            else:
                assert not entry.key and "half a minute" in entry.problem
