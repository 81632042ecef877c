"""The page's file: whether it may be written, how many pairs it holds, and what all views have in common."""

import base64
import hashlib
import json
import logging
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any, Literal

from csi.cores import cores
from csi.corpus.inputs import as_path
from csi.corpus.outputs import check_output, refusal
from csi.errors import CsiError
from csi.library.columns import SAVED
from csi.library.review import words
from csi.library.review.findings import Findings
from csi.storage.atomic import replacing
from csi.storage.tables import printable

Command = Literal["query", "query --hum", "compare", "setlist", "groups"]

MOST_PAIRS = 200  # unless a limit is given
BEGINNING = b'<!DOCTYPE html>\n<html lang="en" data-made-by="csi review">'

log = logging.getLogger(__name__)


class Page(Findings):
    """Made before the slow work, so that a mistake is found early. It is then given its findings, and written."""

    def __init__(self, command: Command, html: str | Path, limit: int | None = None, force: bool = False) -> None:
        if limit is not None and limit < 1:
            raise CsiError(f"The limit must be at least 1 pair, not {limit}.")
        super().__init__(limit or MOST_PAIRS)
        self.command, self.path, self._is_given = command, as_path(html), limit is not None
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

    def write(self, model: str, by_chance: bool, rate: float, library: Path | None = None) -> None:
        """With `by_chance`, the model's scores stand for chances. Otherwise they are similarities."""
        import jinja2
        from tqdm import tqdm

        from csi.library.review.cards import Cards
        from csi.library.review.clips import quality_for
        from csi.library.review.rows import Rows
        from csi.library.review.views import VIEWS

        view, rows = VIEWS[self.command], Rows(self.tracks(), self.namesakes, self.decisions)
        maker = Cards(view.style, quality_for(len(self.pairs)), rows, by_chance, rate)
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(maker.of, self.pairs)
            cards = list(tqdm(made, total=len(self.pairs), unit="pair", disable=None, leave=False))
        name = printable(library.resolve().name) if library else "LIBRARY"
        templates = jinja2.Environment(
            loader=jinja2.FunctionLoader(_source), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        templates.filters |= {"clock": words.clock, "counted": words.counted}
        text = templates.get_template(view.template).render(
            view.arrange(self, cards, maker),
            view=view,
            command=self.command,
            library=library and name,
            model=model,
            rate=f"{100 * rate:g}%",
            by_chance=by_chance,
            cards=cards,
            next_number=count(1).__next__,
            left_out=self._left_out_in_words(),
            page=self._for_the_script(library, name) | {"noun": view.noun, "decided": rows.decided_around(self.pairs)},
            style=_inline("review.css"),
            script=_inline("choices.js", "listening.js", "moving.js", "deciding.js", "controls.js"),
        )
        with replacing(self.path) as temporary:
            size = temporary.write_bytes(text.encode(errors="replace"))
        log.info("Wrote %s (%.1f MB). Open it in a browser.", self.path, size / 1e6)
        if self.left_out:
            log.warning("%s", self._left_out_in_words())
        if silent := sum(any(side["problem"] for side in each.sides) for each in cards):
            log.warning("A clip is missing from %d of its %d pairs. The page says why.", silent, len(cards))

    def _for_the_script(self, library: Path | None, name: str) -> dict[str, Any]:
        # A browser keeps all local files' data together. A page that is written again finds its choices by this.
        identity = json.dumps([str(self.path.resolve()), library and str(library.resolve())])
        return {
            "id": f"csi-review-{hashlib.sha256(identity.encode()).hexdigest()[:32]}",
            "file": re.sub(r"[^\w.-]", "-", f"{printable(self.path.stem)}-decisions"),  # so that a shell takes it
            "command": f"csi decide {shlex.quote(f'./{name}' if name.startswith('-') else name)}",
            "header": ",".join(SAVED),
            "seen": " ".join(sorted(self.seen)),
        }

    def _left_out_in_words(self) -> str:
        if not self.left_out:
            return ""
        matches = sum(each.same is True for each in self.left_out)
        unjudged = sum(each.same is None for each in self.left_out)
        counts = {"match": matches, "non-match": len(self.left_out) - matches - unjudged, "weaker pair": unjudged}
        what = " and ".join(words.counted(number, noun) for noun, number in counts.items() if number)
        return (
            f"This page has room for {len(self.pairs):,} of {len(self.pairs) + len(self.left_out):,} pairs, "
            f"and leaves out {what}. A higher --limit shows more."
        )


def page_for(command: Command, html: str | Path | None, limit: int | None = None, force: bool = False) -> Page | None:
    if html is None and limit is not None:
        raise CsiError("--limit is the most pairs in a review page. Name the page with --html.")
    return None if html is None else Page(command, html, limit, force)


def _source(name: str) -> str:
    return files("csi.library.review").joinpath("web", name).read_text(encoding="utf-8")


def _inline(*names: str) -> dict[str, str]:
    """With the digest by which the page's Content-Security-Policy allows this text and no other."""
    text = "".join(map(_source, names))
    return {"text": text, "digest": f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"}
