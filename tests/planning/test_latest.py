"""The copies in results/ of the latest config's tables."""

from pathlib import Path

import pytest

from csi.planning import places
from csi.planning.latest import own_folder


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def test_each_config_file_has_a_folder_of_its_own():
    files = ["paper.yaml", "tries/paper.yaml", "paper.yml", "../paper.yaml", "../x/paper.yaml", "{a} b.yaml"]
    files += ["{a}+b.yaml", ".latest.json"]
    folders = [own_folder(Path(each).absolute()) for each in files]
    assert [each.name for each in folders[:2]] == ["paper", "tries-paper"]
    assert len(set(folders)) == len(files) and {each.parent for each in folders} == {places.REPORTS}
    assert not any(set("{} ") & set(each.name) or each.name[0] == "." for each in folders)
