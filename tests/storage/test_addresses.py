"""What is left of an address in a file that we write."""

import random
import string
from urllib.parse import quote

import pytest

from csi.storage.addresses import masked, masked_cell, masked_message, secrets_of, without_credentials

SIGNED = [
    "https://me:{}@host/a.mp3",
    "https://{}@host/a.mp3",
    "https://host/a.mp3?token={}",
    "https://host/a.mp3?API_KEY={}",
    "https://host/a.mp3#access_token={}",
    "https://host/a.mp3;jsessionid={}",
    "https://host/exp=19~hmac={}/a.mp3",
    "https://host/get?id=1&X-Amz-Date={0}&X-Amz-Credential={0}&X-Amz-Signature={0}",
    "https://host/a.mp3?Expires={0}&Signature={0}&Key-Pair-Id={0}",
    "https://host/a.mp3?sv=2022-11-02&se={0}&sp=r&sig={0}",
]
UNKNOWN = ["https://host/a.mp3?k={}", "https://host/a.mp3?{}", "https://host/a#{}", "https://host/?file=/a%3Fk%3D{}"]


def tokens(count):
    draw = random.Random(0)
    return [quote("".join(draw.choices(string.printable, k=12)), safe="") for _ in range(count)]


@pytest.mark.parametrize("form", SIGNED + UNKNOWN)
def test_nothing_of_a_token_is_left(form):
    [shown] = {masked(form.format(token)) for token in tokens(50)}
    assert "***" in shown and masked(shown) == shown and not secrets_of(shown)
    assert masked_message(f"Cannot get {form.format('S3CRET')} today") == f"Cannot get {shown} today"
    assert any("S3CRET" in each for each in secrets_of(form.format("S3CRET")))


@pytest.mark.parametrize("form", SIGNED)
def test_a_renewed_address_means_the_same(form):
    assert len({without_credentials(form.format(token)) for token in tokens(50)}) == 1
    assert "S3CRET" not in masked_cell(f"See {form.format('S3CRET')}")


@pytest.mark.parametrize("query", ["id={}", "v={}", "clip={}&token=t", "token=t&author={}", "{}"])
def test_other_parameters_tell_files_apart(query):
    assert len({without_credentials(f"https://host/get?{query.format(value)}") for value in ("1", "2", "b")}) == 3


@pytest.mark.parametrize(
    "url",
    [
        "https://www.youtube.com/watch?v=gORyrU1xQpg&t=30s&list=PLx",
        "https://host:8080/@me/a.mp3?dl=1",
        "https://host/get?id=a-7&format=mp3",
        "https://host/a.mp3?",
        "",
    ],
)
def test_a_harmless_address_stays_as_it_is(url):
    assert masked(url) == without_credentials(url) == url


@pytest.mark.parametrize("password", ["a/b", "a b", "a#b?c", "a@b", "12ab/"])
def test_a_password_need_not_be_escaped(password):
    assert masked(f"https://me:{password}@host:8080/a.mp3") == "https://***@host:8080/a.mp3"


def test_a_link_in_a_users_text_still_works():
    text = "Who? See https://host/search?q=my+song#top, or write to me@host"
    assert masked_cell(text) == text


@pytest.mark.parametrize(
    "url",
    [
        "https://host/a?id=7;token=SECRET",
        "https://host/a?SECRETabc==",
        "https://host/a?id=1&SECRETabcde=&v=2",
        "https://me@lab.org:SECRET/SECRET@host/a.mp3",
    ],
)
def test_a_secret_in_an_unusual_place_is_masked(url):
    assert "SECRET" not in masked(url) and "host/a" in masked(url)
