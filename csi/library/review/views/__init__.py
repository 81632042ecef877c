"""A view for each question. Its `arrange` gives its template what that needs besides the cards."""

from collections.abc import Callable
from typing import Any, NamedTuple

from csi.library.review.cards import Card, Cards, Style
from csi.library.review.findings import Findings
from csi.library.review.views import groups, query, setlist


class View(NamedTuple):
    template: str
    rate_of: str  # of what the false-match rate is a share
    style: Style
    arrange: Callable[[Findings, list[Card], Cards], dict[str, Any]] = lambda *_: {}
    noun: str = "pair"  # what a card is called


VIEWS = {
    "query": View("query.html", "a query", Style(("Query", "Track")), query.arrange),
    "query --hum": View("query.html", "a query", Style(("Hum", "Tune")), query.arrange),
    "compare": View("compare.html", "a pair", Style(every_passage=True)),
    "setlist": View("setlist.html", "a minute", Style(("Recording", "Track")), setlist.arrange, "row"),
    "groups": View("groups.html", "a track", Style(), groups.arrange),
}
