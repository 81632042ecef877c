"""The manual's reference against the code, and its links against its pages."""

import argparse
import re
import typing
from dataclasses import fields, is_dataclass

import pytest
import yaml
from projects import ROOT

import csi
from csi.cli.main import build_parser
from csi.corpus.sources import KINDS
from csi.library import columns
from csi.library.indexing import COUNTS
from csi.models.encoders import ENCODERS
from csi.objectives import OBJECTIVES, settings_class
from csi.planning import schema
from csi.settings import Training, from_plain
from csi.singing.settings import SungTraining

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def reference(*names):
    return "\n".join((ROOT / "docs" / "reference" / f"{name}.md").read_text() for name in names)


def quoted(text):
    """The words that stand as code."""
    return {word for span in re.findall(r"`([^`\n]+)`", text) for word in re.findall(r"[\w-]+", span)}


def test_each_command_is_listed_with_exactly_its_options():
    [commands] = (each for each in build_parser()._actions if isinstance(each, argparse._SubParsersAction))
    actual = {
        name: {each.option_strings[-1] for each in parser._actions if each.option_strings} - {"--help"}
        for name, parser in commands.choices.items()
    }
    rows = re.findall(r"(?m)^\| `(\w+)[^|]*\|[^|]*\|([^|]*)\|$", reference("commands"))
    assert {name: quoted(options) for name, options in rows} == actual


def test_each_public_name_is_listed():
    assert set(re.findall(r"`csi\.(\w+)`", reference("commands"))) == set(csi.__all__)


def keys_of(kind):
    if is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return {key for each in fields(kind) for key in (each.name.rstrip("_"), *keys_of(hints[each.name]))}
    return {key for inner in typing.get_args(kind) for key in keys_of(inner)}


def test_each_key_of_the_config_is_explained():
    sections = schema.Config, Training, SungTraining, *map(settings_class, OBJECTIVES)
    keys = set().union(*map(keys_of, sections), *KINDS.values(), OBJECTIVES, ENCODERS) - {
        "starter-v1",
        "marks",
        "named",
        "extractors",
    }
    assert (
        keys - quoted(reference("configuration", "data", "features", "models", "scores", "discover", "singing"))
        == set()
    )


def test_the_stated_defaults_are_the_codes():
    table = reference("configuration").partition("## Training")[2].partition("\n## ")[0]
    stated = {key: yaml.safe_load(value) for key, value in re.findall(r"(?m)^\| `(\w+)` \| `?([^|`]+)`? \|", table)}
    rates = {key: float(stated[key]) for key in ("learning_rate", "weight_decay")}
    assert len(stated) == len(fields(Training)) and from_plain(Training, stated | rates) == Training()

    rows = re.findall(r"(?m)^\| `(\w+)` \|.*\| (`\w+: .*) \|$", reference("models"))
    for name, text in [*rows, ("discover", reference("discover").partition("Two settings")[0])]:
        for key, value in re.findall(r"`(\w+): ([^`]+)`", text):
            default = getattr(settings_class(name)(), key)
            assert type(default)(yaml.safe_load(value)) == default, key


def test_each_column_and_count_of_a_library_is_explained():
    named = {*columns.HUM_HIT, *columns.SETLIST, *columns.LIST, *COUNTS}
    assert named - quoted(reference("library")) == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_each_page_that_the_code_names_exists_and_the_readme_lists_all():
    sources = [ROOT / "config.yaml", *(ROOT / "csi").rglob("*.py"), *(ROOT / "workflow").rglob("*.yaml")]
    named = {name for source in sources for name in re.findall(r"docs/[\w/-]+\.md", source.read_text())}
    listed = set(re.findall(r"docs/[\w/-]+\.md", PAGES[0].read_text()))
    assert named <= listed == {str(page.relative_to(ROOT)) for page in PAGES[2:]}
