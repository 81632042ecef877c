from html.parser import HTMLParser
from importlib import metadata

import numpy as np
import pytest

from csi.corpus.tracks import read_catalogue
from csi.planning import places
from csi.report.curves import HEIGHT, WIDTH, chart
from csi.report.datasets import write_dataset_tables
from csi.report.differences import write_differences
from csi.report.misses import worst_queries
from csi.report.page import versions, write_page
from csi.report.projection import write_figure
from csi.report.results import Results
from csi.report.scores import write_scores
from csi.report.studies import write_study


class Page(HTMLParser):
    def __init__(self, config):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        write_scores(config)
        write_differences(config)
        write_dataset_tables(config)
        write_page(config)
        self.source = places.REPORT.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_holds_everything_and_text_stays_text(made, hostile):
    rows = [{"label": hostile}, {"label": "{encoder}-Dis", "objective": "discover"}]
    kinds = {"table": "scores", "picture": "projection"}
    studies = [
        made.study(name, title=hostile, kind=kind, encoders=["cqtnet"], rows=rows) for name, kind in kinds.items()
    ]
    config = made({"demo": (40, 3)}, title=hostile, studies=studies, seeds=[0, 1])
    write_study(config, "table")
    write_figure(config, "picture")
    page = Page(config)
    assert "script" not in page.tags and page.tags.count("img") == 1
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert all(f'id="{link[1:]}"' in page.source for link in page.links if link[0] == "#")
    assert page.texts.count(hostile) == 3  # two titles and a row's label
    assert any(text.startswith(f"{hostile} ") and "[" + hostile in text for text in page.texts)  # a query
    for row in made.rows("table"):
        assert f"{float(row['map']):.3f} ± {float(row['map_sd']):.3f}" in page.texts
    assert page.tags.count("polyline") == 2 * 2 * 2  # models, seeds, charts
    assert {"Coverage", "Leaks", "Title overlap"} <= set(page.texts)
    assert f"numpy {np.__version__}" in page.source


def test_the_config_is_shown_without_its_secrets(made):
    datasets = {"covers80": {"kind": "covers80", "url": "https://me:s3cret@example.org/c.tgz?token=s3cret"}}
    download = {"options": ["--username", "me", "--password", "s3cret"]}
    rest = {"train": None, "test": ["covers80"], "models": ["2dfm"], "discover": {"factors": []}}
    page = Page(made(datasets=datasets, download=download, **rest))
    assert "factors: []" in page.source
    assert "s3cret" not in page.source and "example.org/c.tgz" in page.source
    assert "Nothing was trained" in page.source


def test_the_worst_query_and_its_rival_match_a_plain_search(made):
    made({"demo": (200, 2)}, models=["cqtnet-dis"])
    [cell] = made.plan.cells
    tracks = [e.track for e in read_catalogue(places.catalogue("demo")) if e.parts["unseen"] == "test"]
    vectors = np.load(places.embeddings(cell.runs[0], "demo.unseen-test"))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    orders = [[at for at in np.argsort(-vectors @ vector) if at != row] for row, vector in enumerate(vectors)]
    ranks = [order.index(row ^ 1) + 1 for row, order in enumerate(orders)]
    worst = int(np.argmax(ranks))
    query, rivals, _, rank = worst_queries(Results(made.plan), cell).rows[0]
    assert (query, int(rank)) == (f"{tracks[worst].columns['title']} [{tracks[worst].track}]", max(ranks))
    assert f"[{tracks[orders[worst][0]].track}]" in rivals.splitlines()[0]
    for _, rivals, _, rank in worst_queries(Results(made.plan), cell).rows:
        assert len(rivals.splitlines()) == min(3, int(rank) - 1)


def test_a_curve_spans_its_chart_and_marks_the_kept_epoch():
    history = [{"epoch": epoch, "validation": None, "task": value} for epoch, value in enumerate((4.0, 2.0, 3.0), 1)]
    drawn = chart("task", "Task", [{"history": history, "best_epoch": 2}])
    assert drawn.lines == [[(0, 0), (WIDTH / 2, HEIGHT), (WIDTH, HEIGHT / 2)]]
    assert drawn.kept == [(WIDTH / 2, HEIGHT)]
    assert chart("validation", "MAP", [{"history": history, "best_epoch": 3}]) is None


def test_versions_with_and_without_csi_installed(monkeypatch):
    assert {"csi", "pretty-midi", "torch"} <= set(versions()) and "pytest" not in versions()
    others = [each for each in metadata.distributions() if each.name != "csi"]
    monkeypatch.setattr(metadata, "distributions", lambda: others)
    assert versions()["pytest"] == pytest.__version__


def test_the_page_needs_only_the_json_of_a_table(made):
    config = made(models=["2dfm", "pickinet"])
    whole = Page(config).source
    for path in places.table("scores")[0].parent.iterdir():
        if path.suffix != ".json":
            path.unlink()
    write_page(config)
    assert places.REPORT.read_text(encoding="utf-8") == whole
    assert '<p class="notice">PiCKINet is a reconstruction' in whole
