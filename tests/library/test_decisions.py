"""What people decide is stored, and comes before what the model hears."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest
from commands import as_json, command
from libraries import contents, happened
from restoring import indexed_once
from scipy.sparse.csgraph import connected_components
from songs import song, write

import csi
from csi.channels import reading
from csi.channels.frames import channel as frames
from csi.library import identities
from csi.library.decision_tables import Decision
from csi.library.decisions import Decisions


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in reading, identities:
        monkeypatch.setattr(module, "IN_PROCESS", 99)


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """Only a and b are one song."""
    tunes = ("a", 0, 0), ("b", 0, 3), ("c", 1, 0), ("d", 4, 0)
    return indexed_once(
        tmp_path_factory, {f"m/{name}.wav": song(work, 24, semitones) for name, work, semitones in tunes}
    )


@pytest.fixture(scope="module")
def restored_plain(tmp_path_factory):
    return indexed_once(tmp_path_factory, {f"m/{name}.wav": song(n, 6) for n, name in enumerate("abcd")}, "2dfm")


@pytest.fixture
def library(restored, monkeypatch):
    return restored(monkeypatch)


@pytest.fixture
def plain(restored_plain, monkeypatch):
    return restored_plain(monkeypatch)


def decide(*rows):
    Path("d.csv").write_text("\n".join(["a,b,decision", *rows]))
    return happened(csi.Library("library").decide("d.csv"))


def works(library):
    rows = library.groups()
    grouped = itertools.groupby(rows, lambda row: row["work"])
    return sorted("".join(Path(row["path"]).stem for row in members) for _, members in grouped)


def verdicts(rows):
    return [(Path(row["path"]).stem, row["match"], row["decided"]) for row in rows]


def test_groups_and_queries_obey_through_a_move_until_it_is_taken_back(library):
    assert works(library) == ["ab", "c", "d"]
    counts = decide("m/a.wav,m/b.wav,different", f"{Path.cwd()}/m/c.wav,m/a.wav,Same")
    assert counts == {"decisions": 2, "same": 1, "different": 1}
    before = library.groups()
    Path("m").rename("n")
    library.index("n")
    assert works(library) == ["ac", "b", "d"]
    assert [(row["work"], row["decided"]) for row in library.groups()] == [
        (row["work"], decided) for row, decided in zip(before, ["same", "same", "different", None], strict=True)
    ]
    expected = [("a", True, None), ("c", True, "same"), ("b", False, "different"), ("d", False, None)]
    assert verdicts(library.query("n/a.wav")) == expected
    assert ("b", False, "different") in verdicts(library.query("n/c.wav"))
    assert decide("n/b.wav,n/a.wav,") == {"decisions": 1, "taken_back": 1}
    assert works(library) == ["abc", "d"]


def test_a_file_outside_the_library_is_known_by_its_audio_though_search_misses_its_song(library, monkeypatch):
    file = write(Path("q.wav"), song(0, 24, -2))
    [score] = [row["score"] for row in library.query(file) if row["track"] == "m/d.wav"]
    decide("q.wav,m/d.wav,same")
    monkeypatch.setattr(frames, "MOST", 1)
    [hit] = library.query(file.rename("renamed.wav"), 1)
    assert (verdicts([hit]), hit["score"]) == ([("d", True, "same")], pytest.approx(score, abs=1e-3))
    assert decide("q.wav,m/d.wav,") == {"taken_back": 1}


def test_a_set_list_obeys_passage_by_passage(library):
    write(Path("gig.wav"), np.concatenate([song(1, 24), song(50, 30), song(4, 24)]))
    assert [row["track"] for row in library.setlist("gig.wav")] == ["m/c.wav", "m/d.wav"]
    decide("gig.wav@0-24,m/c.wav,different", "gig.wav@26-52,m/a.wav,same", "gig.wav@54.5-78,m/d.wav,same")
    rows = library.setlist("gig.wav")
    assert [(row["track"], row["decided"]) for row in rows] == [("m/a.wav", "same"), ("m/d.wav", "same")]
    assert (rows[0]["query_start"], rows[0]["query_end"], rows[1]["relation"]) == (26, 52, "same-recording")
    assert works(library) == ["ab", "c", "d"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["m/b.wav,m/c.wav,same", "m/c.wav,m/a.wav,different"], r"different from .*line 4.*but.*stored earlier"),
        (["m/b.wav,m/c.wav,same", "m/c.wav,m/b.wav,different"], "lines 3 and 4 contradict"),
        (["m/a.wav,./m/a.wav,different"], "line 3: .* the very same audio"),
        (["m/a.wav,,same"], "line 3: b is empty"),
        (["m/a.wav,m/c.wav,yes"], "line 3: decision must be same, different or empty"),
    ],
)
def test_a_table_with_a_mistake_stores_nothing(plain, rows, message):
    decide("m/a.wav,m/b.wav,same")
    before = contents(Path("library"))
    with pytest.raises(csi.CsiError, match=message):
        decide("m/a.wav,m/d.wav,different", *rows)
    assert contents(Path("library")) == before


def test_stored_decisions_are_listed_as_decide_reads_them(plain):
    Path("m.csv").write_text("track,path,start,end\n=1+1,m/d.wav,1,5\n")
    plain.index("m.csv")
    decide("'=1+1,m/a.wav,same", "m/b.wav,m/c.wav,different")
    plain.remove("m/c.wav")
    Path("all.csv").write_text(command("list library --decisions"))
    assert happened(as_json("decide library all.csv")) == {"decisions": 2, "unchanged": 2}


def test_decided_pairs_calibrate_a_model():
    for work, version in itertools.product(range(9), range(2)):
        write(Path(f"m/{work}-{version}.wav"), song(work, 14, version))
    csi.Library("library", "2dfm").index([file for file in Path("m").iterdir() if file.name != "0-1.wav"])
    decide(*(f"m/{work}-0.wav,m/{work}-1.wav,same" for work in range(8)))
    command("groups library --decided -o decided.csv")
    rows = as_json("groups library --decided")
    assert len({(row["work"], Path(row["path"]).name[0]) for row in rows}) == len({row["work"] for row in rows}) == 8
    assert csi.calibrate("2dfm", "decided.csv").calibrations["segments"].tracks == 16


@pytest.mark.parametrize("seed", range(20))
def test_what_follows_agrees_with_connected_components(seed):
    chance = random.Random(seed)
    pairs = chance.sample(list(itertools.combinations(range(10), 2)), 10)
    said = {pair: chance.choice(["same", "same", "different"]) for pair in pairs}
    graph = np.zeros((10, 10))
    for pair in pairs:
        graph[pair] = said[pair] == "same"
    songs = connected_components(graph, directed=False)[1]
    decisions = Decisions([Decision(str(a), str(b), decision, "", "") for (a, b), decision in said.items()])
    different = [pair for pair in pairs if said[pair] == "different"]
    clashes = [(str(a), str(b)) for a, b in different if songs[a] == songs[b]]
    assert [chain[0][:2] for chain in decisions.contradictions()] == clashes
    apart = [{songs[a], songs[b]} for a, b in different]
    for a, b in itertools.permutations(range(10), 2):
        expected = "same" if songs[a] == songs[b] else "different" if {songs[a], songs[b]} in apart else None
        assert decisions.against(str(a)).get(str(b)) == expected


def test_a_table_from_before_a_move_is_still_read_and_a_span_must_lie_within_its_file(plain):
    Path("table.csv").write_text(f"a,b,decision\n{Path.cwd()}/m/a.wav,{Path.cwd()}/m/b.wav,same\n")
    Path("m").rename("moved")
    plain.index("moved")
    assert plain.decide("table.csv")["same"] == 1
    assert Path(plain.decisions()[0]["a"]).parent.name == "moved"
    Path("table.csv").write_text("a,b,decision\nmoved/c.wav@90-100,moved/d.wav,same\n")
    with pytest.raises(csi.CsiError, match="starts after the recording's end"):
        plain.decide("table.csv")
