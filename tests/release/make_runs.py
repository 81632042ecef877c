"""How `runs/` was made, with the code of commit 9a281c2. It is kept for the record: specimens are never regenerated.

    PYTHONPATH=RELEASE:tests python -m release.make_runs RELEASE

`project.tar.xz` has finished and halted runs of each objective, and of the singing methods. `signed.tar.xz` has
downloads from addresses with made-up secrets. All data here is synthetic.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from loopback import Reply, serve
from release.make_v1 import ENCODER, model_of, only_the_release, play, write_lines
from release.specimens import RUNS, history, run_folders, table

LEFT_OUT = {"logs", "log", "tensorboard", "__pycache__", "iocache", "run.lock"}  # they name the machine


def workflow(*options, status=0):
    words = [Path(sys.executable).with_name("csi"), "run", *options, "--cores", "2"]
    assert subprocess.run(words).returncode == status


def write_inputs():
    Path("release_nets.py").write_text(ENCODER)
    tunes = ["work,path,split"]
    for seed, (work, split) in enumerate(zip("abcdefghi", ["train"] * 4 + ["val"] * 2 + ["test"] * 3, strict=True)):
        pitches = np.random.default_rng(seed).integers(62, 85, 24)
        for version in (0, 1):
            play(f"tunes/{work}{version}.wav", pitches + 3 * version)
            tunes.append(f"{work},tunes/{work}{version}.wav,{split}")
    write_lines("tunes.csv", tunes)

    clips = {"one": [60, 64, 57], "two": [52, 57, 55], "three": [64, 60], "four": [57, 52], "five": [64, 57]}
    parts = ["high,train", "low,train", "high,val", "low,test", "high,test"]
    for name, pitches in clips.items():
        play(f"voices/{name}.wav", pitches, 16_000)
        write_lines(f"voices/{name}.csv", [f"{i / 2 + 0.05},{i / 2 + 0.43},{p}" for i, p in enumerate(pitches)])
    rows = [f"voices/{name}.wav,voices/{name}.csv,{part}" for name, part in zip(clips, parts, strict=True)]
    write_lines("voices.csv", ["audio,notes,group,split", *rows])


def pack(folder, target):
    """With every file's time to the nanosecond, and without the configs, which lie beside the archive."""

    def kept(member):
        path = Path(member.name)
        if LEFT_OUT & set(path.parts) or (path.parts and (RUNS / "configs" / path).exists()):
            return None
        seconds, nanoseconds = divmod((folder / path).stat().st_mtime_ns, 10**9)
        member.pax_headers = {"mtime": f"{seconds}.{nanoseconds:09d}"}
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(target, "w:xz", preset=9) as archive:
        archive.add(folder, ".", filter=kept)


def outcome(config):
    """What the config's runs came to. The workflow must have run."""
    return {
        "histories": {run: history(run) for run in run_folders(config)},
        "scores": table(Path("results/tables/scores.csv").read_text()),
    }


def delete_states():
    """As users do to save space. A finished run that was started again could then not pass for continued."""
    for state in Path("results/runs").glob("*/state.pt"):
        state.unlink()


def make_signed():
    write_inputs()
    rows, routes = ["work,url,split", "a,http://me:S3CRET-password@media.invalid/gone?token=S3CRET-gone,train"], {}
    for line in Path("tunes.csv").read_text().splitlines()[1:]:
        work, path, split = line.split(",")
        address = f"media.invalid/{path}?Expires=1900000000&Signature=S3CRET-{Path(path).stem}"
        rows.append(f"{work},http://me:S3CRET-password@{address},{split}")
        routes[f"http://{address}"] = Reply(Path(path).read_bytes())
    write_lines("signed.csv", rows)
    with serve(routes) as server:  # as a proxy, so that the addresses name no port
        download = json.dumps({"options": ["--proxy", server.url("")]})
        workflow("--configfile", "signed.yaml", "--config", f"download={download}")
    workflow("--configfile", "signed.yaml")
    delete_states()
    for folder in ("tunes", "voices", "results/figures"):
        shutil.rmtree(folder)
    for file in ("tunes.csv", "voices.csv", "results/report.html"):
        Path(file).unlink()
    pack(Path.cwd(), RUNS / "signed.tar.xz")


def make_project():
    answers = {}
    write_inputs()
    for config in ("finished.yaml", "default-crops.yaml"):
        workflow("--configfile", config)
        answers[config] = outcome(config)
    workflow("--configfile", "finished.yaml")  # so that the project's tables and records are this config's
    delete_states()
    halted = run_folders("halted.yaml")
    with mock.patch.dict(os.environ, STOP="1"):
        workflow(*map(model_of, halted), "--keep-going", "--configfile", "halted.yaml", status=1)
    pack(Path.cwd(), RUNS / "project.tar.xz")

    workflow("--configfile", "halted.yaml")
    logs = {run: Path("logs/train", f"{run}.log").read_text() for run in halted}
    continued = {run: re.search(r"Continuing after .*", text)[0] for run, text in logs.items()}
    answers["halted.yaml"] = outcome("halted.yaml") | {"continued": continued}
    with tarfile.open(RUNS / "continued.tar.xz", "w:xz", preset=9) as archive:
        for run in halted:
            member = tarfile.TarInfo(f"{run}.safetensors")
            member.size = Path(model_of(run)).stat().st_size
            with Path(model_of(run)).open("rb") as file:
                archive.addfile(member, file)
    (RUNS / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    for make in (make_signed, make_project):
        with only_the_release(sys.argv[1]), tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
            shutil.copytree(RUNS / "configs", name, dirs_exist_ok=True)
            make()
