"""Folders of note files, one for each clip: writing a run's, and pairing anyone's estimates with references by name."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from csi.corpus.clips import Clip
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.notes import ENDINGS
from csi.notes.labels import PLAIN, VOCADITO_COLUMNS, Labels, listed_labels, parse_json, read_labels, read_text
from csi.settings import stable_hash
from csi.singing.catalogue import Listed
from csi.storage.atomic import write_json
from csi.storage.tables import printable, write_csv

# Of one clip's files, the first is read.
EXTENSIONS = (".csv", ".tsv", ".txt", ".lab", ".notes", ".json", *sorted(ENDINGS, key=lambda each: each != ".mid"))
BASIC_PITCH, VOCADITO, ISMIR2014 = "_basic_pitch", "_notesa1", ".groundtruth"  # what follows a clip's name
LONGEST_NAME = 150  # bytes
SHORTEST_NOTE = 1e-6  # seconds; mir_eval refuses a note of no length
SHOWN = 5  # names in a message

log = logging.getLogger(__name__)


class NoteFile(NamedTuple):
    parts: tuple[str, ...]  # its folders, and its clip's name
    place: str  # for messages
    read: Callable[[], Labels]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def file_names(clips: Sequence[str]) -> list[str]:
    """A clip's own name where every file system takes it and it reads back the same; else that with a hash."""
    uses, names = Counter(map(_folded, clips)), []
    for clip in clips:
        safe = re.sub(r"[^\w .,()#+=&'-]|^\W|\s$", "_", clip).encode()[:LONGEST_NAME].decode(errors="ignore")
        plain = safe == clip and uses[_folded(clip)] == 1 and _clip_name(clip) == clip
        names.append(clip if plain else f"{safe}-{stable_hash(clip)[:12]}")
    return names


def save_notes(folder: Path, clips: Sequence[tuple[Listed, np.ndarray, np.ndarray]], apart: Collection[str]) -> None:
    """From each clip with its estimate and reference. Nothing is rounded, so that scores can be repeated exactly."""
    labels = {}
    for name, (clip, *both) in zip(file_names([clip.clip for clip, _, _ in clips]), clips, strict=True):
        for side, notes in zip(("estimates", "references"), both, strict=True):
            write_csv(folder / side / f"{name}.csv", PLAIN, notes.tolist())
        labels[name] = {"clip": clip.clip, "group": clip.group, "singer": clip.singer, "apart": clip.group in apart}
    write_json(folder / "groups.json", labels)


def _clip_name(stem: str) -> str:
    return re.sub(f"(?i)(?<=.)({'|'.join(map(re.escape, (BASIC_PITCH, VOCADITO, ISMIR2014)))})$", "", stem)


def _in_json(path: Path, parts: tuple[str, ...]) -> Iterator[NoteFile]:
    """One clip's notes, or many clips' by id, as MIR-ST500 and N20EMv2 have them. Other JSON gives nothing."""
    document = parse_json(path)
    if isinstance(document, list):
        yield NoteFile(parts, str(path), partial(listed_labels, document, str(path)))
    for name, entry in document.items() if isinstance(document, dict) else ():
        rows, place = entry.get("midi") if isinstance(entry, dict) else entry, f"{path}, id {name}"
        if isinstance(rows, list):
            yield NoteFile((name,), place, partial(listed_labels, rows, place))


def _chosen_files(folder: Path) -> dict[tuple[str, ...], Path]:
    """One file for each clip, by its folders and name."""
    names = [PurePosixPath(name) for name in names_under(folder, EXTENSIONS)]
    # Those two sets keep pitch curves, lyrics and a second annotator's notes beside the notes that count.
    names = [name for name in names if name.stem.lower().endswith((VOCADITO, ISMIR2014))] or names
    files: dict[tuple[str, ...], Path] = {}
    passed = []
    for name in sorted(names, key=lambda name: EXTENSIONS.index(name.suffix.lower())):
        if (chosen := files.setdefault((*name.parent.parts, _clip_name(name.stem)), folder / name)) != folder / name:
            passed.append((chosen, name.name))
    if passed:
        log.warning("Files of a clip that already has one: %d. %s is read, and not %s.", len(passed), *passed[0])
    return files


