"""A password or token in a manifest's `url` reaches no file of a project, and leaves those that the release wrote."""

import json

import pytest
from loopback import Reply, serve, wav
from projects import Project, trainings
from release.specimens import RUNS, stored_project

pytestmark = pytest.mark.slow


def telling(project):
    files = [path for path in project.folder.rglob("*") if path.is_file() and path.name != "signed.csv"]
    return [path for path in files if b"S3CRET" in path.read_bytes() + bytes(path.relative_to(project.folder))]


def test_no_file_or_output_of_a_whole_run_holds_a_secret(tmp_path):
    datasets = {"web": {"kind": "manifest", "path": "signed.csv"}}
    project = Project(tmp_path, datasets=datasets, test=["web"], models=["2dfm"], features={"max_lost": 0.5})
    replies = [*(Reply(wav(3, hertz)) for hertz in (220, 247, 330, 370)), Reply(wav(3, 0)), Reply(status=404)]
    routes = {f"/get?id={number}&X-Amz-Signature=S3CRET-{number}": reply for number, reply in enumerate(replies)}
    with serve(routes) as server:
        urls = [server.url(path).replace("//", "//me:S3CRET-p@") for path in routes]
        rows = "".join(f"w{number // 2 % 2},{url}\n" for number, url in enumerate(urls))
        (tmp_path / "signed.csv").write_text(f"work,url\n{rows}")
        output = project.csi("check") + project.run("--printshellcmds")
    output += project.csi("status") + project.csi("status", "--json") + project.csi("check")
    assert [row["tracks"] for row in project.table()] == ["4"]
    assert "silent" in (tmp_path / "results/data/web/lost.csv").read_text() and "gone" in output
    assert telling(project) == [] and "S3CRET" not in output


def test_what_the_release_wrote_is_cleaned_and_its_downloads_outlast_a_new_token(tmp_path):
    project = stored_project(RUNS / "signed.tar.xz", "signed.yaml", tmp_path)
    catalogue, own = tmp_path / "results/data/web/catalogue.jsonl", tmp_path / "signed.csv"

    def tracks():
        rows = map(json.loads, catalogue.read_text().splitlines()[1:-1])
        return [(row["track"]["track"], row["track"]["path"], row["key"]) for row in rows]

    before = tracks()
    assert len(telling(project)) == 4
    assert "S3CRET" not in project.csi("status") + project.csi("check")
    with serve() as proxy:
        project.configure(download={"options": ["--proxy", proxy.url("")]})
        assert trainings(project.run()) == []
        assert telling(project) == [] and tracks() == before and not proxy.requests
        assert project.pending() == set()

        own.write_text(own.read_text().replace("S3CRET", "S3CRET-new").replace("1900000000", "2000000000"))
        project.run("results/data/web/catalogue.jsonl")
    assert set(proxy.requests) == {"http://media.invalid/gone?token=S3CRET-new-gone"}
    assert telling(project) == [] and tracks() == before
