"""The commands behind an nginx that limits bodies. All data is synthetic."""

import gzip

import pytest

# With the second, nginx closes the connection without reading the rest of a refused body.
CLOSINGS = ["lingering_close on;", "lingering_close off;"]
LOAD = ["catalog", "load", "c", "-", "--id-column=id"]
CATALOG = "id,title\n" + "".join(f"{n},{'x' * 500}\n" for n in range(4_000))


def refusals(tmp_path):
    return (tmp_path / "access.log").read_text().count('" 413 ')


@pytest.mark.parametrize("closing", CLOSINGS)
def test_ingest_finds_the_limit_once_and_counts_each_event_once(
    closing, nginx, forgettable, counts, tmp_path
):
    bins = [f"{n:x<400}" for n in range(7)]
    rows = "bin\n" + "".join(f"{bin}\n" for bin in bins) * 5_000
    flags = ["--distribution=d", "--bin-column=bin", "--strict", "--retry-for=0s"]
    forgettable(nginx("usual", closing), "ingest", "-", *flags, stdin=rows)
    assert counts("d") == dict.fromkeys(bins, 5_000)
    assert 1 <= refusals(tmp_path) <= 3


@pytest.mark.parametrize("closing", CLOSINGS)
def test_an_import_goes_in_parts(closing, http, server, nginx, forgettable, counts, tmp_path):
    bins = [f"{n:x<2000}" for n in range(100)]
    events = [{"distribution": name, "bin": bin} for name in range(20) for bin in bins]
    http.post(f"{server}/v1/increments", json=events).raise_for_status()
    export = forgettable(server, "export").stdout
    for name in range(20):
        http.delete(f"{server}/v1/distributions/{name}?whole=true").raise_for_status()
    ran = forgettable(nginx("usual", closing), "import", "-", stdin=export)
    assert "20 distributions" in ran.stdout
    assert all(counts(name) == dict.fromkeys(bins, 1) for name in range(20))
    assert 1 <= refusals(tmp_path) <= 3


@pytest.mark.parametrize("closing", CLOSINGS)
def test_what_cannot_be_split_names_the_setting(closing, server, nginx, forgettable):
    url = nginx("usual", closing)
    assert "client_max_body_size" in forgettable(url, *LOAD, stdin=CATALOG, code=1).stderr
    forgettable(server, *LOAD, stdin=CATALOG)
    export = forgettable(url, "export").stdout
    assert "client_max_body_size" in forgettable(url, "import", "-", stdin=export, code=1).stderr


def test_the_example_takes_a_large_catalog_and_a_gzipped_body(http, nginx, forgettable):
    url = nginx("example")
    assert "4000 items" in forgettable(url, *LOAD, stdin=CATALOG).stdout
    body, headers = gzip.compress(b'{"bin": "a"}\n' * 9), {"content-encoding": "gzip"}
    answer = http.post(f"{url}/v1/distributions/d/increments", content=body, headers=headers)
    assert answer.json() == {"accepted": 9}