def note_files(source: Path, every_track: bool) -> list[NoteFile]:
    if not source.is_dir() and source.suffix.lower() != ".json":
        raise CsiError(f"{source} is one file. Name a folder of note files, or a JSON file of all clips.")
    files, found = _chosen_files(source) if source.is_dir() else {(source.stem,): source}, list[NoteFile]()
    for parts, path in files.items():
        if path.suffix.lower() == ".json":
            found += _in_json(path, parts)
        elif path.stem.lower().endswith(VOCADITO):
            found.append(NoteFile(parts, str(path), partial(read_text, path, VOCADITO_COLUMNS)))
        else:
            found.append(NoteFile(parts, str(path), partial(read_labels, path, every_track)))
    if not found:
        raise CsiError(f"{source} holds no notes. Their files end in one of {', '.join(EXTENSIONS)}.")
    return found


def _namings(files: Sequence[NoteFile]) -> list[list[str]]:
    """By the file, by its folder and itself as in M4Singer, by its folder, and by its whole path."""
    spans = (slice(-1, None), slice(-2, None), slice(-2, -1), slice(None))
    return [["#".join(file.parts[span]) or file.parts[-1] for file in files] for span in spans]


def _in_common(first: Sequence[str], second: Sequence[str]) -> int:
    """How many names each side has exactly once."""
    ours, theirs = Counter(map(_folded, first)), Counter(map(_folded, second))
    return sum(ours[name] == theirs[name] == 1 for name in ours)


def _by_name(names: Sequence[str], files: Sequence[NoteFile]) -> dict[str, tuple[str, NoteFile]]:
    found: dict[str, tuple[str, NoteFile]] = {}
    for name, file in zip(names, files, strict=True):
        if (other := found.setdefault(_folded(name), (name, file))[1]) is not file:
            raise CsiError(f"{other.place} and {file.place} are both the clip {name!r}. Name a folder that has one.")
    return found


def _as_estimated(labels: Labels, reference: Labels) -> np.ndarray:
    """With the notes that nobody could sing, since leaving out a wrong note would raise the score.

    Only one that the reference has too, and leaves out, is not held against the estimate.
    """
    shared = set(map(repr, reference.left_out))  # as text, since NaN does not equal itself
    wrong = [note for note in labels.left_out if repr(note) not in shared]
    onset, offset, pitch = np.nan_to_num(np.reshape(wrong, (-1, 3))).clip(0, [1e6, 1e6, 127]).T
    return np.concatenate([labels.notes, np.column_stack([onset, np.maximum(offset, onset + SHORTEST_NOTE), pitch])])


def _warn(what: str, places: Sequence[str]) -> None:
    if places:
        more = f" and {len(places) - SHOWN:,} more" if len(places) > SHOWN else ""
        log.warning("%s: %s%s.", what, "; ".join(map(printable, places[:SHOWN])), more)


def paired(estimates: Path, references: Path) -> list[tuple[Clip, np.ndarray | None]]:
    """Each reference as a clip, with its estimated notes or None. All that finds no partner is logged."""
    estimated, annotated = note_files(estimates, every_track=True), note_files(references, every_track=False)
    namings = product(_namings(estimated), _namings(annotated))
    estimate_names, reference_names = max(namings, key=lambda pair: _in_common(*pair))
    guessed, true = _by_name(estimate_names, estimated), _by_name(reference_names, annotated)
    if not guessed.keys() & true.keys():
        examples = f"{estimated[0].place} and {annotated[0].place}"
        raise CsiError(f"No estimate has the name of a reference. They are like {examples}.")
    pairs: list[tuple[Clip, np.ndarray | None]] = []
    unusable, missing, empty, impossible = [], [], [], list[str]()
    for key, (name, file) in sorted(true.items()):
        try:
            labels = file.read()
        except CsiError as error:
            if key in guessed:
                raise
            unusable.append(str(error).rstrip("."))  # such as a README
            continue
        if not len(labels.notes):
            unusable.append(f"{file.place} has no notes")
        elif key in guessed:
            estimate = guessed[key][1].read()
            pairs.append((Clip(name, labels=labels), _as_estimated(estimate, labels)))
            impossible += estimate.impossible
            if not len(estimate.notes) + len(estimate.impossible):
                empty.append(guessed[key][1].place)
        else:
            pairs.append((Clip(name, labels=labels), None))
            missing.append(file.place)
    _warn("References that are left out", unusable)
    _warn("Reference notes that are left out", [report for clip, _ in pairs for report in clip.labels.impossible])
    _warn("References with no estimate, which score 0", missing)
    _warn("Estimates that are empty, which score 0", empty)
    _warn("Estimated notes that are impossible, and count as wrong", impossible)
    strays = [file.place for key, (_, file) in guessed.items() if key not in true]
    _warn("Estimates with no reference, which are not scored", strays)
    if not pairs:
        raise CsiError(f"No reference in {references} has a note, so there is nothing to score.")
    return pairs
