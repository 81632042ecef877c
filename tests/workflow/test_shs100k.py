"""SHS100K from a loopback server that behaves as badly as the real one."""

import json

import pytest
from loopback import Reply, serve
from projects import TINY, Project
from toys import write_tune

SPLITS = {"TRAIN": 3, "VAL": 2, "TEST": 3}  # works of 3 tracks each


def made_up_rows():
    works = iter(range(8))
    return {
        name: [
            (work, version, 'An "open quote', "Ünknown")
            for _, work in zip(range(n), works, strict=False)
            for version in range(3)
        ]
        for name, n in SPLITS.items()
    }


def real_rows(data):
    listed = {}
    for line in (data / "shs100k/list-part.csv").read_text(encoding="utf-8").splitlines():
        _, work, version, title, performer, *_ = line.split(";")
        listed[work, version] = (int(work), int(version), title, performer)
    rows = {}
    for name, count in SPLITS.items():
        works = {}
        for line in (data / f"shs100k/SHS100K-{name}").read_text().splitlines()[100:]:
            if row := listed.get(tuple(line.split())):
                works.setdefault(row[0], []).append(row)
        rows[name] = [row for work in [each for each in works.values() if len(each) >= 3][:count] for row in work[:3]]
    return rows


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_dead_throttled_and_cut_links(tmp_path, request, real):
    """Snakemake downloads in both. Only in one does it go on, since the set's full size calls for dozens of jobs."""
    rows = real_rows(request.getfixturevalue("real_data")) if real else made_up_rows()
    every = [row for part in rows.values() for row in part]
    audio = {
        f"/{work}_{version}.wav": Reply(write_tune(tmp_path / "tune.wav", work, number % 3).read_bytes())
        for number, (work, version, *_) in enumerate(every)
    }
    dead, cut, throttled, blocked = (f"/{work}_{version}.wav" for work, version, *_ in rows["TEST"][:8:2])
    block = Reply(status=403, reason="Sign in to confirm you're not a bot")
    once = {path: [reply, reply, block] for path, reply in audio.items()}  # so a witness finds the whole site blocked
    faults = {
        dead: Reply(status=404),
        cut: Reply(audio[cut].body, cut=True),
        throttled: [Reply(status=429), Reply(status=429), audio[throttled]],
        blocked: block,
    }
    with serve(once | faults) as server:
        lines = [f"{w}\t{v}\t{title}\t{who}\t{server.url(f'/{w}_{v}.wav')}\tTrue\n" for w, v, title, who in every]
        server.routes["/meta/list"] = Reply("".join(lines).encode())
        for name, part in rows.items():
            server.routes[f"/meta/SHS100K-{name}"] = Reply("".join(f"{w}\t{v}\n" for w, v, *_ in part).encode())
        download = {"pause": 0.01, "options": ["--add-headers", "X-Token:s3cret", "--sleep-interval", 0]}
        project = Project(
            tmp_path / "project",
            datasets={"shs100k": {"kind": "shs100k", "url": server.url("/meta")}},
            train="shs100k",
            models=["2dfm", "toys:Tiny"],
            training=TINY,
            download=download,
        )
        output = project.run(fails=True)
        assert "not a bot" in output
        server.routes |= {path: reply for path, reply in audio.items() if path not in (dead, cut, throttled)}
        targets = [] if real else ["results/data/shs100k/downloaded"]
        output += project.run(*targets)
        assert server.headers[-1]["X-Token"] == "s3cret"
        assert project.pending(*targets) == set()
        project.configure(download=download | {"enabled": False})
        assert "download" not in project.pending()
    if not real:
        project.make()

    assert [(row["tracks"], float(row["coverage"]), row["split"]) for row in project.table()] == [
        ("7", 7 / 9, "official")
    ] * 2
    outcomes = {row["outcome"]: row["videos"] for row in json.loads(project.csi("status", "--json"))["downloads"]}
    assert outcomes == {"ok": 22, "gone": 1, "transient": 1}
    written = [path for path in project.folder.rglob("*") if path.is_file() and path.name != "config.yaml"]
    assert "s3cret" not in output
    assert not [path for path in written if b"s3cret" in path.read_bytes()]
