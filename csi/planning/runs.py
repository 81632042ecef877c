"""A model of the config or of a study, to the settings of a run, and those to the name of its folder.

Settings that cannot change the weights are reset to their defaults first, so studies that need one run share it.
"""

import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from csi.corpus.sources import KINDS
from csi.errors import CsiError
from csi.models.encoders import ENCODERS, encoder_spec
from csi.models.headers import model_file, read_run
from csi.objectives.table import OBJECTIVES
from csi.planning.documents import checked, suggestion
from csi.planning.schema import Config, ModelChoice
from csi.settings import Discover, Recipe, Run, Split, Training, fingerprint, from_plain, stated
from csi.storage.atomic import file_digest

# What a set of kind demo is trained with unless the config says otherwise: minutes on two cores.
DEMO_TRAINING = {
    "width": 0.125,
    "epochs": 7,
    "batch_size": 16,
    "learning_rate": 1.5e-3,
    "schedule": "cosine",
    "crops": [172, 180, 188],
    "threads": 1,
}
NAME_LETTERS = 90  # of settings in a run's name; the hash covers them all


def init_file(choice: ModelChoice) -> Path | None:
    """The weights that a run starts from."""
    source = choice.encoder if encoder_spec(choice.encoder).release else choice.init
    return model_file(source) if source else None


def encoder_code(encoder: str, key: str) -> str | None:
    """A digest of the file that holds a user's encoder, so that editing it makes a new run."""
    if encoder in ENCODERS:
        return None
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", encoder):
        raise CsiError(f"{key}: {encoder} is no encoder, nor package.module:Class. {suggestion(encoder, ENCODERS)}")
    module = encoder.partition(":")[0]
    try:
        found = find_spec(module)
    except ImportError:
        found = None
    if not (found and found.origin):
        raise CsiError(f"{key}: there is no module {module}. Put it beside the config file, or install it.")
    return file_digest(Path(found.origin))


def effective(discover: Discover) -> Discover:
    unused = [] if discover.gadm else ["distance", "mask_ratio", "alignment_weight", "transition_weight"]
    unused += [] if discover.factors else ["tradeoff", "information_weight", "knowledge", "given_work"]
    unused += [] if discover.gadm or discover.factors else ["warm_up"]
    unused += [] if "f0" in discover.factors else ["f0_register"]
    unused += [] if "timbre" in discover.factors and discover.tradeoff else ["clusters"]
    return replace(discover, **{name: getattr(Discover(), name) for name in unused})


def resolve(config: Config, choice: ModelChoice, train: str | None, split: Split | None, seed: int, key: str) -> Run:
    """Later levels win: the defaults, the config's `training`, the data set's, the model's."""
    code, spec = encoder_code(choice.encoder, f"{key}.encoder"), encoder_spec(choice.encoder)
    if choice.objective not in OBJECTIVES:
        raise CsiError(f"{key}.objective cannot be {choice.objective}. {suggestion(choice.objective, OBJECTIVES)}")
    if choice.discover and choice.objective != "discover":
        raise CsiError(f"{key}.discover has no effect unless objective is discover. Set that, or remove it.")
    if not spec.trainable:
        if choice.objective != "classification" or choice.init or choice.training:
            mend = f" To fine-tune it, give another model `init: {choice.encoder}`." * bool(spec.release)
            raise CsiError(f"{key}: {choice.encoder} learns nothing, so it takes no objective, init or training.{mend}")
        placement = checked(Training, config.training)
        where = Training(device=placement.device, threads=placement.threads)
        run = Run(choice.encoder, training=where, recipe=Recipe(config.features.cqt), release=spec.release)
        return replace(run, synthetic=bool(spec.release))
    dataset = config.datasets[train] if train else None
    demo = dataset and dataset.kind == "demo"
    levels = (DEMO_TRAINING if demo else {}) | config.training
    training = checked(Training, levels | (dataset.training if dataset else {}) | choice.training, f"{key}.training")
    if training.epochs and not dataset:
        raise CsiError(f"train is missing, and {choice.name} has to be trained. Name a data set.")
    if training.epochs and min(training.crops) < spec.min_frames:
        raise CsiError(
            f"training.crops has {min(training.crops)} frames, and {choice.encoder} needs {spec.min_frames}."
        )
    if init := init_file(choice):
        start = read_run(init)
        if encoder_spec(start.encoder).reference != spec.reference:
            raise CsiError(f"{key}.init has the encoder {start.encoder}, not {choice.encoder}. Leave `encoder` out.")
        training = replace(training, width=start.training.width)
    if dataset and dataset.recast not in (None, "independent") and split != "unseen":
        raise CsiError(f"datasets.{train}.recast plants its confound in the split unseen, and cannot serve {split}.")
    if training.input == "notes" and training.epochs:
        if not (dataset and dataset.kind == "midi" and split == "unseen"):
            raise CsiError("training.input is notes, which needs a set of kind midi and the split unseen.")
        if dataset.recast:
            raise CsiError(f"datasets.{train}.recast changes rendered audio alone. Set training.input to audio.")
        if choice.objective == "discover" and (config.discover | choice.discover).get("factors", True):
            raise CsiError(
                f"{key}: notes have no F0 or timbre. Set discover.factors to [], or training.input to audio."
            )
    discover = checked(Discover, config.discover | choice.discover, f"{key}.discover")
    run = Run(
        choice.encoder,
        choice.objective,
        train,
        split,
        seed,
        training,
        effective(discover) if choice.objective == "discover" else None,
        init=file_digest(init) if init else None,
        code=code,
        synthetic=bool(dataset and KINDS[dataset.kind].synthetic),
    )
    return replace(run, recipe=Recipe(**{name: getattr(config.features, name) for name in ("cqt", *run.factors)}))


def changes(section: Any) -> dict[str, Any]:
    """The settings that differ from the first release's defaults. So a name never changes, nor changes its meaning."""
    if section is None:
        return {}
    first = stated(from_plain(type(section), {}))
    return {name: value for name, value in stated(section).items() if name not in first or value != first[name]}


def spelt(changed: dict[str, Any]) -> str:
    """Such as no-gadm_epochs50, cut short if it is long."""

    def word(name: str, value: Any) -> str:
        name = name.replace("_", "-")
        if isinstance(value, bool) or value == ():
            return name if value else f"no-{name}"
        if isinstance(value, tuple):
            return "-".join(map(str, (name, *value)))
        return f"{name}-{value}" if isinstance(value, str) else f"{name}{value:g}"

    short = "_".join(word(*each) for each in changed.items()).replace("+", "")
    return short if len(short) <= NAME_LETTERS else short[:NAME_LETTERS].rpartition("_")[0]


def run_name(run: Run) -> str:
    """Such as cqtnet-dis.shs100k-unseen.seed0.no-gadm_epochs50.1f3a9c."""
    objective = {"classification": "", "discover": "-dis"}.get(run.objective, f"-{run.objective}")
    words = [run.release or run.encoder.rpartition(":")[2] + objective]
    if encoder_spec(run.encoder).trainable:
        words += [f"{run.train}-{run.split}"] * bool(run.train) + [f"seed{run.seed}"]
    changed = changes(run.discover) | changes(replace(run.training, device="auto", threads=Training.threads))
    changed |= changes(run.recipe)
    words.append(spelt(changed))
    if changed or run.init or run.code:
        words.append(fingerprint(changed, run.init, run.code, run.encoder)[:6])
    return ".".join(word for word in words if word)
