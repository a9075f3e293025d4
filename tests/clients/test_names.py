"""A deletion hits what it names, whatever httpx and nginx do to its path."""

from urllib.parse import quote

import pytest

NAMES = [".", "..", "-", "a/../b", "a//b", "a/b", "/", "a\\b", "a%2Fb", "a?b#c;d e", "é+", "b"]


@pytest.fixture(params=["direct", "usual", "example"])
def url(request, server, nginx):
    return server if request.param == "direct" else nginx(request.param)


def fill(http, server, names, bins):
    events = [{"distribution": name, "bin": bin} for name in names for bin in bins]
    http.post(f"{server}/v1/increments", json=events).raise_for_status()


@pytest.mark.parametrize("by", ["httpx", "command"])
def test_each_deletion_takes_only_what_it_names(by, url, http, server, forgettable, counts):
    def delete(name, bin=None):
        if by == "command":
            forgettable(url, "delete", *([f"--bin={bin}"] if bin else []), "--", name)
        elif bin:
            params = {"name": name, "bin": bin}
            http.delete(f"{url}/v1/distributions/-/bins/-", params=params).raise_for_status()
        else:
            params = {"name": name, "whole": True}
            http.delete(f"{url}/v1/distributions/-", params=params).raise_for_status()

    fill(http, server, NAMES, NAMES)
    for done, name in enumerate(NAMES, 1):
        delete(name, name)
        assert set(counts(name)) == set(NAMES) - {name}
        delete(name)
        assert set(http.get(f"{url}/v1/distributions").json()["names"]) == set(NAMES[done:])


def test_a_path_that_httpx_rewrites_deletes_nothing(http, server, counts):
    fill(http, server, ["d"], ["a"])
    catalog = f"{server}/v1/catalogs/c"
    http.put(catalog, json=[{"id": "a"}]).raise_for_status()
    for method, url in [
        ("DELETE", f"{server}/v1/distributions/d/bins/.."),
        ("DELETE", f"{server}/v1/distributions/-/bins/..?name=d"),
        ("DELETE", f"{catalog}/items/.."),
        ("DELETE", f"{catalog}/blocks/.."),
        ("PUT", f"{catalog}/blocks/.."),
    ]:
        answer = http.request(method, url)
        assert ".." not in answer.request.url.path
        assert answer.status_code == 400
    assert list(counts("d")) == ["a"]
    assert http.get(catalog).json()["items"] == 1


@pytest.mark.parametrize(("site", "left"), [("usual", "a/../b"), ("example", "b")])
def test_only_the_example_keeps_a_slash_in_a_path(site, left, http, server, nginx, counts):
    fill(http, server, ["d"], ["a/../b", "b"])
    http.delete(f"{nginx(site)}/v1/distributions/d/bins/{quote('a/../b', safe='')}")
    assert list(counts("d")) == [left]


def test_the_example_serves_the_dashboard_and_takes_writes_only_from_its_origin(http, nginx):
    url = nginx("example")
    assert "<html" in http.get(url, follow_redirects=True).text
    assert http.get(f"{url}/dashboard/app.js").status_code == 200
    for origin, status in [(url.removesuffix("/forgettable"), 200), ("http://example.com", 403)]:
        path, headers = f"{url}/v1/distributions/d/increments", {"origin": origin}
        assert http.post(path, json={"bin": "a"}, headers=headers).status_code == status
