"""A model of the config or of a study, to the settings of a run.

Settings that cannot change the weights are reset to their defaults first, so studies that need one run share it.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from csi.corpus.sources import KINDS
from csi.errors import CsiError
from csi.models.encoders import ENCODERS, encoder_spec
from csi.models.headers import model_file, read_run
from csi.objectives import DEFAULT_OBJECTIVE, OBJECTIVES, features_needed, settings_class, with_settings
from csi.planning.documents import checked, suggestion
from csi.planning.schema import Config, Dataset, ModelChoice
from csi.planning.user_code import module_file, own_imports
from csi.settings import Recipe, Run, Split, Training, fingerprint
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


def init_file(choice: ModelChoice) -> Path | None:
    """The weights that a run starts from."""
    source = choice.encoder if encoder_spec(choice.encoder).release else choice.init
    return model_file(source) if source else None


def encoder_code(encoder: str, key: str) -> str | None:
    """A digest of a user's encoder and of their modules that it imports, so that editing one makes a new run."""
    if encoder in ENCODERS:
        return None
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", encoder):
        raise CsiError(f"{key}: {encoder} is no encoder, nor package.module:Class. {suggestion(encoder, ENCODERS)}")
    module = encoder.partition(":")[0]
    if not (file := module_file(module)):
        raise CsiError(f"{key}: there is no module {module}. Put it beside the config file, or install it.")
    others = {name: file_digest(path) for name, path in own_imports(module).items()}
    return fingerprint(file_digest(file), others) if others else file_digest(file)


def placement(config: Config) -> dict[str, Any]:
    """Where the config's models run. That holds for those that learn nothing, and for transcribers, too."""
    return {name: config.training[name] for name in ("device", "threads") if name in config.training}


def check_objective(choice: ModelChoice, key: str) -> None:
    if choice.objective not in OBJECTIVES:
        raise CsiError(f"{key}.objective cannot be {choice.objective}. {suggestion(choice.objective, OBJECTIVES)}")
    for other in choice.objectives.keys() - {choice.objective}:
        raise CsiError(f"{key}.{other} has no effect unless objective is {other}. Set that, or remove it.")


def frozen_run(config: Config, choice: ModelChoice, key: str) -> Run:
    """Of an encoder that learns nothing, or of shipped weights."""
    release = encoder_spec(choice.encoder).release
    if choice.objective != DEFAULT_OBJECTIVE or choice.init or choice.training:
        mend = f" To fine-tune it, give another model `init: {choice.encoder}`." if release else ""
        raise CsiError(f"{key}: {choice.encoder} learns nothing, so it takes no objective, init or training.{mend}")
    training, recipe = checked(Training, placement(config)), Recipe(config.features.cqt)
    return Run(choice.encoder, training=training, recipe=recipe, release=release, synthetic=bool(release))


def training_of(config: Config, choice: ModelChoice, dataset: Dataset | None, key: str) -> Training:
    """Later levels win: the defaults, the config's `training`, the data set's, the model's, its `init`'s width."""
    spec = encoder_spec(choice.encoder)
    defaults = DEMO_TRAINING if dataset and dataset.kind == "demo" else {}
    of_dataset = dataset.training if dataset else {}
    training = checked(Training, defaults | config.training | of_dataset | choice.training, f"{key}.training")
    if training.epochs and not dataset:
        raise CsiError(f"train is missing, and {choice.name} has to be trained. Name a data set.")
    if training.epochs and (shortest := min(training.crops)) < spec.min_frames:
        raise CsiError(f"training.crops has {shortest} frames, and {choice.encoder} needs {spec.min_frames}.")
    if init := init_file(choice):
        start = read_run(init)
        if encoder_spec(start.encoder).reference != spec.reference:
            raise CsiError(f"{key}.init has the encoder {start.encoder}, not {choice.encoder}. Leave `encoder` out.")
        return replace(training, width=start.training.width)
    return training


def check_data(run: Run, dataset: Dataset, key: str) -> None:
    """That the set can be trained on in this way."""
    if dataset.recast not in (None, "independent") and run.split != "unseen":
        planted = f"datasets.{run.train}.recast plants its confound in the split unseen"
        raise CsiError(f"{planted}, and cannot serve {run.split}.")
    if run.training.input == "notes" and run.trains:
        if dataset.kind != "midi" or run.split != "unseen":
            raise CsiError("training.input is notes, which needs a set of kind midi and the split unseen.")
        if dataset.recast:
            raise CsiError(f"datasets.{run.train}.recast changes rendered audio alone. Set training.input to audio.")
        if features_needed(run):
            mend = f"Set {run.objective}.factors to [], or training.input to audio."
            raise CsiError(f"{key}: notes have no F0 or timbre. {mend}")


def resolve(config: Config, choice: ModelChoice, train: str | None, split: Split | None, seed: int, key: str) -> Run:
    code, objective, init = encoder_code(choice.encoder, f"{key}.encoder"), choice.objective, init_file(choice)
    check_objective(choice, key)
    if not encoder_spec(choice.encoder).trainable:
        return frozen_run(config, choice, key)
    dataset = config.datasets[train] if train else None
    run = Run(choice.encoder, objective, train, split, seed, training_of(config, choice, dataset, key), code=code)
    given = config.objectives.get(objective, {}) | choice.objectives.get(objective, {})
    run = with_settings(run, checked(settings_class(objective), given, f"{key}.{objective}").effective())
    if dataset:
        check_data(run, dataset, key)
    return replace(
        run,
        recipe=Recipe(**{name: getattr(config.features, name) for name in ("cqt", *features_needed(run))}),
        init=file_digest(init) if init else None,
        synthetic=bool(dataset and KINDS[dataset.kind].rendered),
    )
