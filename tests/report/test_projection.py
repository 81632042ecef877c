from collections import Counter, defaultdict

import numpy as np

from csi.planning import places
from csi.report.projection import panel
from csi.report.results import Results
from csi.report.steps import write_study

FIGURE = [{"name": "discover-figure5", "encoders": ["cqtnet"]}]


def panels(made):
    planned = made.plan.studies["discover-figure5"]
    return [panel(Results(made.plan), planned.study, cell) for cell in planned.cells]


def test_every_panel_shows_the_same_tracks_from_its_own_run(made):
    write_study(made({"demo": (300, 4)}, studies=FIGURE, seeds=[4, 5]), "discover-figure5")
    points = defaultdict(list)
    for row in made.rows("discover-figure5", "figures"):
        points[row["run"]].append(row)
    assert list(points) == [cell.runs[0] for cell in made.plan.cells] and all("seed4" in run for run in points)
    plain, better = points.values()
    assert [row["track"] for row in plain] == [row["track"] for row in better]
    assert list(Counter(row["work"] for row in plain).values()) == [3] * 20

    def beside_a_cover(rows):
        at = np.array([(float(row["x"]), float(row["y"])) for row in rows])
        nearest = np.linalg.norm(at - at[:, None], axis=2).argsort(1)[:, 1]
        return np.mean([row["work"] == rows[other]["work"] for row, other in zip(rows, nearest, strict=True)])

    assert beside_a_cover(better) > max(0.5, beside_a_cover(plain) + 0.2)
    assert [path.read_bytes()[1:4] for path in places.figure("discover-figure5")[:2]] == [b"PDF", b"PNG"]


def test_a_small_set_shows_what_it_has_and_says_so(made):
    made({"demo": (20, 2)}, studies=FIGURE)
    assert panels(made)[0].note == "demo (synthetic), unseen split: 2 works, 4 tracks, short of 20 works of 3 versions"


def test_an_empty_panel_says_why(made):
    made(studies=FIGURE, dead=lambda track: not track.track.endswith("/0"))
    assert all(not each.points and "none has another version" in each.note for each in panels(made))
