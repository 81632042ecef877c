"""A results folder made without audio or training: made-up embeddings, scored by the real step."""

import csv
import json
import os
import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import yaml

from csi.corpus.designs import with_design
from csi.corpus.splits import parts
from csi.corpus.tracks import Entry, Track, select, write_catalogue
from csi.evaluation.altered import EXCERPT_COLUMNS
from csi.evaluation.scores import score_part
from csi.features.layout import open_store
from csi.metrics.ranking import rank, unit_rows
from csi.models.encoders import OUTSIDE
from csi.objectives import clusters_needed
from csi.planning import places
from csi.planning.plan import load_plan
from csi.report.tables import read_table
from csi.storage.atomic import write_json
from csi.storage.shards import shard_of
from csi.storage.tables import write_csv

KEYS = [key for key in map(str, range(200_000)) if shard_of(key) == 0]  # one file holds all the features


@cache
def factors(key):
    """A track's register and timbre."""
    random = np.random.default_rng(int(key))
    return random.normal(), random.integers(2)


class Made:
    """A track has a work, a register and one of two timbres. Plain encoders keep all three; DisCover keeps the work."""

    def __init__(self, folder):
        self.folder = folder

    def catalogue(self, dataset, works, versions, title, dead):
        tracks = [
            Track(f"{title}{work}/{version}", f"{title}{work}", columns={"title": f"{title} {work}", "seconds": "180"})
            for work in range(works)
            for version in range(versions)
        ]
        if self.config.datasets[dataset].kind == "shs100k":  # it has a split of its own
            own = ["train"] * 8 + ["val", "test"]
            tracks = [replace(track, split=own[number // versions % 10]) for number, track in enumerate(tracks)]
        if self.config.datasets[dataset].kind == "manifest":
            for track, key in zip(tracks, KEYS, strict=False):
                register, timbre = factors(key)
                track.columns.update(singer=track.track.partition("/")[2], sex="FM"[timbre], age=f"{40 + register:.2f}")
        tracks = with_design(tracks, self.config.datasets[dataset].source)
        entries = [
            Entry(track, part, problem="gone") if dead(track) else Entry(track, part, key)
            for track, part, key in zip(tracks, parts(tracks), KEYS, strict=False)
        ]
        write_catalogue(places.catalogue(dataset), entries)
        keys = [entry.key for entry in entries if entry.key]
        registers, timbres = np.array(list(map(factors, keys))).reshape(-1, 2).T
        joined = {
            "cqt": np.zeros((len(keys), 84), np.float16),
            "f0": np.outer(200 * 2 ** (registers / 3), [0, 0, 0, 1, 1.01]).ravel(),
            "timbre": np.eye(256)[timbres.astype(int)].ravel(),
        }
        for feature in self.plan.needs[dataset]:
            store = open_store(places.features(self.config, dataset), feature, self.config.features.recipe)
            with store, store.extending(0) as writer:  # in one piece, which is far quicker than track by track
                writer.add("", {feature: joined[feature]})
                size = {"cqt": 1, "f0": 5, "timbre": 256}[feature]
                writer.rows = {key: {feature: [at * size, (at + 1) * size]} for at, key in enumerate(keys)}

    def score(self, name, holdout, vectors):
        run, catalogue = self.plan.runs[name], places.catalogue(holdout.dataset)
        files = [
            each(name, holdout.name) for each in (places.vectors, places.scores, places.queries, places.neighbours)
        ]
        files[0].parent.mkdir(parents=True, exist_ok=True)
        np.save(places.embeddings(name, holdout.name), vectors.astype(np.float32))
        np.savez(files[0], matching="track", vectors=vectors.astype(np.float32), counts=np.ones(len(vectors), int))
        score_part(
            files[0], catalogue, holdout.selection, run.train and places.catalogue(run.train), run.split, *files[1:]
        )

    def keep_only_scores(self, name, holdout):
        for place in (places.embeddings, places.vectors):
            place(name, holdout.name).unlink()
        scores = places.scores(name, holdout.name)
        write_json(scores, json.loads(scores.read_bytes()) | {"leaked_works": None})

    def excerpts(self, name, holdout, vectors, tracks):
        """A shorter excerpt is a noisier query."""
        works, rows = [track.work for track in tracks], []
        noise = np.random.default_rng(zlib.crc32(name.encode())).normal(size=vectors.shape)[::-1]
        for seconds in self.config.evaluation.query_seconds:
            scores = unit_rows(vectors + noise * 15 / seconds) @ unit_rows(vectors).T
            ranking = rank(scores.__getitem__, works, ["both"] * len(works))
            for query, *values in zip(*(column.tolist() for column in vars(ranking).values()), strict=True):
                rows.append((seconds, tracks[query].track, works[query], *values))
        write_csv(places.excerpts(name, holdout.name), EXCERPT_COLUMNS, rows)

    def run(self, name, holdout):
        run, catalogue = self.plan.runs[name], places.catalogue(holdout.dataset)
        entries = [entry for entry in select(catalogue, holdout.selection) if entry.key]
        random = np.random.default_rng(zlib.crc32(name.encode()))
        vectors = random.normal(0, 0.5 if run.objective == "discover" else 1.2, (len(entries), 10))
        for vector, entry in zip(vectors, entries, strict=True):
            vector[:8] += np.random.default_rng(zlib.crc32(entry.track.work.encode())).normal(size=8)
            if run.objective != "discover":
                vector[8:] = factors(entry.key)
        if run.encoder != OUTSIDE and not places.training(name).exists():
            self.training(name, random)
        self.score(name, holdout, vectors)
        if run.encoder == OUTSIDE:
            self.keep_only_scores(name, holdout)
        else:
            self.excerpts(name, holdout, vectors, [entry.track for entry in entries])

    def training(self, name, random):
        run = self.plan.runs[name]
        epochs = range(1, run.training.epochs + 1) if run.train else ()
        history = [{"epoch": n, "validation": 1 - 0.9 / n**0.3 + random.normal(0, 0.01), "task": 5 / n} for n in epochs]
        facts = (
            {"tracks": 1000, "works": 9, "clusters": min(clusters_needed(run) or 0, 500), "device": "cpu"}
            if history
            else {}
        )
        write_json(places.run(name) / "training.json", facts | {"best_epoch": len(history), "history": history})

    def __call__(self, sizes=None, title="song", dead=lambda track: False, **config):
        """`sizes` gives each data set's works and versions."""
        config = {"train": "demo", "training": {"epochs": 3}} | config
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        self.plan = load_plan(self.folder / "config.yaml")
        self.config = self.plan.config
        for dataset in self.plan.needs:
            self.catalogue(dataset, *(sizes or {}).get(dataset, (100, 4)), title, dead)
        for name, holdout in self.plan.evaluations:
            self.run(name, holdout)
        return self.config

    def outside(self, name, test="demo"):
        (self.folder / "theirs.npy").touch()
        return {"name": name, "results": {test: "theirs.npy"}, "kind": "distances"}

    def study(self, name, **study):
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(study), encoding="utf-8")
        return f"{name}.yaml"

    def read(self, path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def rows(self, name, folder="tables"):
        return self.read(self.folder / "results" / folder / f"{name}.csv")

    def shown(self, name):
        """The rows of a table's first grid, each with a text under each heading. A bold one is in a list."""
        grid = read_table(name)["subtables"][0]
        [headings], [block] = grid["headings"], grid["blocks"]
        rows = ([[box["text"]] if box["bold"] else box["text"] for box in row] for row in block["rows"])
        return [dict(zip((box["text"] for box in headings), row, strict=True)) for row in rows]

    def text(self, name, suffix="md"):
        return (self.folder / "results" / "tables" / f"{name}.{suffix}").read_text(encoding="utf-8")


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that the config's folder leaves the import path again
    monkeypatch.setattr(os, "fsync", lambda _: None)  # nothing here is killed, and a run has six files
    return Made(tmp_path)


@pytest.fixture
def undrawn(monkeypatch):
    """For a test that reads only the tables and the text of a report. Drawing takes most of its time."""
    monkeypatch.setattr("csi.report.overview.draw_chart", lambda *_: None)
    monkeypatch.setattr("csi.report.figures.save_chart", lambda *_: None)
    monkeypatch.setattr("csi.report.curves.cover_curves", lambda _: [])


@pytest.fixture
def hostile():
    return r"""=1+1 <script>x</script> a|b $\bad{$ 50% #_& ~^ "q" **b** [l](u) {{7*7}} Þé 歌 🎵"""
