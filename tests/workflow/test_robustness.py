"""`evaluation.degrade`, and the pictures of the worst queries."""

import shutil
from contextlib import chdir

import numpy as np
import pytest
import soundfile
from projects import Project
from sklearn.metrics import average_precision_score
from songs import RATE, song, write

import csi
from csi.errors import CsiError
from csi.features.degradations import Degradation
from csi.planning.finished import finished_results
from csi.planning.plan import load_plan
from csi.report.misses import worst_queries
from csi.report.pairs import Pairs
from csi.report.results import Results
from csi.report.so_far import report_so_far

pytestmark = pytest.mark.slow

SONGS = {"datasets": {"songs": {"kind": "folder", "path": "songs"}}, "test": "songs"}
LISTED = {work: [work, work] for work in range(4)} | {4: [4, 0]}  # the last work's second track is the first song


def build(folder):
    for work, songs in LISTED.items():
        for version, played in enumerate(songs):
            samples = song(played, 30, semitones=version * (work // 4 + 1), aimless=True)
            write(folder / f"songs/{work}/{version}.wav", samples)
    models = ["2dfm", {"name": "theirs", "results": {"songs": "theirs.npy"}, "kind": "distances"}]
    np.save(folder / "theirs.npy", np.random.default_rng(0).random((10, 10)))
    Project(folder, **SONGS, models=models, evaluation={"degrade": "noise"}).make()


@pytest.fixture
def project(once, tmp_path):
    shutil.copytree(once("robustness", build), tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path):
        yield Project(tmp_path, **SONGS, models=["2dfm"], evaluation={"degrade": "noise"})


def test_a_clean_query_gives_the_plain_scores_and_a_degraded_one_those_of_a_plain_search(project):
    rows, plain = project.table("robustness"), project.table("scores")[0]
    assert [(row["degradation"], row["strength"]) for row in rows[:2]] == [("none", ""), ("noise", "10 dB")]
    assert [float(rows[0][key]) for key in ("map", "mr1")] == pytest.approx(
        [float(plain[key]) for key in ("map", "mr1")]
    )
    assert "cannot be degraded: theirs on songs" in (project.folder / "results/tables/robustness.md").read_text()

    files = sorted(project.folder.glob("songs/*/*.wav"))
    noisy = [project.folder / f"noisy-{number}.wav" for number in range(len(files))]
    for file, copy in zip(files, noisy, strict=True):
        soundfile.write(copy, Degradation("noise", 3)(soundfile.read(file, dtype="float32")[0], RATE), RATE, "FLOAT")
    clean, queries = (csi.embed(each, model="2dfm") for each in (files, noisy))
    scores, works = queries @ (clean / np.linalg.norm(clean, axis=1, keepdims=True)).T, np.arange(10) // 2
    each = [average_precision_score(np.delete(works == works[n], n), np.delete(scores[n], n)) for n in range(10)]
    assert float(rows[-1]["map"]) == pytest.approx(np.mean(each), abs=1e-4) != float(plain["map"])


def test_another_model_degrades_nothing_again_and_a_report_waits_for_it(project):
    project.configure(models=["2dfm", "qmax"])
    kept = sorted(project.folder.glob("results/features/songs/degraded-v1/noise-1/*/*.h5"))
    times = [shard.stat().st_mtime_ns for shard in kept]
    project.make("score")
    report_so_far(load_plan(None))
    assert {row["model"] for row in project.table("robustness")} == {"2dfm"}
    shutil.rmtree(project.folder / "results/features/songs/degraded-v1/noise-2")
    project.make()
    assert len(project.table("robustness")) == 8
    assert [shard.stat().st_mtime_ns for shard in kept] == times != []


def test_a_report_shows_no_altered_queries_of_tracks_that_have_since_changed(project):
    project.configure(evaluation={"degrade": "noise", "query_seconds": 10})
    project.make("degraded", "excerpts")
    (project.folder / "songs/4/1.wav").unlink()
    project.make("score")
    assert {path.name for path in finished_results(load_plan(None))} == {"scores.json"}
    project.make("degraded", "excerpts")
    assert {"excerpts.csv", "noise-3.csv"} < {path.name for path in finished_results(load_plan(None))}


def test_degrading_needs_a_model_and_names_its_kinds(project):
    project.configure(evaluation={"degrade": ["nois"]})
    with pytest.raises(CsiError, match="noise"):
        load_plan(None)
    project.configure(models=["lyrics"], evaluation={"degrade": ["noise"]})
    with pytest.raises(CsiError, match="no queries to degrade"):
        load_plan(None)


@pytest.mark.parametrize(
    ("model", "matching", "basis"),
    [("2dfm", None, "chroma"), ("starter", "segments", "segments"), ("starter", None, "frames")],
)
def test_a_wrong_track_that_is_the_same_song_aligns_along_the_diagonal(project, model, matching, basis):
    project.configure(models=[model], evaluation={"matching": matching} if matching else {})
    project.make()
    plan = load_plan(None)
    points = Pairs(Results(plan), plan.scores[0]).shown(9, 0).passages[0]
    assert np.abs(np.diff(points)).max() < 1 and np.ptp(points[:, 0]) > 20
    found = worst_queries(Results(plan), plan.scores[0])
    query, [(cover, _), (wrong, _)] = next(iter(found.pictures.items()))
    assert found.basis == basis and query[0] == "4" and cover.startswith("Its cover 4/") and "track 4/" not in wrong
    assert (project.folder / "results/report.html").read_text().count("<figure>") == 2 * len(found.pictures)
