"""Other systems' results, through `csi.score` and the workflow's step."""

import csv
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import average_precision_score, pairwise_distances

import csi
from csi.channels.segments.scores import Stack
from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.evaluation.outside import best_cosines, check_outside, score_outside
from csi.evaluation.scores import score_part
from csi.settings import Selection

WORKS = np.arange(24) // 3
NAMES = [f"t{row}" for row in range(24)]
OWN = np.eye(24, dtype=bool)


def embedded(seed, noise=1.0):
    """Of many lengths, and with negative cosines between some versions."""
    random = np.random.default_rng(seed)
    return (random.normal(size=(8, 6))[WORKS] + random.normal(0, noise, (24, 6))) * random.uniform(0.1, 9, (24, 1))


VECTORS = embedded(0)
DISTANCES = pairwise_distances(VECTORS, metric="cosine")


def precisions(distances, queries=range(24), references=range(24)):
    others = [[row for row in references if row != query] for query in queries]
    pairs = zip(queries, others, strict=True)
    return np.array([average_precision_score(WORKS[rows] == WORKS[q], -distances[q, rows]) for q, rows in pairs])


MAP = pytest.approx(precisions(DISTANCES).mean())


def write_rows(path, rows, separator=","):
    with open(path, "w", newline="") as file:  # noqa: PTH123
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def manifest(path="m.csv", order=range(24), roles=("both",) * 24):
    rows = [(NAMES[row], f"w{WORKS[row]}", f"music/w{WORKS[row]}/{row}.wav", roles[row]) for row in order]
    return write_rows(path, [("track", "work", "path", "role"), *rows])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manifest()


@pytest.mark.parametrize("seed", range(4))
def test_the_four_kinds_give_the_same_scores(seed):
    vectors = embedded(seed)
    vectors[5] = vectors[20]  # a tie
    distances = pairwise_distances(vectors, metric="cosine")
    distances[:, 5] = distances[:, 20]
    ragged = [np.tile(vector, (1 + row % 4, 1)) for row, vector in enumerate(vectors)]
    padded = np.stack([np.pad(each, ((0, 4 - len(each)), (0, 0))) for each in ragged])
    np.savez("each.npz", *ragged)
    np.savez("named.npz", **dict(reversed(list(zip(NAMES, ragged, strict=True)))))
    np.savez("stack.npz", vectors=np.concatenate(ragged), counts=list(map(len, ragged)))
    np.savez_compressed("one.npz", distances)
    expected = csi.score(vectors, "m.csv")
    assert expected["map"] == pytest.approx(precisions(distances).mean(), abs=0.01)  # scikit-learn shares out a tie
    segments = [vectors[:, None], padded, ragged, "each.npz", "named.npz", "stack.npz"]
    given = {"vectors": [vectors], "segments": segments, "distances": ["one.npz"], "similarities": [1 - distances]}
    for kind, forms in given.items():
        for results in forms:
            assert csi.score(results, "m.csv", kind=kind) == expected


def test_segments_follow_the_stated_rule():
    tracks = [np.random.default_rng(count).normal(size=(count, 3)) for count in (1, 2, 5, 3)]
    found = best_cosines(Stack.of(tracks))(np.arange(4))
    for row, column in np.ndindex(4, 4):
        cosines = 1 - pairwise_distances(tracks[row], tracks[column], metric="cosine")
        weight = 0.5 * min(1, len(tracks[row]) / len(tracks[column]))
        expected = np.average([cosines.max(1).mean(), cosines.max(0).mean()], weights=[1, weight])
        assert found[row, column] == pytest.approx(expected, abs=1e-6)


RANKS = DISTANCES.argsort(1).argsort(1)


@pytest.mark.parametrize(
    ("kind", "matrix"),
    [
        *(("distances", np.where(OWN, own, DISTANCES)) for own in (np.nan, np.inf, -np.inf, 1e9)),
        *(("similarities", np.where(OWN, own, 2 - DISTANCES)) for own in (np.nan, np.inf, -np.inf, 0)),
        ("distances", 1 + 1e-11 * DISTANCES),
        ("distances", RANKS.astype(np.uint8)),
        ("distances", RANKS.astype(np.uint64) + np.uint64(2**63)),
        ("distances", (RANKS - 128).astype(np.int8)),
        ("similarities", np.asfortranarray(2**30 - RANKS, ">i4")),
    ],
)
def test_any_diagonal_and_any_type_keep_the_order(kind, matrix):
    np.save("r.npy", matrix)
    assert csi.score("r.npy", "m.csv", kind=kind)["map"] == MAP


