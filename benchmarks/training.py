"""CQTNet's training, data loading included, beside eager float32 with a DataLoader over `.npy` files.

    python -m benchmarks.training         # on a GPU, or with --width 0.125 --steps 3 --tracks 48 as a trial on a CPU
    python -m benchmarks.training --cpu   # a few steps at full width on the CPU, for their speed alone

It needs only torch, numpy and h5py. The features are synthetic. Batches are 32 crops of 200, 300 and 400 frames in
turn, and the classifier has as many works as SHS100K trains on. After its steps, each seed's model is scored on a
quarter of the tracks, whose works it has not met. On a GPU ours trains in mixed precision, so that shows whether it
learns what float32 does. `--compile` also tries `torch.compile`.
"""

import resource
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from benchmarks.rows import arguments, report, row, stopwatch
from benchmarks.synthetic import VERSIONS, device_name, load_cqt, one_at_a_time, write_features
from csi.metrics.ranking import cosine, rank
from csi.models.cqtnet import CQTNet
from csi.models.devices import choose_device, cpu_has_bf16, reusing_memory
from csi.models.model import Model
from csi.objectives import clusters_needed, settings_of, with_settings
from csi.objectives.discover import Settings
from csi.settings import Run, Training
from csi.training.cover_task import CoverTask
from csi.training.recordings import Recordings
from csi.training.steps import WARM_UP, stepper

WORKS, FEATURES = 5_324, ("cqt", "f0", "timbre")


class Files(Dataset):
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, item):
        track, frames, place = item
        cqt = load_cqt(self.folder, track)
        start = int(place * max(0, cqt.shape[1] - frames))
        return np.pad(cqt[:, start : start + frames], ((0, 0), (0, max(0, frames - cqt.shape[1])))), track // VERSIONS


def plain(folder, entries, run, device):
    """Each of these generators yields its encoder after every step."""
    training, random, gpu = run.training, np.random.default_rng(run.seed), device.type == "cuda"
    net = torch.nn.Sequential(CQTNet(training.width), torch.nn.Linear(300, WORKS)).to(device)
    optimiser = torch.optim.Adam(net.parameters(), training.learning_rate, weight_decay=training.weight_decay)
    batches = (
        [(each, frames, random.random()) for each in random.choice(len(entries), 32)]
        for frames in cycle(training.crops)
    )
    torch.backends.cudnn.benchmark = True
    for cqt, works in DataLoader(Files(folder), batch_sampler=batches, num_workers=4 * gpu, pin_memory=gpu):
        optimiser.zero_grad()
        logits = net(cqt.to(device, non_blocking=True))
        torch.nn.functional.cross_entropy(logits, works.to(device, non_blocking=True)).backward()
        optimiser.step()
        yield net[0]


def ours(folder, entries, run, device, compiled=False):
    model = Model(run, settings_of(run).normalisation)
    data = Recordings(model, entries, [], folder, None, device)
    data.sizes = replace(data.sizes, works=WORKS, clusters=clusters_needed(run) or 0)
    if clusters_needed(run):
        data.labels["cluster"] = torch.randint(clusters_needed(run), (len(entries),), device=device)
    task = CoverTask(model.train(), data, device)
    if compiled:
        model.encoder.layers.compile(dynamic=False)
    step = stepper(task, device)
    for epoch in count():
        for batch in task.batches(epoch, 0):
            step(batch)
            yield model


def advance(steps, number, device):
    *_, net = islice(steps, number)
    torch.get_device_module(device).synchronize()
    return net


def trial(contender, run, folder, entries, steps, device, **options):
    """Crops a second once every shape has been met, and then the trained encoder."""
    torch.manual_seed(run.seed)
    running = contender(folder, entries, run, device, **options)
    advance(running, (WARM_UP + 1) * len(run.training.crops) if device.type == "cuda" else 1, device)
    net, seconds = stopwatch(advance, running, steps, device)
    return 32 * steps / seconds, net


def validation_map(net, folder, entries, device):
    torch.backends.cudnn.benchmark = False
    vectors = one_at_a_time(net, folder, [entry.key for entry in entries], device)
    return rank(cosine(vectors), [entry.track.work for entry in entries], ["both"] * len(entries)).means()["map"]


