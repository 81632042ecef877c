"""Each shipped model's config, at toy size and on made-up MIDI files, makes a whole model of that kind."""

import json
from pathlib import Path

import numpy as np
import pretty_midi
import pytest
import torch
import yaml
from loopback import Reply, serve
from projects import ROOT, Project
from songs import song, write
from synthesis.voice.test_vocoder import stand_in
from tunes import midi, tune

import csi
from csi.channels.melody.melodies import as_melody
from csi.errors import CsiError
from csi.features.layout import BINS, LOWEST_PITCH
from csi.models.contour import NEWEST, Encoder, load_encoder
from csi.models.headers import model_file, read_file
from csi.models.shipped import RELEASES
from csi.planning.runner import run_jobs
from csi.singing.transcriber import load_transcriber
from csi.synthesis.instruments import bank
from csi.synthesis.voice import speech
from csi.training import cohort, contours, finishing


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config_of(name):
    config = yaml.safe_load((ROOT / "workflow" / "configs" / RELEASES[name].config).read_text())
    config.get("singing", config)["datasets"]["lakh"]["path"] = "midi"
    if "datasets" in config:
        config["datasets"]["covers80"] = {"kind": "folder", "path": "covers"}
        for work in range(3):
            for version in range(2):
                write(Path("covers", f"Song {work}", f"{version}.wav"), song(work, 25, version))
    return config


def write_tunes(count):
    for work in range(count):
        midi(Path("midi", f"Song {work}.mid"), tune(work, 120))


def remade(name, *beside):
    """Its file, which has every array and every part of the description that is shipped in or `beside` the other."""
    [path] = Path("results/runs").glob("*/model.safetensors")
    ours, shipped = (read_file(each, RELEASES[name].kind, "np") for each in (path, model_file(name)))
    assert ours[0].keys() == {*shipped[0], *beside}
    assert [key for key, value in ours[1].items() if value] == [key for key, value in shipped[1].items() if value]
    return path


def one_instrument_a_family(folder):
    """Fills a note bank in an eighth of the time: each General MIDI family sounds like its first instrument."""
    for first in range(0, bank.EFFECTS, 8):
        for pitch in range(LOWEST_PITCH, LOWEST_PITCH + BINS):
            bank.sample(folder, first, pitch)
        for octave in list(folder.glob(f"*/{first}-*.npy")):
            for program in range(first + 1, first + 8):
                octave.with_name(f"{program}-{octave.name.partition('-')[2]}").hardlink_to(octave)


@pytest.mark.slow
def test_starters_config_trains_from_notes_and_gives_the_aligner_too(monkeypatch):
    monkeypatch.setattr(finishing, "LEAST_COHORT", 8)
    monkeypatch.setattr(finishing, "WANTED_TRACKS", 20)
    monkeypatch.setattr(cohort, "PIECES", 4)
    Path("midi").mkdir()
    for work in range(42):
        file, random = pretty_midi.PrettyMIDI(), np.random.default_rng(work)
        for program, lowest, seconds in (73, 67, 0.5), (33, 36, 2):
            file.instruments.append(pretty_midi.Instrument(program))
            file.instruments[-1].notes = [
                pretty_midi.Note(90, int(lowest + random.integers(9)), at, at + seconds)
                for at in np.arange(0, 70, seconds)
            ]
        file.write(f"midi/Song {work}.mid")
    config = config_of("starter-v1")
    config["models"][0]["training"] |= {"epochs": 2, "batch_size": 32, "width": 0.125, "crops": [48]}
    project = Project(Path(), **config)
    one_instrument_a_family(Path("resources/sources/lakh/bank"))
    run_jobs()
    path, [row] = remade("starter-v1", "cohort"), project.table()
    assert (row["matching"], row["train_synthetic"], row["queries"]) == ("aligned", "True", "6")
    first, last = json.loads(path.with_name("training.json").read_text())["history"]
    assert last["task"] < first["task"]
    calibrations = csi.load_model(path).calibrations
    assert calibrations.keys() == csi.load_model().calibrations.keys() and calibrations["segments"].tracks >= 20
    listed = Path("results/data/lakh/manifest.csv").read_text()
    assert "Song 3.mid" in listed and "Song 2.mid" not in listed
    assert not list(Path().rglob("*.flac"))
    assert run_jobs() == []


