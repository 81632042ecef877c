"""What paper.yaml plans."""

from collections import Counter

import pytest
import yaml
from projects import ROOT, Project, trainings
from toys import tune_folder

from csi.objectives import features_needed
from csi.planning.plan import load_plan
from csi.settings import Recipe

PAPER = ROOT / "workflow/configs/paper.yaml"
TABLES = [f"discover-table{number}" for number in range(2, 8)]


def paper(folder, **datasets):
    """A project with paper.yaml, a collection, and Tables 2 to 7."""
    config = yaml.safe_load(PAPER.read_text(encoding="utf-8"))
    assert set(TABLES) <= set(config["studies"])
    tune_folder(folder / "mine", range(2), seconds=1)
    config["datasets"] |= {"mine": {"kind": "folder", "path": "mine"}} | datasets
    return Project(folder, **config | {"collection": "mine", "studies": TABLES})


def check_trainings(runs):
    assert Counter(run.seed for run in runs) == {0: 63, 1: 63, 2: 63}
    for run in runs:
        assert run.training.width == 1
        assert run.recipe == Recipe("librosa", **dict.fromkeys(features_needed(run), "reference"))


def test_tables_2_to_7_need_63_trainings_a_seed(tmp_path):
    plan = load_plan(paper(tmp_path).folder / "config.yaml")
    check_trainings([run for run in plan.runs.values() if run.train])
    assert not any(cell.reason for cell in plan.cells)


def test_the_ablations_start_from_the_rows_that_the_papers_numbers_show(tmp_path):
    plan = load_plan(paper(tmp_path).folder / "config.yaml")

    def runs(table, model):
        cells = plan.studies[f"discover-table{table}"].cells
        found = {run for c in cells if (c.model, c.train, c.split) == (model, "shs100k", "unseen") for run in c.runs}
        assert found
        return found

    assert runs(4, "CQTNet-Dis") == runs(2, "CQTNet-Dis")
    assert runs(5, "Timbre & F0 with trade-off") == runs(4, "w/o GADM")
    assert runs(6, "100 clusters") == runs(5, "Timbre with trade-off")
    assert runs(7, "Euclidean") == runs(4, "w/o KDM")


def test_without_a_collection_its_cells_say_so_and_the_figure_trains_nothing_more():
    plan = load_plan(PAPER)
    assert {cell.reason for cell in plan.studies["discover-table3"].cells} == {"the config names no `collection`"}
    figure, table = (plan.studies[name].cells for name in ("discover-figure5", "discover-table2"))
    assert len(figure) == 6 and {cell.runs for cell in figure} <= {cell.runs for cell in table}


@pytest.mark.slow
def test_a_dry_run_at_full_size(tmp_path, real_data):
    (tmp_path / "meta").mkdir()
    tracks = {}
    for file in (real_data / "shs100k").glob("SHS100K-*"):
        (tmp_path / "meta" / file.name).write_bytes(file.read_bytes())
        tracks |= dict.fromkeys(tuple(line.split()) for line in file.read_text().splitlines() if line.strip())
    assert len(tracks) > 108_000
    rows = (f"{w}\t{v}\tSong {w}\tSinger\thttps://example.invalid/{w}_{v}\tTrue\n" for w, v in tracks)
    (tmp_path / "meta/list").write_text("".join(rows))
    project = paper(tmp_path, shs100k={"kind": "shs100k", "path": "meta"})
    output = project.run("--dry-run")
    names = trainings(output)
    planned = load_plan(tmp_path / "config.yaml").runs
    assert sorted(names) == sorted(planned)
    check_trainings([planned[name] for name in names if planned[name].train])
