"""A program written against the first release. It uses only what that release's manual offers, and is never edited.

Each function in `QUESTIONS` runs in a fresh copy of the stored project, and returns plain values. `v1/answers.json`
holds what the release returned. Of `starter` and `voice`, which may improve, only what any good model gives is asked.
"""

import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from commands import as_json, command

import csi

V1 = Path(__file__).parent / "v1"
SONG, COVER, OTHER = "songs/a/0.wav", "songs/a/1.wav", "songs/b/0.wav"  # the cover is two semitones higher
VOICE = "voices/solo.wav"
RINGNET, TRANSCRIBER = "models/ringnet-contrastive.safetensors", "models/transcriber.safetensors"

QUESTIONS = {}


def question(function):
    QUESTIONS[function.__name__] = function
    return function


def unpack(folder):
    """The stored project with its times to the nanosecond, as `cp -a` would keep them."""
    with tarfile.open(V1 / "project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
        for member in archive:
            nanoseconds = int(member.pax_headers["mtime"].replace(".", ""))
            os.utime(folder / member.name, ns=(nanoseconds, nanoseconds))


def workflow(*options, status=0):
    """`csi run`, which replaces its process."""
    words = [Path(sys.executable).with_name("csi"), "run", *options, "--cores", "1"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stderr


def table(text):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    rows = [{name: typed(cell) for name, cell in row.items()} for row in csv.DictReader(io.StringIO(text))]
    return {"header": text.splitlines()[0], "rows": rows}


def keys_of(record):
    return dict.fromkeys(record, "present")


def with_short_paths(rows):
    """A library names the folder in which it was made, which is gone."""
    return [row | {"path": Path(row["path"]).name} for row in rows]


def sampled(vectors):
    return {"shape": list(vectors.shape), "every_eighth": vectors[:, ::8].astype(float).round(6).tolist()}


def first_bytes(path):
    return Path(path).read_bytes()[:4].decode("latin-1")


def run_folders(config):
    return sorted(row["run"] for row in as_json(f"status --configfile {config}")["runs"])


def finished_run(start):
    [folder] = [name for name in run_folders("finished.yaml") if name.startswith(start)]
    return folder


# What the release stored


@question
def model_files():
    names = ["ki-cnn", "tppnet", "pickinet", "cqtnet-dis", "ringnet-contrastive"]
    models = {name: f"models/{name}.safetensors" for name in names} | {"2dfm": "2dfm"}
    return {name: sampled(csi.embed([SONG, OTHER], csi.load_model(model))) for name, model in models.items()}


@question
def run_folders_as_models():
    return {
        "covers": sampled(csi.embed(SONG, Path("results/runs", finished_run("ki-cnn")))),
        "singing": csi.transcribe(VOICE, f"results/runs/{finished_run('singing')}").tolist(),
    }


@question
def transcriber():
    notes = csi.transcribe(audio=VOICE, model=Path(TRANSCRIBER), output="notes.csv")
    return {"notes": notes.tolist(), "written": table(Path("notes.csv").read_text())}


@question
def small_library():
    library = csi.Library(folder="libraries/small", model=RINGNET)
    return {
        "tracks": len(library),
        "hits": with_short_paths(library.query(audio=COVER, k=3, rate=0.05)),
        "model": sampled(csi.embed(SONG, library.model)),
        "extended": library.index(audio=[Path(COVER)]),
        "first_hit": with_short_paths(library.query(COVER, 1)),
        "pruned": library.index(prune=True),
    }


@question
def calibrated_library():
    library = csi.Library(Path("libraries/calibrated"))
    rows = library.groups(rate=0.05)
    return {
        "tracks": len(library),
        "hits": with_short_paths(library.query(["tunes/a0.wav", "tunes/b0.wav"], k=2, rate=0.5)),
        "grouped": len(rows),
        "columns": keys_of(rows[0]),
    }


@question
def shards_and_catalogues():
    status = as_json("status")
    return {"sections": keys_of(status), "datasets": status["datasets"], "lost": status["lost"]}


@question
def ledger():
    status = as_json("status --configfile downloads.yaml")
    [forecast] = as_json("check --configfile downloads.yaml")["datasets"]
    return {"downloads": status["downloads"], "datasets": status["datasets"], "left": forecast["videos_to_download"]}


@question
def states_of_runs():
    rows = [*as_json("status")["runs"], *as_json("status --configfile finished.yaml")["runs"]]
    return {row["run"]: row["state"] for row in rows}


@question
def documented_imports():
    from csi.audio import EXTENSIONS
    from csi.corpus.rendering import render
    from csi.metrics.intervals import difference
    from csi.report.comparison import query_samples

    model = query_samples(runs=(finished_run("cqtnet-dis"), finished_run("ki-cnn")), holdout="tunes.official-test")
    base = query_samples((finished_run("ringnet"),), "tunes.official-test")
    gains = {metric: difference(model=model[metric], base=base[metric]) for metric in ("map", "p10", "mr1")}
    return {
        "gains": {metric: [gain.mean, gain.low, gain.high, gain.p] for metric, gain in gains.items()},
        "extensions": keys_of(sorted(EXTENSIONS)),
        "render": callable(render),
    }


# Config keys


@question
def names_of_runs():
    """A run's name ends in a hash of its settings, so a key that changed its meaning or default shows here."""
    return {config: run_folders(config) for config in ("config.yaml", "notes.yaml", "every-key.yaml")}


@question
def check_and_status():
    Path("elsewhere").mkdir()
    forecast = as_json("check --configfile every-key.yaml -d elsewhere")
    sections = ("datasets", "training", "singing", "transcribers")
    return {
        "keys": {name: keys_of(forecast[name][0]) for name in sections},
        "trainings": [forecast[name][0]["trainings"] for name in ("training", "transcribers")],
        "check": "tunes" in command("check --directory ."),
        "status": "tunes" in command("status -d ."),
        "elsewhere": as_json("status --configfile config.yaml --directory elsewhere")["runs"],
    }


# Commands and flags


@question
def help_and_version():
    words = command("--help").split()
    names = "index query compare groups transcribe init check status run evaluate embed score"
    return {"version": command("--version").split()[0], "help": {name: name in words for name in names.split()}}


@question
def init():
    command("init new")
    Path("here").mkdir()
    with contextlib.chdir("here"):
        command("init")
        command("check")
    return [Path(folder, name).exists() for folder in ("new", "here") for name in ("config.yaml", "profiles/slurm")]


@question
def search_with_a_stored_model():
    hits = table(command(f"query libraries/small {COVER} -k 2"))
    return {
        "query": hits | {"rows": with_short_paths(hits["rows"])},
        "index": table(command(f"index new {SONG} --model {RINGNET} {OTHER}")),
        "prune": as_json("index libraries/small --prune"),
        "compare": as_json(f"compare {SONG} {SONG} --model {RINGNET}"),
    }


@question
def search_with_starter():
    counts = as_json(f"index new {SONG} {OTHER}")
    hits = as_json(f"query new {COVER} {OTHER} -k 1 --rate 0.05")
    command("groups new -o short.csv")
    command("groups new --output long.csv --rate 0.05")
    return {
        "added": counts["added"],
        "hits": [{"query": hit["query"], "work": hit["work"], "keys": keys_of(hit)} for hit in hits],
        "groups": [{"header": table(command("groups new"))["header"]}, keys_of(as_json("groups new")[0])],
        "written": [len(table(Path(name).read_text())["rows"]) for name in ("short.csv", "long.csv")],
    }


@question
def compare_with_starter():
    result = csi.compare(a=SONG, b=Path(COVER), model="starter", rate=0.5, plot="plot.svg")
    printed = table(command(f"compare {SONG} {COVER} --rate 0.5 --plot plot.png"))
    return {
        "keys": [keys_of(result), keys_of(result["passages"][0])],
        "verdict": [result["match"], result["semitones"], round(result["tempo_ratio"], 1)],
        "header": printed["header"],
        "plots": [first_bytes("plot.svg"), first_bytes("plot.png")],
    }


@question
def transcribe():
    for option in ("-o notes.mid", "--output notes.png"):
        command(f"transcribe {VOICE} --model {TRANSCRIBER} {option}")
    return {
        "printed": table(command(f"transcribe {VOICE} --model {TRANSCRIBER}")),
        "json": as_json(f"transcribe {VOICE} --model {TRANSCRIBER}"),
        "files": [first_bytes("notes.mid"), first_bytes("notes.png")],
        "voice": keys_of(as_json(f"transcribe {VOICE} --model voice")[0]),
        "default": csi.transcribe(VOICE).shape[1],
    }


@question
def evaluate():
    line = f"evaluate songs.csv --model {RINGNET}"
    return {
        "default": table(command(line)),
        "parts": [as_json(f"{line} --part {part} --matching track") for part in ("train", "val", "test")],
        "all": as_json(f"{line} --part all --matching segments"),
        "folder": csi.evaluate(data="songs", model="2dfm", part="all", matching="track"),
        "starter": keys_of(csi.evaluate(Path("songs.csv"))),
    }


@question
def embed_and_score():
    command(f"embed songs -o vectors.npy --model {RINGNET}")
    command(f"embed {SONG} {COVER} --output starter.npy")
    default = csi.embed(audio=[SONG, COVER], model=csi.load_model())
    named = csi.embed([SONG, COVER], csi.load_model(model="starter"))
    return {
        "vectors": sampled(np.load("vectors.npy")),
        "starter": [np.allclose(np.load("starter.npy"), each, atol=1e-4) for each in (default, named)],
        "printed": table(command("score vectors.npy vectors.csv")),
        "stored": as_json("score stored-vectors.npy stored-vectors.csv"),
        "file": csi.score(embeddings="stored-vectors.npy", manifest=Path("stored-vectors.csv")),
        "array": csi.score(np.load("stored-vectors.npy"), "songs.csv"),
    }


@question
def names_and_mistakes():
    with pytest.raises(csi.CsiError):
        csi.embed("missing.wav", "2dfm")
    command("query missing missing.wav", status=1)
    return {name: callable(getattr(csi, name)) for name in csi.__all__}


# What a stopped run comes to. The workflow must have run first.


def history(run):
    return json.loads(Path("results/runs", run, "training.json").read_text())


def result_tables():
    """The scores of covers in full, and the other tables' headers."""
    names = ("scores", "singing", "coverage", "leaks", "overlap")
    tables = {name: table(Path(f"results/tables/{name}.csv").read_text()) for name in names}
    return {name: each if name == "scores" else {"header": each["header"]} for name, each in tables.items()}