def test_what_was_not_retrieved_ranks_last():
    write_rows("four.csv", [["work"], *"aabb"])
    far = np.inf
    matrix = np.array([[0, far, 1, far], [1, 0, far, far], [far, far, 0, far], [1, far, 2, 0]])
    found = csi.score(matrix, "four.csv", kind="distances")
    assert (found["map"], found["mr1"]) == pytest.approx(((1 / 3 + 1 + 1 / 3 + 1 / 2) / 4, 9 / 4))
    assert csi.score(np.ones((4, 4)), "four.csv", kind="distances")["collapsed"] and not found["collapsed"]


def test_queries_by_references():
    manifest(roles=["query", "reference", "both"] * 8)
    queries, references = np.flatnonzero(np.arange(24) % 3 != 1), np.flatnonzero(np.arange(24) % 3)
    unused = DISTANCES.copy()
    unused[1::3], unused[:, ::3] = np.nan, np.nan
    for matrix in unused, DISTANCES[queries], DISTANCES[np.ix_(queries, references)]:
        found = csi.score(matrix, "m.csv", kind="distances")
        assert found["map"] == pytest.approx(precisions(DISTANCES, queries, references).mean())


def labelled(names, corner="", order=range(24), matrix=DISTANCES):
    return [[corner, *(names[at] for at in order)], *([names[row], *matrix[row, list(order)]] for row in order)]


SHUFFLED = np.random.default_rng(0).permutation(24)
FILES = [f"/their disk/w{WORKS[row]}/{row}.mp3" for row in range(24)]
BLANK = np.where(OWN, "", DISTANCES.astype(str))
MIREX = [["System 2"], *([n, FILES[row]] for n, row in enumerate(SHUFFLED, 1))]
MIREX += labelled(SHUFFLED.argsort() + 1, "Q/R", SHUFFLED)


@pytest.mark.parametrize(
    ("rows", "separator"),
    [
        *((DISTANCES, separator) for separator in ",\t ;"),
        (np.char.replace(DISTANCES.astype(str), ".", ","), ";"),
        ([[*row, ""] for row in DISTANCES], "\t"),
        (BLANK, ","),
        (labelled(range(24)), ","),
        (labelled(range(24), matrix=BLANK), ","),
        ([range(24), *DISTANCES], ","),
        (labelled(NAMES, "", SHUFFLED), ","),
        (labelled(FILES, "track", SHUFFLED), "\t"),
        (labelled(NAMES, "", SHUFFLED)[1:], " "),
        ([row[1:] for row in labelled(NAMES, "", SHUFFLED)], ","),
        ([NAMES, *labelled(NAMES)[1:]], " "),
        (labelled([f"disk 1 2, 3/{name.upper()}" for name in NAMES], "", SHUFFLED), "\t"),
        (np.char.replace(DISTANCES.astype(str), ".", ","), " "),
        (MIREX, "\t"),
    ],
)
def test_matrices_as_text(rows, separator):
    assert csi.score(write_rows("r.txt", rows, separator), "m.csv", kind="distances")["map"] == MAP


def test_ids_that_are_numbers_are_names():
    ids = [str(100 + row) for row in range(24)]
    write_rows("ids.csv", [("track", "work"), *zip(ids, WORKS, strict=True)])
    assert csi.score(write_rows("r.csv", labelled(ids, "", SHUFFLED)), "ids.csv", kind="distances")["map"] == MAP
    assert csi.score(write_rows("v.csv", [[ids[row], *VECTORS[row]] for row in SHUFFLED]), "ids.csv")["map"] == MAP


def test_a_manifest_beside_the_file_names_its_rows():
    np.save("r.npy", VECTORS[SHUFFLED])
    manifest("r.csv", SHUFFLED)
    assert csi.score("r.npy", "m.csv")["map"] == MAP
    write_rows("works.csv", [["work"], *([f"w{work}"] for work in WORKS)])
    with pytest.raises(csi.CsiError, match="works in another order"):
        csi.score("r.npy", "works.csv")
    write_rows("r.csv", [["path"], *([FILES[row]] for row in SHUFFLED)])
    assert csi.score("r.npy", "m.csv")["map"] == MAP
    write_rows("r.csv", [["path"], *([FILES[row].replace("/7.", "/x.")] for row in SHUFFLED)])
    with pytest.raises(csi.CsiError, match=r"no row for 1 of the 24 tracks, such as 't7'.*x\.mp3"):
        csi.score("r.npy", "m.csv")
    manifest("r.csv", range(23))
    with pytest.raises(csi.CsiError, match=r"r\.csv has 23 rows"):
        csi.score("r.npy", "m.csv")


