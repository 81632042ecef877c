"""Saved matrices, the model `lyrics`, and rows that `fuse` others."""

import csv
import json
import math
from contextlib import chdir

import numpy as np
import pytest
import soundfile
from projects import TINY, Project
from scipy.optimize import minimize
from sklearn.metrics import average_precision_score
from toys import write_tune
from verses import FERRY, WINTER, made_up, misheard, spoken

import csi
from csi.channels.lyrics.scores import Words, words_chance
from csi.channels.lyrics.words import Line, Transcript
from csi.corpus.tracks import Track, read_catalogue
from csi.evaluation import fusion, saved
from csi.features.layout import VALUES, open_store
from csi.planning import places
from csi.planning.finished import finished_results
from csi.planning.plan import load_plan
from csi.planning.progress import progress
from csi.storage.shards import shard_of

WORKS = np.arange(24) // 2
SAME = WORKS[:, None] == WORKS
VAL, TEST = np.s_[:12, :12], np.s_[12:, 12:]
BOTH = {"name": "both", "fuse": ["a", "b"], "validation": "mine"}


def outside(name, kind="similarities"):
    return {"name": name, "results": {"mine": f"{name}.npy", "mine:val": f"{name}.npy"}, "kind": kind}


def songs(folder, models, **config):
    """Six works to validate on, then six to test on, with two versions of each."""
    rows = ["track,work,split,path"]
    for number, work in enumerate(WORKS):
        write_tune(folder / "songs" / f"{number}.wav", int(work), number % 2, seconds=2)
        rows.append(f"t{number:02},w{work},{'val' if number < 12 else 'test'},songs/{number}.wav")
    (folder / "mine.csv").write_text("\n".join(rows))
    datasets = {"mine": {"kind": "manifest", "path": "mine.csv"}}
    return Project(folder, datasets=datasets, test="mine", models=models, **config)


def others(matrix):
    return [np.delete(row, query) for query, row in enumerate(matrix)]


def plain_map(matrix):
    return np.mean([*map(average_precision_score, others(SAME[TEST]), others(matrix))])


def plain_factors(matrices):
    spreads = [math.sqrt(np.mean([row.var() for row in others(each)])) for each in matrices]

    def loss(weights):
        total = sum(weight * each / spread for weight, each, spread in zip(weights, matrices, spreads, strict=True))
        rows = zip(others(total), others(SAME[VAL]), strict=True)
        return sum(math.log(np.exp(row).sum()) - row[same][0] for row, same in rows) + 0.05 * weights @ weights

    return minimize(loss, [0.5, 0.5], method="Nelder-Mead", bounds=[(1e-3, None)] * 2).x / spreads


def file_of(project, model, name):
    [row] = (row for row in project.table() if row["model"] == model)
    return project.folder / "results/runs" / row["run"] / "mine.official-test" / name


def test_weights_come_from_the_validation_part_alone(tmp_path):
    random = np.random.default_rng(0)
    a, b = 1.5 * SAME + random.normal(size=SAME.shape), 1_000 * (1.5 * SAME + random.normal(size=SAME.shape))
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", -b)
    project = songs(tmp_path, [BOTH, outside("a"), outside("b", "distances")])
    project.make("scores")
    chosen = json.loads(file_of(project, "both", "weights.json").read_text())
    factors = [chosen["rows"][row]["factor"] for row in "ab"]
    assert factors == pytest.approx(plain_factors([a[VAL], b[VAL]]), rel=0.01)
    maps = [float(row["map"]) for row in project.table()]
    expected = [plain_map(each[TEST]) for each in (factors[0] * a + factors[1] * b, a, b)]
    assert maps == pytest.approx(expected, abs=1e-3) and maps[0] > max(maps[1:])
    assert "weights chosen on mine.official-val: a " in (tmp_path / "results/tables/scores.md").read_text()
    assert project.make("scores") == []

    a[TEST] = SAME[TEST]  # now the test set would give it all the weight
    np.save(tmp_path / "a.npy", a)
    assert "score_fused" in [job.step for job in project.make("scores")]
    assert json.loads(file_of(project, "both", "weights.json").read_text()) == chosen

    (tmp_path / "songs/0.wav").write_bytes((tmp_path / "songs/12.wav").read_bytes())
    project.make("scores")
    again = json.loads(file_of(project, "both", "weights.json").read_text())
    assert (again["works_left_out"], again["queries"]) == (1, 10)


def test_a_matrix_is_saved_in_blocks_with_queries_by_references(tmp_path, monkeypatch):
    roles = ["query", "reference", "both", "reference", "query", "reference"]
    tracks = [Track(f"t{number}", f"w{number // 2}", role=role) for number, role in enumerate(roles)]
    whole = np.random.default_rng(0).normal(size=(6, 6))
    whole[0, 3] = -np.inf
    monkeypatch.setattr(saved, "BLOCK", 12)
    saved.write_matrix(path := tmp_path / "similarities.npy", lambda rows: whole[rows], tracks)
    assert np.array_equal(np.load(path), whole[[0, 2, 4]][:, [1, 2, 3, 5]])
    assert fusion.filled(saved.read_matrix(path, tracks), np.array([0]))[0, 3] == whole[0, [1, 2, 5]].min()


