"""`csi audit`, against scores worked out by hand and by mir_eval."""

import json

import numpy as np
import pretty_midi
import pytest
from midi_files import TUNE, keys, riff, smf
from mir_eval import transcription
from projects import Project

import csi
from csi.singing.catalogue import Listed
from csi.singing.note_folders import save_notes
from csi.singing.outputs import note_records, write_notes

NOTES = np.array([[0.5, 1, 60], [1, 1.5, 62], [2, 2.5, 64], [3, 4, 65]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ours", "true":
        (tmp_path / name).mkdir()


def utilities(*arguments, **options):
    return [row["utility"] for row in csi.audit(*arguments or ("ours", "true"), **options)]


def test_utility_and_the_gap_by_hand(tmp_path):
    """All of four notes give 100; two give 2 * 1 * 0.5 / 1.5; a wrong key costs all but COn; nothing gives 0."""
    for name, notes in {"a": NOTES, "b": NOTES[:2], "c": NOTES + np.array([0, 0, 1]), "stray": NOTES}.items():
        np.savetxt(f"ours/{name}.txt", notes)
    for name in "abcd":
        np.savetxt(f"true/{name}.csv", NOTES, delimiter=",")
    (tmp_path / "true/README.txt").write_text("Notes of four clips.\n")
    (tmp_path / "g.json").write_text(json.dumps({"A": "Female", "b": "female", "c": "male", "d": {"gender": "male"}}))
    printed = Project(tmp_path).csi("audit", "ours", "true", "--groups", "g.json")
    assert "\nmetric,clips,utility,fairness,female,female_low,female_high,male," in printed
    assert "score 0: true/d.csv" in printed and "not scored: ours/stray.txt" in printed and "README.txt" in printed
    rows = csi.audit("ours", "true", groups="g.json")
    assert [row["metric"] for row in rows] == ["COnPOff", "COnP", "COn"]
    found = [[row[key] for key in ("clips", "coverage", "utility", "female", "male", "fairness")] for row in rows]
    with_pitch, onsets = [4, 0.75, 125 / 3, 250 / 3, 0, -250 / 3], [4, 0.75, 200 / 3, 250 / 3, 50, -100 / 3]
    assert np.allclose(found, [with_pitch, with_pitch, onsets])
    assert csi.audit("ours", "true", groups="g.json", compare=["Male", "female"])[0]["fairness"] == -found[0][-1]
    (tmp_path / "g.csv").write_text("Our singers\nClip;Gender\nA;Female\nb;female\n\nc;male\nd;male\n")
    assert csi.audit("ours", "true", groups="g.csv") == rows
    (tmp_path / "g.csv").write_text("clip,group\na,female\nA,male\n")
    with pytest.raises(csi.CsiError, match=r"line 3.*another label"):
        csi.audit("ours", "true", groups="g.csv")
    assert csi.audit("ours", "true")[0]["fairness"] is None
    with pytest.raises(csi.CsiError, match="No clip is in the group 'alto'"):
        csi.audit("ours", "true", groups="g.json", compare=["alto", "male"])


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_mir_eval_and_a_note_that_nobody_sings_still_counts(seed):
    random = np.random.default_rng(seed)
    onsets = 1 + np.arange(40) / 2
    true = np.column_stack([onsets, onsets + 0.4, random.integers(50, 70, 40)])
    ours = true + random.normal(0, [0.04, 0.05, 0.4], (40, 3))
    ours[:4, 2] = 21
    np.savetxt("true/a.txt", true)
    np.savetxt("ours/a.txt", ours)
    both = [each for notes in (true, ours) for each in (notes[:, :2], pretty_midi.note_number_to_hz(notes[:, 2]))]
    expected = transcription.evaluate(*both)
    assert utilities() == pytest.approx(
        [100 * expected[k] for k in ("F-measure", "F-measure_no_offset", "Onset_F-measure")]
    )


def test_references_with_an_impossible_note_score_100_against_themselves():
    np.savetxt("true/a.txt", [*NOTES, [5, 6, 20]])
    assert utilities("true", "true") == [100] * 3


def test_every_format_and_name(tmp_path):
    (tmp_path / "true/deep").mkdir()
    for name in "abcde":
        np.savetxt(f"true/deep/{name}.v1.txt", NOTES)
    write_notes(tmp_path / "ours/a.v1.mid", NOTES, tmp_path)
    write_notes(tmp_path / "ours/B.v1.CSV", NOTES, tmp_path)
    (tmp_path / "ours/c.v1.json").write_text(json.dumps(note_records(NOTES)))
    rows = "".join(f"{onset},{offset},{pitch:.0f},80,1,1,0\r\n" for onset, offset, pitch in NOTES[::-1])
    (tmp_path / "ours/d.v1_basic_pitch.csv").write_text(
        f"start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\r\n{rows}"
    )
    midi = pretty_midi.PrettyMIDI()
    for onset, offset, pitch in NOTES:  # a track for each pitch, as with --multiple-pitch-bends
        midi.instruments.append(pretty_midi.Instrument(4))
        midi.instruments[-1].notes.append(pretty_midi.Note(80, int(pitch), onset, offset))
    for name in "de":
        midi.write(f"ours/{name}.v1_basic_pitch.mid")
    assert utilities() == [100] * 3


@pytest.mark.parametrize(
    ("files", "estimates"),
    [
        ({"afemale1.GroundTruth.txt": NOTES, "afemale1.other.txt": NOTES}, ["afemale1"]),
        (
            {"v_1_notesA1.csv": np.c_[NOTES[:, 0], 440 * 2 ** ((NOTES[:, 2] - 69) / 12), np.diff(NOTES[:, :2])]},
            ["v_1"],
        ),
        ({"Alto-1#x/0.txt": NOTES, "Alto-1#y/0.txt": NOTES}, ["Alto-1#x/0", "Alto-1#y/0"]),
        ({"Alto-1#x/0.txt": NOTES, "Alto-1#y/0.txt": NOTES}, ["Alto-1#x#0", "Alto-1#y#0"]),
        ({"all.json": {"1": NOTES.tolist(), "2": NOTES.tolist()}, "links.json": {"1": "x"}}, ["1/Vocal", "2/Vocal"]),
        ({"annotations.json": {"1.2-3": {"midi": NOTES.tolist(), "split": "test"}}}, ["1.2-3"]),
    ],
)
def test_references_as_the_singing_sets_lay_them_out(tmp_path, files, estimates):
    for name, notes in (
        {f"true/{k}": v for k, v in files.items()} | {f"ours/{k}.txt": NOTES for k in estimates}
    ).items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(notes)) if isinstance(notes, dict) else np.savetxt(path, notes)
    assert [(row["clips"], row["utility"]) for row in csi.audit("ours", "true")] == [(len(estimates), 100)] * 3


def test_mistakes_are_named(tmp_path):
    np.savetxt("true/a.txt", NOTES)
    with pytest.raises(csi.CsiError, match="ours holds no notes"):
        utilities()
    np.savetxt("ours/b.txt", NOTES)
    with pytest.raises(csi.CsiError, match=r"No estimate has the name.*ours/b.txt and true/a.txt"):
        utilities()
    with pytest.raises(csi.CsiError, match="is one file"):
        utilities("ours/b.txt", "true")
    np.savetxt("ours/a.txt", NOTES * [1, 1, 5])
    with pytest.raises(csi.CsiError, match=r"ours/a.txt, line 1: nobody sings"):
        utilities()
    (tmp_path / "ours/a.txt").write_text("")
    assert utilities() == [0] * 3


def test_an_empty_estimate_and_a_nan_are_named(tmp_path, caplog):
    for name in "ab":
        np.savetxt(f"true/{name}.txt", NOTES)
    (tmp_path / "ours/a.csv").write_text("onset,offset,pitch\n")
    np.savetxt("ours/b.txt", [*NOTES[:3], [3, 4, np.nan]])
    assert utilities()[0] == 75 / 2
    assert "empty, which score 0: ours/a.csv" in caplog.text
    assert "ours/b.txt, line 4: a note's time or pitch is NaN" in caplog.text


def test_a_wrapped_midi_file_is_a_note_file(tmp_path):
    np.savetxt("true/a.txt", np.array(TUNE) / [100, 100, 1])
    (tmp_path / "ours/a.rmi").write_bytes(riff(smf(keys(channel=9), keys(channel=lambda at: at % 3))))
    assert utilities() == [100] * 3


def test_any_clips_name_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    names = [
        "a",
        "A",
        "../up",
        "/root",
        ".hidden",
        "x/y",
        "x_y",
        "b",
        "b_basic_pitch",
        "é" * 300,
        "1\n2",
        "c ",
        "\udce9",
    ]
    groups = ["child", *["female", "male"] * 6]
    clips = [Listed(name, name, group, "test") for name, group in zip(names, groups, strict=True)]
    save_notes(tmp_path / "run", [(clip, NOTES[: 4 * (clip.group == "male")], NOTES) for clip in clips], ["child"])
    assert len(list(tmp_path.rglob("*.csv"))) == 2 * len(list(tmp_path.glob("run/estimates/*.csv"))) == 26
    assert (tmp_path / "run/estimates/b.csv").exists()
    row = csi.audit("run/estimates", "run/references", groups="run/groups.json")[0]
    assert [row[key] for key in ("clips", "singers", "utility", "fairness", "child")] == [12, 12, 50, 100, 0]
