"""The `demo` source: airs from O'Neill's Music of Ireland (1903), each arranged in several ways.

The tunes come from the ABC transcriptions in music21's corpus; docs/reference/data.md gives the credit and terms.
Works are taken in a fixed order and versions are seeded by their ids, so a larger set contains a smaller one.
"""

import hashlib
import importlib.metadata
import json
import re
from contextlib import suppress
from dataclasses import asdict
from functools import cache as remembered
from pathlib import Path

import numpy as np

from csi.corpus.titles import normalise_title
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.notes import Notes
from csi.settings import Source, stable_hash
from csi.storage.atomic import write_json
from csi.synthesis.instruments.arranging import Tune, arrange

FORMAT = 1  # of a cached tune
WORKS, VERSIONS, SECONDS = 80, 4, 95.0  # CQTNet needs 80 s
LAST_AIR = 625  # the book goes on with dance tunes, which are too much alike
TUNE_NOTES = (40, 72)  # a shorter tune is passed over; a longer one ends at the last bar line that fits
SAME_TUNE = 0.25  # two tunes are settings of one if they share this much of their runs of intervals
RUN = 5  # intervals


def tracks(source: Source, cache: Path, excluded: frozenset[str] = frozenset()) -> list[Track]:
    """Versions of distinct tunes, but for those whose normalised title is `excluded`, and other settings of those."""
    listed: list[Track] = []
    titles, works, wanted = set(excluded), 0, source.works or WORKS
    left_out = (_tune(number, cache) for number in _airs() if normalise_title(_title(number)) in excluded)
    taken = [_runs(tune) for tune in left_out if tune]
    for number in sorted(_airs(), key=stable_hash):
        title = _title(number)
        if normalise_title(title) in titles or (tune := _tune(number, cache)) is None:
            continue
        runs = _runs(tune)
        if any(len(runs & other) >= SAME_TUNE * min(len(runs), len(other)) for other in taken):
            continue
        titles.add(normalise_title(title))
        taken.append(runs)
        works += 1
        work = f"oneill-{number:03}"
        for version in range(source.versions or VERSIONS):
            name = f"{work}-v{version + 1}"
            digest = hashlib.sha256(arrange(tune, name, source.seconds or SECONDS).tobytes()).hexdigest()[:32]
            listed.append(Track(name, work, columns={"title": title, "tune": str(number), "digest": digest}))
        if works == wanted:
            return listed
    raise CsiError(f"The demo has {works} distinct tunes, not {wanted}. Lower `works`.")


def notes(track: Track, source: Source, cache: Path) -> Notes:
    """What is played in one of the listed tracks."""
    tune = _tune(int(track.columns["tune"]), cache)
    if tune is None:
        raise CsiError(f"music21 no longer reads the tune of {track.track}. Delete the manifest to list it again.")
    return arrange(tune, track.track, source.seconds or SECONDS)


@remembered
def _airs() -> dict[int, str]:
    """Each air's ABC text, by its number in the book."""
    folder = Path(str(importlib.metadata.distribution("music21").locate_file("music21/corpus/oneills1850")))
    airs = {}
    for file in sorted(folder.glob("*.abc")):
        for text in re.split(r"(?m)^(?=X:)", file.read_text(encoding="utf-8")):
            if (head := re.match(r"X:\s*(\d+)\s*\nT:\s*\w", text)) and int(head[1]) <= LAST_AIR:
                airs[int(head[1])] = text
    if not airs:
        raise CsiError(f"{folder} has no tunes. Install music21 from PyPI, where it comes with its corpus.")
    return airs


def _title(number: int) -> str:
    return re.findall(r"(?m)^T:(.*)", _airs()[number])[0].strip()


def _tune(number: int, cache: Path) -> Tune | None:
    text = _airs()[number]
    path = cache / "tunes" / f"{FORMAT}-{stable_hash(text, TUNE_NOTES)}.json"
    with suppress(FileNotFoundError, ValueError):
        stored = json.loads(path.read_text(encoding="utf-8"))
        return stored and Tune([tuple(note) for note in stored["melody"]], stored["bars"], stored["pulses"])
    tune = _parse(text)
    write_json(path, tune and asdict(tune))
    return tune


def _parse(text: str) -> Tune | None:
    """The opening of a tune, without ornaments or repeats. None if it is short, or its bars are ragged."""
    import music21

    plain = re.sub(r"\{[^}\n]*\}", "", text)
    try:  # under ABC 2.1, an accidental lasts to the end of its bar
        score = music21.converter.parseData(f"%abc-2.1\n{plain}", format="abc")
    except music21.Music21Exception:
        return None
    melody: list[tuple[float, float, int]] = []
    bars, now = [0.0], 0.0
    for measure in score.recurse().getElementsByClass("Measure"):
        if len(melody) + len(measure.notes) > TUNE_NOTES[1]:
            break
        for note in measure.notesAndRests:
            if note.quarterLength and not isinstance(note, music21.harmony.Harmony):
                start, now = now, now + float(note.quarterLength)
                if not note.isRest:
                    melody.append((start, now, max(pitch.midi for pitch in note.pitches)))
        if now > bars[-1]:
            bars.append(now)
    if len(melody) < TUNE_NOTES[0] or len(bars) < 5:
        return None
    lengths = np.diff(bars)
    bar = np.median(lengths)
    if np.isclose(lengths, bar).mean() < 0.7:
        return None
    return Tune(melody, bars, 3 if re.search(r"(?m)^M:\s*[39]/", text) else 2)


def _runs(tune: Tune) -> set[tuple[int, ...]]:
    steps = [step for step in np.diff([pitch for _, _, pitch in tune.melody]).tolist() if step]
    return {tuple(steps[at : at + RUN]) for at in range(len(steps) - RUN + 1)}