def with_discover(run):
    return with_settings(replace(run, objective="discover"), Settings())


def on_a_cpu(base, folder, options):
    """Each contender takes three steps at each crop length. The quickest counts, since other work only adds time."""
    device, entries = torch.device("cpu"), write_features(folder, 64, FEATURES)
    runs = {"baseline": (plain, base), "cqtnet": (ours, base), "cqtnet-dis": (ours, with_discover(base))}
    if cpu_has_bf16():
        runs["fastest"] = ours, replace(base, training=replace(base.training, precision="fastest"))
    lengths, spent, peaks = len(base.training.crops), {}, {}
    for name, (contender, run) in runs.items():
        with reusing_memory(device) if contender is ours else nullcontext():  # as the loop does
            steps = contender(folder, entries, run, device)
            seconds = [stopwatch(advance, steps, 1, device)[1] for _ in range(3 * lengths)]
        spent[name] = np.reshape(seconds, (-1, lengths)).min(0).sum()
        peaks[name] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    work, baseline = "a CPU training step of CQTNet", "the plain PyTorch loop"
    rows = [
        row(work, baseline, spent["baseline"] / spent["cqtnet"], least=1.5, condition="both in float32"),
        row("the same of `cqtnet-dis`", "our plain CQTNet", spent["cqtnet-dis"] / spent["cqtnet"], most=1.15),
    ]
    if "fastest" in spent:
        rows.append(row(f"{work}, `precision: fastest`", baseline, spent["baseline"] / spent["fastest"], least=1.5))
    report(
        rows,
        crops_a_second={name: round(32 * lengths / seconds, 1) for name, seconds in spent.items()},
        peak_mb_so_far=peaks,
    )


def on_a_gpu(base, folder, options):
    device, entries, speeds, maps = choose_device("auto"), write_features(folder, options.tracks, FEATURES), {}, {}
    split = len(entries) * 3 // 4 // VERSIONS * VERSIONS
    setting = folder, entries[:split], options.steps, device
    for name, contender in ("baseline", plain), ("cqtnet", ours):
        trials = [trial(contender, replace(base, seed=seed), *setting) for seed in range(options.seeds)]
        speeds[name] = float(np.median([speed for speed, _ in trials]))
        maps[name] = [validation_map(net, folder, entries[split:], device) for _, net in trials]
    untrained = validation_map(CQTNet(options.width).to(device), folder, entries[split:], device)
    speeds["cqtnet-dis"] = trial(ours, with_discover(base), *setting)[0]
    if options.compile:
        speeds["cqtnet, compiled"] = trial(ours, base, *setting, compiled=True)[0]
    plainly, our = np.mean(list(maps.values()), 1)
    noise = 2 * np.sqrt(np.var(list(maps.values()), 1, ddof=1).sum() / options.seeds)  # two standard errors
    where, learnt = device_name(device), plainly - untrained
    scores = f"synthetic MAP {our:.3f}, against {plainly:.3f} ± {noise:.3f} in float32 and {untrained:.3f} untrained"
    rows = [
        row(f"CQTNet training, on {where}", "eager float32", speeds["cqtnet"] / speeds["baseline"], least=4),
        row(
            f"the same of `cqtnet-dis`, on {where}",
            "our plain CQTNet",
            speeds["cqtnet"] / speeds["cqtnet-dis"],
            most=1.15,
        ),
        row(
            f"the MAP that ours gains, on {where}",
            "float32's gain",
            (our - untrained) / max(learnt, 1e-6),
            least=0.9,
            condition=scores,
            holds=learnt > max(2 * noise, 0.05),
        ),
    ]
    report(rows, crops_a_second={name: round(speed, 1) for name, speed in speeds.items()}, maps=maps)


def main():
    parser = arguments(__doc__, width=1.0, steps=600, tracks=2_048, seeds=3)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    if options.seeds < 2 or options.tracks < 8 * VERSIONS:
        parser.error("it needs at least 2 seeds and 32 tracks")
    with tempfile.TemporaryDirectory() as scratch:
        (on_a_cpu if options.cpu else on_a_gpu)(
            Run("cqtnet", training=Training(width=options.width)), Path(scratch), options
        )


if __name__ == "__main__":
    main()
