import json

import pytest
from loopback import Reply, serve, wav
from projects import Project

from csi.corpus.downloading import ledger


@pytest.mark.slow
def test_a_finished_download_of_the_first_release_goes_back_for_what_it_gave_up(tmp_path):
    with serve({"/a.wav": Reply(wav(6))}) as server:
        project = Project(
            tmp_path, datasets={"web": {"kind": "manifest", "path": "web.csv"}}, test="web", models="2dfm"
        )
        (tmp_path / "web.csv").write_text(f"work,url\nw,{server.url('/a.wav')}\nw,{server.url('/b.wav')}\n")
        project.run("results/data/web/downloaded")
        [file] = tmp_path.rglob(ledger.NAME)
        row = json.loads(file.read_text().splitlines()[-1])
        del row["confirmed"]
        failure = {"format": 1, "outcome": "unclear", "message": "All player responses are invalid"}
        with file.open("a") as stream:
            print(json.dumps(row | failure), file=stream)
        server.routes["/b.wav"] = Reply(wav(6))
        project.run("results/data/web/downloaded")
    assert ledger.summary(file.parent) == {"ok": 2}
