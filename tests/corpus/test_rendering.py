import dataclasses
import signal
import subprocess
import sys

import av
import pretty_midi
import pytest

from csi.corpus import rendering
from csi.corpus.manifest import write_manifest
from csi.corpus.rendering import render, rendered_path
from csi.corpus.sources.covers import demo, midi
from csi.corpus.splits import parts
from csi.corpus.tracks import Track
from csi.settings import Selection, Source
from csi.synthesis.instruments import sampler
from csi.workers import Job

ALL = [Selection("unseen", "all")]


def manifest(folder, tracks):
    write_manifest(folder / "manifest.csv", tracks)
    return folder / "manifest.csv"


def write_songs(folder, names):
    folder.mkdir()
    for pitch, name in enumerate(names):
        song = pretty_midi.PrettyMIDI()
        song.instruments.append(pretty_midi.Instrument(0, is_drum=True))
        song.instruments[0].notes = [] if name == "empty" else [pretty_midi.Note(90, 36 + pitch, 0, 1)]
        song.write(str(folder / f"{name}.mid"))
    return Source("midi", folder)


def test_the_path_changes_with_all_that_decides_the_sound(tmp_path, monkeypatch):
    source, track = Source("midi"), Track("a", "w", columns={"digest": "1"})
    paths = [
        rendered_path(tmp_path, source, track),
        rendered_path(tmp_path, Source("midi", seconds=20), track),
        rendered_path(tmp_path, source, dataclasses.replace(track, columns={"digest": "2"})),
        rendered_path(tmp_path, source, dataclasses.replace(track, columns={"digest": "1", "variation": "1"})),
    ]
    assert rendered_path(tmp_path, Source("midi", tmp_path, works=3, versions=2), track) == paths[0]
    assert rendered_path(tmp_path, Source("midi", seconds=20.0), track) == paths[1]
    monkeypatch.setattr(sampler, "VERSION", sampler.VERSION + 1)
    assert len({*paths, rendered_path(tmp_path, source, track)}) == 5


def test_no_id_leaves_the_folder_or_takes_anothers_file(tmp_path):
    names = ["../../x", "/x", "x", "X", "..", "夜", "x" * 999]
    paths = {rendered_path(tmp_path, Source("midi"), Track(name, "w", columns={"digest": "1"})) for name in names}
    assert len(paths) == len(names)
    assert all(path.parent == tmp_path and path.name[0].isalnum() and len(path.name) < 99 for path in paths)


def test_only_wanted_and_missing_tracks_are_rendered_and_always_alike(tmp_path):
    source = Source("demo", works=5, versions=2, seconds=5)
    tracks = demo.tracks(source, tmp_path)
    listed, audio = manifest(tmp_path, tracks), tmp_path / "audio"
    paths = [rendered_path(audio, source, track) for track in tracks]
    trained = {path for path, part in zip(paths, parts(tracks), strict=True) if part.get("unseen") == "train"}

    render(listed, [Selection("unseen", "train")], source, tmp_path, audio, 2)
    assert set(audio.iterdir()) == trained and 0 < len(trained) < len(paths)

    lost, kept = sorted(trained)[:2]
    content, written = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    render(listed, ALL, source, tmp_path, audio, 1)
    assert set(audio.iterdir()) == set(paths)
    assert lost.read_bytes() == content and kept.stat().st_mtime_ns == written
    with av.open(str(lost)) as container:
        assert sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0)) == pytest.approx(
            5, abs=0.5
        )


def test_a_file_that_fails_crashes_or_hangs_the_parser_costs_that_track_only(tmp_path, monkeypatch, caplog):
    source = write_songs(tmp_path / "songs", ["a", "crash", "cut", "empty", "hang", "z"])
    (source.path / "cut.mid").write_bytes(b"MThd")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time, csi.notes\n"
        "read = csi.notes.read_midi\n"
        "def faulty(path):\n"
        f"    if path.stem == 'crash': os.kill(os.getpid(), {signal.SIGSEGV:d})\n"
        "    if path.stem == 'hang': time.sleep(600)\n"
        "    return read(path)\n"
        "csi.notes.read_midi = faulty\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def hurried(name, *rest):
        return Job(name, *rest)._replace(timeout=1) if name == "hang.mid" else Job(name, *rest)

    monkeypatch.setattr(rendering, "Job", hurried)
    tracks = midi.tracks(source, tmp_path)

    render(manifest(tmp_path, tracks), ALL, source, tmp_path, tmp_path / "audio", 1)

    assert [track.work for track in tracks if rendered_path(tmp_path / "audio", source, track).exists()] == ["a", "z"]
    for reason in ("crash.mid is not rendered: the decoder crashed", "hang.mid is not rendered: the decoder hung"):
        assert reason in caplog.text
    for reason in ("cut.mid cannot be read", "no audible notes"):
        assert reason in caplog.text


def test_a_fault_that_is_no_tracks_stops_the_step(tmp_path):
    source = write_songs(tmp_path / "songs", ["a", "b"])
    (tmp_path / "bank").touch()
    with pytest.raises(NotADirectoryError):
        render(manifest(tmp_path, midi.tracks(source, tmp_path)), ALL, source, tmp_path, tmp_path / "audio", 1)


def test_importing_loads_nothing_heavy():
    code = "import sys, csi.corpus.rendering; print({'numpy', 'symusic', 'music21', 'soundfile'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
