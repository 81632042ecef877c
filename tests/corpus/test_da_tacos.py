import sys

import h5py
import numpy as np
import pytest
from tacos import HOPS_A_SECOND, SUBSET, chords, save, write_tacos

import csi
from csi.channels.copies.recording_index import sound_of
from csi.channels.vectors import embed_cqts
from csi.corpus.sources import list_tracks
from csi.corpus.sources.covers import da_tacos
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.evaluation.copies import same_recordings
from csi.features.compute import compute
from csi.settings import Recipe, Source


def listed(folder, feature=None):
    return da_tacos.tracks(Source("da-tacos", folder, feature=feature), folder)


def stored(path, feature="hpcp"):
    return compute(Track("", "", path, columns={"chroma": feature}), ["cqt"], Recipe())["cqt"]


@pytest.mark.parametrize("kinds", [["hpcp", "crema", "cens"], ["single_files"]])
def test_every_feature_in_either_layout_is_stored_from_c_in_every_octave(tmp_path, kinds):
    write_tacos(tmp_path, kinds, works=1, singles=1)
    expected = np.array([chords(0)[first : first + 20].mean(0) for first in range(0, 4300, 20)])
    for feature in None, "crema", "chroma_cens":
        tracks = listed(tmp_path, feature)
        assert [(each.work, each.role) for each in tracks] == [("W_0", "both")] * 3 + [("W_1", "reference")]
        assert (tracks[1].track, *map(tracks[1].columns.get, ("title", "performer"))) == ("P_2", "Canción 0", "Band 2")
        arrays = compute(tracks[0], ["cqt"], Recipe())["cqt"]
        assert arrays["seconds"] == pytest.approx(50, abs=0.02)
        np.testing.assert_allclose(arrays["cqt"], np.hstack([expected / expected.max()] * 7), atol=1e-3)


@pytest.mark.parametrize("kind", ["hpcp", "single_files"])
def test_a_missing_file_is_listed_where_it_should_be(tmp_path, kind):
    before = listed(write_tacos(tmp_path, [kind], works=1, singles=0))
    before[1].path.unlink()
    assert listed(tmp_path) == before


def test_a_folder_that_lacks_something_says_what(tmp_path):
    write_tacos(tmp_path, ["crema"], works=1, singles=0)
    with pytest.raises(CsiError, match=r"no hpcp features\. Unpack .* or set `feature: crema`"):
        listed(tmp_path)
    with pytest.raises(CsiError, match=r"Unpack da-tacos_metadata\.zip"):
        listed(tmp_path / f"{SUBSET}_crema", "crema")
    for text in '{"W_1": {"P', "[]", '{"W_1": {"P_1": 3}}':
        da_tacos.list_files(tmp_path)[0].write_text(text)
        with pytest.raises(CsiError, match="must be JSON"):
            listed(tmp_path, "crema")


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"crema": np.ones((99, 12))}, "holds no hpcp"),
        ({"hpcp": np.ones((99, 36))}, "expected 12 numbers a frame"),
        ({"hpcp": np.full((99, 12), np.nan)}, "NaN"),
        ({"hpcp": np.zeros((99, 12))}, "silent"),
        ({"hpcp": np.ones((19, 12))}, "too short"),
    ],
)
def test_a_bad_array_loses_one_track(tmp_path, arrays, reason):
    save(tmp_path / "a.h5", **arrays)
    with pytest.raises(UnusableAudio, match=reason):
        stored(tmp_path / "a.h5")


def test_a_cut_file_loses_one_track_and_a_missing_filter_stops_the_job(tmp_path, monkeypatch):
    save(path := tmp_path / "a.h5", hpcp=chords(0))
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(UnusableAudio, match="unreadable"):
        stored(path)
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    with h5py.File(path, "w") as file:
        file.create_dataset("hpcp", (99, 12), "f4", compression=300, allow_unknown_filter=True)
    with pytest.raises(CsiError, match="pip install hdf5plugin") as raised:
        stored(path)
    assert not isinstance(raised.value, UnusableAudio)


def test_smooth_chroma_counts_as_music_and_silence_does_not(tmp_path):
    save(tmp_path / "a.h5", hpcp=np.concatenate([1 + 0.05 * chords(0), np.zeros((round(50 * HOPS_A_SECOND), 12))]))
    [(segments, _)] = embed_cqts(csi.load_model("2dfm"), [stored(tmp_path / "a.h5")["cqt"]], "segments")
    assert segments[0].any() and not segments[-1].any()


def test_a_copy_is_told_from_a_cover_with_the_same_chords_and_tempo(tmp_path):
    sounds = []
    for chroma in chords(0), chords(0)[400:] / 2, chords(0) + 0.25 * chords(1), chords(0, semitones=4):
        save(tmp_path / "a.h5", hpcp=chroma)
        sounds.append(sound_of(stored(tmp_path / "a.h5")["cqt"]))
    tracks = [Track(name, "work") for name in ("original", "copy", "cover", "a third higher")]
    assert same_recordings(tracks, sounds.__getitem__) == [(tracks[0], tracks[1])]


def test_its_manifest_is_refused_to_a_model_that_reads_the_cqt(tmp_path):
    list_tracks(Source("da-tacos", write_tacos(tmp_path, ["hpcp"], 1, 0)), tmp_path, [], tmp_path / "tacos.csv")
    with pytest.raises(CsiError, match=r"has only chroma, .* These can use chroma: 2dfm, ki-cnn, qmax"):
        csi.evaluate(tmp_path / "tacos.csv", "starter")
