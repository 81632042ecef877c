import json
import shlex
import sys
from collections import Counter

import librosa
import numpy as np
import pytest
from loopback import Reply, serve
from voices import TUNE, write_clip

from csi.audio import decode
from csi.corpus.clips import Simulation, SungSource
from csi.errors import CsiError
from csi.settings import Download
from csi.singing.catalogue import SIMULATED, read_sung_catalogue, stored_clips
from csi.singing.listing import list_clips
from csi.singing.praat import changed_voice
from csi.singing.preparation import obtain, prepare
from csi.singing.separation import separated


def prepared(folder, source, max_lost=0.25):
    prepare(source, folder / "cache", folder / "audio", folder / "features", 16_000, max_lost, folder / "list.json")
    return read_sung_catalogue(folder / "list.json"), stored_clips(
        folder / "list.json", folder / "features", 16_000, "all"
    )


def test_a_simulated_copy_sings_its_moved_notes_in_the_same_part(tmp_path):
    for number, part in enumerate(["train"] * 3 + ["test"]):
        notes = TUNE + np.array([0, 0, number])
        write_clip(tmp_path / part / f"{number}.wav", notes=notes, rate=22_050)
        np.savetxt(tmp_path / part / f"{number}.txt", notes + np.array([0, 0, 0.2]))
    np.savetxt(tmp_path / "test/3.txt", TUNE + np.array([0, 0, 6]))  # not what it sings
    catalogue, clips = prepared(tmp_path, SungSource("ssvd", tmp_path, simulate=Simulation(-9, 0.85)))
    assert [clip.sharp for clip in clips] == pytest.approx([0.2] * 6, abs=0.02)
    assert ["does not sing its notes" in clip.problem for clip in catalogue.clips] == [False] * 6 + [True] * 2
    for same, changed in zip(clips[::2], clips[1::2], strict=True):
        assert (same.group, changed.group) == SIMULATED and np.allclose(changed.notes - same.notes, [0, 0, -9])
        assert (same.listed.part, same.listed.singer) == (changed.listed.part, changed.listed.singer)
    for clip in clips[:2]:
        samples = clip.samples(0, clip.length)
        heard = librosa.hz_to_midi(librosa.yin(samples, fmin=70, fmax=600, sr=16_000, hop_length=160))
        assert np.allclose([heard[round(50 * (a + b))] for a, b, _ in clip.notes], clip.notes[:, 2] - 0.2, atol=0.1)
        assert samples.std() == pytest.approx(1, abs=0.01)


def test_a_raised_voice_lands_on_its_notes_even_at_the_top_of_the_tune(tmp_path):
    notes = np.column_stack([TUNE[:, :2], np.resize([64, 64, 57], len(TUNE))])
    write_clip(tmp_path / "a.wav", notes=notes)
    samples, moved = changed_voice(*decode(tmp_path / "a.wav"), notes, Simulation(12, 1.4))
    heard = librosa.hz_to_midi(librosa.yin(samples, fmin=200, fmax=900, sr=16_000, hop_length=160))
    assert np.allclose([heard[round(50 * (a + b))] for a, b, _ in moved], notes[:, 2] + 12, atol=0.15)


def test_the_planted_set_has_a_scarce_group_that_sings_higher(tmp_path):
    clips, _ = list_clips(SungSource("planted", clips=30), tmp_path)
    assert Counter(clip.split for clip in clips if clip.group == "scarce") == {"train": 1, "val": 2, "test": 5}
    assert all((np.median(clip.labels.notes[:, 2]) > 60) == (clip.group == "scarce") for clip in clips)
    _, stored = prepared(tmp_path, SungSource("planted", clips=6, limit={"train": 1, "val": 1}), max_lost=0)
    assert {clip.group for clip in stored if clip.listed.part == "test"} == {"common", "scarce"}


def test_lost_clips_are_named_and_too_many_stop_the_run(tmp_path):
    for name in ("train/1", "test/2"):
        write_clip(tmp_path / f"{name}.wav", tmp_path / f"{name}.txt")
    catalogue, _ = prepared(tmp_path, SungSource("ssvd", tmp_path))
    assert [clip.problem for clip in catalogue.clips] == ["", "the same audio is in the train part"]
    (tmp_path / "train/1.wav").write_text("not audio")
    (tmp_path / "test/2.txt").write_text("50 51 60")
    with pytest.raises(CsiError, match="2 of the 2 clips"):
        prepared(tmp_path, SungSource("ssvd", tmp_path))


def test_a_mix_is_downloaded_and_is_marked_until_it_is_separated(tmp_path):
    songs, mix = tmp_path / "songs", write_clip(tmp_path / "mix.wav")
    vocals = write_clip(tmp_path / "vocals.wav", notes=TUNE[:-1] + np.array([0.5, 0.5, 0]))
    songs.mkdir()
    (songs / "MIR-ST500_corrected.json").write_text(json.dumps(dict.fromkeys(["1", "2"], TUNE.tolist())))
    with serve({"/1.wav": Reply(mix.read_bytes())}) as server:
        (songs / "MIR-ST500_link.json").write_text(json.dumps({n: server.url(f"/{n}.wav") for n in "12"}))
        obtain(SungSource("mir-st500", songs), tmp_path / "cache", tmp_path / "audio", Download())
    catalogue, [clip] = prepared(tmp_path, SungSource("mir-st500", songs))
    assert (clip.listed.mixed, clip.length, catalogue.clips[1].problem) == (True, 52_800, "not downloaded")
    command = f'sh -c \'test -s "$0" && cp "$1" "$2"\' {{input}} {vocals} {{output}}'
    _, [clip] = prepared(tmp_path, SungSource("mir-st500", songs, separate=command))
    assert (clip.listed.mixed, clip.length) == (False, 48_000)


def test_a_separator_may_write_a_folder_and_a_files_name_stays_text(tmp_path):
    mix = tmp_path / "$(touch x); {output} 'a'.wav"
    mix.write_text("mix")
    script = (
        "import sys, pathlib; out = pathlib.Path(sys.argv[2], 'song'); out.mkdir(parents=True);"
        "(out / 'no_vocals.wav').touch(); (out / 'vocals.wav').write_text(open(sys.argv[1]).read() + ' vocals')"
    )
    command = shlex.join([sys.executable, "-c", script, "{input}", "{output}"])
    assert separated(mix, "digest", command, tmp_path / "kept").read_text() == "mix vocals"
    with pytest.raises(CsiError, match="status 1"):
        separated(mix, "digest", "false {input} {output}", tmp_path / "kept")
    with pytest.raises(CsiError, match="must write one audio file"):
        separated(mix, "digest", "true {input} {output}", tmp_path / "kept")
