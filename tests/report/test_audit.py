from dataclasses import replace

import numpy as np
import pytest

from csi.corpus.tracks import read_catalogue, write_catalogue
from csi.errors import CsiError
from csi.planning import places
from csi.report.steps import write_tables


def test_each_value_gets_the_mean_of_its_own_queries(made):
    config = made(models=["cqtnet"], seeds=[0, 1], evaluation={"audit": "Singer"})
    singers = {"0": "Female", "1": "female ", "2": "male", "3": ""}  # by version
    entries = list(read_catalogue(places.catalogue("demo")))
    tracks = (replace(entry.track, columns={"singer": singers[entry.track.track[-1]]}) for entry in entries)
    write_catalogue(places.catalogue("demo"), map(lambda entry, track: replace(entry, track=track), entries, tracks))
    write_tables(config, ["audit"])
    female, male = made.rows("audit")
    queries = [row for run in made.plan.runs for row in made.read(places.queries(run, "demo.unseen-test"))]
    means = [np.mean([float(row["ap"]) for row in queries if row["track"][-1] in among]) for among in ("01", "2")]
    assert [float(row["map"]) for row in (female, male)] == pytest.approx(means)
    assert (female["gap"], male["against"], float(male["gap"])) == ("", "female", pytest.approx(means[1] - means[0]))
    assert float(male["gap_low"]) < float(male["gap"]) < float(male["gap_high"]) and "synthetic" in made.text("audit")
    assert "too few" not in made.text("audit")


def test_a_value_with_few_works_is_marked(made):
    write_tables(made(models=["2dfm"], evaluation={"audit": "work"}), ["audit"])
    assert "too few to trust the intervals" in made.text("audit")


def test_a_column_that_no_query_has_is_refused(made):
    with pytest.raises(CsiError, match=r"no query has a column genre\. Theirs are: seconds, title"):
        write_tables(made(models=["2dfm"], evaluation={"audit": "genre"}), ["audit"])
