"""The page's file: whether it may be written, how many pairs it holds, and what it says around them."""

import base64
import hashlib
import json
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from csi.cores import cores
from csi.corpus.inputs import as_path
from csi.corpus.outputs import check_output, refusal
from csi.errors import CsiError
from csi.library.columns import SAVED
from csi.library.decisions import Decisions
from csi.library.following import fingerprint_in
from csi.library.pairs import Pair
from csi.storage.atomic import replacing
from csi.storage.tables import printable

Command = Literal["query", "query --hum", "compare", "setlist", "groups"]

MOST_PAIRS = 200  # unless a limit is given
BEGINNING = b'<!DOCTYPE html>\n<html lang="en" data-made-by="csi review">'

log = logging.getLogger(__name__)


class Wording(NamedTuple):
    heading: str
    about: str
    rate: str  # of what the false-match rate is a share
    kept: str = ""  # the pairs that a limit keeps


WORDINGS: dict[Command, Wording] = {
    "query": Wording("Search results from {}", "A is a query, and B is a track of the library.", "a query", "best"),
    "query --hum": Wording(
        "Tunes from {}",
        "A is a hum, and B is the melody that it matched. A MIDI file's notes are played in the key of the hum.",
        "a query",
        "best",
    ),
    "compare": Wording("Two recordings compared", "Listen to both, and decide whether they are one song.", "a pair"),
    "setlist": Wording(
        "Set list of {}",
        "A is a passage of the recording, and B is the track heard in it. A decision holds for that passage alone.",
        "a minute",
        "first",
    ),
    "groups": Wording(
        "Groups of {}",
        "These are the links that made the groups, and the near misses. The most doubtful come first.",
        "a track",
        "most doubtful",
    ),
}


class Page:
    """Made before the slow work, so that a mistake is found early. It is then given its pairs, and written."""

    def __init__(self, command: Command, html: str | Path, limit: int | None = None, force: bool = False) -> None:
        if limit is not None and limit < 1:
            raise CsiError(f"The limit must be at least 1 pair, not {limit}.")
        self.limit, self._is_given = limit or MOST_PAIRS, limit is not None
        self.pairs: list[Pair] = []
        self.total = 0  # of the pairs that were offered
        self.decisions, self.seen = Decisions([]), set[str]()  # the library's, and all changes to them
        self.command, self.path = command, as_path(html)
        if self.path.suffix.lower() not in (".html", ".htm"):
            raise CsiError(f"{self.path} must end in .html.")
        if self.path.is_file() and not force:
            with self.path.open("rb") as file:
                if file.read(len(BEGINNING)) != BEGINNING:
                    raise refusal(self.path, "is no review page")
        check_output(self.path, force=True)  # what is left to check is that a file can be written there

    def expect(self, pairs: int, cause: str) -> None:
        """Before the slow work, ask for a limit if so many pairs may come."""
        if pairs > self.limit and not self._is_given:
            raise CsiError(
                f"{cause}, and a page of more than {MOST_PAIRS} pairs is too large to mail. "
                f"Add --limit {MOST_PAIRS}, or another number of pairs."
            )

    def add(self, pairs: Iterable[Pair], unseen: int = 0) -> None:
        """Past the limit, matches stay and then the best ranks, in the order given. `unseen` were left out already."""
        new = list(map(_with_bits, pairs))
        self.total += len(new) + unseen
        offered = self.pairs + new
        best = sorted(range(len(offered)), key=lambda at: _need(offered[at]))[: self.limit]
        self.pairs = [offered[at] for at in sorted(best)]

    def write(self, subject: Path, model: str, rate: float, library: Path | None = None) -> None:
        """The `subject` is the library, or else the first recording."""
        import jinja2
        from tqdm import tqdm

        from csi.library.review.cards import card
        from csi.library.review.clips import quality_for
        from csi.library.review.rows import Rows

        pairs, total, rows = self.pairs, self.total, Rows(self.pairs, self.decisions)
        quality, wording = quality_for(len(pairs)), WORDINGS[self.command]
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(lambda pair: card(pair, quality, rows), pairs)
            cards = list(tqdm(made, total=len(pairs), unit="pair", disable=None, leave=False))
        left_out = f"This page holds the {wording.kept} {len(pairs):,} of {total:,} pairs. --limit sets that number."
        # A browser keeps all local files' data together. A page that is written again finds its choices by this.
        identity = json.dumps([str(self.path.resolve()), library and str(library.resolve())])
        template = jinja2.Template(
            _source("review.html"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        text = template.render(
            heading=wording.heading.format(printable(subject.resolve().name)),
            about=wording.about,
            hums=self.command == "query --hum",
            left_out=left_out if total > len(pairs) else "",
            method=f"Made by csi {self.command} with the model {model}, at a false-match rate of {100 * rate:g}% "
            f"{wording.rate}. The clips are mono, compressed and brought to one loudness.",
            cards=cards,
            page={
                "id": f"csi-review-{hashlib.sha256(identity.encode()).hexdigest()[:32]}",
                "file": f"{printable(self.path.stem)}-decisions.csv",
                "header": ",".join(SAVED),
                "seen": " ".join(sorted(self.seen)),
            },
            style=_inline("review.css"),
            script=_inline("choices.js", "review.js"),
        )
        with replacing(self.path) as temporary:
            size = temporary.write_bytes(text.encode(errors="replace"))
        log.info("Wrote %s (%.1f MB). Open it in a browser.", self.path, size / 1e6)
        if total > len(pairs):
            log.warning("%s", left_out)
        if silent := sum(not (each["a"]["clip"] and each["b"]["clip"]) for each in cards):
            log.warning("A clip is missing from %d of its %d pairs. The page says why.", silent, len(cards))


def page_for(command: Command, html: str | Path | None, limit: int | None = None, force: bool = False) -> Page | None:
    if html is None and limit is not None:
        raise CsiError("--limit is the most pairs in a review page. Name the page with --html.")
    return None if html is None else Page(command, html, limit, force)


def _with_bits(pair: Pair) -> Pair:
    a, b = map(fingerprint_in, (pair.found.query.own, pair.found.track))
    return replace(pair, a=pair.a._replace(bits=a), b=pair.b._replace(bits=b))


def _need(pair: Pair) -> tuple[bool, bool, int]:
    """Least for the pair that most needs to be heard."""
    is_settled = pair.decided is not None or pair.a.known_as == pair.b.known_as
    return is_settled, pair.match is False, pair.rank or 0


def _source(name: str) -> str:
    return files("csi.library.review").joinpath(name).read_text(encoding="utf-8")


def _inline(*names: str) -> dict[str, str]:
    """With the digest by which the page's Content-Security-Policy allows this text and no other."""
    text = "".join(map(_source, names))
    return {"text": text, "digest": f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"}
