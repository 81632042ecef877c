"""How `v1/` was made, with the code of commit 8fa30c6. It is kept for the record: the specimens are never regenerated.

    PYTHONPATH=RELEASE:tests python -m release.make_v1 RELEASE

`answers.json` is what that code returned to tests/release/program.py, as of commit 9a281c2.
A later release that stores something new gets a folder of its own. All data here is synthetic.
"""

import contextlib
import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pretty_midi
import soundfile
from commands import command
from release.specimens import V1, history, run_folders, table, unpack

import csi

RINGNET = "models/ringnet-contrastive.safetensors"
ENCODER = """from torch import nn


class Net(nn.Module):
    pool, min_frames, test_frames, dropout, capturable = 2, 4, 20, 0.0, False

    def __init__(self, width=1.0):
        super().__init__()
        self.convolution = nn.Conv2d(1, 4, (12, 4))

    def forward(self, cqt):
        return self.convolution(cqt[:, None]).amax(2).mean(2)
"""

# Python runs this as each job starts. A training is sent SIGTERM halfway through its steps, if it is to be stopped.
JOB_START = """import itertools, os, signal, sys

if "csi.cli.step" in sys.orig_argv:
    import csi, tqdm

    if not csi.__file__.startswith(os.environ["RELEASE"]):
        os._exit(99)
    if os.environ.get("STOP") and {"train", "singing_train"} & set(sys.orig_argv):
        steps = itertools.count(1)
        tqdm.tqdm.update = lambda bar: next(steps) == bar.total // 2 and os.kill(os.getpid(), signal.SIGTERM)
"""


def workflow(*options, status=0):
    words = [Path(sys.executable).with_name("csi"), "run", *options, "--cores", "1"]
    assert subprocess.run(words).returncode == status


def play(path, pitches, rate=8_000):
    """Half a second for each note. A pitch always has the same 8-bit samples, so the files compress well."""
    time = np.arange(rate // 2) / rate
    envelope = np.interp(time, [0, 0.04, 0.06, 0.42, 0.44, 0.5], [0, 0, 1, 1, 0, 0])
    notes = []
    for pitch in pitches:
        hertz = 20 * round(440 * 2 ** ((pitch - 69) / 12) / 20)  # whole periods in 50 ms
        notes.append(envelope * sum(np.sin(2 * np.pi * hertz * k * time) / k for k in (1, 2, 3)) / 3)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(notes), rate, "PCM_U8")


def melody(seed, length):
    return np.random.default_rng(seed).choice([69, 71, 73, 74, 76, 78, 80, 81], length // 2).repeat(2)


def write_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def write_inputs():
    Path("release_nets.py").write_text(ENCODER)
    tunes, songs = ["work,path,split"], ["work,path,split"]
    for seed, (work, split) in enumerate(zip("abcdefg", ["train"] * 3 + ["val"] * 2 + ["test"] * 2, strict=True)):
        for version in (0, 1):
            play(f"tunes/{work}{version}.wav", melody(seed, 24) + 2 * version)
            tunes.append(f"{work},tunes/{work}{version}.wav,{split}")
    Path("tunes/broken.wav").write_text("This is no audio.")
    write_lines("tunes.csv", [*tunes, "a,tunes/broken.wav,train"])
    for seed, (work, split) in enumerate(zip("abc", ["test", "val", "train"], strict=True), 10):
        for version in (0, 1):
            play(f"songs/{work}/{version}.wav", melody(seed, 80) + 2 * version)
            songs.append(f"{work},songs/{work}/{version}.wav,{split}")
    write_lines("songs.csv", songs)

    clips = {"one": [60, 64, 57], "two": [52, 57, 55], "three": [64, 60], "four": [57, 52]}
    parts = ["high,train", "low,train", "high,val", "low,test"]
    for name, pitches in (clips | {"solo": [60, 57, 64, 52, 55, 60]}).items():
        play(f"voices/{name}.wav", pitches, 16_000)
        write_lines(f"voices/{name}.csv", [f"{i / 2 + 0.05},{i / 2 + 0.43},{p}" for i, p in enumerate(pitches)])
    rows = [f"voices/{name}.wav,voices/{name}.csv,{part}" for name, part in zip(clips, parts, strict=True)]
    write_lines("voices.csv", ["audio,notes,group,split", *rows])
    Path("groups.json").write_text(json.dumps({"one": "high", "two": {"gender": "low", "singer": "bass"}}))

    Path("midi").mkdir()
    for seed, title in enumerate(["Air", "Ballad", "Carol", "Dance"], 20):
        piano, score = pretty_midi.Instrument(0), pretty_midi.PrettyMIDI()
        for beat, pitch in enumerate(melody(seed, 96).tolist()):
            piano.notes += [pretty_midi.Note(90, each, beat / 2, beat / 2 + 0.45) for each in (pitch, pitch - 24)]
        score.instruments.append(piano)
        score.write(f"midi/{title}.mid")


def write_templates():
    """Plain harmonics, through the release's own writer. The sampled instruments' templates would take 1.6 MB."""
    from csi.features.layout import TEMPLATES, open_notes
    from csi.storage.shards import shard_of
    from csi.synthesis.sketches import LAST_PROGRAM

    spectrum = sum(np.eye(84, k=bins) / harmonic for harmonic, bins in enumerate((0, 12, 19, 24), 1))
    spectra = np.tile(spectrum, (LAST_PROGRAM + 2, 1, 1)).astype(np.float16)
    with open_notes(Path("results/features/scores")) as store, store.extending(shard_of(TEMPLATES)) as writer:
        writer.add(TEMPLATES, {"spectra": spectra, "decay": np.full(spectra.shape[:2], 0.25, np.float16)})


def download():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="tunes")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rows = [f"a,http://127.0.0.1:{server.server_port}/{name}.wav" for name in ("a0", "a1", "removed")]
        write_lines("videos.csv", ["work,url", *rows])
        workflow("results/data/videos/inventory.jsonl", "--configfile", "downloads.yaml")
        server.shutdown()


