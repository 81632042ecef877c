"""What csi takes from Snakemake's internals, tried on a workflow of two rules. Run this before raising its bound."""

import shutil

import pytest
from projects import Project

SNAKEFILE = """
from csi.planning.checksums import record_checksum
from csi.planning.cluster.patch import hide_config_values, redo_doubtful_jobs

hide_config_values(workflow)
redo_doubtful_jobs(workflow, lambda: {Path("first")} if Path("stale").exists() else set())

rule last:
    input: "first"
    output: "last"
    shell: "cp first last"

rule first:
    output: "first"
    shell: "echo whole > first"

onstart:
    print("Jobs get", workflow.spawned_job_args_factory.general_args(workflow.executor_plugin.common_settings))

onsuccess:
    record_checksum(Path("first"))
"""


def damage(folder):
    (folder / "first").write_text("wh0le\n")
    (folder / "last").unlink()


FAULTS = {
    "missing": lambda folder: (folder / "first").unlink(),
    "stale": lambda folder: (folder / "stale").touch(),
    "unrecorded": lambda folder: shutil.rmtree(folder / ".snakemake"),
    "damaged": damage,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("patch"))
    (project.folder / "Snakefile").write_text(SNAKEFILE)
    project.output = project.run("--snakefile", "Snakefile", "--config", "token=S3CRET")
    return project


@pytest.mark.parametrize("fault", FAULTS)
def test_a_doubtful_job_is_redone_and_a_dry_run_only_says_so(finished, tmp_path, fault):
    project = Project(shutil.copytree(finished.folder, tmp_path / "project {2}"))
    FAULTS[fault](project.folder)
    assert project.pending("--snakefile", "Snakefile") == {"first", "last"}
    assert (project.folder / "first").exists() == (fault != "missing")
    assert "localrule first" in project.run("--snakefile", "Snakefile")
    assert (project.folder / "last").read_text() == "whole\n"


def test_a_sound_job_is_left_alone(finished):
    assert finished.pending("--snakefile", "Snakefile") == set()


def test_config_values_reach_neither_the_log_nor_a_jobs_command(finished):
    [log, *_] = sorted(finished.folder.glob(".snakemake/log/*"))
    assert "--config token=..." in log.read_text() and "Jobs get --" in finished.output
    assert "S3CRET" not in log.read_text() + finished.output