def test_a_row_that_says_nothing_or_misleads_gets_no_say():
    random = np.random.default_rng(0)
    examples = [(random.normal([2, -2, 5], [1, 1, 0], (2, 3)), random.normal([0, 0, 5], [1, 1, 0], (30, 3)))] * 20
    weights, factors = fusion.fit_weights(examples)
    assert weights[0] > 0.5 and weights[1] == fusion.LEAST and factors[2] == 0


@pytest.mark.slow
def test_lyrics_rank_by_stored_transcripts_and_join_a_model(tmp_path):
    (tmp_path / "whisper").mkdir()  # no model is needed, since every transcript is stored already
    models = ["2dfm", {"name": "words", "lyrics_model": "whisper"}, BOTH | {"fuse": ["2dfm", "words"]}]
    project = songs(tmp_path, models, evaluation={"save_matrix": True})
    texts = [misheard(made_up(work), number) if work != 11 else [] for number, work in enumerate(WORKS)]
    heard = [Transcript(tuple(Line(0, 1, text) for text in each), "made up", "en") for each in texts]
    project.make("inventory")
    with chdir(tmp_path):
        [name] = (plan := load_plan(None)).extractors
        with open_store(places.features(plan.config, "mine"), name, plan.recipe) as store:
            for entry, transcript in zip(read_catalogue(places.inventory("mine")), heard, strict=True):
                with store.extending(shard_of(entry.key)) as writer:
                    writer.add(entry.key, {VALUES: np.frombuffer(json.dumps(transcript).encode(), np.uint8)})
    project.make()
    expected = [[-math.log(words_chance(Words(one), Words(other))) for other in heard[12:]] for one in heard[12:]]
    assert np.load(file_of(project, "words", "similarities.npy")) == pytest.approx(np.array(expected), abs=1e-4)
    _, words, both = project.table()
    assert float(words["map"]) == pytest.approx((10 + 2 / 11) / 12, abs=1e-3)  # one work has no words
    assert float(both["map"]) >= float(words["map"])
    for row in project.table():
        matrix = file_of(project, row["model"], "similarities.npy")
        found = csi.score(matrix, matrix.with_suffix(".csv"), kind="similarities")
        assert found["map"] == pytest.approx(float(row["map"]), abs=1e-3)
    with chdir(tmp_path):
        plan = load_plan(None)
        assert len(finished_results(plan)) == 3 and progress(plan)["summary"][0]["done"] == 3


@pytest.mark.slow
def test_whisper_fills_the_stored_feature(tmp_path):
    for work, lines in ("ferry", FERRY), ("winter", WINTER):
        (tmp_path / "songs" / work).mkdir(parents=True)
        for voice in "Male1", "Female2":
            soundfile.write(tmp_path / "songs" / work / f"{voice}.wav", spoken(lines[:2], voice), 16_000)
    datasets, model = {"mine": {"kind": "folder", "path": "songs"}}, {"name": "lyrics", "lyrics_model": "tiny"}
    Project(tmp_path, datasets=datasets, test="mine", models=[model]).make("score_lyrics")
    [file] = tmp_path.glob("results/runs/lyrics.whisper-tiny-*/mine.all/transcripts.csv")
    lines = list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
    assert {line["track"].partition("/")[0] for line in lines if "morning" in line["text"]} == {"ferry"}
    assert {(line["language"], line["sung"]) for line in lines} == {("en", "False")}  # talk is no evidence


def planned(folder, models, **config):
    (folder / "a.npy").touch()
    Project(folder, **{"train": "demo", "training": TINY, "models": models} | config)
    with chdir(folder):
        return load_plan(None)


def test_each_seed_is_fused_with_its_own_and_never_scored_where_it_was_fitted(tmp_path):
    models = [{"name": "a", "encoder": "toys:Tiny"}, "lyrics", {"name": "both", "fuse": ["a", "lyrics"]}]
    plan = planned(tmp_path, models, seeds=[4, 2], test=["demo", "demo:val", "demo:all"])
    [cell] = (cell for cell in plan.scores if cell.model == "both")
    assert cell.test == "demo" and len(plan.omitted) == 2
    assert [plan.runs[plan.fusions[run].runs[0]].seed for run in cell.runs] == [4, 2]
    assert {plan.fusions[run].validation.name for run in cell.runs} == {"demo.unseen-val"}


@pytest.mark.parametrize(
    ("model", "config", "said"),
    [
        ({"fuse": "2dfm"}, {}, "two or more different models"),
        ({"fuse": ["2dfm", "lyric"]}, {}, "lyric, which is not in `models`.*lyrics"),
        ({"fuse": ["2dfm", "both"]}, {}, "no scores of its own"),
        ({"fuse": ["2dfm", "a"]}, {}, 'needs a file for "demo:val"'),
        ({"training": {"epochs": 1}}, {}, "training means nothing beside `fuse`"),
        ({"validation": "demo:test"}, {}, "never chosen on a test part"),
        ({"validation": "demo:all"}, {}, "would flatter it"),
        ({}, {"train": None, "test": "demo"}, "needs validation data"),
        ({}, {"datasets": {"demo": {"kind": "demo", "folds": 2}}}, "no val part"),
    ],
)
def test_a_fusion_that_cannot_be_honest_is_refused(tmp_path, model, config, said):
    both = {"name": "both", "fuse": ["2dfm", "lyrics"]} | model
    with pytest.raises(csi.CsiError, match=said):
        planned(tmp_path, ["2dfm", "lyrics", both, {"name": "a", "results": {"demo": "a.npy"}}], **config)
