"""Names, files and passwords as people have them, through the whole workflow."""

import base64
import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from loopback import Reply, serve
from projects import TINY, Project
from toys import tune_folder, write_tune

from csi.storage.tables import unguarded

pytestmark = pytest.mark.slow

WORKS = ["001", "None", 'It\'s {a} "hit" $HOME `id`', "夜に駆ける", "أغنية ~ 100%", "=SUM(1,2); <b>x & #y_z\\", "-rf *"]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [{name: unguarded(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def test_any_name_stray_files_clips_single_versions_and_a_recording_filed_twice(tmp_path):
    odd = 'l\'été "{2}" $x 歌 [a]'
    songs, expected = tmp_path / f"songs {odd}", {}
    for number, work in enumerate(WORKS):
        for version, name in enumerate([f"{work}.WAV", f"live {odd}.Flac"]):
            write_tune(songs / work / name, number, version)
            (songs / work / f"._{name}").write_bytes(b"\0\5\26\7" * 99)
            expected[f"{work}/{name}"] = work
        (songs / work / "cover.JPG").write_bytes(b"\xff\xd8\xff" * 99)
    write_tune(songs / "001/clip.wav", 0, 2, seconds=1)
    write_tune(songs / "alone/only.wav", 50, 0)
    shutil.copy(songs / "None/None.WAV", songs / "001/misfiled.wav")
    shutil.copy(songs / "001/001.WAV", songs / os.fsdecode(b"001/caf\xe9\ncopy.wav"))
    expected |= {"001/clip.wav": "001", "001/misfiled.wav": "001", "001/caf%E9%0Acopy.wav": "001"}
    project = Project(
        tmp_path / f"project {odd}",
        datasets={"мои": {"kind": "folder", "path": str(songs)}},
        train="мои",
        test="мои:all",
        models=["2dfm", {"name": f"<i>{odd}", "encoder": "cqtnet-dis"}],
        training=TINY | {"epochs": 1, "width": 0.125, "crops": [172]},
        paths={"features": f"features {odd}"},
    )
    project.run()

    table = project.table()
    assert [row["model"] for row in table] == ["2dfm", f"<i>{odd}"]
    for row in table:
        assert (row["tracks"], row["queries"], float(row["coverage"])) == ("18", "17", 1)
        [queries] = (project.folder / "results/runs" / row["run"]).glob("*/queries.csv")
        assert {query["track"]: query["work"] for query in rows(queries)} == expected
    assert "001; None" in [leak["works"] for leak in project.table("leaks") if leak["kind"] == "two works"]
    copies = [leak["tracks"] for leak in project.table("leaks") if leak["kind"] == "same recording"]
    assert copies == ["001/001.WAV; 001/caf%E9%0Acopy.wav"]
    page = (project.folder / "results/report.html").read_text(encoding="utf-8")
    assert "test tracks that are one recording" in page
    assert "&lt;i&gt;" in page and "<i>l" not in page and "<b>x" not in page
    assert project.pending() == set()
    assert json.loads(project.csi("status", "--json"))["datasets"][0]["cqt"] == 18


def test_passwords_and_cookies_reach_the_server_and_no_file(tmp_path):
    songs = tune_folder(tmp_path / "covers", range(2), seconds=3)
    for version in range(2):
        (tmp_path / f"covers/list{version + 1}.list").write_text(f"w00/v{version}\nw01/v{version}\n")
    archive = Path(shutil.make_archive(tmp_path / "covers", "gztar", tmp_path / "covers")).read_bytes()
    (tmp_path / "cookies.txt").write_text("# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tS3CRET-c\n")
    with serve() as server:
        videos = [server.url(f"/{name}.wav") for name in ("a", "b", "c", "gone")]
        server.routes |= {url: Reply(song.read_bytes()) for url, song in zip(videos[:3], songs, strict=False)}
        mirror = server.url("/covers.tgz?token=S3CRET-t").replace("//", "//me:S3CRET-u@")
        datasets = {"mirrored": {"kind": "covers80", "url": mirror}, "web": {"kind": "manifest", "path": "web.csv"}}
        project = Project(tmp_path / "project", datasets=datasets, test=["mirrored", "web"], models="2dfm")
        (project.folder / "web.csv").write_text(
            "work,url\n" + "".join(f"{at // 2},{url}\n" for at, url in enumerate(videos))
        )
        proxy = server.url("").replace("//", "//me:S3CRET-p@")  # the server is its own proxy
        options = {"options": ["--proxy", proxy, "--cookies", str(tmp_path / "cookies.txt")]}
        given = ["--printshellcmds", "--config", f"download={json.dumps(options)}"]
        output = project.run(*given, fails=True)
        assert "Cannot fetch http://127.0.0.1" in output
        server.routes["/covers.tgz?token=S3CRET-t"] = Reply(archive)
        output += project.run(*given) + project.csi("status") + project.csi("check")

    sent = {f"{name}: {value}" for headers in server.headers for name, value in headers.items()}
    url_login, proxy_login = (base64.b64encode(f"me:S3CRET-{each}".encode()).decode() for each in "up")
    assert sent >= {f"Authorization: Basic {url_login}", f"Proxy-Authorization: Basic {proxy_login}"}
    assert "Cookie: id=S3CRET-c" in sent
    assert [row["tracks"] for row in project.table()] == ["4", "3"]
    assert "S3CRET" not in output
    written = [path for path in project.folder.rglob("*") if path.is_file() and path.name != "config.yaml"]
    assert not [path for path in written if b"S3CRET" in path.read_bytes()]
