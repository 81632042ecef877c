"""config.yaml to a checked `Config`, whose paths are relative to the working directory or absolute."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from csi.corpus.clips import SungSource
from csi.corpus.downloading.ytdlp import parse_flags
from csi.corpus.sources import kind_of, kinds_for
from csi.corpus.tracks import portable
from csi.errors import CsiError
from csi.features.extractors import EXTRACTORS
from csi.models.encoders import ENCODERS, FUSED, LYRICS, OUTSIDE
from csi.models.headers import model_file, read_run
from csi.objectives import DEFAULT_OBJECTIVE, OBJECTIVES, is_added, objective_spec, settings_class, task_of
from csi.planning.documents import checked, read_yaml, suggestion
from csi.planning.schema import USERS_KEYS, Config, Dataset, FeatureChoice, Paths
from csi.settings import Run, Source, Training
from csi.singing.separation import command_words
from csi.singing.settings import TRANSCRIBERS, SungTraining
from csi.storage.addresses import masked_message, without_password

DEFAULT_MODELS = ["2dfm", "cqtnet", "cqtnet-dis"]
# Keys whose values are our own words, and so are read in lower case.
CHOICES = {"kind", "split", "objective", "cqt", "f0", "timbre", "schedule", "device", "input", "matching", "retry"}
CHOICES |= {"leaks", "precision", "augment", "recast", "audit", "method", "optimiser", "compare"}
CHOICES |= {"disjoint", "confound", "spread"}  # a manifest's header is read in lower case too
CHOICES |= {each.name for name in OBJECTIVES for each in fields(settings_class(name)) if "Literal" in str(each.type)}
PATHS = {"path", "audio", "features", "groups"}  # an empty one would stand for the config's own folder
FEATURE_SETTINGS = ("cqt", "f0", "timbre", "max_lost")  # any other key under `features` names a feature
BUILT_IN_SETS = ("demo", "covers80", "shs100k")  # need no entry under `datasets`


def workflow_root() -> Path:
    """The folder of the Snakefile: inside the installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


@contextmanager
def mistakes_in(path: Path) -> Iterator[None]:
    try:
        yield
    except CsiError as error:
        message = masked_message(without_password(str(error)))
        raise CsiError(message if message.startswith(str(path)) else f"{path}: {message}") from None


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: merged(base[key], value) if isinstance(value, Mapping) and isinstance(base.get(key), Mapping) else value
        for key, value in overrides.items()
    }


def with_numbers(value: Any) -> Any:
    """PyYAML reads 1e-3 as text. Our settings have types to mend that; the arguments of a user's class have none."""
    if isinstance(value, dict):
        return {key: with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_numbers(item) for item in value]
    return float(value) if isinstance(value, str) and re.fullmatch(r"-?\d+\.?\d*[eE][-+]?\d+", value) else value


def users_values(model: dict[str, Any]) -> dict[str, Any]:
    """The blocks of a model or a study's row that are kept as they were typed, but for their numbers."""
    return {key: with_numbers(model[key]) for key in USERS_KEYS if model.get(key) is not None}


def tidied(value: Any, key: str = "") -> Any:
    """A key with no value takes its default, and one of our own words may be typed in any letter case."""
    if isinstance(value, dict):
        unset = {key for key, item in value.items() if item is None or (item == "" and key in PATHS)}
        own = users_values(value) if key == "models" else {}
        if "function" in value and value.get("args") is not None:
            own = {"args": with_numbers(value["args"])}
        return {key: tidied(item, key) for key, item in value.items() if key not in unset} | own
    if isinstance(value, list):
        return [tidied(item, key) for item in value]
    return value.lower() if isinstance(value, str) and key in CHOICES and ":" not in value else value


def without_suffixes(short: str) -> tuple[str, list[str]]:
    """`cqtnet-clews-dis` is short for the encoder cqtnet and the objectives whose suffixes follow it."""
    for objective, spec in OBJECTIVES.items():
        if spec.suffix and short.endswith(spec.suffix):
            encoder, before = without_suffixes(short.removesuffix(spec.suffix))
            return encoder, [*before, objective]
    return short, []


def objective_keys(run: Run) -> dict[str, Any]:
    """The keys of a model that name a run's objective. A user's class may need its arguments."""
    task = task_of(run)
    keys: dict[str, Any] = (
        {"objective": task.objective, run.objective: {}} if run.task else {"objective": run.objective}
    )
    return keys if task.objective in OBJECTIVES else keys | {"objective_args": task.objective_args or {}}


def fine_tuned(entry: dict[str, Any], folder: Path, key: str) -> dict[str, Any]:
    """An entry with `init` takes that model's encoder and objective, unless it names others."""
    built_in = entry["init"] in ENCODERS and ENCODERS[entry["init"]].release
    path = model_file(entry["init"] if built_in else folder / Path(entry["init"]).expanduser())
    if not path.is_file():
        raise CsiError(f"{key}.init: there is no model at {path}. Name starter, a run's folder or a model file.")
    start = read_run(path)
    encoder = start.encoder
    inherited: dict[str, Any] = {} if "encoder" in entry else {"encoder": encoder, "name": f"{encoder}-tuned"}
    if "objective" not in entry and not without_suffixes(str(entry.get("encoder")))[1]:
        inherited |= objective_keys(start)
    if start.encoder_args and encoder not in ENCODERS:
        inherited["encoder_args"] = start.encoder_args
    return inherited | entry | {"init": entry["init"] if built_in else str(portable(path))}


