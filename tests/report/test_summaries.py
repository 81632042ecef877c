"""A study's `.tex`, held against its CSV."""

import re

import numpy as np
import pytest
from browser import chromium
from typesetting import compiled

from csi.planning import places
from csi.report import results
from csi.report.datasets import DATASET_TABLES
from csi.report.overview import write_chart
from csi.report.page import write_page
from csi.report.steps import write_study, write_tables

SEVEN = [f"discover-table{number}" for number in range(1, 8)]
PAIR = [{"label": "{encoder}"}, {"label": "{encoder}-Dis", "objective": "discover"}]
METRICS = [r"MAP$\uparrow$", r"P@10$\uparrow$", r"MR1$\downarrow$"]


def lines_of(made, name):
    """The rows of the tabular, each as its cells."""
    lines = [line for line in made.text(name, "tex").splitlines() if line.endswith(r"\\") and line[0] != "%"]
    return [[cell.strip() for cell in re.split(r"(?<!\\)&", line[:-2])] for line in lines]


def floated(names):
    return "\n".join(rf"\begin{{table}}[h]\input{{results/tables/{name}}}\end{{table}}\clearpage" for name in names)


def works_of(made, cell):
    return np.unique([entry.track.work for entry in results.Results(made.plan).scored(cell)], return_inverse=True)[1]


def collapse(made, cell):
    made.score(cell.runs[0], cell.holdout, 1 + 0.02 * np.eye(16)[works_of(made, cell) % 16])


def the_papers(made, monkeypatch, studies, **config):
    monkeypatch.setitem(results.PAPER_TRACKS, "shs100k", range(400, 1000))
    sizes = {"shs100k": (100, 4), "covers80": (80, 2), "demo": (100, 4)}
    made(sizes, train="shs100k", test=["shs100k", "covers80"], collection="demo", studies=studies, **config)


def test_a_document_inputs_all_seven_tables(made, monkeypatch):
    the_papers(made, monkeypatch, [SEVEN[0], *({"name": name, "encoders": ["cqtnet"]} for name in SEVEN[1:])])
    for name in SEVEN:
        write_study(made.config, name)
        body = "".join(line for line in made.text(name, "tex").splitlines() if line[0] != "%")
        assert body.startswith(r"\begin{tabular}") and body.endswith(r"\end{tabular}%") and body.count(r"\begin") == 1
    assert "Overfull" not in compiled(made.folder, floated(SEVEN), "booktabs")


def test_table_4_has_the_papers_shape_and_the_numbers_of_its_csv(made, monkeypatch):
    the_papers(made, monkeypatch, ["discover-table4"])
    write_study(made.config, "discover-table4")
    sets, metrics, *rows = lines_of(made, "discover-table4")
    assert sets == ["", *(rf"\multicolumn{{3}}{{c}}{{{name}}}" for name in ("shs100k", "covers80", "demo (synthetic)"))]
    assert metrics == ["Model", *METRICS * 3]
    names = [(base, model) for base in ("TPPNet", "CQTNet") for model in (f"{base}-Dis", "w/o KDM", "w/o GADM", base)]
    assert [row[0] for row in rows] == [model for _, model in names]
    details = made.rows("discover-table4")
    assert any(each["published_map"] for each in details)
    for (base, model), row in zip(names, rows, strict=True):
        expected = []
        for test in ("shs100k", "covers80", "demo"):
            rivals = [each for each in details if (each["base"], each["test"]) == (base, test)]
            [own] = [each for each in rivals if each["model"] == model]
            for key, digits, best in (("map", 3, max), ("p10", 3, max), ("mr1", 2, min)):
                text = f"{float(own[key]):.{digits}f}"
                if float(text) == best(round(float(each[key]), digits) for each in rivals):
                    text = rf"\textbf{{{text}}}"
                if key == "map" and own["gain"] and float(own["gain"]) > 0 and float(own["gain_p"]) < 0.05:
                    text += r"\rlap{$^{*}$}"
                expected.append(text)
        assert [re.sub(r"\\rlap\{\$\^\{\\dagger\}\$\}", "", cell) for cell in row[1:]] == expected
    assert any("*" in cell for row in rows for cell in row)


