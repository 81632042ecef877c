"""CQTNet's training speed, data loading included, beside eager float32 with a DataLoader over .npy files.

    python benchmarks/training.py                                    # on a GPU
    python benchmarks/training.py --width 0.125 --steps 3 --tracks 96  # a trial on a CPU

The features are random numbers, four minutes a track. Batches are 32 crops of 200, 300 and 400 frames in turn, over as
many works as SHS100K trains on. It needs only what training needs, and prints JSON.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from csi.corpus.tracks import Entry, Track
from csi.features.layout import BINS, F0_PER_FRAME, TIMBRE_SIZE, open_store
from csi.models.cqtnet import CQTNet
from csi.models.embedding import choose_device
from csi.models.model import Model
from csi.settings import Discover, Recipe, Run, Training
from csi.storage.shards import SHARDS, shard_of
from csi.training.covers import CoverTask
from csi.training.loop import stepper
from csi.training.recordings import Recordings

FRAMES, WORKS, WARM_UP = 1_034, 5_324, 9


def write_features(folder, tracks):
    random, keys = np.random.default_rng(0), list(map(str, range(tracks)))
    makers = {
        "cqt": lambda: random.random((FRAMES, BINS), np.float32).astype(np.float16),
        "f0": lambda: random.uniform(75, 600, FRAMES * F0_PER_FRAME).astype(np.float16),
        "timbre": lambda: random.random(TIMBRE_SIZE, np.float32),
    }
    for feature, make in makers.items():
        with open_store(folder, feature, Recipe()) as store:
            for number in range(SHARDS):
                with store.extending(number) as writer:
                    for key in (key for key in keys if shard_of(key) == number):
                        writer.add(key, {feature: make()})
    for key in keys:
        np.save(folder / f"{key}.npy", random.random((BINS, FRAMES // 2), np.float32))
    return [Entry(Track(key, str(int(key) // 4)), {}, key) for key in keys]


class Files(Dataset):
    def __init__(self, folder, tracks):
        self.folder, self.tracks = folder, tracks

    def __getitem__(self, item):
        track, frames = item
        cqt = np.load(self.folder / f"{track}.npy")
        start = np.random.randint(cqt.shape[1] - frames)
        return cqt[:, start : start + frames] / (cqt.max() + 1e-6), track // 4


def plain(folder, entries, training, device):
    """Each of these generators yields after a step."""
    net = torch.nn.Sequential(CQTNet(training.width), torch.nn.Linear(300, WORKS)).to(device)
    optimiser = torch.optim.Adam(net.parameters(), training.learning_rate, weight_decay=training.weight_decay)
    batches = ([(each, frames) for each in np.random.choice(len(entries), 32)] for frames in cycle(training.crops))
    gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    for cqt, works in DataLoader(Files(folder, entries), batch_sampler=batches, num_workers=4 * gpu, pin_memory=gpu):
        optimiser.zero_grad()
        logits = net(cqt.to(device, non_blocking=True))
        torch.nn.functional.cross_entropy(logits, works.to(device, non_blocking=True)).backward()
        optimiser.step()
        yield


def ours(folder, entries, run, device):
    model = Model(run)
    data = Recordings(model, entries, [], folder, None, device)
    data.sizes = replace(data.sizes, works=WORKS, clusters=run.clusters or 0)
    if run.clusters:
        data.labels["cluster"] = torch.randint(run.clusters, (len(entries),), device=device)
    task = CoverTask(model.train(), data, device)
    step = stepper(task, device)
    for epoch in count():
        for batch in task.batches(epoch, 0):
            yield step(batch)


def crops_a_second(steps, timed, device):
    marks = []
    for number in WARM_UP, timed:
        for _ in islice(steps, number):
            pass
        torch.get_device_module(device).synchronize()
        marks.append(time.perf_counter())
    return round(32 * timed / (marks[1] - marks[0]), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in ("width", 1.0), ("steps", 150), ("tracks", 1_024):
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options, device = parser.parse_args(), choose_device("auto")
    base = Run("cqtnet", training=Training(width=options.width))
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch), write_features(Path(scratch), options.tracks)
        contenders = {
            "baseline": plain(*data, base.training, device),
            "cqtnet": ours(*data, base, device),
            "cqtnet-dis": ours(*data, replace(base, objective="discover", discover=Discover()), device),
        }
        speeds = {name: crops_a_second(steps, options.steps, device) for name, steps in contenders.items()}
    ratios = {
        "ratio": speeds["cqtnet"] / speeds["baseline"],
        "discover cost": speeds["cqtnet"] / speeds["cqtnet-dis"],
    }
    name = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    print(json.dumps({"device": name, "crops a second": speeds, **ratios}))


if __name__ == "__main__":
    main()
