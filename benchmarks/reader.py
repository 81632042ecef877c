"""Crops a second when the features do not fit on the device, beside reading each crop's whole track from the shards.

    python -m benchmarks.reader

It needs only torch, numpy and h5py. The features are synthetic, with F0, and both ways read them from the system's
cache. Each rate is of one core's time, and all but the last include the cutting that a GPU would do itself.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.rows import arguments, report, row
from benchmarks.synthetic import write_features
from csi.models.devices import reusing_memory
from csi.models.model import Model
from csi.objectives import with_settings
from csi.objectives.discover import Settings
from csi.settings import Run, Training
from csi.training import crops
from csi.training.recordings import Recordings

NEEDED = 8_000  # crops a second


def whole_tracks(cropper, draws):
    for draw in draws:
        lengths, tracks = cropper.lengths[draw.tracks], [cropper.read(track) for track in draw.tracks]
        tracks = np.concatenate([*tracks, np.zeros_like(tracks[0][:1])])
        yield draw, *crops.cut(torch.from_numpy(tracks), np.cumsum(lengths) - lengths, lengths, draw)


def rate(batches):
    begun = time.process_time()
    return sum(len(cqt) for _, cqt, _ in batches) / (time.process_time() - begun)


def compare(run, entries, folder, epochs):
    data = Recordings(Model(run), entries, entries[:2], folder, None, torch.device("cpu"))
    cropper, draws = data.cropper, [draw for epoch in range(epochs) for draw in data.sampler.draws(epoch, 0, 1)]
    first = draws[: data.steps]
    rates = {"whole tracks": rate(whole_tracks(cropper, first)), "first epoch": rate(cropper.crops(first))}
    rates["later epochs"] = rate(cropper.crops(draws))
    rates["later epochs, without cutting"] = rate((None, draw.tracks, cropper._gather(draw)) for draw in draws)
    pairs = zip(whole_tracks(cropper, first), cropper.crops(first), strict=True)
    same = all(all(map(torch.equal, plain[1:], ours[1:])) for plain, ours in pairs)
    work = "reading crops that do not fit on the device" + (", with `augment`" if run.training.augment else "")
    condition = f"{'identical' if same else 'other'} crops, {rates['later epochs']:,.0f} a second on one core"
    ratio, holds = rates["later epochs"] / rates["whole tracks"], same and rates["later epochs"] >= NEEDED
    return row(work, "whole tracks from the shards", ratio, least=5.7, condition=condition, holds=holds), rates


def main():
    options = arguments(__doc__, tracks=2_048, epochs=5).parse_args()
    torch.set_num_threads(1)
    crops.CPU_RESIDENT_BYTES = 0
    run = with_settings(Run("cqtnet", "discover"), Settings(factors=("f0",)))
    with tempfile.TemporaryDirectory() as scratch, reusing_memory(torch.device("cpu")):  # as the loop does
        entries = write_features(Path(scratch), options.tracks, ("cqt", "f0"))
        runs = {"plain": run, "augment": replace(run, training=Training(augment=True))}
        found = {name: compare(each, entries, Path(scratch), options.epochs) for name, each in runs.items()}
    rates = {name: {way: round(value) for way, value in each.items()} for name, (_, each) in found.items()}
    report([each for each, _ in found.values()], crops_a_second=rates)


if __name__ == "__main__":
    main()
