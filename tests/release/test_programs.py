"""What the manual of the latest release shows can still be typed. tests/workflow/ runs today's guides in full."""

import ast
import pkgutil
import re
import shlex
import sys
from pathlib import Path

import pytest
import snakemake.cli
from test_manual import keys_of

from csi.cli.main import build_parser, parse
from csi.objectives import OBJECTIVES, settings_class
from csi.planning.plan import load_plan
from csi.planning.schema import Config, Study, SungStudy
from csi.settings import Training
from csi.singing.settings import SungTraining

SECTIONS = dict(re.findall(r"(?s)## (\S+)\n(.*?)(?=\n## |\Z)", (Path(__file__).parent / "manual.md").read_text()))
GUIDES = {name: blocks for name, text in SECTIONS.items() if (blocks := re.findall(r"(?s)```(\w+)\n(.*?)```", text))}


def assert_parses(words, monkeypatch):
    if words[1] == "run":
        assert not snakemake.cli.get_argument_parser().parse_known_args(words[2:])[1]
    else:
        monkeypatch.setattr(sys, "argv", words)
        parse(build_parser())


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_parse_its_configs_plan_and_its_names_exist(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("covers").mkdir()
    Path("theirs.npy").touch()
    for language, text in GUIDES[guide]:
        named = re.match(r"# (\S+)\n", text)
        file = Path(named[1] if named else "config.yaml")
        if language == "sh":
            for line in re.findall(r"(?m)^csi [^&>\n]*", text):
                assert_parses(shlex.split(line, comments=True), monkeypatch)
        elif language == "yaml":
            file.write_text(text if named else file.read_text() + text)
            plan = load_plan(file)
            assert plan.runs or plan.singing.runs
        else:
            if named:
                file.write_text(text)
            used = (ast.unparse(node) for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute))
            assert all(callable(pkgutil.resolve_name(name)) for name in used if name.startswith("csi."))


def test_each_command_keeps_its_options():
    [commands] = (each.choices for each in build_parser()._actions if each.choices)
    rows = re.findall(r"(?m)^\| `(\w+)[^|]*\|([^|]*)\|$", SECTIONS["Commands"])
    assert len(rows) == 18
    for command, options in rows:
        assert set(options.replace("`", "").split()) <= commands[command]._option_string_actions.keys(), command


def test_each_key_of_the_config_and_each_python_name_remains():
    sections = Config, Study, SungStudy, Training, SungTraining, *map(settings_class, OBJECTIVES)
    assert set(SECTIONS["Keys"].split()) <= set().union(*map(keys_of, sections))
    assert all(callable(pkgutil.resolve_name(name)) for name in SECTIONS["Names"].split())
