"""What a run says on the screen."""

import re

from projects import ROOT, Project, environment
from songs import song, write


def said(project, *arguments, fails=False):
    return project.csi("run", "--cores", "2", *arguments, fails=fails, env=environment() | {"CSI_FULL_LOG": ""})


def test_a_run_has_a_line_for_each_job_and_ends_with_its_scores_and_its_report(tmp_path):
    for number in range(6):
        write(tmp_path / "songs" / str(number // 2) / f"{number}.wav", song(number // 2, 12 + number))
    project = Project(tmp_path, datasets={"mine": {"kind": "folder", "path": "songs"}}, test=["mine"], models=["2dfm"])
    assert "rule extract:" in said(project, "--dry-run")
    output = said(project)
    numbers = [tuple(map(int, each)) for each in re.findall(r"(?m)^\[(\d+)/(\d+)\] [A-Z]", output)]
    assert numbers == [(each + 1, len(numbers)) for each in range(len(numbers))] and "localrule" not in output
    assert "List a data set's tracks: mine." in output
    [row] = project.table()
    for ending in output, said(project):
        assert re.search(rf"(?m)^\| 2dfm .*{float(row['map']):.3f}", ending)
        assert ending.endswith("The report is results/report.html, and the tables are in results/tables.\n")
    assert any("localrule extract" in log.read_text() for log in tmp_path.glob(".snakemake/log/*"))


def test_a_failure_names_its_job_its_cause_and_its_log(tmp_path):
    (tmp_path / "songs").mkdir()
    project = Project(tmp_path, datasets={"mine": {"kind": "folder", "path": "songs"}}, test=["mine"], models=["2dfm"])
    output = said(project, fails=True)
    assert "This failed: List a data set's tracks: mine. See logs/manifest/mine.log." in output
    assert "csi: " in output and "The report is" not in output and "csi.cli.step" not in output


def test_a_dry_run_of_the_paper_fits_on_a_screen_or_two(tmp_path):
    output = said(Project(tmp_path), "--dry-run", "--configfile", ROOT / "workflow/configs/paper.yaml")
    assert len(output.splitlines()) < 60 and re.search(r"(?m)^train +136$", output) and "Warning" not in output
