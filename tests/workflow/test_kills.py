"""SIGKILL, jobs that outlive Snakemake, and a second run. The rerun never has a flag."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from loopback import Reply, serve
from projects import COLD, TINY, Project, environment, warm_server
from toys import tune_folder

from csi.planning.runs import DEMO_TRAINING

pytestmark = pytest.mark.slow

PATIENCE = 900  # seconds for any one thing to happen on a busy machine
GATED = """
import time
from pathlib import Path
from toys import Tiny

class Gated(Tiny):
    "Stands still in its second epoch for as long as there is a file `hold`."

    def forward(self, cqt):
        while self.training and Path("hold").exists() and list(Path("results").glob("runs/*/state.pt")):
            Path("held").touch()
            time.sleep(0.05)
        return super().forward(cqt)
"""


class Run:
    """A run in a process group of its own."""

    def __init__(self, project, log, variables, program, *words):
        self.log = log
        with log.open("w") as file:
            options = {"stdout": file, "env": environment() | variables, "process_group": 0}
            self.process = project.start(*words, "--cores", "2", program=program, **options)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def rules_at_work(self):
        started = Counter(re.findall(r"localrule (\w+):", self.output))
        return sorted(started - Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.output)))


@contextmanager
def killed_afterwards(project, command="csi run", **variables):
    run = Run(project, project.folder / f"{time.monotonic_ns()}.out", variables, *command.split())
    try:
        yield run
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.process.pid, signal.SIGKILL)
        run.process.wait()


def found(project, pattern):
    return [path for path in project.folder.glob(f"results/{pattern}") if not path.name.startswith(".")]


def outcome(project):
    return [path.read_bytes() for each in ("tables/scores.csv", "runs/*/model.*") for path in found(project, each)]


def test_kills_in_download_extraction_and_training_and_runs_that_overlap(tmp_path):
    songs = tune_folder(tmp_path / "songs", range(8))
    replies = {f"/{number}.wav": Reply(song.read_bytes()) for number, song in enumerate(songs[:2])}
    with serve(dict(replies)) as server:
        places = [*map(server.url, replies), *songs[2:]]
        rows = [f"{song.parent.name},{place}" for song, place in zip(songs, places, strict=True)]
        calm = Project(
            tmp_path / "calm",
            datasets={"mine": {"kind": "manifest", "path": "tracks.csv"}},
            train="mine",
            test="mine:all",
            models=["gated:Gated"],
            training=TINY | {"epochs": 3},
        )
        (calm.folder / "tracks.csv").write_text("\n".join(["work,path", *rows]))
        (calm.folder / "gated.py").write_text(GATED)
        project = Project(shutil.copytree(calm.folder, tmp_path / "killed"), **calm.config)
        project.init()
        calm.run()
        hold, held = project.folder / "hold", project.folder / "held"
        hold.touch()

        server.routes["/1.wav"] = Reply(replies["/1.wav"].body, stall=True)
        server.requests.clear()
        with killed_afterwards(project) as run:
            run.wait_for(lambda: "/1.wav" in server.requests)
        server.routes |= replies
        server.requests.clear()
        with killed_afterwards(project, "snakemake") as run:
            run.wait_for(lambda: found(project, "features/mine/*/*.h5"))
        assert set(server.requests) == {"/1.wav"}

    shards = {path: path.stat().st_mtime_ns for path in found(project, "features/mine/*/*.h5")}
    with killed_afterwards(project, "snakemake") as run:
        run.wait_for(held.exists)
        assert "Another run is at work" in project.run(fails=True)
        assert "train" in project.pending()  # a dry run needs no lock
    assert shards == {path: path.stat().st_mtime_ns for path in shards}

    held.unlink()
    with killed_afterwards(project) as first:
        first.wait_for(held.exists)
        assert "Continuing after epoch 1" in first.output
        first.process.kill()  # Snakemake alone: its training lives on
        first.process.wait()
        with killed_afterwards(project) as second:
            second.wait_for(lambda: "Waiting until they end" in second.output)
            hold.unlink()
            assert second.process.wait(PATIENCE) == 0, second.output
    assert "Epoch 3/3" in first.output and "Epoch" not in second.output
    assert outcome(project) == outcome(calm)


def test_a_queued_job_does_not_start_once_a_later_run_has_the_folder(tmp_path):
    def python(code, **variables):
        command = [sys.executable, "-c", f"import os; from csi.planning.cluster.locking import *; {code}"]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    earlier, later = (python("claim_folder(); print(os.environ[RUN_VARIABLE], end='')").stdout for _ in range(2))
    assert python("join_run()", CSI_RUN=later).returncode == 0
    assert "a later run has taken over" in python("join_run()", CSI_RUN=earlier).stderr


@pytest.fixture(scope="module")
def calm(real_data, tmp_path_factory):
    """An undisturbed run on real recordings."""
    config = {
        "datasets": {"covers": {"kind": "folder", "path": str(real_data / "covers80-half/coversongs/covers32k")}},
        "train": "covers",
        "test": "covers:all",
        "models": ["cqtnet-dis"],
        "training": {"epochs": 9, "width": 0.125, "batch_size": 8, "crops": [172], "threads": 1},
    }
    project = Project(tmp_path_factory.mktemp("calm"), **config)
    project.run()
    return project


def test_training_on_a_folder_of_real_recordings(calm, tmp_path):
    """It is in this file to share the features of `calm`."""
    shutil.copytree(calm.folder / "results/features", tmp_path / "results/features")
    covers = calm.config["datasets"]["covers"] | {"split": "unseen"}
    project = Project(tmp_path, datasets={"covers": covers}, train="covers", training=DEMO_TRAINING | {"epochs": 1})
    assert "decoded 0 tracks" in project.run()
    assert [(row["model"], row["leaked_works"]) for row in project.table()] == [
        *(("2dfm", "0"), ("cqtnet", "0"), ("cqtnet-dis", "0"))
    ]


def test_twenty_kills_on_real_recordings_change_no_score(calm, tmp_path):
    """Each kill comes a random time after a landmark, so that they spread over the stages at any speed."""
    project = Project(tmp_path, **calm.config)
    draw = random.Random(0)

    def files(pattern, count=1):
        return lambda run: len(found(project, pattern)) >= count

    def printed(text):
        return lambda run: text in run.output

    landmarks = [lambda run: True, printed("Building DAG"), files("data/*/manifest.csv")]
    landmarks += [files("features/*/cqt-*/*.h5", count) for count in sorted(draw.sample(range(1, 50, 4), 6))]
    landmarks += [files("data/*/extracted/*"), files("data/*/catalogue.jsonl"), *[printed("Epoch")] * 5]
    landmarks += [files("runs/*/model.*"), files("runs/*/*/embeddings.npy"), files("runs/*/*/scores.json")]
    landmarks += [printed("localrule page")]
    struck = []
    with warm_server() as warm:  # another than `calm` had, so that sets are in another order
        starts = [COLD] * 2 + [warm] * 15 + [COLD] * 3  # a start is to be struck, and warm last jobs outrun a kill
        for landmark, variables in zip(landmarks, starts, strict=True):
            with killed_afterwards(project, **variables) as run:
                run.wait_for(lambda: landmark(run))  # noqa: B023 (called at once)
                time.sleep(draw.uniform(0, 0.4))
            assert run.process.returncode == -signal.SIGKILL, run.output
            struck.append("+".join(run.rules_at_work()) or "Snakemake")
    print("The kills struck", struck)
    project.run()
    assert len(struck) == 20 and all(sum(rule in each for each in struck) >= 3 for rule in ("extract", "train"))
    assert len(outcome(calm)) == 2 and outcome(project) == outcome(calm)