def with_objectives(entry: dict[str, Any], implied: list[str], key: str) -> dict[str, Any]:
    """An added objective, asked for by its suffix, by `discover: true` or by its settings, is a block beside the task.

    If the task is classification, it becomes the `objective` itself.
    """
    switches = {name: entry[name] for name in OBJECTIVES if is_added(name) and isinstance(entry.get(name), bool)}
    asked = [name for name in OBJECTIVES if is_added(name) and entry.get(name)]
    entry = {name: value for name, value in entry.items() if name not in switches}
    named = [*implied, *asked, entry.get("objective", DEFAULT_OBJECTIVE)]
    if not isinstance(named[-1], str):
        return entry
    added = [name for name in named if is_added(name)]
    tasks = sorted(set(named) - {*added, DEFAULT_OBJECTIVE})
    if len(tasks) > 1:
        raise CsiError(f"{key} names two objectives, {tasks[0]} and {tasks[1]}. Keep one.")
    if tasks:
        return {name: {} for name in added} | entry | {"objective": tasks[0]}
    return entry | {"objective": added[0] if added else DEFAULT_OBJECTIVE}


def listed(section: Any, *keys: str) -> Any:
    """Where a list is wanted, one value may stand alone."""
    if not isinstance(section, dict):
        return section
    return section | {key: [section[key]] for key in keys if isinstance(section.get(key), str | int | float)}


def model_in_full(entry: Any, folder: Path, key: str) -> Any:
    """An entry may be an encoder's name alone. An objective's suffix may follow that, its `name` or its `encoder`."""
    if isinstance(entry, str):
        entry = {"name": entry}
    if isinstance(entry, dict) and "results" in entry:
        return {"encoder": OUTSIDE} | entry
    if isinstance(entry, dict) and "fuse" in entry:
        return {"encoder": FUSED} | listed(entry, "fuse")
    if isinstance(entry, dict) and isinstance(whisper := entry.get("lyrics_model"), str):
        local = folder / Path(whisper).expanduser()
        entry = {"encoder": LYRICS} | entry | {"lyrics_model": str(local.resolve()) if local.exists() else whisper}
    if isinstance(entry, dict) and isinstance(entry.get("init"), str):
        entry = fine_tuned(entry, folder, key)
    short = entry.get("encoder", entry.get("name")) if isinstance(entry, dict) else None
    if not isinstance(short, str):
        return entry
    encoder, implied = without_suffixes(short if ":" in short else short.lower())
    entry = with_objectives(entry, implied, key)
    added = [
        name for name in OBJECTIVES if is_added(name) and name in entry and entry["objective"] != DEFAULT_OBJECTIVE
    ]
    suffixes = "".join(objective_spec(str(name)).suffix for name in dict.fromkeys([entry["objective"], *added]))
    return {"name": short[: len(encoder)] + suffixes} | entry | {"encoder": encoder}


def feature_in_full(name: object, entry: Any, folder: Path) -> FeatureChoice:
    """An entry may be a function's name alone. A pretrained model that is a folder starts at the config file."""
    key = f"features.{name}"
    if isinstance(entry, str) and (":" in entry or entry in EXTRACTORS):
        entry = {"function": entry}
    if not (isinstance(entry, dict) and isinstance(name, str)):
        forms = 'A feature of yours is like "mine:feature", or like {pretrained: openai/whisper-tiny}.'
        raise CsiError(f"{key} is not a setting. {suggestion(str(name), FEATURE_SETTINGS)} {forms}")
    if name.lower() in (*FEATURE_SETTINGS, *EXTRACTORS):
        raise CsiError(f"{key}: that name is built in. Choose another.")
    choice = checked(FeatureChoice, entry, key)
    local = folder / Path(choice.pretrained or "").expanduser()
    return replace(choice, pretrained=str(local.resolve())) if choice.pretrained and local.exists() else choice


def features_in_full(block: dict[str, Any], folder: Path) -> dict[str, Any]:
    settings = {key: value for key, value in block.items() if key in FEATURE_SETTINGS}
    named = {name: feature_in_full(name, entry, folder) for name, entry in block.items() if name not in settings}
    return settings | {"named": named}


