"""The features that a config names, to their extractors. An extractor's name changes whenever its values might."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from csi.errors import CsiError
from csi.features.checkpoints import AS_FEATURE, HUB_NAME, is_on_hub
from csi.features.extractors import EXTRACTORS, PRETRAINED, TRANSCRIPT, built_in, extractor_spec
from csi.features.layout import FRAME_SECONDS, VERSIONS
from csi.planning.documents import plain, suggestion
from csi.planning.names import safe
from csi.planning.schema import Config, FeatureChoice
from csi.planning.user_code import code_digests
from csi.settings import Extractor, Feature, stable_hash
from csi.storage.atomic import file_digest

MODEL_FILES = (".json", ".safetensors", ".bin")
READY_MADE = [name for name, spec in EXTRACTORS.items() if spec.frame_rate]  # they need no entry under `features`


@cache  # every cell of a study asks
def _digest(file: Path, changed: int) -> str:
    return file_digest(file)


def weights_digest(file: Path) -> str:
    return _digest(file.absolute(), file.stat().st_mtime_ns)


def _pretrained_identity(model: str, key: str) -> object:
    """A folder is known by its files, so it may be moved."""
    if is_on_hub(model):
        if not re.fullmatch(HUB_NAME, model):
            raise CsiError(f"{key}: {model} is no folder, nor owner/model. {AS_FEATURE.mend}")
        return model
    if not Path(model).is_dir():
        raise CsiError(f"{key}: {model} is a file. {AS_FEATURE.mend}")
    files = (file for file in Path(model).iterdir() if file.suffix in MODEL_FILES)
    return {file.name: weights_digest(file) for file in files}


def with_name(extractor: Extractor, key: str) -> Extractor:
    """Such as whisper-tiny-1f3a9c, from its settings and from the code or the weights as they are now."""
    function, args = extractor.function, extractor.args or {}
    word, source = function.rpartition(":")[2], None
    if function in (PRETRAINED, TRANSCRIPT):
        word, args = Path(args["model"]).name, args | {"model": _pretrained_identity(args["model"], key)}
    elif function not in EXTRACTORS:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+", function):
            mend = suggestion(function, READY_MADE)
            raise CsiError(f"{key}: {function} is no built-in feature, nor package.module:function. {mend}")
        source = code_digests(function, key)
    elif function in READY_MADE and not args and extractor.sample_rate == EXTRACTORS[function].sample_rate:
        return built_in(function)
    mark = stable_hash(function, extractor.sample_rate, extractor.frame_rate, args, source)[:6]
    return replace(extractor, name=f"{safe(word)}-{mark}")


def transcript_by(whisper: str | None, key: str) -> Extractor:
    """Named like whisper-base-1f3a9c, as a pretrained model's states are."""
    from csi.channels.lyrics.hearing import model_name

    spec, args = EXTRACTORS[TRANSCRIPT], {"model": model_name(whisper or True)}
    return with_name(Extractor("", TRANSCRIPT, spec.sample_rate, 0, args, spec.gpu), key)


def extractor_of(choice: FeatureChoice, key: str) -> Extractor:
    function = choice.function or PRETRAINED
    spec, args = extractor_spec(function), plain(choice.args, f"{key}.args")
    sample_rate, frame_rate = choice.sample_rate or spec.sample_rate, choice.frame_rate or 1 / FRAME_SECONDS
    if spec.frame_rate is not None:
        if function not in READY_MADE:
            raise CsiError(f"{key}: {function} has no frames, so no encoder can read it.")
        if choice.frame_rate or args:
            raise CsiError(f"{key}: {function} is built in, and takes no frame_rate or args. Remove them.")
        frame_rate = spec.frame_rate * sample_rate / spec.sample_rate
    if choice.pretrained:
        args = {"model": choice.pretrained, "layer": -1 if choice.layer is None else choice.layer}
    return with_name(Extractor("", function, sample_rate, frame_rate, args, spec.gpu or choice.gpu), key)


def named_feature(config: Config, name: str, key: str) -> Extractor | None:
    """One that an encoder can read. None stands for the CQT."""
    if name in config.features.named:
        return extractor_of(config.features.named[name], f"features.{name}")
    if name.lower() in READY_MADE:
        return built_in(name.lower())
    if name.lower() != "cqt":
        known = ["cqt", *READY_MADE, *config.features.named]
        raise CsiError(f"{key}: {name} is not built in, nor named under `features`. {suggestion(name, known)}")
    return None


def needed_feature(config: Config, name: str, key: str) -> tuple[Feature, Extractor | None]:
    """Any feature, F0 and timbre too, under the name by which it is stored."""
    extractor = None if name.lower() in VERSIONS else named_feature(config, name, key)
    return extractor.name if extractor else name.lower(), extractor
