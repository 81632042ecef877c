"""Which columns of a note file hold a note's onset, end and pitch, and in what unit, from their names.

A name counts only if every word of it is known, so `pitch_bend` is no pitch and `onset_beats` is not seconds.
"""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from csi.errors import CsiError

TIMES = {
    "onset": "onset start begin beginning on",
    "offset": "offset end stop finish off",
    "duration": "duration dur length len",
}
SECONDS = {1.0: "s sec secs second seconds", 1e-3: "ms msec msecs millis millisecond milliseconds"}
SECONDS |= {1e-6: "us μs usec microsecond microseconds"}
HERTZ = {"hz", "hertz", "frequency", "freq", "f0"}
KEYS = ["note", "key", "number", "num", "nr", "no"]
PLAIN_WORDS = "time timestamp in of the value mean median average avg pred predicted est estimate estimated"
PLAIN_WORDS += " ref reference true gt absolute abs"
WORDS = " ".join([*TIMES.values(), *SECONDS.values(), *HERTZ, *KEYS, PLAIN_WORDS, "midi pitch"]).split()
_WORD = re.compile("|".join(sorted(WORDS, key=len, reverse=True)))
_TIME = re.compile(r"(?i)(?<![a-z])(onset|offset|start|end|dur|duration|beat|tick|frame)s?(?![a-z])")
NEEDS = {"onset in seconds": ["onset"], "offset or duration in seconds": ["offset", "duration"], "pitch": ["pitch"]}


class Column(NamedTuple):
    holds: str  # onset, offset, duration or pitch
    unit: float | None = None  # seconds, if the name states them
    hertz: bool = False
    certainty: int = 0  # of two columns that hold the same, the higher is read
    place: int = 0

    def value(self, number: float) -> float:
        """In seconds, or as a MIDI pitch."""
        if self.hertz:
            return 69 + 12 * math.log2(max(number, 1e-3) / 440)
        return number / round(1 / (self.unit or 1))


def column_named(name: str) -> Column | None:
    letters = re.sub(r"[\W_]", "", name.casefold())
    if "".join(words := _WORD.findall(letters)) != letters:
        return None
    known = set(words)
    times = [holds for holds, names in TIMES.items() if known & set(names.split())]
    # The s of `onsets` is no unit, if another follows.
    unit = min((unit for unit, names in SECONDS.items() if known & set(names.split())), default=None)
    if times or known & {"time", "timestamp"} or words[:1] in (["sec"], ["second"], ["seconds"]):
        if len(times) > 1 or known & {*HERTZ, "pitch", "midi", "number", "num", "nr", "no"}:
            return None
        return Column(times[0] if times else "onset", unit, certainty=2 * bool(unit) + bool(times))
    if known & HERTZ:
        return None if "midi" in known else Column("pitch", hertz=True, certainty=2)
    if known & {"midi", "pitch"}:
        return Column("pitch", certainty=4 if "midi" in known else 3)
    return Column("pitch", certainty=len(known & set(KEYS)) > 1) if "note" in known or "key" in known else None


def _found(names: Sequence[str]) -> list[Column]:
    return [column._replace(place=place) for place, name in enumerate(names) if (column := column_named(name))]


def known_needs(names: Sequence[str]) -> int:
    """How many of the three things that a note needs are named."""
    held = {column.holds for column in _found(names)}
    return sum(bool(held.intersection(either)) for either in NEEDS.values())


def times_named(names: Sequence[str]) -> int:
    """How many speak of a time, in whatever unit."""
    return sum(bool(_TIME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))) for name in names)


def columns_of(names: Sequence[str], place: str, numeric: Collection[int] = ()) -> list[Column]:
    """The onset's, the end's and the pitch's, or an error that says what the header lacks.

    `numeric` are the columns that are known to hold numbers.
    """
    found, chosen = _found(names), []
    header = f"{place}: the header `{', '.join(filter(None, names))[:200]}`"
    for need, either in NEEDS.items():
        fitting = sorted((each for each in found if each.holds in either), key=lambda each: either.index(each.holds))
        if not fitting:
            mend = "Name the columns onset, offset and pitch, or onset_ms, duration_ms and hz, for example."
            raise CsiError(f"{header} names no {need}. {mend}")
        best = max(fitting, key=lambda each: each.certainty)
        twins = [each for each in fitting if each.place != best.place and each[:4] == best[:4]]
        if best.holds == "pitch" and best.certainty == 1:  # beside a `note` of numbers, `note_no` may count the notes
            twins += [each for each in fitting if each.place in numeric and names[each.place].casefold() == "note"]
        if twins:
            raise CsiError(f"{header} has both `{names[best.place]}` and `{names[twins[0].place]}`. Keep one.")
        chosen.append(best)
    stated, bare = sorted(chosen[:2], key=lambda each: not each.unit)
    # Beside `onset` and `onset_sec`, a plain `duration` may well be in beats.
    doubled = any(each.holds == stated.holds and each.certainty == 1 for each in found)
    if stated.unit and not bare.unit and (stated.unit != 1 or doubled):
        mend = f"Add one to `{names[bare.place]}`."
        raise CsiError(f"{header} gives a unit for `{names[stated.place]}`, but not for both times. {mend}")
    return chosen