def in_full(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Spell out the short forms."""
    only_singing = "singing" in document and not document.keys() & {"train", "test"}
    document = {"models": [] if document.get("studies") or only_singing else DEFAULT_MODELS} | document
    if isinstance(document.get("singing"), dict):
        document["singing"] = singing_in_full(document["singing"], folder)
    document = listed(document, "test", "models", "seeds", "studies")
    if isinstance(document.get("datasets"), dict):
        document["datasets"] = {name: listed(each, "extract") for name, each in document["datasets"].items()}
    if isinstance(document.get("features"), dict):
        document["features"] = features_in_full(document["features"], folder)
    if "evaluation" in document:
        document["evaluation"] = listed(document["evaluation"], "query_seconds", "degrade")
    if isinstance(document["models"], list):
        entries = enumerate(document["models"])
        document["models"] = [model_in_full(entry, folder, f"models[{number}]") for number, entry in entries]
    if isinstance(document.get("studies"), list):
        studies = ({"name": each} if isinstance(each, str) else each for each in document["studies"])
        document["studies"] = [listed(each, "base", "split", "probes") for each in studies]
    if isinstance(document.get("datasets"), dict):
        document["datasets"] = {name: listed(each, "disjoint") for name, each in document["datasets"].items()}
    if isinstance(download := document.get("download"), dict) and isinstance(download.get("options"), list):
        document["download"] = download | {"options": [str(each) for each in download["options"]]}
    return document


def transcriber_in_full(entry: Any, folder: Path) -> Any:
    """An entry may be an encoder's name alone. An encoder that is a folder starts at the config file."""
    entry = {"encoder": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, dict):
        return entry
    entry = entry | {key: [entry[key]] for key in ("lambda", "eta3") if not isinstance(entry.get(key, []), list)}
    if isinstance(encoder := entry.get("encoder"), str):
        local = folder / Path(encoder).expanduser()
        if encoder.lower() in TRANSCRIBERS:
            entry["encoder"] = encoder.lower()
        elif local.exists():
            entry["encoder"] = str(portable(local))
    return entry


def singing_in_full(singing: dict[str, Any], folder: Path) -> dict[str, Any]:
    singing = listed(singing, "train", "test", "models")
    if isinstance(singing.get("models"), list):
        singing["models"] = [transcriber_in_full(entry, folder) for entry in singing["models"]]
    for dataset in singing["datasets"].values() if isinstance(singing.get("datasets"), dict) else ():
        if isinstance(dataset, dict) and isinstance(dataset.get("simulate"), bool):
            dataset["simulate"] = {} if dataset["simulate"] else None
    return singing


def check_source(name: str, source: Source | SungSource, key: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise CsiError(f"{key}: a data set's name is up to 40 letters, digits, _ and -, since it names folders.")
    if source.kind not in kinds_for(source):
        raise CsiError(f"{key}.kind cannot be {source.kind}. {suggestion(source.kind, kinds_for(source))}")
    kind, unset = kind_of(source), type(source)(source.kind)
    for option, value in vars(source).items():
        if option not in kind.accepts and value not in (getattr(unset, option), ""):
            raise CsiError(f"{key}.{option} means nothing to a set of kind {source.kind}. Remove it.")
    for option in kind.needs:
        if getattr(source, option) is None:
            raise CsiError(f"{key}.{option} is missing. A set of kind {source.kind} needs it.")
    try:
        if isinstance(source, SungSource) and source.separate:
            command_words(source.separate)
    except CsiError as error:
        raise CsiError(f"{key}.{error}") from None


def check_dataset(name: str, dataset: Dataset, names: list[str]) -> None:
    key = f"datasets.{name}"
    check_source(name, dataset.source, key)
    for other in dataset.exclude:
        if other not in names:
            raise CsiError(f"{key}.exclude names {other}, which is not a data set. {suggestion(other, names)}")
    checked(Training, dataset.training, f"{key}.training")


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a config file, which stands alone. `overrides` are Snakemake's `--config` values."""

    def located(given: Any) -> Any:
        return given and portable(path.parent / os.path.expandvars(given.expanduser()))

    with mistakes_in(path):
        config = checked(Config, in_full(tidied(merged(read_yaml(path), overrides or {})), path.parent))
        if config.marks:
            raise CsiError("marks is not a key. Remove it.")
        datasets = {name: Dataset(name) for name in BUILT_IN_SETS} | {
            name: replace(each, path=located(each.path), audio=located(each.audio))
            for name, each in config.datasets.items()
        }
        for name, dataset in datasets.items():
            check_dataset(name, dataset, list(datasets))
        sung = {
            name: replace(each, path=located(each.path), groups=located(each.groups))
            for name, each in config.singing.datasets.items()
        }
        for name, source in sung.items():
            check_source(name, source, f"singing.datasets.{name}")
        checked(Training, config.training, "training")
        checked(SungTraining, config.singing.training, "singing.training")
        for objective, settings in config.objectives.items():
            checked(settings_class(objective), settings, objective)
        if config.download.options:
            parse_flags(config.download.options)
    return replace(
        config,
        datasets=datasets,
        models=tuple(
            replace(model, results={test: located(file) for test, file in model.results.items()})
            for model in config.models
        ),
        singing=replace(config.singing, datasets=sung),
        paths=Paths(located(config.paths.audio), located(config.paths.features)),
        studies=tuple(replace(s, name=str(located(Path(s.name)))) if s.is_file else s for s in config.studies),
    )