def holed(array, *place, value=np.nan):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("kind", "results", "message"),
    [
        (None, DISTANCES, "Give `--kind distances`"),
        (None, 1 - DISTANCES, "Give `--kind similarities`"),
        (None, VECTORS[:, None], "--kind segments"),
        (None, VECTORS[1:], r"shape \(23, 6\), and m.csv has 24 rows"),
        (None, VECTORS.astype(complex), "not an array of numbers"),
        ("vectors", holed(VECTORS, 7, 2), "NaN or infinity for the track 't7'"),
        ("segments", holed(np.stack([VECTORS] * 2, 1), 7, 1), "NaN or infinity for the track 't7'"),
        ("segments", VECTORS, r"shape \(24, 6\)\. As segments"),
        ("segments", [np.ones((2, 3)), np.ones((3, 2))], r"array 2 has shape \(3, 2\)"),
        ("distances", VECTORS, r"shape \(24, 6\), and m.csv has 24 rows"),
        ("distances", DISTANCES[0], r"shape \(24,\)"),
        ("distances", holed(DISTANCES, 7, 2), "NaN for the query 't7' .* against 't2'"),
        ("distances", holed(DISTANCES, 7, 2, value=-np.inf), "has -inf .* write inf"),
        ("distances", np.triu(DISTANCES), "lower triangle"),
        ("similarities", np.where(np.tri(24), 1 - DISTANCES, np.nan), "upper triangle"),
        ("similarities", DISTANCES, "looks like distances"),
        ("distances", 1 - DISTANCES, "looks like similarities"),
        ("similarities", pairwise_distances(embedded(1, noise=100)), "looks like distances"),
        ("ranks", DISTANCES, "must be one of"),
    ],
)
def test_mistakes_are_named(kind, results, message):
    with pytest.raises(csi.CsiError, match=message):
        csi.score(results, "m.csv", kind=kind)


def test_a_reversed_matrix_without_a_diagonal_is_warned_of(caplog):
    matrix = np.where(OWN, np.nan, pairwise_distances(embedded(0, 0.1), metric="cosine"))
    csi.score(matrix, "m.csv", kind="distances")
    assert not caplog.text
    csi.score(matrix, "m.csv", kind="similarities")
    assert "Are they distances?" in caplog.text


def test_a_stated_kind_of_vectors_is_obeyed():
    expected = precisions(pairwise_distances(DISTANCES, metric="cosine")).mean()
    assert csi.score(DISTANCES, "m.csv", kind="vectors")["map"] == pytest.approx(expected)
    with pytest.raises(csi.CsiError, match="--against-kind distances"):
        csi.score(VECTORS, "m.csv", kind="vectors", against=DISTANCES)


def test_pickles_and_cut_files_are_refused(tmp_path):
    (tmp_path / "r.pkl").write_bytes(pickle.dumps(VECTORS))
    np.save("objects.npy", VECTORS.astype(object))
    np.savez("objects.npz", VECTORS.astype(object))
    for name, save in ("cut.npy", np.save), ("cut.npz", np.savez):
        save(name, VECTORS)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-50])
    for name in "r.pkl", "objects.npy", "objects.npz", "cut.npy", "cut.npz":
        with pytest.raises(csi.CsiError, match="never loaded"):
            csi.score(name, "m.csv")


def test_the_paired_test_and_each_querys_scores(tmp_path):
    other = pairwise_distances(embedded(1, 2), metric="cosine")
    np.save("r.npy", VECTORS)
    for _ in range(2):  # its own table is replaced, and is not taken for the manifest of r.npy
        found = csi.score("r.npy", "m.csv", against=other, against_kind="distances", output="r.csv")
    ours, theirs = precisions(DISTANCES), precisions(other)
    test = ttest_rel(ours.reshape(8, 3).mean(1), theirs.reshape(8, 3).mean(1))
    assert list(found)[-5:] == ["against_map", "difference", "difference_low", "difference_high", "difference_p"]
    expected = [theirs.mean(), (ours - theirs).mean(), *test.confidence_interval(), test.pvalue]
    assert list(found.values())[-5:] == pytest.approx(expected)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [row["track"] for row in rows] == NAMES
    assert np.allclose([[float(row["ap"]), float(row["against_ap"])] for row in rows], np.c_[ours, theirs])
    for name, message in ("m.csv", "is an input"), (manifest("mine.csv"), "is a manifest"):
        with pytest.raises(csi.CsiError, match=message):
            csi.score("r.npy", "m.csv", output=name)


