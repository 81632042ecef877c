"""Each published layout, rebuilt from its description with made-up clips."""

import json
from collections import Counter

import numpy as np
import pretty_midi
import pytest
from voices import TUNE, write_clip

from csi.corpus.clips import SungSource
from csi.corpus.sources import KINDS, Kind
from csi.errors import CsiError
from csi.planning.plan import load_plan
from csi.singing.listing import list_clips, source_state


def listed(kind, path, **settings):
    return {clip.track: clip for clip in list_clips(SungSource(kind, path, **settings), path)[0]}


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_mir_st500_takes_vocals_then_a_mix_then_the_video(tmp_path):
    (tmp_path / "MIR-ST500_corrected.json").write_text(json.dumps(dict.fromkeys(["1", "400", "401"], TUNE.tolist())))
    (tmp_path / "MIR-ST500_link.json").write_text(json.dumps({n: f"http://127.0.0.1/{n}" for n in ("1", "400", "401")}))
    (tmp_path / "groups.json").write_text('{"1": "Female", "401": "male"}')
    vocals, _, mix = (touch(tmp_path / "train" / name) for name in ("1/Vocal.wav", "1/Mixture.mp3", "400/Mixture.mp3"))
    clips = listed("mir-st500", tmp_path, groups=tmp_path / "groups.json").values()
    assert [(c.path, c.url, c.mixed, c.split, c.group) for c in clips] == [
        (vocals, "", False, "train", "female"),
        (mix, "", True, "train", ""),
        (None, "http://127.0.0.1/401", True, "test", "male"),
    ]


def test_n20emv2s_validation_is_redrawn_so_that_it_shares_no_singer(tmp_path, real_data):
    groups = real_data / "gender-labels" / "n20em.json"
    labels = json.loads(groups.read_text())
    splits = {name: ("train", "train", "valid", "test")[at % 4] for at, name in enumerate(labels)}
    (tmp_path / "annotations.json").write_text(
        json.dumps({n: {"midi": TUNE.tolist(), "split": splits[n]} for n in labels})
    )
    audio = touch(tmp_path / "data" / "1.22.b-12" / "vocals.wav")
    clips = listed("n20emv2", tmp_path, groups=groups)
    train, val = ({clip.singer for clip in clips.values() if clip.split == part} for part in ("train", "val"))
    assert val and not train & val and {c.group for c in clips.values() if c.split == "val"} == {"female", "male"}
    assert all((clip.split == "test") == (splits[name] == "test") for name, clip in clips.items())
    assert (clips["1.22.b-12"].path, clips["1.22.b-12"].singer) == (audio, "8")


def test_ismir2014_names_its_groups(tmp_path):
    for name in ("afemale1", "amale12", "child3"):
        write_clip(tmp_path / f"{name}.wav", tmp_path / f"{name}.GroundTruth.txt")
    (tmp_path / "afemale1.Notes.txt").write_text("another system's")
    assert [clip.group for clip in listed("ismir2014", tmp_path).values()] == ["female", "male", "child"]


def test_m4singer_tests_one_singer_of_each_voice(tmp_path):
    song = pretty_midi.PrettyMIDI()
    song.instruments.append(pretty_midi.Instrument(0))
    song.instruments[0].notes.append(pretty_midi.Note(90, 60, 0, 1))
    for singer in ("Alto-1", "Alto-2", "Bass-1", "Bass-2", "Soprano-3", "Tenor-2"):
        song.write(str(touch(tmp_path / f"{singer}#歌" / "0000.wav").with_suffix(".mid")))
    tested = {clip.singer: clip.group for clip in listed("m4singer", tmp_path).values() if clip.split == "test"}
    assert tested == {"Alto-1": "female", "Bass-1": "male", "Soprano-3": "female", "Tenor-2": "male"}


def test_vocadito_gives_hertz_and_durations(tmp_path):
    audio = touch(tmp_path / "Audio" / "vocadito_1.wav")
    for who, hertz in (("A1", 220), ("A2", 330)):
        touch(tmp_path / "Annotations" / "Notes" / f"vocadito_1_notes{who}.csv").write_text(f"0.5,{hertz},0.25\n")
    [clip] = listed("vocadito", tmp_path).values()
    assert (clip.path, clip.labels.notes.tolist(), clip.group) == (audio, [[0.5, 0.75, 57]], "")


