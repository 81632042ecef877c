"""Two configs in one folder, and `csi report` between runs, with the real Snakemake."""

import pytest
import yaml
from projects import Project

pytestmark = pytest.mark.slow


def contents(folder):
    files = [folder / "report.html", *folder.glob("tables/*"), *folder.glob("figures/*")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.exists()}


def test_results_are_wholly_the_last_configs_and_each_keeps_its_own(tmp_path):
    datasets = {"tiny": {"kind": "demo", "works": 4, "versions": 2, "seconds": 10}}
    project = Project(tmp_path, datasets=datasets, test=["tiny"], models=["2dfm"], studies=["discover-table1"])
    other = project.config | {"models": [{"name": "second", "encoder": "2dfm"}], "studies": []}
    (tmp_path / "other.yaml").write_text(yaml.safe_dump(other))
    results, table = tmp_path / "results", "results/tables/scores.csv"

    assert "0 of 1" in project.csi("report") and project.table()[0]["finished"] == "False"
    project.run(table)  # the part that `csi report` left there is not taken for it
    assert project.table()[0]["finished"] == "True"
    project.run()
    first = contents(results)
    assert first == contents(results / "reports/config") and "tables/discover-table1.tex" in first

    mine = {"tables/mine.csv": b"1", "figures/mine.png": b"2"}
    for name, content in mine.items():
        (results / name).write_bytes(content)
    project.run("--dry-run", "--configfile", "other.yaml")
    assert contents(results) == first | mine
    project.run(table, "--configfile", "other.yaml")
    assert contents(results) == contents(results / "reports/other") | mine
    assert project.table()[0]["model"] == "second" and not (results / "report.html").exists()

    project.run()
    assert contents(results) == contents(results / "reports/config") | mine
    assert project.table()[0]["model"] == "2dfm" and (results / "reports/other/tables/scores.csv").exists()
    project.csi("report", "--configfile", "other.yaml")
    assert project.table()[0]["model"] == "second" and "tables/discover-table1.tex" not in contents(results)
    assert "Nothing to be done" in project.run()
    assert contents(results) == contents(results / "reports/config") | mine
