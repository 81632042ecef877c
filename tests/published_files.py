"""Random weights under the keys and shapes of the published checkpoints, and each network in plain functions."""

import torch
from torch.nn import functional as F

HEIGHTS, WIDENING = (12, 13, 13, 3, 3, 3, 3, 3, 3, 3), (1, 2, 2, 2, 4, 4, 8, 8, 16, 16)
PLACES = (0, 3, 7, 10, 14, 17, 21, 24, 28, 31)  # of the convolutions in Discogs-VINet's sequence
LAYERS = {
    "cqtnet": [(f"features.conv{n}", f"features.norm{n}") for n in range(10)],
    "vinet": [(f"features.{n}", f"features.{n + 1}") for n in PLACES],
    "mirex": [(f"front_end.{n}", f"front_end.{n + 1}") for n in PLACES],
}
PROJECTIONS = {"cqtnet": "fc0", "vinet": "proj.0", "mirex": "proj.lin"}
BLOCKS = [(2, 1)] * 3 + [(4, 2)] + [(4, 1)] * 3 + [(8, 2)] + [(8, 1)] * 5 + [(16, 1)] * 3  # widening, stride


def weight(name, *shape):
    return {f"{name}.weight": torch.randn(shape) * (2 / torch.Size(shape[1:]).numel()) ** 0.5}


def affine(name, size):
    return {f"{name}.weight": 0.75 + torch.rand(size) / 2, f"{name}.bias": torch.randn(size) / 20}


def norm(name, size):
    running = {f"{name}.running_mean": torch.randn(size) / 20, f"{name}.running_var": 0.75 + torch.rand(size) / 2}
    return affine(name, size) | running | {f"{name}.num_batches_tracked": torch.tensor(9)}


def clews_state(first):
    state = {"cqt.0.lenghts": torch.ones(84), "cqt.0.cqt_kernels_real": torch.ones(84, 1, 8)}
    state |= {"frontend.0.gain": torch.tensor([1.3]), "frontend.0.bias": torch.tensor([-0.2])}
    state |= weight("frontend.1", first, 1, 12, 3) | norm("frontend.2", first)
    state |= weight("frontend.4", inputs := 2 * first, first, 12, 3)
    for number, (widening, _) in enumerate(BLOCKS):
        at, outputs = f"backbone.{number}", widening * first
        state |= norm(f"{at}.convs.0.bn", inputs // 2) | affine(f"{at}.convs.0.inst", inputs // 2)
        state |= weight(f"{at}.convs.2.conv", outputs // 2, inputs, 3, 3) | norm(f"{at}.convs.3", outputs // 2)
        state |= weight(f"{at}.convs.5.conv", outputs, outputs // 2, 3, 3) | {f"{at}.gain": torch.rand(1) / 2}
        if inputs != outputs:
            state |= norm(f"{at}.skip.0", inputs) | weight(f"{at}.skip.2.conv", outputs, inputs, 3, 3)
        inputs = outputs
    return state | {"pool.p": torch.tensor([[[1.1]]])} | norm("proj.0", inputs) | weight("proj.1", 48, inputs)


def state_of(kind, first=4):
    """`first` is the first convolution's channels: 32 in the real CQTNet and VINet, 40 for MIREX, 128 for CLEWS."""
    torch.manual_seed(0)
    if kind == "clews":
        return clews_state(first)
    state, inputs = {}, 1
    for (convolution, its_norm), height, widening in zip(LAYERS[kind], HEIGHTS, WIDENING, strict=True):
        state |= weight(convolution, widening * first, inputs, height, 3) | norm(its_norm, widening * first)
        inputs = widening * first
    if kind == "cqtnet":
        return state | weight("fc0", 300, inputs) | {"fc0.bias": torch.randn(300) / 20} | weight("fc1", 10, 300)
    return state | weight(PROJECTIONS[kind], 512, inputs)


def save(path, kind, state, **beside):
    """CQTNet's is a bare state dict, from before PyTorch wrote zip archives."""
    whole = {"model" if kind == "clews" else "model_state_dict": state, "epoch": 3, **beside}
    torch.save(state if kind == "cqtnet" else whole, path, _use_new_zipfile_serialization=kind != "cqtnet")
    return path


def normed(state, name, x):
    return F.batch_norm(x, *(state[f"{name}.{each}"] for each in ("running_mean", "running_var", "weight", "bias")))


def plain_clews(state, x):
    x = torch.stack([(each - each.min()) / (each.max() - each.min()) for each in x.sqrt()])
    x = F.conv2d(x * state["frontend.0.gain"] + state["frontend.0.bias"], state["frontend.1.weight"], stride=(1, 2))
    x = F.conv2d(normed(state, "frontend.2", x).relu(), state["frontend.4.weight"], stride=2)
    for number, (_, stride) in enumerate(BLOCKS):
        own, half = {k.split(".", 2)[2]: v for k, v in state.items() if f"backbone.{number}." in k}, x.shape[1] // 2
        instance = F.instance_norm(x[:, half:], weight=own["convs.0.inst.weight"], bias=own["convs.0.inst.bias"])
        y = torch.cat([normed(own, "convs.0.bn", x[:, :half]), instance], 1).relu()
        y = normed(own, "convs.3", F.conv2d(y, own["convs.2.conv.weight"], None, stride, 1)).relu()
        if "skip.0.weight" in own:
            x = F.conv2d(normed(own, "skip.0", x).relu(), own["skip.2.conv.weight"], None, stride, 1)
        x = x + own["gain"] * F.conv2d(y, own["convs.5.conv.weight"], padding=1)
    power = 1 + state["pool.p"].exp().log1p().item()
    return normed(state, "proj.0", (x.clamp(min=1e-6) ** power).mean((2, 3)) ** (1 / power)) @ state["proj.1.weight"].T


def plainly(kind, state, cqt):
    x = cqt[:, None]
    if kind == "clews":
        return plain_clews(state, x)
    for n, (convolution, its_norm) in enumerate(LAYERS[kind]):
        x = F.conv2d(x, state[f"{convolution}.weight"], padding=(0 if n else 6, 0), dilation=(1, 1 + n % 2))
        x = normed(state, its_norm, x).relu()
        x = F.max_pool2d(x, (1, 2), padding=(0, 1)) if n in (1, 3, 5, 7) else x
    x = F.linear(x.amax((2, 3)), state[f"{PROJECTIONS[kind]}.weight"], state.get("fc0.bias"))
    return x if kind == "cqtnet" else x / x.norm(dim=1, keepdim=True)
