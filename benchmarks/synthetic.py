"""Features for the GPU benchmarks, as shards and as CQTNet's `.npy` files. A work is a random run of chords."""

import numpy as np
import torch

from csi.corpus.tracks import Entry, Track
from csi.features.layout import BINS, F0_PER_FRAME, TIMBRE_SIZE, open_store
from csi.settings import Recipe
from csi.storage.shards import shard_of

VERSIONS = 4
FRAMES = (650, 1_400)  # stored ones: from 2.5 to 5.5 minutes


def cqt_of(track):
    """A version has its own key, tempo, length and noise."""
    work, own = np.random.default_rng([0, track // VERSIONS]), np.random.default_rng([1, track])
    chords = work.integers(20, 60, (16, 1)) + np.cumsum(work.integers(2, 6, (16, 3)), 1) + own.integers(-5, 6)
    frames = np.arange(own.integers(*FRAMES))
    cqt = own.random((len(frames), BINS), np.float32) ** 4
    cqt[frames[:, None], chords[(frames / own.uniform(6, 10)).astype(int) % 16]] += 0.5
    return (cqt / cqt.max()).astype(np.float16)


def write_features(folder, tracks, features=("cqt",)):
    random, keys = np.random.default_rng(0), list(map(str, range(tracks)))
    makers = {
        "cqt": cqt_of,
        "f0": lambda _: random.uniform(75, 600, FRAMES[1] * F0_PER_FRAME).astype(np.float16),
        "timbre": lambda _: random.random(TIMBRE_SIZE, np.float32),
    }
    for feature in features:
        with open_store(folder, feature, Recipe()) as store:
            for number in sorted(set(map(shard_of, keys))):
                with store.extending(number) as writer:
                    for key in (key for key in keys if shard_of(key) == number):
                        writer.add(key, {feature: (values := makers[feature](int(key)))})
                        if feature == "cqt":
                            pooled = values[: len(values) // 2 * 2].astype(np.float32).reshape(-1, 2, BINS).mean(1)
                            np.save(folder / f"{key}.npy", np.ascontiguousarray(pooled.T))
    return [Entry(Track(key, str(int(key) // VERSIONS)), {}, key) for key in keys]


def load_cqt(folder, key):
    cqt = np.load(folder / f"{key}.npy")
    return cqt / (cqt.max() + 1e-6)


@torch.no_grad()
def one_at_a_time(net, folder, keys, device):
    net.eval()
    return np.concatenate([net(torch.from_numpy(load_cqt(folder, key))[None].to(device)).cpu().numpy() for key in keys])


def device_name(device):
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "a CPU, as a trial"