TEST = Selection("official", "test")
ENTRIES = [
    Entry(Track(NAMES[row], f"w{WORKS[row]}"), {"official": "test" if row >= 6 else "train"}, "" if row == 9 else "key")
    for row in range(24)
]
HEARD = [row for row in range(6, 24) if row != 9]


@pytest.mark.parametrize("rows", [list(range(24)), list(range(6, 24)), HEARD, SHUFFLED])
def test_the_step_scores_the_tracks_that_our_models_are_scored_on(tmp_path, rows):
    catalogue, results = tmp_path / "catalogue.jsonl", tmp_path / "r.npy"
    write_catalogue(catalogue, ENTRIES)
    ours, theirs = ([tmp_path / side / name for name in ("s.json", "q.csv", "n.csv")] for side in "ab")
    np.savez("vectors.npz", matching="track", vectors=VECTORS[HEARD], counts=np.ones(17, int))
    score_part(tmp_path / "vectors.npz", catalogue, TEST, None, None, *ours)
    np.save(results, holed(1 - DISTANCES, 9)[np.ix_(rows, rows)])
    if rows is SHUFFLED:
        manifest("r.csv", rows)
    check_outside(results, "similarities", ENTRIES, TEST)
    score_outside(results, "similarities", catalogue, TEST, *theirs)
    expected = json.loads(ours[0].read_text()) | {"matching": "similarities", "leaked_works": None}
    assert json.loads(theirs[0].read_text()) == expected
    assert expected["map"] == pytest.approx(precisions(DISTANCES, HEARD, HEARD).mean())
    assert theirs[1].read_text() == ours[1].read_text()
    assert np.array_equal(*(np.loadtxt(each[2], str, delimiter=",")[:, :4] for each in (ours, theirs)))


def test_the_workflows_own_vectors_keep_their_matching(tmp_path):
    write_catalogue(tmp_path / "c.jsonl", [replace(entry, key="key") for entry in ENTRIES])
    segments = np.stack([embedded(0), embedded(1)], 1).reshape(48, 6).astype(np.float32)
    np.savez("vectors.npz", matching="segments", vectors=segments, counts=np.full(24, 2))
    files = [tmp_path / name for name in ("s.json", "q.csv", "n.csv")]
    score_part(tmp_path / "vectors.npz", tmp_path / "c.jsonl", Selection("official", "all"), None, None, *files)
    assert csi.score("vectors.npz", "m.csv").items() <= json.loads(files[0].read_text()).items()


def test_the_early_check_waits_for_downloads(tmp_path):
    np.save("r.npy", VECTORS[HEARD])
    listed = [replace(entry, key="") for entry in ENTRIES]
    with pytest.raises(csi.CsiError, match="manifest has 24 rows; its test part has 18 rows"):
        check_outside(tmp_path / "r.npy", None, listed, TEST)
    online = [replace(entry, track=replace(entry.track, url="https://example.org/a")) for entry in listed]
    check_outside(tmp_path / "r.npy", None, online, TEST)
    with pytest.raises(csi.CsiError, match="As segments"):
        check_outside(tmp_path / "r.npy", "segments", online, TEST)


class Frame:
    """What csi reads of a pandas DataFrame."""

    def __init__(self, values, index, columns):
        self.values, self.index, self.columns = values, index, columns

    def __array__(self, dtype=None, copy=None):
        return self.values


def test_names_are_never_dropped_from_shuffled_rows():
    order = np.random.default_rng(0).permutation(24)
    names, listing = [NAMES[row] for row in order], manifest()
    np.savez("x.npz", vectors=VECTORS[order], counts=np.ones(24, int), tracks=names)
    np.savetxt("x.txt", DISTANCES[np.ix_(order, order)], header=" ".join(names), footer="made by our system")
    for results, kind in ("x.npz", "segments"), ("x.txt", "distances"), (Frame(VECTORS[order], names, range(6)), None):
        assert csi.score(results, listing, kind=kind)["map"] == MAP
    assert csi.score(Frame(VECTORS, order.tolist(), range(6)), listing)["map"] == MAP


def test_a_column_of_works_is_not_taken_for_a_dimension():
    rows = [[name, work, *vector] for name, work, vector in zip(NAMES, WORKS, VECTORS, strict=True)]
    for results in (
        write_rows("x.csv", [["track", "Work", *range(6)], *rows]),
        Frame(VECTORS, NAMES, [*"abcde", "label"]),
    ):
        with pytest.raises(csi.CsiError, match="among its numbers"):
            csi.score(results, manifest())