def test_a_failed_run_is_marked_and_no_gain_over_it_is(made):
    made({"demo": (400, 4)}, studies=[made.study("pair", title="Pair", encoders=["cqtnet"], rows=PAIR)])
    write_study(made.config, "pair")
    assert lines_of(made, "pair")[-1][1].endswith(r"\rlap{$^{*}$}")
    base = made.plan.studies["pair"].cells[0]
    made.score(
        base.runs[0],
        base.holdout,
        np.random.default_rng(0).normal(size=(len(results.Results(made.plan).scored(base)), 10)),
    )
    write_study(made.config, "pair")
    *_, failed, other = lines_of(made, "pair")
    assert re.fullmatch(r"0\.\d+\\rlap\{\$\^\{\\dagger\}\$\}", failed[1]) and "rlap" not in other[1]
    assert float(made.rows("pair")[1]["gain_p"]) < 0.001


def test_a_significant_loss_has_no_mark(made):
    rows = [{"label": "Plain", "objective": "classification"}]
    study = {"name": made.study("less", title="Less", rows=rows), "base": "mine"}
    made({"demo": (400, 4)}, models=[{"name": "mine", "encoder": "cqtnet", "objective": "triplet"}], studies=[study])
    [cell] = made.plan.studies["less"].cells
    works = works_of(made, cell)
    made.score(cell.base[0], cell.holdout, np.eye(works.max() + 1)[works])
    write_study(made.config, "less")
    assert float(made.rows("less")[0]["gain_high"]) < 0 and "rlap" not in made.text("less", "tex")


@pytest.mark.parametrize(("tests", "stacked"), [(["demo"], False), (["demo", "covers80", "other"], True)])
def test_scenarios_stand_across_while_they_fit(made, tests, stacked):
    scenarios = [{"split": "unseen"}, {"split": "seen"}]
    study = made.study("both", title="Both", encoders=["cqtnet"], scenarios=scenarios, rows=PAIR)
    made({"covers80": (20, 2), "other": (10, 2)}, datasets={"other": {"kind": "demo"}}, test=tests, studies=[study])
    write_study(made.config, "both")
    rows = lines_of(made, "both")
    numbers = [row for row in rows if row[0].startswith("CQTNet")]
    assert [len(row) for row in numbers] == ([10] * 4 if stacked else [7] * 2)
    assert [word for row in rows for word in re.findall(r"(\w+) split", " ".join(row))] == ["unseen", "seen"]
    found = [re.search(r"\d\.\d+", cell)[0] for row in numbers for cell in row[1::3]]
    assert sorted(found) == sorted(f"{float(row['map']):.3f}" for row in made.rows("both"))


def test_a_study_with_no_numbers_is_still_a_table(made):
    write_study(made(studies=["discover-table3"]), "discover-table3")
    assert lines_of(made, "discover-table3")[-1] == ["PiCKINet-Dis", *"\N{EN DASH}" * 6]
    compiled(made.folder, floated(["discover-table3"]), "booktabs")


def test_names_stay_text_and_namesakes_keep_their_rows(made, hostile):
    rows = [{"label": hostile}, {"label": hostile, "objective": "discover"}, {"label": r"[x] \input{missing}"}]
    study = made.study("odd", title=hostile + "\n\\input{missing}", encoders=["cqtnet"], rows=rows)
    write_study(made(datasets={"my_set": {"kind": "demo"}}, train="my_set", studies=[study]), "odd")
    assert [len(row) for row in lines_of(made, "odd")[2:]] == [5] * 3
    compiled(made.folder, floated(["odd"]), "booktabs")


@pytest.mark.slow
def test_the_page_fits_a_laptops_screen(made, monkeypatch):
    names = ["discover-table1", "discover-table2", "discover-table4", "controls", "probes"]
    studies = [names[0], *({"name": name, "encoders": ["cqtnet"]} for name in names[1:])]
    the_papers(made, monkeypatch, studies, seeds=[0, 1])
    for name in ("discover-table4", "controls"):
        collapse(made, made.plan.studies[name].cells[3])
    for name in names:
        write_study(made.config, name)
    write_tables(made.config, ["scores", *DATASET_TABLES])
    for write in (write_chart, write_page):
        write(made.config)
    with chromium(made.folder) as driver:
        driver.set_window_size(1366, 768)
        driver.get(places.REPORT.absolute().as_uri())
        too_wide = """return [document.documentElement, ...document.querySelectorAll(".scroll")]
            .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.innerText.slice(0, 200))"""
        assert driver.execute_script("return innerWidth") <= 1366 and driver.execute_script(too_wide) == []
