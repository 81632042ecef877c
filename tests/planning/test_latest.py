"""The copies in results/ of the latest config's tables."""

from pathlib import Path

import pytest

from csi.planning import places
from csi.planning.latest import own_folder, show, showing
from csi.storage.atomic import write_json, write_text


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def test_each_config_file_has_a_folder_of_its_own():
    files = ["paper.yaml", "tries/paper.yaml", "paper.yml", "../paper.yaml", "../x/paper.yaml", "{a} b.yaml"]
    files += ["{a}+b.yaml", "earlier.yaml", ".latest.json"]
    folders = [own_folder(Path(each).absolute()) for each in files]
    assert [each.name for each in folders[:2]] == ["paper", "tries-paper"]
    assert len(set(folders)) == len(files) and {each.parent for each in folders} == {places.REPORTS}
    assert not any(set("{} ") & set(each.name) or each.name[0] == "." or each.name == "earlier" for each in folders)


def test_tables_from_before_the_list_are_put_aside_and_a_users_files_stay():
    theirs = [Path("results/tables/mine.json"), Path("results/figures/mine.csv"), Path("results/tables/mine.tex")]
    ours = [places.REPORT, *places.table("old"), *places.chart("scores")]
    for path in theirs + ours:
        write_text(path, "{}")
    write_json(places.table("old")[-1], {"format": 1, "title": "Old", "subtables": []})
    write_text(places.figure("scores")[-1], "model,runs,train,split,test,synthetic\n")
    with showing():
        show(places.REPORTS / "config", {})
    assert all(path.exists() for path in theirs) and not any(path.exists() for path in ours)
    assert all(Path("results/reports/earlier", *path.parts[1:]).exists() for path in ours)
