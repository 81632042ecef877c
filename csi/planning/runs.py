"""A model of the config or of a study, to the settings of a run.

Settings that cannot change the weights are reset to their defaults first, so studies that need one run share it.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from csi.corpus.sources import kind_of
from csi.errors import CsiError
from csi.models.encoders import ENCODERS, OUTSIDE, encoder_spec
from csi.models.headers import model_file, read_run
from csi.models.shipped import release_of
from csi.objectives import (
    DEFAULT_OBJECTIVE,
    OBJECTIVES,
    as_args,
    features_needed,
    is_added,
    labels_needed,
    settings_class,
    settings_of,
    task_of,
)
from csi.planning import places
from csi.planning.documents import checked, plain, suggestion
from csi.planning.features import named_feature, weights_digest, with_name
from csi.planning.names import run_name
from csi.planning.schema import Config, Dataset, ModelChoice
from csi.planning.splits import check_column
from csi.planning.user_code import code_digests
from csi.settings import AUDIO_FACTORS, CROPS, DEMO_CROPS, Component, Extractor, Recipe, Run, Split, Training
from csi.training.lengths import keeps_its_crops, trained_as_fixed

# What a set of kind demo is trained with unless the config says otherwise: minutes on two cores.
DEMO_TRAINING = {
    "width": 0.125,
    "epochs": 7,
    "batch_size": 16,
    "learning_rate": 1.5e-3,
    "schedule": "cosine",
    "crops": list(DEMO_CROPS),
    "threads": 1,
}


def init_file(choice: ModelChoice) -> Path | None:
    """The weights that a run starts from."""
    source = choice.encoder if encoder_spec(choice.encoder).release else choice.init
    return model_file(source) if source else None


def class_code(name: str, role: str, built_in: Collection[str], key: str) -> dict[str, str]:
    """The digests of the module of a user's class, and of their other modules that it imports."""
    key = f"{key}.{role}"
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", name):
        mend = suggestion(name, built_in) if built_in else "For masking and stretching, set training.augment."
        raise CsiError(f"{key}: {name} is no {role}, nor package.module:Class. {mend}")
    return code_digests(name, key)


def user_code(choice: ModelChoice, key: str) -> dict[str, dict[str, str]] | None:
    """For each class that is the user's own. It is among the settings, so editing a class makes a new run."""
    roles: dict[str, Collection[str]] = {"encoder": ENCODERS, "objective": OBJECTIVES, "augmentation": ()}
    own = {role: name for role in roles if (name := getattr(choice, role)) and name not in roles[role]}
    return {name: class_code(name, role, roles[role], key) for role, name in own.items()} or None


def placement(config: Config) -> dict[str, Any]:
    """Where the config's models run. That holds for those that learn nothing, and for transcribers, too."""
    return {name: config.training[name] for name in ("device", "threads") if name in config.training}


def added_to(choice: ModelChoice) -> str | None:
    """The objective whose block, beside another objective, adds it to that one."""
    if choice.objective == DEFAULT_OBJECTIVE:
        return None
    return next((name for name in choice.objectives if is_added(name) and name != choice.objective), None)


def check_parts(choice: ModelChoice, key: str) -> None:
    for other, block in choice.objectives.items():
        if block and other not in (choice.objective, added_to(choice)):
            raise CsiError(f"{key}.{other} has no effect unless objective is {other}. Set that, or remove it.")
    if choice.objective_args and choice.objective == DEFAULT_OBJECTIVE:
        raise CsiError(f"{key}.objective_args: {DEFAULT_OBJECTIVE} takes none. Name an `objective`, or remove them.")
    if choice.augmentation_args and not choice.augmentation:
        raise CsiError(f"{key}.augmentation_args has no effect without an `augmentation`.")
    if choice.encoder in ENCODERS and (choice.encoder_args or choice.chroma):
        own = "encoder_args" if choice.encoder_args else "chroma"
        raise CsiError(f"{key}.{own} is for an encoder of your own, and {choice.encoder} is built in. Remove it.")
    if choice.kind:
        raise CsiError(f"{key}.kind has no effect without `results`.")
    if choice.validation:
        raise CsiError(f"{key}.validation has no effect without `fuse`.")
    if choice.lyrics_model:
        raise CsiError(f"{key}.lyrics_model has no effect unless the encoder is lyrics.")


def objective_of(config: Config, choice: ModelChoice, name: str, key: str) -> Component:
    """The model's settings, in its block for the objective or in `objective_args`, win over the config's."""
    own = choice.objective_args if name == choice.objective else {}
    for twice in own.keys() & choice.objectives.get(name, {}).keys():
        raise CsiError(f"{key} sets both objective_args.{twice} and {name}.{twice}. Use one of the two throughout.")
    if name not in OBJECTIVES:
        return Component(name, plain(own, f"{key}.objective_args"))
    given = config.objectives.get(name, {}) | choice.objectives.get(name, {})
    settings = checked(settings_class(name), given, f"{key}.{name}")
    if own:
        settings = checked(settings_class(name), given | own, f"{key}.objective_args")
    return Component(name, as_args(settings.effective()))


def with_parts(run: Run, config: Config, choice: ModelChoice, key: str) -> Run:
    objective, task = objective_of(config, choice, choice.objective, key), None
    if added := added_to(choice):
        objective, task = objective_of(config, choice, added, key), objective
    run = replace(run, objective=objective.name, objective_args=objective.args, task=task)
    if choice.augmentation:
        args = plain(choice.augmentation_args, f"{key}.augmentation_args")
        run = replace(run, augmentation=Component(choice.augmentation, args))
    if run.trains and run.training.batch_size < (least := settings_of(task_of(run)).smallest_batch):
        raise CsiError(f"{key}: training.batch_size must be at least {least}, for two works in each batch.")
    return replace(run, encoder_args=plain(choice.encoder_args, f"{key}.encoder_args"))