def test_vocaditos_parts_share_no_singer(tmp_path, caplog):
    for track in range(1, 41):
        (tmp_path / f"vocadito_{track}_notesA1.csv").write_text("0.5,220,0.25\n")
    assert len(listed("vocadito", tmp_path)) == 40 and "One singer may be in two parts" in caplog.text
    rows = "".join(f"{track},S{track % 10},55,English\n" for track in range(1, 41))
    (tmp_path / "vocadito_metadata.csv").write_text(f"track_id,singer_id,average_pitch,language\n{rows}")
    clips = listed("vocadito", tmp_path)
    assert {clip.split for clip in clips.values()} == {"train", "val", "test"}
    assert len({(track % 10, clips[f"vocadito_{track}"].split) for track in range(1, 41)}) == 10


def test_the_real_ssvd(real_data):
    clips = listed("ssvd", real_data / "ssvd")
    splits = [clip.split for clip in clips.values()]
    assert (splits.count("train") + splits.count("val"), splits.count("test")) == (67, 126)
    assert clips["1150"].split != "test" and all(clip.path for clip in clips.values())
    assert {name for name, clip in clips.items() if clip.labels.impossible} == {"101763", "65812", "1311", "1315"}


@pytest.mark.parametrize("seed", range(5))
def test_a_manifests_parts_share_no_singer_and_hold_both_groups(tmp_path, seed):
    np.savetxt(tmp_path / "notes.txt", TUNE)
    singers = np.append(np.random.default_rng(seed).integers(0, 14, 50), np.arange(14))
    rows = [f"{at}.wav;notes.txt;S{singer};{('Low', 'high ')[singer % 2]}" for at, singer in enumerate(singers)]
    (tmp_path / "clips.csv").write_text("\n".join(["My clips", "Audio;Notes;Singer;Group", *rows, ";;;"]))
    clips = listed("manifest", tmp_path / "clips.csv").values()
    assert len(clips) == 64 and len({(clip.singer, clip.split) for clip in clips}) == 14
    assert len({(clip.group, clip.split) for clip in clips}) == 6
    assert sum(c.split == "train" for c in listed("manifest", tmp_path / "clips.csv", limit={"train": 3}).values()) == 3


def test_a_new_kind_is_one_module_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "choir.py").write_text(
        "import numpy as np\n"
        "from csi.corpus.clips import Clip\n"
        "from csi.notes.labels import Labels\n"
        "def tracks(source, cache):\n"
        "    return [Clip(str(at), labels=Labels(np.array([[0.2, 1, 60]])), voice=(at, at)) for at in range(20)]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS["singing"], "choir", Kind("choir", ("limit",), rendered=True, hours=1))
    (tmp_path / "config.yaml").write_text("singing: {datasets: {mine: {kind: choir}}, test: mine, models: voice}")
    plan = load_plan(tmp_path / "config.yaml").singing
    assert plan.labelled("mine") == "mine (synthetic)"
    clips, _ = list_clips(plan.singing.datasets["mine"], tmp_path)
    assert Counter(clip.split for clip in clips) == {"train": 15, "val": 2, "test": 3}


def test_an_edited_label_file_is_noticed(tmp_path):
    write_clip(tmp_path / "a.wav", tmp_path / "a.txt")
    (tmp_path / "clips.csv").write_text("audio,notes\na.wav,a.txt\n")
    before = source_state(source := SungSource("manifest", tmp_path / "clips.csv"))
    (tmp_path / "a.txt").write_text("0 1 60")
    assert source_state(source) != before


def test_labels_for_another_set_are_refused(tmp_path):
    write_clip(tmp_path / "test" / "7.wav", tmp_path / "test" / "7.txt")
    (tmp_path / "groups.json").write_text('{"afemale1": "female"}')
    with pytest.raises(CsiError, match=r"labels none of this set's clips.*'7'"):
        listed("ssvd", tmp_path, groups=tmp_path / "groups.json")
