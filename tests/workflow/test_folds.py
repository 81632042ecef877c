"""Folds, a held-out singer and a label as a factor, through Snakemake."""

import pytest
from projects import TINY, Project, trainings
from toys import write_tune


@pytest.mark.slow
def test_each_fold_is_trained_and_an_edited_factor_repeats_only_its_own(tmp_path):
    def write_manifest(first_room):
        rows = [
            f"{work},{write_tune(tmp_path / f'{work}-{singer}.wav', work, singer, seconds=4).name},{singer},"
            + (f"room {(work + singer) % 2}" if work else first_room)
            for work in range(4)
            for singer in range(4)
        ]
        (tmp_path / "hums.csv").write_text("\n".join(["work,path,Singer,room", *rows]))

    write_manifest("hall")
    project = Project(
        tmp_path,
        datasets={"hums": {"kind": "manifest", "path": "hums.csv", "folds": 2, "disjoint": ["singer"]}},
        train="hums",
        training=TINY,
        models=["2dfm", {"name": "tiny", "encoder": "toys:Tiny-dis", "discover": {"factors": ["Room"]}}],
    )
    assert "the fold1 split leaves out 8 of 16 tracks, and has 4 in train, 4 in test" in " ".join(
        project.csi("check").split()
    )
    assert sorted(name.split(".")[1] for name in trainings(project.run()) if name != "2dfm") == [
        "hums-fold1",
        "hums-fold2",
    ]
    [pair] = project.table("differences")
    assert pair["works"] == "4"
    assert "2-fold split" in (tmp_path / "results/report.html").read_text()

    def written():
        return [file.stat().st_mtime_ns for file in sorted(tmp_path.glob("results/runs/Tiny*/state.pt"))]

    before = written()
    write_manifest("cellar")
    project.run()
    assert sum(then != now for then, now in zip(before, written(), strict=True)) == 1  # work 0 is in one train part