def check_only(choice: ModelChoice, key: str, beside: str, encoder: str, *allowed: str) -> None:
    """That a row with no model's file sets nothing but its name and the `allowed` keys."""
    usual = ModelChoice(encoder, choice.name, **{name: getattr(choice, name) for name in allowed})
    for name in (name for name, value in vars(choice).items() if value != getattr(usual, name)):
        raise CsiError(f"{key}.{name} means nothing beside {beside}. Remove it.")


def outside_run(choice: ModelChoice, key: str) -> Run:
    """What stands for another system, whose results are scored as they are."""
    if not choice.name or not choice.results:
        raise CsiError(f"{key} needs a `name`, and `results` with a file for a test set, such as {{mine: theirs.npy}}.")
    check_only(choice, key, "`results`", OUTSIDE, "results", "kind")
    return Run(OUTSIDE)


def frozen_run(config: Config, choice: ModelChoice, key: str) -> Run:
    """Of an encoder that learns nothing, or of shipped weights."""
    release = encoder_spec(choice.encoder).release
    if choice.objective != DEFAULT_OBJECTIVE or choice.init or choice.training or choice.augmentation:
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


def extractors_of(config: Config, choice: ModelChoice, key: str) -> tuple[Extractor, ...]:
    """That of the feature which a model reads, or none for the CQT. Unless it names one, it has its `init`'s."""
    own, init = encoder_spec(choice.encoder).feature, init_file(choice)
    if own and (choice.feature or own).lower() != own:
        mend = "Choose the encoder frames, or one of your own."
        raise CsiError(f"{key}.feature: {choice.encoder} reads {own}, and cannot read {choice.feature}. {mend}")
    if init and not (own or choice.feature):
        return tuple(with_name(each, f"{key}.init") for each in read_run(init).recipe.extractors)
    extractor = named_feature(config, own or choice.feature or "cqt", f"{key}.feature")
    return (extractor,) if extractor else ()


def check_data(run: Run, dataset: Dataset, key: str) -> None:
    """That the set can be trained on in this way."""
    if dataset.recast not in (None, "independent") and run.split != "unseen":
        planted = f"datasets.{run.train}.recast plants its confound in the split unseen"
        raise CsiError(f"{planted}, and cannot serve {run.split}.")
    if run.trains and run.recipe.extractor and run.training.augment in (True, "masks"):
        raise CsiError(f"{key}: masks silence bands of the CQT, which it does not read. Set its augment to tempo.")
    for label in labels_needed(run):
        check_column(label, f"{key}.{run.objective}.factors", [dataset], AUDIO_FACTORS)
    if run.training.input == "notes" and run.trains:
        if run.recipe.extractor:
            raise CsiError(f"{key}: notes give only a CQT, and it reads another feature. Set training.input to audio.")
        if dataset.kind != "midi" or run.split != "unseen":
            raise CsiError("training.input is notes, which needs a set of kind midi and the split unseen.")
        if dataset.recast:
            raise CsiError(f"datasets.{run.train}.recast changes rendered audio alone. Set training.input to audio.")
        if features_needed(run) or labels_needed(run):
            mend = f"Set {run.objective}.factors to [], or training.input to audio."
            raise CsiError(f"{key}: notes have no F0, timbre or labels. {mend}")


def with_given_crops(run: Run, config: Config, choice: ModelChoice) -> Run:
    """Training fits the default crops to short clips, so a run says when the user asked for those very lengths."""
    levels = (config.training, config.datasets[run.train].training, choice.training) if run.train else ()
    given = run.trains and run.training.crops in (CROPS, DEMO_CROPS) and any("crops" in level for level in levels)
    return replace(run, fixed_crops=given)


def folder_name(run: Run, planned: Mapping[str, Run]) -> str:
    """Runs that differ only in `fixed_crops` have one name. On short clips they differ, so the second gets a suffix."""
    name = run_name(run)
    holders = {planned[name].fixed_crops} if name in planned else set()
    if keeps_its_crops(places.run(name)) or (holders | trained_as_fixed(places.run(name))) <= {run.fixed_crops}:
        return name
    return f"{name}.{'fixed' if run.fixed_crops else 'fitted'}-crops"


def resolve(config: Config, choice: ModelChoice, train: str | None, split: Split | None, seed: int, key: str) -> Run:
    code, init = user_code(choice, key), init_file(choice)
    check_parts(choice, key)
    extractors = extractors_of(config, choice, key)
    if not encoder_spec(choice.encoder).trainable:
        run = frozen_run(config, choice, key)
        return replace(run, recipe=replace(run.recipe, extractors=extractors))
    dataset = config.datasets[train] if train else None
    training = training_of(config, choice, dataset, key)
    run = Run(choice.encoder, train=train, split=split, seed=seed, training=training, code=code)
    run = with_parts(run, config, choice, key)
    if init:  # a checkpoint decides the size of a built-in encoder's embedding
        start = read_run(init)
        run = replace(run, published=start.published, encoder_args=run.encoder_args or start.encoder_args)
    methods = {name: getattr(config.features, name) for name in ("cqt", *features_needed(run))}
    run = replace(run, recipe=Recipe(**methods, extractors=extractors))
    if dataset:
        check_data(run, dataset, key)
    run = replace(
        run,
        init=(release_of(choice.init) or weights_digest(init)) if init else None,
        leaks=dataset.leaks if dataset and run.trains else "drop",
        data=config.marks.get(train or "", ""),
        synthetic=bool(dataset and kind_of(dataset).rendered),
    )
    return with_given_crops(run, config, choice)
