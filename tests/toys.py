"""A tiny encoder and tiny data, for tests of everything around the real ones."""

from itertools import count

import numpy as np
import soundfile
from torch import nn

from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.features.layout import open_store
from csi.settings import Recipe
from csi.storage.shards import shard_of

TOY_SHARDS = 3  # since writing and opening a file takes longer than a step of training


class Tiny(nn.Module):
    test_frames = min_frames = 4
    dropout = 0.1

    def __init__(self, width=1.0):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv1d(84, 16, 3), nn.BatchNorm1d(16), nn.ReLU())
        self.projection = nn.Linear(16, round(12 * width))

    def forward(self, cqt):
        return self.projection(self.layers(cqt).mean(2))


class Strided(nn.Module):
    """It reads the waveform, and calls its layers as csi's optional attributes are called."""

    def __init__(self, feature_size):
        super().__init__()
        self.convolution = nn.Conv1d(feature_size, 8, 400, 400)
        self.pool, self.dropout, self.min_frames = nn.AdaptiveMaxPool1d(1), nn.Dropout(0.1), nn.Identity()

    def forward(self, samples):
        return self.dropout(self.pool(self.convolution(samples))[:, :, 0])


def toy_shards(folder, works=12, versions=3, seed=0):
    """A catalogue and features in which a work is a faint spectrum under much noise. The last 4 works validate."""
    random = np.random.default_rng(seed)
    entries, arrays = [], {}
    for work in range(works):
        spectrum = random.random(84) * (np.arange(84) < 40)
        for version in range(versions):
            frames, name = int(random.integers(20, 70)), f"{seed}-{work}-{version}"
            key = next(key for key in (f"{name}-{ending}" for ending in count()) if shard_of(key) < TOY_SHARDS)
            cqt = spectrum + 3 * random.random(84) * (np.arange(84) >= 40) + 0.1 * random.random((frames, 84))
            arrays[key] = {
                "cqt": (cqt / cqt.max()).astype(np.float16),
                "f0": (random.uniform(80, 400, 5 * frames) * (random.random(5 * frames) > 0.3)).astype(np.float16),
                "timbre": random.random(256).astype(np.float32),
            }
            entries.append(Entry(Track(name, f"w{work:02}"), {"unseen": "val" if work >= works - 4 else "train"}, key))
    for feature in ("cqt", "f0", "timbre"):
        with open_store(folder / "features", feature, Recipe()) as store:
            for number in {shard_of(key) for key in arrays}:
                with store.extending(number) as writer:
                    for key in (key for key in arrays if shard_of(key) == number):
                        writer.add(key, {feature: arrays[key][feature]})
    write_catalogue(folder / "catalogue.jsonl", entries)
    return entries


def write_tune(path, work, version, seconds=12, rate=8000):
    """A melody that depends on `work`, in a key and tone that depend on `version`."""
    pitches = np.random.default_rng(work).integers(55, 72, 8) + version
    time = np.arange(seconds * rate) / rate
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitches[time.astype(int) % 8] - 69) / 12)) / rate
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.3 * np.sin(phase) + 0.05 * (1 + version % 3) * np.sin(2 * phase), rate)
    return path


def tune_folder(folder, works, versions=2, **options):
    return [write_tune(folder / f"w{w:02}" / f"v{v}.wav", w, v, **options) for w in works for v in range(versions)]