def finish_models():
    workflow("results/tables/scores.csv", "results/tables/singing.csv", "--configfile", "finished.yaml")
    Path("models").mkdir()
    for run in run_folders("finished.yaml"):
        name = "transcriber" if run.startswith("singing.") else run.partition(".")[0]
        shutil.copy(f"results/runs/{run}/model.safetensors", f"models/{name}.safetensors")
        Path(f"results/runs/{run}/state.pt").unlink()
    shutil.rmtree("results/tables")


def make_libraries():
    csi.Library("libraries/small", RINGNET).index(["songs/a/0.wav", "songs/b", "songs/c"])
    for number in range(204):  # a library calibrates itself from 200 tracks
        play(f"many/{number}.wav", melody(number, 24))
    write_lines("many/list.csv", ["work,path", *(f"{number},{number}.wav" for number in range(204))])
    csi.Library("libraries/calibrated", "2dfm").index("many/list.csv")
    shutil.rmtree("many")
    command(f"embed songs -o stored-vectors.npy --model {RINGNET}")


def model_of(run):
    return f"results/runs/{run}/model.safetensors"


def stop_halfway():
    write_templates()
    with mock.patch.dict(os.environ, STOP="1"):
        for config in ("notes.yaml", "config.yaml"):
            workflow(*map(model_of, run_folders(config)), "--keep-going", "--configfile", config, status=1)


def pack(folder):
    """Less the logs and the run's lock, which name the machine, and the configs, which lie beside the archive."""

    def kept(member):
        path = Path(member.name)
        if {"logs", "log", "tensorboard", "__pycache__", "iocache", "run.lock"} & set(path.parts):
            return None
        if path.parts and (V1 / "configs" / path).exists():
            return None
        seconds, nanoseconds = divmod((folder / path).stat().st_mtime_ns, 10**9)
        member.pax_headers = {"mtime": f"{seconds}.{nanoseconds:09d}"}
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(V1 / "project.tar.xz", "w:xz", preset=9) as archive:
        archive.add(folder, ".", filter=kept)


@contextlib.contextmanager
def new_folder(unpacked):
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        if unpacked:
            unpack(V1 / "project.tar.xz", Path(name))
        shutil.copytree(V1 / "configs", name, dirs_exist_ok=True)
        yield Path(name)


def make_project():
    with new_folder(unpacked=False) as folder:
        write_inputs()
        command("init initial")
        download()
        finish_models()
        make_libraries()
        stop_halfway()
        pack(folder)


def result_tables():
    """The scores of covers in full, and the other tables' headers."""
    names = ("scores", "singing", "coverage", "leaks", "overlap")
    tables = {name: table(Path(f"results/tables/{name}.csv").read_text()) for name in names}
    return {name: each if name == "scores" else {"header": each["header"]} for name, each in tables.items()}


def finish_stopped_runs():
    (V1 / "continued").mkdir(exist_ok=True)
    with new_folder(unpacked=True):
        [from_notes] = run_folders("notes.yaml")
        workflow(model_of(from_notes), "--configfile", "notes.yaml")
        workflow()
        runs = [from_notes, *run_folders("config.yaml")]
        for run in runs:
            shutil.copy(model_of(run), V1 / "continued" / f"{run.partition('.')[0]}.safetensors")
        answers = {"histories": {run: history(run) for run in runs}, "tables": result_tables()}
    (V1 / "continued" / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


@contextlib.contextmanager
def only_the_release(release):
    assert Path(csi.__file__).is_relative_to(release)
    with tempfile.TemporaryDirectory() as hooks:
        Path(hooks, "sitecustomize.py").write_text(JOB_START)
        with mock.patch.dict(os.environ, RELEASE=release, PYTHONPATH=os.pathsep.join([release, hooks])):
            yield


if __name__ == "__main__":
    with only_the_release(sys.argv[1]):
        make_project()
        finish_stopped_runs()
