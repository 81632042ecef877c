"""Makes `starter`'s aligner again, by the product's own finishing, on Lakh works that are rendered as in its training.

    python -m benchmarks.aligner WORK --lakh ARCHIVE --manifest MANIFEST

The arguments are those of `benchmarks.search`. The projection and cohort come from 600 training works. The calibration
comes from held-out works that are not among that benchmark's distractors.
It writes WORK/starter-v1.aligner.safetensors.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

import csi
from benchmarks.rows import arguments
from benchmarks.search_data import TRACKS, held_out, one_name_a_song, trained_on
from csi.errors import UnusableAudio
from csi.features.sketching import sketch_work, templates
from csi.models.files import STARTER_ALIGNER, write_weights
from csi.settings import Source
from csi.synthesis.instruments.covers import songs_on
from csi.synthesis.instruments.sketches import unpack
from csi.synthesis.instruments.timbres import timbres
from csi.training.finishing import COHORT, COHORT_SECONDS, MOST_ALIGNED, MOST_SECONDS, calibrate_aligned, fit_aligner
from csi.training.performances import whole_song

SPARE = 50  # tracks after the distractors, since a few of those are too short to be rendered
CPU = torch.device("cpu")


def played(tracks, sounds, seconds, options):
    songs = []
    for track in tqdm(tracks, "rendered works", disable=None):
        try:
            arrays = sketch_work([track], Source("midi", options.lakh), options.work / "sources")
        except UnusableAudio:
            continue
        [sketch], _ = unpack(arrays["sketches"])
        steps, seed = int(np.max(sketch.notes[:, 1])), int(track.columns["digest"][:8], 16)
        songs.append((track, whole_song(songs_on(CPU, [sketch]), sounds, 0, steps, seed, seconds)))
    return songs


def main():
    parser = arguments(__doc__)
    for name in "work", "--lakh", "--manifest":
        parser.add_argument(name, type=Path)
    options, model = parser.parse_args(), csi.load_model().cpu()
    sounds = timbres(*map(torch.from_numpy, templates(options.work / "sources" / "bank").values()), CPU)
    model.aligner = fit_aligner(model, played(trained_on(options.manifest)[:COHORT], sounds, COHORT_SECONDS, options))
    works = {track.work: track for track in one_name_a_song(held_out(options.manifest)[TRACKS + SPARE :])}
    songs = played(list(works.values())[:MOST_ALIGNED], sounds, MOST_SECONDS, options)
    calibration = calibrate_aligned(model, songs)
    write_weights(model.aligner, {"aligned": calibration}, options.work / STARTER_ALIGNER)
    print(json.dumps({"works": len(songs), **asdict(calibration)}, indent=1))


if __name__ == "__main__":
    main()
