"""Makes the shipped contour encoder and its calibration again, from Lakh alone.

python -m benchmarks.contours train MANIFEST LAKH OUT       # about 13 minutes on one core
python -m benchmarks.contours calibrate MANIFEST LAKH OUT   # about 5; it calibrates the encoder in the package

MANIFEST is results/data/lakh/manifest.csv of workflow/configs/starter.yaml, and LAKH is that set's archive or folder.
"""

import argparse
import json
import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file
from tqdm import tqdm

from benchmarks.search_data import held_out, trained_on
from csi.channels.calibration import fit_tail
from csi.channels.melody.contours import contour_of
from csi.channels.melody.hums import hum_of
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import lines_of, melodies_of, slots_of
from csi.channels.melody.mistakes import hum
from csi.channels.melody.search import MelodyIndex
from csi.corpus.sources.covers import midi
from csi.models.calibration import Calibration
from csi.models.contour import NEWEST, load_encoder
from csi.notes import read_midi
from csi.settings import Source
from csi.storage.atomic import write_text
from csi.training.contours import train

EPOCHS, STEPS, VALIDATION = 4, 1_500, 400
HUMS, TUNES, TUNE = 800, 1_000, 56  # of the calibration; the notes of a tune


def files_of(tracks, options):
    return [midi.file_of(track, Source("midi", options.lakh), options.work / "sources") for track in tracks]


def melodies(tracks, options):
    return [melodies_of(read_midi(file)) for file in files_of(tracks, options)]


def make_encoder(options):
    training, validation = trained_on(options.manifest), held_out(options.manifest)[-VALIDATION:]
    (folder := options.work / "training").mkdir(parents=True, exist_ok=True)
    layers = train(melodies(training, options), melodies(validation, options), EPOCHS, STEPS, folder)
    save_file(layers, options.work / f"{NEWEST}.safetensors")


def tune_of(notes, random):
    """Some of a track's most varied part that could be sung, as a folk archive holds a tune. None if there is none."""

    def is_singable(line):
        steps = np.abs(np.diff(line["pitch"]))
        return len(line) > 2 * TUNE and 0.2 < np.median(slots_of(line)) < 0.7 and 0.8 < steps.mean() < 3

    def variety(line):
        return len(np.unique(sliding_window_view(line["pitch"], 3), axis=0))

    lines = [line for place in lines_of(notes) if is_singable(line := notes[place]) and np.median(line["pitch"]) > 54]
    if not lines:
        return None
    line = max(lines, key=variety)
    tune = line[random.integers(len(line) - TUNE) :][:TUNE]
    return tune if np.ptp(tune["pitch"]) <= 19 and np.ptp(tune["pitch"][:12]) >= 3 else None


def make_calibration(options):
    """Synthetic hums against the short tunes of other works. Whole arrangements give fewer false matches than those."""
    random = np.random.default_rng(0)
    tunes = [tune_of(notes, random) for notes in melodies(trained_on(options.manifest)[: 2 * (HUMS + TUNES)], options)]
    tunes = [tune for tune in tunes if tune is not None]
    encoder = load_encoder(NEWEST)
    index = MelodyIndex(enumerate(melodies_from(tune, [], encoder) for tune in tunes[:TUNES]), encoder)
    evidence = []
    for tune in tqdm(tunes[TUNES : TUNES + HUMS], disable=None):
        if sung := hum_of(contour_of(hum(tune, random.uniform(3, 10), random.uniform(45, 70), random))):
            found = [each.statistic for each in index.search(sung)]
            evidence += found + [min(found)] * (TUNES - len(found))
    tail = fit_tail(np.array(evidence), round((2 * len(evidence)) ** 0.5))  # so many tracks would have as many pairs
    write_text(options.work / f"{NEWEST}.json", json.dumps(asdict(Calibration((), *tail, TUNES)), indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["train", "calibrate"])
    for name in "manifest", "lakh", "work":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    logging.basicConfig()
    logging.getLogger("csi").setLevel(logging.INFO)
    {"train": make_encoder, "calibrate": make_calibration}[options.step](options)
