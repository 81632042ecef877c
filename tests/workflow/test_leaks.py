"""What must not reach training, and when training must not start."""

import json
import shutil

import pytest
import songs
import soundfile
from projects import TINY, Project, trainings

TINY_DIS = {"name": "tiny", "encoder": "toys:Tiny", "objective": "discover", "discover": {"factors": []}}


def write_set(folder, name, parts):
    """Two versions of each work, in the given parts."""
    rows = ["work,path,split"]
    for work, part in parts.items():
        for version in 0, 1:
            songs.write(folder / f"{name}/{work}-{version}.wav", songs.song(work, 14, semitones=2 * version))
            rows.append(f"{name}{work},{name}/{work}-{version}.wav,{part}")
    (folder / f"{name}.csv").write_text("\n".join(rows) + "\n")
    return {"kind": "manifest", "path": f"{name}.csv"}


def copy(source, target, first=0):
    samples, rate = soundfile.read(source)
    soundfile.write(target, 0.4 * samples[first:], rate, format="OGG")


def trained_tracks(project):
    [run] = {row["run"] for row in project.table()}
    return json.loads((project.folder / "results/runs" / run / "training.json").read_text())["tracks"]


@pytest.fixture
def project(tmp_path):
    mine = write_set(tmp_path, "mine", dict(enumerate(["train"] * 4 + ["val"] * 2 + ["test"] * 2)))
    return Project(tmp_path, datasets={"mine": mine}, train="mine", models=[TINY_DIS], training=TINY)


def test_copies_of_held_out_recordings_are_left_out_of_training_unless_they_are_to_be_kept(project):
    folder = project.folder
    copy(folder / "mine/6-0.wav", folder / "mine/0-0.wav", first=9_000)
    shutil.copy(folder / "mine/7-1.wav", folder / "mine/1-0.wav")
    copy(folder / "mine/4-0.wav", folder / "mine/2-0.wav")
    project.make()
    assert "3 tracks of mine (official split) are held-out recordings" in project.logged()
    copies = {
        (row["name"][-7:], row["parts"], row["action"]) for row in project.table("leaks") if row["kind"] == "copy"
    }
    expected = [("0-0.wav", "train; test"), ("1-0.wav", "train; test"), ("2-0.wav", "train; val")]
    assert copies == {(*each, "left out of training") for each in expected}
    assert (trained_tracks(project), project.table()[0]["leaked_works"]) == (5, "0")
    page = (folder / "results/report.html").read_text()
    assert "held-out recordings: 3, left out of training" in page and "No work, video or recording" not in page

    project.configure(datasets={"mine": project.config["datasets"]["mine"] | {"leaks": "keep"}})
    project.make()
    assert (trained_tracks(project), project.table()[0]["leaked_works"]) == (8, "2")
    assert "leaks-keep" in project.table()[0]["run"]


@pytest.mark.slow
def test_a_finished_model_is_trained_again_only_if_a_new_test_set_holds_its_recordings(project):
    folder, sets = project.folder, project.config["datasets"]
    project.run()
    sets |= {
        name: write_set(folder, name, {first: "test", first + 1: "test"}) for name, first in [("new", 20), ("old", 30)]
    }
    copy(folder / "mine/3-1.wav", folder / "old/30-0.wav")
    project.configure(test=["mine", "new"])
    assert not trainings(project.run())
    project.configure(test=["mine", "old"])
    assert len(trainings(project.run())) == 1
    assert (trained_tracks(project), {row["leaked_works"] for row in project.table()}) == (7, {"0"})
    copy(folder / "mine/2-1.wav", folder / "new/20-0.wav")
    project.configure(test=["mine", "new"])
    assert (len(trainings(project.run())), trained_tracks(project)) == (1, 6)
    project.configure(test=["mine", "old"])
    assert not trainings(project.run())
    assert "fewer tracks than the others" not in (folder / "results/tables/scores.md").read_text()
    project.configure(seeds=[0, 1])
    project.run()
    assert "fewer tracks than the others" in (folder / "results/tables/scores.md").read_text()


@pytest.mark.slow
def test_nothing_is_trained_if_the_test_set_is_the_training_set_again(project):
    write_set(project.folder, "again", dict.fromkeys(range(4), "test"))
    project.config["datasets"]["again"] = {"kind": "manifest", "path": "again.csv"}
    project.configure(test=["again"])
    output = project.run(fails=True)
    assert "8 tracks of mine (official split) are held-out recordings" in output and not trainings(output)


def test_nothing_is_trained_if_the_test_part_has_no_audio(project):
    manifest = project.folder / "mine.csv"
    rows = [row for row in manifest.read_text().splitlines()[1:] if not row.endswith("test")]
    gone = [f"gone,,test,http://127.0.0.1:1/{number}.wav" for number in range(2)]
    manifest.write_text("\n".join(["work,path,split,url", *(f"{row}," for row in rows), *gone]))
    project.configure(download={"enabled": False})
    output = project.run("--keep-going", fails=True)
    assert "no model could be scored on the test part of mine (official split): 0 of its 2 tracks have audio" in output
    assert not trainings(output)
