import json

import pytest
from projects import Project
from songs import song, write

import csi
from csi.corpus.manifest import read_manifest
from csi.models.headers import model_file
from csi.storage.tables import write_csv


@pytest.fixture
def project(tmp_path):
    for work in range(2):
        write(tmp_path / "music" / f"w{work}" / "a.wav", song(work))
        write(tmp_path / "music" / f"w{work}" / "b.wav", song(work, semitones=-4, speed=1.2))
    return Project(tmp_path)


def test_index_query_and_groups(project):
    reading, _, counts = project.csi("index", "library", "--prune", "music").splitlines()
    assert "one song's versions" in reading
    assert counts == "starter-v1,4,4,0,0,0,0,0,0,0,0"
    (project.folder / "bad.mp3").write_text("no audio")
    problem, header, *rows = project.csi(
        "query", "library", "bad.mp3", "music/w1/b.wav", "-k3", fails=True
    ).splitlines()
    assert "bad.mp3: unreadable" in problem
    assert header == (
        "query,rank,track,work,path,score,match,query_start,query_end,start,end,relation,semitones,tempo_ratio,"
        "title,artist,album,isrc,composer,missing,decided"
    )
    assert [(row.split(",")[3], row.split(",")[6]) for row in rows] == [("w1", "True")] * 2 + [("w0", "False")]
    project.csi("groups", "library", "-o", "works.csv")
    tracks = read_manifest(project.folder / "works.csv")
    assert len({track.work for track in tracks}) == len({(track.work, track.path.parent) for track in tracks}) == 2


def test_compare(project):
    result = json.loads(project.csi("compare", "music/w0/a.wav", "music/w0/b.wav", "--json", "--plot", "p.png"))
    assert list(result) == ["score", "match", "semitones", "tempo_ratio", "passages", "relation"]
    assert (result["match"], result["semitones"], result["tempo_ratio"]) == (True, -4, pytest.approx(1.2, abs=0.015))
    assert list(result["passages"][0].values()) == pytest.approx([0, 45, 0, 37.5], abs=7)
    assert (project.folder / "p.png").read_bytes().startswith(b"\x89PNG")
    pair = [project.folder / "music" / work / "a.wav" for work in ("w0", "w1")]
    assert (csi.compare(*pair)["match"], csi.compare(*pair, "2dfm")["match"]) == (False, None)


def test_calibrate_gives_a_model_verdicts_from_all_but_the_test_rows(project):
    rows = [[work, write(project.folder / f"{work}.wav", song(work, 40)), "train"] for work in range(10, 22)]
    write_csv(project.folder / "m.csv", ["work", "path", "split"], [*rows, [0, "music/w0/a.wav", "test"]])
    assert "on 12 tracks" in project.csi("calibrate", "2dfm", "m.csv", "-o", "mine.safetensors")
    a, b, other = (project.folder / "music" / name for name in ("w0/a.wav", "w0/b.wav", "w1/a.wav"))
    assert [csi.compare(a, each, project.folder / "mine.safetensors")["match"] for each in (a, other)] == [True, False]
    with pytest.raises(csi.CsiError, match="too few works"):
        csi.calibrate("2dfm", project.folder / "music")
    before = b.read_bytes()
    for output in b, b.parent, b / "m.safetensors", b.with_suffix(".csv"), model_file("starter"):
        with pytest.raises(csi.CsiError, match=r"is a (recording|folder|file)|must end in|csi itself"):
            csi.calibrate("2dfm", project.folder / "m.csv", output=output)
    assert b.read_bytes() == before


def test_evaluate_names_the_release_and_the_matching(project):
    music = project.folder / "music"
    rows = csi.evaluate(music), csi.evaluate(music, matching="track"), csi.evaluate(music, "2dfm", matching="segments")
    assert [(row["model"], row["matching"]) for row in rows] == [
        ("starter-v1", "aligned"),
        ("starter-v1", "track"),
        ("2dfm", "segments"),
    ]
    assert rows[0]["map"] == rows[1]["map"] == 1
    assert not any(row["collapsed"] for row in rows)


@pytest.mark.slow
def test_a_change_of_matching_reruns_nothing_earlier(project):
    project.configure(datasets={"m": {"kind": "folder", "path": "music"}}, test="m", models="2dfm")
    project.run()
    for matching in "segments", "track":
        project.configure(evaluation={"matching": matching})
        pending = project.pending()
        assert pending >= {"embed", "score"}
        assert not pending & {"extract", "collect", "train"}
        project.run()
        expected = csi.evaluate(project.folder / "music", "2dfm", matching=matching)["map"]
        assert [(row["matching"], float(row["map"])) for row in project.table()] == [(matching, expected)]
