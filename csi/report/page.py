"""`report.html`: every result on one page that needs no other file. It shows tables and figures as written."""

import base64
import json
import platform
import re
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml

from csi.models.encoders import FUSED, OUTSIDE
from csi.objectives import OBJECTIVES
from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import FIGURES, USERS_KEYS, Config
from csi.report import curves, figures, misses
from csi.report.datasets import DATASET_TABLES
from csi.report.grids import bands
from csi.report.results import Results
from csi.report.tables import read_table
from csi.settings import to_json
from csi.storage.addresses import without_password
from csi.storage.atomic import write_text

SAY_NOTHING: dict[str, Any] = {"chroma": False, "base": [], "encoders": [], "query_seconds": [], "split": []}
SAY_NOTHING |= {"disjoint": [], "probes": [], "fuse": [], "save_matrix": False, "degrade": []}
CHARTS = {"excerpts": "the length of the query", "robustness": "the degradation of the query"}  # of tables


def public(value: Any, verbatim: bool = False) -> Any:
    """Settings without those that are unset, and addresses without a password or a query, which may hold a token.

    A user's own keys stay as they were typed. So does an objective's empty block, which adds that objective.
    """
    if isinstance(value, dict) and verbatim:
        return {key: public(item, verbatim) for key, item in value.items()}
    if isinstance(value, dict):
        unset = {key for key, item in value.items() if item is None or item == SAY_NOTHING.get(key, {})}
        unset -= {key for key in OBJECTIVES if value.get(key) == {}}
        if value.get("encoder") in (OUTSIDE, FUSED):
            unset |= {"encoder", "objective"}
        kept = {"lambda" if key == "lambda_" else key: item for key, item in value.items() if key not in unset}
        return {key: public(item, key in USERS_KEYS and "name" in value) for key, item in kept.items()}
    if isinstance(value, list):
        return [public(item, verbatim) for item in value]
    return re.sub(r"(://[^?#]*)[?#].*", r"\1", without_password(value)) if isinstance(value, str) else value


def shown_config(plan: Plan) -> str:
    settings = json.loads(to_json(plan.config))
    used = {*plan.needs, *(other for name in plan.needs for other in plan.config.datasets[name].exclude)}
    settings["datasets"] = {name: each for name, each in settings["datasets"].items() if name in used}
    del settings["marks"]  # no key of a config file
    if not plan.config.singing.datasets:
        del settings["singing"]
    if settings["download"]["options"]:
        settings["download"]["options"] = "not shown"  # they may hold passwords and cookies
    return yaml.safe_dump(public(settings), allow_unicode=True, default_flow_style=None, width=110)


def versions() -> dict[str, str]:
    """Of Python, csi and what it depends on. A job's conda environment holds no csi, and is listed whole."""
    installed = {re.sub(r"[_.]", "-", each.name).lower(): each for each in metadata.distributions()}
    names = sorted(installed)
    if "csi" in installed:
        needed = (line for line in installed["csi"].requires or () if "extra ==" not in line)
        names = ["csi", *(re.split(r"[^\w-]", line)[0].replace("_", "-").lower() for line in needed)]
    return {"Python": platform.python_version()} | {
        name: installed[name].version for name in names if name in installed
    }


def embedded(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def shown_picture(path: Path) -> str | None:
    """A figure of which nothing has finished has no file."""
    return embedded(path.read_bytes(), "svg+xml" if path.suffix == ".svg" else "png") if path.exists() else None


def shown_curves(trained: curves.Curves) -> dict[str, Any]:
    def picture(keys: list[str]) -> dict[str, str] | None:
        if not keys:
            return None
        with figures.plain_text():
            source = embedded(figures.as_svg(curves.draw_curves(trained, keys)).encode(), "svg+xml")
        return {"source": source, "shows": ", ".join(map(headings.__getitem__, keys))}

    headings = trained.headings
    first = picture([key for key in headings if key in curves.FIRST])
    others = picture([key for key in headings if key not in curves.FIRST])
    return vars(trained) | {"first": first, "others": others, "notes": curves.curve_notes(trained)}


def shown_study(name: str, title: str, drawn: bool, folder: Path) -> dict[str, Any]:
    if drawn:
        return {"title": title, "picture": shown_picture(places.figure(name, folder)[1])}
    return {"title": title, "table": read_table(name, folder)}


def save_page(results: Results, table_names: list[str], folder: Path, warning: str = "") -> None:
    plan = results.plan
    studies = {
        name: shown_study(name, each.title, each.kind in FIGURES, folder) for name, each in plan.all_studies.items()
    }
    tables = {name: read_table(name, folder) for name in table_names}
    source = files("csi.report").joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = template.render(
        warning=warning,
        bands=bands,
        embedded=embedded,
        notices=[notice for table in tables.values() for notice in table["notices"]],
        chart=shown_picture(places.chart("scores", folder)[-1]) if plan.evaluations else None,
        differences=tables.get("differences"),
        studies=studies,
        scores={name: table for name, table in tables.items() if name not in ("differences", *DATASET_TABLES)},
        charts={
            name: (shown_picture(places.chart(name, folder)[-1]), CHARTS[name]) for name in CHARTS if name in tables
        },
        datasets={name: table for name, table in tables.items() if name in DATASET_TABLES},
        curves=list(map(shown_curves, curves.cover_curves(plan) + curves.singing_curves(plan.singing))),
        misses=misses.misses(results),
        most_models=misses.MODELS,
        config=shown_config(plan),
        versions=versions(),
    )
    write_text(places.page(folder), page)


def write_page(config: Config, folder: Path = places.RESULTS) -> None:
    plan = Plan(config)
    save_page(Results(plan), plan.tables, folder)