@pytest.mark.parametrize("name", ["voice-v1", "voice-v2", "voice-v3"])
def test_a_voices_config_gives_a_transcriber(name, monkeypatch):
    monkeypatch.setattr(speech, "VOICES", {"one": ("place", 1.0)})
    monkeypatch.setattr(speech.spoken, "__defaults__", (2,))
    write_tunes(6)
    config = config_of(name)
    config["singing"]["datasets"]["lakh"]["clips"] = 6
    config["singing"]["models"][0]["training"] |= {"epochs": 1, "steps": 2, "width": 0.125, "average_with": 1}
    Project(Path(), **config)
    with serve(dict(zip(("/place/one.onnx", "/place/one.onnx.json"), map(Reply, stand_in()), strict=True))) as server:
        monkeypatch.setattr(speech, "PIPER", server.url(""))
        run_jobs("singing_train")
        assert bool(server.requests) == (name != "voice-v1")
    path = remade(name)
    assert type(load_transcriber(path).encoder) is type(load_transcriber(name).encoder)
    assert json.loads(path.with_name("training.json").read_text())["history"][0]["task"] > 0


def found_first(encoder):
    """The share of hummed windows, of tunes that no test trains on, whose own melody's window has the nearest code."""
    passages = contours.passages_of([as_melody(*tune(seed).T) for seed in range(100, 120)])
    hummed = encoder.codes(contours.hummed_shapes(passages, np.random.default_rng(1)))
    distances = np.bitwise_count(hummed[:, None] ^ encoder.codes(passages.shapes)).sum(2)
    return (distances.argmin(1) == np.arange(len(hummed))).mean()


def test_the_contour_config_gives_an_encoder_that_has_learnt_and_its_calibration():
    write_tunes(50)
    Path("midi/Damaged.mid").write_bytes(b"MThd")
    config = config_of("contour-v1")
    config["models"][0]["training"] |= {"epochs": 2, "batch_size": 128, "width": 0.25, "precision": "float32"}
    project = Project(Path(), **config)
    project.snakemake("--cores", "1", "--snakefile", ROOT / "Snakefile")
    layers, described = read_file(remade("contour-v1"), "contour", "np")
    torch.manual_seed(0)
    untrained = contours.with_bits(contours.network(128))
    shares = [found_first(Encoder([np.float32(each) for each in some])) for some in (untrained, layers.values())]
    assert shares[0] + 0.1 < shares[1] < found_first(load_encoder(NEWEST))
    quantiles = described["calibration"]["quantiles"]
    assert quantiles == sorted(quantiles) and quantiles[0] < quantiles[-1]
    assert [row["state"] for row in json.loads(project.csi("status", "--json"))["runs"]] == ["ready"]


@pytest.mark.parametrize(
    ("config", "model", "message"),
    [
        ({"train": "demo"}, {}, "must name a data set of kind midi"),
        ({}, {"objective": "triplet"}, r"models\[0\]\.objective means nothing for contour"),
        ({}, {"training": {"crops": [200]}}, r"training\.crops means nothing for contour"),
        ({}, {}, "Only . training works .* calibrating a contour encoder takes 18"),
    ],
)
def test_a_contour_model_that_cannot_be_made_is_explained_before_it_trains(config, model, message):
    write_tunes(8)
    usual = {"datasets": {"tunes": {"kind": "midi", "path": "midi"}}, "train": "tunes"}
    Project(Path(), **usual | config, models=[{"encoder": "contour"} | model])
    with pytest.raises(CsiError, match=message):
        run_jobs()
    assert not list(Path().rglob("state.pt"))
