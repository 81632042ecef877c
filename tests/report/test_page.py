import base64
import re
from html.parser import HTMLParser
from importlib import metadata
from xml.etree import ElementTree

import numpy as np
import pytest

from csi.corpus.tracks import read_catalogue
from csi.planning import places
from csi.report.datasets import DATASET_TABLES
from csi.report.excerpts import write_excerpts
from csi.report.misses import worst_queries
from csi.report.overview import write_chart
from csi.report.page import public, versions, write_page
from csi.report.results import Results
from csi.report.steps import write_study, write_tables


class Page(HTMLParser):
    def __init__(self, config):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        write_tables(config, ["scores"])
        write_tables(config, ["differences"])
        write_chart(config)
        write_tables(config, DATASET_TABLES)
        write_page(config)
        self.source = places.REPORT.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.texts.append(text)

    def drawn_texts(self):
        """Of each SVG, without the spaces at which its lines may break."""
        pictures = (base64.b64decode(link.partition(",")[2]) for link in self.links if "svg+xml" in link)
        return ["".join("".join(ElementTree.fromstring(each).itertext()).split()) for each in pictures]


def test_the_page_holds_everything_and_text_stays_text(made, hostile):
    rows = [{"label": hostile}, {"label": "{encoder}-Dis", "objective": "discover"}]
    kinds = {"table": "scores", "picture": "projection"}
    studies = [
        made.study(name, title=hostile, kind=kind, encoders=["cqtnet"], rows=rows) for name, kind in kinds.items()
    ]
    config = made({"demo": (40, 3)}, title=hostile, studies=studies, seeds=[0, 1])
    write_study(config, "table")
    write_study(config, "picture")
    page = Page(config)
    assert "script" not in page.tags and page.tags.count("img") == 3  # the chart, the study and the curves
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert all(f'id="{link[1:]}"' in page.source for link in page.links if link[0] == "#")
    assert page.texts.count(hostile) == 5  # two titles, and a row's label in the summary and two grids of details
    assert any(text.startswith(f"{hostile} ") and "[" + hostile in text for text in page.texts)  # a query
    for row in made.rows("table"):
        assert f"{float(row['map']):.3f} ± {float(row['map_sd']):.3f}" in page.texts
    assert all(hostile.replace(" ", "") in text for text in page.drawn_texts())
    assert {"Coverage", "Leaks", "Title overlap"} <= set(page.texts)
    assert f"numpy {np.__version__}" in page.source


def test_the_config_is_shown_without_its_secrets(made, undrawn):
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
    rows = [[box.text for box in row] for row in worst_queries(Results(made.plan), cell).table.blocks[0].rows]
    query, rivals, _, rank = rows[0]
    assert (query, int(rank)) == (f"{tracks[worst].columns['title']} [{tracks[worst].track}]", max(ranks))
    assert f"[{tracks[orders[worst][0]].track}]" in rivals.splitlines()[0]
    for _, rivals, _, rank in rows:
        assert len(rivals.splitlines()) == min(3, int(rank) - 1)


def test_the_page_opens_with_the_chart_and_the_differences_of_any_kind_of_model(made, hostile):
    own = {"name": "mine", "encoder": "cqtnet", "objective": "triplet", "discover": {}}
    models = [own | {"sweep": {"triplet.margin": [0.1, 0.2]}}, made.outside(hostile)]
    config = made({"demo": (40, 3)}, models=models, evaluation={"query_seconds": [10]})
    write_excerpts(config)
    page = Page(config)
    assert re.findall('<h2 id="(.*?)"', page.source)[:5] == ["chart", "differences", "scores", "excerpts", "curves"]
    assert page.source.index("<img") < page.source.index('<p class="notice">') and "flatters the winner" in page.source
    chart, excerpts, curves = page.drawn_texts()
    assert hostile.replace(" ", "") in chart and hostile.replace(" ", "") in excerpts
    assert "mine(margin0.2)" in curves and "script" not in curves
    assert hostile in page.texts and "mine (margin 0.1), trained on demo (synthetic), unseen split" in page.texts
    assert "discover: {}" in page.source and "chroma" not in page.source and "outside," not in page.source


def test_a_users_own_keys_are_shown_as_typed():
    args = {"lambda_": 1, "chroma": False, "mask": None, "extra": {}}
    model = {"name": "a", "objective_args": args, "encoder_args": {}, "chroma": False, "discover": {}, "clews": None}
    assert public({"models": [model], "datasets": {"mine_": {"kind": "demo"}}, "lambda_": [1]}) == {
        "models": [{"name": "a", "objective_args": args, "discover": {}}],
        "datasets": {"mine_": {"kind": "demo"}},
        "lambda": [1],
    }


def test_versions_with_and_without_csi_installed(monkeypatch):
    assert {"csi", "pretty-midi", "torch"} <= set(versions()) and "pytest" not in versions()
    others = [each for each in metadata.distributions() if each.name != "csi"]
    monkeypatch.setattr(metadata, "distributions", lambda: others)
    assert versions()["pytest"] == pytest.__version__


def test_the_page_needs_only_the_json_of_a_table(made, undrawn):
    config = made(models=["2dfm", "pickinet"])
    whole = Page(config).source
    for path in places.table("scores")[0].parent.iterdir():
        if path.suffix != ".json":
            path.unlink()
    write_page(config)
    assert places.REPORT.read_text(encoding="utf-8") == whole
    assert '<p class="notice">PiCKINet is a reconstruction' in whole
