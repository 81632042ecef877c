"""The trained models that come with csi. Each is one file in `weights/`, and one config remakes it."""

from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["covers", "transcriber", "contour"]  # what a model file holds

WEIGHTS = Path(__file__).parent / "weights"


class Release(NamedTuple):
    kind: Kind
    encoder: str
    config: str  # in workflow/configs


# Libraries and runs refer to a release by its name, so its numbers never change. Better weights get a new row.
RELEASES = {
    "starter-v1": Release("covers", "ringnet", "starter.yaml"),
    "voice-v1": Release("transcriber", "compact", "voice-v1.yaml"),
    "voice-v2": Release("transcriber", "compact2", "voice-v2.yaml"),
    "voice-v3": Release("transcriber", "compact3", "voice.yaml"),
    "contour-v1": Release("contour", "contour", "contour.yaml"),
}
NEWEST = {"starter": "starter-v1", "voice": "voice-v3"}


def release_of(name: object) -> str | None:
    """The release that a name stands for, if any. A `Path` is never a name."""
    release = NEWEST.get(name, name) if isinstance(name, str) else None
    return release if release in RELEASES else None


def shipped(kind: Kind) -> dict[str, str]:
    """Every name of a shipped model of this kind, with its release."""
    names = NEWEST | {release: release for release in RELEASES}
    return {name: release for name, release in names.items() if RELEASES[release].kind == kind}


def title_of(name: str) -> str:
    """For tables, such as Voice v1."""
    return name.replace("-", " ").capitalize()


def calibrated(release: str | None) -> str | None:
    """What a copy of a release is called once it has been calibrated on other tracks."""
    return f"{release}-calibrated" if release in RELEASES else release
