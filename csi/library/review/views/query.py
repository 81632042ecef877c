"""Each query with its verdict, and its candidates under it."""

from typing import Any

from csi.corpus.tracks import grouped
from csi.library.naming import name_of
from csi.library.review.cards import Card, Cards, Verdict
from csi.library.review.findings import Findings
from csi.library.review.words import counted


def _verdict(answers: list[bool | None], problem: str) -> Verdict:
    if problem:
        return Verdict("Not searched", "doubt")
    if any(answers):
        return Verdict(counted(answers.count(True), "match"), "yes")
    return Verdict("No verdict", "doubt") if None in answers else Verdict("No match", "no")


def arrange(findings: Findings, cards: list[Card], maker: Cards) -> dict[str, Any]:
    """Candidates that do not match are folded away, unless there is nothing better."""
    cards_of = grouped(cards, lambda card: name_of(card.pair.a.track))
    left_out_of = grouped(findings.left_out, lambda each: name_of(each.a))
    queries = []
    for name, (track, problem, note) in findings.queries.items():
        own, left_out = cards_of.get(name, []), left_out_of.get(name, [])
        shown = [card for card in own if card.pair.same is not False] or own[:1]
        unheard = [maker.rows.title(each.b, each.tags) for each in left_out if each.same]
        queries.append(
            {
                "name": maker.rows.label(track),
                "problem": problem,
                "note": note,
                "verdict": _verdict([*(card.pair.same for card in own), *(each.same for each in left_out)], problem),
                "matches": [card.sides[1]["title"] for card in own if card.pair.same] + unheard,
                "unheard": unheard,
                "left_out": len(left_out),
                "shown": shown,
                "folded": [card for card in own if not any(card is each for each in shown)],
            }
        )
    return {"queries": queries}
