"""`csi status` as people read it: no line is wider than a screen, and the sum of it all comes last."""

from collections import Counter
from collections.abc import Iterator

from csi.cli.printing import print_fitted, print_sections
from csi.storage.tables import Record

WIDTH = 100
LONGEST_NAME = 42  # leaves room for a model, a state and a score


def short_names(runs: list[str]) -> dict[str, str]:
    """A long name has `*` for its middle, as a shell takes it. What is left tells it from the others."""

    def shortened(name: str) -> str:
        if len(name) <= LONGEST_NAME:
            return name
        head, seed, rest = name.partition(".seed")
        number, _, settings = rest.partition(".")
        tail = f"{seed}{number}.*.{settings.rpartition('.')[2]}" if "." in settings else seed + rest
        room = max(8, LONGEST_NAME - len(tail))
        return head + tail if len(head) <= room else f"{head[: room - 1]}*{tail}"

    uses = Counter(map(shortened, runs))
    return {name: shortened(name) if uses[shortened(name)] == 1 else name for name in runs}


def duration(hours: float) -> str:
    if hours >= 48:
        return f"{hours / 24:,.1f} days"
    if hours >= 1.5:
        return f"{hours:.1f} hours"
    return f"{round(60 * hours)} minutes" if 60 * hours >= 1.5 else "a minute"


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def _run_rows(runs: list[Record], names: dict[str, str]) -> Iterator[Record]:
    """A run's further test sets have lines of their own."""
    for run in runs:
        first = {"run": names[run["run"]], "state": run["state"], "model": run["model"]}
        sets = Counter(test.partition(".")[0] for test in run["map"])
        if not run["map"]:
            yield first
        for number, (test, score) in enumerate(run["map"].items()):
            dataset = test.partition(".")[0]
            called = test.removesuffix("-test") if sets[dataset] > 1 else dataset
            yield ({} if number else first) | {"MAP": "none" if score is None else f"{score:.3f}", "on": called}


def _summary(summary: Record, stages: list[Record]) -> str:
    done, runs = summary["done"], summary["runs"]
    said = f"{done} of {runs} {'run is' if runs == 1 else 'runs are'} done."
    if stages or done < runs:
        return f"{said} Time left: about {duration(summary['hours_left'])}."
    return f"{said} Scores still to come: {summary['unscored']}." if summary["unscored"] else said


def print_status(sections: dict[str, list[Record]], as_json: bool) -> None:
    if as_json:
        print_sections(sections, as_json)
        return
    runs, stages = sections["runs"], sections["time_left"]
    names = short_names([run["run"] for run in runs])

    def with_short_name(log: str) -> str:
        name = max((name for name in names if f"/{name}." in log), key=len, default="")
        return log.replace(name, names[name]) if name else log

    shown = {
        **{name.capitalize(): sections[name] for name in ("datasets", "downloads", "lost")},
        "Runs": list(_run_rows(runs, names)),
        "Unfinished runs": [
            {"run": names[run["run"]], "time": duration(run["hours_left"] or 0), "last line of its log": run["detail"]}
            for run in runs
            if run["state"] == "unfinished"
        ],
        "Failures": [failure | {"log": with_short_name(failure["log"])} for failure in sections["failures"]],
        "Time left": [
            {"stage": each["stage"], "left": counted(each["left"], each["unit"])}
            | {"time": duration(each["hours"]), "basis": each["basis"]}
            for each in stages
        ],
    }
    for title, records in shown.items():
        if records:
            print(f"{title}:")
            print_fitted(records, WIDTH)
            print()
    print(_summary(sections["summary"][0], stages))
