"""One run through a real Slurm, whose training is cut off in each way that a cluster has. See `with-slurm`."""

import os
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from loopback import Reply, serve, wav
from projects import TINY, Project
from toys import tune_folder

pytestmark = pytest.mark.cluster

PATIENCE = 900  # seconds for any one thing, on a busy machine
HELD_STEP = 2  # of each job; an epoch has 8

ENCODER = f"""
import os, signal, time
from pathlib import Path
from toys import Tiny

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the GPU is a stand-in, and a job that cannot use its GPU stops

class Held(Tiny):
    '''Counts its training steps. While `hold` exists, one of them waits for a SIGTERM and for the test.'''

    steps = 0

    def forward(self, cqt):
        if self.training and len(cqt) > 2:
            self.steps += 1
            with open("steps", "a") as file:
                print(os.environ["SLURM_JOB_ID"], os.getpid(), file=file)
            if self.steps == {HELD_STEP} and Path("hold").exists():
                signals, handler = [], signal.getsignal(signal.SIGTERM)
                signal.signal(signal.SIGTERM, lambda *given: (signals.append(1), handler(*given)))
                Path("held").symlink_to(os.environ["SLURM_JOB_ID"])
                while not signals or Path("held").is_symlink():
                    time.sleep(0.1)
                time.sleep(5)  # as a slow step and a large state would
        return super().forward(cqt)
"""


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def slurm_jobs():
    lines = slurm("scontrol", "--oneliner", "show", "job").splitlines()
    return [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]


def submitted(rule):
    return [job for job in slurm_jobs() if re.match(f"rule_{rule}", job.get("Comment", ""))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    if "CSI_OWN_SLURM" not in os.environ:
        pytest.fail("These tests submit and alter jobs. Run them with `make test-cluster`, on its own Slurm.")
    folder = tmp_path_factory.mktemp("cluster")
    project, output, logs = Project(folder), folder / "output", []
    project.init()
    profile = folder / "profiles/slurm/config.yaml"
    text = re.sub(r"# (slurm_account|slurm_partition|gpu_partition)", r"\1", profile.read_text())
    profile.write_text(text.replace("partition: batch", "partition: cpu").replace("minutes: 1440", "minutes: 30"))
    (folder / "held.py").write_text(ENCODER)
    (folder / "hold").touch()

    def until(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.5)

    def keep_log():
        """Each attempt starts the log afresh."""
        [log] = (folder / "logs/train").iterdir()
        logs.append(log.read_text())

    @contextmanager
    def held_job():
        until((folder / "held").is_symlink)
        keep_log()
        yield str((folder / "held").readlink())
        (folder / "held").unlink()

    def state(job):
        return slurm("squeue", "--noheader", "--states=all", "--format=%T", "--job", job).strip()

    with serve({"/a.wav": Reply(wav(6))}) as server, output.open("w") as file:
        tunes = tune_folder(folder / "songs", range(16), seconds=6)
        rows = [f"{tune.parent.name},{tune},,train" for tune in tunes] + [f"w00,,{server.url('/a.wav')},val"]
        (folder / "tracks.csv").write_text("\n".join(["work,path,url,split", *rows]))
        project.configure(
            datasets={"mine": {"kind": "manifest", "path": "tracks.csv"}},
            train="mine",
            test=["mine:all"],
            models=[{"name": "held", "encoder": "held:Held"}],
            training=TINY | {"threads": 2},
        )
        polling = "--seconds-between-status-checks=2", "--slurm-init-seconds-before-status-checks=2"
        command = "results/tables/scores.csv", "--profile", "profiles/slurm"
        with project.start(*command, *polling, program="snakemake", stdout=file) as process:
            try:
                with held_job() as job:
                    (folder / "config.yaml").write_text("an edit, half made: [")
                    slurm("scontrol", "update", f"JobId={job}", "EndTime=now+120")
                with held_job() as job:
                    slurm("sbatch", "--partition=urgent", "--gpus=1", "--output=/dev/null", "--wrap=true")
                until(lambda: state(job) == "PENDING")
                slurm("scontrol", "update", f"JobId={job}", "StartTime=now")  # or it would wait two minutes
                with held_job() as job:
                    (folder / "hold").unlink()
                    slurm("scontrol", "update", f"JobId={job}", "EndTime=now+10")
                    until(lambda: state(job) != "RUNNING")
                assert process.wait(PATIENCE) == 0, output.read_text()
            finally:
                process.kill()
    keep_log()
    return SimpleNamespace(project=project, logs=logs, steps=Counter((folder / "steps").read_text().splitlines()))


def test_the_run_ends_in_a_table_though_its_config_was_edited(run):
    assert [(row["model"], row["tracks"]) for row in run.project.table()] == [("held", "33")]


def test_training_saves_on_each_signal_and_continues_from_that_step(run):
    """First warned of its time limit, then pre-empted, then still in its step when its limit comes."""
    assert [(job["JobState"], job["Restarts"]) for job in submitted("train")] == [
        ("FAILED", "0"),
        ("TIMEOUT", "1"),
        ("COMPLETED", "0"),
    ]
    continued = [re.findall(r"Continuing after epoch 0, step (\d+)", log) for log in run.logs]
    assert continued == [[], ["2"], ["4"], ["6"]], "".join(run.logs)
    assert list(run.steps.values()) == [2, 2, 2, 10]  # 16 in all, so none was repeated


def test_only_the_rules_that_need_the_network_stay_on_the_login_node(run):
    rules = {job["Comment"].split("_")[1] for job in submitted("")}
    assert rules == {"inventory", "extract", "collect", "leaks", "train", "embed", "score", "scores"}


def test_jobs_ask_for_what_the_profile_and_their_rule_say(run):
    for job in submitted(""):
        on_gpu = job["Comment"].startswith(("rule_train", "rule_embed"))
        assert (job["Account"], job["Partition"]) == ("my-lab", "gpu" if on_gpu else "cpu")
        assert ("gpu" in job.get("TresPerJob", "")) == on_gpu
        assert job["CPUs/Task"] == ("2" if on_gpu else "1")
    first, second, third = submitted("train")
    assert len({job["MinMemoryNode"] for job in (first, second, third)}) == 3
    assert third["TimeLimit"] == "00:30:00"  # four times the first attempt's 11 minutes, but for the cap
